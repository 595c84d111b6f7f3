//! One sender stores a real plan under fresh UIDs in psqa, DCMTK's storescp and Orthanc, in one run.
//!
//! A model predicts each plan. PSQA_TEST_DATA names the public plans.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, reason = "the tests use more of it")]
mod support;

use std::fs;
use std::time::Instant;

use chrono::TimeDelta;
use psqa::domain::stats;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::net::scu::Association;
use psqa::system::clock;
use support::clinic::{Clinic, TRAINED};
use support::peers::*;
use support::*;

const PLANS: usize = 100;
const ROUNDS: usize = 5;

/// Milliseconds for each plan, over one association, until `done` has returned.
fn time(plans: &[Vec<u8>], port: u16, done: impl Fn()) -> f64 {
    let uids: Vec<String> = plans
        .iter()
        .map(|plan| rtplan::read_identity(plan).sop_instance_uid)
        .collect();
    let (first, runtime) = (
        Envelope::open(&plans[0]).unwrap(),
        tokio::runtime::Runtime::new().unwrap(),
    );
    let (title, peer) = (
        "ECLIPSE".to_string().try_into().unwrap(),
        format!("PSQA@127.0.0.1:{port}").parse().unwrap(),
    );
    let start = runtime.block_on(async {
        let mut association = Association::open(
            &title,
            &peer,
            &[(&first.sop_class_uid, &[&first.transfer_syntax])],
        )
        .await
        .unwrap();
        let start = Instant::now();
        for (plan, uid) in plans.iter().zip(&uids) {
            assert!(
                association
                    .store(
                        &first.sop_class_uid,
                        uid,
                        Envelope::open(plan).unwrap().body
                    )
                    .await
                    .unwrap()
                    .status
                    .is_stored()
            );
        }
        start
    });
    done();
    1e3 * start.elapsed().as_secs_f64() / plans.len() as f64
}

/// DCMTK's sender leaves Nagle's algorithm on, and its own time to read each file counts too.
fn time_with_nagle(plans: &[Vec<u8>], port: u16) -> Result<f64, String> {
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

/// As in the demo, where a model of a simulated linac also predicts real plans.
fn with_a_model(settings: &str) -> Install {
    let mut clinic = Clinic {
        now: clock::now() - TimeDelta::hours(1),
        ..Clinic::trained("")
    };
    clinic.go_live(TRAINED.models[0]);
    let install = clinic.install;
    install.configure(&format!("{MACHINE}{settings}"));
    install.write(
        "data/psqa-data.json",
        install
            .read("data/psqa-data.json")
            .replace("practice", "demo"),
    );
    install
}

fn main() -> Result<(), String> {
    let file = fs::read(real_plan("947b")?).unwrap();
    let uid = rtplan::read_identity(&file).sop_instance_uid;
    // In the file's header, and then in its data set.
    let renamed = |number: usize| {
        (0..2).fold(file.clone(), |file, _| {
            patched(
                &file,
                &uid,
                &format!("2.25.1{number:0width$}", width = uid.len() - 6),
            )
        })
    };
    let ports = [(); 3].map(|()| free_port());
    let (_parsing, _raw, pacs, orthanc) = (
        Pacs::start(ports[0], &[])?,
        Pacs::start(ports[1], &["+B"])?,
        Pacs::start(ports[2], &["+B"])?,
        Orthanc::start()?,
    );
    let install = with_a_model(&destination("pacs", ports[2]));
    let node = install.serve();
    let mut times = [(); 7].map(|()| Vec::new());
    for round in 0..ROUNDS {
        let [plans, more, last] = [0, 1, 2].map(|third| {
            (0..PLANS)
                .map(|index| renamed((3 * round + third) * PLANS + index))
                .collect::<Vec<_>>()
        });
        let reported = |batches: usize| {
            eventually("the reports", || {
                (pacs.count() >= batches * PLANS).then_some(())
            })
        };
        times[0].push(time(&plans, node.port, || ()));
        reported(3 * round + 1);
        times[1].push(time(&plans, ports[0], || ()));
        times[2].push(time(&plans, ports[1], || ()));
        times[3].push(time(&more, node.port, || reported(3 * round + 2)));
        times[4].push(time(&plans, orthanc.dicom_port, || ()));
        times[5].push(time_with_nagle(&last, node.port)?);
        reported(3 * round + 3);
        times[6].push(time_with_nagle(&last[..PLANS / 5], ports[0])?);
    }
    assert!(install.list("plans list --limit 1")[0]["predictions"][0]["gpr"].is_number());
    let [
        intake,
        parsing,
        raw,
        whole_job,
        orthanc,
        nagle,
        nagle_to_storescp,
    ] = times.map(stats::median);
    println!(
        "durable intake {intake:.2} ms; storescp {parsing:.2} ms, {:.2} times as long; storescp +B {raw:.2} ms, {:.2} times",
        parsing / intake,
        raw / intake
    );
    println!(
        "first byte to the SR accepted {whole_job:.2} ms; Orthanc's storing {orthanc:.2} ms, {:.2} times as long",
        orthanc / whole_job
    );
    println!(
        "from storescu with Nagle's algorithm on {nagle:.2} ms; to storescp {nagle_to_storescp:.2} ms, {:.2} times as long",
        nagle_to_storescp / nagle
    );
    Ok(())
}
