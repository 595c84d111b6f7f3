//! A predictor with its thresholds, lower bounds and familiarity check.
//!
//! All three are set on out-of-fold predictions: those for rows that the learner was not fitted on.

use std::collections::{BTreeMap, BTreeSet};

use super::calibration::calibrate;
use super::cross_validation::{self, Candidate, Choice, Outputs};
use super::progress::{Cancelled, Tick};
use super::splits::{self, FOLDS};
use super::tuning;
use crate::domain::stats::{self, Trial};
use crate::learn::model::{
    Baseline, Calibration, Design, Familiarity, Fold, Goal, HeadStart, Kind, Model, OtherSites,
    Predictor, Recipe, Row, Samples, Spread, from_root, to_root,
};

/// It takes 19 residuals to promise a lower bound that holds 95% of the time.
const FEWEST_ROWS: usize = 19;
const FEWEST_PATIENTS: usize = 2 * FOLDS;
/// If fewer plans than this were flagged, or cleared, that side takes the spread of all plans.
const FEWEST_PLANS_FOR_A_SPREAD: usize = 15;
/// Rates are reported to a tenth of a point, so no spread is truly 0.
const SMALLEST_SD: f64 = 0.05;

pub struct Calibrated {
    pub designs: Vec<Design>,
    pub predictor: Predictor,
    pub familiarity: Familiarity,
    /// For each target.
    pub calibrations: Vec<Calibration>,
    /// For each target, the training rows' median rate.
    pub medians: Vec<f64>,
    /// For each target, the trials of cross-validation. Empty after [`Calibrated::of_model`].
    pub out_of_fold: Vec<Vec<Trial>>,
}

/// How many ticks one [`Calibrated::fit`] gives: those of tuning, one for each candidate in each
/// fold, and one at the end.
pub fn ticks(recipe: &Recipe) -> usize {
    let candidates = if recipe.kind == Kind::Auto { 3 } else { 1 };
    tuning::ticks(recipe) + FOLDS * candidates + 1
}

/// Whether there is enough to fit this target on. The error says what is lacking.
pub fn check_enough(samples: &Samples, target: usize) -> Result<(), String> {
    let rows = samples.measured(target).count();
    let groups: BTreeSet<usize> = samples.measured(target).map(|(row, _)| row.group).collect();
    let patients = groups.len();
    if rows < FEWEST_ROWS || patients < FEWEST_PATIENTS {
        return Err(format!(
            "{rows} measurements of {patients} patients to train on, where it takes {FEWEST_ROWS} \
             of {FEWEST_PATIENTS}"
        ));
    }
    if samples.width() == 0 {
        return Err("there is no feature to learn from".into());
    }
    Ok(())
}

impl Calibrated {
    /// The samples must pass [`check_enough`] for each target.
    pub fn fit(
        samples: &Samples,
        recipe: &Recipe,
        other_sites: Option<&OtherSites>,
        tick: Tick,
    ) -> Result<Self, Cancelled> {
        let folds = splits::folds(samples, recipe.seed);
        let (choice, predictor) = match other_sites {
            Some(other_sites) => {
                fit_with_other_sites(samples, &folds, other_sites, recipe.seed, tick)?
            }
            None => fit_alone(samples, &folds, recipe, tick)?,
        };

        let held_out = Samples::new(splits::held_out_rows(&folds), samples.limits);
        let mut calibrations = Vec::new();
        let mut medians = Vec::new();
        for target in 0..samples.limits.len() {
            calibrations.push(calibrate(
                &held_out,
                &choice.outputs.roots,
                target,
                recipe.sensitivity,
            ));
            medians.push(stats::median(samples.rates(target)));
        }

        let mut fitted = Self {
            designs: choice.designs,
            predictor,
            familiarity: Familiarity::fit(samples, &folds),
            calibrations,
            medians,
            out_of_fold: Vec::new(),
        };
        fitted.out_of_fold = fitted.judge(&held_out, &choice.outputs);
        tick()?;
        Ok(fitted)
    }

    pub fn of_model(model: &Model) -> Self {
        let targets = &model.card.targets;
        Self {
            designs: model.card.designs.clone(),
            predictor: model.predictor.clone(),
            familiarity: model.familiarity.clone(),
            calibrations: targets.iter().map(|target| target.calibration).collect(),
            medians: targets.iter().map(|target| target.median).collect(),
            out_of_fold: Vec::new(),
        }
    }

    /// For each target, a trial for each row that has a rate for it, in the rows' order.
    pub fn trials(&self, samples: &Samples) -> Vec<Vec<Trial>> {
        self.judge(samples, &Outputs::of(&self.predictor, samples))
    }

    /// As the node decides: one flagged prediction, or one unfamiliar beam, flags the whole plan.
    pub fn flagged_plans(&self, samples: &Samples, goals: &[Goal]) -> BTreeSet<usize> {
        let roots = self.predictor.roots(&samples.features());
        let mut flagged = BTreeSet::new();
        for (row, row_roots) in samples.rows.iter().zip(roots) {
            if self.any_goal_flags(goals, &row_roots) || self.is_unfamiliar(row) {
                flagged.insert(row.plan);
            }
        }
        flagged
    }

    fn any_goal_flags(&self, goals: &[Goal], roots: &[f64]) -> bool {
        let mut targets = goals.iter().zip(&self.calibrations).zip(roots);
        targets.any(|((goal, calibration), &root)| goal.flags(calibration, root))
    }

    fn is_unfamiliar(&self, row: &Row) -> bool {
        self.familiarity.check(&row.features).is_some()
    }

    /// How the out-of-fold predictions behaved, for the drift charts to compare with.
    pub fn baseline(&self, training: &Samples) -> Baseline {
        let mut plans = BTreeMap::<usize, PlanResiduals>::new();
        for (target, trials) in self.out_of_fold.iter().enumerate() {
            let calibration = &self.calibrations[target];
            for trial in trials {
                let plan = plans.entry(trial.plan).or_default();
                plan.is_flagged |= calibration.flags(trial.predicted, training.limits[target]);
                plan.residuals
                    .push(to_root(trial.measured) - to_root(trial.predicted));
            }
        }

        let all: Vec<&PlanResiduals> = plans.values().collect();
        let (flagged, cleared): (Vec<_>, Vec<_>) = plans.values().partition(|plan| plan.is_flagged);
        let unfamiliar = training
            .rows
            .iter()
            .filter(|row| self.is_unfamiliar(row))
            .count();
        Baseline {
            flagged: spread(&flagged, &all),
            cleared: spread(&cleared, &all),
            unfamiliar_share: unfamiliar as f64 / training.rows.len() as f64,
        }
    }

    /// Sets the outputs against the measured rates. Each target is judged alone, by its own
    /// threshold. A target without a threshold flags every row.
    fn judge(&self, samples: &Samples, outputs: &Outputs) -> Vec<Vec<Trial>> {
        let mut trials = vec![Vec::new(); samples.limits.len()];
        for (index, row) in samples.rows.iter().enumerate() {
            let is_unfamiliar = self.is_unfamiliar(row);
            for (target, &limit) in samples.limits.iter().enumerate() {
                let Some(measured) = row.rates[target] else {
                    continue;
                };
                let calibration = &self.calibrations[target];
                let root = outputs.roots[index][target];
                let predicted = from_root(root);
                trials[target].push(Trial {
                    plan: row.plan,
                    measured,
                    predicted,
                    lower: calibration.lower_bound(root),
                    median: self.medians[target],
                    risk: outputs.risks.as_ref().map(|risks| risks[index][target]),
                    flagged: is_unfamiliar
                        || calibration.threshold.is_none()
                        || calibration.flags(predicted, limit),
                    weight: row.weight,
                });
            }
        }
        trials
    }
}

/// Tunes and cross-validates the recipe's learners, and fits the chosen ones on all the samples.
fn fit_alone(
    samples: &Samples,
    folds: &[Fold],
    recipe: &Recipe,
    tick: Tick,
) -> Result<(Choice, Predictor), Cancelled> {
    let mut candidates = Vec::new();
    for design in tuning::tuned_designs(samples, folds, recipe, tick)? {
        let fit = |training: &Samples| Predictor::fit(&[design.for_folds()], training, recipe.seed);
        let outputs = cross_validation::out_of_fold(folds, fit, tick)?;
        candidates.push(Candidate { design, outputs });
    }

    let choice = cross_validation::choose(candidates, folds);
    let predictor = Predictor::fit(&choice.designs, samples, recipe.seed);
    Ok((choice, predictor))
}

/// With other sites there is nothing to tune or choose: the learner is ACLR with a head start.
fn fit_with_other_sites(
    samples: &Samples,
    folds: &[Fold],
    other_sites: &OtherSites,
    seed: u64,
    tick: Tick,
) -> Result<(Choice, Predictor), Cancelled> {
    let sites: Vec<&[Row]> = other_sites.sites.iter().map(Vec::as_slice).collect();
    let head_start = HeadStart::learn(other_sites.method, &sites, samples, Design::NETWORKS, seed);

    let design = Design::Shared {
        method: other_sites.method,
        sites: sites.len(),
        rows: sites.iter().map(|rows| rows.len()).sum(),
    };
    let fit = |training: &Samples| head_start.fit(training, Design::NETWORKS_FOR_FOLDS, seed);
    let choice = Choice {
        designs: vec![design],
        outputs: cross_validation::out_of_fold(folds, fit, tick)?,
    };
    let predictor = head_start.fit(samples, Design::NETWORKS, seed);
    Ok((choice, predictor))
}

/// A plan's measured less its predicted roots, over all its rows and targets.
#[derive(Default)]
struct PlanResiduals {
    is_flagged: bool,
    residuals: Vec<f64>,
}

/// The spread of the plans' mean residuals: on one side of the threshold if it has enough plans,
/// and otherwise over all.
fn spread(side: &[&PlanResiduals], all: &[&PlanResiduals]) -> Spread {
    let plans = if side.len() >= FEWEST_PLANS_FOR_A_SPREAD {
        side
    } else {
        all
    };
    let means: Vec<f64> = plans
        .iter()
        .map(|plan| stats::mean(&plan.residuals))
        .collect();
    Spread {
        mean: stats::mean(&means),
        sd: stats::sd(&means).max(SMALLEST_SD),
    }
}
