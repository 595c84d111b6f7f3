//! The result for one plan. It is never edited, and it holds all that is needed to compute it again.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::objections;
use crate::domain::clinic::{Clinic, MachineName, Purpose};
use crate::domain::digest::Digest;
use crate::domain::gamma::{ActionLimit, Criterion, Subject, Threshold, ToleranceLimit};
use crate::domain::plan::{Identity, PlanId, PlanningSystem, SetupTrait};
use crate::domain::time::{Moment, Place, Stamp};
use crate::learn::model::ModelId;
use crate::metrics::GroupMetrics;
use crate::qa::clearance::results::BadResult;
use crate::qa::clearance::{Frozen, Selection};

/// Raised when the same plan, models and basis could get another verdict than before.
pub const RULES: u32 = 1;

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
    #[serde(default)]
    pub tolerance_limit: Option<ToleranceLimit>,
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
    /// The revision of the [`RULES`] that gave the verdict.
    #[serde(default)]
    pub rules: u32,
    pub purpose: Purpose,
    pub clinic: Clinic,
    pub models: Vec<ModelInUse>,
    /// The plan's measured rates so far.
    pub measured: Vec<(Criterion, f64)>,
    /// Those of its other revisions, and of the patient's plans with the same apertures.
    pub related_measured: Vec<(Criterion, f64)>,
    /// What its own results hold against it, gravest first.
    #[serde(default)]
    pub bad_results: Vec<BadResult>,
    /// The same for its other revisions, and for the patient's plans with which it shares a beam.
    #[serde(default)]
    pub related_bad_results: Vec<BadResult>,
    /// A result of its patient fails, and has not found its plan.
    #[serde(default)]
    pub has_waiting_failure: bool,
    /// A keyed hash of the plan in [0, 1); below the sample share, the plan is drawn.
    pub draw: f64,
    /// Why a physicist ordered a measurement, if one did.
    pub ordered: Option<String>,
    /// Tells a new order from an earlier one with the same words.
    #[serde(default)]
    pub ordered_at: Option<Place>,
}

/// A model that is live or in shadow on the plan's machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelInUse {
    pub model: ModelId,
    pub role: Role,
    /// Why it is suspended, if it is.
    #[serde(default)]
    pub holds: Vec<String>,
    pub added_systems: BTreeSet<PlanningSystem>,
    /// Those that its training plans had. While they are unknown, it predicts every plan and clears none.
    #[serde(default)]
    pub setup_traits: Option<BTreeSet<SetupTrait>>,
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

impl Prediction {
    /// All but the tolerance limit, which decides nothing and is no cause for a new report.
    fn numbers(&self) -> Self {
        Self {
            tolerance_limit: None,
            ..self.clone()
        }
    }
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
    pub fn new(code: &str, text: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            text: text.into(),
        }
    }
}

impl Basis {
    /// For a plan of which nothing is known, and that is not drawn for the sample.
    pub fn new(purpose: Purpose, clinic: Clinic, models: Vec<ModelInUse>) -> Self {
        Self {
            rules: RULES,
            purpose,
            clinic,
            models,
            measured: Vec::new(),
            related_measured: Vec::new(),
            bad_results: Vec::new(),
            related_bad_results: Vec::new(),
            has_waiting_failure: false,
            draw: 1.0,
            ordered: None,
            ordered_at: None,
        }
    }
}

impl Assessment {
    /// How the plan stands before its first measurement.
    pub fn selection(&self) -> Selection {
        let has_live_model = self.charted_models().next().is_some();
        let may_clear = has_live_model
            && !self
                .reasons
                .iter()
                .any(|reason| reason.code == "sample_too_small");
        Selection {
            left_to_chance: self.chance_of_measurement < 1.0,
            cleared: self.verdict == Verdict::LowRisk,
            sample_share: if may_clear {
                self.basis.clinic.sample_share
            } else {
                1.0
            },
        }
    }

    /// One model's prediction, to be kept as evidence.
    pub fn frozen(
        &self,
        opinion: &Opinion,
        name_in_plan: MachineName,
        apertures: Option<Digest>,
        place: Place,
    ) -> Option<Frozen> {
        let machine = self.machine.clone()?;
        let predictions = self
            .predictions
            .iter()
            .filter(|prediction| prediction.model == opinion.model);
        let flagging = self
            .models
            .iter()
            .filter(|other| other.flagged && other.model != opinion.model);
        Some(Frozen {
            plan: self.id,
            stamp: Stamp {
                place,
                at: self.assessed_at,
            },
            rates: predictions
                .map(|prediction| (prediction.subject, prediction.gpr, prediction.lower))
                .collect(),
            flagged: opinion.flagged,
            unfamiliar: opinion.unfamiliar,
            apertures,
            criteria: self.basis.clinic.criteria_for(&machine).cloned().collect(),
            machine,
            name_in_plan,
            planning_system: self.planning_system.clone()?,
            selection: self.selection(),
            flagged_for_devices: flagging.map(|other| other.device.clone()).collect(),
        })
    }

    /// Whether the results and orders in `basis` call for a new report.
    ///
    /// A report that asks for a measurement is not replaced because that then fails. A good result replaces nothing.
    pub fn is_outdated_by(&self, basis: &Basis) -> bool {
        const RESULT_CODES: [&str; 4] = [
            "measurement_failed",
            "related_plan_failed",
            "measurement_unjudged",
            "measurement_voided",
        ];
        let blamed = self
            .reasons
            .iter()
            .find(|reason| RESULT_CODES.contains(&reason.code.as_str()));
        let has_other_result = match (blamed, objections::of_results(basis)) {
            (None, bad_result) => {
                bad_result.is_some()
                    && (self.verdict == Verdict::LowRisk || self.basis.has_waiting_failure)
            }
            (Some(_), None) => true,
            (Some(blamed), Some(bad_result)) if self.basis.rules < RULES => {
                blamed.code != bad_result.code
            }
            (Some(blamed), Some(bad_result)) => *blamed != bad_result,
        };
        has_other_result || !self.has_the_order_of(basis)
    }

    fn has_the_order_of(&self, basis: &Basis) -> bool {
        self.basis.ordered == basis.ordered
            && (self.basis.rules < RULES || self.basis.ordered_at == basis.ordered_at)
    }

    /// Whether computing it again gave the same. Earlier rules are no longer at hand, so then only the numbers count.
    pub fn is_reproduced_by(&self, again: Self) -> bool {
        if self.basis.rules == RULES {
            return Self {
                software_version: self.software_version.clone(),
                ..again
            } == *self;
        }
        let numbers = |assessment: &Self| -> Vec<(Subject, f64, f64)> {
            assessment
                .predictions
                .iter()
                .map(|prediction| (prediction.subject, prediction.gpr, prediction.lower))
                .collect()
        };
        again.metrics == self.metrics && numbers(&again) == numbers(self)
    }

    pub fn charted_predictions(&self) -> impl Iterator<Item = &Prediction> {
        self.predictions
            .iter()
            .filter(|prediction| !prediction.shadow)
    }

    pub fn charted_models(&self) -> impl Iterator<Item = &Opinion> {
        self.models.iter().filter(|opinion| !opinion.shadow)
    }

    /// For a low-risk verdict: each condition that it met.
    pub fn why_cleared(&self) -> String {
        let criteria: Vec<&str> = self
            .charted_models()
            .flat_map(|opinion| &opinion.deciding_criteria)
            .map(String::as_str)
            .collect();
        format!(
            "The model was commissioned and live on this machine, and the plan was in scope and familiar. Every prediction was above its threshold \
             (deciding: {}). No rule applied, and no measurement had failed. It was not drawn for the {}% random sample (its draw was {:.4}).",
            criteria.join(", "),
            (1e4 * self.basis.clinic.sample_share).round() / 100.0,
            self.basis.draw
        )
    }

    /// Whether a report of the one would say what a report of the other says.
    pub fn has_same_result(&self, other: &Self) -> bool {
        (
            self.id,
            &self.identity,
            self.verdict,
            &self.reasons,
            &self.metrics,
        ) == (
            other.id,
            &other.identity,
            other.verdict,
            &other.reasons,
            &other.metrics,
        ) && self.has_the_order_of(&other.basis)
            && self
                .charted_predictions()
                .map(Prediction::numbers)
                .eq(other.charted_predictions().map(Prediction::numbers))
    }
}
