//! Reads the lines under one header into rows.
//!
//! A row's cells and the heading of its rate come first, and must agree. An option or a title
//! supplies only what they lack, and then no note may say otherwise.
//!
//! `context` has what is the same for all lines, and `reading` has one row while it is being read.
//! `analysis` reads that row's criterion, and `fields` reads and checks all the rest.

mod analysis;
mod context;
mod fields;
mod reading;

use std::sync::Arc;

use super::mapping::Field;
use super::notes::{Note, is_note};
use super::row::Row;
use super::slips::Slips;
use super::statement::Statement;
use super::table::{Line, MAX_ROWS, is_blank, name_of, too_many_results};
use super::vocabulary::is_remark;
use super::{numbers, problem_columns};
use reading::{RateColumn, Reading};

pub use context::Context;

/// Adds the section's results to `rows`, and the numbers of its other lines to `note_lines`.
/// `notes` has what the sheet has said so far, and is kept up to date.
pub fn read_section(
    context: &Context,
    notes: &mut Note,
    rows: &mut Vec<Row>,
    note_lines: &mut Vec<usize>,
) -> Result<(), String> {
    let section = context.section;
    let (lines_of_notes, lines_of_results): (Vec<&Line>, Vec<&Line>) = section
        .rows
        .iter()
        .partition(|line| is_note(line, context.columns));
    note_lines.extend(lines_of_notes.iter().map(|line| line.number));

    let headings: Arc<[String]> = (0..section.header.len())
        .map(|column| name_of(&section.header, column))
        .collect();
    let slips = Slips::new(section, context.columns, context.separator);
    let remark_columns = remark_columns(context);
    let rate_columns = rate_columns(context, &lines_of_results);

    notes.update(context.title.clone());
    if notes.local_gamma.is_none() {
        // A footnote about local gamma may be meant for the rows above it.
        notes.local_gamma = lines_of_notes
            .iter()
            .find_map(|line| Note::of_line(line).local_gamma);
    }

    let most_results = context.options.most_results.unwrap_or(MAX_ROWS);
    // A list that outgrows its room is copied, and is then in memory twice.
    rows.reserve(lines_of_results.len().min(most_results));
    let mut notes_ahead = lines_of_notes.into_iter().peekable();
    for line in lines_of_results {
        while let Some(note) = notes_ahead.next_if(|note| note.number < line.number) {
            notes.update(Note::of_line(note));
        }
        let notes_for_line = with_remarks(notes, line, &remark_columns);
        let slip = slips.find(line, context.columns.of(Field::Gpr));
        let blank_row = Row {
            line: line.number,
            headings: headings.clone(),
            cells: line.cells.clone(),
            ..Row::default()
        };

        for rates in rates_to_read(line, &rate_columns) {
            let reading = Reading {
                context,
                line,
                rates,
                notes: &notes_for_line,
                row: blank_row.clone(),
            };
            rows.push(fields::read_row(reading, slip.as_deref()));
        }
        if rows.len() > most_results {
            return Err(too_many_results(most_results));
        }
    }
    Ok(())
}

fn remark_columns(context: &Context) -> Vec<usize> {
    let header = &context.section.header;
    (0..header.len())
        .filter(|&column| context.columns.is_unclaimed(column) && is_remark(&header[column]))
        .collect()
}

fn rate_columns(context: &Context, lines: &[&Line]) -> Vec<RateColumn> {
    let header = &context.section.header;
    // A list of problems has too few rows to show whether its rates are fractions. It says so for
    // each row instead.
    let is_problem_list = problem_columns::is_problem_list(header);

    let mut rate_columns = Vec::new();
    for &column in context.columns.of(Field::Gpr) {
        let cells = lines.iter().map(|line| line.cell(column));
        rate_columns.push(RateColumn {
            column,
            heading: Statement::of_label(&header[column].full()),
            are_fractions: !is_problem_list && numbers::are_fractions(cells),
        });
    }
    rate_columns
}

/// The columns of rates that the line fills. If it fills none, the first, so that the line still
/// gives a row, which then has a problem.
fn rates_to_read<'a>(line: &Line, rate_columns: &'a [RateColumn]) -> Vec<&'a RateColumn> {
    let mut filled: Vec<&RateColumn> = rate_columns
        .iter()
        .filter(|rates| !is_blank(line.cell(rates.column)))
        .collect();
    if filled.is_empty() {
        filled.extend(rate_columns.first());
    }
    filled
}

/// The notes so far, and over them what the line's remarks say.
fn with_remarks(notes: &Note, line: &Line, remark_columns: &[usize]) -> Note {
    let mut notes = notes.clone();
    for &column in remark_columns {
        let Some(remark) = line.cells.get(column) else {
            break;
        };
        notes.update(Note::of_remark(remark));
    }
    notes
}
