//! Routine QA of a model: frozen predictions beside later measurements, and the checks made on them.

mod charts;
mod checks;
mod sampling;

use std::collections::BTreeMap;

use chrono::NaiveTime;
use serde::{Deserialize, Serialize};

use crate::{
    assess::{Assessment, Opinion},
    gamma::{Criterion, Measurement, Subject, device_key},
    model::{ModelCard, to_root},
    plan::{PlanId, PlanningSystem},
    stats::{self, Trial},
    time::Moment,
};
pub use charts::*;
pub use checks::*;
pub use sampling::{Sampling, Selection};

/// A model's first word on a plan. It is never revised, so that it cannot learn of the measurement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub plan: PlanId,
    pub at: Moment,
    /// Each subject's predicted rate and lower bound, for each of the card's targets in turn.
    pub rates: Vec<(Subject, f64, f64)>,
    pub flagged: bool,
    pub unfamiliar: bool,
    pub machine: String,
    pub planning_system: PlanningSystem,
}

/// A measurement that has not been voided, and when it was entered.
#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    pub measurement: Measurement,
    pub recorded_at: Moment,
}

/// A plan that a model has predicted, and all that has become of it.
#[derive(Debug, Clone)]
pub struct Followed {
    pub frozen: Frozen,
    pub selection: Selection,
    /// In the order in which they were made.
    pub attempts: Vec<Attempt>,
}

/// A plan that was predicted first and measured afterwards.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub frozen: Frozen,
    pub recorded_at: Moment,
    /// Midnight if only the day is known.
    pub measured_at: chrono::NaiveDateTime,
    pub pairs: Vec<Pair>,
    /// The inverse of its chance of having been measured.
    pub weight: f64,
    /// The chance that it would have had, had the model cleared it.
    pub chance_if_cleared: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub target: usize,
    pub subject: Subject,
    pub measured: f64,
    pub predicted: f64,
    pub lower: f64,
}

impl Frozen {
    pub fn of(assessment: &Assessment, opinion: &Opinion) -> Option<Self> {
        let predictions = assessment.predictions.iter().filter(|prediction| prediction.model == opinion.model);
        Some(Self {
            plan: assessment.id,
            at: assessment.assessed_at,
            rates: predictions.map(|prediction| (prediction.subject, prediction.gpr, prediction.lower)).collect(),
            flagged: opinion.flagged,
            unfamiliar: opinion.unfamiliar,
            machine: assessment.machine.clone()?,
            planning_system: assessment.planning_system.clone()?,
        })
    }
}

/// Takes a plan's attempts in the order of entry. Within a day, times decide only if every attempt has one.
pub fn in_order_made(mut attempts: Vec<Attempt>) -> Vec<Attempt> {
    attempts.sort_by_key(|attempt| attempt.measurement.date.date());
    for day in attempts.chunk_by_mut(|a, b| a.measurement.date.date() == b.measurement.date.date()) {
        if day.iter().all(|attempt| attempt.measurement.date.time() != NaiveTime::MIN) {
            day.sort_by_key(|attempt| attempt.measurement.date);
        }
    }
    attempts
}

impl Attempt {
    pub fn is_of(&self, device: &str, subject: Subject, criterion: &Criterion) -> bool {
        let own = &self.measurement;
        own.subject == subject && own.criterion == *criterion && device_key(&own.device) == device_key(device)
    }

    pub fn repeats(&self, other: &Self) -> bool {
        self.is_of(&other.measurement.device, other.measurement.subject, &other.measurement.criterion)
    }

    /// Both entered and made after `moment`, so that an old result typed in late does not pass for a new one.
    pub fn is_after(&self, moment: Moment) -> bool {
        let made = self.measurement.date;
        // A QA computer's clock and ours may differ by a few minutes.
        let made_after = made.time() == NaiveTime::MIN || made + chrono::TimeDelta::minutes(10) >= moment.naive_local();
        self.recorded_at > moment && made.date() >= moment.date_naive() && made_after
    }
}

/// The plans that test the model, in the order in which their results came in.
pub fn observe(card: &ModelCard, followed: &[Followed]) -> Vec<Observed> {
    let sampling = Sampling::of(followed.iter().map(|plan| (plan.selection, !plan.attempts.is_empty())));
    let observed = |plan: &Followed| {
        let Followed { frozen, selection, attempts } = plan;
        if card.training.plans.contains(&frozen.plan) || !attempts.iter().all(|attempt| attempt.is_after(frozen.at)) {
            return None;
        }
        let targets = card.targets.iter().enumerate().cycle();
        let with_first_attempt =
            frozen.rates.iter().zip(targets).filter_map(|(&(subject, predicted, lower), (target, own))| {
                let first =
                    attempts.iter().find(|attempt| attempt.is_of(&card.scope.device, subject, &own.goal.criterion))?;
                Some((Pair { target, subject, measured: first.measurement.gpr, predicted, lower }, first))
            });
        let (pairs, firsts): (Vec<Pair>, Vec<&Attempt>) = with_first_attempt.unzip();
        Some(Observed {
            frozen: frozen.clone(),
            recorded_at: firsts.iter().map(|attempt| attempt.recorded_at).min()?,
            measured_at: firsts.iter().map(|attempt| attempt.measurement.date).min()?,
            pairs,
            weight: sampling.weight(*selection),
            chance_if_cleared: sampling.chance_if_cleared(*selection),
        })
    };
    let mut observed: Vec<Observed> = followed.iter().filter_map(observed).collect();
    observed.sort_by_key(|plan| (plan.recorded_at, plan.measured_at.date(), plan.frozen.at));
    observed
}

impl Observed {
    /// A result of the same day counts only if its time, or its plan's arrival, shows that it came later.
    pub fn is_after(&self, moment: Moment) -> bool {
        self.recorded_at > moment && (self.frozen.at > moment || self.measured_at > moment.naive_local())
    }

    pub fn has_failed(&self, card: &ModelCard) -> bool {
        self.pairs.iter().any(|pair| card.targets[pair.target].goal.limit.is_failed_by(pair.measured))
    }

    pub fn is_missed(&self, card: &ModelCard) -> bool {
        self.has_failed(card) && !self.frozen.flagged
    }

    /// In standard deviations of the card's baseline; positive when it measured worse than predicted.
    pub fn residual(&self, card: &ModelCard) -> f64 {
        let spread = if self.frozen.flagged { card.baseline.flagged } else { card.baseline.cleared };
        let residuals: Vec<f64> =
            self.pairs.iter().map(|pair| to_root(pair.measured) - to_root(pair.predicted)).collect();
        (stats::mean(&residuals) - spread.mean) / spread.sd
    }

    /// Each with its target. `plan` is the number that they should share.
    pub fn trials(&self, card: &ModelCard, plan: usize) -> impl Iterator<Item = (usize, Trial)> {
        self.pairs.iter().map(move |&Pair { target, measured, predicted, lower, .. }| {
            let median = card.targets[target].median;
            (
                target,
                Trial {
                    plan,
                    measured,
                    predicted,
                    lower,
                    median,
                    risk: None,
                    flagged: self.frozen.flagged,
                    weight: self.weight,
                },
            )
        })
    }
}

/// A failure is a plan below its limit on any criterion. Weighted, so that a sampled miss counts for those not sampled.
pub fn triage(card: &ModelCard, observed: &[&Observed]) -> stats::Triage {
    let plan = |(plan, observed): (usize, &&Observed)| {
        let margins = observed.pairs.iter().map(|pair| pair.predicted - card.targets[pair.target].goal.limit.0);
        stats::PlanTrial {
            plan,
            score: margins.fold(f64::MAX, f64::min),
            failed: observed.has_failed(card),
            flagged: observed.frozen.flagged,
            weight: observed.weight,
        }
    };
    stats::Triage::of(&observed.iter().enumerate().map(plan).collect::<Vec<_>>())
}

pub fn by_planning_system<'a>(observed: &[&'a Observed]) -> BTreeMap<&'a PlanningSystem, Vec<&'a Observed>> {
    let mut systems = BTreeMap::<_, Vec<_>>::new();
    observed.iter().for_each(|&plan| systems.entry(&plan.frozen.planning_system).or_default().push(plan));
    systems
}
