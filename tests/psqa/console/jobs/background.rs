//! Importing and fetching in the background, and what a cancellation, a stop or a crash does.

use std::io::{Cursor, Write};
use std::process::Command;
use std::sync::{Arc, OnceLock, mpsc};

use chrono::TimeDelta;
use psqa::app::jobs::{self, Lane, Watch};
use psqa::app::results::ImportSheet;
use psqa::formats::dicom::dimse::Status;
use psqa::learn::train::TrainingChoice;
use psqa::store::format::background::{Ending, JobOutcome};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Page, upload};
use crate::console::{Console, WEB};
use crate::support::archives::{ScriptedArchive, archive, store_as};
use crate::support::clinic::{BY, Clinic};
use crate::support::{Install, MACHINE, example, files_in, run, wire};

fn plan(number: usize, patient_id: &str) -> Vec<u8> {
    example("simple", |identity, _| {
        identity.patient_id = patient_id.into();
        identity.plan_label = format!("P{number}");
        identity.study_instance_uid = format!("2.25.1{number}");
        identity.series_instance_uid = format!("2.25.2{number}");
        identity.sop_instance_uid = format!("2.25.3{number}");
    })
}

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn statuses(console: &Console) -> Vec<String> {
    let plans = console.install.settled();
    plans
        .iter()
        .map(|plan| plan["status"].as_str().unwrap().into())
        .collect()
}

/// An archive with one plan of the patient A. It tells of each move, and never ends one.
fn stuck_archive() -> (Console, ScriptedArchive, mpsc::Receiver<()>) {
    let (has_begun, moves) = mpsc::channel();
    let scripted = ScriptedArchive::start(&[plan(1, "A")], move |_| {
        has_begun.send(()).unwrap();
        loop {
            std::thread::park();
        }
    });
    let install = Install::new(&format!("{MACHINE}{}{WEB}", archive(scripted.port)));
    (Console::start(install), scripted, moves)
}

const PATIENT_A: [(&str, &str); 2] = [("archive", "pacs"), ("patients", "A")];

#[test]
fn uploaded_plans_become_history_and_the_outcome_names_what_was_not_taken() {
    let console = Console::new();
    let physicist = console.as_role("physicist");
    upload(&physicist, "/jobs/import", &[("notes.txt", b"No plan")])
        .says("Not done: none of these files is a DICOM RT Plan");

    let (first, second) = (plan(1, "A"), plan(2, "B"));
    let zip = zipped(&[
        ("export/again.dcm", &first),
        ("export/second", &second),
        ("export/Doe <b>.dcm", &plan(3, "C")[..20_000]),
        ("Thumbs.db", b"other"),
    ]);
    let files = [
        ("first.dcm", &first[..]),
        ("all.zip", &zip),
        ("cut.zip", &zip[..200]),
    ];
    let job = upload(&physicist, "/jobs/import", &files).at_its_end();
    job.says("2 plans imported, 1 stored already")
        .says("2 files could not be imported")
        .says("1 file held no plan")
        .says("all.zip/export/Doe &lt;b&gt;.dcm: ")
        .says("cut.zip: the ZIP archive is damaged");

    assert_eq!(statuses(&console), ["imported", "imported"]);
    assert!(files_in(&console.install.path("data/run/job-inputs")).is_empty());
    assert!(!console.install.read("node.log").contains("Doe"));
}

#[test]
fn a_fetch_takes_ids_as_they_are_pasted_and_names_the_patient_that_it_did_not_find() {
    let node_port = Arc::new(OnceLock::new());
    let port = node_port.clone();
    let scripted = ScriptedArchive::start(&[plan(1, "A"), plan(2, "B")], move |files| {
        for file in files {
            store_as("PACS", "", *port.wait(), file);
        }
        Some(Status::SUCCESS)
    });
    let install = Install::new(&format!("{MACHINE}{}{WEB}", archive(scripted.port)));
    let console = Console::start(install);
    node_port.set(console.node.port).unwrap();
    let physicist = console.as_role("physicist");

    let typed = [
        ("archive", "pacs"),
        ("patients", " A;A\r\nNobody\r\n"),
        ("from", "01/02/2020"),
    ];
    let form = Page::open(&physicist, "/jobs/fetch").send("fetch-named", &typed);
    form.says("is not a date").says("A;A Nobody");
    form.send("fetch-everyone", &typed[..1])
        .says("give the first day");

    form.send("fetch-named", &typed[..2])
        .at_its_end()
        .says("Fetch the plans of 2 patients from pacs")
        .says("1 new, 0 stored already")
        .says("Not fetched: patient &quot;Nobody&quot;");
    assert_eq!(statuses(&console), ["imported"]);
}

#[test]
fn a_waiting_job_and_a_running_one_are_cancelled_and_plans_come_in_meanwhile() {
    let (console, _archive, moves) = stuck_archive();
    let physicist = console.as_role("physicist");
    let fetch = Page::open(&physicist, "/jobs/fetch").send("fetch-named", &PATIENT_A);
    moves.recv().unwrap();

    let import = upload(&physicist, "/jobs/import", &[("plan.dcm", &plan(2, "B"))]);
    import.says("It starts after Fetch the plans of 1 patient");
    import
        .send("Cancel the job", &[])
        .confirm()
        .says("physicist cancelled it. It had not started.");
    import
        .send("Cancel the job", &[])
        .says("Not done: this job has ended already");

    wire::send(console.node.port, &plan(3, "C"));
    assert_eq!(statuses(&console), ["reported"]);
    let question = fetch.send("Cancel the job", &[]);
    fetch.again().says("Running");
    question
        .confirm()
        .at_its_end()
        .says("physicist cancelled it. The plans that came until then stay.");
}

#[test]
fn after_a_crash_or_a_stop_the_running_job_is_cut_off_and_the_waiting_one_is_done() {
    for signal in ["-KILL", "-TERM"] {
        let (mut console, scripted, moves) = stuck_archive();
        let physicist = console.as_role("physicist");
        let fetch = Page::open(&physicist, "/jobs/fetch").send("fetch-named", &PATIENT_A);
        moves.recv().unwrap();
        let import = upload(&physicist, "/jobs/import", &[("plan.dcm", &plan(2, "B"))]);

        let node_id = console.node.process.child.id().to_string();
        run(Command::new("sh").args(["-c", &format!("kill {signal} {node_id}")])).ok();
        console.node.exit_code();
        let console = Console::start(console.install);
        let viewer = console.as_role("viewer");

        Page::open(&viewer, &import.path)
            .at_its_end()
            .says("1 plan imported");
        Page::open(&viewer, &fetch.path)
            .says("Cut off")
            .says("It is not started again by itself");
        Page::open(&viewer, "/jobs").says("No job is running");
        assert_eq!(scripted.plans_asked_for(), 1);
    }
}

#[test]
fn results_overtake_a_training_but_a_training_waits_for_earlier_results() {
    let Clinic {
        app,
        now,
        install: _install,
        ..
    } = Clinic::empty();
    let train = |seed| {
        let mut choice = TrainingChoice::default();
        choice.recipe.seed = seed;
        jobs::queue_training(&app, choice, BY, now).unwrap()
    };
    let start = |lane| {
        jobs::start_next_job(&app, lane, now)
            .unwrap()
            .map(|job| job.id)
    };
    let end = |id| {
        let mut outcome = JobOutcome::new(Ending::Done, Vec::new());
        outcome.problems.push("Doe.dcm: damaged".into());
        jobs::end_job(&app, id, &Watch::default(), outcome, now).unwrap();
    };

    let first = train(1);
    assert_eq!(train(1), first, "a double click queues one job");
    let requests = vec![ImportSheet::for_reports(false, BY.into())];
    let results = jobs::queue_results(&app, requests, BY, now).unwrap();
    let second = train(2);

    assert_eq!(start(Lane::PlansAndModels), Some(first));
    assert_eq!(start(Lane::Results), Some(results));
    end(first);
    assert_eq!(start(Lane::PlansAndModels), None);
    end(results);
    assert_eq!(start(Lane::PlansAndModels), Some(second));

    let problems_after = |days| {
        jobs::forget_old_problems(&app, now + TimeDelta::days(days)).unwrap();
        let job = jobs::find_job(&app.store, &first.to_string()).unwrap();
        job.unwrap().end.unwrap().outcome.problems.len()
    };
    assert_eq!([30, 31].map(problems_after), [1, 0]);
}
