//! A simulated clinic that works through `ops`, with the clock as an argument.

use std::sync::LazyLock;

use chrono::{Days, TimeDelta};
use psqa::app::history::*;
use psqa::app::lifecycle::*;
use psqa::app::measurements::*;
use psqa::app::models::*;
use psqa::app::plans::*;
use psqa::app::*;
use psqa::domain::clinic::Purpose;
use psqa::domain::gamma::{Criterion, Subject};
use psqa::domain::time::Moment;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::formats::sheets::Entry;
use psqa::learn::model::{FrozenMachine, Goal, Kind, Level, Model, ModelId, Recipe};
use psqa::learn::simulate::{Design, SimulatedPlan, Site};
use psqa::learn::train;
use psqa::qa::commissioning::Commissioning;
use psqa::qa::verdict::Assessment;
use psqa::store::Store;
use psqa::system::settings::Settings;

use super::{Install, MACHINE, files_in};

const HISTORY: usize = 400;
pub const SECOND_MACHINE: &str = "[[machines]]\nname = 'TrueBeam2'\nprofile = 'truebeam'\n";
pub const BY: &str = "Physicist";

pub struct Clinic {
    pub ops: Ops,
    pub site: Site,
    pub now: Moment,
    pub next_plan: usize,
    pub install: Install,
}

/// The history and two models that are trained, and nothing more.
pub struct Trained {
    install: Install,
    pub models: [ModelId; 2],
}

pub static TRAINED: LazyLock<Trained> = LazyLock::new(|| {
    let clinic = Clinic::empty();
    let yesterday = clinic.now.date_naive() - Days::new(1);
    let plans: Vec<SimulatedPlan> = (0..HISTORY)
        .map(|index| {
            clinic
                .site
                .plan(index, Site::history_date(index, HISTORY, yesterday))
        })
        .collect();
    clinic
        .run(ImportPlans {
            files: plans.iter().map(|plan| Blob(file(plan))).collect(),
            by: BY.into(),
        })
        .unwrap();
    clinic.enter(
        plans
            .iter()
            .flat_map(|plan| clinic.results(plan, 0))
            .map(|(entry, date)| Entry {
                date: date.into(),
                ..entry
            })
            .collect(),
    );
    Trained {
        models: [1, 2].map(|seed| clinic.train(Kind::Ridge, seed)),
        install: clinic.install,
    }
});

pub fn file(plan: &SimulatedPlan) -> Vec<u8> {
    rtplan::write(&plan.identity, &plan.plan).unwrap()
}

/// Objects never change, so links to them will do.
fn copy(from: &std::path::Path, to: &std::path::Path, link: bool) {
    std::fs::create_dir_all(to).unwrap();
    for path in files_in(from) {
        let target = to.join(path.file_name().unwrap());
        match path.is_dir() {
            true => copy(&path, &target, link || path.ends_with("objects")),
            false if link => std::fs::hard_link(&path, &target).unwrap(),
            false => drop(std::fs::copy(&path, &target).unwrap()),
        }
    }
}

impl Clinic {
    fn open(install: Install) -> Self {
        let ops =
            psqa::app::control::take_store(&Settings::load(&install.path("psqa.toml")).unwrap())
                .unwrap();
        // Coarse arcs keep the tests quick.
        let site = Site {
            control_points: 46,
            ..Site::new(3)
        };
        Self {
            ops,
            site,
            now: "2024-01-08T09:00:00+01:00".parse().unwrap(),
            next_plan: HISTORY,
            install,
        }
    }

    pub fn empty() -> Self {
        let install = Install(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        install.configure(MACHINE);
        let mut installation = Store::open(&install.path("data"), Purpose::Practice)
            .unwrap()
            .installation;
        // A fixed key, so that every run draws the same random sample.
        installation.sample_key = psqa::domain::digest::Digest::of(b"sample");
        install.write(
            "data/psqa-data.json",
            serde_json::to_vec(&installation).unwrap(),
        );
        Self::open(install)
    }

    pub fn trained(more_settings: &str) -> Self {
        let install = Install(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        copy(&TRAINED.install.path("data"), &install.path("data"), false);
        install.configure(&format!("{MACHINE}{more_settings}"));
        Self::open(install)
    }

    /// With the first model live.
    pub fn live(more_settings: &str) -> Self {
        let mut clinic = Self::trained(more_settings);
        clinic.go_live(TRAINED.models[0]);
        clinic
    }

    pub fn restart_with(self, settings: &str) -> Self {
        let Self {
            ops,
            site,
            now,
            next_plan,
            install,
        } = self;
        drop(ops);
        install.configure(settings);
        Self {
            site,
            now,
            next_plan,
            ..Self::open(install)
        }
    }

    pub fn run<O: Op>(&self, op: O) -> Result<O::Reply, String> {
        op.run(&self.ops, self.now)
            .map_err(|error| error.to_string())
    }

    pub fn wait(&mut self, time: TimeDelta) {
        self.now += time;
    }

    pub fn train(&self, kind: Kind, seed: u64) -> ModelId {
        let order = train::Order {
            recipe: Recipe {
                kind,
                seed,
                ..Recipe::default()
            },
            level: Level::Plan,
            device: self.site.device.clone(),
            machines: vec![FrozenMachine {
                name: self.site.machine.clone(),
                profile: self.site.profile.limits(),
            }],
            goals: Criterion::defaults()
                .map(|(criterion, limit)| Goal {
                    criterion,
                    action_limit: limit,
                    limit,
                })
                .into(),
        };
        let model = train::train(
            &self.run(FetchHistory { machines: vec![] }).unwrap().history,
            &order,
            None,
            &|| (),
        )
        .unwrap()
        .model;
        self.run(AddModel {
            file: Blob(model.to_bytes().unwrap()),
            imported: false,
            by: BY.into(),
        })
        .unwrap()
    }

    pub fn evidence(&self, id: ModelId) -> Commissioning {
        let model = Model::from_bytes(&self.run(FetchObject(id.0)).unwrap().0).unwrap();
        let history = self.run(FetchHistory { machines: vec![] }).unwrap().history;
        Commissioning::of(
            &model,
            &history,
            &self.run(FetchObserved(id.to_string())).unwrap(),
            &|| (),
        )
    }

    pub fn commission(&self, id: ModelId) -> bool {
        !self
            .run(RecordCommissioning {
                commissioning: self.evidence(id),
                by: BY.into(),
            })
            .unwrap()
            .deciding
            .is_empty()
    }

    pub fn activate(&self, id: ModelId, shadow: bool, why: &str) -> Result<Vec<String>, String> {
        self.check(Activate {
            id: id.to_string(),
            machines: Vec::new(),
            shadow,
            by: BY.into(),
            why: why.into(),
        })
    }

    /// What the check said: as an error, unless it passed.
    pub fn check(&self, op: impl Op<Reply = Checked>) -> Result<Vec<String>, String> {
        let checked = self.run(op)?;
        if checked.passed {
            Ok(checked.said)
        } else {
            Err(checked.said.join("\n"))
        }
    }

    /// A trained model with TrueBeam2 on its card as well. Each `seed` gives it another id.
    pub fn add_model_for_two_linacs(&self, seed: u64) -> ModelId {
        let mut model =
            Model::from_bytes(&self.run(FetchObject(TRAINED.models[0].0)).unwrap().0).unwrap();
        model.card.recipe.seed = seed;
        let machines = &mut model.card.scope.machines;
        machines.push(FrozenMachine {
            name: "TrueBeam2".into(),
            ..machines[0].clone()
        });
        self.run(AddModel {
            file: Blob(model.to_bytes().unwrap()),
            imported: false,
            by: BY.into(),
        })
        .unwrap()
    }

    pub fn go_live(&mut self, id: ModelId) -> Vec<SimulatedPlan> {
        assert!(self.commission(id));
        self.activate(id, true, "").unwrap();
        let reference = self.send_and_measure(20);
        self.activate(id, false, "Reviewed").unwrap();
        reference
    }

    /// A designed plan is never one that the usual random sample draws, so that a test can count on its verdict.
    pub fn new_plan(&mut self, design: Option<Design>) -> SimulatedPlan {
        self.next_plan += 1;
        let (index, date) = (self.next_plan, self.now.date_naive());
        let Some(design) = design else {
            return self.site.plan(index, date);
        };
        let plan = self.site.designed_plan(index, date, design);
        if self.is_drawn(&plan) {
            self.new_plan(Some(design))
        } else {
            plan
        }
    }

    pub fn is_drawn(&self, plan: &SimulatedPlan) -> bool {
        let lineage = plan.identity.lineage(psqa::domain::plan::PlanId(
            psqa::domain::digest::Digest::of(&[]),
        ));
        self.ops.store.installation.first_draw(lineage) < 0.1
    }

    pub fn assess(&self, plan: &SimulatedPlan) -> Assessment {
        self.run(AssessFile(Blob(file(plan)))).unwrap()
    }

    pub fn show(&self, plan: &SimulatedPlan) -> PlanDetails {
        self.run(ShowPlan {
            id: rtplan::read(&file(plan)).id.to_string(),
            report: None,
            recompute: false,
        })
        .unwrap()
    }

    pub fn send(&mut self, plan: &SimulatedPlan) -> Assessment {
        self.wait(TimeDelta::seconds(1));
        self.ops
            .receive(&Envelope::open(&file(plan)).unwrap(), "ECLIPSE", self.now)
            .unwrap();
        assert!(self.ops.assess_next(self.now).unwrap());
        self.wait(TimeDelta::seconds(1));
        self.show(plan).assessment.unwrap()
    }

    /// As measured now; each with the day on which the plan was made.
    pub fn results(&self, plan: &SimulatedPlan, attempt: usize) -> Vec<(Entry, chrono::NaiveDate)> {
        let id = rtplan::read(&file(plan)).id;
        let rates = self
            .site
            .measure(plan, &Criterion::defaults().map(|own| own.0), attempt)
            .into_iter()
            .filter(|rate| rate.subject == Subject::Plan);
        let entry = |rate: psqa::learn::simulate::SimulatedRate| Entry {
            psqa_id: id.to_string(),
            sop_instance_uid: String::new(),
            patient_id: String::new(),
            plan_label: String::new(),
            beam: String::new(),
            date: self.now.naive_local(),
            device: self.site.device.clone(),
            tolerance: rate.criterion.tolerance,
            normalisation: None,
            dose_threshold: None,
            gpr: rate.gpr,
        };
        rates.map(|rate| (entry(rate), plan.date)).collect()
    }

    pub fn entries(&self, plan: &SimulatedPlan, attempt: usize) -> Vec<Entry> {
        self.results(plan, attempt)
            .into_iter()
            .map(|(entry, _)| entry)
            .collect()
    }

    pub fn enter(&self, entries: Vec<Entry>) -> Added {
        let added = self
            .run(AddMeasurements {
                entries,
                dry_run: false,
                by: BY.into(),
                source: Source::Simulated,
            })
            .unwrap();
        assert!(
            added
                .outcomes
                .iter()
                .all(|outcome| matches!(outcome, Entered::New(_))),
            "{added:?}"
        );
        added
    }

    pub fn send_and_measure(&mut self, count: usize) -> Vec<SimulatedPlan> {
        let plans: Vec<SimulatedPlan> = (0..count).map(|_| self.new_plan(None)).collect();
        plans.iter().for_each(|plan| drop(self.send(plan)));
        self.measure(&plans, 0);
        plans
    }

    pub fn measure(&mut self, plans: &[SimulatedPlan], attempt: usize) {
        self.wait(TimeDelta::seconds(1));
        self.enter(
            plans
                .iter()
                .flat_map(|plan| self.entries(plan, attempt))
                .collect(),
        );
        self.wait(TimeDelta::seconds(1));
    }

    pub fn state(&self, id: ModelId) -> String {
        self.run(ShowModel(id.to_string())).unwrap().model.state
    }

    /// The verdict and reason codes that a plain plan would get now.
    pub fn probe(&mut self) -> (&'static str, Vec<String>) {
        let plan = self.new_plan(Some(Design::SIMPLE));
        outcome(&self.assess(&plan))
    }
}

pub fn outcome(assessment: &Assessment) -> (&'static str, Vec<String>) {
    (
        assessment.verdict.as_str(),
        assessment
            .reasons
            .iter()
            .map(|reason| reason.code.clone())
            .collect(),
    )
}

#[track_caller]
pub fn refused<T: std::fmt::Debug>(outcome: Result<T, String>, saying: &str) {
    let refusal = outcome.unwrap_err();
    assert!(refusal.contains(saying), "{refusal}");
}

#[track_caller]
pub fn is(found: (&str, Vec<String>), verdict: &str, codes: &[&str]) {
    assert_eq!(
        (
            found.0,
            found.1.iter().map(String::as_str).collect::<Vec<_>>()
        ),
        (verdict, codes.to_vec())
    );
}
