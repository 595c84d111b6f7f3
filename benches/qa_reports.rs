//! From a QA report's file to its results on one core, beside IQDM-PDF.
//!
//! PSQA_TEST_DATA names the public reports, and PSQA_IQDM_PYTHON a Python with `IQDMPDF` and
//! `pdfminer.six==20201018`. PSQA_BENCH_ROUNDS is 5 by default.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use psqa::domain::stats::median;
use psqa::formats::results_file;
use psqa::formats::sheets::{Options, Source};

const REPEATS: usize = 20;
/// Prints the processor time for each file, without that of starting Python or of the first call.
const PEER: &str = "
import sys, time
from IQDMPDF.parsers.parser import ReportParser
def once(path):
    start = time.process_time()
    assert len(ReportParser(path).csv_data) > 1, path
    return time.process_time() - start
once(sys.argv[1])
print(*map(once, sys.argv[1:]))";

fn peer_seconds(paths: &[PathBuf]) -> Result<Vec<f64>> {
    let python = env::var_os("PSQA_IQDM_PYTHON").context("set PSQA_IQDM_PYTHON")?;
    let output = Command::new(python)
        .args(["-c", PEER])
        .args(paths)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let times = String::from_utf8(output.stdout)?;
    Ok(times
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?)
}

fn own_seconds(path: &Path) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..REPEATS {
        let start = Instant::now();
        let source = Source {
            bytes: &fs::read(path)?,
            encoding: None,
            sheet: None,
        };
        let sheet = results_file::read(&source, &Options::default()).map_err(anyhow::Error::msg)?;
        ensure!(!black_box(sheet).rows.is_empty());
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(median(times))
}

fn print(name: &str, peer: f64, own: f64) {
    println!(
        "{name:16} IQDM-PDF {:6.0} ms, psqa {:6.2} ms: {:4.0} times faster",
        1e3 * peer,
        1e3 * own,
        peer / own
    );
}

fn main() -> Result<()> {
    let rounds = env::var("PSQA_BENCH_ROUNDS").map_or(Ok(5), |text| text.parse())?;
    let data = env::var_os("PSQA_TEST_DATA").context("set PSQA_TEST_DATA")?;
    let mut paths = Vec::new();
    for entry in fs::read_dir(Path::new(&data).join("qa-reports"))? {
        paths.push(entry?.path());
    }
    paths.retain(|path| results_file::is_named_like_a_report(path));
    paths.sort();

    let (mut peer_rounds, mut own_rounds) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        peer_rounds.push(peer_seconds(&paths)?);
        let own = paths.iter().map(|path| own_seconds(path));
        own_rounds.push(own.collect::<Result<Vec<_>>>()?);
    }

    let (mut peer_total, mut own_total) = (0.0, 0.0);
    for (index, path) in paths.iter().enumerate() {
        let peer = median(peer_rounds.iter().map(|round| round[index]));
        let own = median(own_rounds.iter().map(|round| round[index]));
        print(
            &path.file_name().unwrap_or_default().to_string_lossy(),
            peer,
            own,
        );
        peer_total += peer;
        own_total += own;
    }
    print("All", peer_total, own_total);
    Ok(())
}
