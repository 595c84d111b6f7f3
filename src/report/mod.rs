//! One result in many forms. Only [`Document`] compares, rounds or knows a metric by name; the forms just walk it.

mod document;
pub mod numbers;
pub mod text;

pub use document::*;
