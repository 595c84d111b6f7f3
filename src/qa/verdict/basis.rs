//! What a verdict depends on, beside the plan. The basis is stored with the assessment, so that
//! the verdict can be computed again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::gamma::Criterion;
use crate::domain::plan::{PlanningSystem, SetupTrait};
use crate::domain::time::Place;
use crate::learn::model::{Model, ModelId};
use crate::qa::clearance::results::BadResult;

/// The revision of the verdict's rules. Raise it when the same plan, models and basis could get
/// another verdict than before.
pub const RULES: u32 = 1;

/// The models that a basis names, as read from their files. One that is missing could not be read.
pub type Models = BTreeMap<ModelId, Arc<Model>>;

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
    /// The rates of its other revisions, and of the patient's plans with the same apertures.
    pub related_measured: Vec<(Criterion, f64)>,
    /// The plan's results that keep it from being cleared, gravest first.
    #[serde(default)]
    pub bad_results: Vec<BadResult>,
    /// The same for its other revisions, and for the patient's plans with which it shares a beam.
    #[serde(default)]
    pub related_bad_results: Vec<BadResult>,
    /// A failing result of its patient has not been matched to a plan yet.
    #[serde(default)]
    pub has_waiting_failure: bool,
    /// A trajectory log of the plan, a revision or a copy has deviated. Nothing lifts this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub delivery_deviated: bool,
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
    /// Versions of planning systems that a validation has added to the model's scope.
    pub added_systems: BTreeSet<PlanningSystem>,
    /// The set-ups of its training plans. While they are unknown, the model predicts plans of any
    /// set-up, and clears none.
    #[serde(default)]
    pub setup_traits: Option<BTreeSet<SetupTrait>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It may clear plans.
    Live {
        /// The criteria that passed commissioning.
        deciding: Vec<Criterion>,
    },
    /// It is on trial: it predicts, but neither clears a plan nor holds one back.
    Shadow,
    /// It was live, but may not clear plans now. It holds back every plan in its scope.
    Suspended,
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
            delivery_deviated: false,
            draw: 1.0,
            ordered: None,
            ordered_at: None,
        }
    }
}
