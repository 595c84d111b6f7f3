//! Too many connections, too few open files, a store that is held, and large plans all at once.

use std::io::Read;
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use dicom_ul::pdu::{AssociationRJResult, Pdu};
use psqa::domain::clinic::Purpose;
use psqa::formats::dicom::dimse::Status;
use psqa::formats::dicom::file::Envelope;

use crate::support::wire::{self, Part, Sender, fragment};
use crate::support::{Install, MACHINE, Node, Process, eventually, example, psqa, run};

const WEB: &str = "[web]\nlisten = '127.0.0.1:0'\n";

fn numbered_plan(number: usize) -> Vec<u8> {
    example("simple", |identity, _| {
        identity.patient_id = format!("P{number}");
        identity.sop_instance_uid = format!("2.25.{}", number + 1);
    })
}

fn flood(address: &str) -> Vec<TcpStream> {
    (0..250)
        .map(|_| TcpStream::connect(address).unwrap())
        .collect()
}

fn console_address(install: &Install) -> String {
    let log = install.read("node.log");
    let (_, rest) = log.split_once("http://").unwrap();
    rest.split('/').next().unwrap().into()
}

#[test]
fn with_256_open_files_floods_on_both_ports_are_refused_and_plans_still_come_in() {
    let install = Install::new(&format!("{MACHINE}{WEB}"));
    let node = install.serve_after("ulimit -n 256");
    let file = numbered_plan(0);
    let plan = Envelope::open(&file).unwrap();
    let mut senders: Vec<_> = (0..6).map(|_| Sender::open_for(node.port, &plan)).collect();

    let at_console = flood(&console_address(&install));
    let _at_dicom_port = flood(&format!("127.0.0.1:{}", node.port));
    assert_eq!((&at_console[249]).read(&mut [0]).unwrap(), 0);
    let request = wire::request(&[(&plan.sop_class_uid, &plan.transfer_syntax)], vec![]);
    let (_, Pdu::AssociationRJ(refusal)) = Sender::associate(node.port, request) else {
        panic!("a seventh association was let in");
    };
    assert_eq!(refusal.result, AssociationRJResult::Transient);

    for (number, sender) in senders.iter_mut().enumerate() {
        let status = sender.store(&Envelope::open(&numbered_plan(number)).unwrap());
        assert_eq!(status, Status::SUCCESS);
    }
    assert_eq!(install.settled().len(), 6);
    let log = install.read("node.log");
    assert!(log.contains("only 256 open files are allowed"), "{log}");
    assert!(!log.contains("Too many open files"), "{log}");
}

#[test]
fn a_low_limit_on_open_files_is_raised_if_that_is_allowed() {
    let install = Install::new(MACHINE);
    let node = install.serve_after("ulimit -S -n 64");
    let file = numbered_plan(0);
    let plan = Envelope::open(&file).unwrap();
    let mut senders: Vec<_> = (0..32)
        .map(|_| Sender::open_for(node.port, &plan))
        .collect();
    assert_eq!(senders[31].store(&plan), Status::SUCCESS);
}

#[cfg(target_os = "linux")]
#[test]
fn a_node_that_can_open_no_file_refuses_plans_and_goes_on_afterwards() {
    use rustix::process::{Pid, Resource, getrlimit, prlimit};

    let allow_files = |node: &Node, files: u64| {
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = Some(files);
        let process = Pid::from_child(&node.process.child);
        prlimit(Some(process), Resource::Nofile, limit).unwrap();
    };
    let install = Install::new(MACHINE);
    let node = install.serve();
    let files = [0, 1].map(numbered_plan);
    let [first, second] = files.each_ref().map(|file| Envelope::open(file).unwrap());
    let mut sender = Sender::open_for(node.port, &first);

    // The first plan is still being assessed when the files run out.
    assert_eq!(sender.store(&first), Status::SUCCESS);
    allow_files(&node, 3);
    assert_eq!(sender.store(&second), Status::OUT_OF_RESOURCES);
    let _unaccepted = Sender::connect(node.port);
    eventually("a failure to accept", || {
        let log = install.read("node.log");
        (log.matches("cannot accept").count() > 5).then_some(())
    });

    allow_files(&node, 1024);
    assert_eq!(sender.store(&second), Status::SUCCESS);
    assert_eq!(install.settled().len(), 2);
}

#[test]
fn a_node_that_waits_for_the_store_says_so_and_obeys_sigterm() {
    let install = Install::new(MACHINE);
    let _held = psqa::store::open(&install.path("data"), Purpose::Clinic).unwrap();
    let mut serve = psqa(["serve"]);
    serve
        .current_dir(install.folder())
        .env("PSQA__NODE__LISTEN", "127.0.0.1:0");
    let log = install.path("node.log");
    let mut process = Process::start(&mut serve, &log);
    process.wait_for(&log, "for another psqa process");

    let terminate = format!("kill -TERM {}", process.child.id());
    run(Command::new("sh").args(["-c", &terminate])).ok();
    assert_eq!(process.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_giant_plan_waits_for_another_and_a_plan_of_real_size_does_not() {
    let install = Install::new(MACHINE);
    let node = install.serve();
    let file = numbered_plan(0);
    let plan = Envelope::open(&file).unwrap();
    let port = node.port;
    // Gives the sender once all but the end of a plan with this much padding has left it.
    let start_sending = |padding_mib: usize| {
        let mut sender = Sender::open_for(port, &plan);
        let command = fragment(Part::CommandEnd, &wire::store_command(&plan));
        sender.send(Pdu::PData {
            data: vec![command],
        });
        for chunk in wire::padded(&plan, padding_mib << 20).chunks(60_000) {
            let data = vec![fragment(Part::Data, chunk)];
            sender.send(Pdu::PData { data });
        }
        sender
    };
    let finish = |mut sender: Sender| {
        let data = vec![fragment(Part::DataEnd, &[])];
        sender.send(Pdu::PData { data });
        sender.response().command.status.unwrap()
    };

    // The network's buffers hold far less than this, so the node has taken most of it.
    let stalled = start_sending(60);
    std::thread::scope(|scope| {
        let second = scope.spawn(|| finish(start_sending(11)));
        assert_eq!(finish(start_sending(9)), Status::SUCCESS);
        std::thread::sleep(Duration::from_secs(2));
        assert!(!second.is_finished());
        drop(stalled);
        assert_eq!(second.join().unwrap(), Status::SUCCESS);
    });
}
