//! The rules that decide whether a measurement may be skipped.
//!
//! - [`clearance`]: whether a model may clear plans on a machine, from the stored facts.
//! - [`verdict`]: the verdict on one plan.
//! - [`commissioning`]: whether a model is good enough, on plans that it never saw.

pub mod clearance;
pub mod commissioning;
pub mod verdict;
