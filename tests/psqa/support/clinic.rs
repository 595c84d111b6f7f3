//! A simulated clinic that calls the use cases in `app` directly, with a clock that the test moves.

use std::fmt::Debug;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use chrono::{Days, TimeDelta};
use psqa::app::models::{
    Activate, AddModel, Checked, FetchBackground, FetchHistory, RecordCommissioning, ShowModel,
};
use psqa::app::plans::{self, AssessFile, FetchObject, ImportPlans, PlanDetails, ShowPlan};
use psqa::app::results::{AddMeasurements, Added, Entered, NamedSheet, Source};
use psqa::app::{App, Blob, Op, control};
use psqa::domain::clinic::Purpose;
use psqa::domain::digest::Digest;
use psqa::domain::gamma::{Criterion, Subject};
use psqa::domain::plan::PlanId;
use psqa::domain::time::Moment;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::formats::sheets::{self, Entry, Options, Sheet};
use psqa::learn::model::{FrozenMachine, Goal, Kind, Level, Model, ModelId, Recipe};
use psqa::learn::simulate::{Design, SimulatedPlan, Site};
use psqa::learn::train::{self, History};
use psqa::qa::commissioning::Commissioning;
use psqa::qa::verdict::Assessment;
use psqa::system::settings::Settings;
use psqa::{store, words};

use super::files::files_in;
use super::install::{Install, MACHINE};

/// The number of measured plans that the models are trained on.
const HISTORY: usize = 400;
const DEFAULT_SAMPLE_SHARE: f64 = 0.1;
pub const SECOND_MACHINE: &str = "[[machines]]\nname = 'TrueBeam2'\nprofile = 'truebeam'\n";
/// Who signs everything.
pub const BY: &str = "Physicist";

pub struct Clinic {
    pub app: App,
    /// Makes and measures the plans. A test changes it to bring in an error or another machine.
    pub site: Site,
    pub now: Moment,
    pub next_plan: usize,
    pub install: Install,
}

/// A store with the history and two models that are trained, but not yet commissioned.
pub struct Trained {
    install: Install,
    pub models: [ModelId; 2],
}

/// Made once, since that is slow. Each test gets a copy from [`Clinic::trained`].
pub static TRAINED: LazyLock<Trained> = LazyLock::new(|| {
    let clinic = Clinic::empty();
    clinic.import_history();
    Trained {
        models: [1, 2].map(|seed| clinic.train(Kind::Ridge, seed)),
        install: clinic.install,
    }
});

/// The plan as a DICOM file.
pub fn file(plan: &SimulatedPlan) -> Vec<u8> {
    rtplan::write(&plan.identity, &plan.plan).unwrap()
}

/// Objects never change, so they are linked and not copied. A running node's socket is left out.
pub fn copy_store(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in files_in(from) {
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() && path.ends_with("objects") {
            link_folder(&path, &target);
        } else if path.is_dir() {
            copy_store(&path, &target);
        } else if path.is_file() {
            fs::copy(&path, &target).unwrap();
        }
    }
}

fn link_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in files_in(from) {
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() {
            link_folder(&path, &target);
        } else {
            fs::hard_link(&path, &target).unwrap();
        }
    }
}

// Setting up, and running requests.
impl Clinic {
    fn open(install: Install) -> Self {
        let settings = Settings::load(&install.path("psqa.toml")).unwrap();
        Self {
            app: control::take_store(&settings).unwrap(),
            // Coarse arcs keep the tests quick.
            site: Site {
                control_points: 46,
                ..Site::new(3)
            },
            now: "2024-01-08T09:00:00+01:00".parse().unwrap(),
            next_plan: HISTORY,
            install,
        }
    }

    /// With one machine, and no plans or models.
    pub fn empty() -> Self {
        let install = Install::empty_in_target();
        install.configure(MACHINE);

        let store = store::open(&install.path("data"), Purpose::Practice).unwrap();
        let mut installation = store.installation.clone();
        drop(store);
        // A fixed key, so that every run draws the same random sample.
        installation.sample_key = Digest::of(b"sample");
        let manifest = serde_json::to_vec(&installation).unwrap();
        install.write("data/psqa-data.json", manifest);

        Self::open(install)
    }

    /// With a copy of [`TRAINED`]'s store.
    pub fn trained(more_settings: &str) -> Self {
        let install = Install::empty_in_target();
        copy_store(&TRAINED.install.path("data"), &install.path("data"));
        install.configure(&format!("{MACHINE}{more_settings}"));
        Self::open(install)
    }

    /// With the first model live.
    pub fn live(more_settings: &str) -> Self {
        let mut clinic = Self::trained(more_settings);
        clinic.go_live(TRAINED.models[0]);
        clinic
    }

    /// The settings have to name the machines again.
    pub fn restart_with(self, settings: &str) -> Self {
        self.restart_after(|install| install.configure(settings))
    }

    /// The store is closed meanwhile.
    pub fn restart_after(self, meanwhile: impl FnOnce(&Install)) -> Self {
        drop(self.app);
        meanwhile(&self.install);
        Self {
            site: self.site,
            now: self.now,
            next_plan: self.next_plan,
            ..Self::open(self.install)
        }
    }

    /// An error comes in the words that a user would see.
    pub fn run<O: Op>(&self, op: O) -> Result<O::Reply, String> {
        op.run(&self.app, self.now)
            .map_err(|error| words::op_error(&error))
    }

    /// For a CSV file of a few rows.
    pub fn import_sheet(&self, text: &str) -> Added {
        let source = sheets::Source {
            bytes: text.as_bytes(),
            encoding: None,
            sheet: None,
        };
        let file = NamedSheet {
            name: "qa.csv",
            hash: Digest::of(text.as_bytes()),
            sheet: &Sheet::read(&source, &Options::default()).unwrap(),
        };
        let mut parts = file.parts(false, BY, |find| self.run(find)).unwrap();
        self.run(parts.next().unwrap().request).unwrap()
    }

    /// Runs a check and gives its news in words: as an error, unless it passed.
    pub fn check(&self, op: impl Op<Reply = Checked>) -> Result<Vec<String>, String> {
        let checked = self.run(op)?;
        let lines = words::news(&checked.news);
        if checked.passed {
            Ok(lines)
        } else {
            Err(lines.join("\n"))
        }
    }

    pub fn wait(&mut self, time: TimeDelta) {
        self.now += time;
    }

    /// Plans that were made and measured up to yesterday.
    fn import_history(&self) {
        let yesterday = self.now.date_naive() - Days::new(1);
        let mut files = Vec::new();
        let mut entries = Vec::new();
        for index in 0..HISTORY {
            let date = Site::history_date(index, HISTORY, yesterday);
            let plan = self.site.plan(index, date);
            files.push(Blob(file(&plan)));
            entries.extend(self.entries_of_the_day_it_was_made(&plan));
        }
        let by = BY.into();
        self.run(ImportPlans { files, by }).unwrap();
        self.enter(entries);
    }
}

// Models.
impl Clinic {
    fn history(&self) -> History {
        self.run(FetchHistory { machines: vec![] }).unwrap().history
    }

    fn model(&self, id: ModelId) -> Model {
        let Blob(file) = self.run(FetchObject(id.0)).unwrap();
        Model::from_bytes(&file).unwrap()
    }

    fn add_model(&self, model: &Model) -> ModelId {
        let add = AddModel {
            file: Blob(model.to_bytes().unwrap()),
            imported: false,
            by: BY.into(),
        };
        self.run(add).unwrap()
    }

    /// Trains and stores a model for the site's machine and device, on the default criteria.
    pub fn train(&self, kind: Kind, seed: u64) -> ModelId {
        let goals = Criterion::defaults().map(|(criterion, limit)| Goal {
            criterion,
            action_limit: limit,
            limit,
        });
        let order = train::TrainingRequest {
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
            goals: goals.into(),
        };
        let trained = train::train(&self.history(), &order, None, &|| Ok(())).unwrap();
        self.add_model(&trained.model)
    }

    /// A trained model with TrueBeam2 on its card as well. Each `seed` gives it another id.
    pub fn add_model_for_two_linacs(&self, seed: u64) -> ModelId {
        let mut model = self.model(TRAINED.models[0]);
        model.card.recipe.seed = seed;
        let machines = &mut model.card.scope.machines;
        machines.push(FrozenMachine {
            name: "TrueBeam2".into(),
            ..machines[0].clone()
        });
        self.add_model(&model)
    }

    /// Works out the model's commissioning without recording it.
    pub fn evidence(&self, id: ModelId) -> Commissioning {
        let model = self.model(id);
        let history = self.history();
        let background = self.run(FetchBackground(id.to_string())).unwrap();
        Commissioning::of(&model, &history, &background, &|| Ok(())).unwrap()
    }

    /// Records the model's commissioning, and gives whether it passed for any criterion.
    pub fn commission(&self, id: ModelId) -> bool {
        let record = RecordCommissioning {
            commissioning: self.evidence(id),
            by: BY.into(),
        };
        !self.run(record).unwrap().deciding.is_empty()
    }

    pub fn put_in_shadow(&self, id: ModelId) -> Result<Vec<String>, String> {
        self.check(Activate {
            id: id.to_string(),
            shadow: true,
            by: BY.into(),
            ..Activate::default()
        })
    }

    /// Asks for the model to go live on all of its machines.
    pub fn activate(&self, id: ModelId, why: &str) -> Result<Vec<String>, String> {
        self.check(Activate {
            id: id.to_string(),
            by: BY.into(),
            why: why.into(),
            ..Activate::default()
        })
    }

    /// Takes the model through every step to going live. Gives the plans of its end-to-end test.
    pub fn go_live(&mut self, id: ModelId) -> Vec<SimulatedPlan> {
        assert!(self.commission(id));
        self.put_in_shadow(id).unwrap();
        let reference = self.send_and_measure(20);
        self.activate(id, "Reviewed").unwrap();
        reference
    }

    pub fn state(&self, id: ModelId) -> String {
        self.run(ShowModel(id.to_string())).unwrap().model.state
    }
}

// Plans and their results.
impl Clinic {
    /// A random plan, or one of this design. A designed plan is never one that the usual random
    /// sample draws, so that a test can count on its verdict.
    pub fn new_plan(&mut self, design: Option<Design>) -> SimulatedPlan {
        let today = self.now.date_naive();
        loop {
            self.next_plan += 1;
            let Some(design) = design else {
                return self.site.plan(self.next_plan, today);
            };
            let plan = self.site.designed_plan(self.next_plan, today, design);
            if !self.is_drawn(&plan) {
                return plan;
            }
        }
    }

    /// Whether the usual random sample would take this plan.
    pub fn is_drawn(&self, plan: &SimulatedPlan) -> bool {
        let lineage = plan.identity.lineage(PlanId(Digest::of(&[])));
        self.app.store.installation.first_draw(lineage) < DEFAULT_SAMPLE_SHARE
    }

    /// Assesses the plan without storing it.
    pub fn assess(&self, plan: &SimulatedPlan) -> Assessment {
        self.run(AssessFile(Blob(file(plan)))).unwrap()
    }

    /// The verdict and reason codes that a plain plan would get now.
    pub fn probe(&mut self) -> (&'static str, Vec<String>) {
        let plan = self.new_plan(Some(Design::SIMPLE));
        outcome(&self.assess(&plan))
    }

    pub fn show(&self, plan: &SimulatedPlan) -> PlanDetails {
        let show = ShowPlan {
            id: rtplan::read(&file(plan)).id.to_string(),
            report: None,
            recompute: false,
        };
        self.run(show).unwrap()
    }

    /// Receives and assesses a file, as the node would. Gives whether a plan was assessed.
    pub fn take_in(&self, file: &[u8]) -> bool {
        let envelope = Envelope::open(file).unwrap();
        plans::receive(&self.app, &envelope, "ECLIPSE", self.now).unwrap();
        plans::assess_next(&self.app, self.now).unwrap()
    }

    /// Takes the plan in, with a second's pause before and after, and gives its stored assessment.
    pub fn send(&mut self, plan: &SimulatedPlan) -> Assessment {
        self.wait(TimeDelta::seconds(1));
        assert!(self.take_in(&file(plan)));
        self.wait(TimeDelta::seconds(1));
        self.show(plan).assessment.unwrap()
    }

    /// The plan's results at 3%/3mm, 3%/2mm and 2%/2mm, as measured now and not yet entered. Each
    /// `attempt` has other noise.
    pub fn entries(&self, plan: &SimulatedPlan, attempt: usize) -> Vec<Entry> {
        let id = rtplan::read(&file(plan)).id;
        let criteria = Criterion::defaults().map(|(criterion, _)| criterion);
        let rates = self.site.measure(plan, &criteria, attempt).into_iter();
        rates
            .filter(|rate| rate.subject == Subject::Plan)
            .map(|rate| Entry {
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
            })
            .collect()
    }

    pub fn entries_of_the_day_it_was_made(&self, plan: &SimulatedPlan) -> Vec<Entry> {
        let mut entries = self.entries(plan, 0);
        for entry in &mut entries {
            entry.date = plan.date.into();
        }
        entries
    }

    /// Stores the results, and asserts that each is new.
    pub fn enter(&self, entries: Vec<Entry>) -> Added {
        let add = AddMeasurements {
            entries,
            dry_run: false,
            by: BY.into(),
            source: Source::Simulated,
        };
        let added = self.run(add).unwrap();
        let is_new = |outcome: &Entered| matches!(outcome, Entered::New(_));
        assert!(added.outcomes.iter().all(is_new), "{added:?}");
        added
    }

    pub fn measure(&mut self, plans: &[SimulatedPlan], attempt: usize) {
        self.wait(TimeDelta::seconds(1));
        let entries = plans.iter().flat_map(|plan| self.entries(plan, attempt));
        self.enter(entries.collect());
        self.wait(TimeDelta::seconds(1));
    }

    /// So many random plans.
    pub fn send_and_measure(&mut self, count: usize) -> Vec<SimulatedPlan> {
        let plans: Vec<SimulatedPlan> = (0..count).map(|_| self.new_plan(None)).collect();
        for plan in &plans {
            self.send(plan);
        }
        self.measure(&plans, 0);
        plans
    }
}

/// The verdict, and the codes of its reasons.
pub fn outcome(assessment: &Assessment) -> (&'static str, Vec<String>) {
    let reasons = assessment.reasons.iter();
    let codes = reasons.map(|reason| reason.code.as_str().to_owned());
    (assessment.verdict.as_str(), codes.collect())
}

/// Asserts that an [`outcome`] has this verdict and exactly these reason codes.
#[track_caller]
pub fn is((found_verdict, found_codes): (&str, Vec<String>), verdict: &str, codes: &[&str]) {
    let found_codes: Vec<&str> = found_codes.iter().map(String::as_str).collect();
    assert_eq!((found_verdict, &found_codes[..]), (verdict, codes));
}

/// Asserts that a request or a check was refused with these words.
#[track_caller]
pub fn refused<T: Debug>(outcome: Result<T, String>, saying: &str) {
    let refusal = outcome.unwrap_err();
    assert!(refusal.contains(saying), "{refusal}");
}
