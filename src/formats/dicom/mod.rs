//! DICOM bytes to values and back. No DICOM object travels further than this module.
//!
//! - Reading: `file` finds the data set in a file, `dataset` walks through it, and `rtplan` turns
//!   it into a plan. `charset`, `decimal` and `padding` deal with single values.
//! - Writing: `object` builds a data set, and `filing` puts it under a plan's patient and study. A
//!   report is written as an `sr`, an `encapsulated_pdf` or a `secondary_capture`. A QA
//!   record's SR is a `record_sr`, and `particulars` reads what it says of the treatment.
//! - Network messages: `dimse` has the commands, and `reassembly` joins their fragments.
//!   `identifier` has the queries to an archive, and its answers.

pub mod charset;
pub mod dataset;
mod decimal;
pub mod dimse;
mod elements;
pub mod encapsulated_pdf;
mod encode_error;
pub mod file;
pub mod filing;
pub mod identifier;
pub mod object;
mod padding;
pub mod particulars;
pub mod reassembly;
pub mod record_sr;
pub mod rtplan;
pub mod secondary_capture;
pub mod sr;
