//! The worklist, searches, start-up, one plan and memory with 500 and with 50,000 received plans, in one run.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, reason = "the tests use more of it")]
mod support;

use std::fs;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};
use chrono::TimeDelta;
use psqa::app::worklist::{View, Worklist};
use psqa::app::{Op, Ops};
use psqa::domain::stats;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::formats::sheets::Entry;
use psqa::learn::simulate::Site;
use psqa::system::clock;
use support::clinic::{Clinic, TRAINED};
use support::*;

const ASSESSED: &str = "from \"ECLIPSE\": ";
const LABELS: [&str; 5] = ["Prostate", "Lung", "Brain", "Breast", "Neck"];

/// Different plans, which the patients share, since simulating a measurement is slow.
const DESIGNS: usize = 500;

/// One live model has predicted every plan, and one in three is measured.
fn clinic(plans: usize) -> Result<(Ops, Install)> {
    let mut clinic = Clinic {
        now: clock::now() - TimeDelta::hours(2),
        ..Clinic::trained("")
    };
    ensure!(clinic.commission(TRAINED.models[0]));
    clinic
        .activate(TRAINED.models[0], true, "")
        .map_err(Error::msg)?;
    let mut designs: Vec<_> = (0..DESIGNS).map(|_| clinic.new_plan(None)).collect();
    let results: Vec<_> = designs.iter().map(|plan| clinic.entries(plan, 0)).collect();
    let mut entries = Vec::new();
    for index in 0..plans {
        let plan = &mut designs[index % DESIGNS];
        (plan.identity.patient_id, plan.identity.plan_label) = (
            format!("{:07}", 1_000_003 + 7 * index),
            LABELS[index % LABELS.len()].into(),
        );
        let file = clinic::file(plan);
        clinic.wait(TimeDelta::milliseconds(1));
        clinic
            .ops
            .receive(&Envelope::open(&file)?, "ECLIPSE", clinic.now)?;
        clinic.ops.assess_next(clinic.now)?;
        if index % 3 == 0 {
            let psqa_id = rtplan::read(&file).id.to_string();
            entries.extend(results[index % DESIGNS].iter().map(|own| Entry {
                psqa_id: psqa_id.clone(),
                ..own.clone()
            }));
        }
    }
    clinic.wait(TimeDelta::seconds(1));
    clinic.enter(entries);
    clinic.wait(TimeDelta::seconds(1));
    clinic
        .activate(TRAINED.models[0], false, "Reviewed")
        .map_err(Error::msg)?;
    Ok((clinic.ops, clinic.install))
}

fn main() -> Result<()> {
    let clinics = [
        clinic(500)?,
        clinic(from_environment("PSQA_PLANS", 50_000))?,
    ];
    let search = |words: &str| Worklist {
        search: words.into(),
        ..Worklist::default()
    };
    for (name, query) in [
        ("worklist", search("")),
        (
            "to measure",
            Worklist {
                view: View::ToMeasure,
                ..search("")
            },
        ),
        ("one patient", search("1000010")),
        ("a common label", search("prost")),
        ("patient and label", search("lung 1000010")),
    ] {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..51 {
            for ((ops, _), times) in clinics.iter().zip(&mut times) {
                let start = Instant::now();
                ensure!(!query.clone().run(ops, clock::now())?.plans.is_empty());
                times.push(1e3 * start.elapsed().as_secs_f64());
            }
        }
        let [few, many] = times.map(stats::median);
        println!(
            "{name}: {few:.2} ms with 500 plans, {many:.2} ms with 50,000; ratio {:.2}",
            many / few
        );
    }
    let installs = clinics.map(|(_, install)| install);
    let mut figures = [(); 2].map(|()| Vec::new());
    for round in 0..16 {
        installs
            .iter()
            .zip(&mut figures)
            .try_for_each(|(install, all)| run_node(install, round).map(|own| all.push(own)))?;
    }
    let compare = |name: &str, [few, many]: [f64; 2]| {
        println!(
            "{name}: {few:.1} with 500 plans, {many:.1} with 50,000; ratio {:.2}",
            many / few
        )
    };
    // sled replays all that was written since it was last opened.
    compare(
        "first opening after storing them all (ms)",
        figures.each_ref().map(|all| all[0][1]),
    );
    let names = [
        "start-up, to an accepted association (ms)",
        "start-up, to the store being open and the models checked (ms)",
        "start-up, to the first assessment (ms)",
        "one plan, to its assessment (ms)",
        "the daily check (ms)",
    ];
    for (index, name) in names.iter().enumerate() {
        compare(
            name,
            figures
                .each_ref()
                .map(|all| stats::median(all[1..].iter().map(|own| own[index]))),
        );
    }
    compare(
        "peak memory (MB)",
        figures
            .each_ref()
            .map(|all| all.iter().map(|own| own[5]).fold(0.0, f64::max)),
    );
    Ok(())
}

/// Starts the program, sends it plans, runs the commands that read every record, and kills it.
fn run_node(install: &Install, round: usize) -> Result<[f64; 6]> {
    let wait_for = |words: &str, count: usize| {
        while install.read("node.log").matches(words).count() < count {
            std::thread::sleep(Duration::from_millis(1))
        }
    };
    let site = Site {
        control_points: 46,
        ..Site::new(3)
    };
    let plans: Vec<Vec<u8>> = (0..51)
        .map(|index| {
            support::clinic::file(
                &site.plan(10_000 + 51 * round + index, clock::now().date_naive()),
            )
        })
        .collect();
    let (mut serve, port) = (psqa(["serve"]), peers::free_port());
    serve
        .current_dir(install.0.path())
        .env("PSQA__NODE__LISTEN", format!("127.0.0.1:{port}"));
    let (start, node) = (
        Instant::now(),
        Process::start(&mut serve, &install.path("node.log")),
    );
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        std::thread::sleep(Duration::from_micros(100));
    }
    wire::Sender::open_for(port, &Envelope::open(&plans[0])?);
    let answering = start.elapsed();
    wait_for("listening on", 1);
    let listening = start.elapsed();
    wire::send(port, &plans[0]);
    wait_for(ASSESSED, 1);
    let (start_up, start) = (start.elapsed(), Instant::now());
    plans[1..].iter().for_each(|plan| wire::send(port, plan));
    wait_for(ASSESSED, plans.len());
    let (per_plan, start) = (start.elapsed() / (plans.len() as u32 - 1), Instant::now());
    ensure!(
        install
            .run("qa daily")
            .out
            .contains("get the same predictions")
    );
    let daily_check = start.elapsed();
    ["qa status", "qa daily", "plans list --limit 50"]
        .iter()
        .for_each(|command| drop(install.run(command)));
    let status = fs::read_to_string(format!("/proc/{}/status", node.0.id()))?;
    let peak_kb: f64 = status
        .split("VmHWM:")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next())
        .unwrap_or_default()
        .parse()?;
    let [answering, listening, start_up, per_plan, daily_check] =
        [answering, listening, start_up, per_plan, daily_check]
            .map(|time| 1e3 * time.as_secs_f64());
    Ok([
        answering,
        listening,
        start_up,
        per_plan,
        daily_check,
        peak_kb / 1e3,
    ])
}
