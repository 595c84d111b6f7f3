//! File bytes to all metrics on one core, beside the fastest public tool, and how that scales.
//!
//! PSQA_TEST_DATA names the public plans, and PSQA_PEER_PYTHON a Python with
//! `rtplan-complexity==1.1.0`.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use psqa::domain::plan::{ControlPoint, ProfileName};
use psqa::domain::stats;
use psqa::formats::dicom::rtplan;
use psqa::metrics;

const ROUNDS: usize = 5;

/// Prints the seconds that the other tool takes for a plan.
const PEER: &str = "
import statistics, sys, time
from rtplan_complexity import calculate_plan_metrics, parse_rtplan
def once():
    start = time.process_time()
    calculate_plan_metrics(parse_rtplan(sys.argv[1]))
    return time.process_time() - start
once()
print(statistics.median(once() for _ in range(3)))";

/// Runs a command, and prints its peak memory in kB.
const PEAK_MEMORY: &str = "
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";

fn main() -> Result<()> {
    let data = env::var_os("PSQA_TEST_DATA").context("set PSQA_TEST_DATA")?;
    let path = Path::new(&data).join("plans/eclipse_hd120_vmat_947b.dcm");
    compare_with_the_peer(&path)?;

    let file = fs::read(&path)?;
    time_longer_plans(&file)?;
    time_a_folder(&file)
}

fn compare_with_the_peer(path: &Path) -> Result<()> {
    let mut peer_times_s = Vec::new();
    let mut our_times_s = Vec::new();
    for _ in 0..ROUNDS {
        peer_times_s.push(number_printed_by(python()?.args(["-c", PEER]).arg(path))?);
        our_times_s.push(median_seconds(path, 300)?);
    }
    let peer_s = stats::median(peer_times_s);
    let our_s = stats::median(our_times_s);
    println!(
        "rtplan-complexity {:.1} ms, psqa {:.3} ms: {:.0} times faster",
        1e3 * peer_s,
        1e3 * our_s,
        peer_s / our_s
    );
    Ok(())
}

fn time_longer_plans(file: &[u8]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("long.dcm");
    for times in [1, 10, 100] {
        fs::write(&path, lengthened(file, times)?)?;
        println!(
            "{times:3} times the control points: {:.2} ms, peak {:.0} MB",
            1e3 * median_seconds(&path, 300 / times)?,
            peak_mb(&path)?
        );
    }
    Ok(())
}

fn time_a_folder(file: &[u8]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let first = folder.path().join("0.dcm");
    fs::write(&first, file)?;
    for index in 1..3000 {
        fs::hard_link(&first, folder.path().join(format!("{index}.dcm")))?;
    }
    let start = Instant::now();
    println!(
        "A folder of 3,000 plans: peak {:.0} MB, {:.1} s on all cores",
        peak_mb(folder.path())?,
        start.elapsed().as_secs_f64()
    );
    Ok(())
}

/// The time to read the file and compute all its metrics.
fn median_seconds(path: &Path, repeats: usize) -> Result<f64> {
    let mut times_s = Vec::new();
    for _ in 0..repeats {
        let start = Instant::now();
        let (_, plan) = rtplan::read_plan(&fs::read(path)?)?;
        black_box(metrics::of_plan(&plan, |beam| {
            ProfileName::matching(beam).limits()
        })?);
        times_s.push(start.elapsed().as_secs_f64());
    }
    Ok(stats::median(times_s))
}

/// The most memory that `psqa metrics` holds for this file or folder.
fn peak_mb(path: &Path) -> Result<f64> {
    let mut command = python()?;
    command
        .args(["-S", "-c", PEAK_MEMORY])
        .args([env!("CARGO_BIN_EXE_psqa"), "metrics", "--format=csv"])
        .arg(path);
    Ok(number_printed_by(&mut command)? / 1024.0)
}

fn python() -> Result<Command> {
    let program = env::var_os("PSQA_PEER_PYTHON").context("set PSQA_PEER_PYTHON")?;
    Ok(Command::new(program))
}

fn number_printed_by(command: &mut Command) -> Result<f64> {
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{errors}");
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

/// The same plan with each arc's shapes run through `times` times, so that every control point
/// costs the same to read.
fn lengthened(file: &[u8], times: usize) -> Result<Vec<u8>> {
    let (identity, mut plan) = rtplan::read_plan(file)?;
    for beam in &mut plan.groups[0].beams {
        let shapes = &beam.control_points;
        beam.control_points = (0..times * shapes.len())
            .map(|step| ControlPoint {
                cumulative_weight: step as f64,
                ..shapes[step % shapes.len()].clone()
            })
            .collect();
    }
    Ok(rtplan::write(&identity, &plan)?)
}
