//! What the facts say about a model on each machine, apart from the clock and the settings.
//!
//! A stored summary is only a cache: it is thrown away with each new fact, and worked out again.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::circumstances::Circumstances;
use super::decisions::{Act, Approval, Decision, Stage};
use super::dossier::Dossier;
use super::holds::{Cause, Hold};
use super::machine_summary::MachineSummary;
use super::stages::Stages;
use super::standing::Standing;
use super::succession;
use super::terms::Terms;
use crate::domain::gamma::Criterion;
use crate::domain::names::MachineName;
use crate::domain::time::{Place, Stamp};
use crate::learn::model::{ModelCard, ModelId, Scope};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub model: ModelId,
    pub terms: Terms,
    /// The stage on any machine that no decision has named. It is never live.
    pub stage_elsewhere: Stage,
    /// The latest commissioning, passed or not.
    pub commissioning: Option<Approval>,
    pub machines: Vec<MachineSummary>,
}

impl Summary {
    /// `decisions` are the whole clinic's, oldest first.
    pub fn of(
        model: ModelId,
        card: &ModelCard,
        decisions: &[Decision],
        dossiers: &[Dossier],
    ) -> Self {
        let stages = Stages::of(model, decisions);
        Self {
            model,
            terms: Terms::of(card),
            stage_elsewhere: stages.elsewhere,
            commissioning: last_approval(model, decisions),
            machines: dossiers
                .iter()
                .map(|dossier| MachineSummary::of(dossier, stages.on(&dossier.name)))
                .collect(),
        }
    }

    /// For a model whose file cannot be read. It is held on every machine, but keeps its stages,
    /// so that it still holds back the plans in its scope.
    pub fn without_card(model: ModelId, scope: &Scope, decisions: &[Decision], now: Stamp) -> Self {
        let stages = Stages::of(model, decisions);
        let mut names: BTreeSet<MachineName> = stages.on_machines.keys().cloned().collect();
        for machine in &scope.machines {
            names.insert(machine.name.clone());
        }

        let mut machines = Vec::new();
        for name in names {
            let stage = stages.on(&name);
            machines.push(MachineSummary {
                holds: vec![Hold::new(Cause::ModelUnreadable, now)],
                ..MachineSummary::untried(name, stage)
            });
        }

        Self {
            model,
            terms: Terms {
                goals: Vec::new(),
                machines: scope.machines.clone(),
                device: scope.device.clone(),
            },
            stage_elsewhere: stages.elsewhere,
            commissioning: last_approval(model, decisions),
            machines,
        }
    }

    /// Adds what the other models' results say about each machine.
    ///
    /// `all` are the summaries of every model, as [`Summary::of`] gives them.
    pub fn with_other_models(mut self, all: &[Summary]) -> Self {
        for machine in &mut self.machines {
            for other in all.iter().filter(|other| other.model != self.model) {
                if let Some(other_on_machine) = other.machine(&machine.name) {
                    succession::heed(machine, other.model, other_on_machine);
                }
            }
            machine.holds.sort_by_key(|hold| hold.since.place);
        }
        self
    }

    pub fn machine(&self, name: &MachineName) -> Option<&MachineSummary> {
        self.machines.iter().find(|machine| machine.name == *name)
    }

    /// The model's stage as a whole: live if it is live on any machine.
    pub fn stage(&self) -> Stage {
        let is_live = |machine: &MachineSummary| machine.stage == Stage::Live;
        if self.machines.iter().any(is_live) {
            Stage::Live
        } else {
            self.stage_elsewhere
        }
    }

    pub fn is_predicting(&self) -> bool {
        matches!(self.stage(), Stage::Shadow | Stage::Live)
    }

    /// Whether it has a validation on any machine. Only then can a change in its facts hold
    /// another model back.
    pub fn has_been_validated(&self) -> bool {
        self.machines
            .iter()
            .any(|machine| !machine.validations.is_empty())
    }

    /// The deciding criteria; empty if the model was never commissioned, or fell short.
    pub fn deciding(&self) -> &[Criterion] {
        match &self.commissioning {
            Some(approval) => &approval.deciding,
            None => &[],
        }
    }

    /// The latest hold that calls for a review of a plan that was cleared on this machine, at this
    /// place.
    pub fn doubt(&self, machine: &MachineName, cleared: Place) -> Option<&Hold> {
        self.machine(machine)?
            .holds
            .iter()
            .rfind(|hold| hold.casts_doubt_on(cleared))
    }

    /// The model's standing on a machine, even one of which it has no facts.
    pub fn standing(&self, machine: &MachineName, circumstances: Circumstances) -> Standing {
        if let Some(known) = self.machine(machine) {
            return self.standing_of(known, circumstances);
        }
        let untried = MachineSummary::untried(machine.clone(), self.stage_elsewhere);
        self.standing_of(&untried, circumstances)
    }

    /// One standing for each of `self.machines`, in their order.
    pub fn standings(&self, circumstances: Circumstances) -> Vec<Standing> {
        self.machines
            .iter()
            .map(|machine| self.standing_of(machine, circumstances))
            .collect()
    }

    fn standing_of(&self, machine: &MachineSummary, circumstances: Circumstances) -> Standing {
        Standing::of(machine, &self.terms, self.deciding(), circumstances)
    }
}

fn last_approval(model: ModelId, decisions: &[Decision]) -> Option<Approval> {
    for decision in decisions.iter().rev() {
        if decision.model == Some(model)
            && let Act::Commissioned { approval, .. } = &decision.act
        {
            return Some(approval.clone());
        }
    }
    None
}
