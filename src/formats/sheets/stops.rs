//! The reasons, besides a doubtful column, why nothing of a sheet may be stored yet.

use super::columns::Columns;
use super::mapping::Field;
use super::options::Options;
use super::rate_headings::about_rates;
use super::reader::Context;
use super::statement::Statement;
use super::table::{Heading, Line, Tab, Table};
use super::{dates, numbers, problem_columns};

/// The columns that the user has named, but that no header has. A mistyped `--column` must not pass
/// for a sheet without that field.
pub fn missing_columns(table: &Table, all_columns: &[Columns], options: &Options) -> Vec<String> {
    if problem_columns::is_problem_list(&table.sections[0].header) {
        return Vec::new();
    }

    let mut stops = Vec::new();
    for choice in &options.columns {
        let is_found = all_columns
            .iter()
            .any(|columns| columns.mapping.columns.contains(choice));
        if !is_found {
            let (field, name) = choice;
            stops.push(format!("it has no column {name:?} to read as {field}"));
        }
    }
    stops
}

/// Stops if a sheet of the workbook that was not read seems to hold results too.
pub fn results_on_another_tab(tab: &Tab) -> Option<String> {
    let line = tab.lines.iter().find(|line| may_be_a_result(line))?;
    Some(format!(
        "line {} of the sheet {:?} looks like a result too, under headings that are not known; \
         take each sheet in turn with --sheet",
        line.number, tab.name
    ))
}

/// A line with a date and a rate may be a result, whatever its headings are.
fn may_be_a_result(line: &Line) -> bool {
    let is_date = |cell: &str| !dates::possible_days(cell).is_empty();
    line.filled().any(numbers::looks_like_a_rate) && line.filled().any(is_date)
}

/// Stops if the line just above the header describes several columns of rates. It is then no mere
/// title, and what it says of each would be lost.
pub fn third_header_row(context: &Context) -> Option<String> {
    let above = context.section.titles.last()?;
    let rate_columns = context.columns.of(Field::Gpr);
    if above.number + 1 != context.section.header_line || rate_columns.len() <= 1 {
        return None;
    }

    let leftmost_rate = *rate_columns.iter().min()?;
    let describes_rates =
        |cell: &&str| !about_rates(&Heading::ungrouped(cell.to_string())).is_empty();
    let descriptions = above
        .cells
        .iter()
        .skip(leftmost_rate)
        .filter(describes_rates);
    if descriptions.count() <= 1 {
        return None;
    }
    Some(format!(
        "line {} looks like a further row of the header; \
         write what it says into the headings below it",
        above.number
    ))
}

/// One stop for each field that every row needs, and that nothing gives.
pub fn missing_fields(context: &Context) -> Vec<&'static str> {
    let columns = context.columns;
    let rate_headings: Vec<Statement> = columns
        .of(Field::Gpr)
        .iter()
        .map(|&column| Statement::of_label(&context.section.header[column].full()))
        .collect();

    let has_plan = columns.has(Field::PatientId)
        || columns.has(Field::SopInstanceUid)
        || columns.has(Field::PsqaId);
    let has_device = columns.has(Field::Device)
        || context.options.device.is_some()
        || columns.layout.device.is_some()
        || rate_headings.iter().any(|heading| heading.device.is_some());
    let has_criterion = columns.has(Field::Criterion)
        || (columns.has(Field::DoseDifference) && columns.has(Field::Distance))
        || context.options.tolerance.is_some()
        || context.title.tolerance.is_some()
        || rate_headings
            .iter()
            .any(|heading| heading.tolerance.is_some());

    let mut stops = Vec::new();
    if !has_plan {
        stops.push(
            "it has no column with the patient id or the plan's UID; \
             name one as in --column patient_id=\"ID\"",
        );
    }
    if !columns.has(Field::Date) {
        stops.push("it has no column with the date; name one as in --column date=\"Measured\"");
    }
    if !has_device {
        stops.push("it does not name the QA device; give it as in --device ArcCHECK");
    }
    if !has_criterion {
        stops.push("it does not state the gamma criterion; give it as in --criterion 3%/2mm");
    }
    stops
}
