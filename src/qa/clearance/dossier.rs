//! All the facts about one model on one machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use chrono::{Days, NaiveDate};
use serde::{Deserialize, Serialize};

use super::charts::{Charts, Steps, TARGET_SENSITIVITY};
use super::decisions::{Act, Changed, Check, Decision, PastFailure};
use super::observation::{Followed, Observed};
use super::results::Attempt;
use super::sampling::Sampling;
use crate::domain::clinic::MachineName;
use crate::domain::gamma::{Criterion, MeasurementId, Subject};
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::stats;
use crate::domain::time::{Place, Stamp};
use crate::domain::voids::VoidKind;
use crate::learn::model::{ModelCard, ModelId, Scope};

/// A reference plan that is measured again must stay within this many points.
pub const MONTHLY_POINTS: f64 = 2.0;
/// Keeps a difference of exactly 2.0 or 3.0 points within its limit.
const ROUNDING: f64 = 1e-9;
const VETO_SIGNIFICANCE: f64 = 0.05;

pub struct Dossier<'a> {
    pub card: &'a ModelCard,
    pub name: MachineName,
    /// The machine of the model's card that goes by this name.
    pub machine: String,
    /// Those that bear on this model and machine, oldest first.
    pub decisions: Vec<&'a Decision>,
    /// In the order of prediction.
    pub plans: Vec<Followed>,
    /// In the order in which their first results came in.
    pub observed: Vec<Observed>,
    /// Each with its void's stamp.
    voided: BTreeMap<MeasurementId, Stamp>,
}

/// A measured rate beside the one that was expected.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Deviation {
    pub plan: PlanId,
    pub subject: Subject,
    pub criterion: Criterion,
    pub expected: f64,
    pub measured: f64,
}

/// Failing plans, by whether the model had flagged them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub caught: usize,
    pub missed: usize,
}

/// A result of a reference plan, beside that of the time before.
pub(super) struct Repeat<'a> {
    pub attempt: &'a Attempt,
    pub comparison: Deviation,
}

impl<'a> Dossier<'a> {
    /// One for each name under which the model's machines appear. `decisions` are the whole clinic's, oldest first.
    pub fn all(
        model: ModelId,
        card: &'a ModelCard,
        decisions: &'a [Decision],
        plans: Vec<Followed>,
    ) -> Vec<Self> {
        let decisions: Vec<&Decision> = decisions
            .iter()
            .filter(|decision| decision.model.is_none_or(|other| other == model))
            .collect();
        let mut by_name = BTreeMap::<MachineName, Vec<Followed>>::new();
        for plan in plans {
            by_name
                .entry(plan.frozen.name_in_plan.clone())
                .or_default()
                .push(plan);
        }
        for name in decisions
            .iter()
            .filter_map(|decision| decision.act.machine())
        {
            by_name.entry(name.clone()).or_default();
        }
        for machine in &card.scope.machines {
            if !by_name
                .values()
                .flatten()
                .any(|plan| plan.frozen.machine.eq_ignore_ascii_case(&machine.name))
            {
                by_name.entry(MachineName::new(&machine.name)).or_default();
            }
        }
        by_name
            .into_iter()
            .map(|(name, plans)| Self::new(card, name, &decisions, plans))
            .collect()
    }

    fn new(
        card: &'a ModelCard,
        name: MachineName,
        decisions: &[&'a Decision],
        mut plans: Vec<Followed>,
    ) -> Self {
        plans.sort_by_key(|plan| plan.frozen.stamp.place);
        let machine = plans
            .last()
            .map_or(name.to_string(), |plan| plan.frozen.machine.clone());
        let bears_on_it = |decision: &&Decision| match &decision.act {
            Act::Event(changed) => {
                changed.concerns(&card.scope, &[name.clone(), MachineName::new(&machine)])
            }
            act => act.machine().is_none_or(|other| *other == name),
        };
        let decisions = decisions.iter().copied().filter(bears_on_it).collect();
        let mut voided = BTreeMap::new();
        for attempt in plans.iter().flat_map(|plan| &plan.attempts) {
            if let Some(void) = &attempt.void {
                voided.insert(
                    attempt.id,
                    Stamp {
                        place: void.place,
                        at: void.signature.at,
                    },
                );
            }
        }
        let mut dossier = Self {
            card,
            name,
            machine,
            decisions,
            plans,
            observed: Vec::new(),
            voided,
        };
        dossier.refuse_further_setup_errors();
        dossier.observed = observe(card, &dossier.plans);
        dossier
    }

    /// Between two validations, only the first set-up error is excused. One plan on one day is one error.
    fn refuse_further_setup_errors(&mut self) {
        let validations: Vec<Place> = self.validations().map(|(stamp, _)| stamp.place).collect();
        let period_of =
            |attempt: &Attempt| validations.partition_point(|&place| place < attempt.entered.place);
        let occasion_of =
            |attempt: &Attempt| (attempt.measurement.plan, attempt.measurement.date.date());
        let mut setup_errors: Vec<&mut Attempt> = self
            .plans
            .iter_mut()
            .flat_map(|plan| &mut plan.attempts)
            .filter(|attempt| attempt.is_voided_as(VoidKind::SetUp))
            .collect();
        setup_errors.sort_by_key(|attempt| attempt.void.as_ref().map(|void| void.place));
        let mut excused = BTreeMap::<usize, (PlanId, NaiveDate)>::new();
        for attempt in setup_errors {
            let first = *excused
                .entry(period_of(attempt))
                .or_insert(occasion_of(attempt));
            attempt.is_unexcused |= occasion_of(attempt) != first;
        }
    }

    /// Passed or failed, oldest first.
    pub fn checks(&self) -> impl DoubleEndedIterator<Item = (Stamp, &'a Check)> {
        self.decisions
            .iter()
            .filter_map(|decision| match &decision.act {
                Act::Checked(check) => Some((decision.stamp(), check)),
                _ => None,
            })
    }

    /// When a result that the check rested on was first voided, if one is void now.
    pub(super) fn reopening_of(&self, check: &Check) -> Option<Stamp> {
        check
            .rests_on
            .iter()
            .filter_map(|result| self.voided.get(result))
            .copied()
            .min_by_key(|stamp| stamp.place)
    }

    /// The checks that passed, and that no void has opened again.
    pub(super) fn good_checks(&self) -> impl DoubleEndedIterator<Item = (Stamp, &'a Check)> {
        self.checks()
            .filter(|(_, check)| check.passed && self.reopening_of(check).is_none())
    }

    pub(super) fn validations(&self) -> impl DoubleEndedIterator<Item = (Stamp, &'a Check)> {
        self.good_checks()
            .filter(|(_, check)| check.kind.is_validation())
    }

    pub fn last_event(&self) -> Option<Stamp> {
        self.decisions
            .iter()
            .rfind(|decision| matches!(decision.act, Act::Event(_)))
            .map(|event| event.stamp())
    }

    /// The deciding criteria of the latest commissioning; empty if there is none, or the model fell short.
    pub fn deciding(&self) -> &'a [Criterion] {
        self.last_commissioning()
            .map_or(&[], |(deciding, _)| deciding)
    }

    fn last_commissioning(&self) -> Option<(&'a [Criterion], &'a [PastFailure])> {
        self.decisions
            .iter()
            .rev()
            .find_map(|decision| match &decision.act {
                Act::Commissioned { approval, failures } => {
                    Some((&approval.deciding[..], &failures[..]))
                }
                _ => None,
            })
    }

    /// The planning-system versions that validations on this machine have added to the card's scope.
    pub fn added_systems(&self) -> BTreeSet<PlanningSystem> {
        self.validations()
            .flat_map(|(_, check)| check.added_systems.iter().cloned())
            .collect()
    }

    pub fn known_systems(&self) -> BTreeSet<PlanningSystem> {
        &self.added_systems() | &self.card.scope.planning_systems
    }

    /// A new version of the planning system is predicted only in shadow, so it is charted only once it has joined.
    pub(super) fn steps(&self) -> Steps {
        let mut joined_at = BTreeMap::<&PlanningSystem, Place>::new();
        for (stamp, check) in self.validations().rev() {
            joined_at.extend(
                check
                    .added_systems
                    .iter()
                    .map(|system| (system, stamp.place)),
            );
        }
        let is_charted = |plan: &&Followed| {
            let system = &plan.frozen.planning_system;
            self.card.scope.planning_systems.contains(system)
                || joined_at
                    .get(system)
                    .is_some_and(|&place| plan.frozen.stamp.place >= place)
        };
        let charted: Vec<&Followed> = self.plans.iter().filter(is_charted).collect();
        Steps::of(self.card, &self.plans, &charted)
    }

    /// Where the latest validation lies, or the very start.
    pub fn validated_from(&self) -> Place {
        self.validations()
            .next_back()
            .map(|(stamp, _)| stamp.place)
            .unwrap_or_default()
    }

    pub fn charts(&self) -> Charts {
        self.steps().charts(self.validated_from(), Place::END)
    }

    /// The results of these reference plans that were entered after `since` and before `until`.
    pub(super) fn repeats(
        &self,
        reference_set: &[PlanId],
        since: Place,
        until: Place,
    ) -> Vec<Repeat<'_>> {
        let mut repeats = Vec::new();
        for plan in self
            .plans
            .iter()
            .filter(|plan| reference_set.contains(&plan.frozen.plan))
        {
            for attempt in &plan.attempts {
                let is_in_period = attempt.entered.place > since && attempt.entered.place < until;
                let is_on_card = attempt.limits.model.is_some()
                    && self.card.scope.has_device(&attempt.measurement.device);
                if !is_in_period || !is_on_card || (attempt.void.is_some() && !attempt.is_unexcused)
                {
                    continue;
                }
                let mut earlier = plan.attempts.iter().filter(|other| {
                    other.void.is_none()
                        && other.entered.place < attempt.entered.place
                        && other.repeats(attempt)
                });
                let before_the_period = earlier.clone().rfind(|other| other.entered.place <= since);
                if let Some(last_time) = before_the_period.or(earlier.next()) {
                    let comparison = Deviation {
                        plan: plan.frozen.plan,
                        subject: attempt.measurement.subject,
                        criterion: attempt.measurement.criterion,
                        expected: last_time.measurement.gpr,
                        measured: attempt.measurement.gpr,
                    };
                    repeats.push(Repeat {
                        attempt,
                        comparison,
                    });
                }
            }
        }
        repeats.sort_by_key(|repeat| repeat.attempt.entered.place);
        repeats
    }

    /// The machine's failures, if they are too poor a record to clear plans on it.
    ///
    /// It uses only times since the last event when every plan was measured. Among live results a miss is seen only
    /// by chance, and weighting them would stop good models.
    pub fn poor_record(&self) -> Option<Tally> {
        let event = self.last_event();
        let history = self
            .last_commissioning()
            .map_or(&[][..], |(_, failures)| failures);
        let mut failures = BTreeMap::new();
        for failure in history
            .iter()
            .filter(|failure| failure.machine == self.name && failure.is_since(event))
        {
            failures.insert(failure.plan, (failure.fails_action_limit, failure.flagged));
        }
        for plan in self
            .observed
            .iter()
            .filter(|plan| plan.frozen.selection.is_of_a_time_without_clearing())
        {
            if plan
                .failure
                .is_some_and(|failure| event.is_none_or(|event| failure.stamp.place > event.place))
            {
                failures.insert(
                    plan.frozen.plan,
                    (plan.action_failure.is_some(), plan.frozen.flagged),
                );
            }
        }
        Tally::poor_among(failures.into_values())
    }
}

fn observe(card: &ModelCard, plans: &[Followed]) -> Vec<Observed> {
    let sampling = Sampling::of(
        plans
            .iter()
            .map(|plan| (plan.frozen.selection, plan.is_measured())),
    );
    let mut observed: Vec<Observed> = plans.iter().filter_map(|plan| plan.observe(card)).collect();
    for plan in &mut observed {
        plan.weight = sampling.weight(plan.frozen.selection);
    }
    observed.sort_by_key(|plan| plan.entered.place);
    observed
}

impl Changed {
    /// `names` are those of one machine in the scope.
    pub fn concerns(&self, scope: &Scope, names: &[MachineName]) -> bool {
        match self {
            Self::Machine(changed) => changed.iter().any(|name| names.contains(name)),
            Self::QaDevice(device) => scope.has_device(device),
            Self::PlanningSystem(name) => scope
                .planning_systems
                .iter()
                .any(|system| system.name.eq_ignore_ascii_case(name)),
        }
    }
}

impl PastFailure {
    /// History may be imported long after an event that it precedes, so its date has a say.
    pub fn is_since(&self, event: Option<Stamp>) -> bool {
        let Some(event) = event else { return true };
        // A day's doubt about the time zone goes against the model.
        let first_day = if self.flagged {
            event.at.date_naive()
        } else {
            event.at.date_naive() - Days::new(1)
        };
        self.entered > event.place && self.measured_on >= first_day
    }
}

impl Tally {
    pub fn failures(self) -> usize {
        self.caught + self.missed
    }

    pub fn add(&mut self, was_flagged: bool) {
        if was_flagged {
            self.caught += 1;
        } else {
            self.missed += 1;
        }
    }

    /// The rule of every check and of commissioning: two or more misses, if over a tenth of the failures.
    pub fn has_too_many_misses(self) -> bool {
        self.missed >= 2 && 10 * self.missed > self.failures()
    }

    /// Whether an exact one-sided test rules out a sensitivity of 90%.
    fn is_too_poor(self) -> bool {
        let fewest_missed = stats::exact_lower_bound(
            self.missed as f64,
            self.failures() as f64,
            VETO_SIGNIFICANCE,
        );
        fewest_missed > 1.0 - TARGET_SENSITIVITY
    }

    /// Takes, for each failure, whether it is under the action limit and whether it was flagged.
    /// The record must hold at the action limit and at the model's own.
    pub fn poor_among(failures: impl IntoIterator<Item = (bool, bool)>) -> Option<Self> {
        let (mut at_action_limit, mut at_model_limit) = (Self::default(), Self::default());
        for (fails_action_limit, was_flagged) in failures {
            at_model_limit.add(was_flagged);
            if fails_action_limit {
                at_action_limit.add(was_flagged);
            }
        }
        [at_action_limit, at_model_limit]
            .into_iter()
            .find(|tally| tally.is_too_poor())
    }
}

impl Deviation {
    pub fn exceeds(&self, points: f64) -> bool {
        (self.measured - self.expected).abs() > points + ROUNDING
    }
}

impl fmt::Display for Deviation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let beam = if self.subject == Subject::Plan {
            String::new()
        } else {
            format!(", {}", self.subject)
        };
        let Self {
            plan,
            criterion,
            measured,
            expected,
            ..
        } = self;
        write!(
            f,
            "plan {}{beam} at {criterion}: measured {measured}%, expected {expected:.2}%",
            plan.short()
        )
    }
}
