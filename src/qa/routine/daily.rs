//! The daily check: the reference plans must get the same predictions as before.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::plan::PlanId;
use crate::qa::clearance::terms::Breach;
use crate::qa::clearance::{Cause, Frozen, Stage, Standing, WayBack};
use crate::qa::verdict::{Assessment, ReasonCode};

/// In points of passing rate. Another processor may round single-precision sums differently.
const SAME_PREDICTION: f64 = 1e-3;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum DailyFault {
    ModelFileDamaged,
    /// With the reason, if the plan now gets no prediction at all.
    OtherPrediction {
        plan: PlanId,
        reason: Option<ReasonCode>,
    },
}

/// A machine that has to be revalidated anyway is left alone.
pub fn is_checked_daily(standing: &Standing) -> bool {
    let needs_revalidation = standing
        .holds
        .iter()
        .any(|hold| hold.cause.way_back() == WayBack::Revalidate);
    standing.stage == Stage::Live && !needs_revalidation
}

/// With such a cause the check is left out instead of failed, since mending the settings is all
/// that it takes.
pub fn keeps_it_from_predicting(cause: &Cause) -> bool {
    matches!(
        cause,
        Cause::Settings(Breach::MachineChanged | Breach::OtherQaDevice)
    )
}

pub fn has_same_predictions(frozen: &Frozen, again: &Assessment) -> bool {
    if frozen.rates.len() != again.predictions.len() {
        return false;
    }
    if again
        .models
        .iter()
        .any(|opinion| opinion.unfamiliar != frozen.unfamiliar)
    {
        return false;
    }
    let is_close = |a: f64, b: f64| (a - b).abs() <= SAME_PREDICTION;
    for (&(subject, gpr, lower), new) in frozen.rates.iter().zip(&again.predictions) {
        if subject != new.subject || !is_close(gpr, new.gpr) || !is_close(lower, new.lower) {
            return false;
        }
    }
    true
}

impl fmt::Display for DailyFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ModelFileDamaged => f.write_str("its file is missing or damaged"),
            Self::OtherPrediction { plan, reason } => {
                write!(
                    f,
                    "reference plan {} no longer gets the same prediction",
                    plan.short()
                )?;
                match reason {
                    Some(reason) => write!(f, " ({})", reason.in_words()),
                    None => Ok(()),
                }
            }
        }
    }
}
