//! Telling from its last bytes whether a file of results is only half written.

use super::sheets::Row;

/// A PDF's end mark lies within this many bytes of its end (ISO 32000-1, 7.5.5, as Acrobat reads
/// it).
const PDF_TAIL_BYTES: usize = 1024;
/// A ZIP file's last record has 22 bytes, and a comment of up to 65,535.
const ZIP_TAIL_BYTES: usize = 22 + 65_535;
/// "9" may be the start of 95.2, and "10" that of 100.
const HIGHEST_START_OF_A_RATE: f64 = 10.0;

/// Whether a PDF or a workbook lacks its end mark, or a text its last line end. Some programs write
/// no last line end, so such a text may be whole all the same.
pub fn looks_cut_off(bytes: &[u8]) -> bool {
    if bytes.starts_with(b"%PDF-") {
        return !has_near_its_end(bytes, b"%%EOF", PDF_TAIL_BYTES);
    }
    if bytes.starts_with(b"PK\x03\x04") {
        return !has_near_its_end(bytes, b"PK\x05\x06", ZIP_TAIL_BYTES);
    }
    let is_utf_16_le = bytes.starts_with(b"\xFF\xFE");
    match bytes {
        [.., b'\n' | b'\r', 0] => !is_utf_16_le,
        [.., b'\n' | b'\r'] => false,
        _ => true,
    }
}

fn has_near_its_end(bytes: &[u8], mark: &[u8], tail_bytes: usize) -> bool {
    let tail = &bytes[bytes.len().saturating_sub(tail_bytes)..];
    tail.windows(mark.len()).any(|window| window == mark)
}

/// For the rows of a text that looks cut off: the index of the one whose rate is the file's last
/// cell, if that is far more likely the start of a rate than a rate.
pub fn row_with_half_a_rate(rows: &[Row]) -> Option<usize> {
    let last_line = rows.iter().map(|row| row.line).max()?;
    rows.iter().rposition(|row| {
        let last_number = row.cells.last().and_then(|cell| cell.parse::<f64>().ok());
        row.line == last_line
            && last_number == row.gpr
            && row.gpr.is_some_and(|gpr| gpr <= HIGHEST_START_OF_A_RATE)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_without_its_kind_of_ending_looks_cut_off() {
        let cases: [(&[u8], bool); 11] = [
            (b"", true),
            (b"gpr\n9", true),
            (b"gpr\n95.2\n", false),
            (b"gpr\r95.2\r", false),
            // Windows makes a copy at its full size, and then fills it.
            (b"gpr\n\0", true),
            (b"\xFF\xFE9\0\n\0", false),
            (b"\xFF\xFE\n\x009\0", true),
            (b"%PDF-1.4\nendobj\n", true),
            (b"%PDF-1.4\n%%EOF", false),
            (b"PK\x03\x04 sheet\n", true),
            (b"PK\x03\x04 sheet PK\x05\x06\0\0", false),
        ];
        for (bytes, is_cut_off) in cases {
            assert_eq!(looks_cut_off(bytes), is_cut_off, "{bytes:?}");
        }
    }
}
