//! What the node contributes to a commissioning, beside the model and the history.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::learn::model::ModelId;
use crate::qa::clearance::{Decision, Observed};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Background {
    pub model: ModelId,
    /// The plans that the model predicted before they were measured.
    pub observed: Vec<Observed>,
    /// Of these, only the events are read: upgrades and repairs.
    pub decisions: Vec<Decision>,
    pub earlier_attempts: Vec<EarlierAttempt>,
    pub sample_share: f64,
}

/// An earlier commissioning, of any model, on some of the same machines and the same QA device.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EarlierAttempt {
    pub model: ModelId,
    pub on: NaiveDate,
    pub by: String,
    pub passed: bool,
}
