//! When a measurement may be skipped. Everything here is a pure function of stored facts.
//!
//! The facts are a model's [`Frozen`] predictions, the plans' results ([`Attempt`]) and people's [`Decision`]s.
//! A [`Dossier`] gathers those of one model on one machine. From it follow the [`Summary`], the [`Standing`] and each
//! check. Facts are ordered by their place in the store, never by the clock.

mod charts;
pub mod checks;
mod decisions;
mod dossier;
mod holds;
mod observation;
pub mod plan_state;
pub mod related;
pub mod results;
mod sampling;
mod standing;
mod succession;
mod summary;
pub mod terms;

pub use charts::{Chart, ChartPoint, Charts, Drift, ProcessLimits, TARGET_SENSITIVITY};
pub use decisions::{
    Act, Approval, Changed, Check, CheckKind, Decision, Page, PastFailure, Signature, Stage, Stop,
};
pub use dossier::{Deviation, Dossier, Tally};
pub use holds::{Cause, Hold, WayBack};
pub use observation::{Failure, Followed, Frozen, Observed, Pair, triage};
pub use results::{Attempt, Limits, Void};
pub use sampling::{Sampling, Selection};
pub use standing::{Circumstances, Standing};
pub use succession::OtherModels;
pub use summary::{MachineSummary, Summary, Validation};

#[cfg(test)]
mod cases;
