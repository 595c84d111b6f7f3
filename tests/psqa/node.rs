//! Receive, store, assess, deliver.

mod answers;
mod bad_days;

use dicom_dictionary_std::uids;
use serde_json::{Value, json};

use crate::need;
use crate::support::peers::{Pacs, destination, free_port, read_report, storescu, tool};
use crate::support::wire::{scripted_pacs, send};
use crate::support::{
    Install, MACHINE, clinic, codes, data, eventually, example, files_in, id, in_project, patched,
    real_plan, run, text,
};
use psqa::app::plans::{gives_way_to_reception, note_end_of_association, receive};
use psqa::store::format::{JOBS, Job};

const SR: &[&str] = &[uids::ENHANCED_SR_STORAGE];

fn simple() -> Vec<u8> {
    example("simple", |_, _| {})
}

fn edited() -> Vec<u8> {
    example("simple", |_, plan| plan.groups[0].beams[0].mu += 1.0)
}

fn states(plan: &Value) -> Vec<&str> {
    plan["deliveries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|delivery| delivery["state"].as_str().unwrap())
        .collect()
}

#[test]
fn a_whole_export_succeeds_and_only_the_plan_is_kept() {
    let files = [
        files_in(&need!(data("other-objects"))),
        vec![need!(real_plan("947b"))],
    ]
    .concat();
    let install = Install::new("");
    let node = install.serve();
    need!(storescu(node.port, &["-R"], &files)).ok();
    let plans = install.settled();
    assert_eq!(
        (plans.len(), &plans[0]["verdict"], codes(&plans[0])),
        (1, &json!("not_assessed"), vec!["unknown_machine"])
    );
    let log = eventually("the tally", || {
        Some(install.read("node.log")).filter(|log| log.contains("kept=1 discarded=6"))
    });
    assert!(
        !log.to_lowercase().contains("947b"),
        "the log names the patient: {log}"
    );
}

#[test]
fn every_real_plan_gets_a_report_or_is_kept_from_being_misfiled() {
    let (port, received) = scripted_pacs(SR, vec![]);
    let install = Install::new(&destination("pacs", port));
    let node = install.serve();
    for path in files_in(&need!(data("plans"))) {
        let file = std::fs::read(path).unwrap();
        let (identity, object) = (
            psqa::formats::dicom::rtplan::read_identity(&file),
            psqa::formats::dicom::file::Envelope::open(&file).unwrap(),
        );
        send(
            node.port,
            &psqa::formats::dicom::file::Envelope {
                sop_class_uid: identity.sop_class_uid,
                ..object
            }
            .to_file()
            .unwrap(),
        );
    }
    let plans = install.settled();
    let (unsent, sent): (Vec<&Value>, Vec<&Value>) =
        plans.iter().partition(|plan| plan["patient_id"] == "");
    // The two stubs without a patient id are one plan in two byte orders.
    assert_eq!(
        (sent.len(), unsent.len(), received.lock().unwrap().len()),
        (40, 1, 40)
    );
    assert!(
        sent.iter()
            .all(|plan| plan["verdict"] == "not_assessed" && states(plan) == ["delivered"])
    );
    assert!(states(unsent[0]).is_empty() && codes(unsent[0]).contains(&"no_patient_id"));
    install
        .run(&format!("plans resend {}", id(unsent[0])))
        .fails(1, "misfiled");
}

#[test]
fn reports_that_say_not_assessed_are_valid_and_give_the_reason() {
    let port = free_port();
    let pacs = need!(Pacs::start(port, &["+xi"]));
    let install = Install::new(&format!("{MACHINE}{}", destination("pacs", port)));
    let node = install.serve();
    let with_uid = |uid: &str| {
        example("simple", |identity, _| {
            identity.sop_instance_uid = uid.into()
        })
    };
    let brachytherapy = std::fs::read(need!(real_plan("9d73"))).unwrap();
    let cases = [
        (
            example("simple", |identity, _| {
                identity.patient_name = "Παπαδόπουλος^王".into()
            }),
            "No model is in use",
        ),
        (
            patched(&with_uid("1.2.3"), "PHOTON", "PROTON"),
            "not a photon beam",
        ),
        (with_uid("1.2.4")[..9000].to_vec(), "cut off"),
        (brachytherapy, "brachytherapy"),
    ];
    for (file, reason) in &cases {
        send(node.port, file);
        install.settled();
        let report = need!(read_report(pacs.files().last().unwrap()));
        assert!(
            report["verdict"] == "NOT_ASSESSED"
                && report["text"].as_str().unwrap().contains(reason),
            "{report}"
        );
        assert_eq!(
            report["patient_name"],
            psqa::formats::dicom::rtplan::read_identity(file).patient_name
        );
    }
}

#[test]
fn a_stranger_is_refused_and_the_log_says_what_to_add() {
    let install = Install::new("[[senders]]\nae_title = 'FARAWAY'\nfrom = ['127.0.0.2']\n");
    let node = install.serve();
    let echo = |calling: &str, called: &str| {
        tool("echoscu").map(|mut echo| {
            run(echo.args([
                "-aet",
                calling,
                "-aec",
                called,
                "127.0.0.1",
                &node.port.to_string(),
            ]))
        })
    };
    need!(echo("ECLIPSE", "PSQA")).ok();
    need!(echo("ECLIPSE", "OTHER")).fails(1, "Called AE Title Not Recognized");
    need!(echo("FARAWAY", "PSQA")).fails(1, "Calling AE Title Not Recognized");
    assert!(
        install
            .read("node.log")
            .contains("[[senders]]\nae_title = \"FARAWAY\"\nfrom = [\"127.0.0.1/32\"]")
    );
}

#[test]
fn a_node_killed_just_after_success_still_delivers_once_the_pacs_returns() {
    let port = free_port();
    let install = Install::new(&destination("pacs", port));
    for number in 0..5 {
        let node = install.serve();
        send(
            node.port,
            &example("simple", |identity, _| {
                identity.sop_instance_uid = format!("1.2.{number}")
            }),
        );
    }
    assert_eq!(install.list("plans list").len(), 5);
    let _node = install.serve();
    eventually("a failed attempt", || {
        (install.list("plans list")[0]["deliveries"][0]["attempts"].as_u64() > Some(0))
            .then_some(())
    });
    let pacs = need!(Pacs::start(port, &[]));
    assert!(
        install
            .settled()
            .iter()
            .all(|plan| states(plan) == ["delivered"])
    );
    assert_eq!(pacs.files().len(), 5);
}

#[test]
fn sending_again_gives_no_report_but_an_edit_or_a_return_supersedes() {
    let port = free_port();
    let pacs = need!(Pacs::start(port, &[]));
    let install = Install::new(&destination("pacs", port));
    let node = install.serve();
    let after = |file: &[u8]| {
        send(node.port, file);
        (
            install
                .settled()
                .iter()
                .map(|plan| plan["superseded"] == true)
                .collect::<Vec<_>>(),
            pacs.files().len(),
        )
    };
    assert_eq!(after(&simple()), (vec![false], 1));
    assert_eq!(after(&simple()), (vec![false], 1));
    need!(storescu(
        node.port,
        &["-xb"],
        &[install.write("big-endian.dcm", simple())]
    ))
    .ok();
    assert_eq!(after(&edited()), (vec![true, false], 2));
    assert_eq!(after(&simple()), (vec![true, false], 3));
    let reports = need!(
        pacs.files()
            .iter()
            .map(|file| read_report(file))
            .collect::<Result<Vec<_>, _>>()
    );
    assert_eq!(
        [
            &reports[0]["predecessors"],
            &reports[1]["predecessors"][0][1],
            &reports[2]["predecessors"][0][1]
        ],
        [&json!([]), &reports[0]["uid"], &reports[1]["uid"]]
    );
    install
        .run(&format!("plans resend {}", id(&install.settled()[0])))
        .fails(1, "superseded");

    // The same UID under another patient is another plan, and an edit that no metric sees is still
    // an edit.
    assert_eq!(
        after(&example("simple", |identity, _| identity.patient_id = "OTHER".into())),
        (vec![true, false, false], 4)
    );
    assert_eq!(
        after(&patched(&simple(), "0\\0\\0", "0\\0\\9")),
        (vec![true, true, false, false], 5)
    );
}

#[test]
fn a_machine_configured_since_changes_the_result_and_commands_work_without_the_node() {
    let (port, received) = scripted_pacs(SR, vec![]);
    let install = Install::new(&destination("pacs", port));
    let node = install.serve();
    send(node.port, &simple());
    let plan = install.settled().remove(0);
    install.run("serve").fails(1, "already running");
    drop(node);
    let reassess = format!("plans reassess {}", &id(&plan)[..6]);
    assert!(install.run(&reassess).ok().contains("no new report"));
    // The superseding report goes where the first went, although that destination now wants only
    // others.
    install.configure(&format!(
        "{MACHINE}{}verdicts = ['low_risk']",
        destination("pacs", port)
    ));
    assert!(install.run(&reassess).ok().contains("supersedes"));
    let _node = install.serve();
    assert_eq!(
        (codes(&install.settled()[0]), received.lock().unwrap().len()),
        (vec!["no_model"], 2)
    );
    assert_eq!(
        codes(&install.json(&format!(
            "assess {}",
            text(&in_project("testdata/complex.dcm"))
        ))),
        ["no_model"]
    );
    assert_eq!(install.settled().len(), 1);
}

#[test]
fn a_busy_pacs_gets_the_same_bytes_again_and_a_refusal_waits_for_a_person() {
    let (port, received) = scripted_pacs(SR, vec![0xA701, 0xC000, 0xB000]);
    let (other_port, other) = scripted_pacs(&[uids::COMPREHENSIVE_SR_STORAGE], vec![]);
    let alerts = "[alerts]\ncommand = ['sh', '-c', 'echo \"$PSQA_ALERT_KIND\" >> alerts.txt']\n";
    let install = Install::new(&format!(
        "{}{}{alerts}",
        destination("a", port),
        destination("b", other_port)
    ));
    let node = install.serve();
    send(node.port, &simple());
    let plan = install.settled().remove(0);
    assert_eq!(states(&plan), ["failed", "delivered"]);
    assert_eq!(other.lock().unwrap()[0].0, uids::COMPREHENSIVE_SR_STORAGE);
    install.run("qa status").fails(1, "status 0xC000");
    eventually("the alert command", || {
        std::fs::read_to_string(install.path("alerts.txt"))
            .ok()
            .filter(|kinds| kinds == "delivery_failed\n")
    });
    install
        .run(&format!("plans resend {} --destination a", id(&plan)))
        .ok();
    assert_eq!(states(&install.settled()[0]), ["delivered", "delivered"]);
    let received = received.lock().unwrap();
    assert!(received.len() == 3 && received.iter().all(|attempt| *attempt == received[0]));
    install.run("qa acknowledge --by Physicist").ok();
    install.run("qa status").ok();
}

#[test]
fn a_destination_that_hangs_delays_no_other() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, received) = scripted_pacs(SR, vec![]);
    let install = Install::new(
        &[
            destination("a", silent.local_addr().unwrap().port()),
            destination("b", port),
        ]
        .concat(),
    );
    let node = install.serve();
    [simple(), example("complex", |_, _| {})]
        .iter()
        .for_each(|file| send(node.port, file));
    eventually("both reports", || {
        (received.lock().unwrap().len() == 2).then_some(())
    });
    assert_eq!(
        states(&install.list("plans list")[0]),
        ["pending", "delivered"]
    );
}

#[test]
fn a_plan_that_keeps_killing_the_node_is_set_aside_and_reported() {
    let (port, received) = scripted_pacs(SR, vec![]);
    let install = Install::new(&destination("pacs", port));
    let store =
        psqa::store::open(&install.path("data"), psqa::domain::clinic::Purpose::Clinic).unwrap();
    let mut change = store.change();
    change
        .push(
            JOBS,
            &Job {
                object: store.objects.put(&simple()).unwrap(),
                sender: "ECLIPSE".into(),
                received_at: psqa::system::clock::now(),
                attempts: 3,
            },
        )
        .unwrap();
    change.commit().unwrap();
    drop(store);
    assert_eq!(install.list("plans list")[0]["verdict"], Value::Null);
    let _node = install.serve();
    assert_eq!(
        (codes(&install.settled()[0]), received.lock().unwrap().len()),
        (vec!["internal_error"], 1)
    );
    install.run("qa status").fails(1, "is not assessed");
}

#[test]
fn init_and_check_guide_the_set_up() {
    let install = Install::empty();
    install.run("check").fails(2, "psqa init");
    install.run("init .").ok();
    install.run("init .").fails(1, "never replaced");
    assert!(install.run("check").ok().contains("127.0.0.1:11112"));
    let port = free_port();
    install.configure(&destination("pacs", port));
    install.run("check").fails(1, "cannot connect");
    let _pacs = need!(Pacs::start(port, &[]));
    assert!(
        install
            .run("check")
            .ok()
            .contains("sr: accepted as Enhanced SR")
    );
}

#[test]
fn a_destination_for_one_machine_gets_its_declined_plans_too() {
    let (port, received) = scripted_pacs(SR, vec![]);
    let install = Install::new(&format!(
        "{MACHINE}{}machines = ['TrueBeam1']",
        destination("pacs", port)
    ));
    let node = install.serve();
    send(node.port, &patched(&simple(), "PHOTON", "PROTON"));
    send(
        node.port,
        &example("complex", |_, plan| {
            plan.groups[0]
                .beams
                .iter_mut()
                .for_each(|beam| beam.machine_name = "Other".into())
        }),
    );
    assert_eq!(
        install.settled().iter().map(states).collect::<Vec<_>>(),
        [vec!["delivered"], vec![]]
    );
    assert_eq!(received.lock().unwrap().len(), 1);
}

#[test]
fn assessing_gives_way_to_a_burst_for_two_seconds_at_most() {
    let (clinic, file) = (clinic::Clinic::empty(), simple());
    let at = |milliseconds| clinic.now + chrono::TimeDelta::milliseconds(milliseconds);
    let arrives = |time| {
        receive(
            &clinic.app,
            &psqa::formats::dicom::file::Envelope::open(&file).unwrap(),
            "ECLIPSE",
            at(time),
        )
        .unwrap();
        [1, 50].map(|later| gives_way_to_reception(&clinic.app, at(time + later)).unwrap())
    };
    assert_eq!(
        [0, 10, 1000, 1990, 2010].map(arrives),
        [false, true, false, false, false].map(|soon| [soon, false])
    );
}

#[test]
fn a_burst_ends_with_an_association_that_brought_several_plans() {
    let (clinic, file) = (clinic::Clinic::empty(), simple());
    let plan = psqa::formats::dicom::file::Envelope::open(&file).unwrap();
    for _ in 0..2 {
        receive(&clinic.app, &plan, "ECLIPSE", clinic.now).unwrap();
    }
    let gives_way_after = |plans| {
        note_end_of_association(&clinic.app, plans);
        gives_way_to_reception(&clinic.app, clinic.now).unwrap()
    };
    assert_eq!([0, 1, 2].map(gives_way_after), [true, true, false]);
}
