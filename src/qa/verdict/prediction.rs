//! What the models said about a plan, as an assessment stores it.

use serde::{Deserialize, Serialize};

use crate::domain::gamma::{ActionLimit, Criterion, Subject, Threshold, ToleranceLimit};
use crate::domain::names::DeviceName;
use crate::learn::model::ModelId;

/// One model's gamma passing rate for the plan or one of its beams, under one criterion.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    #[serde(rename = "beam_number")]
    pub subject: Subject,
    #[serde(flatten)]
    pub criterion: Criterion,
    pub gpr: f64,
    /// The 95% lower bound.
    pub lower: f64,
    pub action_limit: ActionLimit,
    #[serde(default)]
    pub tolerance_limit: Option<ToleranceLimit>,
    pub threshold: Option<Threshold>,
    /// Whether this prediction alone would send the plan to measurement.
    pub flagged: bool,
    pub model: ModelId,
    /// A prediction in shadow clears nothing, and stays out of the patient's chart.
    pub shadow: bool,
}

/// What one model made of the plan as a whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub model: ModelId,
    pub algorithm: String,
    pub device: DeviceName,
    pub shadow: bool,
    pub deciding_criteria: Vec<String>,
    /// A plan outside the scope usually gets no opinion. So this is false only if the planning
    /// system's version is new or, in the demo, for a real plan.
    pub in_scope: bool,
    /// The plan is from a version of the planning system that the model is not validated for.
    pub other_version: bool,
    pub unfamiliar: bool,
    /// Whether this model alone would send the plan to measurement.
    pub flagged: bool,
    pub drivers: Vec<Driver>,
}

/// A metric that lowered the prediction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Driver {
    pub metric: String,
    #[serde(rename = "beam_number")]
    pub subject: Subject,
    pub value: f64,
    pub criterion: String,
    /// How many points higher the prediction would be with the clinic's median in its place.
    pub lowered_by: f64,
    /// The percentage of the clinic's training plans with a lower value.
    pub percentile: f64,
    /// The 5th to 95th percentile of the training plans.
    pub usual_range: [f64; 2],
}

impl Prediction {
    /// For comparing two predictions. The tolerance limit decides nothing, so a change of it is no
    /// cause for a new report.
    pub(super) fn without_tolerance_limit(&self) -> Self {
        Self {
            tolerance_limit: None,
            ..self.clone()
        }
    }

    /// Its subject, rate and lower bound: the part that comes from the model and from no rule.
    pub(super) fn numbers(&self) -> (Subject, f64, f64) {
        (self.subject, self.gpr, self.lower)
    }
}
