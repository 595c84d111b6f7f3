//! CSV or XLSX bytes as headers and lines of text. Nothing here knows what a column means, and no line is dropped.

mod header;
mod separated;
mod workbook;

use std::ops::RangeInclusive;

use encoding_rs::Encoding;

pub use header::{Heading, by_letter, columns_called, name_of};

pub const MAX_TABLE_BYTES: usize = 128 << 20;
pub const MAX_ROWS: usize = 1_000_000;
const MAX_COLUMNS: usize = 2000;
const MAX_CELLS: usize = 20_000_000;
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct Source<'a> {
    pub bytes: &'a [u8],
    /// UTF-8 by default. A byte order mark overrides it.
    pub encoding: Option<&'static Encoding>,
    pub sheet: Option<&'a str>,
}

/// A line that is not empty.
#[derive(Debug, Default)]
pub struct Line {
    /// As an editor or a spreadsheet shows it.
    pub number: usize,
    /// Up to the last one that is filled. A cell that is merged downwards has its text in each of its lines.
    pub cells: Vec<String>,
    /// The number of cells, with the empty ones at the end.
    pub width: usize,
    /// The columns whose text is struck through.
    pub struck: Vec<usize>,
    /// The columns whose cell is shared with the line above or below.
    pub merged_down: Vec<usize>,
    pub merged_across: Vec<RangeInclusive<usize>>,
}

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

/// One of a workbook's sheets.
pub struct Tab {
    pub name: String,
    pub lines: Vec<Line>,
}

pub struct Table {
    /// Empty for a CSV file.
    pub sheet_name: String,
    /// None for a workbook.
    pub separator: Option<u8>,
    /// There is at least one.
    pub sections: Vec<Section>,
    /// The workbook's sheets that have no header, unless the user chose a sheet.
    pub other_tabs: Vec<Tab>,
}

type IsHeader<'a> = &'a dyn Fn(&[Heading]) -> bool;

impl Table {
    /// `wanted` says in words what `is_header` looks for.
    pub fn read(
        source: &Source,
        wanted: &str,
        is_header: impl Fn(&[Heading]) -> bool,
    ) -> Result<Self, String> {
        if source.bytes.len() > MAX_TABLE_BYTES {
            return Err(format!(
                "it is over the limit of {} MiB",
                MAX_TABLE_BYTES >> 20
            ));
        } else if source.bytes.starts_with(b"\xD0\xCF\x11\xE0") {
            return Err("it is an old Excel file, or a locked one; save it as XLSX or CSV without a password".into());
        } else if source.bytes.starts_with(b"%PDF-") {
            return Err("it is a PDF file, and only CSV and XLSX tables are read".into());
        }
        if source.bytes.starts_with(b"PK\x03\x04") {
            let (tab, other_tabs) = workbook::read(source, &is_header)?;
            let sections = header::sections(tab.lines, wanted, &is_header)?;
            Ok(Self {
                sheet_name: tab.name,
                separator: None,
                sections,
                other_tabs,
            })
        } else {
            let (separator, lines) = separated::read(source, &is_header)?;
            let sections = header::sections(lines, wanted, &is_header)?;
            Ok(Self {
                sheet_name: String::new(),
                separator: Some(separator),
                sections,
                other_tabs: Vec::new(),
            })
        }
    }

    /// For tables that have one header, however often it is repeated. Only a workbook's rows may reach past it.
    pub fn into_one_section(self) -> Result<Section, String> {
        let mut sections = self.sections.into_iter();
        let mut whole = sections.next().ok_or("it is empty")?;
        for section in sections {
            if header::named(&section.header) != header::named(&whole.header) {
                return Err(format!(
                    "line {} is another header; keep one table to a file",
                    section.header_line
                ));
            }
            whole.rows.extend(section.rows);
        }
        let named_width = header::named(&whole.header).len();
        let too_long = whole
            .rows
            .iter()
            .find(|line| line.cells.len() > named_width && line.width > whole.width);
        match too_long {
            Some(line) if self.separator.is_some() => Err(format!(
                "line {} has more cells than the header",
                line.number
            )),
            _ => Ok(whole),
        }
    }
}

impl Section {
    /// For each column, its cells that are not blank.
    pub fn values_by_column(&self) -> Vec<Vec<&str>> {
        let mut columns = vec![Vec::new(); self.header.len()];
        for line in &self.rows {
            for (values, cell) in columns.iter_mut().zip(&line.cells) {
                if !is_blank(cell) {
                    values.push(cell.as_str());
                }
            }
        }
        columns
    }
}

impl Line {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells
            .iter()
            .map(String::as_str)
            .filter(|cell| !cell.is_empty())
    }

    pub fn text(&self) -> String {
        self.filled().collect::<Vec<_>>().join(" ")
    }
}

/// Empty, or one of the usual ways to say so.
pub fn is_blank(cell: &str) -> bool {
    ["", "-", "--", "–", "—", "n/a", "#n/a", "null"]
        .iter()
        .any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// Keeps a spreadsheet from running text as a formula. Reading a table undoes it.
pub fn inert(text: &str) -> String {
    if text.starts_with(FORMULA_STARTS) && text.parse::<f64>().is_err() {
        format!("'{text}")
    } else {
        text.into()
    }
}

fn clean(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
    // Spreadsheets keep an id's zeros as '007 or ="007".
    let quoted = cell
        .strip_prefix("=\"")
        .and_then(|rest| rest.strip_suffix('"'));
    let guarded = cell.strip_prefix('\'').filter(|rest| {
        rest.starts_with(FORMULA_STARTS) || rest.starts_with(|c: char| c.is_ascii_digit())
    });
    quoted.or(guarded).unwrap_or(cell).replace('\u{a0}', " ")
}

/// A column's name without case, spaces or punctuation, except `%`.
pub fn key(name: &str) -> String {
    name.to_lowercase()
        .chars()
        .filter(|&c| c.is_alphanumeric() || c == '%')
        .collect()
}

/// The runs of letters in a text, in lower case.
pub fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Drops empty cells at the ends of lines, and empty lines, and holds the table to its limits.
fn collect(lines: impl Iterator<Item = Result<Line, String>>) -> Result<Vec<Line>, String> {
    let mut kept = Vec::new();
    let mut cell_count = 0;
    for line in lines {
        let mut line = line?;
        line.width = line.cells.len();
        while line.cells.last().is_some_and(String::is_empty) {
            line.cells.pop();
        }
        line.cells.shrink_to_fit();
        cell_count += line.cells.len();
        if kept.len() == MAX_ROWS || line.cells.len() > MAX_COLUMNS || cell_count > MAX_CELLS {
            return Err(over_limit());
        }
        if !line.cells.is_empty() {
            kept.push(line);
        }
    }
    Ok(kept)
}

pub fn over_limit() -> String {
    format!("it is over the limit of {MAX_ROWS} rows, {MAX_COLUMNS} columns or {MAX_CELLS} cells")
}
