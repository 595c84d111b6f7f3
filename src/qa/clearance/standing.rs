//! Whether a model may clear plans on one machine, now. No low-risk verdict is given or sent
//! without asking this.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::circumstances::Circumstances;
use super::decisions::{CheckKind, Stage};
use super::holds::{Cause, Hold, WayBack};
use super::machine_summary::{MachineSummary, OtherModels};
use super::terms::Terms;
use super::validation::Validation;
use crate::domain::gamma::Criterion;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanningSystem;
use crate::domain::time::{Place, Stamp};

/// How one model stands on one machine, given the stored facts, the settings and the time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub machine: MachineName,
    pub stage: Stage,
    /// All that keeps it from clearing plans, or would if it were live. Oldest first.
    pub holds: Vec<Hold>,
    /// None until it has passed the end-to-end test.
    pub validation: Option<Validation>,
    /// The planning-system versions that validations have added to the model's scope.
    pub added_systems: BTreeSet<PlanningSystem>,
    /// The kind of the latest check that passed, if a void has opened it again.
    pub reopened: Option<CheckKind>,
    #[serde(skip)]
    pub other_models: OtherModels,
}

impl Standing {
    /// `deciding` are the model's deciding criteria; it has none unless it passed commissioning.
    pub(super) fn of(
        machine: &MachineSummary,
        terms: &Terms,
        deciding: &[Criterion],
        circumstances: Circumstances,
    ) -> Self {
        let mut holds: Vec<Hold> = machine.open_holds().cloned().collect();
        let undated = Stamp {
            place: Place::END,
            at: circumstances.now,
        };
        for cause in present_causes(machine, terms, deciding, circumstances) {
            // A stored fact may have raised the same hold already, with a date.
            if holds.iter().all(|hold| hold.cause != cause) {
                holds.push(Hold::new(cause, undated));
            }
        }

        Self {
            machine: machine.name.clone(),
            stage: machine.stage,
            holds,
            validation: machine.validation.clone(),
            added_systems: machine.added_systems.clone(),
            reopened: machine.reopened,
            other_models: machine.other_models.clone(),
        }
    }

    pub fn may_clear(&self) -> bool {
        self.stage == Stage::Live && self.validation.is_some() && self.holds.is_empty()
    }

    /// Whether one of its holds is a suspension.
    pub fn is_suspended(&self) -> bool {
        self.holds
            .iter()
            .any(|hold| self.is_suspended_by(&hold.cause))
    }

    fn is_suspended_by(&self, cause: &Cause) -> bool {
        let way_back = cause.way_back();
        if way_back == WayBack::MendSettings {
            // Wrong settings are no suspension: mending them is all that it takes.
            false
        } else if self.stage == Stage::Live {
            true
        } else {
            // A model that is not live needs no checks, so an overdue one does not suspend it.
            // Any other hold that takes a revalidation outlasts a change of stage.
            way_back == WayBack::Revalidate && !cause.is_overdue_check()
        }
    }

    /// What has to be done, in the order in which to do it.
    pub fn ways_back(&self) -> Vec<WayBack> {
        let mut ways: BTreeSet<WayBack> = self
            .holds
            .iter()
            .map(|hold| hold.cause.way_back())
            .collect();
        // A validation does all that a lesser check does.
        if ways.contains(&WayBack::EndToEndTest) {
            ways.remove(&WayBack::Revalidate);
        }
        if ways.contains(&WayBack::EndToEndTest) || ways.contains(&WayBack::Revalidate) {
            ways.remove(&WayBack::MonthlyCheck);
        }
        ways.into_iter().collect()
    }

    /// The standing in one word, for people to read.
    pub fn word(&self) -> &'static str {
        if self.is_suspended() {
            return "suspended";
        }
        match self.stage {
            Stage::Trained => "trained",
            Stage::Shadow => "shadow",
            Stage::Live => "live",
            Stage::Retired => "retired",
        }
    }
}

/// The causes for a hold that follow from how things are now, and not from a fact with a date.
fn present_causes(
    machine: &MachineSummary,
    terms: &Terms,
    deciding: &[Criterion],
    circumstances: Circumstances,
) -> Vec<Cause> {
    let mut causes = Vec::new();
    if deciding.is_empty() {
        causes.push(Cause::NotCommissioned);
    }
    if let Some(validation) = &machine.validation {
        causes.extend(validation.lapses(circumstances));
    }
    let breaches = terms.breaches(&machine.name, circumstances.clinic, circumstances.purpose);
    causes.extend(breaches.into_iter().map(Cause::Settings));
    causes
}
