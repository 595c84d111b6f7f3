//! The rules of "The verdict" in `docs/commissioning.md`, as tables of cases. No model is trained.

mod early_metrics;
mod reports;
mod scene;
mod verdicts;
