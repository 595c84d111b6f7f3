//! Reads an XLSX workbook's cells as the spreadsheet shows them, but never rounded.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::ops::Range;

use calamine::{Data, DataRef, Dimensions, Reader, Style, Xlsx, XlsxError};

use super::header::{self, IsHeader};
use super::limits::{MAX_CELLS, MAX_COLUMNS, MAX_ROWS, MAX_TABLE_BYTES, over_limit};
use super::line::{Line, collect_lines};
use super::source::Source;
use super::text::clean;
use crate::formats::sheets::numbers::tidy;

/// A workbook's XML is several times the size of its text.
const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// The sheets are read cell by cell. These parts are held whole, in a few times their size.
const MAX_SHARED_BYTES: u64 = 24 << 20;
const SHARED_PARTS: [&str; 2] = ["sharedstrings", "styles"];
/// No id or label is padded to more digits.
const MAX_PADDING: usize = 32;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// One of a workbook's sheets.
pub struct Tab {
    pub name: String,
    pub lines: Vec<Line>,
}

pub struct Tabs {
    /// The one that has a header or, if none has, the first.
    pub chosen: Tab,
    /// The others that are not empty.
    pub others: Vec<Tab>,
}

/// Fails if several sheets have a header, and the user has not chosen one.
pub fn read(source: &Source, is_header: IsHeader) -> Result<Tabs, String> {
    let mut book = open(source.bytes)?;
    let names = book.sheet_names();

    let mut with_header = Vec::new();
    let mut without_header = Vec::new();
    let mut size = Size::default();
    for name in &names {
        if source
            .sheet
            .is_some_and(|wanted| !wanted.eq_ignore_ascii_case(name))
        {
            continue;
        }
        let tab = Tab {
            name: name.clone(),
            lines: read_lines(&mut book, name, &mut size)?,
        };
        if header::find_first(&tab.lines, is_header).is_some() {
            with_header.push(tab);
        } else {
            without_header.push(tab);
        }
    }

    if with_header.len() > 1 {
        let names: Vec<&String> = with_header.iter().map(|tab| &tab.name).collect();
        return Err(format!(
            "the sheets {names:?} all hold results; take each in turn with --sheet"
        ));
    }
    let mut tabs = with_header.into_iter().chain(without_header);
    let Some(chosen) = tabs.next() else {
        return Err(format!("it has no such sheet; its sheets are {names:?}"));
    };
    let others = tabs.filter(|tab| !tab.lines.is_empty()).collect();
    Ok(Tabs { chosen, others })
}

pub fn tab_names(bytes: &[u8]) -> Result<Vec<String>, String> {
    Ok(open(bytes)?.sheet_names())
}

fn open(bytes: &[u8]) -> Result<Workbook<'_>, String> {
    let unpacked = unpacked_size(bytes).map_err(not_a_workbook)?;
    if unpacked.shared_bytes > MAX_SHARED_BYTES {
        return Err(format!(
            "its texts and styles are over the limit of {} MiB once unpacked; save it as CSV",
            MAX_SHARED_BYTES >> 20
        ));
    }
    if unpacked.total_bytes > MAX_UNPACKED_BYTES {
        return Err(format!(
            "it is over the limit of {} MiB once unpacked",
            MAX_UNPACKED_BYTES >> 20
        ));
    }
    Xlsx::new(Cursor::new(bytes)).map_err(not_a_workbook)
}

fn not_a_workbook(error: impl std::error::Error) -> String {
    format!("it is not a readable XLSX workbook: {error}")
}

#[derive(Default)]
struct UnpackedSize {
    total_bytes: u64,
    /// Of the [`SHARED_PARTS`].
    shared_bytes: u64,
}

/// Unpacks the file and counts, up to just past the limit, since the sizes that a ZIP file states
/// may be false.
fn unpacked_size(bytes: &[u8]) -> zip::result::ZipResult<UnpackedSize> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut size = UnpackedSize::default();
    for index in 0..archive.len() {
        let bytes_left = MAX_UNPACKED_BYTES + 1 - size.total_bytes;
        let file = archive.by_index(index)?;
        let name = String::from_utf8_lossy(file.name_raw()).to_lowercase();
        let file_bytes = io::copy(&mut file.take(bytes_left), &mut io::sink())?;
        size.total_bytes += file_bytes;
        if SHARED_PARTS.iter().any(|part| name.contains(part)) {
            size.shared_bytes += file_bytes;
        }
    }
    Ok(size)
}

/// A line whose cells may still be written, in any order. They share one text, since a string for
/// each would take twice the memory.
#[derive(Default)]
struct Draft {
    text: String,
    /// Where each cell stands in the text.
    cells: Vec<Range<u32>>,
    line: Line,
}

impl Draft {
    /// Empty if the line does not reach the column.
    fn cell(&self, column: usize) -> &str {
        let place = self.cells.get(column).cloned().unwrap_or_default();
        &self.text[place.start as usize..place.end as usize]
    }

    fn write(&mut self, column: usize, text: &str) {
        // No workbook's text comes near 4 GiB.
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.cells.resize(self.cells.len().max(column + 1), 0..0);
        self.cells[column] = start..self.text.len() as u32;
    }

    fn finish(mut self) -> Line {
        let line = std::mem::take(&mut self.line);
        let cells = (0..self.cells.len()).map(|column| self.cell(column));
        line.with_cells(&cells.collect::<Vec<_>>())
    }
}

/// What has been read of all sheets together. The file's size does not bound it, since many cells
/// can share one long text.
#[derive(Default)]
struct Size {
    lines: usize,
    cells: usize,
    text_bytes: usize,
}

impl Size {
    fn count_line(&mut self) -> Result<(), String> {
        self.lines += 1;
        if self.lines > MAX_ROWS {
            return Err(over_limit());
        }
        Ok(())
    }

    /// Writes the cell, unless that takes the workbook over its limits.
    fn put(&mut self, line: &mut Draft, column: usize, text: &str) -> Result<(), String> {
        // A cell that is written again counts again, or overlapping merges could take any time.
        self.cells += (column + 1).saturating_sub(line.cells.len()).max(1);
        self.text_bytes += text.len();
        if column >= MAX_COLUMNS || self.cells > MAX_CELLS {
            return Err(over_limit());
        }
        if self.text_bytes > MAX_TABLE_BYTES {
            return Err(format!(
                "its text is over the limit of {} MiB",
                MAX_TABLE_BYTES >> 20
            ));
        }

        line.write(column, text);
        Ok(())
    }
}

/// Reads cell by cell, since one stray cell in a far corner would make a dense range huge.
fn read_lines(book: &mut Workbook, name: &str, size: &mut Size) -> Result<Vec<Line>, String> {
    let unreadable = |error: XlsxError| format!("the sheet {name:?} cannot be read: {error}");
    let mut reader = match book.worksheet_cells_reader(name) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(Vec::new()),
        reader => reader.map_err(unreadable)?,
    };
    let looks: Vec<Look> = reader.styles().iter().map(Look::of).collect();

    let mut lines = BTreeMap::<u32, Draft>::new();
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
        let look = looks.get(style).copied().unwrap_or_default();
        let text = shown(cell.get_value(), look.format);
        if text.is_empty() {
            continue;
        }
        let (row, column) = cell.get_position();
        let draft = lines.entry(row).or_default();
        if draft.cells.is_empty() {
            draft.line.number = row as usize + 1;
            size.count_line()?;
        }
        size.put(draft, column as usize, &text)?;
        if look.is_struck {
            draft.line.struck.push(column as usize);
        }
    }
    drop(reader);

    for merge in book.merge_cells_by_sheet_name(name).map_err(unreadable)? {
        spread_merged_cell(merge, &mut lines, size)?;
    }
    collect_lines(lines.into_values().map(|draft| Ok(draft.finish())))
}

/// Copies a merged cell's text to each of its lines, since the file holds it only in the first.
fn spread_merged_cell(
    merge: Dimensions,
    lines: &mut BTreeMap<u32, Draft>,
    size: &mut Size,
) -> Result<(), String> {
    let Dimensions {
        start: (top, left),
        end: (bottom, right),
    } = merge;
    let column = left as usize;
    let Some(first) = lines.get_mut(&top) else {
        return Ok(());
    };
    if first.cell(column).is_empty() {
        return Ok(());
    }

    if right > left && first.line.merged_across.len() < MAX_COLUMNS {
        first.line.merged_across.push(column..=right as usize);
    }
    if bottom > top {
        let text = first.cell(column).to_string();
        let is_struck = first.line.struck.contains(&column);
        for (_, draft) in lines.range_mut(top..=bottom) {
            size.put(draft, column, &text)?;
            draft.line.merged_down.push(column);
            if is_struck {
                draft.line.struck.push(column);
            }
        }
    }
    Ok(())
}

/// The parts of a cell's style that change what it means.
#[derive(Clone, Copy, Default)]
struct Look {
    is_struck: bool,
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Format {
    #[default]
    Plain,
    /// 0.985 is shown as 98.5%.
    Percent,
    /// With six digits, 123 is shown as 000123.
    Digits(usize),
    /// With two decimals, 1.1 is shown as 1.10, which is another plan's label.
    Decimals(usize),
}

impl Look {
    fn of(style: &Style) -> Self {
        Self {
            is_struck: style
                .font
                .as_ref()
                .is_some_and(|font| font.has_strikethrough()),
            format: style
                .number_format
                .as_ref()
                .map_or(Format::Plain, |format| Format::of(&format.format_code)),
        }
    }
}

impl Format {
    /// From a spreadsheet's format code, such as `0.0%`.
    fn of(code: &str) -> Self {
        if scales_to_percent(code) {
            Self::Percent
        } else if is_zeros(code) {
            Self::Digits(code.len())
        } else if let Some(decimals) = code.strip_prefix("0.")
            && is_zeros(decimals)
        {
            Self::Decimals(decimals.len())
        } else {
            Self::Plain
        }
    }
}

/// A percent sign in quotation marks or after a backslash is mere text, and does not scale the
/// number.
fn scales_to_percent(code: &str) -> bool {
    let mut outside_quotes = code.split('"').step_by(2);
    outside_quotes.any(|part| part.replace("\\%", "").contains('%'))
}

fn is_zeros(code: &str) -> bool {
    (1..=MAX_PADDING).contains(&code.len()) && code.bytes().all(|byte| byte == b'0')
}

/// The cell's value as text.
fn shown(value: &DataRef, format: Format) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            let time = format!("{hour:02}:{minute:02}:{second:02}");
            let is_time_alone = moment.as_f64() < 1.0;
            if is_time_alone {
                time
            } else {
                format!("{year}-{month:02}-{day:02} {time}")
            }
        }
        DataRef::Float(number) => shown_number(*number, format),
        DataRef::Int(number) if format != Format::Plain => shown_number(*number as f64, format),
        other => clean(&Data::from(other.clone()).to_string()),
    }
}

/// Pads the number as its format does, unless that would round it.
fn shown_number(number: f64, format: Format) -> String {
    let is_whole = number.fract() == 0.0;
    match format {
        Format::Percent => format!("{}%", tidy(100.0 * number)),
        Format::Digits(width) if is_whole => format!("{number:0width$}"),
        Format::Decimals(decimals)
            if !is_whole && format!("{number:.decimals$}").parse() == Ok(number) =>
        {
            format!("{number:.decimals$}")
        }
        _ => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Format, shown_number};

    #[test]
    fn a_number_is_read_as_it_is_shown_but_not_rounded() {
        for (number, code, text) in [
            (0.8996, "0.0%", "89.96%"),
            (98.5, "0.0\"%\"", "98.5"),
            (98.5, "0.0\\%", "98.5"),
            (123.0, "000000", "000123"),
            (1.1, "0.00", "1.10"),
            (89.96, "0.0", "89.96"),
            (89.6, "0", "89.6"),
        ] {
            assert_eq!(shown_number(number, Format::of(code)), text, "{code}");
        }
    }
}
