//! Turns CSV or XLSX bytes into headers and lines of text. Nothing here knows what a column means,
//! and no line is dropped.
//!
//! `separated` (for CSV) or `workbook` (for XLSX) turns a `source` into `line`s of `cells`. `header` finds the
//! headers among them, and `section` groups the lines under each. `heading` names columns, `text`
//! cleans and compares cells, and `limits` bounds the size of it all.

mod cells;
mod header;
mod heading;
mod limits;
mod line;
mod section;
mod separated;
mod source;
mod text;
mod workbook;

use heading::up_to_last_heading;

pub use cells::Cells;
pub use header::is_number_or_date;
pub use heading::{Heading, by_letter, columns_called, is_called, name_of};
pub use limits::{MAX_ROWS, MAX_TABLE_BYTES, too_many_results};
pub use line::Line;
pub use section::Section;
pub use source::{Source, encoding_called};
pub use text::{
    escape_formula, has_digit, is_blank, is_digits, is_one_of, key, starts_with_digit, words,
};
pub use workbook::Tab;

const OLD_EXCEL_SIGNATURE: &[u8] = b"\xD0\xCF\x11\xE0";
const PDF_SIGNATURE: &[u8] = b"%PDF-";
/// An XLSX workbook is a ZIP file.
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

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

impl Table {
    /// `wanted` says in words what `is_header` looks for.
    pub fn read(
        source: &Source,
        wanted: &str,
        is_header: impl Fn(&[Heading]) -> bool,
    ) -> Result<Self, String> {
        check_size_and_kind(source.bytes)?;

        if source.bytes.starts_with(ZIP_SIGNATURE) {
            let tabs = workbook::read(source, &is_header)?;
            Ok(Self {
                sheet_name: tabs.chosen.name,
                separator: None,
                sections: section::split(tabs.chosen.lines, wanted, &is_header)?,
                other_tabs: tabs.others,
            })
        } else {
            let file = separated::read(source, &is_header)?;
            Ok(Self {
                sheet_name: String::new(),
                separator: Some(file.separator),
                sections: section::split(file.lines, wanted, &is_header)?,
                other_tabs: Vec::new(),
            })
        }
    }

    /// Joins the sections of a table that must have one header, however often that is repeated.
    /// Fails if a CSV file's row reaches past the header; a workbook's rows may.
    pub fn into_one_section(self) -> Result<Section, String> {
        let mut sections = self.sections.into_iter();
        let mut whole = sections.next().ok_or("it is empty")?;
        for section in sections {
            if up_to_last_heading(&section.header) != up_to_last_heading(&whole.header) {
                return Err(format!(
                    "line {} is another header; keep one table to a file",
                    section.header_line
                ));
            }
            whole.rows.extend(section.rows);
        }

        let is_csv = self.separator.is_some();
        let named_width = up_to_last_heading(&whole.header).len();
        let is_too_long = |line: &&Line| line.cells.len() > named_width && line.width > whole.width;
        if is_csv && let Some(line) = whole.rows.iter().find(is_too_long) {
            return Err(format!(
                "line {} has more cells than the header",
                line.number
            ));
        }
        Ok(whole)
    }
}

/// The names of a workbook's sheets. Any other file has none.
pub fn tab_names(bytes: &[u8]) -> Vec<String> {
    if bytes.starts_with(ZIP_SIGNATURE) {
        workbook::tab_names(bytes).unwrap_or_default()
    } else {
        Vec::new()
    }
}

fn check_size_and_kind(bytes: &[u8]) -> Result<(), String> {
    if bytes.len() > MAX_TABLE_BYTES {
        return Err(format!(
            "it is over the limit of {} MiB",
            MAX_TABLE_BYTES >> 20
        ));
    }
    if bytes.starts_with(OLD_EXCEL_SIGNATURE) {
        let message =
            "it is an old Excel file, or a locked one; save it as XLSX or CSV without a password";
        return Err(message.into());
    }
    if bytes.starts_with(PDF_SIGNATURE) {
        return Err("it is a PDF file, and only CSV and XLSX tables are read".into());
    }
    Ok(())
}
