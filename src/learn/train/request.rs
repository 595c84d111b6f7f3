//! The request for a training.

use crate::domain::names::DeviceName;
use crate::learn::model::{FrozenMachine, Goal, Level, Recipe};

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
