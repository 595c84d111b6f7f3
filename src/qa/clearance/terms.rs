//! The settings that a model was trained under. It clears plans only while they hold.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::gamma::{Criterion, device_key};
use crate::learn::model::{FrozenMachine, Goal, ModelCard};

/// With a smaller random sample, missed failures would stay unseen for too long.
pub const SMALLEST_SAMPLE_SHARE: f64 = 0.05;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub goals: Vec<Goal>,
    pub machines: Vec<FrozenMachine>,
    pub device: String,
}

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

    /// `name` may be an alias.
    pub fn breaches(&self, name: &str, clinic: &Clinic, purpose: Purpose) -> Vec<Breach> {
        let mut breaches = Vec::new();
        let is_as_on_card = clinic.machine(name).is_some_and(|machine| {
            let is_it = |frozen: &&FrozenMachine| frozen.name.eq_ignore_ascii_case(&machine.name);
            self.machines
                .iter()
                .find(is_it)
                .is_some_and(|frozen| frozen.profile == machine.profile)
        });
        if !is_as_on_card {
            breaches.push(Breach::MachineChanged);
        }
        let wanted_device = clinic
            .machine(name)
            .and_then(|machine| machine.qa_device.as_deref());
        if wanted_device.is_some_and(|device| device_key(device) != device_key(&self.device)) {
            breaches.push(Breach::OtherQaDevice);
        }
        for goal in &self.goals {
            if clinic.action_limit(clinic.machine_name(name), &goal.criterion)
                != Some(goal.action_limit)
            {
                breaches.push(Breach::ActionLimitChanged(goal.criterion));
            }
        }
        if clinic.sample_share < SMALLEST_SAMPLE_SHARE && purpose != Purpose::Demo {
            breaches.push(Breach::SampleTooSmall);
        }
        breaches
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
