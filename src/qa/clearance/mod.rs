//! When a measurement may be skipped. Everything here is a pure function of stored facts, and
//! facts are ordered by their place in the store, never by the clock. `docs/commissioning.md`
//! explains the same rules to users.
//!
//! Each step builds on the one before:
//!
//! 1. **The facts** are a model's [`Frozen`] predictions, the plans' results ([`Attempt`]) and
//!    people's [`Decision`]s.
//! 2. A [`Dossier`] gathers the facts of one model on one machine.
//! 3. A [`Summary`] says what they amount to: the model's [`Stage`] on each machine, its latest
//!    [`Validation`], and each [`Hold`] that keeps it from clearing plans.
//! 4. A [`Standing`] adds the clock and the settings. [`Standing::may_clear`] is the answer.
//! 5. [`checks::judge`] decides an end-to-end test, a monthly check or a revalidation. Its
//!    outcome is stored as a new decision.
//!
//! A [`Carryover`] spares reading most old plans for steps 2 to 5.
//!
//! The rules about a single plan are in [`results`], [`plan_state`] and [`related`].

mod carryover;
mod charts;
pub mod checks;
mod circumstances;
mod cleared;
mod decisions;
mod deviation;
mod dossier;
mod earlier;
mod holds;
mod machine_summary;
mod observation;
pub mod plan_state;
mod process_limits;
pub mod related;
mod repeats;
pub mod results;
mod sampling;
mod stages;
mod standing;
mod succession;
mod summary;
mod tally;
pub mod terms;
mod timeline;
mod validation;

pub use carryover::Carryover;
pub use charts::{Chart, ChartPoint, Charts, Drift, TARGET_SENSITIVITY};
pub use circumstances::Circumstances;
pub use decisions::{
    Act, Approval, Changed, Check, CheckKind, Decision, Page, PastFailure, Signature, Stage, Stop,
};
pub use deviation::Deviation;
pub use dossier::Dossier;
pub use holds::{Cause, Hold, WayBack};
pub use machine_summary::{MachineSummary, OtherModels};
pub use observation::{Failure, Followed, Frozen, Observed, Pair, triage};
pub use process_limits::ProcessLimits;
pub use results::{Attempt, Limits, Void};
pub use sampling::{Sampling, Selection};
pub use standing::Standing;
pub use summary::Summary;
pub use tally::Tally;
pub use validation::Validation;

#[cfg(test)]
mod cases;
