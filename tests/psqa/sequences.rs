//! Random sequences of plans, results, voids, events, trainings, settings and clock jumps, on two
//! linacs.
//!
//! Each low-risk verdict is held to `diary`, a statement of the rules that shares no code with the
//! program.

mod diary;

use std::cell::Cell;

use chrono::TimeDelta;
use diary::{Diary, Entry as Note};
use proptest::arbitrary::any;
use proptest::collection::vec;
use proptest::prop_oneof;
use proptest::sample::select;
use proptest::strategy::{Just, Strategy};
use proptest::test_runner::TestRunner;
use psqa::app::admin::keep_house;
use psqa::app::models::{
    ListModels, MonthlyCheck, RecordCommissioning, RecordEvent, Revalidate, ShowModel, Suspend,
};
use psqa::app::results::{Entered, VoidMeasurement};
use psqa::formats::dicom::rtplan;
use psqa::formats::sheets::Entry;
use psqa::learn::model::ModelId;
use psqa::learn::simulate::{Design, SimulatedPlan};
use psqa::qa::clearance::{Dossier, Summary};
use psqa::qa::commissioning::{Commissioning, Outcome};
use psqa::qa::verdict::{Assessment, Verdict};
use psqa::store::format::SUMMARIES;
use psqa::system::settings::Settings;
use psqa::words;

use crate::support::MACHINE;
use crate::support::clinic::{BY, Clinic, SECOND_MACHINE, TRAINED, file};

const LINACS: [&str; 2] = ["TrueBeam1", "TrueBeam2"];
const SETTINGS: [&str; 4] = [
    "",
    "[qa]\nsample_share = 0.01",
    "[[criteria]]\nname = '3/2'\naction_limit = 70",
    "[[always_measure]]\nname = 'All'",
];

/// Linacs are 0 and 1. A model or a plan is counted back from the newest.
#[derive(Debug, Clone, Copy)]
enum Command {
    /// Twenty plans on this linac, measured as predicted.
    Campaign(usize),
    /// A plan that fails, with its result dated this many days off.
    Failure(usize, i64),
    Typo(usize),
    Void(usize),
    Repair(usize),
    NewDevice,
    Train,
    Commission(usize, bool),
    Activate(usize),
    Shadow(usize),
    Suspend(usize),
    Revalidate(usize),
    /// With the measurements that it takes on this linac.
    Monthly(usize),
    Settings(usize),
    ClockJump(i64),
}

fn commands() -> impl Strategy<Value = Vec<Command>> {
    let (linac, model) = (
        || 0..2usize,
        || prop_oneof![3 => Just(0usize), 1 => Just(1)],
    );
    let failure = (linac(), select(vec![0, -1, -300]))
        .prop_map(|(linac, days)| Command::Failure(linac, days));
    let setback = select(vec![
        Command::NewDevice,
        Command::Shadow(0),
        Command::Commission(0, false),
    ]);
    let single = prop_oneof![
        5 => failure,
        4 => (0..40usize).prop_map(Command::Typo),
        3 => prop_oneof![0..2usize, 0..30usize].prop_map(Command::Void),
        2 => linac().prop_map(Command::Repair),
        1 => setback,
        2 => Just(Command::Train),
        1 => model().prop_map(|model| Command::Commission(model, true)),
        3 => model().prop_map(Command::Activate),
        1 => model().prop_map(Command::Suspend),
        2 => model().prop_map(Command::Revalidate),
        4 => linac().prop_map(Command::Monthly),
        3 => prop_oneof![Just(0), 0..SETTINGS.len()].prop_map(Command::Settings),
        3 => select(vec![-50, -1, 1, 25, 25, 50, 400]).prop_map(Command::ClockJump),
    ];
    // Left to chance, a model would seldom come back.
    let recovery = (linac(), any::<bool>()).prop_map(|(linac, revalidates)| {
        vec![
            Command::Campaign(linac),
            if revalidates {
                Command::Revalidate(0)
            } else {
                Command::Activate(0)
            },
        ]
    });
    vec(
        prop_oneof![5 => single.prop_map(|command| vec![command]), 1 => recovery],
        22,
    )
    .prop_map(|parts| parts.concat())
}

struct Sent {
    linac: usize,
    plan: SimulatedPlan,
    /// Its results as they were predicted.
    entries: Vec<Entry>,
}

struct Run<'a> {
    clinic: Clinic,
    evidence: &'a Commissioning,
    pattern: SimulatedPlan,
    models: Vec<ModelId>,
    sent: Vec<Sent>,
    /// Each stored result at 3%/2mm, with its plan.
    results: Vec<(usize, String)>,
    diary: Diary,
    times_cleared: usize,
}

impl Run<'_> {
    fn plan_for(&self, linac: usize, patient: &str, uid: usize) -> SimulatedPlan {
        let mut plan = SimulatedPlan {
            identity: self.pattern.identity.clone(),
            plan: self.pattern.plan.clone(),
            date: self.pattern.date,
        };
        (plan.identity.patient_id, plan.identity.sop_instance_uid) =
            (patient.into(), format!("2.25.{uid}"));
        plan.identity.plan_date = None;
        for beam in &mut plan.plan.groups[0].beams {
            beam.machine_name = LINACS[linac].into();
            // Copies count once as evidence, so each patient has a parked leaf pair in a place of
            // their own.
            let mut leaves = beam.control_points[0].leaves_mm[0].to_vec();
            let (pairs, number) = (leaves.len() / 2, patient[1..].parse().unwrap_or(0.0));
            [0, pairs]
                .iter()
                .for_each(|&leaf| leaves[leaf] += 0.02 * number);
            beam.control_points[0].leaves_mm[0] = leaves.into();
        }
        plan
    }

    /// `patient` is the number of the plan that it copies, if it is a copy.
    fn hold_to_the_rules(&mut self, assessment: &Assessment, linac: usize, patient: Option<usize>) {
        if assessment.verdict == Verdict::LowRisk {
            self.times_cleared += 1;
            for opinion in assessment.charted_models() {
                let model = self
                    .models
                    .iter()
                    .position(|&id| id == opinion.model)
                    .unwrap();
                assert_eq!(
                    self.diary.objection(model, linac, patient, self.clinic.now),
                    None,
                    "{:#?}",
                    self.diary
                );
            }
        }
    }

    fn note(&mut self, note: Note) {
        self.diary.write(self.clinic.now, note);
    }

    fn send(&mut self, linac: usize, template: &[Entry]) -> usize {
        let number = self.sent.len();
        let plan = self.plan_for(linac, &format!("P{number}"), number);
        let file = file(&plan);
        self.clinic.wait(TimeDelta::seconds(1));
        self.clinic.take_in(&file);
        let psqa_id = rtplan::read(&file).id.to_string();
        let entries = template
            .iter()
            .map(|entry| Entry {
                psqa_id: psqa_id.clone(),
                ..entry.clone()
            })
            .collect();
        self.sent.push(Sent {
            linac,
            plan,
            entries,
        });
        self.note(Note::Sent {
            plan: number,
            linac,
        });
        number
    }

    /// At 3%/2mm, and as predicted unless a rate is given.
    fn enter(&mut self, plans: &[usize], rate: Option<f64>, days_off: i64) {
        self.clinic.wait(TimeDelta::seconds(1));
        let date = self.clinic.now.naive_local() + TimeDelta::days(days_off);
        let entry = |&plan: &usize| {
            let predicted = self.sent[plan].entries[1].clone();
            Entry {
                date,
                gpr: rate.unwrap_or(predicted.gpr),
                ..predicted
            }
        };
        for (&plan, outcome) in plans.iter().zip(
            self.clinic
                .enter(plans.iter().map(entry).collect())
                .outcomes,
        ) {
            let Entered::New(record) = outcome else {
                unreachable!()
            };
            self.note(Note::Result {
                result: self.results.len(),
                plan,
                fails: rate.is_some(),
            });
            self.results.push((plan, record.id.to_string()));
        }
    }

    fn void(&mut self, result: usize) {
        let void = VoidMeasurement {
            id: self.results[result].1.clone(),
            by: BY.into(),
            why: "Typo".into(),
            ..Default::default()
        };
        if self.clinic.run(void).is_ok() {
            self.note(Note::Void { result });
        }
    }

    fn commission(&mut self, model: usize, passes: bool) {
        let mut commissioning = Commissioning {
            model: self.models[model],
            ..self.evidence.clone()
        };
        commissioning.judgements[1].outcome = if passes {
            Outcome::Passed
        } else {
            Outcome::FellShort
        };
        // Its plots take longer to draw than all the rest.
        commissioning
            .judgements
            .iter_mut()
            .for_each(|judgement| judgement.pooled = None);
        self.clinic
            .run(RecordCommissioning {
                commissioning,
                by: BY.into(),
            })
            .unwrap();
        self.note(Note::Commissioned { model, passes });
    }

    fn standings(&self) -> serde_json::Value {
        let models = self.clinic.run(ListModels).unwrap();
        models
            .iter()
            .map(|model| words::json::model(model).unwrap())
            .collect()
    }

    fn play(&mut self, command: Command, template: &[Entry]) {
        let model_of = |back: usize| self.models.len().saturating_sub(back + 1);
        let (by, why) = (BY.to_string(), "Reviewed".to_string());
        match command {
            Command::Campaign(linac) => {
                let plans: Vec<usize> = (0..20).map(|_| self.send(linac, template)).collect();
                self.enter(&plans, None, 0);
            }
            Command::Failure(linac, days_off) => {
                let plan = self.send(linac, template);
                self.enter(&[plan], Some(65.0), days_off);
            }
            Command::Typo(back) => {
                self.clinic.wait(TimeDelta::seconds(1));
                keep_house(&self.clinic.app, self.clinic.now).unwrap();
                let (before, time) = (self.standings(), self.clinic.now);
                self.enter(&[self.sent.len().saturating_sub(back + 1)], Some(9.8), 0);
                self.void(self.results.len() - 1);
                let later = std::mem::replace(&mut self.clinic.now, time);
                assert_eq!(
                    self.standings(),
                    before,
                    "a typo and its void changed a standing"
                );
                self.clinic.now = later;
            }
            Command::Void(back) => self.void(self.results.len().saturating_sub(back + 1)),
            Command::Repair(linac) => {
                self.clinic
                    .run(RecordEvent {
                        machines: vec![LINACS[linac].into()],
                        by,
                        why,
                        ..Default::default()
                    })
                    .unwrap();
                self.note(Note::Event { linac: Some(linac) });
            }
            Command::NewDevice => {
                self.clinic
                    .run(RecordEvent {
                        device: Some("SimArray".into()),
                        by,
                        why,
                        ..Default::default()
                    })
                    .unwrap();
                self.note(Note::Event { linac: None });
            }
            Command::Train => {
                self.models.push(
                    self.clinic
                        .add_model_for_two_linacs(100 + self.models.len() as u64),
                );
                self.commission(self.models.len() - 1, true);
                self.play(Command::Shadow(0), template);
            }
            Command::Commission(back, passes) => self.commission(model_of(back), passes),
            Command::Shadow(back) => {
                let model = model_of(back);
                self.clinic.put_in_shadow(self.models[model]).unwrap();
                self.note(Note::Shadow { model });
            }
            // These are noted whatever the program answers: the diary works out for itself what
            // they were worth.
            Command::Activate(back) => {
                let model = model_of(back);
                let _ = self.clinic.activate(self.models[model], &why);
                self.note(Note::Activate { model });
            }
            Command::Revalidate(back) => {
                let model = model_of(back);
                let _ = self.clinic.run(Revalidate {
                    id: self.models[model].to_string(),
                    by,
                    why,
                    ..Default::default()
                });
                self.note(Note::Revalidate { model });
            }
            Command::Suspend(back) => {
                let model = model_of(back);
                let suspend = Suspend {
                    id: self.models[model].to_string(),
                    by,
                    why,
                    ..Default::default()
                };
                if self.clinic.run(suspend).is_ok() {
                    self.note(Note::Suspend { model });
                }
            }
            Command::Monthly(linac) => {
                let mut plans: Vec<usize> = (0..3).map(|_| self.send(linac, template)).collect();
                plans.extend(self.reference_plans(linac));
                self.enter(&plans, None, 0);
                self.clinic
                    .run(MonthlyCheck {
                        by,
                        why,
                        ..Default::default()
                    })
                    .unwrap();
                self.note(Note::Monthly);
            }
            Command::Settings(choice) => {
                self.clinic
                    .install
                    .configure(&format!("{MACHINE}{SECOND_MACHINE}{}", SETTINGS[choice]));
                self.clinic
                    .app
                    .use_settings(Settings::load(&self.clinic.install.path("psqa.toml")).unwrap());
                self.note(Note::Settings {
                    allow_clearing: choice == 0,
                });
            }
            Command::ClockJump(days) => self.clinic.wait(TimeDelta::days(days)),
        }
        self.clinic.wait(TimeDelta::minutes(1));
        keep_house(&self.clinic.app, self.clinic.now).unwrap();
        self.hold_the_summaries_to_all_facts();
    }

    /// A stored summary was worked out from a carry-over, and only the newest facts.
    fn hold_the_summaries_to_all_facts(&self) {
        let store = &self.clinic.app.store;
        let decisions = store.decisions().unwrap();
        for &model in &self.models {
            let card = self.clinic.run(ShowModel(model.to_string())).unwrap().card;
            let plans = store.followed(model, &card).unwrap();
            let dossiers = Dossier::all(model, &card, &decisions, plans);
            let from_all_facts = Summary::of(model, &card, &decisions, &dossiers);
            assert_eq!(store.get(SUMMARIES, model).unwrap(), Some(from_all_facts));
        }
    }

    /// Three of each live model's.
    fn reference_plans(&self, linac: usize) -> std::collections::BTreeSet<usize> {
        let mut plans = std::collections::BTreeSet::new();
        for machine in self
            .clinic
            .run(ListModels)
            .unwrap()
            .iter()
            .flat_map(|model| &model.machines)
        {
            let validation = machine
                .standing
                .validation
                .iter()
                .filter(|_| machine.standing.machine.as_str() == LINACS[linac]);
            for id in validation
                .flat_map(|validation| &validation.reference_set)
                .take(3)
            {
                plans.extend(
                    self.sent
                        .iter()
                        .position(|sent| sent.entries[0].psqa_id == id.to_string()),
                );
            }
        }
        plans
    }

    /// A new patient on each linac, and a copy of the plan that was measured last.
    fn probe(&mut self) {
        for linac in 0..2 {
            let undrawn = (0..)
                .map(|uid| self.plan_for(linac, "New", uid))
                .find(|plan| !self.clinic.is_drawn(plan));
            self.hold_to_the_rules(&self.clinic.assess(&undrawn.unwrap()), linac, None);
        }
        if let Some(&(number, _)) = self.results.last() {
            let Sent { linac, plan, .. } = &self.sent[number];
            let copy = self.plan_for(*linac, &plan.identity.patient_id, 1_000_000);
            self.hold_to_the_rules(&self.clinic.assess(&copy), *linac, Some(number));
        }
    }
}

#[test]
fn no_sequence_clears_a_plan_against_the_rules_and_a_voided_typo_leaves_no_trace() {
    let evidence = Clinic::trained("").evidence(TRAINED.models[0]);
    let (times_cleared, times_after_a_stop) = (Cell::new(0), Cell::new(0));
    let cases = crate::support::from_environment("PSQA_SEQUENCES", 8) as u32;
    let config = proptest::test_runner::Config {
        max_shrink_iters: 0,
        ..crate::properties::seeded(cases)
    };
    let outcome = TestRunner::new(config).run(&commands(), |commands| {
        let mut clinic = Clinic::trained(SECOND_MACHINE);
        let pattern = clinic.new_plan(Some(Design::SIMPLE));
        let mut template = clinic.entries(&pattern, 0);
        let (models, sent, results) = (Vec::new(), Vec::new(), Vec::new());
        let mut run = Run {
            clinic,
            evidence: &evidence,
            pattern,
            models,
            sent,
            results,
            diary: Diary::default(),
            times_cleared: 0,
        };
        run.play(Command::Train, &template);
        for (entry, prediction) in template
            .iter_mut()
            .zip(run.clinic.assess(&run.pattern).predictions)
        {
            entry.gpr = (10.0 * prediction.gpr).round() / 10.0;
        }
        let start = [
            Command::Campaign(0),
            Command::Campaign(1),
            Command::Activate(0),
        ];
        let mut was_stopped = false;
        for command in start.into_iter().chain(commands) {
            let before = run.times_cleared;
            run.play(command, &template);
            run.probe();
            was_stopped |= matches!(
                command,
                Command::NewDevice | Command::Suspend(0) | Command::ClockJump(50..)
            );
            times_after_a_stop.set(
                times_after_a_stop.get() + usize::from(was_stopped && run.times_cleared > before),
            );
        }
        times_cleared.set(times_cleared.get() + run.times_cleared);
        Ok(())
    });
    outcome.unwrap();
    let counts = (times_cleared.get(), times_after_a_stop.get());
    assert!(
        counts.0 >= 100 && counts.1 >= 5,
        "too few plans were cleared to show anything: {counts:?}"
    );
}
