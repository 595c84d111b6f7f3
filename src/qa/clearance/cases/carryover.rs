//! Seeded histories, in which all that follows from a carry-over must be what follows from all facts.

use std::collections::BTreeSet;

use chrono::{NaiveTime, TimeDelta};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::world::{A, B, World, model};
use crate::domain::clinic::Purpose;
use crate::domain::gamma::{ActionLimit, MeasurementId};
use crate::domain::random::{Random, stream};
use crate::domain::time::Stamp;
use crate::domain::voids::VoidKind;
use crate::qa::clearance::checks::{self, Request};
use crate::qa::clearance::{
    Carryover, Cause, CheckKind, Circumstances, Dossier, Observed, Standing, Summary,
};
use crate::qa::routine::{self, Progress};

const SEEDS: u64 = 12;
const STEPS: usize = 160;

struct History {
    world: World,
    random: Random,
    plans: usize,
    results: Vec<MeasurementId>,
    voided: Vec<MeasurementId>,
    /// Places at which results began to wait for their plans.
    waiting: Vec<Stamp>,
    to_review: Option<Carryover>,
    to_validation: Option<Carryover>,
}

/// What the histories have put to the test.
#[derive(Debug, Default)]
struct Seen {
    reviews_from_the_last: usize,
    reviews_from_the_validation: usize,
    statuses_without_some_plans: usize,
    causes: BTreeSet<&'static str>,
}

impl History {
    fn new(seed: u64) -> Self {
        let mut world = World::in_shadow();
        if seed % 2 == 1 {
            world.card.targets[0].goal.limit = ActionLimit(93.0);
        }
        Self {
            world,
            random: stream(seed, "carry-over", 0),
            plans: 0,
            results: Vec::new(),
            voided: Vec::new(),
            waiting: Vec::new(),
            to_review: None,
            to_validation: None,
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.random_ratio(1, count)
    }

    /// An index below `count`, mostly one of the last.
    fn recent(&mut self, count: usize) -> usize {
        let oldest = if self.one_in(3) {
            0
        } else {
            count.saturating_sub(8)
        };
        self.random.random_range(oldest..count)
    }

    fn predict(&mut self, machine: &str, flagged: bool, is_live: bool) -> usize {
        let cleared = is_live && !flagged && !self.one_in(4);
        let unfamiliar = self.one_in(6);
        self.plans += 1;
        self.world.predict_as(machine, flagged, is_live, |frozen| {
            frozen.selection.cleared = cleared;
            frozen.unfamiliar = unfamiliar;
        })
    }

    /// Predicts and measures new plans.
    fn measure_new(&mut self, machine: &str, count: usize, flagged: bool, gpr: f64) {
        let is_live = self.world.standing(machine).may_clear();
        for _ in 0..count {
            let plan = self.predict(machine, flagged, is_live);
            self.results.push(self.world.enter(plan, gpr));
        }
    }

    /// A result of any plan. It may bear another day, have waited, or share the last one's moment.
    fn enter_an_odd_result(&mut self) {
        let plan = self.recent(self.plans);
        let rates = [99.9, 99.0, 98.0, 95.0, 92.0, 85.0];
        let gpr = *rates.choose(&mut self.random).unwrap();
        let days_early = TimeDelta::days(self.random.random_range(0..2));
        let has_no_time = self.one_in(4);
        // So that it has an id of its own.
        let gpr = gpr - 1e-6 * self.results.len() as f64;

        let last_moment = self.world.now;
        let id = self.world.enter_as(plan, gpr, |result| {
            result.date -= days_early;
            if has_no_time {
                result.date = result.date.date().and_time(NaiveTime::MIN);
            }
        });
        self.results.push(id);
        if self.one_in(3) {
            self.world.attempt(id).entered.at = last_moment;
        } else if let Some(entered) = self.waiting.pop() {
            let attempt = self.world.attempt(id);
            attempt.restored = Some(attempt.entered.place);
            attempt.entered = entered;
        }
    }

    fn void_a_result(&mut self) {
        let index = self.recent(self.results.len());
        let id = self.results[index];
        let kind = if self.one_in(2) {
            VoidKind::SetUp
        } else {
            VoidKind::Typo
        };
        if !self.voided.contains(&id) {
            self.world.void(id, kind);
            self.voided.push(id);
        }
    }

    fn validate(&mut self, machine: &str) {
        self.measure_new(machine, 20, false, 99.0);
        let kind = match self.world.standing(machine).validation {
            Some(_) => CheckKind::Revalidation,
            None => CheckKind::EndToEnd,
        };
        self.world.check(kind, machine);
    }

    fn measure_reference_plans(&mut self, machine: &str, gpr: f64) {
        let Some(validation) = self.world.standing(machine).validation else {
            return;
        };
        for (index, plan) in self.world.followed().iter().enumerate() {
            if validation.reference_set[..3].contains(&plan.frozen.plan) {
                self.results.push(self.world.enter(index, gpr));
            }
        }
    }

    fn take_a_step(&mut self) {
        let machine = if self.one_in(5) { B } else { A };
        match self.random.random_range(0..60) {
            0..4 => self.validate(machine),
            4..7 => {
                self.measure_reference_plans(machine, 99.0);
                self.measure_new(machine, 3, false, 99.0);
                self.world.check(CheckKind::Monthly, machine);
            }
            7 => self.measure_reference_plans(machine, 94.0),
            8..13 => self.measure_new(machine, 2, false, 93.5),
            13..18 => self.measure_new(machine, 1, true, 88.0),
            18..20 => self.measure_new(machine, 1, false, 88.0),
            20..26 => {
                let is_live = self.world.standing(machine).may_clear();
                for _ in 0..5 {
                    self.predict(machine, false, is_live);
                }
            }
            26..32 => self.void_a_result(),
            32..35 => {
                if let Some(id) = self.voided.pop() {
                    self.world.restore(id);
                }
            }
            35..37 => self.waiting.push(self.world.stamp()),
            37 => self.world.repair(machine),
            38 => self.world.wait_days(3),
            39 => self.world.version = 33 - self.world.version,
            _ => self.enter_an_odd_result(),
        }
    }

    /// From only the plans that the store would read with it. None if it no longer holds.
    fn dossiers_from<'a>(&'a self, carryover: &'a Option<Carryover>) -> Option<Vec<Dossier<'a>>> {
        let carryover = carryover.as_ref()?;
        let world = &self.world;
        let mut plans = world.followed();
        plans.retain(|plan| {
            carryover.kept.contains(&plan.frozen.plan) || plan.last_change() > carryover.made
        });
        if !carryover.holds(model(), &world.decisions, &plans) {
            return None;
        }
        Some(carryover.dossiers(model(), &world.card, &world.decisions, plans))
    }

    fn summary(&self, dossiers: &[Dossier]) -> Summary {
        Summary::of(model(), &self.world.card, &self.world.decisions, dossiers)
    }

    fn status(&self, dossiers: &[Dossier]) -> Vec<Value> {
        let now = self.world.now;
        let standings = self.summary(dossiers).standings(Circumstances {
            clinic: &self.world.clinic,
            purpose: Purpose::Clinic,
            monthly_grace_days: self.world.grace_days,
            now,
        });
        let on_machine = |(dossier, standing): (&Dossier, &Standing)| {
            let findings = [routine::next_check(standing), CheckKind::Revalidation].map(|kind| {
                let request = Request {
                    kind,
                    now,
                    has_reason: false,
                    waiting_failures: Vec::new(),
                };
                checks::judge(dossier, standing, &request)
            });
            let due = routine::due_on_machine(dossier, standing, &findings[0], now);
            // After a void, the chart of the latest plans may lack its oldest until the next day.
            let latest = Vec::from_iter(dossier.latest_counted().take(50).map(|plan| &plan.pairs));
            json!([findings, due, dossier.charts(), latest])
        };
        let mut status: Vec<Value> = dossiers.iter().zip(&standings).map(on_machine).collect();
        status.push(json!(Progress::of(dossiers)));
        status
    }

    /// Compares what each carry-over gives, and then makes them anew as a model's review does.
    fn review(&mut self, seen: &mut Seen, label: &str) {
        let made = self.world.stamp().place;
        let all = self.world.dossiers();
        let summary = self.summary(&all);
        let holds = summary.machines.iter().flat_map(|machine| &machine.holds);
        seen.causes
            .extend(holds.filter_map(|hold| name_if_measured(&hold.cause)));

        let since_review = self.dossiers_from(&self.to_review);
        let since_validation = self.dossiers_from(&self.to_validation);
        for dossiers in since_review.iter().chain(&since_validation) {
            assert_eq!(self.summary(dossiers), summary, "{label}");
            assert_eq!(
                grounds_for_alerts(dossiers),
                grounds_for_alerts(&all),
                "{label}"
            );
        }
        if let Some(dossiers) = &since_validation {
            assert_eq!(self.status(dossiers), self.status(&all), "{label}");
            let lacks_plans = dossiers[0].plans.len() < all[0].plans.len();
            seen.statuses_without_some_plans += usize::from(lacks_plans);
        }

        let mut to_validation = self.to_validation.clone();
        let dossiers = if let Some(dossiers) = since_review {
            seen.reviews_from_the_last += 1;
            dossiers
        } else if let Some(dossiers) = since_validation {
            seen.reviews_from_the_validation += 1;
            dossiers
        } else {
            to_validation = Carryover::up_to_last_validation(&all, made);
            all
        };
        self.to_review = Some(Carryover::up_to_now(&dossiers, made));
        self.to_validation = to_validation;
    }
}

fn grounds_for_alerts(dossiers: &[Dossier]) -> Vec<Value> {
    let on_machine = |dossier: &Dossier| {
        let misses: Vec<&Observed> = dossier
            .observed
            .iter()
            .filter(|plan| plan.is_missed())
            .collect();
        let charts = dossier.charts();
        let levels = charts.named().map(|(_, chart)| chart.level());
        json!([misses, charts.unfamiliar_plans.alarm(), levels])
    };
    dossiers.iter().map(on_machine).collect()
}

fn name_if_measured(cause: &Cause) -> Option<&'static str> {
    match cause {
        Cause::Drift(_) => Some("drift"),
        Cause::ReferencePlanChanged(_) => Some("reference plan"),
        Cause::CheckFailed(_) => Some("failed check"),
        Cause::TestReopened => Some("reopened test"),
        Cause::PoorRecord(_) => Some("poor record"),
        _ => None,
    }
}

#[test]
fn a_carryover_gives_just_what_all_facts_give() {
    let mut seen = Seen::default();
    for seed in 0..SEEDS {
        let mut history = History::new(seed);
        history.world.commission_on(A, 10 * (seed as usize % 6), 0);
        history.validate(A);
        for step in 0..STEPS {
            history.take_a_step();
            // A crash, or a prediction, leaves facts for a later review.
            if !history.one_in(5) {
                history.review(&mut seen, &format!("seed {seed}, step {step}"));
            }
        }
    }
    let counts = [
        seen.reviews_from_the_last,
        seen.reviews_from_the_validation,
        seen.statuses_without_some_plans,
    ];
    assert!(counts.iter().all(|&count| count >= 50), "{seen:?}");
    assert_eq!(seen.causes.len(), 5, "{seen:?}");
}
