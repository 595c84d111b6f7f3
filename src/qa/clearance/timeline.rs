//! The holds that follow from one machine's facts, and where each begins and ends.
//!
//! A hold begins at the fact that raised it, and most end at the next validation. The plans that
//! were cleared since the last good check before it are to be reviewed.

use super::decisions::{Act, Check, CheckKind, Decision, Stop};
use super::deviation::MONTHLY_POINTS;
use super::dossier::Dossier;
use super::holds::{Cause, Hold};
use super::repeats::Repeat;
use super::tally::Tally;
use super::validation::Validation;
use crate::domain::plan::PlanId;
use crate::domain::time::{Place, Stamp};

/// One machine's good checks, oldest first. A good check has passed, and no void has reopened it.
pub(super) struct Timeline<'a> {
    dossier: &'a Dossier<'a>,
    /// Of any kind, with those that the model took over when it was put back.
    pub checks: Vec<Stamp>,
    validations: Vec<(Stamp, &'a Check)>,
    /// The first end-to-end test that passed, even if it is open again. Before it there is nothing
    /// to suspend.
    first_test: Option<Stamp>,
}

/// The last of these checks, oldest first, that is at this place or before it.
pub(super) fn last_up_to(checks: &[Stamp], place: Place) -> Option<Stamp> {
    checks.iter().rfind(|check| check.place <= place).copied()
}

/// The place of the first of these checks, oldest first, that comes after this place.
pub(super) fn first_after<'a>(
    checks: impl IntoIterator<Item = &'a Stamp>,
    place: Place,
) -> Option<Place> {
    let first = checks.into_iter().find(|check| check.place > place)?;
    Some(first.place)
}

impl<'a> Timeline<'a> {
    pub fn of(dossier: &'a Dossier<'a>) -> Self {
        let mut checks: Vec<Stamp> = dossier.good_checks().map(|(stamp, _)| stamp).collect();
        for decision in &dossier.decisions {
            if let Act::Activated { monthly_check, .. } = decision.act {
                checks.extend(monthly_check);
            }
        }
        checks.sort_by_key(|stamp| stamp.place);

        let first_test = dossier
            .checks()
            .find(|(_, check)| check.passed && check.kind == CheckKind::EndToEnd);
        Self {
            dossier,
            checks,
            validations: dossier.validations().collect(),
            first_test: first_test.map(|(stamp, _)| stamp),
        }
    }

    pub fn validation_stamps(&self) -> impl Iterator<Item = &Stamp> {
        self.validations.iter().map(|(stamp, _)| stamp)
    }

    /// The latest validation. A revalidation alone is none: an end-to-end test must come first.
    pub fn validation(&self) -> Option<Validation> {
        let &(stamp, check) = self.validations.last()?;
        if !self.was_tested_by(stamp.place) {
            return None;
        }
        Some(Validation {
            stamp,
            reference_set: check.plans.clone(),
            last_check: *self.checks.last()?,
        })
    }

    /// The latest miss of a plan that could be cleared, if the misses since the last good check
    /// are too many for the next one to pass.
    pub fn failing_since(&self) -> Option<Stamp> {
        let last_check = self.checks.last()?.place;
        let mut tally = Tally::default();
        let mut misses = Vec::new();
        for plan in &self.dossier.observed {
            if let Some(failure) = plan.action_failure
                && failure.stamp.place > last_check
            {
                tally.add(plan.frozen.flagged);
                if !plan.frozen.flagged && plan.frozen.selection.left_to_chance {
                    misses.push(failure.stamp);
                }
            }
        }

        if !tally.has_too_many_misses() {
            return None;
        }
        misses.into_iter().max_by_key(|stamp| stamp.place)
    }

    /// All the machine's holds, those that have ended too. Oldest first.
    pub fn holds(&self) -> Vec<Hold> {
        let mut holds = Vec::new();
        for decision in &self.dossier.decisions {
            holds.extend(self.decided_hold(decision));
        }
        for (cause, since) in self.alarms_of_periods_before(Place::END) {
            holds.push(self.hold(cause, since));
        }
        holds.extend(self.commissioning_holds());
        holds.extend(self.reopened_test_hold());
        holds.extend(self.poor_record_hold());
        holds.sort_by_key(|hold| hold.since.place);
        holds
    }

    /// Whether an end-to-end test had passed by this place.
    fn was_tested_by(&self, place: Place) -> bool {
        self.first_test.is_some_and(|test| test.place <= place)
    }

    /// The last good check up to this place or, if there is none, the first end-to-end test.
    fn check_before(&self, place: Place) -> Option<Stamp> {
        last_up_to(&self.checks, place).or(self.first_test)
    }

    fn check_after(&self, place: Place) -> Option<Place> {
        first_after(&self.checks, place)
    }

    fn validation_after(&self, place: Place) -> Option<Place> {
        first_after(self.validation_stamps(), place)
    }

    /// A hold that lasts until the next validation.
    fn hold(&self, cause: Cause, since: Stamp) -> Hold {
        Hold {
            last_good_check: self.check_before(since.place),
            ended: self.validation_after(since.place),
            ..Hold::new(cause, since)
        }
    }

    /// The same, with the name and the words of the person who signed the decision.
    fn signed_hold(&self, cause: Cause, decision: &Decision) -> Hold {
        let signature = &decision.signature;
        Hold {
            recorded: Some((signature.by.clone(), signature.why.clone())),
            ..self.hold(cause, decision.stamp())
        }
    }

    /// The hold that a decision raises, if any.
    fn decided_hold(&self, decision: &Decision) -> Option<Hold> {
        let since = decision.stamp();
        let was_tested = self.was_tested_by(since.place);
        match &decision.act {
            Act::Event(changed) if was_tested => {
                Some(self.signed_hold(Cause::Event(changed.clone()), decision))
            }
            Act::Suspended { stop, .. } => Some(self.suspension_hold(*stop, decision)),
            Act::Checked(check) if was_tested && self.still_fails(check) => {
                Some(self.hold(Cause::CheckFailed(check.kind), since))
            }
            Act::Lapsed { due, after, .. } => Some(self.lapse_hold(*due, *after, since)),
            Act::Doubted { from, until } => Some(review_only_hold(*from, *until, since)),
            _ => None,
        }
    }

    fn suspension_hold(&self, stop: Stop, decision: &Decision) -> Hold {
        match stop {
            Stop::ByHand => self.signed_hold(Cause::ByHand, decision),
            Stop::BeforeUpgrade => self.signed_hold(Cause::BeforeUpgrade, decision),
            Stop::DailyCheck { last_passed } => {
                let finding = decision.signature.why.clone();
                let mut hold = self.hold(Cause::DailyCheck(finding), decision.stamp());
                // Plans that were cleared before the daily check last passed are not in doubt.
                if let Some(check) = &mut hold.last_good_check {
                    check.place = check.place.max(last_passed);
                }
                hold
            }
        }
    }

    /// The hold for an overdue check. Any good check after the one that `ran_out` ends a monthly
    /// lapse, but only a validation ends a yearly one.
    fn lapse_hold(&self, due: CheckKind, ran_out: Place, since: Stamp) -> Hold {
        if due == CheckKind::Monthly {
            Hold {
                ended: self.check_after(ran_out),
                ..self.hold(Cause::MonthlyOverdue, since)
            }
        } else {
            Hold {
                ended: self.validation_after(ran_out),
                ..self.hold(Cause::YearlyOverdue, since)
            }
        }
    }

    /// Whether a check that failed would fail still, now that some of its results may be void.
    ///
    /// A failed end-to-end test holds nothing: the machine simply does not go live.
    fn still_fails(&self, check: &Check) -> bool {
        if check.passed || check.kind == CheckKind::EndToEnd {
            return false;
        }
        let misses = check.missed.iter().filter(|&&id| self.is_still_a_miss(id));
        let tally = Tally {
            caught: check.caught,
            missed: misses.count(),
        };
        let is_still_shifted = check.was_shifted && self.dossier.reopening_of(check).is_none();
        tally.has_too_many_misses() || is_still_shifted
    }

    fn is_still_a_miss(&self, id: PlanId) -> bool {
        let Some(plan) = self
            .dossier
            .plans
            .iter()
            .find(|plan| plan.frozen.plan == id)
        else {
            // The plan is an earlier model's. Its results are not at hand, so the miss stands.
            return true;
        };
        plan.attempts
            .iter()
            .any(|attempt| attempt.counts() && attempt.fails_action_limit())
    }

    /// The alarms that results raise by themselves, in the periods that begin before `end`. From
    /// each validation to the next, these are the first drift and the first reference plan that
    /// changed.
    pub fn alarms_of_periods_before(&self, end: Place) -> Vec<(Cause, Stamp)> {
        if self.first_test.is_none() {
            return Vec::new();
        }
        let (mut alarms, start) = match self.dossier.earlier {
            Some(earlier) => (earlier.alarms.clone(), earlier.validated_from),
            None => Default::default(),
        };

        let steps = self.dossier.steps();
        for (validated, check) in &self.validations {
            let from = validated.place;
            if !(start..end).contains(&from) || !self.was_tested_by(from) {
                continue;
            }
            let until = self.validation_after(from).unwrap_or(Place::END);
            if let Some((drift, since)) = steps.charts(from, until).drift() {
                alarms.push((Cause::Drift(drift), since));
            }
            alarms.extend(self.changed_reference_plan(&check.plans, from, until));
        }
        alarms
    }

    /// The first repeat that is too far off. A month runs from one good check to the next, and its
    /// repeats are compared with the last results from before it.
    fn changed_reference_plan(
        &self,
        reference_set: &[PlanId],
        from: Place,
        until: Place,
    ) -> Option<(Cause, Stamp)> {
        for check in &self.checks {
            let month_start = check.place;
            if !(from..until).contains(&month_start) {
                continue;
            }
            let month_end = self.check_after(month_start).unwrap_or(Place::END);
            for repeat in Repeat::all(self.dossier, reference_set, month_start, month_end) {
                if repeat.comparison.exceeds(MONTHLY_POINTS) {
                    let cause = Cause::ReferencePlanChanged(repeat.comparison);
                    return Some((cause, repeat.attempt.entered));
                }
            }
        }
        None
    }

    /// A model that falls short at a commissioning after it went live is held until it passes one.
    fn commissioning_holds(&self) -> Vec<Hold> {
        let mut holds: Vec<Hold> = Vec::new();
        for decision in &self.dossier.decisions {
            let Act::Commissioned { approval, .. } = &decision.act else {
                continue;
            };
            let passed = !approval.deciding.is_empty();
            let open_hold = holds.last_mut().filter(|hold| hold.ended.is_none());
            match open_hold {
                Some(hold) if passed => hold.ended = Some(decision.place),
                None if !passed && self.was_tested_by(decision.place) => holds.push(Hold {
                    ended: None,
                    ..self.hold(Cause::NotCommissioned, decision.stamp())
                }),
                _ => {}
            }
        }
        holds
    }

    /// The hold for a machine that is left without a validation, because a result that its latest
    /// one rested on is void.
    fn reopened_test_hold(&self) -> Option<Hold> {
        if self.validation().is_some() {
            return None;
        }
        let (tested, check) = self
            .dossier
            .checks()
            .rfind(|(_, check)| check.passed && check.kind.is_validation())?;
        if !self.was_tested_by(tested.place) {
            return None;
        }
        let since = self.dossier.reopening_of(check)?;
        Some(Hold {
            last_good_check: Some(tested),
            ..Hold::new(Cause::TestReopened, since)
        })
    }

    /// The hold for a machine on which the model has missed too many failures. It dates from the
    /// latest commissioning, which gave most of that record.
    fn poor_record_hold(&self) -> Option<Hold> {
        let tally = self.dossier.poor_record()?;
        let commissioning = self
            .dossier
            .decisions
            .iter()
            .rfind(|decision| matches!(decision.act, Act::Commissioned { .. }))?;
        Some(Hold {
            last_good_check: self.checks.last().copied(),
            ..Hold::new(Cause::PoorRecord(tally), commissioning.stamp())
        })
    }
}

/// A hold that has ended already. It serves only to keep under review the plans that were cleared
/// from `from` to `until`, both included.
fn review_only_hold(from: Place, until: Place, since: Stamp) -> Hold {
    Hold {
        last_good_check: Some(Stamp {
            place: from,
            at: since.at,
        }),
        ended: Some(Place(until.0 + 1)),
        ..Hold::new(Cause::BeforeUpgrade, since)
    }
}
