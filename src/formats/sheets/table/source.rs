//! A file to read as a table.

use encoding_rs::Encoding;

/// A CSV or XLSX file's bytes, and what the user says about how to read them.
pub struct Source<'a> {
    pub bytes: &'a [u8],
    /// UTF-8 by default. A byte order mark overrides it.
    pub encoding: Option<&'static Encoding>,
    /// The name of the workbook's sheet to read. By default, the one that has a header.
    pub sheet: Option<&'a str>,
}

pub fn encoding_called(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes())
        .ok_or("name an encoding such as utf-8, utf-16le, windows-1252 or shift_jis")
}
