//! No report holds up another, and none is lost with its destination.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dicom_dictionary_std::uids::{ENCAPSULATED_PDF_STORAGE, ENHANCED_SR_STORAGE};
use psqa::domain::clinic::Purpose;
use psqa::formats::dicom::dimse::Status;
use psqa::store;
use psqa::store::format::{DELIVERIES, Delivery, USED_FOLDERS};

use super::{detail, holds, is_delivered, plan_of, wait_for_delivery, was_tried};
use crate::support::peers::{destination, free_port};
use crate::support::wire::{pacs_that_answers, scripted_pacs, send};
use crate::support::{Install, eventually, files_in, id};

const SR: &[&str] = &[ENHANCED_SR_STORAGE];
const SHARE: &str =
    "[[destinations]]\nname = 'share'\nkind = 'folder'\npath = 'reports'\nformats = ['json']\n";

/// Leaves a report of each patient pending for `name`, with the node stopped.
fn with_queue(name: &str, patients: &[&str]) -> Install {
    let install = Install::new(&destination(name, free_port()));
    let node = install.serve();
    for patient_id in patients {
        send(node.port, &plan_of(patient_id));
        wait_for_delivery(&install, patient_id, |delivery| {
            delivery["state"] == "pending"
        });
    }
    install
}

#[test]
fn a_report_that_the_peer_aborts_on_or_has_no_room_for_steps_aside_and_is_tried_again() {
    for answer in [None, Some(Status::OUT_OF_RESOURCES)] {
        let is_mended = Arc::new(AtomicBool::new(false));
        let takes_all = is_mended.clone();
        let (port, _) = pacs_that_answers(SR, move |report| {
            if holds(report, b"AWKWARD") && !takes_all.load(Ordering::SeqCst) {
                answer
            } else {
                Some(Status::SUCCESS)
            }
        });
        let install = Install::new(&destination("pacs", port));
        let node = install.serve();
        for patient_id in ["AWKWARD", "BBB", "CCC"] {
            send(node.port, &plan_of(patient_id));
        }
        wait_for_delivery(&install, "CCC", is_delivered);
        let waiting = install.list("deliveries list");
        assert!(
            waiting.len() == 1 && waiting[0]["state"] == "pending",
            "{waiting:?}"
        );
        is_mended.store(true, Ordering::SeqCst);
        wait_for_delivery(&install, "AWKWARD", is_delivered);
    }
}

#[test]
fn the_advised_resend_repeats_nothing_that_has_arrived() {
    let both = &[ENHANCED_SR_STORAGE, ENCAPSULATED_PDF_STORAGE];
    let (port, at_pacs) = scripted_pacs(both, vec![0, 0xC000]);
    let (other_port, at_other) = scripted_pacs(SR, vec![]);
    let pacs = destination("main pacs", port) + "formats = ['sr', 'pdf']\n";
    let install = Install::new(&(pacs + &destination("other", other_port)));
    let node = install.serve();
    send(node.port, &plan_of("AAA"));
    let plan = install.settled().remove(0);
    let plan = &id(&plan)[..12];
    let alerts = install.json("qa status").to_string();
    assert!(
        alerts.contains(&format!(
            "`psqa plans resend {plan} --destination 'main pacs'`"
        )),
        "{alerts}"
    );
    install
        .run_with(&["plans", "resend", plan, "--destination", "main pacs"])
        .ok();
    install.settled();
    let classes: Vec<String> = at_pacs
        .lock()
        .unwrap()
        .iter()
        .map(|(class, _)| class.clone())
        .collect();
    assert_eq!(
        classes,
        [
            ENHANCED_SR_STORAGE,
            ENCAPSULATED_PDF_STORAGE,
            ENCAPSULATED_PDF_STORAGE
        ]
    );
    assert_eq!(at_other.lock().unwrap().len(), 1);
}

#[test]
fn a_renamed_destinations_queue_is_moved_and_a_report_can_be_dropped() {
    let install = with_queue("old", &["AAA", "BBB", "CCC"]);
    install
        .run("deliveries move old old")
        .fails(1, "still in the settings");
    install.configure(SHARE);
    let _node = install.serve();
    eventually("the alert", || {
        install
            .json("qa status")
            .to_string()
            .contains("psqa deliveries move old")
            .then_some(())
    });
    install
        .run("deliveries move old nowhere")
        .fails(1, "no destination");
    install
        .run("deliveries move typo share")
        .fails(1, "was ever queued");
    install.run("deliveries drop old").fails(2, "--why");

    let second = install.list("plans list").remove(1);
    install
        .run(&format!(
            "deliveries drop old --plan {} --by Ann --why Test",
            id(&second)
        ))
        .ok();
    install.run("deliveries move old share --by Bea").ok();
    install.settled();
    let names: Vec<String> = files_in(&install.path("reports"))
        .iter()
        .map(|path| path.file_name().unwrap().display().to_string())
        .collect();
    assert_eq!(
        names.iter().map(|name| &name[..3]).collect::<Vec<_>>(),
        ["AAA", "CCC"]
    );
    assert!(install.list("deliveries list").is_empty());
    let audit = install.list("audit");
    for (by, action) in [("Ann", "dropped a delivery"), ("Bea", "moved a queue")] {
        assert!(
            audit
                .iter()
                .any(|entry| entry["by"] == by && entry["action"] == action),
            "{audit:?}"
        );
    }
}

#[test]
fn a_folder_is_made_at_first_use_and_never_again() {
    let install = Install::new(SHARE);
    let node = install.serve();
    send(node.port, &plan_of("AAA"));
    wait_for_delivery(&install, "AAA", is_delivered);
    fs::rename(install.path("reports"), install.path("unmounted")).unwrap();
    send(node.port, &plan_of("BBB"));
    let delivery = wait_for_delivery(&install, "BBB", was_tried);
    assert!(
        delivery["state"] == "pending" && detail(&delivery).contains("the folder is missing"),
        "{delivery}"
    );
    install.run("check").fails(1, "the folder is missing");
    drop(node);

    // Data of formats 1 and 2 has only the receipts.
    let store = store::open(&install.path("data"), Purpose::Clinic).unwrap();
    let mut change = store.change();
    for entry in store.entries(USED_FOLDERS) {
        change.remove(USED_FOLDERS, entry.unwrap().0);
    }
    change.commit().unwrap();
    drop(store);
    install.run("check").fails(1, "the folder is missing");
    let attempts = wait_for_delivery(&install, "BBB", was_tried)["attempts"].clone();
    let _node = install.serve();
    wait_for_delivery(&install, "BBB", |delivery| delivery["attempts"] != attempts);
    assert!(!install.path("reports").exists());

    fs::rename(install.path("unmounted"), install.path("reports")).unwrap();
    wait_for_delivery(&install, "BBB", is_delivered);
    assert_eq!(files_in(&install.path("reports")).len(), 2);
}

#[test]
fn a_report_that_was_being_rendered_at_three_crashes_is_set_aside() {
    let install = with_queue("pacs", &["THRICE", "ONCE", "NEVER"]);
    let plans = install.list("plans list");
    let store = store::open(&install.path("data"), Purpose::Clinic).unwrap();
    let mut change = store.change();
    for (plan, unfinished_renderings) in plans.iter().zip([3, 1, 0]) {
        let mut deliveries = store.entries_starting_with(DELIVERIES, id(plan));
        let (_, delivery) = deliveries.next().unwrap().unwrap();
        change
            .put(
                DELIVERIES,
                delivery.key(),
                &Delivery {
                    unfinished_renderings,
                    object: None,
                    ..delivery
                },
            )
            .unwrap();
    }
    change.commit().unwrap();
    drop(store);

    let (port, received) = scripted_pacs(SR, vec![]);
    install.configure(&destination("pacs", port));
    let _node = install.serve();
    assert_eq!(install.settled()[0]["deliveries"][0]["state"], "failed");
    install.run("qa status").fails(1, "set aside");
    let reports = received.lock().unwrap().clone();
    assert!(reports.len() == 2 && !reports.iter().any(|(_, report)| holds(report, b"THRICE")));
    install.run(&format!("plans resend {}", id(&plans[0]))).ok();
    wait_for_delivery(&install, "THRICE", is_delivered);
}
