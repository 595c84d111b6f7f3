//! Trajectory logs: comparing them with plans, and keeping what they show.
//!
//! - `checking` compares logs with one plan's file, and stores nothing.
//! - `importing` takes a log for good. `finding` gives its plan, `entering` stores the outcome and
//!   what follows from it, and `unmatched` holds the logs that have no plan yet.
//! - `waiting` tries those again when plans come.
//! - `items` is what either says of each field, and `overview` what pages and lists show.

mod checking;
mod entering;
mod finding;
mod importing;
mod items;
mod overview;
mod unmatched;
mod waiting;

pub use checking::Checker;
pub use importing::{ImportLogs, SentLog, import_log};
pub use items::{CheckedField, Findings};
pub use overview::{
    ListLogs, LoggedPlan, LogsOverview, ShowLogs, WATCHED_DAYS, deliveries_of, traces_of,
};
pub(in crate::app) use unmatched::stop_waiting;
pub use waiting::{MatchWaitingLogs, match_logs_before_assessing};
