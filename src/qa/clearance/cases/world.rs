//! A clinic's facts in memory, with one model for the linacs A and B.
//!
//! The model predicts 3%/2mm, with an action limit of 90%. It gives 99% to a plan that it clears
//! and 91% to one that it flags. Its residuals have a standard deviation of 1 in roots of
//! 100 - GPR, so a cleared plan at 96% is 1 off.

use std::collections::BTreeSet;

use chrono::TimeDelta;

use crate::domain::clinic::{Clinic, ClinicCriterion, Purpose};
use crate::domain::digest::Digest;
use crate::domain::gamma::{
    ActionLimit, Criterion, Measurement, MeasurementId, Subject, Threshold,
};
use crate::domain::names::MachineName;
use crate::domain::plan::{Machine, PlanId, PlanningSystem, ProfileName};
use crate::domain::stats::{Results, Trial};
use crate::domain::time::{Moment, Place, Stamp};
use crate::domain::voids::VoidKind;
use crate::learn::model::{
    Baseline, Calibration, FrozenMachine, Goal, Level, ModelCard, ModelId, Period, Recipe, Scope,
    Spread, Target,
};
use crate::qa::clearance::checks::{self, Findings, Outcome, Request};
use crate::qa::clearance::{
    Act, Approval, Attempt, Changed, CheckKind, Circumstances, Decision, Dossier, Followed, Frozen,
    Limits, Page, PastFailure, Selection, Signature, Standing, Stop, Summary, Void,
};

pub const A: &str = "A";
pub const B: &str = "B";

pub struct World {
    pub card: ModelCard,
    pub clinic: Clinic,
    pub now: Moment,
    pub grace_days: u16,
    /// The major version of the planning system that new plans come from.
    pub version: u32,
    place: Place,
    pub decisions: Vec<Decision>,
    /// The cases know a plan by its index here.
    plans: Vec<PredictedPlan>,
}

struct PredictedPlan {
    frozen: Frozen,
    attempts: Vec<Attempt>,
}

/// Whether the physicist gives a reason with a check.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    None,
    Given,
}

pub fn criterion() -> Criterion {
    Criterion::defaults()[1].0
}

pub fn model() -> ModelId {
    ModelId(Digest::of(b"model"))
}

fn system(version: u32) -> PlanningSystem {
    PlanningSystem {
        name: "Eclipse".into(),
        major_version: Some(version),
    }
}

fn card() -> ModelCard {
    let trial = Trial {
        plan: 0,
        measured: 99.0,
        predicted: 99.0,
        lower: 96.0,
        median: 99.0,
        risk: None,
        flagged: false,
        weight: 1.0,
    };
    let target = Target {
        goal: Goal {
            criterion: criterion(),
            action_limit: ActionLimit(90.0),
            limit: ActionLimit(90.0),
        },
        calibration: Calibration {
            threshold: Some(Threshold(94.0)),
            failing_plans: 40,
            attained_sensitivity: None,
            lower_margin: 1.0,
        },
        median: 99.0,
        cross_validation: Results::of(&[trial], 90.0).unwrap(),
        test: None,
    };
    let spread = Spread { mean: 0.0, sd: 1.0 };
    let period = Period {
        first_day: None,
        last_day: None,
        plans: BTreeSet::new(),
    };
    ModelCard {
        recipe: Recipe::default(),
        designs: Vec::new(),
        level: Level::Plan,
        simulated: false,
        scope: Scope {
            machines: [A, B]
                .map(|name| FrozenMachine {
                    name: name.into(),
                    profile: ProfileName::TrueBeam.limits(),
                })
                .into(),
            device: "ArcCHECK".into(),
            beam_kinds: BTreeSet::new(),
            planning_systems: [system(16)].into(),
            setup_traits: None,
        },
        targets: vec![target],
        features: Vec::new(),
        baseline: Baseline {
            flagged: spread,
            cleared: spread,
            unfamiliar_share: 0.0,
        },
        training: period.clone(),
        test: period,
    }
}

impl World {
    /// Commissioned and in shadow.
    pub fn in_shadow() -> Self {
        let machine = |name: &str| Machine {
            name: name.into(),
            aliases: Vec::new(),
            profile: ProfileName::TrueBeam.limits(),
            qa_device: None,
        };
        let listed = ClinicCriterion {
            criterion: criterion(),
            action_limit: ActionLimit(90.0),
            tolerance_limit: None,
            machines: Vec::new(),
        };
        let mut world = Self {
            card: card(),
            clinic: Clinic {
                machines: [A, B].map(machine).into(),
                criteria: vec![listed],
                always_measure: Vec::new(),
                sample_share: 0.1,
            },
            now: "2025-03-03T09:00:00+00:00".parse().unwrap(),
            grace_days: 14,
            version: 16,
            place: Place::default(),
            decisions: Vec::new(),
            plans: Vec::new(),
        };
        world.commission(true, Vec::new());
        world.decide(Act::PutInShadow { machine: None });
        world
    }

    /// Live on both. The plans 0 to 19 are the reference plans of A.
    pub fn live() -> Self {
        let mut world = Self::in_shadow();
        for machine in [A, B] {
            world.measure_new(machine, 20, 99.0);
            assert_eq!(world.check(CheckKind::EndToEnd, machine), Outcome::Passed);
        }
        world
    }

    /// The stamp for a new fact. The clock moves on by a second.
    pub fn stamp(&mut self) -> Stamp {
        self.place.0 += 1;
        self.now += TimeDelta::seconds(1);
        Stamp {
            place: self.place,
            at: self.now,
        }
    }

    pub fn wait_days(&mut self, days: i64) {
        self.now += TimeDelta::days(days);
    }

    pub fn decide(&mut self, act: Act) {
        let Stamp { place, at } = self.stamp();
        let model = match act {
            Act::Event(_) => None,
            _ => Some(model()),
        };
        self.decisions.push(Decision {
            place,
            signature: Signature {
                by: "Physicist".into(),
                at,
                why: "Why".into(),
            },
            model,
            act,
        });
    }

    pub fn commission(&mut self, passes: bool, failures: Vec<PastFailure>) {
        let page = Page {
            evidence: model().0,
            report: model().0,
        };
        let deciding = if passes {
            vec![criterion()]
        } else {
            Vec::new()
        };
        let approval = Approval {
            by: "Physicist".into(),
            at: self.now,
            deciding,
            page,
            savings: Vec::new(),
        };
        self.decide(Act::Commissioned { approval, failures });
    }

    /// Commissions it on a history that was measured a month ago.
    pub fn commission_on(&mut self, machine: &str, caught: usize, missed: usize) {
        let entered = self.stamp().place;
        let failure = |index: usize| PastFailure {
            plan: PlanId(Digest::of_parts(["history", &index.to_string()])),
            machine: MachineName::new(machine),
            measured_on: (self.now - TimeDelta::days(30)).date_naive(),
            entered,
            fails_action_limit: true,
            flagged: index < caught,
        };
        self.commission(true, (0..caught + missed).map(failure).collect());
    }

    pub fn repair(&mut self, machine: &str) {
        self.decide(Act::Event(Changed::Machine(vec![MachineName::new(
            machine,
        )])));
    }

    pub fn suspend(&mut self) {
        self.decide(Act::Suspended {
            machine: None,
            stop: Stop::ByHand,
        });
    }

    /// Predicts a new plan, and gives its index.
    pub fn predict_unflagged(&mut self, name: &str) -> usize {
        self.predict(name, false)
    }

    fn predict_flagged(&mut self, name: &str) -> usize {
        self.predict(name, true)
    }

    fn predict(&mut self, name: &str, flagged: bool) -> usize {
        let is_live = self.standing(name).may_clear();
        self.predict_as(name, flagged, is_live, |_| {})
    }

    /// Predicts a new plan, lets `edit` change the prediction, and gives its index.
    pub fn predict_as(
        &mut self,
        name: &str,
        flagged: bool,
        is_live: bool,
        edit: impl FnOnce(&mut Frozen),
    ) -> usize {
        let live = Selection {
            left_to_chance: !flagged,
            cleared: false,
            sample_share: self.clinic.sample_share,
        };
        let subjects = if self.card.level == Level::Plan {
            vec![Subject::Plan]
        } else {
            vec![Subject::Beam(1), Subject::Beam(2)]
        };
        let mut frozen = Frozen {
            apertures: None,
            plan: PlanId(Digest::of(&self.plans.len().to_le_bytes())),
            stamp: self.stamp(),
            rates: subjects
                .into_iter()
                .map(|subject| (subject, if flagged { 91.0 } else { 99.0 }, 90.0))
                .collect(),
            flagged,
            unfamiliar: false,
            machine: self.clinic.machine_name(&name.into()).clone(),
            name_in_plan: MachineName::new(name),
            planning_system: system(self.version),
            criteria: self.clinic.criteria.clone(),
            selection: if is_live { live } else { Selection::CERTAIN },
            flagged_for_devices: Vec::new(),
        };
        edit(&mut frozen);
        self.plans.push(PredictedPlan {
            frozen,
            attempts: Vec::new(),
        });
        self.plans.len() - 1
    }

    /// Enters a result of the whole plan, measured now, after `edit` has changed it.
    pub fn enter_as(
        &mut self,
        plan: usize,
        gpr: f64,
        edit: impl FnOnce(&mut Measurement),
    ) -> MeasurementId {
        let entered = self.stamp();
        let mut measurement = Measurement {
            plan: self.plans[plan].frozen.plan,
            subject: Subject::Plan,
            device: "ArcCHECK".into(),
            criterion: criterion(),
            date: entered.at.naive_local(),
            gpr,
        };
        edit(&mut measurement);
        let id = measurement.id();
        self.plans[plan].attempts.push(Attempt {
            id,
            measurement,
            entered,
            limits: Limits::default(),
            void: None,
            restored: None,
            is_unexcused: false,
        });
        id
    }

    /// Enters a result for the whole plan or for each beam, as the model takes it. Gives the last.
    pub fn enter(&mut self, plan: usize, gpr: f64) -> MeasurementId {
        let subjects: Vec<Subject> = self.plans[plan]
            .frozen
            .rates
            .iter()
            .map(|&(subject, ..)| subject)
            .collect();
        let mut last = None;
        for subject in subjects {
            last = Some(self.enter_as(plan, gpr, |result| result.subject = subject));
        }
        last.unwrap()
    }

    /// Predicts new plans without flagging them, and then measures them all at this rate.
    pub fn measure_new(&mut self, machine: &str, count: usize, gpr: f64) -> Vec<MeasurementId> {
        let plans: Vec<usize> = (0..count)
            .map(|_| self.predict_unflagged(machine))
            .collect();
        plans
            .into_iter()
            .map(|plan| self.enter(plan, gpr))
            .collect()
    }

    pub fn catch_failures(&mut self, machine: &str, count: usize) {
        for _ in 0..count {
            let plan = self.predict_flagged(machine);
            self.enter(plan, 89.0);
        }
    }

    /// Measures three reference plans of A, and three new ones. Gives the new plans' results.
    pub fn measure_for_the_month(&mut self, new_plans_gpr: f64) -> Vec<MeasurementId> {
        for plan in 0..3 {
            self.enter(plan, 99.0);
        }
        self.measure_new(A, 3, new_plans_gpr)
    }

    pub fn attempt(&mut self, id: MeasurementId) -> &mut Attempt {
        self.plans
            .iter_mut()
            .flat_map(|plan| &mut plan.attempts)
            .find(|attempt| attempt.id == id)
            .unwrap()
    }

    pub fn first_result(&self, plan: usize) -> MeasurementId {
        self.plans[plan].attempts[0].id
    }

    pub fn void(&mut self, id: MeasurementId, kind: VoidKind) {
        let Stamp { place, at } = self.stamp();
        self.attempt(id).void = Some(Void {
            signature: Signature {
                by: "Physicist".into(),
                at,
                why: "Why".into(),
            },
            kind,
            place,
            beams: vec![1, 2],
        });
    }

    pub fn restore(&mut self, id: MeasurementId) {
        let place = self.stamp().place;
        let attempt = self.attempt(id);
        attempt.void = None;
        attempt.restored = Some(place);
    }

    pub fn followed(&self) -> Vec<Followed> {
        let follow = |plan: &PredictedPlan| {
            Followed::new(&self.card, plan.frozen.clone(), plan.attempts.clone())
        };
        self.plans.iter().map(follow).collect()
    }

    pub fn dossiers(&self) -> Vec<Dossier<'_>> {
        Dossier::all(model(), &self.card, &self.decisions, self.followed())
    }

    fn summary(&self) -> Summary {
        Summary::of(model(), &self.card, &self.decisions, &self.dossiers())
    }

    pub fn standing(&self, machine: &str) -> Standing {
        let circumstances = Circumstances {
            clinic: &self.clinic,
            purpose: Purpose::Clinic,
            monthly_grace_days: self.grace_days,
            now: self.now,
        };
        self.summary()
            .standing(&MachineName::new(machine), circumstances)
    }

    pub fn is_in_doubt(&self, machine: &str, cleared: Place) -> bool {
        let name = MachineName::new(machine);
        self.summary().doubt(&name, cleared).is_some()
    }

    pub fn findings(&self, kind: CheckKind, machine: &str, reason: Reason) -> Findings {
        let name = MachineName::new(machine);
        let dossiers = self.dossiers();
        let dossier = dossiers
            .iter()
            .find(|dossier| dossier.name == name)
            .unwrap();
        let request = Request {
            kind,
            now: self.now,
            has_reason: reason == Reason::Given,
            waiting_failures: Vec::new(),
        };
        checks::judge(dossier, &self.standing(machine), &request)
    }

    /// Does a check and records it. A reason is given, so whatever can be excused is. After an
    /// end-to-end test that passes, the model goes live.
    pub fn check(&mut self, kind: CheckKind, machine: &str) -> Outcome {
        let findings = self.findings(kind, machine, Reason::Given);
        if let Some(check) = findings.to_check(None) {
            self.decide(Act::Checked(check));
        }
        if kind == CheckKind::EndToEnd && findings.outcome() == Outcome::Passed {
            self.decide(Act::Activated {
                machine: MachineName::new(machine),
                monthly_check: None,
            });
        }
        findings.outcome()
    }
}
