//! File bytes to all metrics on one core, beside the fastest public tool, and how that scales.
//!
//! PSQA_TEST_DATA names the public plans, and PSQA_PEER_PYTHON a Python with `rtplan-complexity==1.1.0`.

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

fn python(script: &str, arguments: &[&std::ffi::OsStr]) -> Result<f64> {
    let output = Command::new(env::var_os("PSQA_PEER_PYTHON").context("set PSQA_PEER_PYTHON")?)
        .args(["-S", "-c", script][usize::from(script == PEER)..].iter())
        .args(arguments)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

fn seconds(path: &Path, repeats: usize) -> Result<f64> {
    let once = |_| {
        let start = Instant::now();
        let (_, plan) = rtplan::read_plan(&fs::read(path)?)?;
        black_box(metrics::of_plan(&plan, |beam| {
            ProfileName::matching(beam).limits()
        })?);
        Ok(start.elapsed().as_secs_f64())
    };
    Ok(stats::median(
        (0..repeats).map(once).collect::<Result<Vec<_>>>()?,
    ))
}

fn peak_mb(path: &Path) -> Result<f64> {
    Ok(python(
        PEAK_MEMORY,
        &[
            env!("CARGO_BIN_EXE_psqa").as_ref(),
            "metrics".as_ref(),
            "--format=csv".as_ref(),
            path.as_ref(),
        ],
    )? / 1024.0)
}

/// The same plan with each arc's shapes run through `times` times, so that every control point costs the same to read.
fn lengthened(file: &[u8], times: usize) -> Result<Vec<u8>> {
    let (identity, mut plan) = rtplan::read_plan(file)?;
    for beam in &mut plan.groups[0].beams {
        let shapes = beam
            .control_points
            .iter()
            .cycle()
            .take(times * beam.control_points.len());
        beam.control_points = shapes
            .zip(0..)
            .map(|(point, step)| ControlPoint {
                cumulative_weight: f64::from(step),
                ..point.clone()
            })
            .collect();
    }
    Ok(rtplan::write(&identity, &plan)?)
}

fn main() -> Result<()> {
    let path = Path::new(&env::var_os("PSQA_TEST_DATA").context("set PSQA_TEST_DATA")?)
        .join("plans/eclipse_hd120_vmat_947b.dcm");
    let rounds = (0..ROUNDS)
        .map(|_| Ok((python(PEER, &[path.as_ref()])?, seconds(&path, 300)?)))
        .collect::<Result<Vec<_>>>()?;
    let (peer, own) = (
        stats::median(rounds.iter().map(|round| round.0)),
        stats::median(rounds.iter().map(|round| round.1)),
    );
    println!(
        "rt-complexity-lens {:.1} ms, psqa {:.3} ms: {:.0} times faster",
        1e3 * peer,
        1e3 * own,
        peer / own
    );

    let (folder, file) = (tempfile::tempdir()?, fs::read(&path)?);
    for times in [1, 10, 100] {
        let path = folder.path().join("long.dcm");
        fs::write(&path, lengthened(&file, times)?)?;
        println!(
            "{times:3} times the control points: {:.2} ms, peak {:.0} MB",
            1e3 * seconds(&path, 300 / times)?,
            peak_mb(&path)?
        );
    }
    let plans = tempfile::tempdir()?;
    fs::write(plans.path().join("0.dcm"), &file)?;
    (1..3000).try_for_each(|index| {
        fs::hard_link(
            plans.path().join("0.dcm"),
            plans.path().join(format!("{index}.dcm")),
        )
    })?;
    let start = Instant::now();
    println!(
        "A folder of 3,000 plans: peak {:.0} MB, {:.1} s on all cores",
        peak_mb(plans.path())?,
        start.elapsed().as_secs_f64()
    );
    Ok(())
}
