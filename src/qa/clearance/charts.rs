//! The drift charts of one machine. Each starts at the machine's latest validation.
//!
//! They are cumulative sums: each plan adds a step, the sum never falls below zero, and there is
//! an alarm when it reaches the chart's limit. A step depends only on what was known when its
//! result came in, so no later result takes an alarm back.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::cleared::ClearedPlans;
use super::observation::{Failure, Followed};
use crate::domain::plan::PlanId;
use crate::domain::time::{Place, Stamp};
use crate::learn::model::ModelCard;

/// Half of the shift, in standard deviations, that the residual chart is tuned to find.
const RESIDUAL_SLACK: f64 = 0.75;
/// In standard deviations.
const RESIDUAL_LIMIT: f64 = 8.0;
/// The share of failing plans that a model should flag.
pub const TARGET_SENSITIVITY: f64 = 0.9;
/// The sensitivity that the chart of missed failures is tuned to find.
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

/// An alarm that suspends. Unfamiliar plans are measured anyway, so their chart only raises an
/// alert.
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
pub(super) struct Steps<'a> {
    /// The charts as they stood at a place. They stand in for all steps up to it.
    earlier: Option<(Place, &'a Charts)>,
    worse: Vec<Step>,
    better: Vec<Step>,
    missed: Vec<Step>,
    unfamiliar: Vec<Step>,
}

/// What one plan adds to each of the two residual charts.
#[derive(Clone, Copy, Default, PartialEq)]
struct ResidualSteps {
    worse: f64,
    better: f64,
}

impl ResidualSteps {
    /// A plan without a residual adds nothing.
    fn of(residual: Option<f64>) -> Self {
        match residual {
            Some(residual) => Self {
                worse: residual - RESIDUAL_SLACK,
                better: -residual - RESIDUAL_SLACK,
            },
            None => Self::default(),
        }
    }
}

impl Chart {
    /// Sums the steps that come after `from` and before `until`, going on from the `earlier` chart.
    fn of(limit: f64, earlier: Option<&Self>, steps: &[Step], from: Place, until: Place) -> Self {
        let is_within = |stamp: Stamp| stamp.place > from && stamp.place < until;
        let mut points = earlier.map_or(Vec::new(), |chart| chart.points.clone());
        points.retain(|point| is_within(point.stamp));

        let mut sum = points.last().map_or(0.0, |point| point.sum);
        for step in steps.iter().filter(|step| is_within(step.stamp)) {
            sum = f64::max(sum + step.size, 0.0);
            points.push(ChartPoint {
                plan: step.plan,
                stamp: step.stamp,
                sum,
            });
        }
        Self { points, limit }
    }

    /// With only the points that later steps need: the alarm, and the last.
    fn abridged(&self) -> Self {
        let needed = self.alarm().into_iter().chain(self.points.last());
        let mut points: Vec<ChartPoint> = needed.copied().collect();
        points.dedup();
        Self {
            points,
            limit: self.limit,
        }
    }

    /// The first point that reached the limit.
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

impl<'a> Steps<'a> {
    /// `charted` are those of the machine's plans that test the model as it is in use.
    pub fn of(
        card: &ModelCard,
        charted: &[&Followed],
        cleared: &ClearedPlans,
        earlier: Option<(Place, &'a Charts)>,
    ) -> Self {
        // Unseen plans are unfamiliar more often than the training plans were.
        let usual_share = (card.baseline.unfamiliar_share + 0.05).min(0.3);
        let raised_share = usual_share + 0.25;

        let mut steps = Self {
            earlier,
            ..Self::default()
        };
        for plan in charted {
            let size = log_likelihood_ratio(plan.frozen.unfamiliar, usual_share, raised_share);
            steps.unfamiliar.push(Step {
                plan: plan.frozen.plan,
                stamp: plan.frozen.stamp,
                size,
            });
            steps.add_results(card, plan, cleared);
        }

        for chart in [
            &mut steps.worse,
            &mut steps.better,
            &mut steps.missed,
            &mut steps.unfamiliar,
        ] {
            chart.retain(|step| earlier.is_none_or(|(until, _)| step.stamp.place > until));
            chart.sort_by_key(|step| step.stamp.place);
        }
        steps
    }

    /// Results that are entered together make one step. Later results of the same plan add only
    /// the difference that they make, and a plan's failure is charted once.
    fn add_results(&mut self, card: &ModelCard, plan: &Followed, cleared: &ClearedPlans) {
        let mut entered_count = 0;
        let mut added_so_far = ResidualSteps::default();
        let mut is_failure_charted = false;

        let batches = plan
            .attempts
            .chunk_by(|first, next| first.entered.at == next.entered.at);
        for batch in batches {
            entered_count += batch.len();
            let Some(first) = batch.iter().find(|attempt| attempt.counts()) else {
                continue;
            };
            let observed = plan
                .observe_first(card, entered_count)
                .filter(|observed| observed.counts());

            let residual = observed
                .as_ref()
                .and_then(|observed| observed.residual(card));
            let total = ResidualSteps::of(residual);
            if total != added_so_far {
                let step = |size| Step {
                    plan: plan.frozen.plan,
                    stamp: first.entered,
                    size,
                };
                self.worse.push(step(total.worse - added_so_far.worse));
                self.better.push(step(total.better - added_so_far.better));
                added_so_far = total;
            }

            let failure = observed.and_then(|observed| observed.failure);
            if !is_failure_charted && let Some(failure) = failure {
                self.add_failure(plan, failure, cleared);
                is_failure_charted = true;
            }
        }
    }

    fn add_failure(&mut self, plan: &Followed, failure: Failure, cleared: &ClearedPlans) {
        let sampling = cleared.sampling_at(failure.stamp.place);
        let chance = sampling.chance_if_cleared(plan.frozen.selection);
        self.missed.push(Step {
            plan: plan.frozen.plan,
            stamp: failure.stamp,
            size: evidence_of_poor_sensitivity(plan.frozen.flagged, chance),
        });
    }

    /// The charts of the steps that come after `from` and before `until`.
    pub fn charts(&self, from: Place, until: Place) -> Charts {
        let chart = |limit, steps, which: fn(&Charts) -> &Chart| {
            let earlier = self.earlier.map(|(_, charts)| which(charts));
            Chart::of(limit, earlier, steps, from, until)
        };
        Charts {
            worse_than_predicted: chart(RESIDUAL_LIMIT, &self.worse, |it| &it.worse_than_predicted),
            better_than_predicted: chart(RESIDUAL_LIMIT, &self.better, |it| {
                &it.better_than_predicted
            }),
            missed_failures: chart(EVIDENCE_LIMIT, &self.missed, |it| &it.missed_failures),
            unfamiliar_plans: chart(2.0 * EVIDENCE_LIMIT, &self.unfamiliar, |it| {
                &it.unfamiliar_plans
            }),
        }
    }
}

impl Charts {
    pub(super) fn abridged(&self) -> Self {
        Self {
            worse_than_predicted: self.worse_than_predicted.abridged(),
            better_than_predicted: self.better_than_predicted.abridged(),
            missed_failures: self.missed_failures.abridged(),
            unfamiliar_plans: self.unfamiliar_plans.abridged(),
        }
    }

    /// Each chart, with what its alarm would mean.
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
        let mut alarms = Vec::new();
        for (drift, chart) in charts {
            if let Some(alarm) = chart.alarm() {
                alarms.push((drift, alarm.stamp));
            }
        }
        alarms.into_iter().min_by_key(|(_, stamp)| stamp.place)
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

/// How much one measured failure speaks for the poor sensitivity, against the target.
///
/// A caught failure is always seen. A miss is seen only if its plan is measured, which it is with
/// `chance_if_cleared`.
fn evidence_of_poor_sensitivity(was_flagged: bool, chance_if_cleared: f64) -> f64 {
    let share_seen_as_missed = |sensitivity: f64| {
        let seen_misses = (1.0 - sensitivity) * chance_if_cleared.max(1e-3);
        seen_misses / (seen_misses + sensitivity)
    };
    log_likelihood_ratio(
        !was_flagged,
        share_seen_as_missed(TARGET_SENSITIVITY),
        share_seen_as_missed(POOR_SENSITIVITY),
    )
}

/// How much it speaks for the raised chance, against the usual one, that a thing happened or not.
fn log_likelihood_ratio(happened: bool, usual_chance: f64, raised_chance: f64) -> f64 {
    if happened {
        (raised_chance / usual_chance).ln()
    } else {
        ((1.0 - raised_chance) / (1.0 - usual_chance)).ln()
    }
}
