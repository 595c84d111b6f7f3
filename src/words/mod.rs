//! The replies of `app` in words, tables and JSON, the same for the command line and the console.

pub mod advice;
mod audit;
pub mod complexity;
pub mod console;
pub mod deliveries;
mod destinations;
pub mod erasure;
mod errors;
pub mod fetch;
mod import;
pub mod inboxes;
pub mod jobs;
pub mod json;
pub mod logs;
mod models;
mod news;
mod plans;
mod plural;
pub mod qa_records;
pub mod results;
pub mod situation;
pub mod survey;

pub use advice::{due, ways_back};
pub use audit::{audit_row, audit_table};
pub use destinations::probe;
pub use errors::{control_error, op_error, refusal, struck_out};
pub use import::{ImportSummary, ImportTally};
pub use models::{
    card, checks, headline, machine_heading, machine_progress, machines, to_review,
    waiting_failures,
};
pub use news::news;
pub use plans::{
    IN_DOUBT, merged, plan_json, reassessment, reports_and_deliveries, shadow_predictions, state,
    trail,
};
pub use plural::count;
