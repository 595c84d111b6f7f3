//! Gamma analysis: how a measured dose is compared with the planned one, and how that is judged.
//!
//! The outcome is a gamma passing rate (`gpr`): the percentage of points that agree.
//!
//! - `criterion`: what counts as agreement, such as 3%/2mm.
//! - `limits`: the rates below which a measurement fails, or a prediction is flagged.
//! - `measurement`: one measured rate, and what it was measured on.

mod criterion;
mod limits;
mod measurement;

pub use criterion::{Criterion, Normalisation, Tolerance};
pub use limits::{ActionLimit, Threshold, ToleranceLimit, decimals_to_tell_apart};
pub use measurement::{Measurement, MeasurementId, Subject};
