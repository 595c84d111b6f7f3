//! What a period's QA amounts to on each machine, for a committee or an auditor.
//!
//! A plan belongs to the period in which it was received or, if it was imported, first measured.
//! A failure belongs to the one in which it was measured, and a void or a decision to the one in
//! which it was recorded.

mod charts;
mod failures;
mod figures;
mod summary;

pub use charts::{ChartKey, ControlChart, first_attempts};
pub use failures::{Catch, FailedPlan, FollowUp};
pub use figures::{Course, Figures, ReceivedPlan};
pub use summary::{Happened, Happening, MachinePeriod, Period};
