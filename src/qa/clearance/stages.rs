//! A model's stage on each machine, found by going through the decisions about it in order.

use std::collections::BTreeMap;

use super::decisions::{Act, Decision, Stage};
use crate::domain::names::MachineName;
use crate::learn::model::ModelId;

pub(super) struct Stages {
    /// The stage on each machine that a decision has named.
    pub on_machines: BTreeMap<MachineName, Stage>,
    /// The stage on every other machine. It is never live.
    pub elsewhere: Stage,
}

impl Stages {
    /// `decisions` are the whole clinic's, oldest first.
    pub fn of(model: ModelId, decisions: &[Decision]) -> Self {
        let mut stages = Self {
            on_machines: BTreeMap::new(),
            elsewhere: Stage::Trained,
        };
        for decision in decisions {
            if decision.model == Some(model) {
                stages.apply(&decision.act);
            }
        }
        stages
    }

    fn apply(&mut self, act: &Act) {
        match act {
            Act::PutInShadow { machine } => {
                self.elsewhere = Stage::Shadow;
                if let Some(machine) = machine {
                    self.on_machines.insert(machine.clone(), Stage::Shadow);
                } else {
                    self.on_machines.clear();
                }
            }
            Act::Activated { machine, .. } => {
                self.elsewhere = Stage::Shadow;
                self.on_machines.insert(machine.clone(), Stage::Live);
            }
            Act::Retired { machine } => {
                self.on_machines.insert(machine.clone(), Stage::Retired);
                if !self.is_live_anywhere() {
                    self.elsewhere = Stage::Retired;
                }
            }
            _ => {}
        }
    }

    fn is_live_anywhere(&self) -> bool {
        self.on_machines.values().any(|&stage| stage == Stage::Live)
    }

    pub fn on(&self, name: &MachineName) -> Stage {
        self.on_machines
            .get(name)
            .copied()
            .unwrap_or(self.elsewhere)
    }
}
