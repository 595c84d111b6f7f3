//! The letters of a PDF file, each with its place on its page.
//!
//! lopdf parses the syntax and knows the standard encodings. `objects` finds the file's objects,
//! `content` follows a page's operators, and `font` says what each code means. Any file may come,
//! so all of them draw on one `budget`, which bounds the time and the memory.

mod budget;
#[cfg(test)]
mod cases;
mod content;
mod font;
mod objects;

use std::panic::catch_unwind;

use chrono::NaiveDateTime;
use lopdf::{Document, decode_text_string};

use super::error::ReportError;
use budget::{Budget, MAX_PAGES};
use content::Interpreter;

pub use budget::MAX_REPORT_BYTES;
pub use content::Letter;

pub struct Text {
    /// For each page, in the order in which they are drawn.
    pub pages: Vec<Vec<Letter>>,
    pub created: Option<NaiveDateTime>,
}

pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"%PDF-")
}

pub fn read(bytes: &[u8]) -> Result<Text, ReportError> {
    if bytes.len() > MAX_REPORT_BYTES {
        return Err(ReportError::OverLimit("size, 32 MiB"));
    }
    // A fault in the library must cost one file, not the node.
    catch_unwind(|| read_text(bytes))
        .unwrap_or(Err(ReportError::Damaged("it stopped the PDF reader")))
}

fn read_text(bytes: &[u8]) -> Result<Text, ReportError> {
    let mut budget = Budget::default();
    let document = objects::load(bytes, &mut budget)?;

    let mut interpreter = Interpreter::new(&document);
    let mut pages = Vec::new();
    for page in document.page_iter() {
        if pages.len() == MAX_PAGES {
            return Err(ReportError::OverLimit("pages, 200"));
        }
        pages.push(interpreter.letters_of_page(page, &mut budget)?);
    }
    if pages.is_empty() {
        return Err(ReportError::Damaged("it has no pages"));
    }
    Ok(Text {
        pages,
        created: creation_date(&document),
    })
}

/// It is written as `D:20160708171715`, perhaps followed by a time zone.
fn creation_date(document: &Document) -> Option<NaiveDateTime> {
    let info = document.trailer.get_deref(b"Info", document).ok()?;
    let date = info.as_dict().ok()?.get_deref(b"CreationDate", document);
    let text = decode_text_string(date.ok()?).ok()?;
    let digits = text.trim_start_matches("D:");
    let (created, _zone) = NaiveDateTime::parse_and_remainder(digits, "%Y%m%d%H%M%S").ok()?;
    Some(created)
}
