//! What the facts say about one model on one machine, apart from the clock and the settings.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::decisions::{CheckKind, Stage};
use super::dossier::Dossier;
use super::holds::Hold;
use super::observation::Failure;
use super::timeline::Timeline;
use super::validation::Validation;
use crate::domain::names::MachineName;
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::time::Stamp;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MachineSummary {
    pub name: MachineName,
    pub stage: Stage,
    /// None until it has passed the end-to-end test.
    pub validation: Option<Validation>,
    /// The planning-system versions that validations have added to the model's scope.
    pub added_systems: BTreeSet<PlanningSystem>,
    /// The kind of the latest check that passed, if a void has opened it again.
    pub reopened: Option<CheckKind>,
    /// All its holds, those that have ended too. Oldest first.
    pub holds: Vec<Hold>,
    /// Its good checks of any kind, oldest first.
    pub checks: Vec<Stamp>,
    /// Those of `checks` that are validations.
    pub validations: Vec<Stamp>,
    /// The failures of the action limit among plans that could be cleared.
    pub misses: Vec<(PlanId, Failure)>,
    /// The latest miss, if those since its last good check are too many for the next one to pass.
    pub failing_since: Option<Stamp>,
    /// Never stored; [`Summary::with_other_models`](super::Summary::with_other_models) fills it in.
    #[serde(skip)]
    pub other_models: OtherModels,
}

/// What the results of the machine's other models mean for this one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OtherModels {
    /// When measurements last stopped one of them, or made it certain to fail its next check.
    /// Only what came after that is evidence for going live.
    pub doubted_since: Option<Stamp>,
    /// The failures of plans that they left unflagged.
    pub misses: Vec<(PlanId, Failure)>,
}

impl MachineSummary {
    /// For a machine of which the model has no facts.
    pub(super) fn untried(name: MachineName, stage: Stage) -> Self {
        Self {
            name,
            stage,
            validation: None,
            added_systems: BTreeSet::new(),
            reopened: None,
            holds: Vec::new(),
            checks: Vec::new(),
            validations: Vec::new(),
            misses: Vec::new(),
            failing_since: None,
            other_models: OtherModels::default(),
        }
    }

    pub(super) fn of(dossier: &Dossier, stage: Stage) -> Self {
        let timeline = Timeline::of(dossier);
        Self {
            name: dossier.name.clone(),
            stage,
            validation: timeline.validation(),
            added_systems: dossier.added_systems(),
            reopened: reopened_check(dossier),
            holds: timeline.holds(),
            misses: misses(dossier),
            failing_since: timeline.failing_since(),
            validations: timeline.validation_stamps().copied().collect(),
            checks: timeline.checks,
            other_models: OtherModels::default(),
        }
    }

    /// The holds that have not ended, oldest first.
    pub fn open_holds(&self) -> impl Iterator<Item = &Hold> {
        self.holds.iter().filter(|hold| hold.ended.is_none())
    }
}

fn reopened_check(dossier: &Dossier) -> Option<CheckKind> {
    let (_, last_passed) = dossier.checks().rfind(|(_, check)| check.passed)?;
    if dossier.reopening_of(last_passed).is_some() {
        Some(last_passed.kind)
    } else {
        None
    }
}

fn misses(dossier: &Dossier) -> Vec<(PlanId, Failure)> {
    let mut misses = Vec::new();
    for plan in &dossier.observed {
        if plan.frozen.selection.left_to_chance
            && let Some(failure) = plan.action_failure
        {
            misses.push((plan.frozen.plan, failure));
        }
    }
    misses
}
