//! CSV or XLSX bytes as a header and rows of text, past titles and empty rows, whatever the separator.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read},
};

use calamine::{DataRef, Reader, Xlsx};
use encoding_rs::{Encoding, UTF_8};

pub const MAX_TABLE_BYTES: usize = 128 << 20;
const MAX_ROWS: usize = 1_000_000;
const MAX_COLUMNS: usize = 2000;
const MAX_CELLS: usize = 20_000_000;
/// A workbook's XML is several times the size of its text.
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// How far down the header may be.
const HEADER_SEARCH_ROWS: usize = 50;
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct Source<'a> {
    pub bytes: &'a [u8],
    /// UTF-8 by default. A byte order mark overrides it.
    pub encoding: Option<&'static Encoding>,
    pub sheet: Option<&'a str>,
}

/// A row's number as the user sees it, and its cells.
pub type Line = (usize, Vec<String>);

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Line>,
}

/// Keeps a spreadsheet from running text as a formula. Reading a table undoes it.
pub fn inert(text: &str) -> String {
    if text.starts_with(FORMULA_STARTS) && text.parse::<f64>().is_err() { format!("'{text}") } else { text.into() }
}

fn clean(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}');
    // Spreadsheets keep an id's zeros as '007 or ="007".
    let quoted = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    let guarded = cell
        .strip_prefix('\'')
        .filter(|rest| rest.starts_with(FORMULA_STARTS) || rest.starts_with(|c: char| c.is_ascii_digit()));
    quoted.or(guarded).unwrap_or(cell).replace('\u{a0}', " ")
}

/// A column's name without case, spaces or punctuation, except `%`.
pub fn key(name: &str) -> String {
    name.to_lowercase().chars().filter(|&c| c.is_alphanumeric() || c == '%').collect()
}

impl Table {
    /// `wanted` says in words what `is_header` looks for.
    pub fn read(source: &Source, wanted: &str, is_header: impl Fn(&[String]) -> bool) -> Result<Self, String> {
        if source.bytes.len() > MAX_TABLE_BYTES {
            return Err(format!("it is over the limit of {} MiB", MAX_TABLE_BYTES >> 20));
        } else if source.bytes.starts_with(b"\xD0\xCF\x11\xE0") {
            return Err("it is an old Excel file, or a locked one; save it as XLSX or CSV without a password".into());
        }
        let has_header = |lines: &[Line]| lines.iter().take(HEADER_SEARCH_ROWS).position(|line| is_header(&line.1));
        let mut lines = if source.bytes.starts_with(b"PK\x03\x04") {
            workbook(source, has_header)?
        } else {
            separated(source, has_header)?
        };
        let Some(position) = has_header(&lines) else {
            let widest = lines.iter().take(HEADER_SEARCH_ROWS).rev().max_by_key(|line| line.1.len());
            let found = widest.map_or("it is empty".into(), |line| {
                format!("line {} has {:?}", line.0, line.1.join(", ").chars().take(300).collect::<String>())
            });
            return Err(format!("no header with {wanted} was found; {found}"));
        };
        let mut rows = lines.split_off(position + 1);
        let header = lines.swap_remove(position).1;
        // Exports that were pasted together repeat their header.
        rows.retain(|row| row.1 != header);
        Ok(Self { header, rows })
    }
}

/// Drops empty cells at the ends of rows, and empty rows, and holds the table to its limits.
fn collect(lines: impl Iterator<Item = Result<Line, String>>) -> Result<Vec<Line>, String> {
    let (mut kept, mut count) = (Vec::new(), 0);
    for line in lines {
        let (number, mut cells) = line?;
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        count += cells.len();
        if kept.len() == MAX_ROWS || cells.len() > MAX_COLUMNS || count > MAX_CELLS {
            return Err(over_limit());
        }
        kept.extend((!cells.is_empty()).then_some((number, cells)));
    }
    Ok(kept)
}

fn over_limit() -> String {
    format!("it is over the limit of {MAX_ROWS} rows, {MAX_COLUMNS} columns or {MAX_CELLS} cells")
}

fn separated(source: &Source, has_header: impl Fn(&[Line]) -> Option<usize>) -> Result<Vec<Line>, String> {
    let text = source.encoding.unwrap_or(UTF_8).decode(source.bytes).0;
    if text.contains('\0') {
        return Err("it is not text in the expected encoding; name its encoding, as in --encoding utf-16le".into());
    }
    let lines = |separator: u8| {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        reader.into_records().enumerate().map(|(index, record)| {
            let record = record.map_err(|error| error.to_string())?;
            let number = record.position().map_or(0, |position| position.line() as usize).max(index + 1);
            if record.len() > 10 * MAX_COLUMNS {
                Err(over_limit())
            } else {
                Ok((number, record.iter().map(clean).collect()))
            }
        })
    };
    let width = |separator: &u8| {
        let first = collect(lines(*separator).take(10 * HEADER_SEARCH_ROWS)).unwrap_or_default();
        has_header(&first).map(|position| first[position].1.len())
    };
    let lines = collect(lines([b'|', b'\t', b';', b','].into_iter().max_by_key(width).unwrap_or(b',')))?;
    match lines
        .last()
        .filter(|line| text.matches('"').count() % 2 == 1 && line.1.iter().any(|cell| cell.contains('\n')))
    {
        Some((number, _)) => {
            Err(format!("a quotation mark on line {number} is never closed, which would swallow the rows after it"))
        }
        None => Ok(lines),
    }
}

fn workbook(source: &Source, has_header: impl Fn(&[Line]) -> Option<usize>) -> Result<Vec<Line>, String> {
    let unreadable = |error: &dyn std::error::Error| format!("it is not a readable XLSX workbook: {error}");
    if unpacked_bytes(source.bytes).map_err(|error| unreadable(&error))? > MAX_UNPACKED_BYTES {
        return Err(format!("it is over the limit of {} MiB once unpacked", MAX_UNPACKED_BYTES >> 20));
    }
    let mut book = Xlsx::new(Cursor::new(source.bytes)).map_err(|error| unreadable(&error))?;
    let names = book.sheet_names();
    let (mut sheets, mut size) = (Vec::new(), Size::default());
    for name in names.iter().filter(|name| source.sheet.is_none_or(|wanted| wanted.eq_ignore_ascii_case(name))) {
        sheets.push((name, sheet(&mut book, name, &mut size)?));
    }
    let with_header: Vec<usize> = (0..sheets.len()).filter(|&index| has_header(&sheets[index].1).is_some()).collect();
    match with_header[..] {
        _ if sheets.is_empty() => Err(format!("it has no such sheet; its sheets are {names:?}")),
        [] => Ok(sheets.swap_remove(0).1),
        [only] => Ok(sheets.swap_remove(only).1),
        _ => Err(format!(
            "the sheets {:?} all hold results; take each in turn with --sheet",
            with_header.iter().map(|&index| sheets[index].0).collect::<Vec<_>>()
        )),
    }
}

/// Counted to just past the limit, since the sizes that a ZIP file states may be lies.
fn unpacked_bytes(bytes: &[u8]) -> zip::result::ZipResult<u64> {
    let (mut archive, mut total) = (zip::ZipArchive::new(Cursor::new(bytes))?, 0);
    for index in 0..archive.len() {
        total += io::copy(&mut archive.by_index(index)?.take(MAX_UNPACKED_BYTES + 1 - total), &mut io::sink())?;
    }
    Ok(total)
}

/// Of all sheets together. Many cells can share one long text.
#[derive(Default)]
struct Size {
    cells: usize,
    text_bytes: usize,
}

/// Cell by cell, since one stray cell in a far corner would make a dense range huge.
fn sheet(book: &mut Xlsx<Cursor<&[u8]>>, name: &str, size: &mut Size) -> Result<Vec<Line>, String> {
    let unreadable = |error: calamine::XlsxError| format!("the sheet {name:?} cannot be read: {error}");
    let mut reader = match book.worksheet_cells_reader(name) {
        Err(calamine::XlsxError::NotAWorksheet(_)) => return Ok(Vec::new()),
        reader => reader.map_err(unreadable)?,
    };
    let mut rows = BTreeMap::<usize, Vec<String>>::new();
    while let Some(cell) = reader.next_cell().map_err(unreadable)? {
        let text = match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::DateTime(date) => {
                let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
            other => clean(&calamine::Data::from(other.clone()).to_string()),
        };
        let (row, column) = cell.get_position();
        let cells = rows.entry(row as usize + 1).or_default();
        size.cells += (column as usize + 1).saturating_sub(cells.len());
        size.text_bytes += text.len();
        if column as usize >= MAX_COLUMNS || size.cells > MAX_CELLS {
            return Err(over_limit());
        } else if size.text_bytes > MAX_TABLE_BYTES {
            return Err(format!("its text is over the limit of {} MiB", MAX_TABLE_BYTES >> 20));
        }
        cells.resize(cells.len().max(column as usize + 1), String::new());
        cells[column as usize] = text;
    }
    collect(rows.into_iter().map(Ok))
}
