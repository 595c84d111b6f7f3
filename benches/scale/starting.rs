//! The node's start, its first plans, and its memory.

use std::net::TcpStream;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use psqa::domain::stats::median;
use psqa::formats::dicom::file::Envelope;
use psqa::learn::simulate::Site;
use psqa::system::clock;

use crate::filling::Filled;
use crate::support::clinic::file;
use crate::support::{Install, Node, Process, peers, psqa, wire};
use crate::table::{ms_since, print_row};

/// The node logs this once for each plan that it has assessed.
const ASSESSED: &str = "from \"ECLIPSE\": ";
/// And this when it has read every record.
const CHECKED: &str = "checked every record";
/// After the first.
const PLANS_PER_START: usize = 10;

/// All but the last count from the start of the program.
struct Start {
    answering_ms: f64,
    open_ms: f64,
    first_assessment_ms: f64,
    checked_ms: f64,
    per_plan_ms: f64,
}

pub fn compare(clinics: &[Filled; 2]) -> Result<()> {
    let mut starts = [Vec::new(), Vec::new()];
    for round in 0..clinics[0].to_clear.len() {
        let plans = new_plans(round);
        for (clinic, starts) in clinics.iter().zip(&mut starts) {
            starts.push(start_node(
                &clinic.install,
                &clinic.to_clear[round],
                &plans,
            )?);
        }
    }
    // The first start stands apart, since sled replays all that was written since it was last opened.
    let print_medians = |name, figure: fn(&Start) -> f64| {
        let medians = starts
            .each_ref()
            .map(|starts| median(starts[1..].iter().map(figure)));
        print_row(name, "ms", medians);
    };
    print_medians("Start-up, to an accepted association", |start| {
        start.answering_ms
    });
    print_medians(
        "Start-up, to the store being open and the models checked",
        |start| start.open_ms,
    );
    let first = starts.each_ref().map(|starts| starts[0].open_ms);
    print_row(
        "The same, once, after all the plans were stored in one run",
        "ms",
        first,
    );
    print_medians("Start-up, to the first assessment", |start| {
        start.first_assessment_ms
    });
    print_medians("Start-up, to every record being checked", |start| {
        start.checked_ms
    });
    print_medians("One more plan, to its assessment", |start| {
        start.per_plan_ms
    });
    Ok(())
}

/// Files of plans that no other round has.
fn new_plans(round: usize) -> Vec<Vec<u8>> {
    let site = Site {
        control_points: 46,
        ..Site::new(3)
    };
    let first = 10_000 + PLANS_PER_START * round;
    (first..first + PLANS_PER_START)
        .map(|index| file(&site.plan(index, clock::now().date_naive())))
        .collect()
}

/// Starts the program, sends it plans, and kills it. The first is cleared, which takes longest.
fn start_node(install: &Install, first: &[u8], plans: &[Vec<u8>]) -> Result<Start> {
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
    let _node = Process::start(&mut serve, &install.path("node.log"));
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        thread::sleep(Duration::from_micros(100));
    }
    wire::Sender::open_for(port, &Envelope::open(first)?);
    let answering_ms = ms_since(start);
    wait_for_log("listening on", 1);
    let open_ms = ms_since(start);
    wire::send(port, first);
    wait_for_log(ASSESSED, 1);
    let first_assessment_ms = ms_since(start);
    wait_for_log(CHECKED, 1);
    let checked_ms = ms_since(start);
    ensure!(install.read("node.log").contains("low_risk"));

    let start = Instant::now();
    for plan in plans {
        wire::send(port, plan);
    }
    wait_for_log(ASSESSED, 1 + plans.len());
    let per_plan_ms = ms_since(start) / plans.len() as f64;

    Ok(Start {
        answering_ms,
        open_ms,
        first_assessment_ms,
        checked_ms,
        per_plan_ms,
    })
}

pub fn compare_peak_memory([small, large]: &[Node; 2]) -> Result<()> {
    let peaks = [peak_mb(&small.process)?, peak_mb(&large.process)?];
    print_row(
        "The node's peak memory, through all pages and commands",
        "MB",
        peaks,
    );
    Ok(())
}

/// The most memory that the process has held so far, as Linux tells it.
fn peak_mb(process: &Process) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.child.id()))?;
    let (_, rest) = status.split_once("VmHWM:").context("no peak memory")?;
    let peak_kb: f64 = rest.split_whitespace().next().unwrap_or_default().parse()?;
    Ok(peak_kb / 1e3)
}
