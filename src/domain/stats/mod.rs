//! Small statistics on finite numbers.
//!
//! - `descriptive`: means, quantiles, ranks and correlation.
//! - `bounds`: confidence bounds and conformal quantiles.
//! - `classification`: ROC and precision-recall curves.
//! - `results`: how good a model's predictions were.

mod bounds;
mod classification;
mod descriptive;
mod results;

pub use bounds::{conformal_quantile, exact_interval, exact_lower_bound};
pub use classification::{CurvePoint, Curves};
pub use descriptive::{correlation, mean, median, quantile, ranks, sd, sorted};
pub use results::{ERROR_PERCENTILES, Errors, PlanTrial, Results, Triage, Trial, by_plan, curves};
