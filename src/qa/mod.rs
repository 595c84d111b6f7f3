//! The rules that decide whether a measurement may be skipped.
//!
//! - [`clearance`]: whether a model may clear plans on a machine, from the stored facts.
//! - [`verdict`]: the verdict on one plan.
//! - [`commissioning`]: whether a model is good enough, on plans that it never saw.
//! - [`routine`]: which check is due, and when a model may be put back or replaces another.
//! - [`entry`]: whether a result is stored already, and which beam it is of.

pub mod clearance;
pub mod commissioning;
pub mod complexity;
pub mod entry;
pub mod logs;
pub mod period;
pub mod record;
pub mod routine;
pub mod verdict;
