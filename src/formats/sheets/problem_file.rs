//! Writes the list of problems, a CSV file of the rows that the user has to mend.
//!
//! The rows are in our own columns, with all that options, headings and titles said of them, so
//! that the list can be imported without any option. A row that was not mended must never come back
//! as a sound one.

use std::collections::BTreeMap;

use chrono::NaiveTime;

use super::mapping::Field;
use super::numbers::unmistakable_percent;
use super::problem_columns::{DATE_ORDER, FRACTIONS, PROBLEM, RATES, SOURCE, WAITING_ID};
use super::row::{ProblemKind, Row};
use super::table::escape_formula;

const FIELDS: [Field; 14] = [
    Field::PsqaId,
    Field::PatientId,
    Field::PlanLabel,
    Field::Beam,
    Field::Date,
    Field::Device,
    Field::Criterion,
    Field::Gpr,
    Field::Normalisation,
    Field::DoseThreshold,
    Field::SopInstanceUid,
    Field::Time,
    Field::Analysis,
    Field::Attempt,
];

/// A CSV file of the rows at these indices, each with its problem, to be mended and imported.
pub fn problem_file(rows: &[Row], problems: &BTreeMap<usize, String>) -> Result<Vec<u8>, String> {
    let with_rows = problems
        .iter()
        .map(|(&index, problem)| (&rows[index], problem.as_str()));
    write(with_rows).map_err(|error| error.to_string())
}

/// The rows must be in the order of their attempts. Each is numbered, so that sorting the file does
/// no harm.
fn write<'a>(problems: impl Iterator<Item = (&'a Row, &'a str)>) -> csv::Result<Vec<u8>> {
    // The byte order mark makes Excel read it as UTF-8.
    let mut bytes = "\u{feff}".as_bytes().to_vec();
    let mut writer = csv::Writer::from_writer(&mut bytes);

    let mut header = vec![PROBLEM.to_string()];
    header.extend(FIELDS.map(|field| field.to_string()));
    header.extend([DATE_ORDER, RATES, SOURCE, WAITING_ID].map(String::from));
    writer.write_record(header)?;

    for (index, (row, problem)) in problems.enumerate() {
        let cells = cells(row, problem, index + 1);
        writer.write_record(cells.iter().map(|cell| escape_formula(cell)))?;
    }
    writer.flush()?;
    drop(writer);
    Ok(bytes)
}

fn cells(row: &Row, problem: &str, attempt: usize) -> Vec<String> {
    // How the sheet wrote dates and rates is handed on only for a cell that is still as the sheet
    // had it. A spreadsheet may save the other cells in a different way.
    let date_order = match row.date {
        None => text(row.date_order),
        Some(_) => String::new(),
    };
    let rates = if row.rates_are_fractions && row.gpr.is_none() {
        FRACTIONS.to_string()
    } else {
        String::new()
    };

    let mut cells = vec![problem.to_string()];
    cells.extend(FIELDS.map(|field| cell(row, field, attempt)));
    cells.extend([
        date_order,
        rates,
        row.origin(),
        row.content_id().to_string(),
    ]);
    cells
}

fn cell(row: &Row, field: Field, attempt: usize) -> String {
    let written = match row.unread.get(&field) {
        Some(unread) => unread.clone(),
        None => value_of(row, field, attempt),
    };

    // What is wrong with such a row does not show in its fields. So its rate is made unreadable,
    // and the user must write it anew.
    let has_hidden_fault = matches!(
        row.problem_kind(),
        Some(ProblemKind::StruckOut | ProblemKind::Suspect)
    );
    if field == Field::Gpr && has_hidden_fault {
        format!("check {written}")
    } else {
        written
    }
}

/// What was read for the field, as text.
fn value_of(row: &Row, field: Field, attempt: usize) -> String {
    match field {
        Field::PsqaId => row.psqa_id.clone(),
        Field::PatientId => row.patient_id.clone(),
        Field::PlanLabel => row.plan_label.clone(),
        Field::SopInstanceUid => row.sop_instance_uid.clone(),
        Field::Beam => row.beam.clone(),
        Field::Date => match row.date {
            Some(date) if date.time() == NaiveTime::MIN => date.date().to_string(),
            date => text(date),
        },
        Field::Device => row.device.to_string(),
        Field::Criterion => text(row.tolerance),
        Field::Normalisation => text(row.normalisation),
        Field::DoseThreshold => text(row.dose_threshold.map(unmistakable_percent)),
        Field::Gpr => text(row.gpr.map(unmistakable_percent)),
        Field::Attempt => attempt.to_string(),
        Field::Time | Field::Analysis | Field::DoseDifference | Field::Distance => String::new(),
    }
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
