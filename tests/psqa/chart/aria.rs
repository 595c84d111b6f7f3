//! ARIA's documents, against a mock of Varian's guide.

use std::time::Duration;

use axum::http::StatusCode;
use psqa::formats::dicom::rtplan;
use serde_json::{Value, json};

use super::{detail, is_delivered, plan_of, wait_for_delivery, was_tried};
use crate::support::aria::{Aria, ID1, ID2, SECRET, outcome, patient};
use crate::support::wire::send;
use crate::support::{Install, eventually, example, id};

fn install_for(aria: &Aria) -> Install {
    let install = Install::empty();
    install.configure(&aria.destination(&install));
    install
}

fn set_fault(aria: &Aria, name: &str, status: u16, body: Value) {
    aria.chart
        .lock()
        .unwrap()
        .faults
        .insert(name.into(), (StatusCode::from_u16(status).unwrap(), body));
}

fn subjects(aria: &Aria) -> Vec<String> {
    aria.filed()
        .into_iter()
        .map(|(subject, _)| subject)
        .collect()
}

#[test]
fn another_patients_second_id_never_matches() {
    let with_ids = |id: &str, first: &str, second: &str| {
        let identifiers =
            json!([{"system": ID1, "value": first}, {"system": ID2, "value": second}]);
        json!({"resourceType": "Patient", "id": id, "identifier": identifiers})
    };
    for matches_loosely in [false, true] {
        let aria = Aria::start(vec![
            with_ids("P-1", "AAA", "BBB"),
            with_ids("P-2", "CCC", "AAA"),
        ]);
        aria.chart.lock().unwrap().matches_loosely = matches_loosely;
        let install = install_for(&aria);
        let node = install.serve();
        send(node.port, &plan_of("BBB"));
        send(node.port, &plan_of("AAA"));
        let plans = install.settled();
        assert_eq!(
            [0, 1].map(|index| &plans[index]["deliveries"][0]["state"]),
            ["failed", "delivered"]
        );
        assert_eq!(subjects(&aria), ["Patient/P-1"]);
    }
}

#[test]
fn an_error_in_any_reply_is_shown_by_its_code_and_without_its_text() {
    let in_bundle =
        |code| json!({"resourceType": "Bundle", "entry": [{"resource": outcome(code)}]});
    let cases = [
        (
            "Patient/P-1",
            200,
            outcome("DOCUMENT_TYPE_INVALID"),
            "DOCUMENT_TYPE_INVALID",
        ),
        (
            "Patient/P-1",
            400,
            outcome("PATIENT_NOT_PRESENT"),
            "PATIENT_NOT_PRESENT",
        ),
        (
            "Patient/P-1",
            500,
            outcome("DOCUMENT_CLASS_INVALID"),
            "DOCUMENT_CLASS_INVALID",
        ),
        (
            "Patient/P-1",
            422,
            outcome("DOCUMENT_ID_NOT_UNIQUE"),
            "DOCUMENT_ID_NOT_UNIQUE",
        ),
        ("Patient", 200, in_bundle("SEARCH_FAILED"), "SEARCH_FAILED"),
        (
            "ValueSet/$expand",
            200,
            outcome("HOSPITAL_INVALID"),
            "HOSPITAL_INVALID",
        ),
    ];
    for (request, status, body, code) in cases {
        let aria = Aria::start(vec![patient("P-1", "AAA")]);
        set_fault(&aria, request, status, body);
        let install = install_for(&aria);
        let node = install.serve();
        send(node.port, &plan_of("AAA"));
        let delivery = wait_for_delivery(&install, "AAA", was_tried);
        assert!(
            delivery["state"] == "failed" && detail(&delivery).contains(code),
            "{delivery}"
        );
        install.run("qa status").fails(1, code);
        assert!(!install.read("node.log").contains("Confidential"));
    }
}

#[test]
fn check_fails_when_patients_cannot_be_searched() {
    let aria = Aria::start(vec![]);
    let install = install_for(&aria);
    install.run("check").ok();
    set_fault(&aria, "Patient", 403, outcome("SEARCH_FAILED"));
    install
        .run("check")
        .fails(1, "403 Forbidden with SEARCH_FAILED");
}

#[test]
fn a_document_that_aria_fails_on_or_does_not_confirm_stays_pending_and_holds_up_no_other() {
    let aria = Aria::start(vec![
        patient("P-1", "AAA"),
        patient("P-2", "BBB"),
        patient("P-3", "CCC"),
    ]);
    set_fault(&aria, "Patient/P-1", 500, outcome("CREATE_FAILED"));
    set_fault(&aria, "Patient/P-2", 200, json!("Please log in"));
    let install = Install::empty();
    install.configure(&(aria.destination(&install) + "timeout_s = 2"));
    let node = install.serve();
    for patient_id in ["AAA", "BBB", "CCC"] {
        send(node.port, &plan_of(patient_id));
    }
    wait_for_delivery(&install, "CCC", is_delivered);
    for patient_id in ["AAA", "BBB"] {
        assert_eq!(
            wait_for_delivery(&install, patient_id, was_tried)["state"],
            "pending"
        );
    }
    aria.chart.lock().unwrap().faults.clear();
    install.settled();
    assert_eq!(subjects(&aria).len(), 3);
}

#[test]
fn aria_gets_nothing_unless_exactly_this_patient_is_there() {
    let mut born = patient("P-5", "BORN");
    born["birthDate"] = json!("1950-01-02");
    let (aria, install) = (
        Aria::start(vec![
            patient("P-1", "TWICE"),
            patient("P-2", "TWICE"),
            patient("P-3", "1234"),
            born,
        ]),
        Install::empty(),
    );
    install.configure(&aria.destination(&install));
    aria.chart.lock().unwrap().matches_loosely = true;
    let node = install.serve();
    for (patient_id, problem) in [
        ("NOBODY", "0 patients"),
        ("TWICE", "2 patients"),
        ("123", "not have exactly"),
        ("BORN", "date of birth"),
    ] {
        send(
            node.port,
            &example("simple", |identity, _| {
                (identity.patient_id, identity.patient_birth_date) =
                    (patient_id.into(), "19600102".into())
            }),
        );
        let delivery = install.settled().pop().unwrap()["deliveries"][0].clone();
        assert!(
            delivery["state"] == "failed" && delivery["detail"].as_str().unwrap().contains(problem),
            "{delivery}"
        );
    }
    assert!(aria.filed().is_empty() && !install.read("node.log").contains("TWICE"));
}

#[test]
fn aria_is_trusted_only_with_its_authority_and_says_what_to_set() {
    let (aria, install) = (Aria::start(vec![]), Install::empty());
    let settings = aria.destination(&install);
    for (wrong, problem) in [
        (settings.replace("ca_file = 'ca.pem'\n", ""), "in `ca_file`"),
        (
            settings.replace("physics", "Dose"),
            "\"Letter\", \"Physics\"",
        ),
        (
            settings.replace("'psqa'", "'other'"),
            "400 Bad Request with invalid_client",
        ),
    ] {
        install.configure(&wrong);
        let ran = install.run("check");
        assert!(!ran.out.contains(SECRET) && !ran.err.contains(SECRET));
        ran.fails(1, problem);
    }
}

#[test]
fn a_timeout_or_a_kill_never_files_a_document_twice() {
    let file = example("simple", |_, _| {});
    let (aria, install) = (
        Aria::start(vec![patient(
            "P-1",
            &rtplan::read_identity(&file).patient_id,
        )]),
        Install::empty(),
    );
    install.configure(&(aria.destination(&install) + "timeout_s = 2"));
    aria.chart.lock().unwrap().delay = Duration::from_secs(3);
    let node = install.serve();
    send(node.port, &file);
    assert!(
        install.settled()[0]["deliveries"][0]["detail"]
            .as_str()
            .unwrap()
            .starts_with("found in ARIA")
    );

    aria.chart.lock().unwrap().delay = Duration::from_secs(1);
    send(
        node.port,
        &example("simple", |identity, _| {
            identity.sop_instance_uid = "1.2.3".into()
        }),
    );
    eventually("the second post", || {
        (aria.chart.lock().unwrap().posts == 2).then_some(())
    });
    drop(node);
    let _node = install.serve();
    install
        .run(&format!("plans resend {}", id(&install.settled()[1])))
        .ok();
    assert!(
        install
            .settled()
            .iter()
            .all(|plan| plan["deliveries"][0]["state"] == "delivered")
    );
    assert_eq!(
        (aria.filed().len(), aria.chart.lock().unwrap().posts),
        (2, 2)
    );
}
