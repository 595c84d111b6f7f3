//! Reads the lines under one header into rows.
//!
//! A row's own cells and the heading of its rate come first, and must agree. An option or a title supplies only what
//! they lack, and then no note may say otherwise.

use std::fmt::Display;
use std::sync::Arc;

use chrono::NaiveTime;
use clap::ValueEnum;

use super::columns::Columns;
use super::dates::{self, DateOrder, Orders};
use super::doubts::is_remark;
use super::mapping::Field;
use super::notes::{self, Note, Said};
use super::row::{ProblemKind, Row};
use super::sheet::Options;
use super::slips::Slips;
use super::statement::Statement;
use super::table::{Line, MAX_ROWS, Section, is_blank, key, name_of, over_limit, words};
use super::{attempts, numbers, problem_file};
use crate::domain::gamma::{Normalisation, Tolerance, device_key};

/// What is the same for all lines of a section.
pub struct Reader<'a> {
    pub section: &'a Section,
    pub columns: &'a Columns,
    pub options: &'a Options,
    pub orders: &'a Orders,
    pub separator: Option<u8>,
    /// What the lines just above the header say.
    pub title: Note,
}

struct RateColumn {
    column: usize,
    heading: Statement,
    are_fractions: bool,
}

/// One line, with all that bears on it.
struct Reading<'a> {
    reader: &'a Reader<'a>,
    line: &'a Line,
    rates: &'a RateColumn,
    notes: &'a Note,
    row: Row,
}

impl Reader<'_> {
    /// Adds to `rows` and to `note_lines`. `notes` has what the sheet has said so far, and is kept up to date.
    pub fn read(
        &self,
        notes: &mut Note,
        rows: &mut Vec<Row>,
        note_lines: &mut Vec<usize>,
    ) -> Result<(), String> {
        let header = &self.section.header;
        let headings: Arc<[String]> = (0..header.len())
            .map(|column| name_of(header, column))
            .collect();
        let slips = Slips::new(self.section, self.columns, self.separator);
        let is_remark_column = |&column: &usize| {
            self.columns.field_of(column).is_none()
                && !self.columns.ignored.contains(&column)
                && is_remark(&header[column])
        };
        let remark_columns: Vec<usize> = (0..header.len()).filter(is_remark_column).collect();
        let (note_rows, lines): (Vec<&Line>, Vec<&Line>) = self
            .section
            .rows
            .iter()
            .partition(|line| notes::is_note(line, self.columns));
        let rate_columns = self.rate_columns(&lines);
        note_lines.extend(note_rows.iter().map(|line| line.number));

        let note_of = |line: &Line| Note::of(&line.text(), &format!("line {}", line.number));
        notes.update(self.title.clone());
        // A footnote about local gamma may be meant for the rows above it.
        notes.local_gamma = notes
            .local_gamma
            .take()
            .or_else(|| note_rows.iter().find_map(|line| note_of(line).local_gamma));
        let mut note_rows = note_rows.into_iter().peekable();
        for line in lines {
            while let Some(note) = note_rows.next_if(|note| note.number < line.number) {
                notes.update(note_of(note));
            }
            let notes = with_remarks(notes, line, &remark_columns);
            let start = Row {
                line: line.number,
                headings: headings.clone(),
                cells: line.cells[..].into(),
                ..Row::default()
            };
            let slip = slips.find(line, self.columns.of(Field::Gpr));
            let mut filled: Vec<&RateColumn> = rate_columns
                .iter()
                .filter(|rates| !is_blank(line.cell(rates.column)))
                .collect();
            if filled.is_empty() {
                filled.extend(rate_columns.first());
            }
            for rates in filled {
                rows.push(
                    Reading {
                        reader: self,
                        line,
                        rates,
                        notes: &notes,
                        row: start.clone(),
                    }
                    .finish(slip.as_deref()),
                );
            }
            if rows.len() > MAX_ROWS {
                return Err(over_limit());
            }
        }
        Ok(())
    }

    fn rate_columns(&self, lines: &[&Line]) -> Vec<RateColumn> {
        let describe = |&column: &usize| RateColumn {
            column,
            heading: Statement::of_label(&self.section.header[column].full()),
            // A list of problems has too few rows to show this, and says it for each row instead.
            are_fractions: !problem_file::is_header(&self.section.header)
                && numbers::are_fractions(lines.iter().map(|line| line.cell(column))),
        };
        self.columns.of(Field::Gpr).iter().map(describe).collect()
    }
}

fn with_remarks(notes: &Note, line: &Line, remark_columns: &[usize]) -> Note {
    let mut notes = notes.clone();
    for &column in remark_columns
        .iter()
        .take_while(|&&column| column < line.cells.len())
    {
        notes.update(Note::of_remark(line.cell(column)));
    }
    notes
}

impl<'a> Reading<'a> {
    fn finish(mut self, slip: Option<&str>) -> Row {
        self.check_whole_line(slip);
        self.row.psqa_id = self.cell(Field::PsqaId).into();
        self.row.sop_instance_uid = self.cell(Field::SopInstanceUid).into();
        self.row.patient_id = self.cell(Field::PatientId).into();
        self.row.plan_label = self.cell(Field::PlanLabel).into();
        self.read_beam();
        self.read_rate();
        self.check_other_cells();
        self.read_criterion();
        self.read_date();
        self.read_device();
        self.row.attempt = self.parse(Field::Attempt, attempts::number);
        self.row
    }

    fn column(&self, field: Field) -> Option<usize> {
        self.reader
            .columns
            .of(field)
            .iter()
            .copied()
            .find(|&column| !is_blank(self.line.cell(column)))
    }

    fn cell(&self, field: Field) -> &'a str {
        self.column(field)
            .map_or("", |column| self.line.cell(column))
    }

    fn heading(&self, field: Field) -> String {
        self.column(field)
            .map(|column| self.reader.section.header[column].full())
            .unwrap_or_default()
    }

    /// A cell that a list of problems has added.
    fn carried(&self, heading: &str) -> &'a str {
        let header = &self.reader.section.header;
        let column = header
            .iter()
            .take(self.line.cells.len())
            .position(|own| own.own == heading);
        column.map_or("", |column| self.line.cell(column))
    }

    fn refuse(&mut self, field: Field, text: &str, message: impl Into<String>) {
        self.row.unread.insert(field, text.into());
        self.row.object(ProblemKind::Unreadable, message);
    }

    /// None if the cell is empty, or if it cannot be read, which is then the row's problem.
    fn parse<T>(
        &mut self,
        field: Field,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let text = self.cell(field);
        if text.is_empty() {
            return None;
        }
        parse(text)
            .map_err(|message| self.refuse(field, text, message))
            .ok()
    }

    fn check_whole_line(&mut self, slip: Option<&str>) {
        let (line, columns) = (self.line, self.reader.columns);
        let is_own = |column: &usize| {
            *column == self.rates.column || !columns.of(Field::Gpr).contains(column)
        };
        let own: Vec<usize> = columns.all_read().filter(is_own).collect();
        let beam_is_merged = self
            .column(Field::Beam)
            .is_none_or(|beam| line.merged_down.contains(&beam));
        if own.iter().any(|column| line.struck.contains(column)) {
            self.row
                .object(ProblemKind::StruckOut, "it is struck out in the sheet");
        } else if let Some(slip) = slip {
            self.row.object(ProblemKind::Suspect, slip);
        } else if own
            .iter()
            .any(|&column| line.cell(column).contains(char::REPLACEMENT_CHARACTER))
        {
            let message =
                "it has letters in another encoding; name it, as in --encoding windows-1252";
            self.row.object(ProblemKind::Unreadable, message);
        } else if line.merged_down.contains(&self.rates.column) && !beam_is_merged {
            self.row.object(
                ProblemKind::Suspect,
                "its rate is in a cell that is merged over several beams",
            );
        }
    }

    fn read_beam(&mut self) {
        self.row.beam = self.cell(Field::Beam).into();
        match &self.rates.heading.beam {
            Some(beam) if self.row.beam.is_empty() => self.row.beam = beam.clone(),
            Some(beam) if key(beam) != key(&self.row.beam) => {
                let message = format!(
                    "it is of {:?}, but the heading of its rate says {beam}",
                    self.row.beam
                );
                self.row.object(ProblemKind::Suspect, message);
            }
            _ => {}
        }
        if let Some(said) = self
            .notes
            .beam
            .as_ref()
            .filter(|_| self.row.beam.is_empty())
        {
            let message = format!(
                "it would be of the whole plan, but {} says {}",
                said.place, said.value
            );
            self.refuse(Field::Beam, &format!("{}?", said.value), message);
        }
    }

    fn read_rate(&mut self) {
        let text = Some(self.line.cell(self.rates.column))
            .filter(|text| !is_blank(text))
            .unwrap_or_default();
        self.row.rates_are_fractions = self.rates.are_fractions
            || self.carried(problem_file::RATES) == problem_file::FRACTIONS;
        let analysis = self.cell(Field::Analysis);
        if !analysis.is_empty()
            && !["gamma", "γ"]
                .iter()
                .any(|word| analysis.to_lowercase().contains(word))
        {
            self.row.unread.extend([
                (Field::Analysis, analysis.into()),
                (Field::Gpr, text.into()),
            ]);
            return self.row.object(
                ProblemKind::NotGamma,
                format!("{analysis:?} is not a gamma analysis"),
            );
        }
        match numbers::rate_in_table(text, self.row.rates_are_fractions) {
            Ok(rate) => self.row.gpr = Some(rate),
            Err(message) => self.refuse(Field::Gpr, text, message),
        }
    }

    /// With several rates on a line, a remark or a verdict may be about any of them.
    fn check_other_cells(&mut self) {
        let columns = self.reader.columns;
        let Some(gpr) = self.row.gpr.filter(|_| columns.of(Field::Gpr).len() == 1) else {
            return;
        };
        let header = &self.reader.section.header;
        for (column, (cell, heading)) in self.line.cells.iter().zip(header).enumerate() {
            let is_left_out =
                columns.field_of(column).is_none() && !columns.ignored.contains(&column);
            if is_left_out && !problem_file::is_added(heading) && notes::hides_a_failure(cell, gpr)
            {
                let name = name_of(header, column);
                let message = format!(
                    "its rate is {gpr}, but its cell under {name:?} tells of a failure; give each attempt a row"
                );
                self.row.object(ProblemKind::Suspect, message);
            }
        }
    }

    fn read_criterion(&mut self) {
        let Reader { options, title, .. } = self.reader;
        let (heading, notes) = (&self.rates.heading, self.notes);
        let above = self.heading(Field::Criterion);
        let cell = self
            .parse(Field::Criterion, |text| criterion(text, &above))
            .unwrap_or_default();
        let analysis = Statement::of_prose(self.cell(Field::Analysis));

        let stated = [
            cell.tolerance,
            self.tolerance_in_two_cells(),
            analysis.tolerance,
            heading.tolerance,
        ];
        self.row.tolerance = self.settle(
            Field::Criterion,
            &stated,
            options.tolerance,
            &title.tolerance,
            &notes.tolerance,
        );
        if self.row.tolerance.is_none() {
            self.row.object(
                ProblemKind::Unreadable,
                "it states no gamma criterion; give one with --criterion",
            );
        }

        let above_criterion = Statement::of_label(&above);
        let above = self.heading(Field::Normalisation);
        let own = self.parse(Field::Normalisation, |text| normalisation(text, &above));
        let above_dose = Statement::of_label(&self.heading(Field::DoseDifference)).normalisation;
        let in_headings = [
            heading.normalisation,
            above_criterion.normalisation,
            above_dose,
        ];
        let stated = [
            [own, cell.normalisation, analysis.normalisation],
            in_headings,
        ]
        .concat();
        self.row.normalisation = self.settle(
            Field::Normalisation,
            &stated,
            options.normalisation,
            &title.normalisation,
            &notes.normalisation,
        );
        if let Some(place) = &notes.local_gamma
            && self.row.normalisation.is_none()
            && !self.row.unread.contains_key(&Field::Normalisation)
        {
            let message =
                format!("{place} speaks of local gamma; say what this row is with --normalisation");
            self.refuse(Field::Normalisation, "global or local?", message);
        }

        let own = self.parse(Field::DoseThreshold, numbers::dose_threshold);
        let stated = [
            own,
            cell.dose_threshold,
            heading.dose_threshold,
            above_criterion.dose_threshold,
        ];
        self.row.dose_threshold = self.settle(
            Field::DoseThreshold,
            &stated,
            options.dose_threshold,
            &title.dose_threshold,
            &notes.dose_threshold,
        );
    }

    fn tolerance_in_two_cells(&mut self) -> Option<Tolerance> {
        let (dose, distance) = (self.cell(Field::DoseDifference), self.cell(Field::Distance));
        if dose.is_empty() && distance.is_empty() {
            return None;
        }
        let is_in_cm = words(&self.heading(Field::Distance)).contains(&"cm".into())
            && !distance.ends_with(['m', 'M']);
        let distance = if is_in_cm {
            format!("{distance} cm")
        } else {
            distance.into()
        };
        let parts = numbers::percentage(dose, 0.2).zip(numbers::millimetres(&distance));
        let tolerance = parts.and_then(|(percent, mm)| Tolerance::new(percent, mm));
        if tolerance.is_none() {
            let message =
                format!("{dose:?} and {distance:?} are not a dose difference and a distance");
            self.refuse(Field::Criterion, &format!("{dose}/{distance}"), message);
        }
        tolerance
    }

    /// One value from what the row states, or else from an option or the title.
    fn settle<T: Copy + PartialEq + Display>(
        &mut self,
        field: Field,
        stated: &[Option<T>],
        option: Option<T>,
        title: &Option<Said<T>>,
        note: &Option<Said<T>>,
    ) -> Option<T> {
        if self.row.unread.contains_key(&field) {
            return None;
        }
        let mut stated = stated.iter().flatten().copied();
        if let Some(first) = stated.next() {
            let remark = note
                .as_ref()
                .filter(|said| said.place == notes::ITS_REMARK && field == Field::Criterion);
            let mut stated = stated.chain(remark.map(|said| said.value));
            let Some(other) = stated.find(|other| *other != first) else {
                return Some(first);
            };
            self.refuse(
                field,
                &format!("{first} or {other}?"),
                format!("its {field} is both {first} and {other}"),
            );
            return None;
        }
        let supplied = option.or(title.as_ref().map(|said| said.value));
        match (supplied, note) {
            (Some(value), Some(said)) if said.value != value => {
                let message = format!(
                    "its {field} would be {value}, but {} says {}",
                    said.place, said.value
                );
                self.refuse(field, &format!("{value} or {}?", said.value), message);
                None
            }
            (None, Some(said)) if field == Field::DoseThreshold => {
                let message = format!(
                    "{} says a threshold of {}%; confirm it with --dose-threshold",
                    said.place, said.value
                );
                self.refuse(field, &format!("{}?", said.value), message);
                None
            }
            _ => supplied,
        }
    }

    fn read_date(&mut self) {
        let carried = DateOrder::from_str(self.carried(problem_file::DATE_ORDER), true)
            .ok()
            .map(Orders::only);
        let orders = carried.as_ref().unwrap_or(self.reader.orders);
        self.row.date_order = orders.the_only();
        let text = self.cell(Field::Date);
        match orders.parse(text) {
            Ok(date) => self.row.date = Some(date),
            Err(message) => self.refuse(Field::Date, text, message),
        }
        let Some(time) = self.parse(Field::Time, dates::parse_time) else {
            return;
        };
        match self.row.date {
            Some(date) if date.time() == NaiveTime::MIN => {
                self.row.date = Some(date.date().and_time(time))
            }
            Some(_) => {}
            None => drop(self.row.unread.insert(Field::Time, time.to_string())),
        }
    }

    fn read_device(&mut self) {
        let Reader {
            options, columns, ..
        } = self.reader;
        let (own, option) = (self.cell(Field::Device), options.device.as_deref());
        let in_heading = self.rates.heading.device;
        if !own.is_empty() {
            if own.ends_with('?')
                || ["", "ditto", "same", "tbd", "unknown"].contains(&device_key(own).as_str())
            {
                return self.refuse(
                    Field::Device,
                    own,
                    format!("{own:?} is not the name of a QA device"),
                );
            } else if let Some(other) =
                in_heading.filter(|device| device.is_called(own) == Some(false))
            {
                let message = format!("its device is both {own} and {}", other.name);
                return self.refuse(Field::Device, &format!("{own} or {}?", other.name), message);
            }
            self.row.device = own.into();
        } else if let Some(device) = in_heading {
            // The option may be the clinic's own name for the device in the heading.
            let is_only_rate = columns.of(Field::Gpr).len() == 1;
            self.row.device = option
                .filter(|name| device.is_called(name).unwrap_or(is_only_rate))
                .unwrap_or(device.name)
                .into();
        } else if let Some(name) = option.or(columns.layout.device) {
            if let Some(said) = self
                .notes
                .device
                .as_ref()
                .filter(|said| said.value.is_called(name) == Some(false))
            {
                let message = format!(
                    "its device would be {name}, but {} says {}",
                    said.place, said.value.name
                );
                return self.refuse(
                    Field::Device,
                    &format!("{name} or {}?", said.value.name),
                    message,
                );
            }
            self.row.device = name.into();
        } else {
            self.row.object(
                ProblemKind::Unreadable,
                "it names no QA device; give one with --device",
            );
        }
    }
}

/// `2/3` has the dose difference first, unless its heading says otherwise, as in "mm/%" or "DTA/DD".
fn criterion(text: &str, heading: &str) -> Result<Statement, String> {
    let heading = heading.to_lowercase();
    let first = |signs: [&str; 2]| {
        signs
            .into_iter()
            .filter_map(|sign| heading.replace("gamma", "").find(sign))
            .min()
    };
    let has_distance_first = first(["mm", "dta"])
        .zip(first(["%", "dd"]))
        .is_some_and(|(distance, dose)| distance < dose);
    match text.split_once('/') {
        Some((distance, rest)) if has_distance_first && !text.contains(['%', 'm', 'M']) => {
            let (dose, more) = rest
                .split_once('/')
                .map_or((rest, String::new()), |(dose, more)| {
                    (dose, format!("/{more}"))
                });
            Statement::of_criterion(&format!("{dose}/{distance}{more}"))
        }
        _ => Statement::of_criterion(text),
    }
}

/// Besides the plain words: yes or no under a heading such as SNC's "Use Global", and VeriSoft's sentence.
fn normalisation(text: &str, heading: &str) -> Result<Normalisation, String> {
    use Normalisation::{Global, Local};
    let (lower, heading) = (text.to_lowercase(), key(heading));
    let asked = match (
        heading.contains("global") || heading.contains("vandyk"),
        heading.contains("local"),
    ) {
        (true, false) => Some((Global, Local)),
        (false, true) => Some((Local, Global)),
        _ => None,
    };
    let read = match lower.as_str() {
        "yes" | "y" | "true" | "1" | "x" => asked.map(|(if_yes, _)| if_yes),
        "no" | "n" | "false" | "0" => asked.map(|(_, if_no)| if_no),
        "l" => Some(Local),
        "g" => Some(Global),
        _ if lower.contains("max. dose") && !lower.contains("local") => Some(Global),
        _ => Statement::of_prose(text).normalisation,
    };
    read.ok_or_else(|| format!("{text:?} is neither global nor local"))
}
