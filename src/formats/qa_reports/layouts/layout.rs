//! What a layout consists of.

use crate::formats::qa_reports::error::{Fault, ReportError};
use crate::formats::qa_reports::page::Page;
use crate::formats::qa_reports::report::Analysis;

pub struct Layout {
    pub program: &'static str,
    /// Whether a report of this program starts on the page.
    pub is_first_page: fn(&Page) -> bool,
    /// Takes the pages of one report, of which there is at least one.
    pub read: fn(&[Page]) -> Result<Analysis, Fault>,
}

impl Layout {
    /// Reads each report in the file, so that none of several that were joined is lost.
    pub fn read_all(&self, pages: &[Page]) -> Result<Vec<Analysis>, ReportError> {
        let mut analyses = Vec::new();
        for report in pages.chunk_by(|_, next| !(self.is_first_page)(next)) {
            // A cover sheet may come before the first report.
            if !(self.is_first_page)(&report[0]) {
                continue;
            }
            let analysis = (self.read)(report).map_err(|fault| ReportError::NotAsExpected {
                program: self.program,
                fault,
            })?;
            if !analysis.is_within_limits() {
                return Err(ReportError::OverLimit("beams, or for a value's length"));
            }
            analyses.push(Analysis {
                page: report[0].number,
                ..analysis
            });
        }
        Ok(analyses)
    }
}
