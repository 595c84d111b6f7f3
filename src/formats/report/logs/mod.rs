//! What trajectory logs show of a plan, for its page and its QA record.

mod outcome;
mod pictures;

pub use outcome::{LIMITS, blocks, details, first_reason, progress, summary};
pub use pictures::pictures;
