//! The rows of a table of results, each as an entry or as the reason why it is none.

use std::collections::BTreeMap;

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::{
    dates::{DateOrder, evident_order, parse_date},
    layouts::{Field, recognise},
    numbers,
    table::{Source, Table, inert, key},
};
use crate::gamma::{Normalisation, Tolerance};

/// A result that has not yet been matched to a plan. Texts are empty where the row has none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub psqa_id: String,
    pub sop_instance_uid: String,
    pub patient_id: String,
    pub plan_label: String,
    pub beam: String,
    pub date: NaiveDateTime,
    pub device: String,
    pub tolerance: Tolerance,
    /// By default those of the criterion in the settings.
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    pub gpr: f64,
}

/// What a file lacks. None of it overrides what a row states.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub columns: Vec<(Field, String)>,
    pub device: Option<String>,
    pub tolerance: Option<Tolerance>,
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    pub date_order: Option<DateOrder>,
}

pub struct Sheet {
    pub layout: &'static str,
    /// The order of day and month, if it came from the file and not from the user.
    pub inferred_order: Option<DateOrder>,
    /// Each row's line number, and its entry.
    pub entries: Vec<(usize, Result<Entry, String>)>,
    table: Table,
}

struct Reader<'a> {
    columns: BTreeMap<Field, Vec<usize>>,
    options: &'a Options,
    device: Option<&'a str>,
    width: usize,
}

const PROBLEM: &str = "psqa_problem";

impl Sheet {
    pub fn read(source: &Source, options: &Options) -> Result<Self, String> {
        let mapped: String = options.columns.iter().map(|(_, name)| format!("{name:?}, ")).collect();
        let wanted =
            format!("{mapped}a passing rate and a patient id (name other columns as in --column gpr=\"Pass rate\")");
        let table = Table::read(source, &wanted, |header| recognise(header, &options.columns).is_some())?;
        let (layout, mut columns) = recognise(&table.header, &options.columns).ok_or(wanted)?;
        if let Some(index) = (0..table.header.len()).find(|&index| {
            !columns.values().flatten().any(|&used| used == index) && says_only_local_or_global(&table, index)
        }) {
            columns.entry(Field::Normalisation).or_insert(vec![index]);
        }
        let reader =
            Reader { columns, options, device: options.device.as_deref().or(layout.device), width: table.header.len() };
        reader.check_columns(&table.header)?;
        let column = |field| table.rows.iter().map(|(_, cells)| reader.cell(cells, field)).collect::<Vec<_>>();
        let inferred_order = evident_order(column(Field::Date).into_iter()).filter(|_| options.date_order.is_none());
        let order = options.date_order.or(inferred_order);
        let fractions = numbers::are_fractions(column(Field::Gpr));
        let entries = table.rows.iter().map(|(line, cells)| (*line, reader.entry(cells, order, fractions))).collect();
        Ok(Self { layout: layout.name, inferred_order, entries, table })
    }

    /// The rows at these indices as they were, after their problems and empty columns to name the plan in.
    pub fn problem_file(&self, problems: &BTreeMap<usize, String>) -> Result<Vec<u8>, String> {
        let header = &self.table.header;
        let added: Vec<&str> = ["psqa_id", "plan_label"]
            .into_iter()
            .filter(|name| !header.iter().any(|own| key(own) == key(name)))
            .collect();
        let kept = |cells: &[String]| -> Vec<String> {
            let is_old_problem = |index: usize| header.get(index).is_some_and(|name| name == PROBLEM);
            cells.iter().enumerate().filter(|(index, _)| !is_old_problem(*index)).map(|(_, cell)| inert(cell)).collect()
        };
        // The byte order mark makes Excel read it as UTF-8.
        let mut writer = csv::WriterBuilder::new().flexible(true).from_writer("\u{feff}".as_bytes().to_vec());
        let first = [PROBLEM].iter().chain(&added).map(ToString::to_string).chain(kept(header)).collect::<Vec<_>>();
        let row = |(&index, problem): (&usize, &String)| {
            [vec![inert(problem)], vec![String::new(); added.len()], kept(&self.table.rows[index].1)].concat()
        };
        std::iter::once(first)
            .chain(problems.iter().map(row))
            .try_for_each(|record| writer.write_record(record))
            .map_err(|error| error.to_string())?;
        writer.into_inner().map_err(|error| error.to_string())
    }
}

impl Reader<'_> {
    fn check_columns(&self, header: &[String]) -> Result<(), String> {
        let has = |field| self.columns.contains_key(&field);
        for (field, columns) in &self.columns {
            let names: Vec<&String> = columns.iter().map(|&index| &header[index]).collect();
            let repeated = names
                .iter()
                .enumerate()
                .any(|(index, name)| names[..index].iter().any(|other| key(other) == key(name)));
            if repeated || (names.len() > 1 && matches!(field, Field::Gpr | Field::Date)) {
                return Err(format!("the columns {names:?} could each be meant; rename one, or choose with --column"));
            }
        }
        if ![Field::PatientId, Field::SopInstanceUid, Field::PsqaId].into_iter().any(has) {
            Err("it has no column with the patient id or the plan's UID; name one as in --column patient_id=\"ID\""
                .into())
        } else if !has(Field::Date) {
            Err("it has no column with the date; name one as in --column date=\"Measured\"".into())
        } else if !has(Field::Device) && self.device.is_none() {
            Err("it does not name the QA device; give it as in --device ArcCHECK".into())
        } else if !(has(Field::Criterion)
            || has(Field::DoseDifference) && has(Field::Distance)
            || self.options.tolerance.is_some())
        {
            Err("it does not state the gamma criterion; give it as in --criterion 3%/2mm".into())
        } else {
            Ok(())
        }
    }

    fn cell<'a>(&self, cells: &'a [String], field: Field) -> &'a str {
        let is_filled =
            |cell: &&String| !["", "-", "n/a", "#n/a", "null"].iter().any(|blank| cell.eq_ignore_ascii_case(blank));
        self.columns
            .get(&field)
            .into_iter()
            .flatten()
            .filter_map(|&index| cells.get(index))
            .find(is_filled)
            .map_or("", String::as_str)
    }

    fn entry(&self, cells: &[String], order: Option<DateOrder>, fractions: bool) -> Result<Entry, String> {
        let cell = |field| self.cell(cells, field);
        let stated = |field| Some(cell(field)).filter(|text| !text.is_empty());
        if cells.len() > self.width {
            return Err(
                "it has more cells than the header, so they may have slipped; is a decimal comma unquoted?".into()
            );
        } else if self.columns.keys().any(|&field| cell(field).contains(char::REPLACEMENT_CHARACTER)) {
            return Err("it has letters in another encoding; name it, as in --encoding windows-1252".into());
        } else if stated(Field::Analysis).is_some_and(|kind| !kind.to_lowercase().contains("gamma")) {
            return Err(format!("{:?} is not a gamma analysis", cell(Field::Analysis)));
        }
        let threshold = |text: &str| {
            numbers::percentage(text, 1.0)
                .filter(|percent| (0.0..100.0).contains(percent))
                .ok_or(format!("{text:?} is not a dose threshold"))
        };
        Ok(Entry {
            gpr: numbers::rate(cell(Field::Gpr), fractions)?,
            tolerance: self.tolerance(cells)?,
            date: parse_date(cell(Field::Date), order)?,
            device: stated(Field::Device)
                .or(self.device)
                .ok_or("it names no QA device; give one with --device")?
                .into(),
            normalisation: stated(Field::Normalisation).map(normalisation).transpose()?.or(self.options.normalisation),
            dose_threshold: stated(Field::DoseThreshold).map(threshold).transpose()?.or(self.options.dose_threshold),
            psqa_id: cell(Field::PsqaId).into(),
            sop_instance_uid: cell(Field::SopInstanceUid).into(),
            patient_id: cell(Field::PatientId).into(),
            plan_label: cell(Field::PlanLabel).into(),
            beam: cell(Field::Beam).into(),
        })
    }

    fn tolerance(&self, cells: &[String]) -> Result<Tolerance, String> {
        match [Field::Criterion, Field::DoseDifference, Field::Distance].map(|field| self.cell(cells, field)) {
            ["", "", ""] => {
                self.options.tolerance.ok_or("it states no gamma criterion; give one with --criterion".into())
            }
            ["", dose, distance] => {
                let tolerance = numbers::percentage(dose, 0.2)
                    .zip(numbers::millimetres(distance))
                    .and_then(|(percent, mm)| Tolerance::new(percent, mm));
                tolerance.ok_or(format!("{dose:?} and {distance:?} are not a dose difference and a distance"))
            }
            [criterion, ..] => criterion.parse(),
        }
    }
}

/// Besides the plain words: SNC's "Use Global", and VeriSoft's sentence.
fn normalisation(text: &str) -> Result<Normalisation, String> {
    match text.to_lowercase().as_str() {
        "no" | "false" | "l" => Ok(Normalisation::Local),
        "yes" | "true" | "g" => Ok(Normalisation::Global),
        words if words.contains("local") && !words.contains("global") => Ok(Normalisation::Local),
        words if !words.contains("local") && (words.contains("global") || words.contains("max. dose")) => {
            Ok(Normalisation::Global)
        }
        _ => Err(format!("{text:?} is neither global nor local")),
    }
}

/// Such a column is the normalisation under whatever heading, or local gamma would be stored as global.
fn says_only_local_or_global(table: &Table, column: usize) -> bool {
    let mut words = table
        .rows
        .iter()
        .filter_map(|(_, cells)| cells.get(column))
        .map(|cell| key(cell).replace("gamma", ""))
        .filter(|word| !word.is_empty())
        .peekable();
    words.peek().is_some() && words.all(|word| word == "local" || word == "global")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_gamma_is_recognised_under_any_heading() {
        let text = "patient_id,date,device,criterion,gpr,Method\n1,2024-01-02,D,3%/2mm,97,Local gamma\n2,2024-01-02,D,3%/2mm,97,GLOBAL\n";
        let sheet =
            Sheet::read(&Source { bytes: text.as_bytes(), encoding: None, sheet: None }, &Options::default()).unwrap();
        let read: Vec<_> = sheet.entries.into_iter().map(|(_, entry)| entry.unwrap().normalisation).collect();
        assert_eq!(read, [Some(Normalisation::Local), Some(Normalisation::Global)]);
    }
}
