//! A model's first prediction of a plan, beside what was measured afterwards.

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::results::{self, Attempt, Limits};
use super::sampling::Selection;
use crate::domain::clinic::{ClinicCriterion, MachineName, limit_to_judge};
use crate::domain::digest::Digest;
use crate::domain::gamma::{Criterion, MeasurementId, Subject, device_key};
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::stats::{self, Trial};
use crate::domain::time::Stamp;
use crate::learn::model::{ModelCard, to_root};

/// A model's first word on a plan. It is never revised, so that it cannot learn of the measurement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub plan: PlanId,
    #[serde(flatten)]
    pub stamp: Stamp,
    /// Each subject's predicted rate and lower bound, for each of the card's targets in turn.
    pub rates: Vec<(Subject, f64, f64)>,
    pub flagged: bool,
    pub unfamiliar: bool,
    /// The same for a plan's copies. None in a prediction from before format 3.
    pub apertures: Option<Digest>,
    /// As the settings and the model's card name it.
    pub machine: String,
    pub name_in_plan: MachineName,
    pub planning_system: PlanningSystem,
    /// The machine's criteria at the time. They judge the plan's results, whatever the settings say later.
    pub criteria: Vec<ClinicCriterion>,
    pub selection: Selection,
    /// The QA devices for which another model flagged the plan. A failure on one of those is that model's business.
    pub flagged_for_devices: Vec<String>,
}

/// A plan that a model has predicted, and all its results, voided ones too, in the order of entry.
#[derive(Debug, Clone)]
pub struct Followed {
    pub frozen: Frozen,
    pub attempts: Vec<Attempt>,
}

/// A predicted plan whose results say something about the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub frozen: Frozen,
    /// Of its first result.
    pub entered: Stamp,
    /// Midnight if only the day is known.
    pub measured_at: NaiveDateTime,
    /// Its first attempts, on the model's device and at the model's level.
    pub pairs: Vec<Pair>,
    /// All its results follow the prediction, by place and by date. Only then can it speak for the model.
    pub is_prospective: bool,
    /// Its first result under the action limit, on whatever device or beam.
    pub action_failure: Option<Failure>,
    /// That, or else a first attempt under the model's stricter limit.
    pub failure: Option<Failure>,
    /// The inverse of its chance of having been measured.
    pub weight: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub target: usize,
    pub subject: Subject,
    pub result: MeasurementId,
    pub measured: f64,
    pub predicted: f64,
    pub lower: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub result: MeasurementId,
    /// When it began to count: on entry, or later if it was void or waiting.
    pub stamp: Stamp,
    pub subject: Subject,
    pub criterion: Criterion,
    pub gpr: f64,
}

impl Failure {
    fn of(attempt: &Attempt) -> Self {
        Self {
            result: attempt.id,
            stamp: Stamp {
                place: attempt.counts_from(),
                at: attempt.entered.at,
            },
            subject: attempt.measurement.subject,
            criterion: attempt.measurement.criterion,
            gpr: attempt.measurement.gpr,
        }
    }
}

impl Followed {
    /// Holds each result to the limits of the prediction's time.
    pub fn new(card: &ModelCard, frozen: Frozen, mut attempts: Vec<Attempt>) -> Self {
        for attempt in &mut attempts {
            let criterion = attempt.measurement.criterion;
            let goal = card
                .targets
                .iter()
                .map(|target| target.goal)
                .find(|goal| goal.criterion == criterion);
            let in_settings = Limits {
                action: limit_to_judge(&frozen.criteria, &criterion),
                model: None,
            };
            let on_card = Limits {
                action: goal.map(|goal| goal.action_limit),
                model: goal.map(|goal| goal.limit),
            };
            attempt.limits = in_settings.strictest(on_card);
        }
        attempts.sort_by_key(|attempt| attempt.entered.place);
        results::mark_unrepeated_setup_errors(&mut attempts);
        Self { frozen, attempts }
    }

    pub fn is_measured(&self) -> bool {
        self.attempts.iter().any(Attempt::counts)
    }

    /// None if its results say nothing about the model. The weight is left at 1.
    pub fn observe(&self, card: &ModelCard) -> Option<Observed> {
        self.observe_first(card, self.attempts.len())
    }

    /// As it stood when only its first `count` results had been entered.
    pub(super) fn observe_first(&self, card: &ModelCard, count: usize) -> Option<Observed> {
        let frozen = &self.frozen;
        let attempts = results::in_order_made(&self.attempts[..count]);
        let entered = attempts
            .iter()
            .map(|attempt| attempt.entered)
            .min_by_key(|stamp| stamp.place)?;
        let was_known =
            entered.place <= frozen.stamp.place || card.training.plans.contains(&frozen.plan);
        let (pairs, first_attempts) = if was_known {
            Default::default()
        } else {
            self.pairs(card, &attempts)
        };

        // A failure counts whatever date it bears, and whatever the device is called.
        let action_failure = attempts
            .iter()
            .filter(|attempt| {
                attempt.fails_action_limit() && !self.is_another_models(card, attempt)
            })
            .min_by_key(|attempt| attempt.entered.place)
            .filter(|attempt| attempt.counts_from() > frozen.stamp.place)
            .map(|attempt| Failure::of(attempt));
        let under_model_limit = first_attempts
            .iter()
            .filter(|attempt| attempt.fails_a_limit())
            .min_by_key(|attempt| attempt.entered.place)
            .map(|attempt| Failure::of(attempt));
        let failure = action_failure.or(under_model_limit);
        if pairs.is_empty() && failure.is_none() {
            return None;
        }
        Some(Observed {
            frozen: frozen.clone(),
            entered,
            measured_at: attempts.first()?.measurement.date,
            pairs,
            is_prospective: !was_known
                && attempts.iter().all(|attempt| attempt.follows(frozen.stamp)),
            action_failure,
            failure,
            weight: 1.0,
        })
    }

    /// Each prediction that has a result, with its first attempt.
    fn pairs<'a>(
        &self,
        card: &ModelCard,
        attempts: &[&'a Attempt],
    ) -> (Vec<Pair>, Vec<&'a Attempt>) {
        let (mut pairs, mut first_attempts) = (Vec::new(), Vec::new());
        for (index, &(subject, predicted, lower)) in self.frozen.rates.iter().enumerate() {
            let target = index % card.targets.len();
            let criterion = &card.targets[target].goal.criterion;
            if let Some(first) = attempts
                .iter()
                .find(|attempt| attempt.is_of(&card.scope.device, subject, criterion))
            {
                pairs.push(Pair {
                    target,
                    subject,
                    result: first.id,
                    measured: first.measurement.gpr,
                    predicted,
                    lower,
                });
                first_attempts.push(*first);
            }
        }
        (pairs, first_attempts)
    }

    fn is_another_models(&self, card: &ModelCard, attempt: &Attempt) -> bool {
        let device = &attempt.measurement.device;
        !card.scope.has_device(device)
            && self
                .frozen
                .flagged_for_devices
                .iter()
                .any(|other| device_key(other) == device_key(device))
    }
}

impl Observed {
    /// A pass with a doubtful date is left out, and a failure never is.
    pub fn counts(&self) -> bool {
        self.is_prospective || self.failure.is_some()
    }

    /// Whether the plan, or every one of its beams, has a result under one of these criteria.
    pub fn is_complete(&self, card: &ModelCard, criteria: &[Criterion]) -> bool {
        let subjects = self.frozen.rates.len() / card.targets.len();
        card.targets.iter().enumerate().any(|(index, target)| {
            criteria.contains(&target.goal.criterion)
                && self
                    .pairs
                    .iter()
                    .filter(|pair| pair.target == index)
                    .count()
                    == subjects
        })
    }

    /// A result of the same day counts only if its time, or its plan's arrival, shows that it came later.
    pub fn is_measured_after(&self, stamp: Stamp) -> bool {
        let is_known_to_be_later =
            self.frozen.stamp.place >= stamp.place || self.measured_at > stamp.at.naive_local();
        self.entered.place > stamp.place && is_known_to_be_later
    }

    pub fn is_missed(&self) -> bool {
        self.failure.is_some() && !self.frozen.flagged
    }

    /// Whether it passed, with a first attempt under a tolerance limit.
    pub fn is_outside_tolerance(&self, card: &ModelCard) -> bool {
        let is_outside = |pair: &Pair| {
            let criterion = card.targets[pair.target].goal.criterion;
            let listed = self
                .frozen
                .criteria
                .iter()
                .find(|listed| listed.criterion == criterion);
            listed.is_some_and(|listed| listed.tolerance_limit().is_missed_by(pair.measured))
        };
        self.action_failure.is_none() && self.pairs.iter().any(is_outside)
    }

    /// In standard deviations of the card's baseline, and positive when it measured worse than predicted.
    ///
    /// It is clipped, so that one mistyped result cannot raise an alarm alone.
    pub fn residual(&self, card: &ModelCard) -> Option<f64> {
        const CLIP: f64 = 3.0;
        let spread = if self.frozen.flagged {
            card.baseline.flagged
        } else {
            card.baseline.cleared
        };
        let residuals: Vec<f64> = self
            .pairs
            .iter()
            .map(|pair| to_root(pair.measured) - to_root(pair.predicted))
            .collect();
        (!residuals.is_empty())
            .then(|| ((stats::mean(&residuals) - spread.mean) / spread.sd).clamp(-CLIP, CLIP))
    }

    /// Each with its target. `plan` is the number that they should share.
    pub fn trials(&self, card: &ModelCard, plan: usize) -> impl Iterator<Item = (usize, Trial)> {
        self.pairs.iter().map(
            move |&Pair {
                      target,
                      measured,
                      predicted,
                      lower,
                      ..
                  }| {
                let median = card.targets[target].median;
                let (flagged, weight) = (self.frozen.flagged, self.weight);
                (
                    target,
                    Trial {
                        plan,
                        measured,
                        predicted,
                        lower,
                        median,
                        risk: None,
                        flagged,
                        weight,
                    },
                )
            },
        )
    }
}

/// At the model's limits. It is weighted, so that a sampled miss counts for those that were not sampled.
pub fn triage(card: &ModelCard, observed: &[&Observed]) -> stats::Triage {
    let mut plans = Vec::new();
    for (number, plan) in observed.iter().enumerate() {
        let margins = plan
            .pairs
            .iter()
            .map(|pair| pair.predicted - card.targets[pair.target].goal.limit.0);
        plans.push(stats::PlanTrial {
            plan: number,
            score: margins.fold(f64::MAX, f64::min),
            failed: plan.failure.is_some(),
            flagged: plan.frozen.flagged,
            weight: plan.weight,
        });
    }
    stats::Triage::of(&plans)
}
