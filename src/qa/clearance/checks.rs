//! One rule of evidence, for the end-to-end test, the monthly check and revalidation. Each judges one machine.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::decisions::{Check, CheckKind, Page};
pub use super::dossier::MONTHLY_POINTS;
use super::dossier::{Deviation, Dossier, Tally};
use super::holds::{Cause, WayBack};
use super::observation::{Failure, Observed};
use super::results::{self};
use super::standing::Standing;
use crate::domain::clinic::MachineName;
use crate::domain::digest::Digest;
use crate::domain::gamma::{Criterion, MeasurementId};
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::stats;
use crate::domain::time::{Moment, Place, Stamp};
use crate::domain::voids::{VoidKind, VoidedResult};

pub const VALIDATION_PLANS: usize = 20;
pub const MONTHLY_PLANS: usize = 3;
pub const END_TO_END_POINTS: f64 = 3.0;
/// In standard deviations; about 2.7 standard errors of the mean of 20 plans.
pub const LARGEST_SHIFT: f64 = 0.6;
/// A validation starts a month, so like a monthly check it takes three plans that are no older than this.
pub const RECENT: TimeDelta = TimeDelta::days(45);

pub struct Request {
    pub kind: CheckKind,
    pub now: Moment,
    /// Whether the physicist gave a reason. It excuses single misses and deviations, never missing plans.
    pub has_reason: bool,
    /// The waiting results that fail, each with a plan that it might be of.
    pub waiting_failures: Vec<(Digest, PlanId)>,
}

/// All that a check found on one machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub kind: CheckKind,
    pub machine: MachineName,
    /// Empty if it passes.
    pub shortfalls: Vec<Shortfall>,
    /// The new plans that are its evidence.
    pub plans: Vec<PlanId>,
    /// Their predictions, under the deciding criteria, beside their results.
    pub predictions: Vec<Deviation>,
    /// Their mean residual in standard deviations; positive when they measure worse than predicted.
    pub shift: Option<f64>,
    /// The reference plans' new results beside those of the time before.
    pub repeats: Vec<Deviation>,
    /// How many reference plans were measured again in full.
    pub remeasured: usize,
    /// At the action limit, over all plans of the check's period.
    pub tally: Tally,
    pub misses: Vec<(PlanId, Failure)>,
    /// The period's plans that passed, but under a tolerance limit.
    pub outside_tolerance: usize,
    pub voids: Vec<VoidedResult>,
    pub new_systems: Vec<(PlanningSystem, Admission)>,
    rests_on: Vec<MeasurementId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    TooFewPlans {
        has: usize,
        needs: usize,
        /// Left out, since their results are dated before the prediction.
        dated_too_early: usize,
        /// Left out, since a beam or the deciding criterion lacks a result.
        incomplete: usize,
        /// Left out, since another plan has the same apertures.
        copies: usize,
    },
    NothingRecent,
    TooFewReferencePlans,
    /// Unflagged plans whose failures were voided, and that have had no result since.
    VoidedMisses(Vec<PlanId>),
    /// Waiting results that may be failures of unflagged plans.
    WaitingFailures(Vec<Digest>),
    MissNeedsReason,
    DeviationsNeedReason,
    TooManyMisses,
    Shifted,
    /// Something that this check cannot lift.
    Held(Cause),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// Nothing is decided, and nothing is recorded.
    Incomplete,
    Failed,
}

/// Whether a new version of the planning system joins the scope.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Admission {
    Joins,
    Shifted,
    TooFewPlans(usize),
}

/// Where a check starts to look.
struct Period {
    /// Its evidence is measured after each of these, and predicted after the machine's last event.
    evidence_after: Vec<Stamp>,
    /// Failures count from here on, on whatever plan.
    failures_after: Place,
}

pub fn judge(dossier: &Dossier, standing: &Standing, request: &Request) -> Findings {
    let period = Period::of(dossier, standing, request);
    let mut findings = Findings {
        kind: request.kind,
        machine: dossier.name.clone(),
        shortfalls: Vec::new(),
        plans: Vec::new(),
        predictions: Vec::new(),
        shift: None,
        repeats: Vec::new(),
        remeasured: 0,
        tally: Tally::default(),
        misses: Vec::new(),
        outside_tolerance: 0,
        voids: Vec::new(),
        new_systems: Vec::new(),
        rests_on: Vec::new(),
    };
    findings.heed_holds(standing);
    findings.weigh_new_plans(dossier, &period, request);
    if request.kind == CheckKind::Monthly {
        findings.weigh_reference_plans(dossier, standing);
    }
    if request.kind == CheckKind::Monthly {
        findings.take_over_misses(dossier, standing);
    }
    findings.count_failures(dossier, &period, request);
    findings.heed_waiting_failures(dossier, request);
    findings
}

impl Period {
    fn of(dossier: &Dossier, standing: &Standing, request: &Request) -> Self {
        let suspensions = || {
            standing
                .holds
                .iter()
                .filter(|hold| hold.cause.way_back() == WayBack::Revalidate)
        };
        let last_check = dossier.good_checks().next_back().map(|(stamp, _)| stamp);
        // The first suspension counts, so that a second one does not set the count back.
        let first_suspension = suspensions()
            .find(|hold| hold.is_dated())
            .map(|hold| hold.since);
        let evidence_after = match request.kind {
            CheckKind::Monthly => last_check,
            CheckKind::EndToEnd => first_suspension,
            CheckKind::Revalidation => {
                first_suspension.or(dossier.validations().next_back().map(|(stamp, _)| stamp))
            }
        };
        // A check that is merely overdue has not looked at the misses since the last one.
        let suspended = suspensions()
            .find(|hold| !hold.cause.is_overdue_check())
            .map(|hold| hold.since);
        let suspended = suspended.filter(|_| request.kind.is_validation());
        let another_was_stopped = standing
            .other_models
            .doubted_since
            .filter(|_| request.kind == CheckKind::EndToEnd);
        let starts = [
            last_check,
            suspended,
            dossier.last_event(),
            another_was_stopped,
        ];
        let fell = last_fall_of_a_reference_plan(dossier, standing)
            .filter(|_| request.kind.is_validation());
        Self {
            evidence_after: evidence_after
                .into_iter()
                .chain(another_was_stopped)
                .chain(fell)
                .collect(),
            failures_after: starts
                .into_iter()
                .flatten()
                .map(|stamp| stamp.place)
                .max()
                .unwrap_or_default(),
        }
    }
}

/// Plans that were measured before it do not show how the machine is now, even if it was suspended already.
fn last_fall_of_a_reference_plan(dossier: &Dossier, standing: &Standing) -> Option<Stamp> {
    let validation = standing.validation.as_ref()?;
    let repeats = dossier.repeats(
        &validation.reference_set,
        validation.last_check.place,
        Place::END,
    );
    let has_fallen =
        |rates: &Deviation| rates.measured < rates.expected && rates.exceeds(MONTHLY_POINTS);
    repeats
        .iter()
        .rfind(|repeat| has_fallen(&repeat.comparison))
        .map(|repeat| repeat.attempt.entered)
}

impl Findings {
    fn heed_holds(&mut self, standing: &Standing) {
        for hold in &standing.holds {
            let stands_in_the_way = match hold.cause.way_back() {
                WayBack::Revalidate | WayBack::EndToEndTest => self.kind == CheckKind::Monthly,
                WayBack::MonthlyCheck | WayBack::SetClock => false,
                // The machine can be checked meanwhile, but it cannot go live.
                WayBack::Commission | WayBack::MendSettings => self.kind == CheckKind::EndToEnd,
                WayBack::MendOrRetrain | WayBack::RestoreModel => true,
            };
            if stands_in_the_way {
                self.shortfalls.push(Shortfall::Held(hold.cause.clone()));
            }
        }
    }

    fn weigh_new_plans(&mut self, dossier: &Dossier, period: &Period, request: &Request) {
        let needs = if self.kind == CheckKind::Monthly {
            MONTHLY_PLANS
        } else {
            VALIDATION_PLANS
        };
        let candidates = Candidates::of(dossier, &period.evidence_after);
        let evidence = latest(&candidates.usable, needs);
        self.take_as_evidence(dossier, evidence);
        if evidence.len() < needs {
            let Candidates {
                dated_too_early,
                incomplete,
                copies,
                ..
            } = candidates;
            self.shortfalls.push(Shortfall::TooFewPlans {
                has: evidence.len(),
                needs,
                dated_too_early,
                incomplete,
                copies,
            });
            return;
        }
        let recent = evidence
            .iter()
            .filter(|plan| request.now.naive_local() - plan.measured_at <= RECENT);
        if recent.count() < MONTHLY_PLANS {
            self.shortfalls.push(Shortfall::NothingRecent);
        }
        if self.kind.is_validation() {
            self.weigh_residuals(dossier, evidence, request);
            self.admit_new_systems(dossier, &candidates.usable);
        }
    }

    fn take_as_evidence(&mut self, dossier: &Dossier, evidence: &[&Observed]) {
        let criteria = telling_criteria(dossier);
        for plan in evidence {
            self.plans.push(plan.frozen.plan);
            for pair in &plan.pairs {
                self.rests_on.push(pair.result);
                let criterion = dossier.card.targets[pair.target].goal.criterion;
                if criteria.contains(&criterion) {
                    self.predictions.push(Deviation {
                        plan: plan.frozen.plan,
                        subject: pair.subject,
                        criterion,
                        expected: pair.predicted,
                        measured: pair.measured,
                    });
                }
            }
        }
    }

    fn weigh_residuals(&mut self, dossier: &Dossier, evidence: &[&Observed], request: &Request) {
        let shift = shift(dossier, evidence);
        self.shift = Some(shift);
        let is_going_live = self.kind == CheckKind::EndToEnd;
        // A model that is too gloomy clears nothing wrongly, so it may go live on a physicist's word.
        let is_excusable = is_going_live && shift < 0.0;
        if shift.abs() > LARGEST_SHIFT && !is_excusable {
            self.shortfalls.push(Shortfall::Shifted);
        }
        let deviates = self.deviations().next().is_some() || shift < -LARGEST_SHIFT;
        if is_going_live && deviates && !request.has_reason {
            self.shortfalls.push(Shortfall::DeviationsNeedReason);
        }
    }

    fn admit_new_systems(&mut self, dossier: &Dossier, usable: &[&Observed]) {
        let known = dossier.known_systems();
        let mut by_system = BTreeMap::<&PlanningSystem, Vec<&Observed>>::new();
        for plan in usable
            .iter()
            .filter(|plan| !known.contains(&plan.frozen.planning_system))
        {
            by_system
                .entry(&plan.frozen.planning_system)
                .or_default()
                .push(plan);
        }
        for (system, plans) in by_system {
            let evidence = latest(&plans, VALIDATION_PLANS);
            let admission = if evidence.len() < VALIDATION_PLANS {
                Admission::TooFewPlans(evidence.len())
            } else if shift(dossier, evidence).abs() > LARGEST_SHIFT {
                Admission::Shifted
            } else {
                self.rests_on.extend(
                    evidence
                        .iter()
                        .flat_map(|plan| &plan.pairs)
                        .map(|pair| pair.result),
                );
                Admission::Joins
            };
            self.new_systems.push((system.clone(), admission));
        }
    }

    /// A repeat that is too far off has suspended the machine already, as soon as it was entered.
    fn weigh_reference_plans(&mut self, dossier: &Dossier, standing: &Standing) {
        let Some(validation) = &standing.validation else {
            self.shortfalls.push(Shortfall::TooFewReferencePlans);
            return;
        };
        let since = validation.last_check;
        let is_clock_wrong = standing
            .holds
            .iter()
            .any(|hold| hold.cause.way_back() == WayBack::SetClock);
        let repeats = dossier.repeats(&validation.reference_set, since.place, Place::END);
        self.repeats = repeats.iter().map(|repeat| repeat.comparison).collect();
        for plan in dossier
            .plans
            .iter()
            .filter(|plan| validation.reference_set.contains(&plan.frozen.plan))
        {
            let new: Vec<_> = repeats
                .iter()
                .filter(|repeat| {
                    repeat.comparison.plan == plan.frozen.plan && repeat.attempt.void.is_none()
                })
                .filter(|repeat| is_clock_wrong || repeat.attempt.follows(since))
                .collect();
            let is_repeated = |subject| {
                new.iter()
                    .any(|repeat| repeat.comparison.subject == subject)
            };
            if plan
                .frozen
                .rates
                .iter()
                .all(|&(subject, ..)| is_repeated(subject))
            {
                self.remeasured += 1;
                self.rests_on
                    .extend(new.iter().map(|repeat| repeat.attempt.id));
            }
        }
        if self.remeasured < MONTHLY_PLANS {
            self.shortfalls.push(Shortfall::TooFewReferencePlans);
        }
    }

    /// Plans that an earlier model cleared, and that have failed since the machine's last check.
    fn take_over_misses(&mut self, dossier: &Dossier, standing: &Standing) {
        let Some(validation) = &standing.validation else {
            return;
        };
        for &(plan, failure) in &standing.other_models.misses {
            // Its failure has it assessed again, but a prediction from then is none that this model answers for.
            let is_own = dossier
                .observed
                .iter()
                .any(|own| own.frozen.plan == plan && own.action_failure.is_some());
            let is_counted = self.misses.iter().any(|(other, _)| *other == plan);
            if failure.stamp.place > validation.last_check.place && !is_own && !is_counted {
                self.tally.add(false);
                self.misses.push((plan, failure));
            }
        }
    }

    /// Any of them could be a miss.
    fn heed_waiting_failures(&mut self, dossier: &Dossier, request: &Request) {
        let is_unflagged = |id: PlanId| {
            dossier
                .plans
                .iter()
                .any(|plan| plan.frozen.plan == id && !plan.frozen.flagged)
        };
        let of_unflagged = request
            .waiting_failures
            .iter()
            .filter(|(_, plan)| is_unflagged(*plan));
        let waiting: BTreeSet<Digest> = of_unflagged.map(|(id, _)| *id).collect();
        if !waiting.is_empty() {
            self.shortfalls
                .push(Shortfall::WaitingFailures(waiting.into_iter().collect()));
        }
    }

    fn count_failures(&mut self, dossier: &Dossier, period: &Period, request: &Request) {
        for plan in &dossier.observed {
            match plan.action_failure {
                Some(failure) if failure.stamp.place > period.failures_after => {
                    self.tally.add(plan.frozen.flagged);
                    if !plan.frozen.flagged {
                        self.misses.push((plan.frozen.plan, failure));
                    }
                }
                None if plan.entered.place > period.failures_after
                    && plan.is_outside_tolerance(dossier.card) =>
                {
                    self.outside_tolerance += 1;
                }
                _ => {}
            }
        }
        let voided_misses = self.list_voids(dossier, period.failures_after);
        let with_voided = Tally {
            missed: self.tally.missed + voided_misses.len(),
            ..self.tally
        };
        if self.tally.has_too_many_misses() {
            self.shortfalls.push(Shortfall::TooManyMisses);
        } else if voided_misses.len() >= 2 && with_voided.has_too_many_misses() {
            self.shortfalls.push(Shortfall::VoidedMisses(voided_misses));
        } else if self.tally.missed > 0 && !request.has_reason {
            self.shortfalls.push(Shortfall::MissNeedsReason);
        }
    }

    /// Gives the plans that would be misses, had their failures not been voided with nothing in their place.
    fn list_voids(&mut self, dossier: &Dossier, after: Place) -> Vec<PlanId> {
        let mut voided_misses = Vec::new();
        for plan in &dossier.plans {
            let in_period = plan
                .attempts
                .iter()
                .filter(|attempt| attempt.void.as_ref().is_some_and(|void| void.place > after));
            self.voids
                .extend(in_period.filter_map(results::Attempt::as_voided));
            let hides_a_miss = results::unreplaced_failures(&plan.attempts)
                .iter()
                .any(|attempt| {
                    attempt.fails_action_limit()
                        && attempt.entered.place > after
                        && attempt.is_voided_as(VoidKind::Typo)
                });
            let is_counted = self
                .misses
                .iter()
                .any(|(missed, _)| *missed == plan.frozen.plan);
            if hides_a_miss && !plan.frozen.flagged && !is_counted {
                voided_misses.push(plan.frozen.plan);
            }
        }
        voided_misses
    }

    /// The predictions that are more than 3 points off.
    pub fn deviations(&self) -> impl Iterator<Item = &Deviation> {
        self.predictions
            .iter()
            .filter(|prediction| prediction.exceeds(END_TO_END_POINTS))
    }

    pub fn outcome(&self) -> Outcome {
        let fails = |shortfall: &Shortfall| match shortfall {
            Shortfall::TooManyMisses | Shortfall::Shifted => true,
            Shortfall::Held(cause) => {
                matches!(
                    cause,
                    Cause::ReferencePlanChanged(_) | Cause::Drift(_) | Cause::PoorRecord(_)
                )
            }
            _ => false,
        };
        if self.shortfalls.is_empty() {
            Outcome::Passed
        } else if self.shortfalls.iter().any(fails) {
            Outcome::Failed
        } else {
            Outcome::Incomplete
        }
    }

    /// The fact to store; None if the check is incomplete.
    pub fn to_check(&self, page: Option<Page>) -> Option<Check> {
        let joining = self
            .new_systems
            .iter()
            .filter(|(_, admission)| *admission == Admission::Joins);
        let rests_on: BTreeSet<MeasurementId> = self.rests_on.iter().copied().collect();
        (self.outcome() != Outcome::Incomplete).then(|| Check {
            kind: self.kind,
            machine: self.machine.clone(),
            passed: self.outcome() == Outcome::Passed,
            rests_on: rests_on.into_iter().collect(),
            plans: self.plans.clone(),
            added_systems: joining.map(|(system, _)| system.clone()).collect(),
            missed: self.misses.iter().map(|(plan, _)| *plan).collect(),
            caught: self.tally.caught,
            was_shifted: self.shortfalls.contains(&Shortfall::Shifted),
            page,
        })
    }
}

/// A machine's newly measured plans: those that are evidence, and how many of the others there are.
pub struct Candidates<'a> {
    pub usable: Vec<&'a Observed>,
    dated_too_early: usize,
    incomplete: usize,
    copies: usize,
}

impl<'a> Candidates<'a> {
    /// Evidence is predicted since the machine's last event, and then measured in full after each of `after`.
    pub fn of(dossier: &'a Dossier, after: &[Stamp]) -> Self {
        let (event, criteria) = (dossier.last_event(), telling_criteria(dossier));
        let mut candidates = Self {
            usable: Vec::new(),
            dated_too_early: 0,
            incomplete: 0,
            copies: 0,
        };
        let mut apertures_seen = BTreeSet::new();
        for plan in &dossier.observed {
            let is_predicted_since_event =
                event.is_none_or(|event| plan.frozen.stamp.place >= event.place);
            if !is_predicted_since_event
                || !after.iter().all(|&stamp| plan.is_measured_after(stamp))
            {
                continue;
            }
            let is_dated_since_event =
                event.is_none_or(|event| results::is_dated_from(plan.measured_at, event.at));
            if !plan.is_prospective || !is_dated_since_event {
                candidates.dated_too_early += 1;
            } else if !plan.is_complete(dossier.card, &criteria) {
                candidates.incomplete += 1;
            } else if plan
                .frozen
                .apertures
                .is_some_and(|apertures| !apertures_seen.insert(apertures))
            {
                candidates.copies += 1;
            } else {
                candidates.usable.push(plan);
            }
        }
        candidates
    }
}

/// The deciding criteria; before there are any, all that the model predicts.
fn telling_criteria(dossier: &Dossier) -> Vec<Criterion> {
    match dossier.deciding() {
        [] => dossier
            .card
            .goals()
            .iter()
            .map(|goal| goal.criterion)
            .collect(),
        deciding => deciding.to_vec(),
    }
}

/// The last `count`, or all if there are fewer.
pub fn latest<'a, 'b>(plans: &'b [&'a Observed], count: usize) -> &'b [&'a Observed] {
    &plans[plans.len().saturating_sub(count)..]
}

fn shift(dossier: &Dossier, plans: &[&Observed]) -> f64 {
    stats::mean(
        &plans
            .iter()
            .filter_map(|plan| plan.residual(dossier.card))
            .collect::<Vec<_>>(),
    )
}
