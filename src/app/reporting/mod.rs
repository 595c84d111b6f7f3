//! From a plan to its assessment, its report and its deliveries. All of it goes into the caller's
//! one change, so that no crash leaves a part of it undone.

mod addressing;
mod assessing;
pub mod corrections;
mod decisions;
mod in_use;
mod issuing;
pub mod queue;

pub use addressing::present_name;
pub use assessing::{Assessor, store_unassessed};
pub use decisions::{decide, note_lapses};
pub use issuing::refresh_and_put_plan;
