//! All that is known about a model apart from its weights.
//!
//! The card does not say when it was made, so that the same training gives the same file.

use std::collections::BTreeSet;
use std::fmt;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::design::Design;
use super::root::from_root;
use crate::domain::gamma::{ActionLimit, Criterion, Subject, Threshold};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::{BeamKind, PlanId, PlanningSystem, Profile, SetupTrait};
use crate::domain::stats::Results;
use crate::metrics::{catalogue, features};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelCard {
    pub recipe: Recipe,
    /// The learners that were chosen; the prediction is their mean.
    pub designs: Vec<Design>,
    pub level: Level,
    /// Trained on at least one simulated plan.
    pub simulated: bool,
    pub scope: Scope,
    pub targets: Vec<Target>,
    pub features: Vec<Feature>,
    pub baseline: Baseline,
    pub training: Period,
    /// The newest plans, which nothing was fitted, tuned or chosen on.
    pub test: Period,
}

/// How to train. The same recipe on the same rows gives the same model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub kind: Kind,
    pub seed: u64,
    /// The share of failing plans that the threshold should catch.
    pub sensitivity: f64,
    /// Rounds of the forest's random search.
    pub rounds: usize,
    /// Whether the forest favours low rates; by default the search decides.
    pub forest_weights: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// ACLR, forest, ridge or their mean, whichever does best in cross-validation
    Auto,
    /// The autoencoder-based classification-regression network
    Aclr,
    /// The radiosurgery paper's random forest
    Forest,
    /// Ridge regression
    Ridge,
    /// Always the median: the baseline to beat
    Median,
}

/// Whether the measurements, and so the predictions, are of whole plans or of single beams.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Plan,
    Beam,
}

impl Level {
    /// The one to learn from, given how many plans were measured in each way.
    pub fn commoner(measured_whole: usize, measured_by_beam: usize) -> Self {
        if measured_by_beam > measured_whole {
            Self::Beam
        } else {
            Self::Plan
        }
    }

    pub fn of(subject: Subject) -> Self {
        if subject == Subject::Plan {
            Self::Plan
        } else {
            Self::Beam
        }
    }

    /// Takes the ids of features of whole plans, and gives their counterparts at this level, each
    /// once.
    pub fn features(self, of_plan: impl IntoIterator<Item = &'static str>) -> Vec<&'static str> {
        let mut ids = Vec::new();
        for plan_id in of_plan {
            let id = match self {
                Self::Plan => Some(plan_id),
                Self::Beam => features::for_single_beams(plan_id),
            };
            if let Some(id) = id
                && !ids.contains(&id)
            {
                ids.push(id);
            }
        }
        ids
    }
}

/// What the model was trained on. Outside it there is no prediction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub machines: Vec<FrozenMachine>,
    pub device: DeviceName,
    pub beam_kinds: BTreeSet<BeamKind>,
    pub planning_systems: BTreeSet<PlanningSystem>,
    /// None in a model file of format 1. They are then worked out from the model's stored plans,
    /// and kept in its record.
    #[serde(default)]
    pub setup_traits: Option<BTreeSet<SetupTrait>>,
}

/// A machine as the settings described it at the time of training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FrozenMachine {
    pub name: MachineName,
    pub profile: Profile,
}

/// One criterion that the model predicts, and how well it does so.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Target {
    #[serde(flatten)]
    pub goal: Goal,
    #[serde(flatten)]
    pub calibration: Calibration,
    /// The training plans' median rate, which a useful model must beat.
    pub median: f64,
    pub cross_validation: Results,
    pub test: Option<Results>,
}

/// A criterion to predict, and its limits.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    #[serde(flatten)]
    pub criterion: Criterion,
    /// As in the settings at the time of training.
    pub action_limit: ActionLimit,
    /// What counts as a failure for this model: the action limit, or a stricter one.
    pub limit: ActionLimit,
}

/// How the predictions for one target turn into decisions.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// None if there were too few failures; the criterion is then predicted, but decides nothing.
    pub threshold: Option<Threshold>,
    /// How many training plans are below [`Goal::limit`].
    pub failing_plans: usize,
    /// The share of failing plans that the threshold can be expected to catch.
    pub attained_sensitivity: Option<f64>,
    /// Added to a predicted root, it gives the 95% lower bound.
    pub lower_margin: f64,
}

/// A metric that the model takes in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    pub id: String,
    /// Of the metric's formula, at the time of training.
    pub revision: u32,
    /// Among the training plans, in steps of 5% from the lowest to the highest.
    pub quantiles: [f64; 21],
    /// For each target, the mean prediction with this feature at each of [`Feature::deciles`].
    /// The features that are correlated with it move along.
    pub partial_dependence: Vec<[f64; 9]>,
}

/// How out-of-fold predictions behaved, for the drift charts to compare with.
///
/// Flagged plans have larger residuals and are measured more often, so flagged and cleared plans
/// each have their own spread.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub flagged: Spread,
    pub cleared: Spread,
    pub unfamiliar_share: f64,
}

/// Of a plan's mean residual, in square roots of 100 - GPR.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub mean: f64,
    pub sd: f64,
}

/// Some measured plans, and the days that they span.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub first_day: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    pub plans: BTreeSet<PlanId>,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            kind: Kind::Auto,
            seed: 1,
            sensitivity: 0.95,
            rounds: 20,
            forest_weights: None,
        }
    }
}

impl ModelCard {
    /// The learners' names, for people to read.
    pub fn algorithm(&self) -> String {
        match self.designs.as_slice() {
            [design] => design.name().into(),
            designs => {
                let names: Vec<&str> = designs.iter().map(Design::name).collect();
                format!("mean of {}", names.join(", "))
            }
        }
    }

    pub fn goals(&self) -> Vec<Goal> {
        self.targets.iter().map(|target| target.goal).collect()
    }

    /// The criteria that have a threshold.
    pub fn calibrated(&self) -> Vec<Criterion> {
        self.targets
            .iter()
            .filter(|target| target.calibration.threshold.is_some())
            .map(|target| target.goal.criterion)
            .collect()
    }

    /// A feature that this version computes by another formula, or not at all.
    pub fn outdated_feature(&self) -> Option<&Feature> {
        self.features.iter().find(|feature| {
            catalogue::find(&feature.id).is_none_or(|metric| metric.revision != feature.revision)
        })
    }

    pub(super) fn is_consistent(&self) -> bool {
        !self.features.is_empty()
            && !self.targets.is_empty()
            && !self.scope.machines.is_empty()
            && self
                .features
                .iter()
                .all(|feature| feature.partial_dependence.len() == self.targets.len())
    }
}

impl Scope {
    pub fn machine(&self, name: &MachineName) -> Option<&FrozenMachine> {
        self.machines.iter().find(|machine| machine.name == *name)
    }

    pub fn machine_names(&self) -> Vec<MachineName> {
        self.machines
            .iter()
            .map(|machine| machine.name.clone())
            .collect()
    }

    pub fn has_device(&self, device: &DeviceName) -> bool {
        self.device == *device
    }
}

impl Calibration {
    /// The 95% lower bound on the passing rate, for a predicted root.
    pub fn lower_bound(&self, root: f64) -> f64 {
        from_root(root + self.lower_margin.max(0.0))
    }

    /// Whether this prediction alone sends the plan to measurement.
    pub fn flags(&self, gpr: f64, limit: ActionLimit) -> bool {
        gpr.is_nan()
            || limit.is_failed_by(gpr)
            || self.threshold.is_some_and(|threshold| threshold.flags(gpr))
    }
}

impl Goal {
    /// Whether a predicted root sends the plan to measurement: by the prediction itself, or
    /// because its lower bound fails the action limit. A report must not call a risk low while it
    /// shows a lower bound that fails.
    pub fn flags(&self, calibration: &Calibration, root: f64) -> bool {
        calibration.flags(from_root(root), self.limit)
            || self
                .action_limit
                .is_failed_by(calibration.lower_bound(root))
    }
}

impl Feature {
    pub fn median(&self) -> f64 {
        self.quantiles[10]
    }

    /// From the 5th to the 95th percentile.
    pub fn usual_range(&self) -> [f64; 2] {
        [self.quantiles[1], self.quantiles[19]]
    }

    /// The 10th, 20th and so on to the 90th percentile.
    pub fn deciles(&self) -> [f64; 9] {
        std::array::from_fn(|index| self.quantiles[2 * index + 2])
    }

    /// The percentage of training plans below this value.
    pub fn percentile(&self, value: f64) -> f64 {
        // How much of the 5% between two neighbouring quantiles lies below the value.
        // Plans that tie with it count half.
        let share_below = |&[low, high]: &[f64; 2]| match high - low {
            0.0 if value == low => 0.5,
            0.0 => f64::from(value > low),
            step => ((value - low) / step).clamp(0.0, 1.0),
        };
        5.0 * self.quantiles.array_windows().map(share_below).sum::<f64>()
    }

    /// How far its partial dependence moves a target's prediction.
    pub fn influence(&self, target: usize) -> f64 {
        let rates = self.partial_dependence[target];
        let highest = rates.into_iter().fold(f64::MIN, f64::max);
        let lowest = rates.into_iter().fold(f64::MAX, f64::min);
        highest - lowest
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plan => "plan",
            Self::Beam => "beam",
        })
    }
}
