//! Signals and failing disks: nothing that was accepted is lost.

use std::fs;
use std::process::Command;

use dicom_ul::pdu::Pdu;
use psqa::formats::dicom::dimse::Status;
use psqa::formats::dicom::file::Envelope;

use crate::kills::send_until_killed;
use crate::need;
use crate::support::peers::{free_port, tool};
use crate::support::wire::{Part, fragment};
use crate::support::{Install, MACHINE, Process, eventually, example, psqa, run, text, wire};

fn numbered_plan(number: usize) -> Vec<u8> {
    example("simple", |identity, _| {
        (identity.patient_id, identity.sop_instance_uid) =
            (format!("P{number}"), format!("2.25.{}", number + 1))
    })
}

fn is_stored(port: u16, number: usize) -> bool {
    let plan = numbered_plan(number);
    let object = Envelope::open(&plan).unwrap();
    wire::Sender::open_for(port, &object)
        .store(&object)
        .is_stored()
}

fn patients(install: &Install) -> Vec<String> {
    install
        .settled()
        .iter()
        .map(|plan| plan["patient_id"].as_str().unwrap().into())
        .collect()
}

const NOTE_ALERTS: &str =
    "[alerts]\nlow_disk_mb = 100\ncommand = ['sh', '-c', 'echo $PSQA_ALERT_KIND >> alerts']\n";

#[test]
fn sigterm_lets_an_object_in_flight_finish() {
    let (install, file) = (Install::new(MACHINE), numbered_plan(1));
    let (mut node, plan) = (install.serve(), Envelope::open(&file).unwrap());
    let (mut busy, mut idle) = (
        wire::Sender::open_for(node.port, &plan),
        wire::Sender::open_for(node.port, &plan),
    );
    // The answer to a first plan, in the same PDU, shows that the node has begun on the second.
    let (command, second) = (wire::store_command(&plan), numbered_plan(2));
    let (start, rest) = Envelope::open(&second).unwrap().body.split_at(1000);
    let data = vec![
        fragment(Part::CommandEnd, &command),
        fragment(Part::DataEnd, plan.body),
        fragment(Part::CommandEnd, &command),
        fragment(Part::Data, start),
    ];
    busy.send(Pdu::PData { data });
    busy.response();
    run(Command::new("sh").args(["-c", &format!("kill -TERM {}", node.process.child.id())])).ok();
    assert!(matches!(idle.receive(), Pdu::AbortRQ { .. }));
    busy.send(Pdu::PData {
        data: vec![fragment(Part::DataEnd, rest)],
    });
    assert_eq!(busy.response().command.status, Some(Status::SUCCESS));
    assert_eq!(node.exit_code(), 0);
    let _node = install.serve();
    assert_eq!(patients(&install), ["P1", "P2"]);
}

/// The node gets a small disk of its own, in a private mount namespace.
#[test]
fn a_full_disk_gives_a_refusal_and_an_alert_until_there_is_room() {
    let (install, mount) = (
        Install::new(&format!("{MACHINE}{NOTE_ALERTS}")),
        "mount -t tmpfs -o size=128m none data",
    );
    fs::create_dir(install.path("data")).unwrap();
    let mounted = run(need!(tool("unshare"))
        .args(["-rm", "sh", "-c", mount])
        .current_dir(install.folder()))
    .code
        == 0;
    need!(
        mounted
            .then_some(())
            .ok_or("the right to make a mount namespace".to_string())
    );
    let node = install.serve_by(Command::new("unshare").args([
        "-rm",
        "sh",
        "-c",
        &format!("{mount} && exec \"$0\" serve"),
    ]));
    let data = format!(
        "/proc/{}/root{}",
        node.process.child.id(),
        text(&install.path("data"))
    );
    let (outside, filler) = (Install::empty(), format!("{data}/filler"));
    outside.write("psqa.toml", format!("data_dir = '{data}'\n[node]"));
    assert!(is_stored(node.port, 1) && outside.settled().len() == 1);
    outside.run("qa status").ok();

    fs::write(&filler, vec![1; 128 << 20]).unwrap_err();
    assert!(!is_stored(node.port, 2) && !is_stored(node.port, 3));
    assert_eq!(install.read("alerts"), "disk_full\n");
    outside.run("qa status").fails(1, "is full");
    outside.run("users add somebody").fails(1, "is full");

    fs::remove_file(filler).unwrap();
    assert!(is_stored(node.port, 4));
    assert_eq!(patients(&outside), ["P1", "P4"]);
    outside.run("qa status").fails(1, "The disk was full");
}

#[test]
fn after_a_failed_write_to_the_index_the_node_stops_and_nothing_accepted_is_lost() {
    let install = Install::new(&format!("{MACHINE}{NOTE_ALERTS}"));
    // No file may grow past 128 KiB, which only the index tries.
    let mut node = install.serve_after("trap '' XFSZ; ulimit -f 256");
    let mut accepted = Vec::new();
    send_until_killed(node.port, 0, &mut accepted);
    assert_eq!(
        (node.exit_code(), install.read("alerts").as_str()),
        (1, "store_failed\n")
    );
    let _node = install.serve();
    let stored = patients(&install);
    assert!(!accepted.is_empty() && accepted.iter().all(|patient| stored.contains(patient)));
    install.run("verify").ok();
}

#[test]
fn a_node_whose_data_directory_is_replaced_accepts_nothing_more() {
    let install = Install::new(MACHINE);
    let (mut node, file) = (install.serve(), numbered_plan(1));
    let plan = Envelope::open(&file).unwrap();
    let mut sender = wire::Sender::open_for(node.port, &plan);
    install.run("backup backup.tar").ok();
    install.write("other.toml", "data_dir = 'other'\n[node]");
    install.run("restore backup.tar --config other.toml").ok();
    sender.send(Pdu::PData {
        data: vec![fragment(Part::CommandEnd, &wire::store_command(&plan))],
    });
    assert!(is_stored(node.port, 2));
    fs::rename(install.path("data"), install.path("old"))
        .and(fs::rename(install.path("other"), install.path("data")))
        .unwrap();
    sender.send(Pdu::PData {
        data: vec![fragment(Part::DataEnd, plan.body)],
    });
    assert_eq!(
        (sender.response().command.status, node.exit_code()),
        (Some(Status::OUT_OF_RESOURCES), 1)
    );
}

#[test]
fn a_missing_data_directory_is_never_called_sound() {
    let install = Install::new(MACHINE);
    assert!(install.list("plans list").is_empty());
    for command in [
        "qa status",
        "qa daily",
        "users remove somebody",
        "qa event --machine TrueBeam1 --by Physicist --why Repair",
        "verify",
        "backup all.tar",
    ] {
        install.run(command).fails(1, "there is no data directory");
    }
    assert!(!install.path("data").exists());
}

#[test]
fn a_plan_that_comes_while_the_store_is_being_opened_waits_for_it() {
    let (install, port, file) = (Install::new(MACHINE), free_port(), numbered_plan(1));
    let held =
        psqa::store::open(&install.path("data"), psqa::domain::clinic::Purpose::Clinic).unwrap();
    let mut serve = psqa(["serve"]);
    let _node = Process::start(
        serve
            .current_dir(install.folder())
            .env("PSQA__NODE__LISTEN", format!("127.0.0.1:{port}")),
        &install.path("node.log"),
    );
    eventually("the port", || {
        std::net::TcpStream::connect(("127.0.0.1", port)).ok()
    });
    let plan = Envelope::open(&file).unwrap();
    let mut sender = wire::Sender::open_for(port, &plan);
    sender.send(Pdu::PData {
        data: vec![
            fragment(Part::CommandEnd, &wire::store_command(&plan)),
            fragment(Part::DataEnd, plan.body),
        ],
    });
    drop(held);
    assert_eq!(sender.response().command.status, Some(Status::SUCCESS));
    assert_eq!(patients(&install), ["P1"]);
}
