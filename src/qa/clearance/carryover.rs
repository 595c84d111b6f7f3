//! Stands in for most of a model's old plans, so that no rule takes longer as the years go by.
//!
//! A carry-over is only a cache. The rules give the same from it, from the plans that it keeps and
//! from the plans with newer facts, as they give from all facts. Whenever a new fact could reach
//! back into what it covers, it gives nothing, and all facts have to be read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::decisions::Decision;
use super::dossier::{Dossier, LATEST_PLANS};
use super::earlier::Earlier;
use super::observation::Followed;
use super::timeline::Timeline;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::domain::voids::VoidKind;
use crate::learn::model::{ModelCard, ModelId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Carryover {
    /// A plan with a fact after this place has to be read too.
    pub made: Place,
    /// The plans that it does not stand in for.
    pub kept: BTreeSet<PlanId>,
    machines: Vec<Earlier>,
}

impl Carryover {
    /// Enough for a summary and the model's alerts. `made` lies after all facts of the dossiers.
    pub fn up_to_now(dossiers: &[Dossier], made: Place) -> Self {
        let mut carryover = Self::empty(made);
        for dossier in dossiers {
            carryover.cover(dossier, made);
        }
        carryover
    }

    /// Also enough for each machine's charts, its progress and its next check. `dossiers` have all
    /// facts. None if no machine is validated, since it would then keep every plan.
    pub fn up_to_last_validation(dossiers: &[Dossier], made: Place) -> Option<Self> {
        let mut carryover = Self::empty(made);
        for dossier in dossiers {
            match Timeline::of(dossier).validation() {
                Some(validation) => {
                    carryover.cover(dossier, validation.stamp.place);
                    carryover.kept.extend(latest_plans(dossier));
                }
                None => carryover.kept.extend(ids_of(&dossier.plans)),
            }
        }
        if carryover.machines.is_empty() {
            return None;
        }
        Some(carryover)
    }

    fn empty(made: Place) -> Self {
        Self {
            made,
            kept: BTreeSet::new(),
            machines: Vec::new(),
        }
    }

    /// `until` is not before the machine's latest validation.
    fn cover(&mut self, dossier: &Dossier, until: Place) {
        let timeline = Timeline::of(dossier);
        let validated_from = dossier.validated_from();
        // The place just after, since a chart leaves out its end.
        let charts = dossier.steps().charts(validated_from, Place(until.0 + 1));
        self.machines.push(Earlier {
            name: dossier.name.clone(),
            until,
            validated_from,
            alarms: timeline.alarms_of_periods_before(validated_from),
            charts: charts.abridged(),
            cleared: dossier.cleared.so_far(until),
            record: dossier.recorded_failures(),
        });

        let plans = dossier.plans.iter();
        let newer = plans.filter(|plan| plan.last_change() > until);
        self.kept.extend(ids_of(newer));
        self.kept.extend(plans_that_checks_name(dossier));
        self.kept.extend(failures_that_count(dossier, &timeline));
        self.kept.extend(voids_that_count(dossier));
        self.kept.extend(plans_that_name_the_machine(dossier));
    }

    /// Whether it still holds. `plans` are those that it keeps and those with a fact since it was
    /// made; more do no harm. `decisions` are the whole clinic's.
    pub fn holds(&self, model: ModelId, decisions: &[Decision], plans: &[Followed]) -> bool {
        let is_new = |decision: &Decision| decision.concerns(model) && decision.place > self.made;
        if decisions.iter().any(is_new) {
            return false;
        }
        !self.machines.iter().any(|earlier| {
            let mut on_machine = plans
                .iter()
                .filter(|plan| plan.frozen.name_in_plan == earlier.name);
            on_machine.any(|plan| earlier.is_undone_by(plan, self.made))
        })
    }

    /// As [`Dossier::all`], if it [holds](Self::holds) for these decisions and plans.
    pub fn dossiers<'a>(
        &'a self,
        model: ModelId,
        card: &'a ModelCard,
        decisions: &'a [Decision],
        plans: Vec<Followed>,
    ) -> Vec<Dossier<'a>> {
        Dossier::all_after(&self.machines, model, card, decisions, plans)
    }
}

fn ids_of<'a>(plans: impl IntoIterator<Item = &'a Followed>) -> Vec<PlanId> {
    plans.into_iter().map(|plan| plan.frozen.plan).collect()
}

/// The latest that were predicted, and the latest that were measured.
fn latest_plans(dossier: &Dossier) -> Vec<PlanId> {
    let mut latest = ids_of(dossier.plans.iter().rev().take(LATEST_PLANS));
    latest.extend(dossier.latest_counted().map(|plan| plan.frozen.plan));
    latest
}

/// The reference plans, also of a later validation that a void has opened again; and the misses of
/// failed checks.
fn plans_that_checks_name(dossier: &Dossier) -> Vec<PlanId> {
    let validated_from = dossier.validated_from();
    let mut plans = Vec::new();
    for (stamp, check) in dossier.checks() {
        if !check.passed {
            plans.extend(&check.missed);
        } else if check.kind.is_validation() && stamp.place >= validated_from {
            plans.extend(&check.plans);
        }
    }
    plans
}

/// Every miss, however old, and the failures that the next check will weigh.
fn failures_that_count(dossier: &Dossier, timeline: &Timeline) -> Vec<PlanId> {
    let mut plans = Vec::new();
    for plan in &dossier.observed {
        let Some(failure) = plan.failure else {
            continue;
        };
        let last_check = timeline.checks.last();
        let is_unweighed = last_check.is_some_and(|check| failure.stamp.place > check.place);
        if plan.is_missed() || plan.frozen.selection.left_to_chance || is_unweighed {
            plans.push(plan.frozen.plan);
        }
    }
    plans
}

/// A set-up error decides whether others are excused, and a void may open a check again.
fn voids_that_count(dossier: &Dossier) -> Vec<PlanId> {
    let mut plans = Vec::new();
    for attempt in dossier.plans.iter().flat_map(|plan| &plan.attempts) {
        let reopens_a_check = attempt.void.is_some()
            && dossier
                .checks()
                .any(|(_, check)| check.rests_on.contains(&attempt.id));
        if reopens_a_check || attempt.is_voided_as(VoidKind::SetUp) {
            plans.push(attempt.measurement.plan);
        }
    }
    plans
}

/// For each of the card's machines that has gone by the dossier's name, its latest plan.
fn plans_that_name_the_machine(dossier: &Dossier) -> Vec<PlanId> {
    let mut seen = BTreeSet::new();
    let newest_first = dossier.plans.iter().rev();
    ids_of(newest_first.filter(|plan| seen.insert(&plan.frozen.machine)))
}
