//! A table of results, with an account of every column and every line.

use std::collections::BTreeMap;

use chrono::NaiveDate;

use super::columns::{Column, Columns, Role, about_rates};
use super::dates::{self, DateOrder, Orders};
use super::mapping::{Field, Mapping};
use super::notes::Note;
use super::reader::Reader;
use super::row::{self, Entry, ProblemKind, Row};
use super::statement::Statement;
use super::table::{Heading, Section, Source, Tab, Table, by_letter, columns_called, name_of};
use super::{attempts, doubts, numbers, problem_file};
use crate::domain::gamma::{Normalisation, Tolerance};

/// What a file lacks. None of it overrides what a row states.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub columns: Vec<(Field, String)>,
    /// Columns to leave out. A file need not have them.
    pub ignored: Vec<String>,
    /// From earlier sheets. Each applies to its own header, and gives way to `columns` and `ignored`.
    pub remembered: Vec<Mapping>,
    pub device: Option<String>,
    pub tolerance: Option<Tolerance>,
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    pub date_order: Option<DateOrder>,
    /// Rules out the readings of a date with a two-digit year that lie in the future.
    pub today: Option<NaiveDate>,
}

/// What was made of one header.
pub struct Header {
    pub line: usize,
    /// All but those with neither a heading nor a cell.
    pub columns: Vec<Column>,
    /// What the user has said of it, to be handed back in [`Options::remembered`].
    pub mapping: Mapping,
}

pub struct Sheet {
    pub layout: &'static str,
    /// The order of the dates, if it came from the file and not from the user.
    pub inferred_order: Option<DateOrder>,
    /// Each different one, from the top.
    pub headers: Vec<Header>,
    /// Why nothing of the sheet may be stored yet. If there is any reason, every row has a problem.
    pub stops: Vec<String>,
    /// In the order in which they are to be entered.
    pub rows: Vec<Row>,
    /// For each of `rows`, its line and its entry.
    pub entries: Vec<(usize, Result<Entry, String>)>,
    /// The titles, notes and totals, which hold no result.
    pub note_lines: Vec<usize>,
    /// The names of the workbook's sheets that were not read.
    pub other_tabs: Vec<String>,
}

impl Sheet {
    /// Fails only if the file has no table of results at all. For any other fault, see [`Self::stops`].
    pub fn read(source: &Source, options: &Options) -> Result<Self, String> {
        let mapped: String = options
            .columns
            .iter()
            .map(|(_, name)| format!("{name:?}, "))
            .collect();
        let wanted = format!(
            "{mapped}a passing rate and a patient id (name other columns as in --column gpr=\"Pass rate\")"
        );
        let is_header =
            |header: &[Heading]| Columns::by_headings(header, options).make_a_header(header);
        let table = Table::read(source, &wanted, is_header)?;

        let mut all_columns = Vec::new();
        for section in &table.sections {
            let mut columns = Columns::by_headings(&section.header, options);
            columns.check_against(section, &section.values_by_column());
            columns.check_distinct(&section.header)?;
            if !columns.has(Field::Gpr) {
                return Err(format!(
                    "line {} is another header, but not one with {wanted}",
                    section.header_line
                ));
            }
            all_columns.push(columns);
        }
        let orders = match options.date_order {
            Some(order) => Orders::only(order),
            None => Orders::fitting(date_cells(&table, &all_columns), options.today),
        };
        let mut sheet = Self {
            layout: all_columns[0].layout.name,
            inferred_order: orders.the_only().filter(|_| options.date_order.is_none()),
            headers: Vec::new(),
            stops: missing_columns(&table, &all_columns, options),
            rows: Vec::new(),
            entries: Vec::new(),
            note_lines: Vec::new(),
            other_tabs: table
                .other_tabs
                .iter()
                .map(|tab| tab.name.clone())
                .collect(),
        };
        sheet
            .stops
            .extend(table.other_tabs.iter().filter_map(results_on_another_tab));
        let mut notes = Note::of(&table.sheet_name, "the sheet's name");
        for (section, columns) in table.sections.iter().zip(&all_columns) {
            sheet
                .note_lines
                .extend(section.titles.iter().map(|line| line.number));
            let reader = Reader {
                section,
                columns,
                options,
                orders: &orders,
                separator: table.separator,
                title: title(section),
            };
            let first_row = sheet.rows.len();
            reader.read(&mut notes, &mut sheet.rows, &mut sheet.note_lines)?;
            sheet.account_for_columns(&reader, first_row);
        }
        row::note_neighbours(&mut sheet.rows);
        attempts::put_in_order(&mut sheet.rows);
        if let Some(stop) = sheet.stops.first() {
            sheet
                .rows
                .iter_mut()
                .for_each(|row| row.object(ProblemKind::SheetStopped, stop));
        }
        sheet.entries = sheet
            .rows
            .iter()
            .map(|row| (row.line, row.entry()))
            .collect();
        Ok(sheet)
    }

    fn account_for_columns(&mut self, reader: &Reader, first_row: usize) {
        let Reader {
            section, columns, ..
        } = reader;
        let values = section.values_by_column();
        let mut doubts = doubts::find(section, columns, &values, &self.rows[first_row..]);
        let mut header = Header {
            line: section.header_line,
            columns: Vec::new(),
            mapping: columns.mapping.clone(),
        };
        // An empty column was easy to ignore. Once it is filled, the user has to look again.
        let is_filled = |name: &String| {
            columns_called(&section.header, name)
                .into_iter()
                .any(|column| !values[column].is_empty())
        };
        header.mapping.ignored.retain(is_filled);
        let mut stops = Vec::new();
        for (column, heading) in section.header.iter().enumerate() {
            let name = name_of(&section.header, column);
            let role = match (columns.field_of(column), doubts.remove(&column)) {
                (Some(Field::Gpr), _) => Role::Rates(about_rates(heading)),
                (Some(field), _) => Role::Read(field),
                (None, Some(reason)) => {
                    let is_unique = section
                        .header
                        .iter()
                        .filter(|other| {
                            other.own.eq_ignore_ascii_case(&heading.own)
                                && other.group == heading.group
                        })
                        .count()
                        == 1;
                    let handle = if is_unique {
                        name.clone()
                    } else {
                        by_letter(column)
                    };
                    stops.push(format!(
                        "the column {name:?} is left out, but {reason}; \
                         say what it is with --column FIELD={handle:?}, or leave it out with --ignore {handle:?}"
                    ));
                    Role::Doubtful(reason)
                }
                (None, None) if columns.ignored.contains(&column) => Role::Ignored,
                (None, None) if heading.own.is_empty() && values[column].is_empty() => continue,
                (None, None) => Role::LeftOut,
            };
            header.columns.push(Column { name, role });
        }
        stops.extend(lack(reader).map(String::from));
        stops.extend(third_header_row(section, columns));
        if self
            .headers
            .iter()
            .all(|earlier| earlier.columns != header.columns)
        {
            self.headers.push(header);
            self.stops.extend(stops);
        } else if self.stops.is_empty() {
            self.stops = stops;
        }
    }

    /// A CSV file of the rows at these indices, each with its problem, to be mended and imported.
    pub fn problem_file(&self, problems: &BTreeMap<usize, String>) -> Result<Vec<u8>, String> {
        let rows = problems
            .iter()
            .map(|(&index, problem)| (&self.rows[index], problem.as_str()));
        problem_file::write(rows).map_err(|error| error.to_string())
    }
}

fn title(section: &Section) -> Note {
    let text: Vec<String> = section.titles.iter().map(|line| line.text()).collect();
    Note::of(
        &text.join(" "),
        &format!("the title above line {}", section.header_line),
    )
}

fn date_cells<'a>(table: &'a Table, all_columns: &[Columns]) -> Vec<&'a str> {
    let mut cells = Vec::new();
    for (section, columns) in table.sections.iter().zip(all_columns) {
        for &column in columns.of(Field::Date) {
            cells.extend(section.rows.iter().map(|line| line.cell(column)));
        }
    }
    cells
}

/// A mistyped `--column` must not pass for a sheet without that field.
fn missing_columns(table: &Table, all_columns: &[Columns], options: &Options) -> Vec<String> {
    if problem_file::is_header(&table.sections[0].header) {
        return Vec::new();
    }
    let is_found = |named: &&(Field, String)| {
        all_columns
            .iter()
            .any(|columns| columns.mapping.columns.contains(named))
    };
    let missing = options.columns.iter().filter(|named| !is_found(named));
    missing
        .map(|(field, name)| format!("it has no column {name:?} to read as {field}"))
        .collect()
}

/// A line with a date and a rate may be a result, whatever its headings are.
fn results_on_another_tab(tab: &Tab) -> Option<String> {
    let is_date = |cell: &str| !dates::possible_days(cell).is_empty();
    let line = tab
        .lines
        .iter()
        .find(|line| line.filled().any(numbers::looks_like_a_rate) && line.filled().any(is_date))?;
    Some(format!(
        "line {} of the sheet {:?} looks like a result too, under headings that are not known; take each sheet in turn with --sheet",
        line.number, tab.name
    ))
}

/// A line over the header that says different things of different columns of rates is no mere title.
fn third_header_row(section: &Section, columns: &Columns) -> Option<String> {
    let above = section
        .titles
        .last()
        .filter(|line| line.number + 1 == section.header_line)?;
    let rate_columns = columns.of(Field::Gpr);
    let says_something = |cell: &&String| {
        !about_rates(&Heading {
            group: String::new(),
            own: cell.to_string(),
        })
        .is_empty()
    };
    let over_rates = above.cells.iter().skip(*rate_columns.iter().min()?);
    (rate_columns.len() > 1 && over_rates.filter(says_something).count() > 1).then(|| {
        format!(
            "line {} looks like a further row of the header; write what it says into the headings below it",
            above.number
        )
    })
}

/// What no row under the header can have.
fn lack(reader: &Reader) -> Option<&'static str> {
    let Reader {
        section,
        columns,
        options,
        title,
        ..
    } = reader;
    let headings: Vec<Statement> = columns
        .of(Field::Gpr)
        .iter()
        .map(|&column| Statement::of_label(&section.header[column].full()))
        .collect();
    let has_device = columns.has(Field::Device)
        || options.device.is_some()
        || columns.layout.device.is_some()
        || headings.iter().any(|heading| heading.device.is_some());
    let has_criterion = columns.has(Field::Criterion)
        || (columns.has(Field::DoseDifference) && columns.has(Field::Distance))
        || options.tolerance.is_some()
        || title.tolerance.is_some()
        || headings.iter().any(|heading| heading.tolerance.is_some());
    if ![Field::PatientId, Field::SopInstanceUid, Field::PsqaId]
        .into_iter()
        .any(|field| columns.has(field))
    {
        Some(
            "it has no column with the patient id or the plan's UID; name one as in --column patient_id=\"ID\"",
        )
    } else if !columns.has(Field::Date) {
        Some("it has no column with the date; name one as in --column date=\"Measured\"")
    } else if !has_device {
        Some("it does not name the QA device; give it as in --device ArcCHECK")
    } else if !has_criterion {
        Some("it does not state the gamma criterion; give it as in --criterion 3%/2mm")
    } else {
        None
    }
}
