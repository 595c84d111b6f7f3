//! What the user says about a sheet of results.

use chrono::NaiveDate;

use super::dates::DateOrder;
use super::mapping::{Field, Mapping};
use super::report_dates::DateProofs;
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::domain::names::DeviceName;

/// Supplies what a file lacks. None of it overrides what a row states.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    /// Each field with the name of a column to read it from.
    pub columns: Vec<(Field, String)>,
    /// Columns to leave out. A file need not have them.
    pub ignored: Vec<String>,
    /// From earlier sheets. Each applies only to the header that it was made for, and gives way to
    /// `columns` and `ignored`.
    pub remembered: Vec<Mapping>,
    pub device: Option<DeviceName>,
    pub tolerance: Option<Tolerance>,
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    pub date_order: Option<DateOrder>,
    /// From the other QA reports that are read with this one. Tables make no use of them.
    pub date_proofs: DateProofs,
    /// Rules out the readings of a date with a two-digit year that lie in the future.
    pub today: Option<NaiveDate>,
    /// A lower limit than a table's usual one.
    pub most_results: Option<usize>,
}
