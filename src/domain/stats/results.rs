//! How good predictions were.
//!
//! Errors are taken over measurements. Caught and missed failures are counted in plans.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bounds::exact_interval;
use super::classification::{Case, Curves};
use super::descriptive::{quantile, sorted};

pub const ERROR_PERCENTILES: [u8; 5] = [50, 75, 90, 95, 98];

/// A measurement beside what was predicted for it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// Shared by the beams of a plan.
    pub plan: usize,
    pub measured: f64,
    pub predicted: f64,
    /// The lower bound that was given with the prediction.
    pub lower: f64,
    /// What always guessing the training median would have said.
    pub median: f64,
    /// The output of ACLR's own classifier.
    pub risk: Option<f64>,
    /// Whether the prediction would have sent the plan to measurement.
    pub flagged: bool,
    /// How many plans this one stands for: the inverse of its chance of having been measured.
    pub weight: f64,
}

/// How a model did on a set of trials, beside always guessing the training median.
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

/// How far predicted rates lay from measured ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    pub mae: f64,
    pub rmse: f64,
    /// None if the measured rates do not vary.
    pub r2: Option<f64>,
    /// Of the absolute error, at [`ERROR_PERCENTILES`].
    pub percentiles: [f64; 5],
}

/// How well flagging told the plans that failed from those that passed.
///
/// Counts are unweighted and shares are weighted. A share of no plans is None.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Triage {
    pub failures: usize,
    /// Failures that were flagged.
    pub caught: usize,
    pub passes: usize,
    /// Passes that were not flagged.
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

/// A plan's trials taken together. It has the lowest of their scores, and it failed or was flagged
/// if any of them was.
#[derive(Debug, Clone, Copy)]
pub struct PlanTrial {
    pub plan: usize,
    pub score: f64,
    pub failed: bool,
    pub flagged: bool,
    pub weight: f64,
}

/// Merges the trials of each plan. A rate below `limit` fails.
///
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
        plan.score = plan.score.min(score);
        plan.failed |= trial.measured < limit;
        plan.flagged |= flagged;
    }
    plans.into_values().collect()
}

impl Results {
    /// None without any trial.
    pub fn of(trials: &[Trial], limit: f64) -> Option<Self> {
        if trials.is_empty() {
            return None;
        }

        let triage_by =
            |judge: fn(&Trial) -> (f64, bool)| Triage::of(&by_plan(trials, limit, judge));
        let triage = triage_by(|trial| (trial.predicted, trial.flagged));
        // One value for all plans can catch failures only by flagging them all.
        let median_triage = triage_by(|_| (0.0, true));
        let has_classifier = trials.iter().all(|trial| trial.risk.is_some());
        let classifier_triage = if has_classifier {
            Some(triage_by(judge_by_risk))
        } else {
            None
        };

        Some(Self {
            measurements: trials.len(),
            plans: triage.failures + triage.passes,
            errors: Errors::of(trials, |trial| trial.predicted),
            triage,
            coverage: weighted_mean(trials, |trial| f64::from(trial.measured >= trial.lower)),
            median_errors: Errors::of(trials, |trial| trial.median),
            median_triage,
            classifier_triage,
        })
    }
}

/// The classifier's score and flag. The risk is negated because a low score means a risky plan.
fn judge_by_risk(trial: &Trial) -> (f64, bool) {
    match trial.risk {
        Some(risk) => (-risk, risk > 0.5),
        None => (0.0, true),
    }
}

fn weighted_mean(trials: &[Trial], value: impl Fn(&Trial) -> f64) -> f64 {
    let weighted_sum: f64 = trials.iter().map(|trial| trial.weight * value(trial)).sum();
    let total_weight: f64 = trials.iter().map(|trial| trial.weight).sum();
    weighted_sum / total_weight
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
        let failures = Tally::of(plans.iter().filter(|plan| plan.failed));
        let passes = Tally::of(plans.iter().filter(|plan| !plan.failed));
        let all = Tally::of(plans.iter());

        let sensitivity = failures.flagged_share();
        let effective_failures = failures.effective_count();
        let curves = curves(plans);
        Self {
            failures: failures.count(),
            caught: failures.flagged,
            passes: passes.count(),
            cleared: passes.unflagged,
            sensitivity,
            sensitivity_interval: sensitivity
                .map(|share| exact_interval(share * effective_failures, effective_failures)),
            specificity: passes.unflagged_share(),
            work_saved: all.unflagged_share().unwrap_or(0.0),
            auc: curves.as_ref().map(Curves::auc),
            average_precision: curves.as_ref().map(Curves::average_precision),
        }
    }
}

/// How many of some plans were flagged and how many were not, by count and by weight.
#[derive(Default)]
struct Tally {
    flagged: usize,
    unflagged: usize,
    flagged_weight: f64,
    unflagged_weight: f64,
    squared_weights: f64,
}

impl Tally {
    fn of<'a>(plans: impl Iterator<Item = &'a PlanTrial>) -> Self {
        let mut tally = Self::default();
        for plan in plans {
            if plan.flagged {
                tally.flagged += 1;
                tally.flagged_weight += plan.weight;
            } else {
                tally.unflagged += 1;
                tally.unflagged_weight += plan.weight;
            }
            tally.squared_weights += plan.weight.powi(2);
        }
        tally
    }

    fn count(&self) -> usize {
        self.flagged + self.unflagged
    }

    fn weight(&self) -> f64 {
        self.flagged_weight + self.unflagged_weight
    }

    fn flagged_share(&self) -> Option<f64> {
        (self.count() > 0).then_some(self.flagged_weight / self.weight())
    }

    fn unflagged_share(&self) -> Option<f64> {
        (self.count() > 0).then_some(self.unflagged_weight / self.weight())
    }

    /// Kish's effective count: how many plans of equal weight would be as informative.
    fn effective_count(&self) -> f64 {
        self.weight().powi(2) / self.squared_weights
    }
}

/// The ROC and precision-recall curves. None unless there are both failures and passes.
pub fn curves(plans: &[PlanTrial]) -> Option<Curves> {
    let cases = plans.iter().map(|plan| Case {
        score: plan.score,
        failed: plan.failed,
        weight: plan.weight,
    });
    Curves::of(cases.collect())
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
        assert_eq!(results.errors.mae, 3.0);
        assert_eq!(results.errors.rmse, 15f64.sqrt());
        assert_eq!(results.errors.r2, Some(1.0 - 15.0 / 17.0));
        assert_eq!(results.median_errors.mae, 3.0);
        assert_eq!(results.coverage, 0.75);
        assert_eq!(results.plans, 3);
        assert_eq!(results.triage.caught, 1);
        assert_eq!(results.triage.cleared, 2);
        assert_eq!(results.triage.auc, Some(1.0));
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
