//! How complex a plan is among the clinic's own. It needs no model and no measurement, and it has
//! no part in a verdict.
//!
//! - `summary`: what is kept of a plan's complexity.
//! - `peers`: the stored plans that another may be set against, and which of them are comparable.
//! - `recipe`: how the rank is worked out.
//! - `ranking`: the rank, with the usual range of each main metric.
//! - `levers`: what a planner usually changes to lower a metric.

mod levers;
mod peers;
mod ranking;
pub mod recipe;
mod summary;

pub use levers::Lever;
pub use peers::{LEAST_PEERS, LowestRate, MOST_PEERS, Peer, Surroundings};
pub use ranking::{Complexity, Spread, UsualRange};
pub use summary::{Cohort, ComplexitySummary, MainMetrics};
