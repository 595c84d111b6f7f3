//! Where a model stands in this clinic. The model never changes; this does.

use std::collections::BTreeSet;

use chrono::Days;
use serde::{Deserialize, Serialize};

use crate::{
    digest::Digest,
    gamma::Criterion,
    plan::{PlanId, PlanningSystem},
    time::Moment,
};

const MONTH_DAYS: u64 = 31;
const YEAR_DAYS: u64 = 365;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Trained,
    /// It predicts, and clears nothing.
    Shadow,
    Live,
    /// Replaced by another model; it can be put back.
    Retired,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelState {
    pub stage: Stage,
    /// The latest, passed or not.
    pub commissioning: Option<Approval>,
    /// Set by the end-to-end test.
    pub validation: Option<Validation>,
    /// Outlasts any change of stage, so that a rollback cannot shed it.
    pub suspension: Option<Suspension>,
    /// Planning-system versions that revalidation added to the card's scope.
    pub added_systems: BTreeSet<PlanningSystem>,
    /// From the last good check to each suspension. The plans cleared then stay listed for review.
    pub doubted: Vec<(Moment, Moment)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    pub at: Moment,
    /// Empty if the model fell short.
    pub deciding: Vec<Criterion>,
    /// The stored evidence and the stored HTML report.
    pub evidence: Digest,
    pub report: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// Starts the year, and the drift charts.
    pub at: Moment,
    pub reference_set: Vec<PlanId>,
    pub last_daily: Moment,
    pub last_monthly: Moment,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Suspension {
    pub cause: Cause,
    pub at: Moment,
    pub by: String,
    pub why: String,
    /// Plans cleared after this may need measuring.
    pub last_good_check: Option<Moment>,
    /// Those that were upgraded or repaired. Each needs plans of its own to lift this.
    pub machines: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    ByHand,
    Event,
    DailyCheck,
    MonthlyCheck,
    /// The only cause that doing the check lifts.
    MonthlyOverdue,
    Yearly,
    Drift,
}

impl Validation {
    pub fn monthly_due(&self) -> Moment {
        self.last_monthly + Days::new(MONTH_DAYS)
    }

    pub fn yearly_due(&self) -> Moment {
        self.at + Days::new(YEAR_DAYS)
    }

    pub fn overdue(&self, now: Moment, grace_days: u16) -> Option<Cause> {
        if now > self.yearly_due() {
            Some(Cause::Yearly)
        } else {
            (now > self.monthly_due() + Days::new(grace_days.into())).then_some(Cause::MonthlyOverdue)
        }
    }
}

impl ModelState {
    pub fn trained() -> Self {
        Self {
            stage: Stage::Trained,
            commissioning: None,
            validation: None,
            suspension: None,
            added_systems: BTreeSet::new(),
            doubted: Vec::new(),
        }
    }

    pub fn is_predicting(&self) -> bool {
        matches!(self.stage, Stage::Shadow | Stage::Live)
    }

    pub fn deciding(&self) -> &[Criterion] {
        self.commissioning.as_ref().map_or(&[], |approval| &approval.deciding)
    }

    /// The one gate to a low-risk verdict. It looks at the clock itself, so it never waits for a check to notice.
    pub fn may_clear(&self, now: Moment, grace_days: u16) -> bool {
        self.stage == Stage::Live
            && self.suspension.is_none()
            && !self.deciding().is_empty()
            && self.validation.as_ref().is_some_and(|validation| validation.overdue(now, grace_days).is_none())
    }

    pub fn word(&self) -> &'static str {
        match self.stage {
            _ if self.suspension.is_some() => "suspended",
            Stage::Trained if !self.deciding().is_empty() => "commissioned",
            Stage::Trained => "trained",
            Stage::Shadow => "shadow",
            Stage::Live => "live",
            Stage::Retired => "retired",
        }
    }
}
