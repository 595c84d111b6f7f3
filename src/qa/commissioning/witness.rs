//! A witness is a measured plan that was predicted by a predictor which had not seen it.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::qa::clearance::PastFailure;

/// What the name of a treatment site's subgroup starts with.
pub const SITE_SUBGROUP: &str = "Treatment site: ";

/// Where a witness's prediction comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The newest fifth at training, and history added since.
    HeldOut,
    /// Training plans, each predicted by a refit of the same recipe on older plans only.
    Rolling,
    /// Predicted by the node before they were measured.
    Shadow,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub plan: PlanId,
    pub source: Source,
    pub date: NaiveDate,
    /// Such as `Machine: TrueBeam1`.
    pub subgroups: Vec<String>,
    #[serde(default)]
    pub testimony: Testimony,
}

/// What one plan says about the model, over all criteria.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Testimony {
    /// As the plan names it.
    pub machine: MachineName,
    /// Its place in the order in which results were entered.
    pub entered: Place,
    pub flagged: bool,
    pub fails_action_limit: bool,
    /// It fails the action limit, or the model's stricter limit.
    pub fails_a_limit: bool,
    /// A rule, or the plan itself, asks for a measurement whatever is predicted.
    pub is_always_measured: bool,
    /// It is from a time when no model cleared plans.
    pub all_were_measured: bool,
    /// The inverse of its chance of having been measured.
    pub weight: f64,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::HeldOut, Self::Rolling, Self::Shadow];

    pub fn in_words(self) -> &'static str {
        match self {
            Self::HeldOut => "Newest plans, held out",
            Self::Rolling => "Refits rolling forward",
            Self::Shadow => "Predicted before measurement",
        }
    }
}

impl Witness {
    /// The plan as a failure in its machine's record. None if it passed, or if it is from a time
    /// when only a sample of the plans was measured: a miss was then seen only by chance.
    pub fn past_failure(&self) -> Option<PastFailure> {
        let testimony = &self.testimony;
        if !testimony.fails_a_limit || !testimony.all_were_measured {
            return None;
        }
        Some(PastFailure {
            plan: self.plan,
            machine: testimony.machine.clone(),
            measured_on: self.date,
            entered: testimony.entered,
            fails_action_limit: testimony.fails_action_limit,
            flagged: testimony.flagged,
        })
    }
}
