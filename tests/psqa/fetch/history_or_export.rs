//! Fetched plans are never reported and exports always are, even from the same title and address.

use std::sync::mpsc;

use chrono::TimeDelta;
use psqa::app::fetching::{AskFor, Listed, Taken, take_in};
use psqa::app::{App, Op};
use psqa::formats::dicom::dimse::Status;
use psqa::formats::dicom::file::Envelope;
use psqa::net::listener::Origin;
use psqa::system::clock;
use psqa::system::settings::Settings;

use super::{ALSO_A_SENDER, Site, plan};
use crate::support::archives::{ScriptedArchive, store_as};
use crate::support::{Process, eventually, psqa};

/// Plans 1 to 4 are fetched. During each move one of plans 2 to 5 is exported, each in another way.
fn exports_during_a_fetch(originator: &'static str, has_node: bool) {
    let site = Site::new();
    let port = site.port;
    let files = [1, 2, 3, 4].map(|number| plan(number, "A"));
    let mut moves = 0;
    let archive = ScriptedArchive::start(&files, move |files| {
        moves += 1;
        match moves {
            1 => store_as("PACS", "", port, &plan(5, "B")),
            2 => store_as("PACS", "", port, files[0]),
            3 => store_as("ECLIPSE", "", port, files[0]),
            _ => store_as("PACS", "SCRIPT", port, files[0]),
        };
        Some(store_as("PACS", originator, port, files[0]))
    });
    site.use_archive(archive.port, ALSO_A_SENDER);

    let node = has_node.then(|| site.serve());
    site.fetch("--patient A").ok();
    let _node = node.unwrap_or_else(|| site.serve());
    site.assert_has(&["P1"], &["P2", "P3", "P4", "P5"]);
    assert_eq!(site.doubts(), 0);

    // Once it is fetched, a plan can be exported like any other.
    store_as("PACS", "", port, &files[0]);
    site.assert_has(&[], &["P1", "P2", "P3", "P4", "P5"]);
}

#[test]
fn exports_during_a_fetch_are_reported_if_the_archive_names_the_originator() {
    exports_during_a_fetch("PSQA", true);
}

#[test]
fn exports_during_a_fetch_are_reported_if_it_does_not_and_no_node_runs() {
    exports_during_a_fetch("", false);
}

/// Plan 1 is fetched. The fetch and the node are killed while plans 2 and 3 are on the list.
fn after_a_killed_fetch(originator: &'static str) -> Site {
    let site = Site::new();
    let port = site.port;
    let (_never, waiting) = mpsc::channel::<()>();
    let files = [1, 2, 3].map(|number| plan(number, "A"));
    let first = files[0].clone();
    let archive = ScriptedArchive::start(&files, move |files| {
        if files[0] != first {
            waiting.recv().ok()?;
        }
        Some(store_as("PACS", originator, port, files[0]))
    });
    site.use_archive(archive.port, ALSO_A_SENDER);

    let mut command = psqa(["plans", "fetch", "--archive", "pacs", "--patient", "A"]);
    let fetch = Process::start(
        command.current_dir(site.install.folder()),
        &site.install.path("log"),
    );
    eventually("the second move", || {
        (archive.plans_asked_for() == 2).then_some(())
    });
    drop(fetch);
    site
}

#[test]
fn after_a_killed_fetch_the_originator_tells_a_late_plan_from_an_export() {
    let site = after_a_killed_fetch("PSQA");
    let _node = site.serve();
    store_as("PACS", "PSQA", site.port, &plan(2, "A"));
    store_as("PACS", "", site.port, &plan(3, "A"));
    site.assert_has(&["P1", "P2"], &["P3"]);
    assert_eq!(site.doubts(), 0);
}

#[test]
fn without_an_originator_a_late_plan_raises_an_alert_and_a_second_export_is_reported() {
    let site = after_a_killed_fetch("");
    let _node = site.serve();
    store_as("PACS", "", site.port, &plan(2, "A"));
    store_as("ECLIPSE", "", site.port, &plan(3, "A"));
    site.assert_has(&["P1", "P2"], &["P3"]);
    assert_eq!(site.doubts(), 1);

    store_as("PACS", "", site.port, &plan(2, "A"));
    site.assert_has(&["P1"], &["P2", "P3"]);
}

#[test]
fn a_plan_that_the_archive_refused_can_be_exported_at_once() {
    let site = Site::new();
    let archive = ScriptedArchive::start(&[plan(1, "A")], |_| Some(Status(0xA702)));
    site.use_archive(archive.port, ALSO_A_SENDER);
    let _node = site.serve();
    site.fetch("--patient A").fails(1, "move destination");

    store_as("PACS", "", site.port, &plan(1, "A"));
    site.assert_has(&[], &["P1"]);
}

#[test]
fn an_archive_that_is_no_sender_may_send_only_what_was_asked_for() {
    let site = Site::new();
    let port = site.port;
    let archive = ScriptedArchive::start(&[plan(1, "A")], move |files| {
        Some(store_as("PACS", "", port, files[0]))
    });
    site.use_archive(archive.port, "");
    let _node = site.serve();
    site.fetch("--patient A").ok();

    for (originator, file) in [("", plan(1, "A")), ("PSQA", plan(2, "A"))] {
        assert_eq!(
            store_as("PACS", originator, port, &file),
            Status::NOT_AUTHORISED
        );
    }
    site.assert_has(&["P1"], &[]);
}

#[test]
fn an_entry_on_the_list_lives_for_an_hour() {
    let site = Site::new();
    site.use_archive(1, ALSO_A_SENDER);
    let app = App::open(Settings::load(&site.install.path("psqa.toml")).unwrap()).unwrap();
    let asked_at = clock::now();
    let origin = Origin {
        ae_title: "PACS".into(),
        is_sender: true,
        move_originator: String::new(),
    };

    for (number, minutes, taken) in [
        (1, 59, Taken::Held),
        (2, 61, Taken::Queued),
        (3, -61, Taken::Queued),
    ] {
        let request = AskFor {
            archive: "pacs".into(),
            period: Default::default(),
            plans: vec![Listed {
                patient_id: "A".into(),
                uid: format!("2.25.3{number}"),
            }],
        };
        request.run(&app, asked_at).unwrap();
        let file = plan(number, "A");
        let now = asked_at + TimeDelta::minutes(minutes);
        assert_eq!(
            take_in(&app, &Envelope::open(&file).unwrap(), &origin, now).unwrap(),
            taken
        );
    }
}

#[test]
fn an_archive_may_send_under_a_title_of_its_own() {
    let site = Site::new();
    let port = site.port;
    let archive = ScriptedArchive::start(&[plan(1, "A")], move |files| {
        Some(store_as("ECLIPSE", "", port, files[0]))
    });
    site.use_archive(archive.port, "sends_as = 'ECLIPSE'\n");
    site.fetch("--patient A").ok();
    site.assert_has(&["P1"], &[]);
}
