//! The end-to-end test, the monthly check and revalidation. Each judges one model on one machine,
//! and all three share one rule of evidence.
//!
//! Start at [`judge()`], which takes these steps:
//!
//! - `period`: from when on results count;
//! - `candidates` and `new_plans`: which plans are evidence, and how well they were predicted;
//! - `reference_plans`: whether enough of them were measured again;
//! - `failures`: how many failing plans the model missed.
//!
//! Each step writes what it finds into the [`Findings`]. `outstanding` names the plans that would
//! complete a check.

mod candidates;
mod failures;
mod findings;
mod judge;
mod limits;
mod new_plans;
mod outstanding;
mod period;
mod reference_plans;
mod request;

pub use super::deviation::MONTHLY_POINTS;
pub use candidates::{Candidates, evidence_criteria, latest};
pub use findings::{Admission, Findings, Outcome, Shortfall};
pub use judge::judge;
pub use limits::{END_TO_END_POINTS, LARGEST_SHIFT, MONTHLY_PLANS, RECENT, VALIDATION_PLANS};
pub use new_plans::plans_needed;
pub use outstanding::{ToMeasure, new_plans_to_measure, reference_plans_to_measure};
pub use request::Request;
