//! The worklist, searches, start-up, one plan and memory with 500 and with 50,000 received plans, in one run.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, reason = "the tests use more of it")]
mod support;

use std::{fs, time::Instant};

use anyhow::{Result, ensure};
use psqa::{
    clock,
    dicom::{file::Envelope, rtplan},
    ops::{
        Op, Ops,
        worklist::{View, Worklist},
    },
    settings::Settings,
    simulate::Site,
    stats,
};
use support::*;

const LABELS: [&str; 5] = ["Prostate", "Lung", "Brain", "Breast", "Neck"];

fn clinic(plans: usize) -> Result<(Ops, Install)> {
    let folder = Install::new(MACHINE);
    let path = folder.path("psqa.toml");
    let ops = Ops::open(Settings::load(&path)?)?;
    // The worklist never reads a plan's bytes, so short arcs do.
    let mut plan = Site { control_points: 4, ..Site::new(1) }.plan(0, clock::now().date_naive());
    for index in 0..plans {
        let identity = &mut plan.identity;
        (identity.patient_id, identity.plan_label) =
            (format!("{:07}", 1_000_003 + 7 * index), LABELS[index % LABELS.len()].into());
        ops.receive(&Envelope::open(&rtplan::write(identity, &plan.plan)?)?, "ECLIPSE", clock::now())?;
        ops.assess_next(clock::now())?;
    }
    Ok((ops, folder))
}

fn main() -> Result<()> {
    let clinics = [clinic(500)?, clinic(50_000)?];
    let search = |words: &str| Worklist { search: words.into(), ..Worklist::default() };
    for (name, query) in [
        ("worklist", search("")),
        ("to measure", Worklist { view: View::ToMeasure, ..search("") }),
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
        println!("{name}: {few:.2} ms with 500 plans, {many:.2} ms with 50,000; ratio {:.2}", many / few);
    }
    let installs = clinics.map(|(_, install)| install);
    let mut figures = [(); 2].map(|()| [Vec::new(), Vec::new(), Vec::new()]);
    for round in 0..5 {
        installs.iter().zip(&mut figures).try_for_each(|(install, figures)| {
            run_node(install, round).map(|own| figures.iter_mut().zip(own).for_each(|(all, one)| all.push(one)))
        })?;
    }
    let [few, many] = figures.map(|figures| figures.map(stats::median));
    for (index, name) in ["start-up (ms)", "one plan, to its assessment (ms)", "peak memory (MB)"].iter().enumerate() {
        println!(
            "{name}: {:.1} with 500 plans, {:.1} with 50,000; ratio {:.2}",
            few[index],
            many[index],
            many[index] / few[index]
        );
    }
    Ok(())
}

/// Starts the program, sends it 50 plans, and kills it.
fn run_node(install: &Install, round: usize) -> Result<[f64; 3]> {
    let wait_for = |words: &str, count: usize| {
        while install.read("node.log").matches(words).count() < count {
            std::thread::sleep(std::time::Duration::from_millis(1))
        }
    };
    let site = Site::new(2);
    let plans: Vec<Vec<u8>> =
        (0..50).map(|index| support::clinic::file(&site.plan(50 * round + index, clock::now().date_naive()))).collect();
    let (start, log) = (Instant::now(), install.path("node.log"));
    let mut node =
        Process::start(psqa(["serve"]).current_dir(install.0.path()).env("PSQA__NODE__LISTEN", "127.0.0.1:0"), &log);
    wait_for("listening on", 1);
    let (start_up, port) = (start.elapsed(), node.wait_for(&log, "listening on 127.0.0.1:").parse()?);
    let start = Instant::now();
    plans.iter().for_each(|plan| wire::send(port, plan));
    wait_for(": not_assessed", plans.len());
    let status = fs::read_to_string(format!("/proc/{}/status", node.0.id()))?;
    let peak_kb: f64 =
        status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next()).unwrap_or_default().parse()?;
    Ok([1e3 * start_up.as_secs_f64(), 1e3 * start.elapsed().as_secs_f64() / plans.len() as f64, peak_kb / 1e3])
}
