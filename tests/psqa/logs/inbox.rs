//! An inbox of logs.

use std::fs;
use std::time::Duration;

use psqa::app::inboxes::{Pulse, Watcher};
use psqa::app::logs::ListLogs;
use psqa::learn::simulate::DeliveryFault;
use psqa::qa::logs::Outcome;
use psqa::system::settings::Inbox;

use super::clinic::{alerts, deliveries, next_time};
use super::files::{log_of, save, shortened};
use crate::support::clinic::{Clinic, file};
use crate::support::{Install, MACHINE, eventually};

const INBOX: &str = "[[inboxes]]\nkind = 'logs'\npath = 'logs'\npoll_s = 0.05\n";

/// Its files settle at once, and need no patience.
fn do_round(clinic: &Clinic, watcher: &mut Watcher) {
    let inbox = Inbox {
        poll: Duration::ZERO,
        ..clinic.app.settings().inboxes[0].clone()
    };
    let round = watcher.do_round(
        &clinic.app,
        &inbox,
        &Pulse::default(),
        &|| false,
        clinic.now,
    );
    round.unwrap();
}

#[test]
fn a_late_text_file_has_its_log_read_again_and_only_a_damaged_log_alarms() {
    let mut clinic = Clinic::empty().restart_with(&format!("{MACHINE}{INBOX}"));
    let plan = shortened(clinic.new_plan(None));
    clinic.send(&plan);
    let log = log_of(&plan, 0, None, next_time(&mut clinic));
    let mut watcher = Watcher::default();

    fs::create_dir(clinic.install.path("logs")).unwrap();
    let write = |name: &str, bytes: &[u8]| clinic.install.write(&format!("logs/{name}"), bytes);
    write("renamed_20240108090059.bin", &log.bytes);
    write("empty.bin", b"");
    do_round(&clinic, &mut watcher);
    assert_eq!(clinic.run(ListLogs).unwrap().unmatched.len(), 2);

    write(
        "renamed_20240108090100.txt",
        log.file.notes.unwrap().as_bytes(),
    );
    do_round(&clinic, &mut watcher);
    assert_eq!(
        deliveries(&clinic, &plan).beams[0].outcome(),
        Outcome::AsPlanned
    );
    assert_eq!(clinic.run(ListLogs).unwrap().unmatched.len(), 1);
    assert_eq!(alerts(&clinic.app), [""; 0]);

    write("copy_20240108090059.bin", &log.bytes[..5000]);
    do_round(&clinic, &mut Watcher::default());
    assert!(alerts(&clinic.app)[0].starts_with("log_not_checked"));
    assert_eq!(deliveries(&clinic, &plan).beams[0].whole, 1);
}

#[test]
fn a_running_node_takes_logs_by_itself() {
    let plan = shortened(Clinic::empty().new_plan(None));
    let install = Install::new(&format!("{MACHINE}{INBOX}"));
    install.write("plan.dcm", file(&plan));
    install.run("plans import plan.dcm").ok();
    let fault = Some(DeliveryFault::WrongCollimator);
    save(
        &install.path("logs"),
        &log_of(&plan, 1, fault, Default::default()),
    );

    let _node = install.serve();
    let listed = eventually("the deviation", || install.list("logs list").pop());
    assert!(listed["detail"].as_str().unwrap().contains("collimator"));
    assert!(!install.read("node.log").contains(&plan.identity.patient_id));
}

#[test]
fn an_inbox_of_logs_takes_no_options_for_sheets() {
    let install = Install::new(&format!("{INBOX}device = 'ArcCHECK'\n"));
    install
        .run("check")
        .fails(2, "takes only a path and poll_s");
}
