//! What a machine's facts up to some place amount to, so that a dossier can do without most of the
//! plans from before it.

use serde::{Deserialize, Serialize};

use super::charts::Charts;
use super::cleared::ClearedSoFar;
use super::holds::Cause;
use super::observation::{Followed, Observed};
use super::results::Attempt;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::{Place, Stamp};
use crate::domain::voids::VoidKind;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Earlier {
    /// As the plans name the machine.
    pub name: MachineName,
    /// It covers this place, and all before it.
    pub until: Place,
    /// The latest validation by then.
    pub validated_from: Place,
    /// The alarms that results raised before that validation.
    pub alarms: Vec<(Cause, Stamp)>,
    /// Of each chart since that validation, only its alarm and its last point.
    pub charts: Charts,
    pub cleared: ClearedSoFar,
    pub record: Vec<RecordedFailure>,
}

/// A plan that failed at a time when every plan was measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct RecordedFailure {
    pub plan: PlanId,
    pub place: Place,
    /// If false, it is only under the model's stricter limit.
    pub fails_action_limit: bool,
    pub flagged: bool,
}

impl RecordedFailure {
    pub fn of(plan: &Observed) -> Option<Self> {
        let failure = plan.failure?;
        if !plan.frozen.selection.is_of_a_time_without_clearing() {
            return None;
        }
        Some(Self {
            plan: plan.frozen.plan,
            place: failure.stamp.place,
            fails_action_limit: plan.action_failure.is_some(),
            flagged: plan.frozen.flagged,
        })
    }
}

impl Earlier {
    /// Whether what has happened to the plan since `made` could change anything that this covers.
    pub fn is_undone_by(&self, plan: &Followed, made: Place) -> bool {
        if plan.last_change() <= made {
            return false;
        }
        let (covered, later): (Vec<&Attempt>, Vec<&Attempt>) = plan
            .attempts
            .iter()
            .partition(|attempt| attempt.entered.place <= self.until);

        covered.iter().any(|old| {
            // It was voided or restored, or it had been waiting for its plan.
            let has_changed = old.last_change() > made;
            // A repeat may excuse it.
            let is_setup_error = old.is_voided_as(VoidKind::SetUp);
            // It is a failure only as the plan's first attempt, and a new result can reorder those.
            let fails_only_if_first = old.fails_a_limit() && !old.fails_action_limit();
            // Results that are entered together make one step in the charts.
            let shares_a_step = later.iter().any(|new| new.entered.at == old.entered.at);
            has_changed || is_setup_error || fails_only_if_first || shares_a_step
        })
    }
}
