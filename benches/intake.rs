//! One sender stores a real plan under fresh UIDs in psqa, DCMTK's storescp and Orthanc, in one run.
//!
//! PSQA_TEST_DATA names the public plans.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, reason = "the tests use more of it")]
mod support;

use std::{fs, time::Instant};

use psqa::{
    dicom::{file::Envelope, rtplan},
    net::scu::Association,
    stats,
};
use support::{peers::*, *};

const PLANS: usize = 100;
const ROUNDS: usize = 5;

/// Milliseconds for each plan, over one association, until `done` has returned.
fn time(plans: &[Vec<u8>], port: u16, done: impl Fn()) -> f64 {
    let uids: Vec<String> = plans.iter().map(|plan| rtplan::read_identity(plan).sop_instance_uid).collect();
    let (first, runtime) = (Envelope::open(&plans[0]).unwrap(), tokio::runtime::Runtime::new().unwrap());
    let (title, peer) = ("ECLIPSE".to_string().try_into().unwrap(), format!("PSQA@127.0.0.1:{port}").parse().unwrap());
    let start = runtime.block_on(async {
        let mut association =
            Association::open(&title, &peer, &[(&first.sop_class_uid, &[&first.transfer_syntax])]).await.unwrap();
        let start = Instant::now();
        for (plan, uid) in plans.iter().zip(&uids) {
            assert!(
                association
                    .store(&first.sop_class_uid, uid, Envelope::open(plan).unwrap().body)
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

fn main() -> Result<(), String> {
    let file = fs::read(real_plan("947b")?).unwrap();
    let uid = rtplan::read_identity(&file).sop_instance_uid;
    // In the file's header, and then in its data set.
    let renamed = |number: usize| {
        (0..2).fold(file.clone(), |file, _| {
            patched(&file, &uid, &format!("2.25.1{number:0width$}", width = uid.len() - 6))
        })
    };
    let ports = [(); 3].map(|()| free_port());
    let (_parsing, _raw, pacs, orthanc) = (
        Pacs::start(ports[0], &[])?,
        Pacs::start(ports[1], &["+B"])?,
        Pacs::start(ports[2], &["+B"])?,
        Orthanc::start()?,
    );
    let install = Install::new(&destination("pacs", ports[2]));
    let node = install.serve();
    let mut times = [(); 5].map(|()| Vec::new());
    for round in 0..ROUNDS {
        let [plans, more] =
            [0, 1].map(|half| (0..PLANS).map(|index| renamed((2 * round + half) * PLANS + index)).collect::<Vec<_>>());
        let reported = |count: usize| eventually("the reports", || (pacs.files().len() >= count * PLANS).then_some(()));
        times[0].push(time(&plans, node.port, || ()));
        reported(2 * round + 1);
        times[1].push(time(&plans, ports[0], || ()));
        times[2].push(time(&plans, ports[1], || ()));
        times[3].push(time(&more, node.port, || reported(2 * round + 2)));
        times[4].push(time(&plans, orthanc.dicom_port, || ()));
    }
    let [intake, parsing, raw, whole_job, orthanc] = times.map(stats::median);
    println!(
        "durable intake {intake:.2} ms; storescp {parsing:.2} ms, {:.2} times as long; storescp +B {raw:.2} ms, {:.2} times",
        parsing / intake,
        raw / intake
    );
    println!(
        "first byte to the SR accepted {whole_job:.2} ms; Orthanc's storing {orthanc:.2} ms, {:.2} times as long",
        orthanc / whole_job
    );
    Ok(())
}
