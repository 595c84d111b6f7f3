//! Erasing a patient for good, on request or by age.
//!
//! `holdings` finds all that is theirs, `obstacles` says why that may not go yet, and `removing`
//! takes it out in one change. `store::erasure` then clears their traces from the rest.

mod holdings;
mod obstacles;
mod removing;
mod request;
mod retention;
mod similar;

pub use request::{ErasePatient, Erased, ErasedPlanLine, Erasure, FinishErasure, PreviewErasure};
pub use retention::{apply_retention, sweep_leftovers};
