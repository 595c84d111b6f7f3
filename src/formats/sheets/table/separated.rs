//! Text whose cells are separated by commas, semicolons, tabs or bars.

use encoding_rs::UTF_8;

use super::{IsHeader, Line, MAX_COLUMNS, Source, clean, collect, header, over_limit};

/// The separator is the one that gives the widest header.
pub fn read(source: &Source, is_header: IsHeader) -> Result<(u8, Vec<Line>), String> {
    let text = source.encoding.unwrap_or(UTF_8).decode(source.bytes).0;
    if text.contains('\0') {
        return Err(
            "it is not text in the expected encoding; name its encoding, as in --encoding utf-16le"
                .into(),
        );
    }
    let (mut separator, mut header_width) = (b',', 0);
    for candidate in [b',', b';', b'\t', b'|'] {
        let top =
            collect(lines(&text, candidate).take(10 * header::SEARCH_ROWS)).unwrap_or_default();
        let width = header::first(&top, is_header).map_or(0, |(_, found)| found.header.len());
        if width > header_width {
            (separator, header_width) = (candidate, width);
        }
    }
    let lines = collect(lines(&text, separator))?;
    let has_odd_quote = text.matches('"').count() % 2 == 1;
    let open_to_the_end = lines
        .last()
        .filter(|line| has_odd_quote && line.filled().any(has_line_break));
    let swallowing = lines
        .iter()
        .find(|line| swallows_rows(line, char::from(separator), header_width));
    match swallowing.or(open_to_the_end) {
        Some(line) => Err(format!(
            "a quotation mark on line {} is never closed there, which would swallow the rows after it",
            line.number
        )),
        None => Ok((separator, lines)),
    }
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Result<Line, String>> {
    let bytes = text.as_bytes();
    let reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(bytes);
    let (mut counted, mut number) = (0, 1);
    reader.into_records().map(move |record| {
        let record = record.map_err(|error| error.to_string())?;
        if record.len() > 10 * MAX_COLUMNS {
            return Err(over_limit());
        }
        // The reader's own line number lies before the empty lines that it skipped, and misses lone carriage returns.
        let position = record
            .position()
            .map_or(0, |position| position.byte() as usize);
        while counted < bytes.len()
            && (counted < position || matches!(bytes[counted], b'\r' | b'\n'))
        {
            let ends_line = bytes[counted] == b'\n'
                || (bytes[counted] == b'\r' && bytes.get(counted + 1) != Some(&b'\n'));
            number += usize::from(ends_line);
            counted += 1;
        }
        Ok(Line {
            number,
            cells: record.iter().map(clean).collect(),
            ..Line::default()
        })
    })
}

fn has_line_break(cell: &str) -> bool {
    cell.contains(['\n', '\r'])
}

/// Two stray quotation marks make one cell of all that lies between them. A remark of several lines is such a cell
/// too, but its lines do not look like rows.
fn swallows_rows(line: &Line, separator: char, header_width: usize) -> bool {
    if !line.filled().any(has_line_break) {
        return false;
    }
    let number_count = |text: &str| {
        text.split(separator)
            .filter(|part| part.starts_with(char::is_numeric))
            .count()
    };
    let is_row = |text: &str, cell_count: usize| {
        text.split(separator).count() >= cell_count && number_count(text) >= 2
    };
    let holds_a_row = line
        .filled()
        .any(|cell| cell.split(['\n', '\r']).skip(1).any(|text| is_row(text, 5)));
    let as_written = line.cells.join(&separator.to_string());
    let nearly_full = header_width.saturating_sub(1).max(2);
    holds_a_row
        || as_written
            .split(['\n', '\r'])
            .filter(|text| is_row(text, nearly_full))
            .count()
            >= 2
}
