//! A model's first prediction of a plan, beside what was measured afterwards.

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::results::{self, Attempt, Limits};
use super::sampling::Selection;
use crate::domain::clinic::{ClinicCriterion, limit_to_judge};
use crate::domain::digest::Digest;
use crate::domain::gamma::{Criterion, MeasurementId, Subject};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::stats::{self, Trial};
use crate::domain::time::{Place, Stamp};
use crate::learn::model::{ModelCard, to_root};

/// Residuals are clipped to this many standard deviations, so that one mistyped result cannot
/// raise an alarm alone.
const LARGEST_RESIDUAL: f64 = 3.0;

/// A model's first prediction of a plan. It is never revised, so no measurement can influence it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub plan: PlanId,
    #[serde(flatten)]
    pub stamp: Stamp,
    /// Each subject's predicted rate and lower bound, for each of the card's targets in turn.
    pub rates: Vec<(Subject, f64, f64)>,
    /// Whether the model asked for a measurement.
    pub flagged: bool,
    pub unfamiliar: bool,
    /// A hash of the apertures, which a plan's copies share. None from before format 3.
    pub apertures: Option<Digest>,
    /// The machine, as the settings and the model's card name it.
    pub machine: MachineName,
    /// The machine, as the plan names it. This may be an alias.
    pub name_in_plan: MachineName,
    pub planning_system: PlanningSystem,
    /// The machine's criteria at the time. They judge the plan's results, whatever the settings
    /// say later.
    pub criteria: Vec<ClinicCriterion>,
    pub selection: Selection,
    /// The QA devices for which another model flagged the plan. A failure on one of those counts
    /// for that model, and is no miss of this one, unless the device is this model's too.
    pub flagged_for_devices: Vec<DeviceName>,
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
    /// When its first result was entered.
    pub entered: Stamp,
    /// When it was first measured; midnight if only the day is known.
    pub measured_at: NaiveDateTime,
    /// Its first attempts, on the model's device and at the model's level.
    pub pairs: Vec<Pair>,
    /// All its results follow the prediction, by place and by date. Only then can it count in the
    /// model's favour.
    pub is_prospective: bool,
    /// Its first result under the action limit, on whatever device or beam.
    pub action_failure: Option<Failure>,
    /// `action_failure`, or else a first attempt under the model's stricter limit.
    pub failure: Option<Failure>,
    /// The inverse of its chance of having been measured.
    pub weight: f64,
}

/// A predicted rate beside the first attempt to measure it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    /// An index into the card's targets.
    pub target: usize,
    pub subject: Subject,
    pub result: MeasurementId,
    pub measured: f64,
    pub predicted: f64,
    /// The prediction's lower bound.
    pub lower: f64,
}

/// The result by which a plan failed.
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

/// The predictions that have a result, and those results.
#[derive(Default)]
struct Paired<'a> {
    pairs: Vec<Pair>,
    first_attempts: Vec<&'a Attempt>,
}

impl Followed {
    /// Holds each result to the limits of the prediction's time.
    pub fn new(card: &ModelCard, frozen: Frozen, mut attempts: Vec<Attempt>) -> Self {
        for attempt in &mut attempts {
            attempt.limits = limits_at_prediction(card, &frozen, attempt.measurement.criterion);
        }
        attempts.sort_by_key(|attempt| attempt.entered.place);
        results::mark_unrepeated_setup_errors(&mut attempts);
        Self { frozen, attempts }
    }

    pub fn is_measured(&self) -> bool {
        self.attempts.iter().any(Attempt::counts)
    }

    /// The place of its newest fact.
    pub fn last_change(&self) -> Place {
        let changes = self.attempts.iter().map(Attempt::last_change);
        changes.fold(self.frozen.stamp.place, Place::max)
    }

    /// None if its results say nothing about the model. The weight is left at 1.
    pub fn observe(&self, card: &ModelCard) -> Option<Observed> {
        self.observe_first(card, self.attempts.len())
    }

    /// The plan as it stood when only its first `count` results had been entered.
    pub(super) fn observe_first(&self, card: &ModelCard, count: usize) -> Option<Observed> {
        let frozen = &self.frozen;
        let attempts = results::in_order_made(&self.attempts[..count]);
        let entered = first_entered(attempts.iter().copied())?.entered;

        // A prediction proves nothing if a result came before it, or the model trained on the plan.
        let was_known =
            entered.place <= frozen.stamp.place || card.training.plans.contains(&frozen.plan);
        let paired = if was_known {
            Paired::default()
        } else {
            self.pair_with_predictions(card, &attempts)
        };

        let action_failure = self.action_failure(card, &attempts);
        let failure = action_failure.or(failure_of_any_limit(&paired.first_attempts));
        if paired.pairs.is_empty() && failure.is_none() {
            return None;
        }

        let is_prospective =
            !was_known && attempts.iter().all(|attempt| attempt.follows(frozen.stamp));
        Some(Observed {
            frozen: frozen.clone(),
            entered,
            measured_at: attempts.first()?.measurement.date,
            pairs: paired.pairs,
            is_prospective,
            action_failure,
            failure,
            weight: 1.0,
        })
    }

    /// Pairs each prediction with its first attempt on the model's device, if it has one.
    fn pair_with_predictions<'a>(&self, card: &ModelCard, attempts: &[&'a Attempt]) -> Paired<'a> {
        let mut paired = Paired::default();
        for (index, &(subject, predicted, lower)) in self.frozen.rates.iter().enumerate() {
            let target = index % card.targets.len();
            let criterion = &card.targets[target].goal.criterion;
            let first = attempts
                .iter()
                .find(|attempt| attempt.is_of(&card.scope.device, subject, criterion));
            if let Some(&first) = first {
                paired.pairs.push(Pair {
                    target,
                    subject,
                    result: first.id,
                    measured: first.measurement.gpr,
                    predicted,
                    lower,
                });
                paired.first_attempts.push(first);
            }
        }
        paired
    }

    /// The first failure of the action limit to be entered, whatever date it bears and whatever
    /// the device is called. None if that failure already counted when the plan was predicted.
    fn action_failure(&self, card: &ModelCard, attempts: &[&Attempt]) -> Option<Failure> {
        let failing = attempts.iter().copied().filter(|attempt| {
            attempt.fails_action_limit() && !self.belongs_to_another_model(card, attempt)
        });
        let first = first_entered(failing)?;
        if first.counts_from() > self.frozen.stamp.place {
            Some(Failure::of(first))
        } else {
            None
        }
    }

    /// Whether the result is on a device that is not this model's, and for which another model
    /// flagged the plan.
    fn belongs_to_another_model(&self, card: &ModelCard, attempt: &Attempt) -> bool {
        let device = &attempt.measurement.device;
        !card.scope.has_device(device) && self.frozen.flagged_for_devices.contains(device)
    }
}

/// The stricter of the limits in the settings at the time, and those on the model's card.
fn limits_at_prediction(card: &ModelCard, frozen: &Frozen, criterion: Criterion) -> Limits {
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
    in_settings.strictest(on_card)
}

/// The first of these results to be entered that is under the action limit or the model's limit.
fn failure_of_any_limit(attempts: &[&Attempt]) -> Option<Failure> {
    let failing = attempts
        .iter()
        .copied()
        .filter(|attempt| attempt.fails_a_limit());
    first_entered(failing).map(Failure::of)
}

fn first_entered<'a>(attempts: impl Iterator<Item = &'a Attempt>) -> Option<&'a Attempt> {
    attempts.min_by_key(|attempt| attempt.entered.place)
}

impl Observed {
    /// Whether it counts in judging the model. A pass that may have come before the prediction is
    /// left out, but a failure never is.
    pub fn counts(&self) -> bool {
        self.is_prospective || self.failure.is_some()
    }

    /// Whether the plan, or every one of its beams, has a result under one of these criteria.
    pub fn is_complete(&self, card: &ModelCard, criteria: &[Criterion]) -> bool {
        let subject_count = self.frozen.rates.len() / card.targets.len();
        for (index, target) in card.targets.iter().enumerate() {
            let results = self.pairs.iter().filter(|pair| pair.target == index);
            if criteria.contains(&target.goal.criterion) && results.count() == subject_count {
                return true;
            }
        }
        false
    }

    /// Whether it was both entered and measured after the stamp. A result of the same day counts
    /// only if its time, or its plan's arrival, shows that it came later.
    pub fn is_measured_after(&self, stamp: Stamp) -> bool {
        let is_known_to_be_later =
            self.frozen.stamp.place >= stamp.place || self.measured_at > stamp.at.naive_local();
        self.entered.place > stamp.place && is_known_to_be_later
    }

    /// Whether it failed, if only by the model's limit, and the model had not flagged it.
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

    /// How far its results are from their predictions, in standard deviations of the card's
    /// baseline. It is positive when the plan measured worse than predicted, and it is clipped.
    pub fn residual(&self, card: &ModelCard) -> Option<f64> {
        if self.pairs.is_empty() {
            return None;
        }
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
        let standardised = (stats::mean(&residuals) - spread.mean) / spread.sd;
        Some(standardised.clamp(-LARGEST_RESIDUAL, LARGEST_RESIDUAL))
    }

    /// Its pairs as trials, each with the index of its target. `plan` is the number by which the
    /// statistics know that they are of one plan.
    pub fn trials(&self, card: &ModelCard, plan: usize) -> impl Iterator<Item = (usize, Trial)> {
        self.pairs.iter().map(move |pair| {
            let trial = Trial {
                plan,
                measured: pair.measured,
                predicted: pair.predicted,
                lower: pair.lower,
                median: card.targets[pair.target].median,
                risk: None,
                flagged: self.frozen.flagged,
                weight: self.weight,
            };
            (pair.target, trial)
        })
    }
}

/// How well the model told failing plans from passing ones, at its own limits. Plans are weighted,
/// so that a sampled miss counts for those that were not sampled.
pub fn triage(card: &ModelCard, observed: &[&Observed]) -> stats::Triage {
    let mut plans = Vec::new();
    for (number, plan) in observed.iter().enumerate() {
        let margins = plan
            .pairs
            .iter()
            .map(|pair| pair.predicted - card.targets[pair.target].goal.limit.0);
        let smallest_margin = margins.fold(f64::MAX, f64::min);
        plans.push(stats::PlanTrial {
            plan: number,
            score: smallest_margin,
            failed: plan.failure.is_some(),
            flagged: plan.frozen.flagged,
            weight: plan.weight,
        });
    }
    stats::Triage::of(&plans)
}
