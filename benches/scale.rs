//! The worklist, searches, start-up, one plan, its rank and memory with 500 and with 50,000 received
//! plans, in one run.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

use std::net::TcpStream;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Error, Result, ensure};
use chrono::TimeDelta;
use psqa::app::plans::Worklist;
use psqa::app::{App, Op, control};
use psqa::domain::digest::Digest;
use psqa::domain::stats;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::formats::sheets::Entry;
use psqa::learn::simulate::Site;
use psqa::qa::complexity::{Complexity, Surroundings};
use psqa::store::format::{Arrival, PlanRecord, View};
use psqa::system::clock;
use psqa::system::settings::Settings;
use support::clinic::{Clinic, TRAINED, file};
use support::{Install, Process, from_environment, peers, psqa, wire};

/// The node logs this once for each plan that it has assessed.
const ASSESSED: &str = "from \"ECLIPSE\": ";
const LABELS: [&str; 5] = ["Prostate", "Lung", "Brain", "Breast", "Neck"];
/// The number of different plans. The patients share them, since simulating a measurement is slow.
const DESIGNS: usize = 500;
const QUERY_ROUNDS: usize = 51;
const NODE_RUNS: usize = 16;
const PLANS_PER_RUN: usize = 51;

/// The figures of one run of the node. The first three count from the start of the program.
struct NodeRun {
    answering_ms: f64,
    listening_ms: f64,
    first_assessment_ms: f64,
    per_plan_ms: f64,
    daily_check_ms: f64,
    peak_mb: f64,
}

fn main() -> Result<()> {
    let small = clinic_with(500)?;
    let large = clinic_with(from_environment("PSQA_PLANS", 50_000))?;
    compare_queries(&small.app, &large.app)?;

    // Only one process can have a store open.
    drop(small.app);
    drop(large.app);
    compare_nodes(&small.install, &large.install)?;
    compare_ranks(&small.install, &large.install)
}

/// The first rank after a start reads its cohort's latest plans. Later ones find them in memory.
fn compare_ranks(small: &Install, large: &Install) -> Result<()> {
    let few = rank_times_ms(small)?;
    let many = rank_times_ms(large)?;
    for (name, few, many) in [
        ("the first rank after a start", few[0], many[0]),
        ("a later rank", stats::median(few), stats::median(many)),
    ] {
        println!(
            "{name}: {few:.2} ms with 500 plans, {many:.2} ms with 50,000; ratio {:.2}",
            many / few
        );
    }
    Ok(())
}

fn rank_times_ms(install: &Install) -> Result<Vec<f64>> {
    let settings = Settings::load(&install.path("psqa.toml"))?;
    let app = control::take_store(&settings)?;
    let arrival = Arrival {
        object: Digest::of(&[]),
        sender: None,
        received_at: clock::now(),
    };

    let mut times_ms = Vec::new();
    for file in new_plans(NODE_RUNS) {
        let record = PlanRecord::for_history(&rtplan::read(&file), &arrival);
        let plan = record.as_peer().context("the plan cannot be ranked")?;
        let start = Instant::now();
        let complexity = app.store.with_latest_peers(plan.summary.cohort, |cohort| {
            let surroundings = Surroundings {
                cohort,
                replaced: None,
                clinic: &settings.clinic,
                sites: &settings.treatment_sites,
                purpose: app.store.installation.purpose,
            };
            Complexity::of(&plan, &surroundings)
        })?;
        times_ms.push(ms_since(start));
        ensure!(complexity.is_some());
    }
    Ok(times_ms)
}

/// One live model has predicted every plan, and one in three is measured.
fn clinic_with(plans: usize) -> Result<Clinic> {
    let mut clinic = Clinic {
        now: clock::now() - TimeDelta::hours(2),
        ..Clinic::trained("")
    };
    let model = TRAINED.models[0];
    ensure!(clinic.commission(model));
    clinic.put_in_shadow(model).map_err(Error::msg)?;

    let mut designs: Vec<_> = (0..DESIGNS).map(|_| clinic.new_plan(None)).collect();
    let results: Vec<_> = designs.iter().map(|plan| clinic.entries(plan, 0)).collect();
    let mut entries = Vec::new();
    for index in 0..plans {
        let plan = &mut designs[index % DESIGNS];
        plan.identity.patient_id = format!("{:07}", 1_000_003 + 7 * index);
        plan.identity.plan_label = LABELS[index % LABELS.len()].into();
        let file = file(plan);
        clinic.wait(TimeDelta::milliseconds(1));
        clinic.take_in(&file);
        if index % 3 == 0 {
            let psqa_id = rtplan::read(&file).id.to_string();
            entries.extend(results[index % DESIGNS].iter().map(|result| Entry {
                psqa_id: psqa_id.clone(),
                ..result.clone()
            }));
        }
    }

    clinic.wait(TimeDelta::seconds(1));
    clinic.enter(entries);
    clinic.wait(TimeDelta::seconds(1));
    clinic.activate(model, "Reviewed").map_err(Error::msg)?;
    Ok(clinic)
}

fn compare_queries(small: &App, large: &App) -> Result<()> {
    let search = |words: &str| Worklist {
        search: words.into(),
        ..Worklist::default()
    };
    let to_measure = Worklist {
        view: View::ToMeasure,
        ..Worklist::default()
    };
    for (name, query) in [
        ("worklist", search("")),
        ("to measure", to_measure),
        ("one patient", search("1000010")),
        ("a common label", search("prost")),
        ("patient and label", search("lung 1000010")),
    ] {
        let mut small_times_ms = Vec::new();
        let mut large_times_ms = Vec::new();
        for _ in 0..QUERY_ROUNDS {
            small_times_ms.push(query_ms(small, &query)?);
            large_times_ms.push(query_ms(large, &query)?);
        }
        let few = stats::median(small_times_ms);
        let many = stats::median(large_times_ms);
        println!(
            "{name}: {few:.2} ms with 500 plans, {many:.2} ms with 50,000; ratio {:.2}",
            many / few
        );
    }
    Ok(())
}

fn query_ms(app: &App, query: &Worklist) -> Result<f64> {
    let start = Instant::now();
    ensure!(!query.clone().run(app, clock::now())?.plans.is_empty());
    Ok(ms_since(start))
}

fn compare_nodes(small: &Install, large: &Install) -> Result<()> {
    let mut small_runs = Vec::new();
    let mut large_runs = Vec::new();
    for round in 0..NODE_RUNS {
        let plans = new_plans(round);
        small_runs.push(run_node(small, &plans)?);
        large_runs.push(run_node(large, &plans)?);
    }
    let compare = |name: &str, figure: &dyn Fn(&[NodeRun]) -> f64| {
        let few = figure(&small_runs);
        let many = figure(&large_runs);
        println!(
            "{name}: {few:.1} with 500 plans, {many:.1} with 50,000; ratio {:.2}",
            many / few
        );
    };
    let compare_medians = |name: &str, figure: fn(&NodeRun) -> f64| {
        compare(name, &|runs| stats::median(runs[1..].iter().map(figure)));
    };

    // The first run stands apart, since sled replays all that was written since it was last opened.
    compare("first opening after storing them all (ms)", &|runs| {
        runs[0].listening_ms
    });
    compare_medians("start-up, to an accepted association (ms)", |run| {
        run.answering_ms
    });
    compare_medians(
        "start-up, to the store being open and the models checked (ms)",
        |run| run.listening_ms,
    );
    compare_medians("start-up, to the first assessment (ms)", |run| {
        run.first_assessment_ms
    });
    compare_medians("one plan, to its assessment (ms)", |run| run.per_plan_ms);
    compare_medians("the daily check (ms)", |run| run.daily_check_ms);
    compare("peak memory (MB)", &|runs| {
        runs.iter().map(|run| run.peak_mb).fold(0.0, f64::max)
    });
    Ok(())
}

/// Files of plans that no other round has.
fn new_plans(round: usize) -> Vec<Vec<u8>> {
    let site = Site {
        control_points: 46,
        ..Site::new(3)
    };
    let first = 10_000 + PLANS_PER_RUN * round;
    (first..first + PLANS_PER_RUN)
        .map(|index| file(&site.plan(index, clock::now().date_naive())))
        .collect()
}

/// Starts the program, sends it plans, runs the commands that read every record, and kills it.
fn run_node(install: &Install, plans: &[Vec<u8>]) -> Result<NodeRun> {
    let wait_for_log = |words: &str, count: usize| {
        while install.read("node.log").matches(words).count() < count {
            thread::sleep(Duration::from_millis(1))
        }
    };
    let port = peers::free_port();
    let mut serve = psqa(["serve"]);
    serve
        .current_dir(install.folder())
        .env("PSQA__NODE__LISTEN", format!("127.0.0.1:{port}"));

    let start = Instant::now();
    let node = Process::start(&mut serve, &install.path("node.log"));
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        thread::sleep(Duration::from_micros(100));
    }
    wire::Sender::open_for(port, &Envelope::open(&plans[0])?);
    let answering_ms = ms_since(start);
    wait_for_log("listening on", 1);
    let listening_ms = ms_since(start);
    wire::send(port, &plans[0]);
    wait_for_log(ASSESSED, 1);
    let first_assessment_ms = ms_since(start);

    let start = Instant::now();
    for plan in &plans[1..] {
        wire::send(port, plan);
    }
    wait_for_log(ASSESSED, plans.len());
    let per_plan_ms = ms_since(start) / (plans.len() - 1) as f64;

    let start = Instant::now();
    let daily_check = install.run("qa daily");
    ensure!(daily_check.out.contains("get the same predictions"));
    let daily_check_ms = ms_since(start);

    for command in ["qa status", "qa daily", "plans list --limit 50"] {
        install.run(command);
    }
    Ok(NodeRun {
        answering_ms,
        listening_ms,
        first_assessment_ms,
        per_plan_ms,
        daily_check_ms,
        peak_mb: peak_mb(&node)?,
    })
}

fn ms_since(start: Instant) -> f64 {
    1e3 * start.elapsed().as_secs_f64()
}

/// The most memory that the process has held so far, as Linux tells it.
fn peak_mb(process: &Process) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.child.id()))?;
    let (_, rest) = status.split_once("VmHWM:").context("no peak memory")?;
    let peak_kb: f64 = rest.split_whitespace().next().unwrap_or_default().parse()?;
    Ok(peak_kb / 1e3)
}
