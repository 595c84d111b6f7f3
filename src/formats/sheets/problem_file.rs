//! The list of problems: rows in our own columns, with all that options, headings and titles said of them, so that it
//! can be imported without any option. A row that was not mended must never come back as a sound one.

use chrono::NaiveTime;

use super::mapping::Field;
use super::row::{ProblemKind, Row};
use super::table::{Heading, inert};
use crate::domain::digest::Digest;

const PROBLEM: &str = "psqa_problem";
pub const DATE_ORDER: &str = "psqa_date_order";
pub const RATES: &str = "psqa_rates";
pub const FRACTIONS: &str = "fractions";
const SOURCE: &str = "psqa_source";
const WAITING_ID: &str = "psqa_waiting_id";
/// Enough to recognise the row, which a line with many rates would otherwise repeat in full for each.
const MAX_SOURCE_CHARS: usize = 2000;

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

pub fn is_header(header: &[Heading]) -> bool {
    header.iter().any(|heading| heading.own == SOURCE)
}

/// Whether the column is one that only a list of problems has.
pub fn is_added(heading: &Heading) -> bool {
    [PROBLEM, DATE_ORDER, RATES, SOURCE, WAITING_ID].contains(&heading.own.as_str())
}

/// The rows must be in the order of their attempts. Each is numbered, so that sorting the file does no harm.
pub fn write<'a>(problems: impl Iterator<Item = (&'a Row, &'a str)>) -> csv::Result<Vec<u8>> {
    // The byte order mark makes Excel read it as UTF-8.
    let mut bytes = "\u{feff}".as_bytes().to_vec();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    let mut header = vec![PROBLEM.to_string()];
    header.extend(FIELDS.map(|field| field.to_string()));
    header.extend([DATE_ORDER, RATES, SOURCE, WAITING_ID].map(String::from));
    writer.write_record(header)?;
    for (index, (row, problem)) in problems.enumerate() {
        let mut cells = vec![problem.to_string()];
        cells.extend(FIELDS.map(|field| cell(row, field, index + 1)));
        // Only for a cell that is still as the sheet had it. A spreadsheet may save the others in its own way.
        cells.push(text(row.date_order.filter(|_| row.date.is_none())));
        cells.push(text(
            (row.rates_are_fractions && row.gpr.is_none()).then_some(FRACTIONS),
        ));
        cells.push(source(row));
        cells.push(row.content_id().to_string());
        writer.write_record(cells.iter().map(|cell| inert(cell)))?;
    }
    writer.flush()?;
    drop(writer);
    Ok(bytes)
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn cell(row: &Row, field: Field, place: usize) -> String {
    let written = match (row.unread.get(&field), field) {
        (Some(unread), _) => unread.clone(),
        (None, Field::PsqaId) => row.psqa_id.clone(),
        (None, Field::PatientId) => row.patient_id.clone(),
        (None, Field::PlanLabel) => row.plan_label.clone(),
        (None, Field::SopInstanceUid) => row.sop_instance_uid.clone(),
        (None, Field::Beam) => row.beam.clone(),
        (None, Field::Date) => match row.date {
            Some(date) if date.time() == NaiveTime::MIN => date.date().to_string(),
            date => text(date),
        },
        (None, Field::Device) => row.device.clone(),
        (None, Field::Criterion) => text(row.tolerance),
        (None, Field::Normalisation) => text(row.normalisation),
        (None, Field::DoseThreshold) => text(row.dose_threshold.map(percent)),
        (None, Field::Gpr) => text(row.gpr.map(percent)),
        (None, Field::Attempt) => place.to_string(),
        (None, Field::Time | Field::Analysis | Field::DoseDifference | Field::Distance) => {
            String::new()
        }
    };
    // What is wrong with such a row does not show in its fields, so the rate must be written anew.
    let kind = row.problem.as_ref().map(|problem| problem.kind);
    if field == Field::Gpr && matches!(kind, Some(ProblemKind::StruckOut | ProblemKind::Suspect)) {
        format!("check {written}")
    } else {
        written
    }
}

/// With a sign where the bare number could be taken for a fraction.
fn percent(value: f64) -> String {
    if value <= 1.0 {
        format!("{value}%")
    } else {
        value.to_string()
    }
}

pub fn waiting_id(row: &Row) -> Option<Digest> {
    row.cells_under_headings()
        .find(|(heading, _)| *heading == WAITING_ID)?
        .1
        .parse()
        .ok()
}

/// The row as the first sheet had it.
pub fn source(row: &Row) -> String {
    if let Some((_, earlier)) = row
        .cells_under_headings()
        .find(|(heading, _)| *heading == SOURCE)
    {
        return earlier.into();
    }
    let mut text = format!("line {}", row.line);
    for (heading, cell) in row.cells_under_headings() {
        if text.len() > MAX_SOURCE_CHARS {
            break;
        }
        text.extend(
            " | "
                .chars()
                .chain(heading.chars())
                .chain(": ".chars())
                .chain(cell.chars())
                .take(MAX_SOURCE_CHARS),
        );
    }
    text.replace(['\r', '\n'], " ")
}
