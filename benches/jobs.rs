//! How long a sender waits for a plan's C-STORE while each kind of background job runs, beside the
//! same node's latency once the job has ended.
//!
//! The jobs follow a clinic's way: it imports plans, imports their results, trains a model on them,
//! commissions it, and fetches more plans. The archive is a scripted one that holds its plans in
//! memory, so it sends faster than a real one.
//!
//! PSQA_BENCH_PLANS sets the number of plans to import and to fetch, and PSQA_BENCH_MODEL the kind
//! of model, which is `auto` by default.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use chrono::NaiveDate;
use clap::ValueEnum;
use psqa::app::jobs::fetch::{FetchChoice, Whose};
use psqa::app::jobs::{self, TrainingChoice};
use psqa::app::results::NamedSheet;
use psqa::app::{App, Op, control};
use psqa::domain::digest::Digest;
use psqa::domain::gamma::{Criterion, Subject};
use psqa::domain::stats::{quantile, sorted};
use psqa::formats::dicom::dimse::Status;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::sheets::{Options, Sheet, Source};
use psqa::learn::model::Kind;
use psqa::learn::simulate::{SimulatedPlan, Site};
use psqa::store::format::Period;
use psqa::system::clock;
use psqa::system::settings::Settings;
use support::archives::{ScriptedArchive, archive, store_as};
use support::clinic::{BY, Clinic, file};
use support::{Install, MACHINE, Node, eventually, from_environment, id, wire};

const QUIET_PLANS: usize = 100;
/// Each plan has its results repeated, so that importing them lasts long enough to be judged.
const DAYS_MEASURED: usize = 10;
/// Between two plans, so that the sender itself is no load.
const PAUSE: Duration = Duration::from_millis(50);

struct Bench {
    install: Install,
    site: Site,
    /// The number of the next plan to be made.
    next_plan: usize,
}

fn main() {
    let plans = from_environment("PSQA_BENCH_PLANS", 600);
    let kind = env::var("PSQA_BENCH_MODEL").unwrap_or("auto".into());
    let mut choice = TrainingChoice::default();
    choice.recipe.kind = Kind::from_str(&kind, true).unwrap();
    let Clinic { app, install, .. } = Clinic::empty();
    drop(app);
    let mut bench = Bench {
        install,
        site: Site::new(1),
        next_plan: 2 * plans,
    };

    println!("A C-STORE in ms, without the job and during it. The jobs have {plans} plans.");
    bench.import_plans(0..plans);
    bench.import_results(0..plans);
    bench.run("training", |app| {
        jobs::queue_training(app, choice, BY, clock::now()).unwrap();
    });
    let models = bench.install.list("models list");
    bench.run("commissioning", |app| {
        jobs::queue_commissioning(app, id(&models[0]), BY, clock::now()).unwrap();
    });
    bench.fetch(plans..2 * plans);
}

impl Bench {
    fn plan(&self, number: usize) -> SimulatedPlan {
        let first_day = NaiveDate::from_ymd_opt(2020, 1, 1).unwrap();
        let day = first_day + chrono::Days::new(number as u64 / 5);
        self.site.plan(number, day)
    }

    fn files(&self, numbers: Range<usize>) -> Vec<Vec<u8>> {
        numbers.map(|number| file(&self.plan(number))).collect()
    }

    fn import_plans(&mut self, numbers: Range<usize>) {
        let files = self.files(numbers);
        self.run("importing plans", |app| {
            let mut spool = jobs::new_spool(app).unwrap();
            for file in &files {
                spool.start_file("plan.dcm");
                spool.append(file).unwrap();
            }
            jobs::queue_plan_files(app, &spool.into_files(), BY, clock::now()).unwrap();
        });
    }

    fn import_results(&mut self, numbers: Range<usize>) {
        let criteria = Criterion::defaults().map(|(criterion, _)| criterion);
        let mut text = String::from("MRN,Plan,Date,Device,Criterion,GPR\n");
        for plan in numbers.map(|number| self.plan(number)) {
            let (patient, label) = (&plan.identity.patient_id, &plan.identity.plan_label);
            let device = &self.site.device;
            let mut rates = self.site.measure(&plan, &criteria, 0);
            rates.retain(|rate| rate.subject == Subject::Plan);
            for day in plan.date.iter_days().take(DAYS_MEASURED) {
                for rate in &rates {
                    let (tolerance, gpr) = (rate.criterion.tolerance, rate.gpr);
                    text += &format!("{patient},{label},{day},{device},{tolerance},{gpr:.1}\n");
                }
            }
        }
        let source = Source {
            bytes: text.as_bytes(),
            encoding: None,
            sheet: None,
        };
        let sheet = Sheet::read(&source, &Options::default()).unwrap();
        let hash = Digest::of(text.as_bytes());
        let file = NamedSheet {
            name: "qa.csv",
            hash,
            sheet: &sheet,
        };
        self.run("importing results", |app| {
            let parts = file.parts(false, BY, |find| find.run(app, clock::now()));
            let requests = parts.unwrap().map(|part| part.request).collect();
            jobs::queue_results(app, requests, BY, clock::now()).unwrap();
        });
    }

    fn fetch(&mut self, numbers: Range<usize>) {
        let plans = numbers.len();
        let node_port = Arc::new(OnceLock::new());
        let port = node_port.clone();
        let scripted = ScriptedArchive::start(&self.files(numbers), move |files| {
            for file in files {
                store_as("PACS", "PSQA", *port.wait(), file);
            }
            Some(Status::SUCCESS)
        });
        let settings = format!("{MACHINE}{}", archive(scripted.port));
        self.install.configure(&settings);
        let choice = FetchChoice {
            archive: "pacs".into(),
            whose: Whose::Everyone,
            period: Period::default(),
            by: BY.into(),
        };
        let node = self.start_with(|app| {
            jobs::queue_fetch(app, &choice, clock::now()).unwrap();
        });
        node_port.set(node.port).unwrap();
        self.measure("fetching", &node);
        assert_eq!(scripted.plans_asked_for(), plans);
    }

    fn run(&mut self, name: &str, queue: impl FnOnce(&App)) {
        let node = self.start_with(queue);
        self.measure(name, &node);
    }

    /// A job that waits in the store begins as soon as the node starts.
    fn start_with(&self, queue: impl FnOnce(&App)) -> Node {
        let settings = Settings::load(&self.install.path("psqa.toml")).unwrap();
        queue(&control::take_store(&settings).unwrap());
        let node = self.install.serve();
        eventually("the job to start", || self.logged_after(" starts: "));
        node
    }

    fn logged_after(&self, marker: &str) -> Option<String> {
        let log = self.install.read("node.log");
        Some(log.split_once(marker)?.1.split_once('\n')?.0.into())
    }

    fn measure(&mut self, name: &str, node: &Node) {
        let start = Instant::now();
        let mut busy_ms = Vec::new();
        let ending = loop {
            busy_ms.push(self.store_a_plan_ms(node));
            if let Some(ending) = self.logged_after(" ends: ") {
                break ending;
            }
        };
        let job_s = start.elapsed().as_secs_f64();
        // Failing results need a person, and a model may fall short. Both jobs have done their work.
        let has_run_through = ["Done", "NeedsAPerson", "NotPassed"].contains(&ending.as_str());
        assert!(has_run_through, "{name}: {ending}");
        let quiet_ms = sorted((0..QUIET_PLANS).map(|_| self.store_a_plan_ms(node)));

        println!("{name}, {job_s:.1} s, {} plans meanwhile", busy_ms.len());
        let busy_ms = sorted(busy_ms);
        for (what, share) in [("median", 0.5), ("95th percentile", 0.95)] {
            let (quiet, busy) = (quantile(&quiet_ms, share), quantile(&busy_ms, share));
            let ratio = busy / quiet;
            println!("  {what}: {quiet:.2} and {busy:.2}: {ratio:.2} times as long");
        }
    }

    /// From opening the connection until the node has answered Success.
    fn store_a_plan_ms(&mut self, node: &Node) -> f64 {
        self.next_plan += 1;
        let file = file(&self.plan(self.next_plan));
        let plan = Envelope::open(&file).unwrap();
        thread::sleep(PAUSE);
        let start = Instant::now();
        let status = wire::Sender::open_for(node.port, &plan).store(&plan);
        assert_eq!(status, Status::SUCCESS);
        1e3 * start.elapsed().as_secs_f64()
    }
}
