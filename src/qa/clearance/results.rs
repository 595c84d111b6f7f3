//! A plan's results: which of them count, and what they hold against the plan.

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};

use super::decisions::Signature;
use crate::domain::gamma::{ActionLimit, Criterion, Measurement, MeasurementId, Subject};
use crate::domain::names::DeviceName;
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
    /// When it came to count, if that was after its entry: its void was taken back, or it had been
    /// waiting for its plan.
    pub restored: Option<Place>,
    /// It was voided as a set-up error, but that is not accepted: it has no passing repeat, or is
    /// not the machine's first since its last validation.
    pub is_unexcused: bool,
}

/// The limits that judge one result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub action: Option<ActionLimit>,
    /// The limit that a model counts failures by, which may be stricter.
    pub model: Option<ActionLimit>,
}

/// The striking out of a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Void {
    #[serde(flatten)]
    pub signature: Signature,
    #[serde(default)]
    pub kind: VoidKind,
    #[serde(default)]
    pub place: Place,
    /// The numbers of its plan's beams. Results for all of them may replace one for the whole plan.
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

/// What is wrong with a result. The gravest comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// It is under the action limit.
    Failed,
    /// It passes the action limit, but not a model's stricter limit.
    UnderModelLimit,
    /// A failure was voided, and no other result has taken its place.
    VoidedFailure,
    /// A low rate under a criterion that has no limit.
    Unjudged,
}

impl Limits {
    /// The higher of each limit, so that loosening one, or removing a criterion, ends no failure.
    pub fn strictest(self, other: Self) -> Self {
        Self {
            action: higher_limit(self.action, other.action),
            model: higher_limit(self.model, other.model),
        }
    }
}

/// Any limit is higher than none.
fn higher_limit(first: Option<ActionLimit>, second: Option<ActionLimit>) -> Option<ActionLimit> {
    if second > first { second } else { first }
}

impl BadResult {
    fn of(attempt: &Attempt, fault: Fault) -> Self {
        Self {
            fault,
            subject: attempt.measurement.subject,
            criterion: attempt.measurement.criterion,
            gpr: attempt.measurement.gpr,
        }
    }
}

impl Attempt {
    /// The result as a list of voids shows it. None if it is not void.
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

    /// Whether the result stands. A void one does not, except for a failure that was voided as a
    /// set-up error and is not excused.
    pub fn counts(&self) -> bool {
        self.void.is_none() || (self.is_unexcused && self.fails_a_limit())
    }

    pub fn fails_action_limit(&self) -> bool {
        self.limits
            .action
            .is_some_and(|limit| limit.is_failed_by(self.measurement.gpr))
    }

    /// Whether it is under the action limit, or under a model's limit.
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

    pub fn is_of(&self, device: &DeviceName, subject: Subject, criterion: &Criterion) -> bool {
        let measurement = &self.measurement;
        measurement.subject == subject
            && measurement.criterion == *criterion
            && measurement.device == *device
    }

    /// Whether both have the same device, subject and criterion. Their order does not matter.
    pub fn repeats(&self, other: &Self) -> bool {
        self.is_of(
            &other.measurement.device,
            other.measurement.subject,
            &other.measurement.criterion,
        )
    }

    /// Whether it came after the stamp, by both its place and its date. An old result that is typed
    /// in late must not pass for a new one.
    pub fn follows(&self, stamp: Stamp) -> bool {
        self.entered.place > stamp.place && is_dated_from(self.measurement.date, stamp.at)
    }

    /// When it was last entered, voided or restored.
    pub fn last_change(&self) -> Place {
        let voided = self.void.as_ref().map(|void| void.place);
        self.counts_from().max(voided.unwrap_or_default())
    }

    /// The place since which it has counted without a break.
    pub fn counts_from(&self) -> Place {
        self.restored.unwrap_or(self.entered.place)
    }
}

/// Whether a result's date is at this moment or later. A date without a time counts for the whole
/// of its day.
pub fn is_dated_from(date: NaiveDateTime, moment: Moment) -> bool {
    if has_time_of_day(date) {
        date + CLOCK_DIFFERENCE >= moment.naive_local()
    } else {
        date.date() >= moment.date_naive()
    }
}

/// Midnight stands for a date of which only the day is known.
fn has_time_of_day(date: NaiveDateTime) -> bool {
    date.time() != NaiveTime::MIN
}

/// Marks as unexcused the set-up errors among one plan's results that have no passing repeat.
/// Each result's limits must be set by now.
pub fn mark_unrepeated_setup_errors(attempts: &mut [Attempt]) {
    for index in 0..attempts.len() {
        if attempts[index].is_voided_as(VoidKind::SetUp) {
            attempts[index].is_unexcused = !has_passing_repeat(&attempts[index], attempts);
        }
    }
}

fn has_passing_repeat(setup_error: &Attempt, attempts: &[Attempt]) -> bool {
    attempts.iter().any(|repeat| {
        repeat.void.is_none()
            && repeat.repeats(setup_error)
            && repeat.entered.place > setup_error.entered.place
            && !repeat.fails_action_limit()
    })
}

/// The results that count, in the order in which they were measured. Within a day, their times
/// decide if every one has a time, and otherwise the order of entry does.
pub fn in_order_made(attempts: &[Attempt]) -> Vec<&Attempt> {
    let day_of = |attempt: &Attempt| attempt.measurement.date.date();
    let mut counting: Vec<&Attempt> = attempts.iter().filter(|attempt| attempt.counts()).collect();
    counting.sort_by_key(|attempt| (day_of(attempt), attempt.entered.place));

    for same_day in counting.chunk_by_mut(|first, next| day_of(first) == day_of(next)) {
        let all_have_times = same_day
            .iter()
            .all(|attempt| has_time_of_day(attempt.measurement.date));
        if all_have_times {
            same_day.sort_by_key(|attempt| attempt.measurement.date);
        }
    }
    counting
}

/// The voided failures of a plan that no other result has replaced.
pub fn unreplaced_failures(attempts: &[Attempt]) -> Vec<&Attempt> {
    let mut unreplaced = Vec::new();
    for attempt in attempts {
        let is_voided_failure = !attempt.counts() && attempt.fails_a_limit();
        if is_voided_failure && !is_replaced(attempt, attempts) {
            unreplaced.push(attempt);
        }
    }
    unreplaced
}

/// Whether other results stand in for a voided one: for its subject, or for each of its beams.
fn is_replaced(voided: &Attempt, attempts: &[Attempt]) -> bool {
    let has_stand_in = |subject| {
        attempts
            .iter()
            .any(|other| other.measurement.subject.covers(subject) && stands_in_for(other, voided))
    };
    let beams: &[i32] = match &voided.void {
        Some(void) => &void.beams,
        None => &[],
    };
    has_stand_in(voided.measurement.subject) || holds_for_every_beam(beams, has_stand_in)
}

/// False if there are no beams, so that a plan whose beams are unknown never passes for measured.
pub(super) fn holds_for_every_beam(beams: &[i32], holds: impl Fn(Subject) -> bool) -> bool {
    !beams.is_empty() && beams.iter().all(|&number| holds(Subject::Beam(number)))
}

/// Whether `other` tells as much as the voided result would have, leaving their subjects aside.
fn stands_in_for(other: &Attempt, voided: &Attempt) -> bool {
    let new = &other.measurement;
    let old = &voided.measurement;
    if !other.counts() {
        return false;
    }
    if new.criterion == old.criterion {
        return true;
    }

    // A result under another criterion must be entered after the void. The other criteria of the
    // same measurement say nothing about the rate that was struck out.
    let is_since_the_void = voided
        .void
        .as_ref()
        .is_some_and(|void| other.entered.place > void.place);
    // Nor does a looser criterion, unless the rate is the same: then the criterion was mistyped.
    let is_as_telling = new.criterion.is_as_strict_as(&old.criterion) || new.gpr == old.gpr;
    let can_be_judged = other.limits.action.is_some();
    is_since_the_void && is_as_telling && can_be_judged
}

/// What one plan's results hold against it, gravest first.
///
/// `highest_limit` is the highest action limit of its machine.
pub fn bad_results(attempts: &[Attempt], highest_limit: Option<ActionLimit>) -> Vec<BadResult> {
    let mut bad = Vec::new();
    for attempt in attempts.iter().filter(|attempt| attempt.counts()) {
        if attempt.fails_action_limit() {
            bad.push(BadResult::of(attempt, Fault::Failed));
        } else if attempt.fails_a_limit() {
            bad.push(BadResult::of(attempt, Fault::UnderModelLimit));
        } else if is_low(attempt, highest_limit) && !has_judged_result(attempt, attempts) {
            bad.push(BadResult::of(attempt, Fault::Unjudged));
        }
    }
    for attempt in unreplaced_failures(attempts) {
        bad.push(BadResult::of(attempt, Fault::VoidedFailure));
    }
    bad.sort_by_key(|result| result.fault);
    bad
}

/// Whether the rate would fail the highest action limit of its machine.
fn is_low(attempt: &Attempt, highest_limit: Option<ActionLimit>) -> bool {
    highest_limit.is_some_and(|limit| limit.is_failed_by(attempt.measurement.gpr))
}

/// Whether a result with an action limit covers the subject of `attempt`; it may be `attempt`
/// itself. Beside such a result, a low rate under a stricter tolerance is only information.
fn has_judged_result(attempt: &Attempt, attempts: &[Attempt]) -> bool {
    let subject = attempt.measurement.subject;
    attempts.iter().any(|other| {
        other.counts() && other.limits.action.is_some() && other.measurement.subject.covers(subject)
    })
}
