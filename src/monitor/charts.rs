//! Cumulative-sum control charts. Each starts at the model's latest validation.

use serde::{Deserialize, Serialize};

use super::{Frozen, Observed};
use crate::{model::ModelCard, plan::PlanId, stats, time::Moment};

/// So that one mistyped result cannot raise the alarm alone.
pub const RESIDUAL_CLIP: f64 = 3.0;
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
    pub at: Moment,
    pub sum: f64,
}

impl Chart {
    fn of(limit: f64, steps: impl Iterator<Item = (PlanId, Moment, f64)>) -> Self {
        let accumulate = |sum: &mut f64, (plan, at, step): (PlanId, Moment, f64)| {
            *sum = (*sum + step).max(0.0);
            Some(ChartPoint { plan, at, sum: *sum })
        };
        Self { points: steps.scan(0.0, accumulate).collect(), limit }
    }

    pub fn alarm(&self) -> Option<&ChartPoint> {
        self.points.iter().find(|point| point.sum >= self.limit)
    }

    /// How near the latest point is to the limit, from 0 to 1 and beyond.
    pub fn level(&self) -> f64 {
        self.points.last().map_or(0.0, |point| point.sum / self.limit)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Charts {
    pub worse_than_predicted: Chart,
    pub better_than_predicted: Chart,
    pub missed_failures: Chart,
    pub unfamiliar_plans: Chart,
}

impl Charts {
    pub fn of(card: &ModelCard, predicted: &[&Frozen], observed: &[&Observed]) -> Self {
        let residuals = |sign: f64| {
            let step = |plan: &&Observed| {
                (
                    plan.frozen.plan,
                    plan.recorded_at,
                    sign * plan.residual(card).clamp(-RESIDUAL_CLIP, RESIDUAL_CLIP) - RESIDUAL_SLACK,
                )
            };
            Chart::of(RESIDUAL_LIMIT, observed.iter().map(step))
        };
        // Of the failures that get measured, the share that are misses.
        let seen_as_missed =
            |sensitivity: f64, chance: f64| (1.0 - sensitivity) * chance / ((1.0 - sensitivity) * chance + sensitivity);
        let failures = observed.iter().filter(|plan| plan.has_failed(card)).map(|plan| {
            let [usual, poor] = [TARGET_SENSITIVITY, POOR_SENSITIVITY]
                .map(|sensitivity| seen_as_missed(sensitivity, plan.chance_if_cleared.max(1e-3)));
            (plan.frozen.plan, plan.recorded_at, evidence(!plan.frozen.flagged, usual, poor))
        });
        // Unseen plans are unfamiliar more often than the training plans were.
        let usual = (card.baseline.unfamiliar_share + 0.05).min(0.3);
        let unfamiliar =
            predicted.iter().map(|plan| (plan.plan, plan.at, evidence(plan.unfamiliar, usual, usual + 0.25)));
        Self {
            worse_than_predicted: residuals(1.0),
            better_than_predicted: residuals(-1.0),
            missed_failures: Chart::of(EVIDENCE_LIMIT, failures),
            unfamiliar_plans: Chart::of(2.0 * EVIDENCE_LIMIT, unfamiliar),
        }
    }

    pub fn named(&self) -> [(&'static str, &Chart); 4] {
        [
            ("Plans measure worse than predicted", &self.worse_than_predicted),
            ("Plans measure better than predicted", &self.better_than_predicted),
            ("More failures are missed than a sensitivity of 90% allows", &self.missed_failures),
            ("More plans are unfamiliar than before", &self.unfamiliar_plans),
        ]
    }

    /// Why the model must be suspended. Unfamiliar plans are measured anyway, so they only raise an alert.
    pub fn drift(&self) -> Option<&'static str> {
        self.named()[..3].iter().find(|(_, chart)| chart.alarm().is_some()).map(|(finding, _)| *finding)
    }
}

fn evidence(happened: bool, usual_chance: f64, raised_chance: f64) -> f64 {
    if happened { (raised_chance / usual_chance).ln() } else { ((1.0 - raised_chance) / (1.0 - usual_chance)).ln() }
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
