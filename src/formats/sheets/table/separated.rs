//! Reads text whose cells are separated by commas, semicolons, tabs or bars.

use encoding_rs::UTF_8;

use super::header::{self, IsHeader, SEARCH_ROWS};
use super::limits::{MAX_CELLS, MAX_COLUMNS, over_limit};
use super::line::{Line, collect_lines};
use super::source::Source;
use super::text::clean;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
const LINE_BREAKS: [char; 2] = ['\n', '\r'];

pub struct SeparatedFile {
    pub separator: u8,
    pub lines: Vec<Line>,
}

pub fn read(source: &Source, is_header: IsHeader) -> Result<SeparatedFile, String> {
    let (text, _, _) = source.encoding.unwrap_or(UTF_8).decode(source.bytes);
    if text.contains('\0') {
        let message =
            "it is not text in the expected encoding; name its encoding, as in --encoding utf-16le";
        return Err(message.into());
    }

    // A line is in memory before its cells can be counted, and an empty cell takes eight bytes.
    let separators = text.bytes().filter(|byte| SEPARATORS.contains(byte));
    if separators.count() > 4 * MAX_CELLS {
        return Err(over_limit());
    }

    // The file's separator is the one that gives the widest header.
    let mut separator = b',';
    let mut header_width = 0;
    for candidate in SEPARATORS {
        let width = header_width_with(&text, candidate, is_header);
        if width > header_width {
            separator = candidate;
            header_width = width;
        }
    }

    let lines = collect_lines(split_lines(&text, separator))?;
    let unclosed = lines
        .iter()
        .find(|line| swallows_rows(line, char::from(separator), header_width))
        .or(open_to_the_end(&text, &lines));
    if let Some(line) = unclosed {
        return Err(format!(
            "a quotation mark on line {} is never closed there, \
             which would swallow the rows after it",
            line.number
        ));
    }
    Ok(SeparatedFile { separator, lines })
}

/// 0 if this separator gives no header.
fn header_width_with(text: &str, separator: u8, is_header: IsHeader) -> usize {
    let top = split_lines(text, separator).take(10 * SEARCH_ROWS);
    let top = collect_lines(top).unwrap_or_default();
    header::find_first(&top, is_header).map_or(0, |first| first.header.headings.len())
}

fn split_lines(text: &str, separator: u8) -> impl Iterator<Item = Result<Line, String>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut counter = LineCounter {
        bytes: text.as_bytes(),
        offset: 0,
        line_number: 1,
    };

    reader.into_records().map(move |record| {
        let record = record.map_err(|error| error.to_string())?;
        if record.len() > 10 * MAX_COLUMNS {
            return Err(over_limit());
        }
        let start = record.position().map_or(0, |start| start.byte() as usize);
        let line = Line {
            number: counter.line_of_record_at(start),
            ..Line::default()
        };
        Ok(line.with_cells(&record.iter().map(clean).collect::<Vec<_>>()))
    })
}

/// Numbers lines as an editor does. The CSV reader's line number lies before the empty lines that
/// it skipped, and misses lone carriage returns.
struct LineCounter<'a> {
    bytes: &'a [u8],
    /// How far the line breaks have been counted.
    offset: usize,
    line_number: usize,
}

impl LineCounter<'_> {
    /// Counts up to the byte `start`, and on through any empty lines there.
    fn line_of_record_at(&mut self, start: usize) -> usize {
        while let Some(&byte) = self.bytes.get(self.offset)
            && (self.offset < start || matches!(byte, b'\r' | b'\n'))
        {
            self.offset += 1;
            let is_lone_return = byte == b'\r' && self.bytes.get(self.offset) != Some(&b'\n');
            if byte == b'\n' || is_lone_return {
                self.line_number += 1;
            }
        }
        self.line_number
    }
}

fn has_line_break(line: &Line) -> bool {
    line.filled().any(|cell| cell.contains(LINE_BREAKS))
}

/// The last line, if a single stray quotation mark has drawn the rest of the file into it.
fn open_to_the_end<'a>(text: &str, lines: &'a [Line]) -> Option<&'a Line> {
    let has_odd_quote = text.matches('"').count() % 2 == 1;
    lines
        .last()
        .filter(|line| has_odd_quote && has_line_break(line))
}

/// Two stray quotation marks make one cell of all that lies between them. A remark of several
/// lines is such a cell too, but its lines do not look like rows.
fn swallows_rows(line: &Line, separator: char, header_width: usize) -> bool {
    if !has_line_break(line) {
        return false;
    }

    for cell in line.filled() {
        let mut later_lines = cell.split(LINE_BREAKS).skip(1);
        if later_lines.any(|text| looks_like_a_row(text, separator, 5)) {
            return true;
        }
    }

    // The marks may also join the start of one row to the end of another.
    let as_written = line.cells.join(&separator.to_string());
    let nearly_full = header_width.saturating_sub(1).max(2);
    let rows = as_written
        .split(LINE_BREAKS)
        .filter(|text| looks_like_a_row(text, separator, nearly_full));
    rows.count() >= 2
}

/// Whether the text has enough cells, and two of them start with a number.
fn looks_like_a_row(text: &str, separator: char, min_cells: usize) -> bool {
    let numbers = text
        .split(separator)
        .filter(|cell| cell.starts_with(char::is_numeric));
    text.split(separator).count() >= min_cells && numbers.count() >= 2
}
