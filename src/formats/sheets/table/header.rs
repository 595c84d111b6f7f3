//! Recognises a header among a table's lines: below titles, in one row or two, and again further
//! down.

use std::collections::HashSet;

use super::heading::Heading;
use super::line::Line;
use super::text::{has_digit, key};

/// How far down the first header may be.
pub const SEARCH_ROWS: usize = 50;
/// A heading is repeated for each column under it and in each row's messages, so it is cut short.
const MAX_HEADING_CHARS: usize = 200;

/// The caller's test of whether some headings are the header of the table that it wants.
pub type IsHeader<'a> = &'a dyn Fn(&[Heading]) -> bool;

pub struct FoundHeader {
    pub headings: Vec<Heading>,
    /// One or two.
    pub row_count: usize,
}

pub struct FirstHeader {
    /// How many lines stand above it.
    pub title_count: usize,
    pub header: FoundHeader,
}

pub fn find_first(lines: &[Line], is_header: IsHeader) -> Option<FirstHeader> {
    for title_count in 0..lines.len().min(SEARCH_ROWS) {
        if let Some(header) = at_start_of(&lines[title_count..], is_header) {
            return Some(FirstHeader {
                title_count,
                header,
            });
        }
    }
    None
}

/// A further header that `lines` start with. A line that repeats two of the first header's
/// headings counts even if it cannot be used, since the rows under it must not be read by the
/// header before.
pub fn find_further(
    lines: &[Line],
    first_header_keys: &HashSet<String>,
    is_header: IsHeader,
) -> Option<FoundHeader> {
    let line = lines.first()?;
    if has_values(line) {
        return None;
    }
    if let Some(header) = at_start_of(lines, is_header) {
        return Some(header);
    }

    let repeated_headings = line
        .filled()
        .filter(|cell| first_header_keys.contains(&key(cell)));
    if repeated_headings.count() < 2 {
        return None;
    }
    Some(FoundHeader {
        headings: headings_of_one_row(line),
        row_count: 1,
    })
}

/// The header that the lines start with, if they do.
fn at_start_of(lines: &[Line], is_header: IsHeader) -> Option<FoundHeader> {
    let upper = lines.first()?;
    let upper_headings = headings_of_one_row(upper);
    let upper_is_header = is_header(&upper_headings);

    if let Some(lower) = lines.get(1)
        && lower.number == upper.number + 1
        && !has_values(lower)
    {
        let belong_together = if upper_is_header {
            is_row_of_subheadings(upper, lower)
        } else {
            !has_values(upper)
                && (is_row_of_groups(upper, lower) || !is_header(&headings_of_one_row(lower)))
        };
        if belong_together {
            let headings = headings_of_two_rows(upper, lower);
            if !is_header(&headings) {
                // We do not fall back on the upper row alone, since the lower row may give its
                // columns another meaning.
                return None;
            }
            return Some(FoundHeader {
                headings,
                row_count: 2,
            });
        }
    }

    if !upper_is_header {
        return None;
    }
    Some(FoundHeader {
        headings: upper_headings,
        row_count: 1,
    })
}

/// Whether any cell is a number or a date. No heading is, so such a line is no header.
pub fn has_values(line: &Line) -> bool {
    line.filled().any(is_number_or_date)
}

/// A criterion such as `3%/2mm` or `3/2` is neither.
pub fn is_number_or_date(cell: &str) -> bool {
    let is_criterion = cell.len() <= 7 && cell.matches('/').count() == 1;
    !is_criterion && has_digit(cell) && !cell.contains(char::is_alphabetic)
}

fn first_filled_column(line: &Line) -> usize {
    line.cells
        .iter()
        .position(|cell| !cell.is_empty())
        .unwrap_or(0)
}

/// Whether the line under a header gives subheadings or units, and is not the table's first row.
fn is_row_of_subheadings(header: &Line, lower: &Line) -> bool {
    let has_new_text =
        |column: usize| !lower.cell(column).is_empty() && lower.cell(column) != header.cell(column);

    // A row of the table fills the first column. Subheadings do so only under a heading that spans
    // several columns.
    let first = first_filled_column(header);
    let first_heads_a_group = header.cell(first + 1).is_empty() && has_new_text(first + 1);
    if has_new_text(first) && !first_heads_a_group {
        return false;
    }
    (first..header.cells.len())
        .any(|column| !header.cell(column).is_empty() && has_new_text(column))
}

/// Whether the line above a header groups its columns, and is not a title or a list of `name:` and
/// value.
fn is_row_of_groups(upper: &Line, header: &Line) -> bool {
    let is_title =
        upper.filled().count() == 1 && first_filled_column(upper) <= first_filled_column(header);
    !is_title && !upper.filled().any(|cell| cell.ends_with(':'))
}

fn shortened(cell: &str) -> String {
    cell.chars().take(MAX_HEADING_CHARS).collect()
}

fn headings_of_one_row(line: &Line) -> Vec<Heading> {
    line.cells
        .iter()
        .map(|cell| Heading::ungrouped(shortened(cell)))
        .collect()
}

fn headings_of_two_rows(upper: &Line, lower: &Line) -> Vec<Heading> {
    let mut headings = Vec::new();
    let mut group = String::new();
    for column in 0..upper.cells.len().max(lower.cells.len()) {
        let above = upper.cell(column);
        let below = lower.cell(column);
        if below.is_empty() || above == below {
            group.clear();
            headings.push(Heading::ungrouped(shortened(above)));
            continue;
        }

        // A CSV file has lost its merges, so there a group reaches to the next heading.
        let merges = &upper.merged_across;
        let is_spanned = merges.is_empty() || merges.iter().any(|span| span.contains(&column));
        if !above.is_empty() || !is_spanned {
            group = shortened(above);
        }
        headings.push(Heading {
            group: group.clone(),
            text: shortened(below),
        });
    }
    headings
}
