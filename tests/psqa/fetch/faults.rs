//! Dropped connections, stops, and archives that do not send what they list.

use std::sync::mpsc;

use psqa::formats::dicom::dimse::Status;
use psqa::formats::dicom::rtplan;

use super::{Site, edited_plan, plan};
use crate::support::archives::{ScriptedArchive, store_as};
use crate::support::peers::free_port;
use crate::support::{Process, eventually, psqa};

fn send_all(port: u16, files: &[&[u8]]) -> Option<Status> {
    for file in files {
        assert_eq!(store_as("PACS", "", port, file), Status::SUCCESS);
    }
    Some(Status::SUCCESS)
}

fn label(file: &[u8]) -> String {
    rtplan::read_identity(file).plan_label
}

#[test]
fn a_dropped_connection_is_retried_and_what_never_comes_is_named() {
    let site = Site::new();
    let port = site.port;
    let mut damaged = plan(4, "A");
    damaged.truncate(20_000);
    let files = [
        plan(1, "A"),
        plan(2, "A"),
        plan(3, "A"),
        damaged,
        plan(5, "B"),
    ];
    let mut has_dropped = false;
    let archive = ScriptedArchive::start(&files, move |files| match label(files[0]).as_str() {
        "P2" if !has_dropped => {
            has_dropped = true;
            None
        }
        "P3" => Some(Status(0xC000)),
        _ => send_all(port, files),
    });
    site.use_archive(archive.port, "");

    let ran = site.fetch("--patient A");
    assert!(
        ran.out.contains("plan 2.25.34 of patient \"A\""),
        "{ran:#?}"
    );
    ran.fails(
        1,
        "plan 2.25.33 of patient \"A\": the archive could not send it, status 0xC000",
    );
    // The archive answered with patient B too.
    site.assert_has(&["P1", "P2"], &[]);

    archive.moves.lock().unwrap().clear();
    let json = site.install.json("plans fetch --archive pacs --patient A");
    assert_eq!(json["stored_already"], 2);
    assert_eq!(json["not_fetched"].as_array().unwrap().len(), 2);
    let moved = archive.moves.lock().unwrap().concat();
    assert_eq!(moved, ["2.25.33", "2.25.33", "2.25.33", "2.25.34"]);
}

#[test]
fn an_archive_that_takes_no_list_and_sends_after_its_answer_gives_every_plan() {
    let site = Site::new();
    let port = site.port;
    let in_one_series = |number| {
        edited_plan(number, "A", |identity| {
            identity.study_instance_uid = "2.25.1".into();
            identity.series_instance_uid = "2.25.2".into();
        })
    };
    let archive = ScriptedArchive::start(&[1, 2, 3].map(in_one_series), move |files| {
        let [file] = files else {
            return Some(Status(0xA900));
        };
        let file = file.to_vec();
        std::thread::spawn(move || send_all(port, &[&file]));
        Some(Status::SUCCESS)
    });
    site.use_archive(archive.port, "");

    site.fetch("--patient A").ok();
    site.assert_has(&["P1", "P2", "P3"], &[]);
}

#[test]
fn a_plan_outside_the_dates_is_moved_only_once_though_the_archive_tells_no_dates() {
    let site = Site::new();
    let port = site.port;
    let archive = ScriptedArchive::start(&[plan(1, "A")], move |files| send_all(port, files));
    site.use_archive(archive.port, "");

    for _ in 0..2 {
        assert!(
            site.fetch("--since 2024-01-16")
                .ok()
                .contains("1 outside the dates")
        );
    }
    assert_eq!(archive.plans_asked_for(), 1);
    assert!(site.fetch("--since 2024-01-15").ok().contains("1 new"));
}

#[test]
fn a_fetch_stops_early_if_the_plans_go_somewhere_else() {
    let site = Site::new();
    let files = [1, 2, 3, 4].map(|number| plan(number, "A"));
    let archive = ScriptedArchive::start(&files, |_| Some(Status::SUCCESS));
    site.use_archive(archive.port, "timeout_s = 1\n");

    site.fetch("--patient A").fails(1, "sends_as");
    assert_eq!(archive.plans_asked_for(), 2);
}

#[test]
fn a_cancelled_fetch_keeps_what_it_has_and_keeps_a_second_one_out_meanwhile() {
    let site = Site::new();
    let port = site.port;
    let (go_on, waiting) = mpsc::channel::<()>();
    let archive = ScriptedArchive::start(&[plan(1, "A"), plan(2, "A")], move |files| {
        if label(files[0]) == "P2" && waiting.recv().is_ok() {
            return None;
        }
        send_all(port, files)
    });
    site.use_archive(archive.port, "");

    let mut command = psqa(["plans", "fetch", "--archive", "pacs", "--patient", "A"]);
    let mut fetch = Process::start(
        command.current_dir(site.install.folder()),
        &site.install.path("log"),
    );
    eventually("the second move", || {
        (archive.plans_asked_for() == 2).then_some(())
    });
    site.fetch("--patient A")
        .fails(1, "another fetch is running");
    site.assert_has(&["P1"], &[]);

    let pid = rustix::process::Pid::from_child(&fetch.child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    assert_eq!(fetch.child.wait().unwrap().code(), Some(1));
    assert!(site.install.read("log").contains("it was cancelled"));
    go_on.send(()).unwrap();
    drop(go_on);
    assert!(
        site.fetch("--patient A")
            .ok()
            .contains("1 new, 1 stored already")
    );
}

#[test]
fn mistakes_in_the_command_are_named() {
    let site = Site::new();
    site.use_archive(free_port(), "");
    site.fetch("").fails(2, "--waiting");
    site.fetch("--since 2024-02-01 --until 2024-01-01")
        .fails(2, "after --until");
    site.install
        .run("plans fetch --archive pax --waiting")
        .fails(2, "which has \"pacs\"");
    site.fetch("--patient A").fails(1, "is out of reach");
    site.install.run("check").fails(1, "archive pacs: FAILED");
}
