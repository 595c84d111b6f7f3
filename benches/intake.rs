//! One sender stores a real plan under fresh UIDs in psqa, DCMTK's storescp and Orthanc, in one
//! run.
//!
//! A model predicts each plan. PSQA_TEST_DATA names the public plans.
//!
//! A second node does the same, but has a history to rank each plan in: 50,000 plans of the same
//! kind, or as many as PSQA_PLANS says. A third sends the PDF and the image too.
//!
//! Plans are sent one at a time, and then in batches of PSQA_BATCH. Each is another patient's. With
//! PSQA_PATIENTS=1, each is a replan of the one before, which is more work for the node.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

use std::cell::Cell;
use std::fs;
use std::hint::black_box;
use std::ops::Range;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use psqa::app::Blob;
use psqa::app::plans::ImportPlans;
use psqa::domain::plan::ProfileName;
use psqa::domain::stats;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::metrics;
use psqa::metrics::pictures::HardSpot;
use psqa::net::sender::Association;
use psqa::qa::complexity::ComplexitySummary;
use psqa::system::clock;
use support::clinic::{BY, Clinic, TRAINED};
use support::peers::{Orthanc, Pacs, destination, free_port, storescu};
use support::{Install, MACHINE, from_environment, patched, real_plan};
use tokio::runtime::Runtime;
use walkdir::WalkDir;

const ROUNDS: usize = 5;
const LONE_PLANS: usize = 21;
/// Long enough for every program to be idle, and for the node to see no burst.
const PAUSE: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_micros(300);
const QUICKEST_REPORT: Duration = Duration::from_micros(700);
const DISK_BLOCK_BYTES: u64 = 4096;
const ALL_FORMATS: &str = "formats = ['sr', 'pdf', 'image']\n";
/// Each has a rule in the settings. The last is the site of all the plans, which is the most work.
const SITES: [&str; 8] = [
    "prost", "lung", "brain", "breast", "neck", "rectum", "spine", "CS_",
];

/// Milliseconds for each plan, with one figure for each round.
#[derive(Default)]
struct Times {
    intake: Vec<f64>,
    /// From the plan's first byte until the PACS has its report.
    whole_job: Vec<f64>,
    /// The same, in the node that ranks it.
    whole_job_with_history: Vec<f64>,
    /// The same, until the PACS has the SR, the PDF and the image.
    all_formats: Vec<f64>,
    parsing_storescp: Vec<f64>,
    /// With `+B`, storescp writes the bytes as they come.
    raw_storescp: Vec<f64>,
    orthanc: Vec<f64>,
    intake_with_nagle: Vec<f64>,
    storescp_with_nagle: Vec<f64>,
    /// These have one figure for each plan that was sent alone.
    lone_whole_job: Vec<f64>,
    lone_all_formats: Vec<f64>,
    lone_orthanc: Vec<f64>,
}

fn main() -> Result<(), String> {
    let file = fs::read(real_plan("947b")?).unwrap();
    let parsing_port = free_port();
    let raw_port = free_port();
    let pacs_port = free_port();
    let _parsing = Pacs::start(parsing_port, &[])?;
    let _raw = Pacs::start(raw_port, &["+B"])?;
    let pacs = Pacs::start(pacs_port, &["+B"])?;
    let orthanc = Orthanc::start()?;
    let mut sites = String::new();
    for site in SITES {
        sites += &format!("[[treatment_sites]]\nname = '{site}'\nlabel_contains = '{site}'\n");
    }
    let settings = format!("{sites}{}", destination("pacs", pacs_port));
    let past_plans = from_environment("PSQA_PLANS", 50_000);
    let batch_plans = from_environment("PSQA_BATCH", 100);
    let install = with_a_model(&settings, &file, 0);
    let with_history = with_a_model(&settings, &file, past_plans);
    let with_all_formats = with_a_model(&format!("{settings}{ALL_FORMATS}"), &file, 0);
    let bytes_before = disk_bytes(&with_all_formats);
    let node = install.serve();
    let all_formats_node = with_all_formats.serve();
    let ranking_node = with_history.serve();
    let expected = Cell::new(0);
    let wait_for = |reports: usize| {
        expected.set(expected.get() + reports);
        let started = Instant::now();
        // Counting files takes the node's time, so it is done seldom until the last are due.
        while let missing @ 1.. = expected.get().saturating_sub(pacs.count()) {
            assert!(started.elapsed().as_secs() < 240, "a report is missing");
            sleep(POLL + (missing as u32 - 1) * QUICKEST_REPORT);
        }
    };
    let wait_for_reports = || wait_for(batch_plans);

    let mut times = Times::default();
    // First, while the PACS has so few files that counting them takes no time.
    for plan in copies(&file, 0..LONE_PLANS).chunks(1) {
        sleep(PAUSE);
        let whole_job_ms = time_ms(plan, node.port, || wait_for(1));
        times.lone_whole_job.push(whole_job_ms);
        sleep(PAUSE);
        let all_formats_ms = time_ms(plan, all_formats_node.port, || wait_for(3));
        times.lone_all_formats.push(all_formats_ms);
        sleep(PAUSE);
        let orthanc_ms = time_ms(plan, orthanc.dicom_port, || ());
        times.lone_orthanc.push(orthanc_ms);
    }
    for round in 0..ROUNDS {
        // The node gets three batches in each round, since a plan that it knows is less work.
        let [first, second, third] = [0, 1, 2].map(|number| {
            let start = LONE_PLANS + (3 * round + number) * batch_plans;
            copies(&file, start..start + batch_plans)
        });

        times.intake.push(time_ms(&first, node.port, || ()));
        wait_for_reports();
        times
            .parsing_storescp
            .push(time_ms(&first, parsing_port, || ()));
        times.raw_storescp.push(time_ms(&first, raw_port, || ()));

        let whole_job_ms = time_ms(&second, node.port, wait_for_reports);
        times.whole_job.push(whole_job_ms);
        let with_history_ms = time_ms(&second, ranking_node.port, wait_for_reports);
        times.whole_job_with_history.push(with_history_ms);
        let all_formats_ms = time_ms(&second, all_formats_node.port, || wait_for(3 * batch_plans));
        times.all_formats.push(all_formats_ms);
        times
            .orthanc
            .push(time_ms(&first, orthanc.dicom_port, || ()));

        let intake_ms = time_with_nagle_ms(&third, node.port)?;
        times.intake_with_nagle.push(intake_ms);
        wait_for_reports();
        let storescp_ms = time_with_nagle_ms(&third[..batch_plans.div_ceil(5)], parsing_port)?;
        times.storescp_with_nagle.push(storescp_ms);
    }
    assert!(install.list("plans list --limit 1")[0]["predictions"][0]["gpr"].is_number());
    let last = &with_history.list("plans list --limit 1")[0];
    let ranked = with_history.json(&format!("plans show {}", support::id(last)));
    println!(
        "{past_plans} plans stored; ranked among {}",
        ranked["complexity"]["among"]
    );
    report(times, unranked_work_ms(&file));

    let growth_bytes = disk_bytes(&with_all_formats) - bytes_before;
    let bytes_per_plan = growth_bytes as usize / (LONE_PLANS + ROUNDS * batch_plans);
    println!(
        "disk for a plan with all three formats {} KB, {:.2} times the plan",
        bytes_per_plan / 1000,
        bytes_per_plan as f64 / file.len() as f64
    );
    Ok(())
}

/// The whole data directory, with its index, in whole blocks.
fn disk_bytes(install: &Install) -> u64 {
    let entries = WalkDir::new(install.path("data")).into_iter().flatten();
    let sizes = entries.filter_map(|entry| Some(entry.metadata().ok()?.len()));
    sizes
        .map(|size| size.next_multiple_of(DISK_BLOCK_BYTES))
        .sum()
}

/// As in the demo, where a model of a simulated linac also predicts real plans.
fn with_a_model(settings: &str, file: &[u8], past_plans: usize) -> Install {
    let mut clinic = Clinic {
        now: clock::now() - TimeDelta::hours(1),
        ..Clinic::trained("")
    };
    clinic.go_live(TRAINED.models[0]);
    for first in (0..past_plans).step_by(500) {
        let numbers = first..past_plans.min(first + 500);
        let files = past_plans_like(file, numbers);
        clinic
            .run(ImportPlans {
                files,
                by: BY.into(),
            })
            .unwrap();
    }
    let install = clinic.install;
    install.configure(&format!("{MACHINE}{settings}"));
    let manifest = install.read("data/psqa-data.json");
    install.write("data/psqa-data.json", manifest.replace("practice", "demo"));
    install
}

/// Plans of the same kind for other patients, each with other gaps and MU. Their arcs are cut
/// short, to save the disk; that makes no difference to ranking.
fn past_plans_like(file: &[u8], numbers: Range<usize>) -> Vec<Blob> {
    let (mut identity, mut short) = rtplan::read_plan(file).unwrap();
    short.groups[0].beams.truncate(1);
    short.groups[0].beams[0].control_points.truncate(12);

    let mut files = Vec::new();
    for number in numbers {
        identity.patient_id = format!("H{number}");
        let mut plan = short.clone();
        let beam = &mut plan.groups[0].beams[0];
        beam.mu += (number * 37 % 1009) as f64 / 10.0;
        let widening_mm = (number % 997) as f64 / 100.0;
        for point in &mut beam.control_points {
            let mut leaves_mm = point.leaves_mm[0].to_vec();
            let pairs = leaves_mm.len() / 2;
            for right_mm in &mut leaves_mm[pairs..] {
                *right_mm += widening_mm;
            }
            point.leaves_mm[0] = leaves_mm.into();
        }
        files.push(Blob(rtplan::write(&identity, &plan).unwrap()));
    }
    files
}

/// What every plan costs, ranked or not: summing up its complexity, and finding where it is hard.
fn unranked_work_ms(file: &[u8]) -> f64 {
    let reading = rtplan::read(file);
    let plan = reading.plan.as_ref().unwrap();
    let metrics = metrics::of_plan(plan, |beam| ProfileName::matching(beam).limits()).unwrap();
    stats::median((0..51).map(|_| {
        let start = Instant::now();
        black_box(ComplexitySummary::with_metrics(&reading, &metrics));
        black_box(HardSpot::of(plan, &metrics));
        1e3 * start.elapsed().as_secs_f64()
    }))
}

/// Copies of the plan, each with a UID of its own, for the patients in turn.
fn copies(file: &[u8], serials: Range<usize>) -> Vec<Vec<u8>> {
    let identity = rtplan::read_identity(file);
    let uid = identity.sop_instance_uid;
    let patient_id = identity.patient_id;
    let patients = from_environment("PSQA_PATIENTS", usize::MAX);
    let mut plans = Vec::new();
    for serial in serials {
        let new_uid = format!("2.25.1{serial:0width$}", width = uid.len() - 6);
        // The UID stands in the file's header, and again in its data set.
        let with_new_header = patched(file, &uid, &new_uid);
        let with_new_uid = patched(&with_new_header, &uid, &new_uid);
        let new_id = format!("{:0width$}", serial % patients, width = patient_id.len());
        plans.push(patched(&with_new_uid, &patient_id, &new_id));
    }
    plans
}

/// storescp does not sync, so the server that is timed next would wait for its files too.
fn settle_the_disk() {
    assert!(Command::new("sync").status().unwrap().success());
}

/// The time for each plan, over one association, until `wait_until_done` has returned.
fn time_ms(plans: &[Vec<u8>], port: u16, wait_until_done: impl Fn()) -> f64 {
    let uids: Vec<String> = plans
        .iter()
        .map(|plan| rtplan::read_identity(plan).sop_instance_uid)
        .collect();
    let first = Envelope::open(&plans[0]).unwrap();
    let class = &first.sop_class_uid;
    let title = "ECLIPSE".to_string().try_into().unwrap();
    let peer = format!("PSQA@127.0.0.1:{port}").parse().unwrap();

    let runtime = Runtime::new().unwrap();
    settle_the_disk();
    let start = runtime.block_on(async {
        let mut association =
            Association::open(&title, &peer, &[(class, &[&first.transfer_syntax])])
                .await
                .unwrap();
        let start = Instant::now();
        for (plan, uid) in plans.iter().zip(&uids) {
            let data_set = Envelope::open(plan).unwrap().body;
            let response = association.store(class, uid, data_set).await.unwrap();
            assert!(response.status.is_stored());
        }
        start
    });
    wait_until_done();
    1e3 * start.elapsed().as_secs_f64() / plans.len() as f64
}

/// DCMTK's sender leaves Nagle's algorithm on, and its own time to read each file counts too.
fn time_with_nagle_ms(plans: &[Vec<u8>], port: u16) -> Result<f64, String> {
    let folder = Install::empty();
    let files: Vec<_> = plans
        .iter()
        .enumerate()
        .map(|(index, plan)| folder.write(&index.to_string(), plan))
        .collect();
    settle_the_disk();
    let start = Instant::now();
    storescu(port, &[], &files)?.ok();
    Ok(1e3 * start.elapsed().as_secs_f64() / plans.len() as f64)
}

fn report(times: Times, unranked_work_ms: f64) {
    let intake = stats::median(times.intake);
    let parsing = stats::median(times.parsing_storescp);
    let raw = stats::median(times.raw_storescp);
    println!(
        "durable intake {intake:.2} ms; storescp {parsing:.2} ms, {:.2} times as long; \
         storescp +B {raw:.2} ms, {:.2} times",
        parsing / intake,
        raw / intake
    );

    let whole_job = stats::median(times.whole_job);
    let orthanc = stats::median(times.orthanc);
    println!(
        "first byte to the SR accepted {whole_job:.2} ms; \
         Orthanc's storing {orthanc:.2} ms, {:.2} times as long",
        orthanc / whole_job
    );

    let all_formats = stats::median(times.all_formats);
    println!(
        "the same with the PDF and the image {all_formats:.2} ms; Orthanc {:.2} times as long",
        orthanc / all_formats
    );

    let [lone_job, lone_all_formats, lone_orthanc] = [
        times.lone_whole_job,
        times.lone_all_formats,
        times.lone_orthanc,
    ]
    .map(stats::median);
    println!(
        "a plan that comes alone, to the SR {lone_job:.2} ms, and to all three \
         {lone_all_formats:.2} ms; Orthanc's storing {lone_orthanc:.2} ms, {:.2} and {:.2} times as long",
        lone_orthanc / lone_job,
        lone_orthanc / lone_all_formats
    );

    let with_history = stats::median(times.whole_job_with_history);
    println!(
        "a batch with a rank {with_history:.2} ms, {:.2} times as long as without; \
         in both, the summary and the hard spot take {unranked_work_ms:.2} ms, or {:.1}%",
        with_history / whole_job,
        100.0 * unranked_work_ms / whole_job
    );

    let nagle = stats::median(times.intake_with_nagle);
    let nagle_to_storescp = stats::median(times.storescp_with_nagle);
    println!(
        "from storescu with Nagle's algorithm on {nagle:.2} ms; \
         to storescp {nagle_to_storescp:.2} ms, {:.2} times as long",
        nagle_to_storescp / nagle
    );
}
