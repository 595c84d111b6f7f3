//! The result for one plan. It is never edited, and it holds all that is needed to compute it
//! again. Its methods also tell when a report of it must be replaced.

use serde::{Deserialize, Serialize};

use super::basis::{Basis, RULES};
use super::objections;
use super::prediction::{Opinion, Prediction};
use super::reason::{Reason, ReasonCode};
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::plan::{Identity, PlanId, PlanningSystem};
use crate::domain::time::{Moment, Place, Stamp};
use crate::domain::treatment_site::TreatmentSite;
use crate::metrics::GroupMetrics;
use crate::metrics::pictures::HardSpot;
use crate::qa::clearance::{Frozen, Selection};
use crate::qa::complexity::{Complexity, LowestRate, MainMetrics};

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
pub struct Assessment {
    pub id: PlanId,
    #[serde(flatten)]
    pub identity: Identity,
    /// As the settings name it, or as the plan does if they lack it.
    pub machine: Option<MachineName>,
    pub planning_system: Option<PlanningSystem>,
    pub simulated: bool,
    pub verdict: Verdict,
    /// Empty exactly when the verdict is low risk.
    pub reasons: Vec<Reason>,
    /// One for each beam that was left out of the metrics.
    pub notes: Vec<String>,
    pub predictions: Vec<Prediction>,
    pub models: Vec<Opinion>,
    /// 1, unless only the random sample could send the plan to measurement.
    pub chance_of_measurement: f64,
    pub metrics: Vec<GroupMetrics>,
    pub basis: Basis,
    pub software_version: String,
    pub assessed_at: Moment,
    #[serde(flatten)]
    pub context: PlanContext,
}

/// What a report tells beside the verdict. It is added after the verdict is given, so it cannot
/// sway it, and a change in it alone never calls for a new report.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanContext {
    pub treatment_site: Option<TreatmentSite>,
    /// Among the plans that were stored at the time. None if too few were comparable.
    pub complexity: Option<Complexity>,
    pub hard_spot: Option<HardSpot>,
    pub predecessor: Option<Predecessor>,
}

/// The plan that a replan or a revision replaces, as its last report had it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Predecessor {
    pub id: PlanId,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub figures: KeyFigures,
}

/// The few numbers by which two plans are compared.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KeyFigures {
    /// Of the predictions that are not in shadow.
    pub lowest_predictions: Vec<LowestRate>,
    pub rank: Option<f64>,
    /// All are absent unless the plan has exactly one fraction group.
    pub metrics: MainMetrics,
}

impl Predecessor {
    pub fn of(assessment: &Assessment) -> Self {
        Self {
            id: assessment.id,
            verdict: assessment.verdict,
            figures: KeyFigures::of(assessment),
        }
    }
}

impl KeyFigures {
    pub fn of(assessment: &Assessment) -> Self {
        let complexity = assessment.context.complexity.as_ref();
        Self::new(&assessment.predictions, complexity, &assessment.metrics)
    }

    pub fn new(
        predictions: &[Prediction],
        complexity: Option<&Complexity>,
        metrics: &[GroupMetrics],
    ) -> Self {
        let charted = predictions.iter().filter(|prediction| !prediction.shadow);
        let rates = charted.map(|prediction| (prediction.criterion, prediction.gpr));
        Self {
            lowest_predictions: LowestRate::among(rates),
            rank: complexity.map(|complexity| complexity.rank),
            metrics: MainMetrics::of_only_group(metrics),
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

impl Assessment {
    /// The predictions that go into the patient's chart: all that are not in shadow.
    pub fn charted_predictions(&self) -> impl Iterator<Item = &Prediction> {
        self.predictions
            .iter()
            .filter(|prediction| !prediction.shadow)
    }

    /// The opinions that go into the patient's chart: all that are not in shadow.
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
            "The model was commissioned and live on this machine, and the plan was in scope and \
             familiar. Every prediction was above its threshold (deciding: {}). No rule applied, \
             and no measurement had failed. It was not drawn for the {}% random sample (its draw \
             was {:.4}).",
            criteria.join(", "),
            (1e4 * self.basis.clinic.sample_share).round() / 100.0,
            self.basis.draw
        )
    }

    /// How the plan was chosen for measurement, or passed over. Monitoring weights its results by
    /// this.
    pub fn selection(&self) -> Selection {
        let has_live_model = self.charted_models().next().is_some();
        let may_clear = has_live_model && !self.has_reason(ReasonCode::SampleTooSmall);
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

    fn has_reason(&self, code: ReasonCode) -> bool {
        self.reasons.iter().any(|reason| reason.code == code)
    }

    /// One model's prediction, to be kept as evidence. None if the plan's machine or planning
    /// system is unknown.
    pub fn frozen(
        &self,
        opinion: &Opinion,
        name_in_plan: MachineName,
        apertures: Option<Digest>,
        place: Place,
    ) -> Option<Frozen> {
        let machine = self.machine.clone()?;
        let planning_system = self.planning_system.clone()?;
        let rates = self
            .predictions
            .iter()
            .filter(|prediction| prediction.model == opinion.model)
            .map(Prediction::numbers)
            .collect();
        let flagged_for_devices = self
            .models
            .iter()
            .filter(|other| other.flagged && other.model != opinion.model)
            .map(|other| other.device.clone())
            .collect();

        Some(Frozen {
            plan: self.id,
            stamp: Stamp {
                place,
                at: self.assessed_at,
            },
            rates,
            flagged: opinion.flagged,
            unfamiliar: opinion.unfamiliar,
            apertures,
            criteria: self.basis.clinic.criteria_for(&machine).cloned().collect(),
            machine,
            name_in_plan,
            planning_system,
            selection: self.selection(),
            flagged_for_devices,
        })
    }

    /// Whether the results and orders in `basis` call for a new report.
    pub fn is_outdated_by(&self, basis: &Basis) -> bool {
        self.is_outdated_by_results(basis) || !self.has_the_order_of(basis)
    }

    /// Compares the bad result that this assessment names with the one that it would name now.
    /// Good results never call for a new report.
    fn is_outdated_by_results(&self, basis: &Basis) -> bool {
        let named_then = self
            .reasons
            .iter()
            .find(|reason| reason.code.names_a_result());
        let named_now = objections::gravest_result(basis);

        match (named_then, named_now) {
            (None, None) => false,
            // A report that asked for a measurement stays when that measurement fails. One that
            // cleared the plan is replaced, and so is one that spoke of an unmatched failure.
            (None, Some(_)) => self.verdict == Verdict::LowRisk || self.basis.has_waiting_failure,
            (Some(_), None) => true,
            // Earlier rules may word a reason differently, so only the codes are compared.
            (Some(then), Some(now)) if self.is_of_earlier_rules() => then.code != now.code,
            (Some(then), Some(now)) => *then != now,
        }
    }

    /// Whether both have the same order to measure, or neither has one. Earlier rules kept an
    /// order's words, but not when it was given.
    fn has_the_order_of(&self, basis: &Basis) -> bool {
        self.basis.ordered == basis.ordered
            && (self.is_of_earlier_rules() || self.basis.ordered_at == basis.ordered_at)
    }

    fn is_of_earlier_rules(&self) -> bool {
        self.basis.rules < RULES
    }

    /// Whether computing it again gave the same. This program has only today's rules, so for an
    /// assessment under other rules it compares just the metrics and the predicted numbers.
    pub fn is_reproduced_by(&self, mut again: Self) -> bool {
        if self.basis.rules == RULES {
            again.software_version = self.software_version.clone();
            // It rests on the other plans of the time, and has no part in the verdict.
            again.context = self.context.clone();
            return again == *self;
        }
        let numbers = self.predictions.iter().map(Prediction::numbers);
        let numbers_again = again.predictions.iter().map(Prediction::numbers);
        again.metrics == self.metrics && numbers_again.eq(numbers)
    }

    /// Whether a report of the one would say what a report of the other says.
    pub fn has_same_result(&self, other: &Self) -> bool {
        self.id == other.id
            && self.identity == other.identity
            && self.verdict == other.verdict
            && self.reasons == other.reasons
            && self.metrics == other.metrics
            && self.has_the_order_of(&other.basis)
            && self.reported_predictions().eq(other.reported_predictions())
    }

    fn reported_predictions(&self) -> impl Iterator<Item = Prediction> {
        self.charted_predictions()
            .map(Prediction::without_tolerance_limit)
    }
}
