//! The result for one plan. It is never edited, and it holds all that is needed to compute it again.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    clinic::{Clinic, Purpose},
    gamma::{ActionLimit, Criterion, Subject, Threshold},
    metrics::GroupMetrics,
    model::ModelId,
    plan::{Identity, PlanId, PlanningSystem},
    time::Moment,
};

/// It has no default. Nothing ever says that QA passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Verdict {
    LowRisk,
    Measure,
    NotAssessed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub code: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub id: PlanId,
    #[serde(flatten)]
    pub identity: Identity,
    pub machine: Option<String>,
    pub planning_system: Option<PlanningSystem>,
    pub simulated: bool,
    pub verdict: Verdict,
    /// Empty exactly when the verdict is low risk.
    pub reasons: Vec<Reason>,
    pub notes: Vec<String>,
    pub predictions: Vec<Prediction>,
    pub models: Vec<Opinion>,
    /// 1, unless only the random sample could send the plan to measurement.
    pub chance_of_measurement: f64,
    pub metrics: Vec<GroupMetrics>,
    pub basis: Basis,
    pub software_version: String,
    pub assessed_at: Moment,
}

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
    pub threshold: Option<Threshold>,
    pub flagged: bool,
    pub model: ModelId,
    /// It clears nothing, and stays out of the chart.
    pub shadow: bool,
}

/// What one model made of the plan as a whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub model: ModelId,
    pub algorithm: String,
    pub device: String,
    pub shadow: bool,
    pub deciding_criteria: Vec<String>,
    /// False if only the planning system's version is new or, in the demo, for a real plan.
    pub in_scope: bool,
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
    /// Their 5th to 95th percentile.
    pub usual_range: [f64; 2],
}

/// Everything but the plan's bytes and the model files that the verdict depends on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub purpose: Purpose,
    pub clinic: Clinic,
    pub models: Vec<Standing>,
    /// The plan's measured rates so far.
    pub measured: Vec<(Criterion, f64)>,
    /// Those of its other revisions, and of the patient's plans with the same apertures.
    pub related_measured: Vec<(Criterion, f64)>,
    /// A keyed hash of the plan in [0, 1); below the sample share, the plan is drawn.
    pub draw: f64,
    /// Why a physicist ordered a measurement, if one did.
    pub ordered: Option<String>,
}

/// A model that is live or in shadow.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub model: ModelId,
    pub role: Role,
    pub added_systems: BTreeSet<PlanningSystem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Live {
        deciding: Vec<Criterion>,
    },
    Shadow,
    /// It should be live, and may not clear. It holds back every plan in its scope.
    Suspended,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::LowRisk, Self::Measure, Self::NotAssessed];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::LowRisk => "low_risk",
            Self::Measure => "measure",
            Self::NotAssessed => "not_assessed",
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::LowRisk => "Low predicted risk",
            Self::Measure => "Measure this plan",
            Self::NotAssessed => "Not assessed: measure as usual",
        }
    }
}

impl Reason {
    pub fn is_a_result(&self) -> bool {
        matches!(self.code.as_str(), "measurement_failed" | "related_plan_failed" | "measurement_unjudged")
    }

    pub fn new(code: &str, text: impl Into<String>) -> Self {
        Self { code: code.into(), text: text.into() }
    }
}

impl Assessment {
    pub fn charted_predictions(&self) -> impl Iterator<Item = &Prediction> {
        self.predictions.iter().filter(|prediction| !prediction.shadow)
    }

    pub fn charted_models(&self) -> impl Iterator<Item = &Opinion> {
        self.models.iter().filter(|opinion| !opinion.shadow)
    }

    /// For a low-risk verdict: each condition that it met.
    pub fn why_cleared(&self) -> String {
        let criteria: Vec<&str> =
            self.charted_models().flat_map(|opinion| &opinion.deciding_criteria).map(String::as_str).collect();
        format!(
            "The model was commissioned and live, and the plan was in scope and familiar. Every prediction was above its threshold \
             (deciding: {}). No rule applied, and no measurement had failed. It was not drawn for the {}% random sample (its draw was {:.4}).",
            criteria.join(", "),
            (1e4 * self.basis.clinic.sample_share).round() / 100.0,
            self.basis.draw
        )
    }

    /// Whether a report of the one would say what a report of the other says.
    pub fn has_same_result(&self, other: &Self) -> bool {
        (self.id, &self.identity, self.verdict, &self.reasons, &self.metrics)
            == (other.id, &other.identity, other.verdict, &other.reasons, &other.metrics)
            && self.charted_predictions().eq(other.charted_predictions())
    }
}
