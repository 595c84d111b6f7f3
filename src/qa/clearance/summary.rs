//! What the facts say about a model on each machine, apart from the clock and the settings.
//!
//! A stored summary is only a cache: it is thrown away with each new fact, and worked out again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::decisions::{Act, Approval, Check, CheckKind, Decision, Stage, Stop};
use super::dossier::{Dossier, MONTHLY_POINTS, Tally};
use super::holds::{Cause, Hold};
use super::observation::Failure;
use super::succession::OtherModels;
use super::terms::Terms;
use crate::domain::clinic::MachineName;
use crate::domain::gamma::Criterion;
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::time::{Place, Stamp};
use crate::learn::model::{ModelCard, ModelId, Scope};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub model: ModelId,
    pub terms: Terms,
    /// On a machine that has none of its own. It is never live.
    pub stage_elsewhere: Stage,
    /// The latest, passed or not.
    pub commissioning: Option<Approval>,
    pub machines: Vec<MachineSummary>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MachineSummary {
    pub name: MachineName,
    pub stage: Stage,
    /// None until it has passed the end-to-end test.
    pub validation: Option<Validation>,
    pub added_systems: BTreeSet<PlanningSystem>,
    /// The latest check that passed, if a void has opened it again.
    pub reopened: Option<CheckKind>,
    /// Those that have ended too, oldest first.
    pub holds: Vec<Hold>,
    /// Its good checks of any kind, and those of them that are validations. Oldest first.
    pub checks: Vec<Stamp>,
    pub validations: Vec<Stamp>,
    /// The failures of the action limit among plans that could be cleared.
    pub misses: Vec<(PlanId, Failure)>,
    /// The latest miss, if those since its last good check are too many for the next one to pass.
    pub failing_since: Option<Stamp>,
    /// Never stored; see [`Summary::with_other_models`].
    #[serde(skip)]
    pub other_models: OtherModels,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// Starts the year, and the drift charts.
    #[serde(flatten)]
    pub stamp: Stamp,
    pub reference_set: Vec<PlanId>,
    /// The latest good check of any kind. It starts the month.
    pub last_check: Stamp,
}

/// The model's stage on each machine that has one of its own, and elsewhere.
struct Stages {
    elsewhere: Stage,
    on_machines: BTreeMap<MachineName, Stage>,
}

impl Summary {
    /// `decisions` are the whole clinic's, oldest first.
    pub fn of(
        model: ModelId,
        card: &ModelCard,
        decisions: &[Decision],
        dossiers: &[Dossier],
    ) -> Self {
        let stages = Stages::of(model, decisions);
        Self {
            model,
            terms: Terms::of(card),
            stage_elsewhere: stages.elsewhere,
            commissioning: last_approval(model, decisions),
            machines: dossiers
                .iter()
                .map(|dossier| MachineSummary::of(dossier, stages.on(&dossier.name)))
                .collect(),
        }
    }

    /// For a model whose file cannot be read. It keeps its stages, so that it holds back the plans in its scope.
    pub fn without_card(model: ModelId, scope: &Scope, decisions: &[Decision], now: Stamp) -> Self {
        let stages = Stages::of(model, decisions);
        let mut names: BTreeSet<MachineName> = stages.on_machines.keys().cloned().collect();
        names.extend(
            scope
                .machines
                .iter()
                .map(|machine| MachineName::new(&machine.name)),
        );
        let held = |name: MachineName| MachineSummary {
            holds: vec![Hold::new(Cause::ModelUnreadable, now)],
            ..MachineSummary::untried(name.clone(), stages.on(&name))
        };
        Self {
            model,
            terms: Terms {
                goals: Vec::new(),
                machines: scope.machines.clone(),
                device: scope.device.clone(),
            },
            stage_elsewhere: stages.elsewhere,
            commissioning: last_approval(model, decisions),
            machines: names.into_iter().map(held).collect(),
        }
    }

    pub fn machine(&self, name: &MachineName) -> Option<&MachineSummary> {
        self.machines.iter().find(|machine| machine.name == *name)
    }

    /// Live if it is live anywhere.
    pub fn stage(&self) -> Stage {
        if self
            .machines
            .iter()
            .any(|machine| machine.stage == Stage::Live)
        {
            Stage::Live
        } else {
            self.stage_elsewhere
        }
    }

    pub fn is_predicting(&self) -> bool {
        matches!(self.stage(), Stage::Shadow | Stage::Live)
    }

    pub fn deciding(&self) -> &[Criterion] {
        self.commissioning
            .as_ref()
            .map_or(&[], |approval| &approval.deciding)
    }

    /// The latest hold that calls for a review of a plan that was cleared on this machine, at this place.
    pub fn doubt(&self, machine: &MachineName, cleared: Place) -> Option<&Hold> {
        self.machine(machine)?
            .holds
            .iter()
            .rfind(|hold| hold.casts_doubt_on(cleared))
    }
}

fn last_approval(model: ModelId, decisions: &[Decision]) -> Option<Approval> {
    decisions
        .iter()
        .rev()
        .find_map(|decision| match &decision.act {
            Act::Commissioned { approval, .. } if decision.model == Some(model) => {
                Some(approval.clone())
            }
            _ => None,
        })
}

impl Stages {
    fn of(model: ModelId, decisions: &[Decision]) -> Self {
        let mut stages = Self {
            elsewhere: Stage::Trained,
            on_machines: BTreeMap::new(),
        };
        for decision in decisions
            .iter()
            .filter(|decision| decision.model == Some(model))
        {
            match &decision.act {
                Act::PutInShadow {
                    machine: Some(machine),
                } => {
                    stages.elsewhere = Stage::Shadow;
                    stages.on_machines.insert(machine.clone(), Stage::Shadow);
                }
                Act::PutInShadow { machine: None } => {
                    stages.elsewhere = Stage::Shadow;
                    stages.on_machines.clear();
                }
                Act::Activated { machine, .. } => {
                    stages.elsewhere = Stage::Shadow;
                    stages.on_machines.insert(machine.clone(), Stage::Live);
                }
                Act::Retired { machine } => {
                    stages.on_machines.insert(machine.clone(), Stage::Retired);
                    if stages
                        .on_machines
                        .values()
                        .all(|&stage| stage != Stage::Live)
                    {
                        stages.elsewhere = Stage::Retired;
                    }
                }
                _ => {}
            }
        }
        stages
    }

    fn on(&self, name: &MachineName) -> Stage {
        self.on_machines
            .get(name)
            .copied()
            .unwrap_or(self.elsewhere)
    }
}

impl MachineSummary {
    pub(super) fn untried(name: MachineName, stage: Stage) -> Self {
        Self {
            name,
            stage,
            validation: None,
            added_systems: BTreeSet::new(),
            reopened: None,
            holds: Vec::new(),
            checks: Vec::new(),
            validations: Vec::new(),
            misses: Vec::new(),
            failing_since: None,
            other_models: OtherModels::default(),
        }
    }

    fn of(dossier: &Dossier, stage: Stage) -> Self {
        let timeline = Timeline::of(dossier);
        let validation = timeline.validation();
        let last_passed = dossier.checks().rfind(|(_, check)| check.passed);
        let reopening = last_passed.and_then(|(_, check)| dossier.reopening_of(check));

        let mut holds = timeline.decided_holds();
        holds.extend(timeline.measured_holds());
        holds.extend(timeline.commissioning_holds());
        if let Some(hold) = timeline.reopened_test().filter(|_| validation.is_none()) {
            holds.push(hold);
        }
        holds.extend(timeline.veto());
        holds.sort_by_key(|hold| hold.since.place);
        let cleared = dossier
            .observed
            .iter()
            .filter(|plan| plan.frozen.selection.left_to_chance);
        Self {
            name: dossier.name.clone(),
            stage,
            validation,
            added_systems: dossier.added_systems(),
            reopened: reopening.and(last_passed).map(|(_, check)| check.kind),
            holds,
            validations: timeline
                .validations
                .iter()
                .map(|(stamp, _)| *stamp)
                .collect(),
            failing_since: timeline.failing_since(),
            checks: timeline.checks,
            misses: cleared
                .filter_map(|plan| Some((plan.frozen.plan, plan.action_failure?)))
                .collect(),
            other_models: OtherModels::default(),
        }
    }

    pub fn open_holds(&self) -> impl Iterator<Item = &Hold> {
        self.holds.iter().filter(|hold| hold.ended.is_none())
    }
}

/// One machine's good checks in order. They say where each hold ends, and which plans it puts in doubt.
struct Timeline<'a> {
    dossier: &'a Dossier<'a>,
    checks: Vec<Stamp>,
    validations: Vec<(Stamp, &'a Check)>,
    /// The first end-to-end test that passed, even if it is open again. Before it there is nothing to suspend.
    first_test: Option<Stamp>,
}

impl<'a> Timeline<'a> {
    fn of(dossier: &'a Dossier<'a>) -> Self {
        let mut checks: Vec<Stamp> = dossier.good_checks().map(|(stamp, _)| stamp).collect();
        for decision in &dossier.decisions {
            if let Act::Activated {
                monthly_check: Some(taken_over),
                ..
            } = decision.act
            {
                checks.push(taken_over);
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

    fn was_tested_by(&self, place: Place) -> bool {
        self.first_test.is_some_and(|test| test.place <= place)
    }

    fn validation(&self) -> Option<Validation> {
        let (stamp, check) = self
            .validations
            .last()
            .filter(|(stamp, _)| self.was_tested_by(stamp.place))?;
        Some(Validation {
            stamp: *stamp,
            reference_set: check.plans.clone(),
            last_check: *self.checks.last()?,
        })
    }

    fn check_before(&self, place: Place) -> Option<Stamp> {
        self.checks
            .iter()
            .rfind(|check| check.place <= place)
            .copied()
            .or(self.first_test)
    }

    fn check_after(&self, place: Place) -> Option<Place> {
        self.checks
            .iter()
            .map(|check| check.place)
            .find(|&check| check > place)
    }

    fn validation_after(&self, place: Place) -> Option<Place> {
        self.validations
            .iter()
            .map(|(stamp, _)| stamp.place)
            .find(|&validation| validation > place)
    }

    fn failing_since(&self) -> Option<Stamp> {
        let last_check = self.checks.last()?.place;
        let (mut tally, mut misses) = (Tally::default(), Vec::new());
        for plan in &self.dossier.observed {
            if let Some(failure) = plan
                .action_failure
                .filter(|failure| failure.stamp.place > last_check)
            {
                tally.add(plan.frozen.flagged);
                misses.extend(
                    (!plan.frozen.flagged && plan.frozen.selection.left_to_chance)
                        .then_some(failure.stamp),
                );
            }
        }
        misses
            .into_iter()
            .max_by_key(|stamp| stamp.place)
            .filter(|_| tally.has_too_many_misses())
    }

    /// A hold that lasts until the next validation.
    fn hold(&self, cause: Cause, since: Stamp) -> Hold {
        Hold {
            last_good_check: self.check_before(since.place),
            ended: self.validation_after(since.place),
            ..Hold::new(cause, since)
        }
    }

    fn decided_holds(&self) -> Vec<Hold> {
        self.dossier
            .decisions
            .iter()
            .filter_map(|decision| self.hold_of(decision))
            .collect()
    }

    fn hold_of(&self, decision: &Decision) -> Option<Hold> {
        let (since, signature) = (decision.stamp(), &decision.signature);
        let recorded = Some((signature.by.clone(), signature.why.clone()));
        match &decision.act {
            Act::Event(changed) if self.was_tested_by(since.place) => Some(Hold {
                recorded,
                ..self.hold(Cause::Event(changed.clone()), since)
            }),
            Act::Suspended {
                stop: Stop::ByHand, ..
            } => Some(Hold {
                recorded,
                ..self.hold(Cause::ByHand, since)
            }),
            Act::Suspended {
                stop: Stop::BeforeUpgrade,
                ..
            } => Some(Hold {
                recorded,
                ..self.hold(Cause::BeforeUpgrade, since)
            }),
            Act::Suspended {
                stop: Stop::DailyCheck { last_passed },
                ..
            } => {
                let mut hold = self.hold(Cause::DailyCheck(signature.why.clone()), since);
                if let Some(check) = &mut hold.last_good_check {
                    check.place = check.place.max(*last_passed);
                }
                Some(hold)
            }
            Act::Checked(check) if self.was_tested_by(since.place) && self.still_fails(check) => {
                Some(self.hold(Cause::CheckFailed(check.kind), since))
            }
            Act::Lapsed {
                due: CheckKind::Monthly,
                after,
                ..
            } => Some(Hold {
                ended: self.check_after(*after),
                ..self.hold(Cause::MonthlyOverdue, since)
            }),
            Act::Lapsed { after, .. } => Some(Hold {
                ended: self.validation_after(*after),
                ..self.hold(Cause::YearlyOverdue, since)
            }),
            // It has ended already, and serves only to keep the plans of that period, `until` included, under review.
            Act::Doubted { from, until } => Some(Hold {
                last_good_check: Some(Stamp {
                    place: *from,
                    at: since.at,
                }),
                ended: Some(Place(until.0 + 1)),
                ..Hold::new(Cause::BeforeUpgrade, since)
            }),
            _ => None,
        }
    }

    /// Whether a check that failed would fail still, now that some of its results may be void.
    ///
    /// A failed end-to-end test holds nothing: the machine simply does not go live.
    fn still_fails(&self, check: &Check) -> bool {
        if check.passed || check.kind == CheckKind::EndToEnd {
            return false;
        }
        // A plan that this model has never seen is an earlier model's, and its results are not at hand.
        let still_fails = |id: &&PlanId| {
            let plan = self
                .dossier
                .plans
                .iter()
                .find(|plan| plan.frozen.plan == **id);
            plan.is_none_or(|plan| {
                plan.attempts
                    .iter()
                    .any(|attempt| attempt.counts() && attempt.fails_action_limit())
            })
        };
        let tally = Tally {
            caught: check.caught,
            missed: check.missed.iter().filter(still_fails).count(),
        };
        tally.has_too_many_misses()
            || (check.was_shifted && self.dossier.reopening_of(check).is_none())
    }

    /// What results show by themselves: from each validation to the next, a drift alarm and a changed reference plan.
    fn measured_holds(&self) -> Vec<Hold> {
        let mut holds = Vec::new();
        if self.first_test.is_none() {
            return holds;
        }
        let steps = self.dossier.steps();
        for (validated, check) in self
            .validations
            .iter()
            .filter(|(stamp, _)| self.was_tested_by(stamp.place))
        {
            let until = self.validation_after(validated.place).unwrap_or(Place::END);
            if let Some((drift, since)) = steps.charts(validated.place, until).drift() {
                holds.push(self.hold(Cause::Drift(drift), since));
            }
            holds.extend(self.first_changed_reference_plan(&check.plans, validated.place, until));
        }
        holds
    }

    /// Each month's repeats are compared with the last results from before that month.
    fn first_changed_reference_plan(
        &self,
        reference_set: &[PlanId],
        from: Place,
        until: Place,
    ) -> Option<Hold> {
        for month in self
            .checks
            .iter()
            .filter(|check| check.place >= from && check.place < until)
        {
            let end_of_month = self.check_after(month.place).unwrap_or(Place::END);
            let repeats = self
                .dossier
                .repeats(reference_set, month.place, end_of_month);
            if let Some(repeat) = repeats
                .iter()
                .find(|repeat| repeat.comparison.exceeds(MONTHLY_POINTS))
            {
                return Some(self.hold(
                    Cause::ReferencePlanChanged(repeat.comparison),
                    repeat.attempt.entered,
                ));
            }
        }
        None
    }

    /// A model that falls short after it went live is held until it passes again.
    fn commissioning_holds(&self) -> Vec<Hold> {
        let mut holds: Vec<Hold> = Vec::new();
        for decision in &self.dossier.decisions {
            let Act::Commissioned { approval, .. } = &decision.act else {
                continue;
            };
            let open = holds.last_mut().filter(|hold| hold.ended.is_none());
            match open {
                Some(hold) if !approval.deciding.is_empty() => hold.ended = Some(decision.place),
                None if approval.deciding.is_empty() && self.was_tested_by(decision.place) => {
                    holds.push(Hold {
                        ended: None,
                        ..self.hold(Cause::NotCommissioned, decision.stamp())
                    });
                }
                _ => {}
            }
        }
        holds
    }

    fn reopened_test(&self) -> Option<Hold> {
        let (tested, check) = self
            .dossier
            .checks()
            .rfind(|(_, check)| check.passed && check.kind.is_validation())?;
        let since = self
            .dossier
            .reopening_of(check)
            .filter(|_| self.was_tested_by(tested.place))?;
        Some(Hold {
            last_good_check: Some(tested),
            ..Hold::new(Cause::TestReopened, since)
        })
    }

    /// It dates from the latest commissioning, which gave most of the record.
    fn veto(&self) -> Option<Hold> {
        let tally = self.dossier.poor_record()?;
        let is_commissioning =
            |decision: &&&Decision| matches!(decision.act, Act::Commissioned { .. });
        let since = self
            .dossier
            .decisions
            .iter()
            .rfind(is_commissioning)?
            .stamp();
        Some(Hold {
            last_good_check: self.checks.last().copied(),
            ..Hold::new(Cause::PoorRecord(tally), since)
        })
    }
}
