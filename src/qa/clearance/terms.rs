//! The settings that a model was trained under. It clears plans only while they hold.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::gamma::Criterion;
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::Machine;
use crate::learn::model::{FrozenMachine, Goal, ModelCard};

/// With a smaller random sample, missed failures would stay unseen for too long.
pub const SMALLEST_SAMPLE_SHARE: f64 = 0.05;

/// The part of a model's card that the settings must agree with.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub goals: Vec<Goal>,
    pub machines: Vec<FrozenMachine>,
    pub device: DeviceName,
}

/// A way in which the settings depart from a model's terms.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Breach {
    /// The machine is gone from the settings, is renamed, or has other speed limits.
    MachineChanged,
    OtherQaDevice,
    ActionLimitChanged(Criterion),
    SampleTooSmall,
}

impl Terms {
    pub fn of(card: &ModelCard) -> Self {
        Self {
            goals: card.goals(),
            machines: card.scope.machines.clone(),
            device: card.scope.device.clone(),
        }
    }

    /// How the settings depart from the terms on the machine with this name, which may be an alias.
    pub fn breaches(&self, name: &MachineName, clinic: &Clinic, purpose: Purpose) -> Vec<Breach> {
        let mut breaches = Vec::new();
        let machine = clinic.machine(name);

        if !machine.is_some_and(|machine| self.has_machine(machine)) {
            breaches.push(Breach::MachineChanged);
        }
        if machine.is_some_and(|machine| self.is_for_another_device(machine)) {
            breaches.push(Breach::OtherQaDevice);
        }
        for goal in &self.goals {
            let in_settings = clinic.action_limit(clinic.machine_name(name), &goal.criterion);
            if in_settings != Some(goal.action_limit) {
                breaches.push(Breach::ActionLimitChanged(goal.criterion));
            }
        }
        if clinic.sample_share < SMALLEST_SAMPLE_SHARE && purpose != Purpose::Demo {
            breaches.push(Breach::SampleTooSmall);
        }
        breaches
    }

    /// Whether the card has this machine of the settings, with the same name and limits.
    fn has_machine(&self, machine: &Machine) -> bool {
        let on_card = self
            .machines
            .iter()
            .find(|frozen| frozen.name == machine.name);
        on_card.is_some_and(|frozen| frozen.profile == machine.profile)
    }

    /// Whether the settings give the machine a QA device, and it is not the model's.
    fn is_for_another_device(&self, machine: &Machine) -> bool {
        let wanted = machine.qa_device.as_ref();
        wanted.is_some_and(|device| *device != self.device)
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MachineChanged => f.write_str(
                "the settings do not have the machine with the name and limits on the model's card",
            ),
            Self::OtherQaDevice => {
                f.write_str("the machine's qa_device in the settings is not the model's QA device")
            }
            Self::ActionLimitChanged(criterion) => {
                write!(
                    f,
                    "the settings for {} are not those on the model's card",
                    criterion.name()
                )
            }
            Self::SampleTooSmall => {
                f.write_str("qa.sample_share is under 0.05, so missed failures would stay unseen")
            }
        }
    }
}
