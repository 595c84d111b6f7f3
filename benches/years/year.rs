//! One clinic year: training, commissioning, shadow and the end-to-end test, then live plans with
//! monthly checks.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::TimeDelta;
use psqa::domain::clinic::{Clinic, ClinicCriterion};
use psqa::domain::digest::Digest;
use psqa::domain::gamma::Subject;
use psqa::domain::names::MachineName;
use psqa::domain::random;
use psqa::domain::stats::Trial;
use psqa::domain::time::{Moment, Place};
use psqa::learn::model::{FrozenMachine, Goal, Kind, Level, Model, ModelId, Recipe, Samples};
use psqa::learn::train::{self, Calibrated, Case, History, TrainingRequest};
use psqa::qa::clearance::checks::{MONTHLY_PLANS, Outcome, VALIDATION_PLANS};
use psqa::qa::clearance::{Act, Approval, CheckKind, Frozen, Page, Selection};
use psqa::qa::commissioning::{Background, Commissioning};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::facts::Facts;
use crate::pool::{Pooled, fails};

pub const HISTORY: usize = 600;
pub const LIVE_PLANS: usize = 1000;
/// A linac that has not passed the end-to-end test with this many plans does not go live that year.
const MOST_SHADOW_PLANS: usize = 2 * VALIDATION_PLANS;
const PLANS_PER_MONTH: usize = 84;
const TIME_PER_PLAN: TimeDelta = TimeDelta::minutes(510);
/// The live plan at which the error starts. It lies in the middle of a month, so that the monthly
/// check has no better chance than usual.
const ERROR_AT: usize = 5 * PLANS_PER_MONTH + PLANS_PER_MONTH / 2;

pub enum Ending {
    /// The model did not pass commissioning.
    FellShort,
    StayedInShadow,
    WentLive(Year),
}

pub struct Year {
    pub took_a_stricter_limit: bool,
    pub steady: Course,
    /// The first linac's plans from its error to its suspension. None if it was suspended before
    /// the error.
    pub plans_to_suspension: Option<usize>,
    pub error_stopped_another_linac: bool,
}

/// What became of the live plans.
#[derive(Default)]
pub struct Course {
    pub saved: usize,
    pub failures: usize,
    pub missed: usize,
    pub suspensions: Vec<Suspension>,
}

pub struct Suspension {
    machine: MachineName,
    /// The clinic's live plans by then.
    after_plans: usize,
}

/// The year's new plans, and what the model makes of them.
struct Arrivals<'a> {
    plans: &'a [&'a Pooled],
    flagged: BTreeSet<usize>,
    trials: Vec<Vec<Trial>>,
}

pub fn run(clinic: &Clinic, pool: &[Pooled], seed: u64) -> Result<Ending> {
    let mut plans: Vec<&Pooled> = pool.iter().collect();
    plans.shuffle(&mut random::stream(seed, "year", 0));
    let (past, new_plans) = plans.split_at(HISTORY);
    let history = history(past);
    let (model, took_a_stricter_limit) = train_model(clinic, &history, seed)?;
    let Some(mut facts) = commission(clinic, &model, &history) else {
        return Ok(Ending::FellShort);
    };
    let arrivals = Arrivals::of(&model, &new_plans[..LIVE_PLANS + 10 * MOST_SHADOW_PLANS]);
    let Some(first_live) = go_live(&mut facts, &arrivals) else {
        return Ok(Ending::StayedInShadow);
    };

    let faulty_linac = clinic.machines[0].name.clone();
    let steady = live_on(facts.clone(), &arrivals, first_live, seed, None);
    let faulty = live_on(facts, &arrivals, first_live, seed, Some(&faulty_linac));
    let suspended_at = faulty
        .suspension_of(&faulty_linac)
        .map_or(LIVE_PLANS, |suspension| suspension.after_plans);
    let plans_to_suspension = if suspended_at > ERROR_AT {
        let since_error = &arrivals.plans[first_live + ERROR_AT..first_live + suspended_at];
        let on_faulty_linac = since_error
            .iter()
            .filter(|plan| plan.case.name_in_plan == faulty_linac);
        Some(on_faulty_linac.count())
    } else {
        None
    };
    Ok(Ending::WentLive(Year {
        took_a_stricter_limit,
        plans_to_suspension,
        error_stopped_another_linac: faulty.suspensions_apart_from(&faulty_linac)
            > steady.suspensions_apart_from(&faulty_linac),
        steady,
    }))
}

fn history(plans: &[&Pooled]) -> History {
    let dated = |(index, plan): (usize, &&Pooled)| Case {
        date: (Moment::default() + TIME_PER_PLAN * index as i32).naive_local(),
        ..plan.case.clone()
    };
    History {
        cases: plans.iter().enumerate().map(dated).collect(),
        ..History::default()
    }
}

/// As `psqa train --model ridge` does, with no limit named. Gives whether it took a stricter one.
fn train_model(clinic: &Clinic, history: &History, seed: u64) -> Result<(Model, bool)> {
    let goal = |listed: &ClinicCriterion| Goal {
        criterion: listed.criterion,
        action_limit: listed.action_limit,
        limit: listed.action_limit,
    };
    let mut order = TrainingRequest {
        recipe: Recipe {
            kind: Kind::Ridge,
            seed,
            ..Recipe::default()
        },
        level: Level::Plan,
        device: history.devices().remove(0),
        machines: clinic
            .machines
            .iter()
            .map(|machine| FrozenMachine {
                name: machine.name.clone(),
                profile: machine.profile,
            })
            .collect(),
        goals: clinic.criteria.iter().map(goal).collect(),
    };
    let tightenings = train::limits::tighten(history, &mut order, None);
    let trained = train::train(history, &order, None, &|| Ok(()))?;
    Ok((trained.model, !tightenings.is_empty()))
}

/// None if the model falls short.
fn commission<'a>(clinic: &'a Clinic, model: &'a Model, history: &History) -> Option<Facts<'a>> {
    let nothing = Digest::of(&[]);
    let background = Background {
        model: ModelId(nothing),
        observed: Vec::new(),
        decisions: Vec::new(),
        earlier_attempts: Vec::new(),
        sample_share: clinic.sample_share,
    };
    let commissioning =
        Commissioning::of(model, history, &background, &|| Ok(())).expect("never cancelled");
    let mut facts = Facts {
        model: background.model,
        card: &model.card,
        clinic,
        now: Moment::default() + TIME_PER_PLAN * HISTORY as i32,
        place: Place::default(),
        decisions: Vec::new(),
        plans: Vec::new(),
    };
    let approval = Approval {
        by: "Physicist".into(),
        at: facts.now,
        deciding: commissioning.deciding(),
        page: Page {
            evidence: nothing,
            report: nothing,
        },
        savings: Vec::new(),
    };
    facts.decide(Act::Commissioned {
        approval,
        failures: commissioning.past_failures(),
    });
    facts.decide(Act::PutInShadow { machine: None });
    commissioning.has_passed().then_some(facts)
}

impl<'a> Arrivals<'a> {
    fn of(model: &Model, plans: &'a [&'a Pooled]) -> Self {
        let rows = history(plans).rows_for(&model.card);
        let goals = model.card.goals();
        let limits: Vec<_> = goals.iter().map(|goal| goal.limit).collect();
        let fitted = Calibrated::of_model(model);
        let samples = Samples::new(&rows, &limits);
        Self {
            plans,
            flagged: fitted.flagged_plans(&samples, &goals),
            trials: fitted.trials(&samples),
        }
    }

    /// Adds a plan's prediction to the facts. Plans come in order, so it has the same index there.
    fn predict(&self, facts: &mut Facts, index: usize, selection: Selection) {
        let case = &self.plans[index].case;
        facts.now += TIME_PER_PLAN;
        let frozen = Frozen {
            plan: case.plan,
            stamp: facts.stamp(),
            rates: self
                .trials
                .iter()
                .map(|trials| (Subject::Plan, trials[index].predicted, trials[index].lower))
                .collect(),
            flagged: self.flagged.contains(&index),
            // Left out, since the chart of unfamiliar plans suspends nothing.
            unfamiliar: false,
            apertures: None,
            machine: case.machine.clone(),
            name_in_plan: case.name_in_plan.clone(),
            planning_system: case.planning_system.clone(),
            criteria: facts.clinic.criteria.clone(),
            selection,
            flagged_for_devices: Vec::new(),
        };
        facts.plans.push((frozen, Vec::new()));
    }
}

fn machines(facts: &Facts) -> Vec<MachineName> {
    facts
        .clinic
        .machines
        .iter()
        .map(|machine| machine.name.clone())
        .collect()
}

/// Each linac is tested after 20 plans, and if need be after 30 and 40. Gives the first live plan,
/// if all pass.
fn go_live(facts: &mut Facts, arrivals: &Arrivals) -> Option<usize> {
    let mut waiting = machines(facts);
    for (index, plan) in arrivals.plans.iter().enumerate() {
        arrivals.predict(facts, index, Selection::CERTAIN);
        facts.measure(index, &plan.first);
        let machine = &plan.case.name_in_plan;
        let count = facts
            .plans
            .iter()
            .filter(|(frozen, _)| frozen.name_in_plan == *machine)
            .count();
        if !waiting.contains(machine) || count < VALIDATION_PLANS || count % 10 != 0 {
            continue;
        }
        if facts.check(CheckKind::EndToEnd, machine) == Outcome::Passed {
            facts.decide(Act::Activated {
                machine: machine.clone(),
                monthly_check: None,
            });
            waiting.retain(|other| other != machine);
        } else if count == MOST_SHADOW_PLANS {
            return None;
        }
        if waiting.is_empty() {
            return Some(index + 1);
        }
    }
    None
}

/// A suspended linac stays so to the year's end, and all its plans are measured.
fn live_on(
    mut facts: Facts,
    arrivals: &Arrivals,
    first: usize,
    seed: u64,
    faulty: Option<&MachineName>,
) -> Course {
    let mut course = Course::default();
    let mut random = random::stream(seed, "draw", 0);
    let sample_share = facts.clinic.sample_share;
    for count in 0..LIVE_PLANS {
        let index = first + count;
        let is_drawn = random.random_bool(sample_share);
        let plan = arrivals.plans[index];
        let is_flagged = arrivals.flagged.contains(&index);
        let machine = &plan.case.name_in_plan;
        let has_error = |machine: &MachineName| faulty == Some(machine) && count >= ERROR_AT;
        let is_live = !course.is_suspended(machine);
        let live = Selection {
            left_to_chance: !is_flagged,
            cleared: !is_flagged && !is_drawn,
            sample_share,
        };
        let selection = if is_live { live } else { Selection::CERTAIN };
        arrivals.predict(&mut facts, index, selection);

        let rates = if has_error(machine) {
            &plan.with_the_error
        } else {
            &plan.first
        };
        course.saved += usize::from(selection.cleared);
        course.failures += usize::from(fails(rates));
        course.missed += usize::from(fails(rates) && !is_flagged);
        if !selection.cleared {
            facts.measure(index, rates);
        }

        if count % PLANS_PER_MONTH == 0 || count + 1 == LIVE_PLANS {
            for machine in machines(&facts) {
                if !course.is_suspended(&machine) {
                    check_monthly(
                        &mut facts,
                        arrivals,
                        &machine,
                        count / PLANS_PER_MONTH,
                        has_error(&machine),
                    );
                    course.note_suspension(&facts, &machine, first);
                }
            }
        }
    }
    course
}

/// Measures the next few reference plans again, and runs the monthly check.
fn check_monthly(
    facts: &mut Facts,
    arrivals: &Arrivals,
    machine: &MachineName,
    month: usize,
    has_error: bool,
) {
    let reference_set = facts
        .standing(machine)
        .validation
        .map(|validation| validation.reference_set)
        .unwrap_or_default();
    for id in reference_set
        .iter()
        .cycle()
        .skip(month * MONTHLY_PLANS)
        .take(MONTHLY_PLANS)
    {
        let index = arrivals
            .plans
            .iter()
            .position(|plan| plan.case.plan == *id)
            .expect("it has arrived");
        let plan = arrivals.plans[index];
        let rates = if has_error {
            &plan.with_the_error
        } else {
            &plan.repeat
        };
        facts.measure(index, rates);
    }
    facts.check(CheckKind::Monthly, machine);
}

impl Course {
    fn suspension_of(&self, machine: &MachineName) -> Option<&Suspension> {
        self.suspensions
            .iter()
            .find(|suspension| suspension.machine == *machine)
    }

    fn is_suspended(&self, machine: &MachineName) -> bool {
        self.suspension_of(machine).is_some()
    }

    fn suspensions_apart_from(&self, machine: &MachineName) -> usize {
        self.suspensions
            .iter()
            .filter(|suspension| suspension.machine != *machine)
            .count()
    }

    /// A hold names the result that caused it, so looking once a month finds the plan at which the
    /// node would stop.
    fn note_suspension(&mut self, facts: &Facts, machine: &MachineName, first: usize) {
        if let Some(hold) = facts.standing(machine).holds.first() {
            let by_then = facts.plans[first..]
                .iter()
                .filter(|(frozen, _)| frozen.stamp.place < hold.since.place);
            self.suspensions.push(Suspension {
                machine: machine.clone(),
                after_plans: by_then.count(),
            });
        }
    }
}
