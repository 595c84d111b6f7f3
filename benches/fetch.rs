//! Fetches the same plans from Orthanc with psqa, and with DCMTK's findscu, movescu and storescp.
//!
//! DCMTK is given every advantage: Nagle's algorithm is off, all queries share one process and
//! association, as do all moves, and storescp neither parses nor syncs. It is timed twice: asking
//! level by level as psqa does, and without asking for instances, in which case it cannot resume.
//!
//! PSQA_BENCH_PLANS sets the number of plans, and PSQA_BENCH_SERIES_PLANS those in each series.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dicom_dictionary_std::{tags, uids};
use psqa::domain::stats;
use psqa::formats::dicom::identifier::{Query, Series, Uid};
use psqa::formats::dicom::object::{Attributes, EncodeError};
use support::archives::{ARCHIVE_TITLE, RealArchive, archive};
use support::peers::{Pacs, free_port, tool};
use support::{Install, Process, example, from_environment, psqa, run};

const SERIES_IN_A_STUDY: usize = 2;
const PLANS_IN_A_LOAD: usize = 100;
const ROUNDS: usize = 3;

fn series(number: usize) -> Series {
    let uid = |text: String| Uid::new(&text).unwrap();
    Series {
        study: uid(format!("2.25.1{}", number / SERIES_IN_A_STUDY)),
        uid: uid(format!("2.25.2{number}")),
    }
}

/// Each study is of another patient.
fn plan(number: usize, series: &Series) -> Vec<u8> {
    example("complex", |identity, _| {
        identity.patient_id = format!("P{}", series.study);
        identity.study_instance_uid = series.study.to_string();
        identity.series_instance_uid = series.uid.to_string();
        identity.sop_instance_uid = format!("2.25.3{number}");
    })
}

/// Seconds, and the process's peak memory in MB. No node runs, so the one process does it all.
fn with_psqa(archive_port: u16, port: u16, plans: usize) -> (f64, f64) {
    let install = Install::empty();
    let settings = format!("data_dir = 'data'\n[node]\nlisten = '127.0.0.1:{port}'\n");
    install.write("psqa.toml", settings + &archive(archive_port));
    let mut command = psqa([
        "plans",
        "fetch",
        "--archive",
        "pacs",
        "--since",
        "2000-01-01",
    ]);

    let start = Instant::now();
    let mut process = Process::start(command.current_dir(install.folder()), &install.path("log"));
    let mut peak_mb = 0.0;
    while process.child.try_wait().unwrap().is_none() {
        peak_mb = peak_mb_of(process.child.id()).unwrap_or(peak_mb);
        std::thread::sleep(Duration::from_millis(10));
    }
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(
        install.list("plans list").len(),
        plans,
        "{}",
        install.read("log")
    );
    (seconds, peak_mb)
}

fn peak_mb_of(process_id: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    let kb: f64 = rest.split_whitespace().next()?.parse().ok()?;
    Some(kb / 1024.0)
}

/// The files of DCMTK's requests. They are written before it is timed, as if a script could make
/// each level's queries from the last level's answers in no time.
struct Requests {
    finds: Vec<PathBuf>,
    moves: Vec<PathBuf>,
    _folder: Install,
}

impl Requests {
    fn new(all_series: &[Series], by_instance: bool) -> Self {
        let syntax = uids::IMPLICIT_VR_LITTLE_ENDIAN;
        let mut finds = vec![Query::StudiesWithPlans.to_bytes(syntax)];
        let mut moves = Vec::new();
        for of_one_study in all_series.chunk_by(|a, b| a.study == b.study) {
            finds.push(Query::PlanSeriesIn(&of_one_study[0].study).to_bytes(syntax));
        }
        for series in all_series {
            if by_instance {
                finds.push(
                    Query::InstancesIn {
                        series,
                        in_detail: false,
                    }
                    .to_bytes(syntax),
                );
            }
            let keys = Attributes::default()
                .text(tags::QUERY_RETRIEVE_LEVEL, "SERIES")
                .text(tags::STUDY_INSTANCE_UID, &series.study)
                .text(tags::SERIES_INSTANCE_UID, &series.uid);
            moves.push(keys.to_data_set(syntax));
        }

        let folder = Install::empty();
        let write = |kind: &str, requests: Vec<Result<Vec<u8>, EncodeError>>| {
            let numbered = requests.into_iter().enumerate();
            numbered
                .map(|(number, keys)| folder.write(&format!("{kind}{number}"), keys.unwrap()))
                .collect()
        };
        Self {
            finds: write("find", finds),
            moves: write("move", moves),
            _folder: folder,
        }
    }
}

fn with_dcmtk(
    archive_port: u16,
    port: u16,
    plans: usize,
    requests: &Requests,
) -> Result<f64, String> {
    let receiver = Pacs::start(port, &["+B"])?;
    let start = Instant::now();
    for (name, files) in [("findscu", &requests.finds), ("movescu", &requests.moves)] {
        let mut command = tool(name)?;
        command
            .args(["--quiet", "--study", "-aet", "DCMTK", "-aec", ARCHIVE_TITLE])
            .args(["127.0.0.1", &archive_port.to_string()])
            .args(files);
        run(command.env("TCP_NODELAY", "1")).ok();
    }
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(receiver.count(), plans);
    Ok(seconds)
}

fn main() -> Result<(), String> {
    let plans = from_environment("PSQA_BENCH_PLANS", 2000);
    let plans_in_a_series = from_environment("PSQA_BENCH_SERIES_PLANS", 1);
    let [psqa_port, dcmtk_port] = [free_port(), free_port()];
    let orthanc = RealArchive::orthanc(&[("PSQA", psqa_port), ("DCMTK", dcmtk_port)])?;
    let numbers: Vec<usize> = (0..plans).collect();
    for numbers in numbers.chunks(PLANS_IN_A_LOAD) {
        let files: Vec<Vec<u8>> = numbers
            .iter()
            .map(|&number| plan(number, &series(number / plans_in_a_series)))
            .collect();
        orthanc.load(&files);
    }

    let all_series: Vec<Series> = (0..plans.div_ceil(plans_in_a_series)).map(series).collect();
    let by_instance = Requests::new(&all_series, true);
    let by_series = Requests::new(&all_series, false);

    let mut times = [Vec::new(), Vec::new(), Vec::new()];
    let mut peak_mb: f64 = 0.0;
    for _ in 0..ROUNDS {
        let (seconds, mb) = with_psqa(orthanc.port, psqa_port, plans);
        peak_mb = peak_mb.max(mb);
        times[0].push(seconds);
        times[1].push(with_dcmtk(orthanc.port, dcmtk_port, plans, &by_instance)?);
        times[2].push(with_dcmtk(orthanc.port, dcmtk_port, plans, &by_series)?);
    }
    let [ours, by_instance, by_series] = times.map(stats::median);
    println!("psqa fetches {plans} plans in {ours:.2} s, with at most {peak_mb:.0} MB");
    for (how, seconds) in [
        ("level by level", by_instance),
        ("without instances", by_series),
    ] {
        println!(
            "DCMTK {how} {seconds:.2} s, {:.2} times as long",
            seconds / ours
        );
    }
    Ok(())
}
