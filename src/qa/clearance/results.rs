//! A plan's results: which of them count, and what they hold against the plan.

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};

use super::decisions::Signature;
use crate::domain::gamma::{
    ActionLimit, Criterion, Measurement, MeasurementId, Subject, device_key,
};
use crate::domain::time::{Moment, Place, Stamp};
use crate::domain::voids::{VoidKind, VoidedResult};

/// A QA computer's clock and ours may differ by this much.
const CLOCK_DIFFERENCE: TimeDelta = TimeDelta::minutes(10);

/// A result, and all that has become of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    pub id: MeasurementId,
    pub measurement: Measurement,
    pub entered: Stamp,
    pub limits: Limits,
    pub void: Option<Void>,
    /// When it came to count, if that was after its entry: its void was taken back, or it had been waiting.
    pub restored: Option<Place>,
    /// It was voided as a set-up error, but that is not accepted: it has no passing repeat, or is one too many.
    pub is_unexcused: bool,
}

/// The limits that judge one result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub action: Option<ActionLimit>,
    /// The limit that a model counts failures by, which may be stricter.
    pub model: Option<ActionLimit>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Void {
    #[serde(flatten)]
    pub signature: Signature,
    #[serde(default)]
    pub kind: VoidKind,
    #[serde(default)]
    pub place: Place,
    /// The numbers of its plan's beams, whose results together may take the place of a whole plan's.
    #[serde(default)]
    pub beams: Vec<i32>,
}

/// A result that keeps a plan from being cleared.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct BadResult {
    pub fault: Fault,
    #[serde(rename = "beam_number")]
    pub subject: Subject,
    pub criterion: Criterion,
    pub gpr: f64,
}

/// The gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Failed,
    UnderModelLimit,
    /// A failure was voided, and no other result has taken its place.
    VoidedFailure,
    /// A low rate under a criterion that has no limit.
    Unjudged,
}

impl Limits {
    /// So that loosening a limit, or removing a criterion, ends no failure.
    pub fn strictest(self, other: Self) -> Self {
        let higher = |a: Option<ActionLimit>, b: Option<ActionLimit>| if b > a { b } else { a };
        Self {
            action: higher(self.action, other.action),
            model: higher(self.model, other.model),
        }
    }
}

impl Attempt {
    /// None if it is not void.
    pub fn as_voided(&self) -> Option<VoidedResult> {
        let void = self.void.as_ref()?;
        Some(VoidedResult {
            plan: self.measurement.plan,
            criterion: self.measurement.criterion,
            gpr: self.measurement.gpr,
            has_failed: self.fails_a_limit(),
            kind: void.kind,
            by: void.signature.by.clone(),
            on: void.signature.at.date_naive(),
            why: void.signature.why.clone(),
        })
    }

    /// A failure that is put down to the set-up goes on counting until that is accepted.
    pub fn counts(&self) -> bool {
        self.void.is_none() || (self.is_unexcused && self.fails_a_limit())
    }

    pub fn fails_action_limit(&self) -> bool {
        self.limits
            .action
            .is_some_and(|limit| limit.is_failed_by(self.measurement.gpr))
    }

    pub fn fails_a_limit(&self) -> bool {
        self.fails_action_limit()
            || self
                .limits
                .model
                .is_some_and(|limit| limit.is_failed_by(self.measurement.gpr))
    }

    pub fn is_voided_as(&self, kind: VoidKind) -> bool {
        self.void.as_ref().is_some_and(|void| void.kind == kind)
    }

    pub fn is_of(&self, device: &str, subject: Subject, criterion: &Criterion) -> bool {
        let measurement = &self.measurement;
        measurement.subject == subject
            && measurement.criterion == *criterion
            && device_key(&measurement.device) == device_key(device)
    }

    pub fn repeats(&self, other: &Self) -> bool {
        self.is_of(
            &other.measurement.device,
            other.measurement.subject,
            &other.measurement.criterion,
        )
    }

    /// By both its place and its date, so that an old result typed in late does not pass for a new one.
    pub fn follows(&self, stamp: Stamp) -> bool {
        self.entered.place > stamp.place && is_dated_from(self.measurement.date, stamp.at)
    }

    /// From where on it has counted without a break.
    pub fn counts_from(&self) -> Place {
        self.restored.unwrap_or(self.entered.place)
    }
}

/// A date without a time counts for the whole of its day.
pub fn is_dated_from(date: NaiveDateTime, moment: Moment) -> bool {
    if date.time() == NaiveTime::MIN {
        date.date() >= moment.date_naive()
    } else {
        date + CLOCK_DIFFERENCE >= moment.naive_local()
    }
}

/// Marks the set-up errors among one plan's results that have no passing repeat. The limits must be set.
pub fn mark_unrepeated_setup_errors(attempts: &mut [Attempt]) {
    for index in 0..attempts.len() {
        let attempt = &attempts[index];
        if !attempt.is_voided_as(VoidKind::SetUp) {
            continue;
        }
        let is_passing_repeat = |repeat: &Attempt| {
            repeat.void.is_none()
                && repeat.repeats(attempt)
                && repeat.entered.place > attempt.entered.place
                && !repeat.fails_action_limit()
        };
        attempts[index].is_unexcused = !attempts.iter().any(is_passing_repeat);
    }
}

/// Those that count, in the order in which they were made. Within a day, times decide only if every result has one.
pub fn in_order_made(attempts: &[Attempt]) -> Vec<&Attempt> {
    let mut counting: Vec<&Attempt> = attempts.iter().filter(|attempt| attempt.counts()).collect();
    counting.sort_by_key(|attempt| (attempt.measurement.date.date(), attempt.entered.place));
    for day in counting.chunk_by_mut(|a, b| a.measurement.date.date() == b.measurement.date.date())
    {
        if day
            .iter()
            .all(|attempt| attempt.measurement.date.time() != NaiveTime::MIN)
        {
            day.sort_by_key(|attempt| attempt.measurement.date);
        }
    }
    counting
}

/// The voided failures of a plan that no other result has replaced.
pub fn unreplaced_failures(attempts: &[Attempt]) -> Vec<&Attempt> {
    let is_replaced = |voided: &Attempt| {
        let has_result = |subject| {
            attempts.iter().any(|other| {
                other.measurement.subject.covers(subject) && stands_in_for(other, voided)
            })
        };
        let beams = voided.void.as_ref().map_or(&[][..], |void| &void.beams);
        has_result(voided.measurement.subject)
            || (!beams.is_empty()
                && beams
                    .iter()
                    .all(|&number| has_result(Subject::Beam(number))))
    };
    attempts
        .iter()
        .filter(|attempt| !attempt.counts() && attempt.fails_a_limit() && !is_replaced(attempt))
        .collect()
}

/// The other criteria of the same measurement say nothing about the rate that was struck out, nor does a looser one.
fn stands_in_for(other: &Attempt, voided: &Attempt) -> bool {
    let (new, old) = (&other.measurement, &voided.measurement);
    let is_since_the_void = voided
        .void
        .as_ref()
        .is_some_and(|void| other.entered.place > void.place);
    // With the same rate, it was the criterion that was mistyped.
    let is_as_telling = new.criterion.is_as_strict_as(&old.criterion) || new.gpr == old.gpr;
    other.counts()
        && (new.criterion == old.criterion
            || (is_since_the_void && is_as_telling && other.limits.action.is_some()))
}

/// What one plan's results hold against it, gravest first. `highest_limit` is the highest action limit of its machine.
pub fn bad_results(attempts: &[Attempt], highest_limit: Option<ActionLimit>) -> Vec<BadResult> {
    let mut bad = Vec::new();
    let mut add = |fault: Fault, attempt: &Attempt| {
        let Measurement {
            subject,
            criterion,
            gpr,
            ..
        } = attempt.measurement;
        bad.push(BadResult {
            fault,
            subject,
            criterion,
            gpr,
        });
    };
    for attempt in attempts.iter().filter(|attempt| attempt.counts()) {
        if attempt.fails_action_limit() {
            add(Fault::Failed, attempt);
        } else if attempt.fails_a_limit() {
            add(Fault::UnderModelLimit, attempt);
        } else if is_low_and_unjudged(attempt, attempts, highest_limit) {
            add(Fault::Unjudged, attempt);
        }
    }
    for attempt in unreplaced_failures(attempts) {
        add(Fault::VoidedFailure, attempt);
    }
    bad.sort_by_key(|result| result.fault);
    bad
}

/// Beside a result that can be judged, one under a stricter tolerance is only information.
fn is_low_and_unjudged(
    attempt: &Attempt,
    all: &[Attempt],
    highest_limit: Option<ActionLimit>,
) -> bool {
    let judges_it = |other: &Attempt| {
        other.counts()
            && other.limits.action.is_some()
            && other
                .measurement
                .subject
                .covers(attempt.measurement.subject)
    };
    highest_limit.is_some_and(|limit| limit.is_failed_by(attempt.measurement.gpr))
        && !all.iter().any(judges_it)
}
