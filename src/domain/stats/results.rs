//! How good predictions were. Errors count each measurement; catching failures counts by plan.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Curves, exact_interval, quantile, sorted};

pub const ERROR_PERCENTILES: [u8; 5] = [50, 75, 90, 95, 98];

/// A measurement beside what was predicted for it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// Shared by the beams of a plan.
    pub plan: usize,
    pub measured: f64,
    pub predicted: f64,
    pub lower: f64,
    /// What always guessing the training median would have said.
    pub median: f64,
    /// The output of ACLR's own classifier.
    pub risk: Option<f64>,
    pub flagged: bool,
    pub weight: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub measurements: usize,
    pub plans: usize,
    pub errors: Errors,
    pub triage: Triage,
    /// The share of measurements at or above their lower bound.
    pub coverage: f64,
    pub median_errors: Errors,
    pub median_triage: Triage,
    pub classifier_triage: Option<Triage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub mae: f64,
    pub rmse: f64,
    pub r2: Option<f64>,
    /// Of the absolute error, at [`ERROR_PERCENTILES`].
    pub percentiles: [f64; 5],
}

/// Counts are of plans as seen; shares are weighted. A share is absent if its class is empty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Triage {
    pub failures: usize,
    pub caught: usize,
    pub passes: usize,
    pub cleared: usize,
    pub sensitivity: Option<f64>,
    /// Exact and two-sided at 95%; with weights, on Kish's effective count.
    pub sensitivity_interval: Option<[f64; 2]>,
    pub specificity: Option<f64>,
    /// The share of all plans that need no measurement.
    pub work_saved: f64,
    pub auc: Option<f64>,
    pub average_precision: Option<f64>,
}

/// A plan's worst beam decides.
#[derive(Debug, Clone, Copy)]
pub struct PlanTrial {
    pub plan: usize,
    pub score: f64,
    pub failed: bool,
    pub flagged: bool,
    pub weight: f64,
}

/// `judge` gives a trial's score, low for risky, and whether it is flagged.
pub fn by_plan(
    trials: &[Trial],
    limit: f64,
    judge: impl Fn(&Trial) -> (f64, bool),
) -> Vec<PlanTrial> {
    let mut plans = BTreeMap::new();
    for trial in trials {
        let (score, flagged) = judge(trial);
        let plan = plans.entry(trial.plan).or_insert(PlanTrial {
            plan: trial.plan,
            score,
            failed: false,
            flagged,
            weight: trial.weight,
        });
        *plan = PlanTrial {
            score: plan.score.min(score),
            failed: plan.failed || trial.measured < limit,
            flagged: plan.flagged || flagged,
            ..*plan
        };
    }
    plans.into_values().collect()
}

impl Results {
    /// None without any trial.
    pub fn of(trials: &[Trial], limit: f64) -> Option<Self> {
        let triage = |judge: fn(&Trial) -> (f64, bool)| Triage::of(&by_plan(trials, limit, judge));
        let has_classifier = trials.iter().all(|trial| trial.risk.is_some());
        let own = triage(|trial| (trial.predicted, trial.flagged));
        (!trials.is_empty()).then(|| Self {
            measurements: trials.len(),
            plans: own.failures + own.passes,
            errors: Errors::of(trials, |trial| trial.predicted),
            triage: own,
            coverage: weighted_mean(trials, |trial| f64::from(trial.measured >= trial.lower)),
            median_errors: Errors::of(trials, |trial| trial.median),
            // One value for all plans can catch failures only by flagging them all.
            median_triage: triage(|_| (0.0, true)),
            classifier_triage: has_classifier.then(|| {
                triage(|trial| trial.risk.map_or((0.0, true), |risk| (-risk, risk > 0.5)))
            }),
        })
    }
}

fn weighted_mean(trials: &[Trial], value: impl Fn(&Trial) -> f64) -> f64 {
    trials
        .iter()
        .map(|trial| trial.weight * value(trial))
        .sum::<f64>()
        / trials.iter().map(|trial| trial.weight).sum::<f64>()
}

impl Errors {
    fn of(trials: &[Trial], prediction: impl Fn(&Trial) -> f64) -> Self {
        let error = |trial: &Trial| (trial.measured - prediction(trial)).abs();
        let mean_square = weighted_mean(trials, |trial| error(trial).powi(2));
        let mean = weighted_mean(trials, |trial| trial.measured);
        let variance = weighted_mean(trials, |trial| (trial.measured - mean).powi(2));
        let errors = sorted(trials.iter().map(error));
        Self {
            mae: weighted_mean(trials, error),
            rmse: mean_square.sqrt(),
            r2: (variance > 1e-12).then_some(1.0 - mean_square / variance),
            percentiles: ERROR_PERCENTILES
                .map(|percent| quantile(&errors, f64::from(percent) / 100.0)),
        }
    }
}

impl Triage {
    pub fn of(plans: &[PlanTrial]) -> Self {
        let (failures, passes): (Vec<&PlanTrial>, Vec<&PlanTrial>) =
            plans.iter().partition(|plan| plan.failed);
        let weight = |plans: &[&PlanTrial], flagged: bool| {
            plans
                .iter()
                .filter(|plan| plan.flagged == flagged)
                .map(|plan| plan.weight)
                .sum::<f64>()
        };
        let total = |plans: &[&PlanTrial]| weight(plans, true) + weight(plans, false);
        let share = |plans: &[&PlanTrial], flagged| {
            (!plans.is_empty()).then(|| weight(plans, flagged) / total(plans) + 0.0)
        };
        let effective_failures =
            total(&failures).powi(2) / failures.iter().map(|plan| plan.weight.powi(2)).sum::<f64>();
        let curves = curves(plans);
        Self {
            failures: failures.len(),
            caught: failures.iter().filter(|plan| plan.flagged).count(),
            passes: passes.len(),
            cleared: passes.iter().filter(|plan| !plan.flagged).count(),
            sensitivity: share(&failures, true),
            sensitivity_interval: share(&failures, true)
                .map(|share| exact_interval(share * effective_failures, effective_failures)),
            specificity: share(&passes, false),
            work_saved: share(&plans.iter().collect::<Vec<_>>(), false).unwrap_or(0.0),
            auc: curves.as_ref().map(Curves::auc),
            average_precision: curves.as_ref().map(Curves::average_precision),
        }
    }
}

pub fn curves(plans: &[PlanTrial]) -> Option<Curves> {
    Curves::of(
        plans
            .iter()
            .map(|plan| (plan.score, plan.failed, plan.weight)),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trial(plan: usize, measured: f64, predicted: f64, flagged: bool, weight: f64) -> Trial {
        Trial {
            plan,
            measured,
            predicted,
            lower: predicted - 3.0,
            median: 96.0,
            risk: None,
            flagged,
            weight,
        }
    }

    #[test]
    fn errors_count_beams_and_triage_counts_plans() {
        let trials = [
            trial(0, 88.0, 95.0, false, 1.0),
            trial(0, 96.0, 93.0, true, 1.0),
            trial(1, 98.0, 97.0, false, 1.0),
            trial(2, 98.0, 99.0, false, 1.0),
        ];
        let results = Results::of(&trials, 90.0).unwrap();
        assert_eq!(
            (results.errors.mae, results.errors.rmse, results.errors.r2),
            (3.0, 15f64.sqrt(), Some(1.0 - 15.0 / 17.0))
        );
        assert_eq!((results.median_errors.mae, results.coverage), (3.0, 0.75));
        assert_eq!(
            (
                results.plans,
                results.triage.caught,
                results.triage.cleared,
                results.triage.auc
            ),
            (3, 1, 2, Some(1.0))
        );
    }

    #[test]
    fn a_miss_in_a_ten_percent_sample_stands_for_ten() {
        let mut trials: Vec<Trial> = (0..10)
            .map(|plan| trial(plan, 85.0, 88.0, true, 1.0))
            .collect();
        trials.push(trial(10, 85.0, 98.0, false, 10.0));
        assert_eq!(
            Results::of(&trials, 90.0).unwrap().triage.sensitivity,
            Some(0.5)
        );
    }
}
