//! One sender stores a real plan under fresh UIDs in psqa, DCMTK's storescp and Orthanc, in one
//! run.
//!
//! A model predicts each plan. PSQA_TEST_DATA names the public plans.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

use std::fs;
use std::time::Instant;

use chrono::TimeDelta;
use psqa::domain::stats;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::net::sender::Association;
use psqa::system::clock;
use support::clinic::{Clinic, TRAINED};
use support::peers::{Orthanc, Pacs, destination, free_port, storescu};
use support::{Install, MACHINE, eventually, patched, real_plan};
use tokio::runtime::Runtime;

const BATCH_PLANS: usize = 100;
const ROUNDS: usize = 5;

/// Milliseconds for each plan, with one figure for each round.
#[derive(Default)]
struct Times {
    intake: Vec<f64>,
    /// From the plan's first byte until the PACS has its report.
    whole_job: Vec<f64>,
    parsing_storescp: Vec<f64>,
    /// With `+B`, storescp writes the bytes as they come.
    raw_storescp: Vec<f64>,
    orthanc: Vec<f64>,
    intake_with_nagle: Vec<f64>,
    storescp_with_nagle: Vec<f64>,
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
    let install = with_a_model(&destination("pacs", pacs_port));
    let node = install.serve();
    let wait_for_reports = |batches: usize| {
        eventually("the reports", || {
            (pacs.count() >= batches * BATCH_PLANS).then_some(())
        })
    };

    let mut times = Times::default();
    for round in 0..ROUNDS {
        // The node gets three batches in each round, since a plan that it knows is less work.
        let [first, second, third] = [0, 1, 2].map(|number| batch(&file, 3 * round + number));

        times.intake.push(time_ms(&first, node.port, || ()));
        wait_for_reports(3 * round + 1);
        times
            .parsing_storescp
            .push(time_ms(&first, parsing_port, || ()));
        times.raw_storescp.push(time_ms(&first, raw_port, || ()));

        let whole_job_ms = time_ms(&second, node.port, || wait_for_reports(3 * round + 2));
        times.whole_job.push(whole_job_ms);
        times
            .orthanc
            .push(time_ms(&first, orthanc.dicom_port, || ()));

        let intake_ms = time_with_nagle_ms(&third, node.port)?;
        times.intake_with_nagle.push(intake_ms);
        wait_for_reports(3 * round + 3);
        let storescp_ms = time_with_nagle_ms(&third[..BATCH_PLANS / 5], parsing_port)?;
        times.storescp_with_nagle.push(storescp_ms);
    }
    assert!(install.list("plans list --limit 1")[0]["predictions"][0]["gpr"].is_number());
    report(times);
    Ok(())
}

/// As in the demo, where a model of a simulated linac also predicts real plans.
fn with_a_model(settings: &str) -> Install {
    let mut clinic = Clinic {
        now: clock::now() - TimeDelta::hours(1),
        ..Clinic::trained("")
    };
    clinic.go_live(TRAINED.models[0]);
    let install = clinic.install;
    install.configure(&format!("{MACHINE}{settings}"));
    let manifest = install.read("data/psqa-data.json");
    install.write("data/psqa-data.json", manifest.replace("practice", "demo"));
    install
}

/// Copies of the plan, with UIDs that no batch of another number has.
fn batch(file: &[u8], number: usize) -> Vec<Vec<u8>> {
    let uid = rtplan::read_identity(file).sop_instance_uid;
    let mut plans = Vec::new();
    for serial in number * BATCH_PLANS..(number + 1) * BATCH_PLANS {
        let new_uid = format!("2.25.1{serial:0width$}", width = uid.len() - 6);
        // The UID stands in the file's header, and again in its data set.
        let with_new_header = patched(file, &uid, &new_uid);
        plans.push(patched(&with_new_header, &uid, &new_uid));
    }
    plans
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
    let start = Instant::now();
    storescu(port, &[], &files)?.ok();
    Ok(1e3 * start.elapsed().as_secs_f64() / plans.len() as f64)
}

fn report(times: Times) {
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

    let nagle = stats::median(times.intake_with_nagle);
    let nagle_to_storescp = stats::median(times.storescp_with_nagle);
    println!(
        "from storescu with Nagle's algorithm on {nagle:.2} ms; \
         to storescp {nagle_to_storescp:.2} ms, {:.2} times as long",
        nagle_to_storescp / nagle
    );
}
