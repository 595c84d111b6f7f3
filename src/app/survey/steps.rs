//! The one next step for a machine and a QA device.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::counts::Counted;
use super::waiting::{WaitingCause, WaitingGroup};
use crate::app::facts::Outlook;
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Cause, Stage, Standing};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    AddMachine,
    AddCriterion,
    ImportResults,
    FetchPlans,
    MendWaiting,
    Train,
    /// The model failed its commissioning, or had too little evidence.
    TrainAgain,
    Commission,
    StartShadow,
    GoLive,
    LiftHolds,
    KeepChecking,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ModelOnMachine {
    pub id: ModelId,
    /// None until its commissioning has been tried.
    pub passed_commissioning: Option<bool>,
    pub standing: Standing,
}

impl ModelOnMachine {
    /// The one that has come furthest; of equals, the newest. A retired one does not count.
    pub fn furthest(
        outlook: &Outlook,
        machine: &MachineName,
        device: &DeviceName,
        now: Moment,
    ) -> Option<Self> {
        let mut models: Vec<_> = outlook.models.iter().collect();
        models.retain(|model| {
            let scope = &model.record.scope;
            scope.has_device(device) && scope.machine(machine).is_some()
        });
        models.sort_by_key(|model| Reverse(model.record.added_at));

        let on_machine = models.into_iter().map(|model| {
            let commissioning = model.summary.commissioning.as_ref();
            Self {
                id: model.record.id,
                passed_commissioning: commissioning.map(|last| !last.deciding.is_empty()),
                standing: outlook.standing(&model.summary, machine, now),
            }
        });
        on_machine
            .filter(|model| model.standing.stage != Stage::Retired)
            .min_by_key(|model| Reverse(model.progress()))
    }

    fn progress(&self) -> [bool; 4] {
        let stage = self.standing.stage;
        [
            stage == Stage::Live,
            self.passed_commissioning == Some(true),
            self.passed_commissioning.is_none(),
            stage == Stage::Shadow,
        ]
    }

    /// None if it takes another model.
    fn next_step(&self) -> Option<Step> {
        let standing = &self.standing;
        let mut holds = standing.holds.iter();
        let is_held = holds.any(|hold| hold.cause != Cause::NotCommissioned);
        match (standing.stage, self.passed_commissioning) {
            (Stage::Live, _) if standing.may_clear() => Some(Step::KeepChecking),
            (Stage::Live, _) => Some(Step::LiftHolds),
            (_, Some(false)) => None,
            _ if is_held => Some(Step::LiftHolds),
            (_, None) => Some(Step::Commission),
            (Stage::Shadow, _) => Some(Step::GoLive),
            _ => Some(Step::StartShadow),
        }
    }
}

/// For a machine that is in the settings. `waiting` are the groups that may be its results.
pub fn next(counted: &Counted, model: Option<&ModelOnMachine>, waiting: &[&WaitingGroup]) -> Step {
    if let Some(step) = model.and_then(ModelOnMachine::next_step) {
        return step;
    }
    if counted.needs.has_enough {
        return match model {
            Some(_) => Step::TrainAgain,
            None => Step::Train,
        };
    }

    let commonest = counted.criteria.iter().max_by_key(|count| {
        let is_listed = count.action_limit.is_some();
        (count.measured_plans, is_listed)
    });
    if commonest.is_some_and(|count| count.action_limit.is_none()) {
        return Step::AddCriterion;
    }
    to_gather_more(waiting)
}

/// Whichever would free more of the waiting results.
pub fn to_gather_more(waiting: &[&WaitingGroup]) -> Step {
    let (mut lack_plans, mut need_mending) = (0, 0);
    for group in waiting {
        match group.cause {
            WaitingCause::NoPlan | WaitingCause::NoPlanFits => lack_plans += group.results,
            WaitingCause::NotGamma | WaitingCause::StruckOut => {}
            _ => need_mending += group.results,
        }
    }
    if need_mending > lack_plans {
        Step::MendWaiting
    } else if lack_plans > 0 {
        Step::FetchPlans
    } else {
        Step::ImportResults
    }
}
