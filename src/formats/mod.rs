//! Bytes to values and back: DICOM, sheets of results, and our own reports.

pub mod cut_off;
pub mod dicom;
pub mod qa_reports;
pub mod report;
pub mod results_file;
pub mod sheets;
pub mod trajectory;
