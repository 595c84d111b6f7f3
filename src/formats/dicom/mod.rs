//! DICOM bytes to values and back. No DICOM object travels further than this module.

pub mod charset;
pub mod dataset;
mod decimal;
pub mod dimse;
pub mod encapsulated_pdf;
pub mod file;
pub mod filing;
pub mod object;
pub mod reassembly;
pub mod rtplan;
pub mod secondary_capture;
pub mod sr;
