//! Bytes to values and back: DICOM, sheets of results, and our own reports.

pub mod dicom;
pub mod report;
pub mod sheets;
