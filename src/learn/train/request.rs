//! The request for a training.

use serde::{Deserialize, Serialize};

use crate::domain::gamma::{ActionLimit, Tolerance};
use crate::domain::names::{DeviceName, MachineName};
use crate::learn::model::{FrozenMachine, Goal, Level, Recipe};

/// What to learn. Whatever is left open is worked out from the settings and the history.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TrainingChoice {
    /// Empty for the only one.
    pub machines: Vec<MachineName>,
    pub device: Option<DeviceName>,
    pub level: Option<Level>,
    /// Empty for all that the machines share.
    pub criteria: Vec<Tolerance>,
    /// Stricter limits to count failures by. If none is given and too few plans fail, some are
    /// chosen.
    pub limits: Vec<(Tolerance, ActionLimit)>,
    pub recipe: Recipe,
    /// Whether a person chose the recipe's sensitivity, which is then left as it is.
    pub has_named_sensitivity: bool,
}

/// What to train, with every choice made.
#[derive(Debug, Clone)]
pub struct TrainingRequest {
    pub recipe: Recipe,
    pub level: Level,
    /// The QA device whose measurements are to be predicted.
    pub device: DeviceName,
    pub machines: Vec<FrozenMachine>,
    pub goals: Vec<Goal>,
}
