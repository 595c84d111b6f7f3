//! Cumulative-sum control charts of one machine. Each starts at the machine's latest validation.
//!
//! A step depends only on what was known when its result came in, so no later result takes an alarm back.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::observation::Followed;
use super::sampling::Sampling;
use crate::domain::plan::PlanId;
use crate::domain::stats;
use crate::domain::time::{Place, Stamp};
use crate::learn::model::ModelCard;

/// Half of the shift, in standard deviations, that the residual chart is tuned to find.
const RESIDUAL_SLACK: f64 = 0.75;
const RESIDUAL_LIMIT: f64 = 8.0;
pub const TARGET_SENSITIVITY: f64 = 0.9;
const POOR_SENSITIVITY: f64 = 0.6;
/// The two rate charts sum log likelihood ratios; this is odds of about 150 to 1.
const EVIDENCE_LIMIT: f64 = 5.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub points: Vec<ChartPoint>,
    pub limit: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ChartPoint {
    pub plan: PlanId,
    #[serde(flatten)]
    pub stamp: Stamp,
    pub sum: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Charts {
    pub worse_than_predicted: Chart,
    pub better_than_predicted: Chart,
    pub missed_failures: Chart,
    pub unfamiliar_plans: Chart,
}

/// An alarm that suspends. Unfamiliar plans are measured anyway, so their chart only raises an alert.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    WorseThanPredicted,
    BetterThanPredicted,
    MissedFailures,
}

#[derive(Clone, Copy)]
struct Step {
    plan: PlanId,
    stamp: Stamp,
    size: f64,
}

/// Every step of one machine's charts, before any sum is taken.
#[derive(Default)]
pub(super) struct Steps {
    worse: Vec<Step>,
    better: Vec<Step>,
    missed: Vec<Step>,
    unfamiliar: Vec<Step>,
}

impl Chart {
    /// Of the steps that come after `from` and before `until`.
    fn of(limit: f64, steps: &[Step], from: Place, until: Place) -> Self {
        let (mut points, mut sum) = (Vec::new(), 0.0);
        for step in steps
            .iter()
            .filter(|step| step.stamp.place > from && step.stamp.place < until)
        {
            sum = f64::max(sum + step.size, 0.0);
            points.push(ChartPoint {
                plan: step.plan,
                stamp: step.stamp,
                sum,
            });
        }
        Self { points, limit }
    }

    pub fn alarm(&self) -> Option<&ChartPoint> {
        self.points.iter().find(|point| point.sum >= self.limit)
    }

    /// How near the latest point is to the limit, from 0 to 1 and beyond.
    pub fn level(&self) -> f64 {
        self.points
            .last()
            .map_or(0.0, |point| point.sum / self.limit)
    }
}

impl Steps {
    /// `charted` are those of the machine's `plans` that test the model as it is in use.
    pub fn of(card: &ModelCard, plans: &[Followed], charted: &[&Followed]) -> Self {
        let cleared = ClearedPlans::of(plans);
        // Unseen plans are unfamiliar more often than the training plans were.
        let usual_share = (card.baseline.unfamiliar_share + 0.05).min(0.3);
        let mut steps = Self::default();
        for plan in charted {
            let size = evidence(plan.frozen.unfamiliar, usual_share, usual_share + 0.25);
            steps.unfamiliar.push(Step {
                plan: plan.frozen.plan,
                stamp: plan.frozen.stamp,
                size,
            });
            steps.add_results(card, plan, &cleared);
        }
        for chart in [
            &mut steps.worse,
            &mut steps.better,
            &mut steps.missed,
            &mut steps.unfamiliar,
        ] {
            chart.sort_by_key(|step| step.stamp.place);
        }
        steps
    }

    /// Results that are entered together make one step. Later ones of the same plan add the difference that they make.
    fn add_results(&mut self, card: &ModelCard, plan: &Followed, cleared: &ClearedPlans) {
        let id = plan.frozen.plan;
        let (mut entered, mut worse_so_far, mut better_so_far, mut has_failed) =
            (0, 0.0, 0.0, false);
        for batch in plan.attempts.chunk_by(|a, b| a.entered.at == b.entered.at) {
            entered += batch.len();
            let Some(first) = batch.iter().find(|attempt| attempt.counts()) else {
                continue;
            };
            let stamp = first.entered;
            let observed = plan
                .observe_first(card, entered)
                .filter(|observed| observed.counts());
            let (worse, better) = match observed
                .as_ref()
                .and_then(|observed| observed.residual(card))
            {
                Some(residual) => (residual - RESIDUAL_SLACK, -residual - RESIDUAL_SLACK),
                None => (0.0, 0.0),
            };
            if (worse, better) != (worse_so_far, better_so_far) {
                self.worse.push(Step {
                    plan: id,
                    stamp,
                    size: worse - worse_so_far,
                });
                self.better.push(Step {
                    plan: id,
                    stamp,
                    size: better - better_so_far,
                });
                (worse_so_far, better_so_far) = (worse, better);
            }
            if let Some(failure) = observed
                .and_then(|observed| observed.failure)
                .filter(|_| !has_failed)
            {
                has_failed = true;
                let stamp = failure.stamp;
                let chance = cleared
                    .sampling_at(stamp.place)
                    .chance_if_cleared(plan.frozen.selection);
                self.missed.push(Step {
                    plan: id,
                    stamp,
                    size: evidence_of_a_failure(plan.frozen.flagged, chance),
                });
            }
        }
    }

    pub fn charts(&self, from: Place, until: Place) -> Charts {
        Charts {
            worse_than_predicted: Chart::of(RESIDUAL_LIMIT, &self.worse, from, until),
            better_than_predicted: Chart::of(RESIDUAL_LIMIT, &self.better, from, until),
            missed_failures: Chart::of(EVIDENCE_LIMIT, &self.missed, from, until),
            unfamiliar_plans: Chart::of(2.0 * EVIDENCE_LIMIT, &self.unfamiliar, from, until),
        }
    }
}

/// When plans were cleared, and when those were measured all the same; each in order.
struct ClearedPlans {
    cleared: Vec<Place>,
    measured: Vec<Place>,
}

impl ClearedPlans {
    fn of(plans: &[Followed]) -> Self {
        let (mut cleared, mut measured) = (Vec::new(), Vec::new());
        for plan in plans.iter().filter(|plan| plan.frozen.selection.cleared) {
            cleared.push(plan.frozen.stamp.place);
            let first_result = plan.attempts.iter().find(|attempt| attempt.counts());
            measured.extend(
                first_result.map(|attempt| attempt.entered.place.max(plan.frozen.stamp.place)),
            );
        }
        cleared.sort();
        measured.sort();
        Self { cleared, measured }
    }

    fn sampling_at(&self, place: Place) -> Sampling {
        let so_far = |places: &[Place]| places.partition_point(|&other| other <= place);
        Sampling::of_cleared_plans(so_far(&self.cleared), so_far(&self.measured))
    }
}

impl Charts {
    pub fn named(&self) -> [(String, &Chart); 4] {
        [
            (
                Drift::WorseThanPredicted.to_string(),
                &self.worse_than_predicted,
            ),
            (
                Drift::BetterThanPredicted.to_string(),
                &self.better_than_predicted,
            ),
            (Drift::MissedFailures.to_string(), &self.missed_failures),
            (
                "more plans are unfamiliar than before".into(),
                &self.unfamiliar_plans,
            ),
        ]
    }

    /// The earliest alarm that suspends.
    pub fn drift(&self) -> Option<(Drift, Stamp)> {
        let charts = [
            (Drift::WorseThanPredicted, &self.worse_than_predicted),
            (Drift::BetterThanPredicted, &self.better_than_predicted),
            (Drift::MissedFailures, &self.missed_failures),
        ];
        let alarms = charts
            .into_iter()
            .filter_map(|(drift, chart)| Some((drift, chart.alarm()?.stamp)));
        alarms.min_by_key(|(_, stamp)| stamp.place)
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WorseThanPredicted => "plans measure worse than predicted",
            Self::BetterThanPredicted => "plans measure better than predicted",
            Self::MissedFailures => "more failures are missed than a sensitivity of 90% allows",
        })
    }
}

/// A miss is seen only if its plan is measured, which it is with `chance_if_cleared`.
fn evidence_of_a_failure(was_flagged: bool, chance_if_cleared: f64) -> f64 {
    let seen_as_missed = |sensitivity: f64| {
        let seen_misses = (1.0 - sensitivity) * chance_if_cleared.max(1e-3);
        seen_misses / (seen_misses + sensitivity)
    };
    evidence(
        !was_flagged,
        seen_as_missed(TARGET_SENSITIVITY),
        seen_as_missed(POOR_SENSITIVITY),
    )
}

fn evidence(happened: bool, usual_chance: f64, raised_chance: f64) -> f64 {
    if happened {
        (raised_chance / usual_chance).ln()
    } else {
        ((1.0 - raised_chance) / (1.0 - usual_chance)).ln()
    }
}

/// TG-218's limits from the process itself (its equations 3 to 6).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ProcessLimits {
    pub tolerance: f64,
    pub action: f64,
}

impl ProcessLimits {
    /// From at least 20 rates, in the order of measurement.
    pub fn of(rates: &[f64]) -> Option<Self> {
        let (mean, count) = (stats::mean(rates), rates.len() as f64);
        let moving_ranges: Vec<f64> = rates.array_windows().map(|[a, b]| (a - b).abs()).collect();
        let variance = stats::sd(rates).powi(2) * count / (count - 1.0);
        (rates.len() >= 20).then(|| Self {
            tolerance: mean - 2.66 * stats::mean(&moving_ranges),
            action: 100.0 - 3.0 * (variance + (mean - 100.0).powi(2)).sqrt(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn process_limits_of_alternating_rates() {
        let limits = ProcessLimits::of(&[97.0, 99.0].repeat(10)).unwrap();
        assert!((limits.tolerance - (98.0 - 2.66 * 2.0)).abs() < 1e-9);
        assert!((limits.action - (100.0 - 3.0 * (20.0f64 / 19.0 + 4.0).sqrt())).abs() < 1e-9);
        assert_eq!(ProcessLimits::of(&[97.0; 19]), None);
    }
}
