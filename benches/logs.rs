//! A trajectory log to its errors and fluence gamma on one core, beside pylinac; and a node that
//! takes a day's logs while plans come in.
//!
//! PSQA_TEST_DATA names the public logs, and PSQA_PYLINAC_PYTHON a Python with `pylinac` and
//! `pydicom<3`. PSQA_BENCH_ROUNDS is 5 by default, and PSQA_BENCH_LOGS 600, which take 2 GB of disk.

#[path = "../tests/psqa/logs/files.rs"]
#[allow(dead_code, reason = "the tests use more of it")]
mod files;
#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Error, Result, ensure};
use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use psqa::domain::stats::{median, quantile, sorted};
use psqa::formats::dicom::rtplan;
use psqa::formats::trajectory::{self, LogFile};
use psqa::learn::simulate::Site;
use psqa::qa::logs::{FieldCheck, Tolerances, Unchecked, check_field};
use support::clinic::file;
use support::{Install, MACHINE, Node, from_environment, wire};

const REPEATS: usize = 20;
const FRACTIONS: usize = 10;
const QUIET_PLANS: usize = 30;
/// Prints the processor time, without that of starting Python or of the first call, and then the
/// largest error and the highest RMS in mm, and the passing rate. Its grid and criterion are ours.
const PEER: &str = "
import sys, time
from pylinac import TrajectoryLog
def once():
    start = time.process_time()
    log = TrajectoryLog(sys.argv[1])
    mlc = log.axis_data.mlc
    errors = 10 * mlc.get_error_percentile(100), 10 * mlc.get_RMS_max()
    log.fluence.gamma.calc_map(doseTA=2, distTA=2, resolution=1)
    return time.process_time() - start, *errors, log.fluence.gamma.pass_prcnt
once()
print(*once())";

fn main() -> Result<()> {
    beside_pylinac()?;
    a_days_logs()
}

fn peer(path: &Path) -> Result<Vec<f64>> {
    let python = env::var_os("PSQA_PYLINAC_PYTHON").context("set PSQA_PYLINAC_PYTHON")?;
    let output = Command::new(python).args(["-c", PEER]).arg(path).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{errors}");
    let numbers = String::from_utf8(output.stdout)?;
    let numbers = numbers.split_whitespace().map(str::parse);
    Ok(numbers.collect::<Result<_, _>>()?)
}

fn own(path: &Path) -> Result<FieldCheck> {
    let log = trajectory::read(&fs::read(path)?, &LogFile::default())?;
    let tolerances = Tolerances::default();
    Ok(check_field(
        &log.fields[0],
        Err(Unchecked::NoPlan),
        &tolerances,
    ))
}

fn beside_pylinac() -> Result<()> {
    let folder = Install::empty();
    let path = folder.write("vmat.bin", files::real_log("vmat").map_err(Error::msg)?);
    let (mut peer_rounds, mut own_s) = (Vec::new(), Vec::new());
    for _ in 0..from_environment("PSQA_BENCH_ROUNDS", 5) {
        peer_rounds.push(peer(&path)?);
        for _ in 0..REPEATS {
            let start = Instant::now();
            black_box(own(&path)?);
            own_s.push(start.elapsed().as_secs_f64());
        }
    }
    let peer_s = median(peer_rounds.iter().map(|round| round[0]));
    let own_s = median(own_s);
    println!(
        "vmat.bin: pylinac {:.0} ms, psqa {:.2} ms: {:.0} times as fast",
        1e3 * peer_s,
        1e3 * own_s,
        peer_s / own_s
    );

    let check = own(&path)?;
    let leaf_mm = check.against_expected.leaf_mm;
    let gamma = check.gamma_percent.context("no gamma")?;
    for (what, own, peer) in [
        ("largest leaf error, mm", leaf_mm.largest, peer_rounds[0][1]),
        ("highest RMS of a leaf, mm", leaf_mm.rms, peer_rounds[0][2]),
        ("fluence gamma, %", gamma, peer_rounds[0][3]),
    ] {
        println!("  {what}: pylinac {peer:.4}, psqa {own:.4}");
        ensure!((own / peer - 1.0).abs() < 0.01, "they differ by over 1%");
    }
    Ok(())
}

fn a_days_logs() -> Result<()> {
    let logs = from_environment("PSQA_BENCH_LOGS", 600);
    let inbox = "[[inboxes]]\nkind = 'logs'\npath = 'inbox'\npoll_s = 0.5\n";
    let install = Install::empty_in_target();
    install.configure(&format!("{MACHINE}{inbox}"));
    write_plans_and_logs(&install, logs)?;
    install.run("plans import plans").ok();
    fs::create_dir(install.path("inbox"))?;

    let node = install.serve();
    let mut sent = 0;
    let mut send_one = || {
        sent += 1;
        time_to_a_verdict_ms(&install, &node, sent)
    };
    let quiet_ms = sorted((0..QUIET_PLANS).map(|_| send_one()));
    let quiet_mb = peak_mb(&node)?;

    fs::rename(install.path("day"), install.path("inbox/day"))?;
    let start = Instant::now();
    let mut busy_ms = Vec::new();
    while logs_brought(&install.read("node.log")) < logs {
        busy_ms.push(send_one());
    }
    let busy_ms = sorted(busy_ms);
    println!(
        "{logs} logs in {:.1} s; the node's peak memory {:.0} MB, and {quiet_mb:.0} MB before them",
        start.elapsed().as_secs_f64(),
        peak_mb(&node)?
    );
    for (name, share) in [("median", 0.5), ("95th percentile", 0.95)] {
        let (quiet, busy) = (quantile(&quiet_ms, share), quantile(&busy_ms, share));
        println!(
            "  a plan to its verdict, {name}: {quiet:.1} ms alone, {busy:.1} ms meanwhile: {:.2} \
             times as long",
            busy / quiet
        );
    }
    ensure!(
        install.list("logs list").is_empty(),
        "a log was not as planned"
    );
    Ok(())
}

/// Each log is of a full arc, a minute long.
fn write_plans_and_logs(install: &Install, logs: usize) -> Result<()> {
    fs::create_dir(install.path("plans"))?;
    let site = Site::new(1);
    let logs_per_plan = 2 * FRACTIONS;
    for number in 0..logs {
        let index = number / logs_per_plan;
        let plan = site.plan(index, NaiveDate::default());
        install.write(&format!("plans/{index}.dcm"), file(&plan));
        let time = NaiveDateTime::default() + TimeDelta::minutes(number as i64);
        let log = files::log_of(&plan, number % 2, None, time);
        files::save(&install.path("day"), &log);
    }
    Ok(())
}

/// After a pause, since a clinic's plans do not come back to back.
fn time_to_a_verdict_ms(install: &Install, node: &Node, index: usize) -> f64 {
    let plan = file(&Site::new(2).plan(index, NaiveDate::default()));
    let line = format!("plan {} from", rtplan::read(&plan).id.short());
    thread::sleep(Duration::from_millis(100));
    let start = Instant::now();
    wire::send(node.port, &plan);
    while !install.read("node.log").contains(&line) {
        thread::sleep(Duration::from_micros(500));
    }
    1e3 * start.elapsed().as_secs_f64()
}

fn logs_brought(node_log: &str) -> usize {
    let counts = node_log.split(" brought ").skip(1);
    counts
        .filter_map(|rest| rest.split(' ').next()?.parse::<usize>().ok())
        .sum()
}

fn peak_mb(node: &Node) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", node.process.child.id()))?;
    let (_, rest) = status.split_once("VmHWM:").context("no peak memory")?;
    let kib: f64 = rest.split_whitespace().next().unwrap_or_default().parse()?;
    Ok(kib * 1024.0 / 1e6)
}
