//! All the facts about one model on one machine. A carry-over may stand in for most old plans.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;

use super::charts::{Charts, Steps};
use super::cleared::ClearedPlans;
use super::decisions::{Act, Check, Decision, PastFailure};
use super::earlier::{Earlier, RecordedFailure};
use super::observation::{Followed, Observed};
use super::results::Attempt;
use super::tally::Tally;
use crate::domain::gamma::{Criterion, MeasurementId};
use crate::domain::names::MachineName;
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::time::{Place, Stamp};
use crate::domain::voids::VoidKind;
use crate::learn::model::{ModelCard, ModelId};

/// So many of a machine's latest plans are shown, even right after a validation.
pub(super) const LATEST_PLANS: usize = 100;

pub struct Dossier<'a> {
    pub card: &'a ModelCard,
    /// The machine's name in the plans. Each alias has a dossier of its own, since another name
    /// may be another linac.
    pub name: MachineName,
    /// The machine of the model's card that goes by this name.
    pub machine: MachineName,
    /// The decisions that bear on this model and machine, oldest first.
    pub decisions: Vec<&'a Decision>,
    /// Every plan that the model predicted here, in the order of prediction, unless `earlier`
    /// stands in for it.
    pub plans: Vec<Followed>,
    /// Those whose results say something about the model, in the order of their first results.
    pub observed: Vec<Observed>,
    pub(super) earlier: Option<&'a Earlier>,
    pub(super) cleared: ClearedPlans,
    /// When each void result was voided.
    voided: BTreeMap<MeasurementId, Stamp>,
}

/// What a dossier needs of a commissioning.
#[derive(Default)]
struct Commissioned<'a> {
    deciding: &'a [Criterion],
    failures: &'a [PastFailure],
}

/// One plan on one day. All its results that are voided as set-up errors make one error.
#[derive(Clone, Copy, PartialEq)]
struct Occasion {
    plan: PlanId,
    day: NaiveDate,
}

impl<'a> Dossier<'a> {
    /// One dossier for each name under which the model's machines appear, sorted by name.
    ///
    /// `decisions` are the whole clinic's, oldest first.
    pub fn all(
        model: ModelId,
        card: &'a ModelCard,
        decisions: &'a [Decision],
        plans: Vec<Followed>,
    ) -> Vec<Self> {
        Self::all_after(&[], model, card, decisions, plans)
    }

    /// The same, where `plans` may lack those that `earlier` stands in for.
    pub(super) fn all_after(
        earlier: &'a [Earlier],
        model: ModelId,
        card: &'a ModelCard,
        decisions: &'a [Decision],
        plans: Vec<Followed>,
    ) -> Vec<Self> {
        let decisions: Vec<&Decision> = decisions
            .iter()
            .filter(|decision| decision.concerns(model))
            .collect();

        let mut by_name = BTreeMap::<MachineName, Vec<Followed>>::new();
        for plan in plans {
            let name = plan.frozen.name_in_plan.clone();
            by_name.entry(name).or_default().push(plan);
        }

        // A machine without plans gets a dossier too, if a decision or the card names it.
        for decision in &decisions {
            if let Some(name) = decision.act.machine() {
                by_name.entry(name.clone()).or_default();
            }
        }
        for machine in &card.scope.machines {
            let has_plans_under_any_name = by_name
                .values()
                .flatten()
                .any(|plan| plan.frozen.machine == machine.name);
            if !has_plans_under_any_name {
                by_name.entry(machine.name.clone()).or_default();
            }
        }

        by_name
            .into_iter()
            .map(|(name, plans)| {
                let earlier = earlier.iter().find(|earlier| earlier.name == name);
                Self::new(card, name, &decisions, earlier, plans)
            })
            .collect()
    }

    fn new(
        card: &'a ModelCard,
        name: MachineName,
        decisions: &[&'a Decision],
        earlier: Option<&'a Earlier>,
        mut plans: Vec<Followed>,
    ) -> Self {
        plans.sort_by_key(|plan| plan.frozen.stamp.place);
        let machine = match plans.last() {
            Some(latest) => latest.frozen.machine.clone(),
            None => name.clone(),
        };
        let decisions = decisions
            .iter()
            .copied()
            .filter(|decision| bears_on_machine(&decision.act, card, &name, &machine))
            .collect();
        let voided = void_stamps(&plans);

        let mut dossier = Self {
            card,
            name,
            machine,
            decisions,
            plans,
            observed: Vec::new(),
            earlier,
            cleared: ClearedPlans::default(),
            voided,
        };
        // This changes which results count, so it must come before they are observed.
        dossier.refuse_further_setup_errors();
        dossier.cleared = ClearedPlans::of(&dossier.plans, earlier.map(|earlier| earlier.cleared));
        dossier.observed = observe(card, &dossier.plans, &dossier.cleared);
        dossier
    }

    /// Between two validations, only the set-up error that was voided first is excused.
    fn refuse_further_setup_errors(&mut self) {
        let validations: Vec<Place> = self.validations().map(|(stamp, _)| stamp.place).collect();
        let mut setup_errors: Vec<&mut Attempt> = self
            .plans
            .iter_mut()
            .flat_map(|plan| &mut plan.attempts)
            .filter(|attempt| attempt.is_voided_as(VoidKind::SetUp))
            .collect();
        setup_errors.sort_by_key(|attempt| attempt.void.as_ref().map(|void| void.place));

        // A period goes by the number of validations before it.
        let mut first_by_period = BTreeMap::<usize, Occasion>::new();
        for attempt in setup_errors {
            let period = validations.partition_point(|&place| place < attempt.entered.place);
            let occasion = Occasion {
                plan: attempt.measurement.plan,
                day: attempt.measurement.date.date(),
            };
            let first = *first_by_period.entry(period).or_insert(occasion);
            if occasion != first {
                attempt.is_unexcused = true;
            }
        }
    }

    /// The machine's plans that have one of these ids, in the order of prediction.
    pub(super) fn plans_among(&self, ids: &[PlanId]) -> impl Iterator<Item = &Followed> {
        self.plans
            .iter()
            .filter(|plan| ids.contains(&plan.frozen.plan))
    }

    /// The latest of the plans that count in judging the model, newest first.
    pub fn latest_counted(&self) -> impl Iterator<Item = &Observed> {
        let counted = self.observed.iter().filter(|plan| plan.counts());
        counted.rev().take(LATEST_PLANS)
    }

    /// Every check, passed or failed, oldest first.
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

    /// The good end-to-end tests and revalidations.
    pub(super) fn validations(&self) -> impl DoubleEndedIterator<Item = (Stamp, &'a Check)> {
        self.good_checks()
            .filter(|(_, check)| check.kind.is_validation())
    }

    pub(super) fn last_good_check(&self) -> Option<Stamp> {
        self.good_checks().next_back().map(|(stamp, _)| stamp)
    }

    pub(super) fn last_validation(&self) -> Option<Stamp> {
        self.validations().next_back().map(|(stamp, _)| stamp)
    }

    /// The place of the latest validation, or the very start if there is none.
    pub fn validated_from(&self) -> Place {
        self.last_validation()
            .map(|stamp| stamp.place)
            .unwrap_or_default()
    }

    /// The latest upgrade or repair that bears on this model and machine.
    pub fn last_event(&self) -> Option<Stamp> {
        self.decisions
            .iter()
            .rfind(|decision| matches!(decision.act, Act::Event(_)))
            .map(|event| event.stamp())
    }

    /// The deciding criteria; empty if the model was never commissioned, or fell short.
    pub fn deciding(&self) -> &'a [Criterion] {
        self.last_commissioning().deciding
    }

    /// Empty if the model was never commissioned.
    fn last_commissioning(&self) -> Commissioned<'a> {
        for decision in self.decisions.iter().rev() {
            if let Act::Commissioned { approval, failures } = &decision.act {
                return Commissioned {
                    deciding: &approval.deciding,
                    failures,
                };
            }
        }
        Commissioned::default()
    }

    /// The planning-system versions that validations on this machine have added to the scope.
    pub fn added_systems(&self) -> BTreeSet<PlanningSystem> {
        self.validations()
            .flat_map(|(_, check)| check.added_systems.iter().cloned())
            .collect()
    }

    /// The planning-system versions in scope here: those on the card, and those added since.
    pub fn known_systems(&self) -> BTreeSet<PlanningSystem> {
        &self.added_systems() | &self.card.scope.planning_systems
    }

    /// The drift charts since the latest validation.
    pub fn charts(&self) -> Charts {
        self.steps().charts(self.validated_from(), Place::END)
    }

    /// The steps of the drift charts, over the machine's whole history.
    pub(super) fn steps(&self) -> Steps<'a> {
        let earlier = self.earlier.map(|earlier| (earlier.until, &earlier.charts));
        Steps::of(self.card, &self.charted_plans(), &self.cleared, earlier)
    }

    /// The plans whose planning system was in scope when they were predicted. A new version is
    /// predicted only in shadow, so it is charted only once it has joined.
    fn charted_plans(&self) -> Vec<&Followed> {
        let mut joined_at = BTreeMap::<&PlanningSystem, Place>::new();
        for (stamp, check) in self.validations() {
            for system in &check.added_systems {
                joined_at.entry(system).or_insert(stamp.place);
            }
        }

        let mut charted = Vec::new();
        for plan in &self.plans {
            let system = &plan.frozen.planning_system;
            let is_on_card = self.card.scope.planning_systems.contains(system);
            let had_joined = joined_at
                .get(system)
                .is_some_and(|&joined| plan.frozen.stamp.place >= joined);
            if is_on_card || had_joined {
                charted.push(plan);
            }
        }
        charted
    }

    /// The machine's failures since its last event, if the model missed too many to clear plans.
    ///
    /// It uses only times when every plan was measured: the history, and shadow or a suspension.
    /// Among live results a miss is seen only by chance, and weighting them would stop good models.
    pub fn poor_record(&self) -> Option<Tally> {
        let last_event = self.last_event();
        // Each plan counts once. What the node observed takes the place of the history's entry.
        let mut failures = BTreeMap::new();

        for failure in self.last_commissioning().failures {
            if failure.machine == self.name && failure.is_since(last_event) {
                failures.insert(failure.plan, (failure.fails_action_limit, failure.flagged));
            }
        }
        for failure in self.recorded_failures() {
            if last_event.is_none_or(|event| failure.place > event.place) {
                failures.insert(failure.plan, (failure.fails_action_limit, failure.flagged));
            }
        }
        Tally::poor_among(failures.into_values())
    }

    /// The failures that the node observed at times when every plan was measured.
    pub(super) fn recorded_failures(&self) -> Vec<RecordedFailure> {
        let mut failures = Vec::new();
        if let Some(earlier) = self.earlier {
            // A plan that is at hand speaks for itself.
            let at_hand: BTreeSet<PlanId> =
                self.plans.iter().map(|plan| plan.frozen.plan).collect();
            failures.extend(
                earlier
                    .record
                    .iter()
                    .filter(|old| !at_hand.contains(&old.plan)),
            );
        }
        failures.extend(self.observed.iter().filter_map(RecordedFailure::of));
        failures
    }
}

/// Whether an act bears on the machine that plans call `name`, and the card calls `name_on_card`.
/// An event concerns a machine under either name. Other acts concern one name, or all machines.
fn bears_on_machine(
    act: &Act,
    card: &ModelCard,
    name: &MachineName,
    name_on_card: &MachineName,
) -> bool {
    if let Act::Event(changed) = act {
        let names = [name.clone(), name_on_card.clone()];
        changed.concerns(&card.scope, &names)
    } else {
        act.machine().is_none_or(|machine| machine == name)
    }
}

fn void_stamps(plans: &[Followed]) -> BTreeMap<MeasurementId, Stamp> {
    let mut stamps = BTreeMap::new();
    for attempt in plans.iter().flat_map(|plan| &plan.attempts) {
        if let Some(void) = &attempt.void {
            let stamp = Stamp {
                place: void.place,
                at: void.signature.at,
            };
            stamps.insert(attempt.id, stamp);
        }
    }
    stamps
}

/// The plans whose results say something about the model, each weighted for the random sample.
fn observe(card: &ModelCard, plans: &[Followed], cleared: &ClearedPlans) -> Vec<Observed> {
    let sampling = cleared.sampling_at(Place::END);
    let mut observed: Vec<Observed> = plans.iter().filter_map(|plan| plan.observe(card)).collect();
    for plan in &mut observed {
        plan.weight = sampling.weight(plan.frozen.selection);
    }
    observed.sort_by_key(|plan| plan.entered.place);
    observed
}
