//! Refusals that only one subject has. `Refusal` holds each.

pub mod accounts;
pub mod erasure;
pub mod jobs;
pub mod qa_records;
pub mod settings;
