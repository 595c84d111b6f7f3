//! Reads the PDF reports that QA programs print. A value is found by its label, never by its
//! coordinates, and a file that leaves any doubt is refused.
//!
//! 1. `pdf` turns the bytes into letters with their places, within fixed limits.
//! 2. `cell` joins them into runs of words, and `page` finds the one beside a label.
//! 3. `layouts` has one file for each program, which says where its `values` stand.
//!
//! The outcome, a `report`, holds texts as they are printed. `sheets` reads them as dates and
//! numbers, just as it reads a table's cells.

mod cell;
mod error;
#[cfg(test)]
mod examples;
mod layouts;
mod page;
mod pdf;
mod report;
mod values;

pub use error::ReportError;
pub use pdf::{MAX_REPORT_BYTES, is_pdf};
pub use report::{Analysis, Rate, Report};

use page::Page;

pub fn read(bytes: &[u8]) -> Result<Report, ReportError> {
    let text = pdf::read(bytes)?;
    if text.pages.iter().all(Vec::is_empty) {
        return Err(ReportError::NoText);
    }
    let pages: Vec<Page> = (1..)
        .zip(&text.pages)
        .map(|(number, letters)| Page::new(number, letters))
        .collect();
    let layout = layouts::recognise(&pages)?;
    Ok(Report {
        program: layout.program,
        created: text.created,
        analyses: layout.read_all(&pages)?,
    })
}
