//! The verdict on one plan: may its measurement be skipped?
//!
//! [`assess`] collects every reason to measure the plan. The plan is low risk only if a live model
//! predicted it and no reason was found. Whatever is unknown is such a reason.
//! `docs/commissioning.md` explains the rules to users, under "The verdict".
//!
//! What goes in and what comes out:
//!
//! - `basis`: what the verdict depends on, beside the plan and the model files.
//! - `plan_metrics`: the plan's metrics, which may have been computed before.
//! - `assessment`: the stored result, which holds the types of `prediction` and `reason`.
//!
//! The steps, in order. Start reading at `decision`, which runs them:
//!
//! 1. `candidate`: whether any model can be asked about the plan.
//! 2. `consult`: whether one model is asked, and whether its answer may clear the plan. It uses
//!    `scope`, `inputs` and `advice`, which in turn uses `flags` and `explain`.
//! 3. `objections`: reasons to measure that hold whatever the models predict.
//!
//! Later, `tightening` tells whether a change of the settings undoes a low-risk verdict.

mod advice;
mod assessment;
mod basis;
mod candidate;
mod consult;
mod decision;
mod explain;
mod flags;
mod inputs;
mod objections;
mod plan_metrics;
mod prediction;
mod reason;
mod scope;
mod tightening;

pub use assessment::{Assessment, KeyFigures, PlanContext, Predecessor, Verdict};
pub use basis::{Basis, ModelInUse, Models, RULES, Role};
pub use candidate::only_group_and_machine;
pub use decision::{assess, assess_with};
pub use plan_metrics::EarlyMetrics;
pub use prediction::{Driver, Opinion, Prediction};
pub use reason::{Reason, ReasonCode, sentence};
pub use tightening::is_undone_by_settings;

#[cfg(test)]
mod cases;
