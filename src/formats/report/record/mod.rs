//! A plan's QA record, for its chart.
//!
//! A [`RecordDocument`] holds all that the record says, and `wording` and `results` do its rounding
//! and wording, so that its forms cannot disagree. [`article`] lays it out, [`json`] gives it to
//! programs, and `dicom::record_sr` writes it as a Structured Report.

mod document;
mod findings;
mod json;
mod page;
pub mod results;
pub mod wording;

pub use document::{Basis, RecordDocument};
pub use findings::finding_words;
pub use json::json;
pub use page::{article, dose_checks, outcome, treatment};
