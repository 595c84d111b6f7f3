//! Splits a table's lines into sections, one for each header.

use std::collections::HashSet;

use super::header::{self, FoundHeader, IsHeader, SEARCH_ROWS};
use super::heading::Heading;
use super::line::Line;
use super::text::{is_blank, key};

const MAX_HEADERS: usize = 1000;
/// How much of a line an error quotes.
const MAX_QUOTED_CHARS: usize = 300;

/// A header, and the lines under it up to the next header.
pub struct Section {
    /// The lines above the header.
    pub titles: Vec<Line>,
    pub header_line: usize,
    /// Columns that only the rows reach have empty headings.
    pub header: Vec<Heading>,
    /// The [`Line::width`] of the header itself.
    pub width: usize,
    pub rows: Vec<Line>,
}

impl Section {
    /// For each column, its cells that are not blank.
    pub fn values_by_column(&self) -> Vec<Vec<&str>> {
        let mut columns = vec![Vec::new(); self.header.len()];
        for line in &self.rows {
            for (values, cell) in columns.iter_mut().zip(line.cells.iter()) {
                if !is_blank(cell) {
                    values.push(cell);
                }
            }
        }
        columns
    }

    /// A section that has no rows yet. Takes the header's lines from `rest`.
    fn start(titles: Vec<Line>, found: FoundHeader, rest: &mut impl Iterator<Item = Line>) -> Self {
        let lines: Vec<Line> = rest.take(found.row_count).collect();
        Self {
            titles,
            header_line: lines.first().map_or(0, |line| line.number),
            header: found.headings,
            width: lines.iter().map(|line| line.width).max().unwrap_or(0),
            rows: Vec::new(),
        }
    }

    /// Removes the lines after the last real row, which are the titles of the next header.
    fn take_trailing_titles(&mut self) -> Vec<Line> {
        let is_row = |line: &Line| header::has_values(line) || line.filled().count() > 2;
        let last_row = self.rows.iter().rposition(is_row);
        self.rows.split_off(last_row.map_or(0, |last| last + 1))
    }

    fn widen_header_to_rows(&mut self) {
        let row_widths = self.rows.iter().map(|line| line.cells.len());
        let width = row_widths.max().unwrap_or(0).max(self.header.len());
        self.header.resize(width, Heading::default());
    }
}

/// Gives at least one section. `wanted` says in words what `is_header` looks for.
pub fn split(lines: Vec<Line>, wanted: &str, is_header: IsHeader) -> Result<Vec<Section>, String> {
    let Some(first) = header::find_first(&lines, is_header) else {
        return Err(no_header_error(&lines, wanted));
    };
    let first_header_keys: HashSet<String> = first
        .header
        .headings
        .iter()
        .map(|heading| key(&heading.text))
        .filter(|key| !key.is_empty())
        .collect();

    let mut rest = lines.into_iter();
    let titles = rest.by_ref().take(first.title_count).collect();
    let mut current = Section::start(titles, first.header, &mut rest);
    let mut sections = Vec::new();
    loop {
        if let Some(found) = header::find_further(rest.as_slice(), &first_header_keys, is_header) {
            let next = Section::start(current.take_trailing_titles(), found, &mut rest);
            // Exports that were pasted together repeat their header, and are still one section.
            if next.header != current.header || !next.titles.is_empty() {
                sections.push(current);
                current = next;
            }
            if sections.len() == MAX_HEADERS {
                return Err(format!("it is over the limit of {MAX_HEADERS} headers"));
            }
        } else if let Some(line) = rest.next() {
            current.rows.push(line);
        } else {
            break;
        }
    }
    sections.push(current);

    for section in &mut sections {
        section.widen_header_to_rows();
    }
    Ok(sections)
}

/// Quotes the first of the widest lines, which is the likeliest to be meant as the header.
fn no_header_error(lines: &[Line], wanted: &str) -> String {
    let searched = lines.iter().take(SEARCH_ROWS);
    let found = match searched.rev().max_by_key(|line| line.cells.len()) {
        Some(widest) => {
            let cells = widest.cells.join(", ");
            let quoted: String = cells.chars().take(MAX_QUOTED_CHARS).collect();
            format!("line {} has {:?}", widest.number, quoted)
        }
        None => "it is empty".into(),
    };
    format!("no header with {wanted} was found; {found}")
}
