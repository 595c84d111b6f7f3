//! Plans and reports are worked on in batches, and each is still treated as if it were alone.

use std::fs;

use psqa::app::outbox::{next_parcel, record_outcome};
use psqa::app::plans::{assess_next, receive};
use psqa::formats::dicom::file::Envelope;
use psqa::net::destinations::{Outcome, Parcel};
use psqa::store::format::{DELIVERIES, Delivery, JOBS, PLANS};

use crate::support::clinic::Clinic;
use crate::support::peers::destination;
use crate::support::{MACHINE, example};

/// No node runs, so the tests play its tasks.
fn with_received_plans(format: &str, count: usize) -> Clinic {
    let pacs = destination("pacs", 9);
    let clinic = Clinic::empty().restart_with(&format!("{MACHINE}{pacs}formats = ['{format}']"));
    for number in 1..=count {
        let file = example("simple", |identity, _| {
            identity.patient_id = format!("P{number}");
            identity.sop_instance_uid = format!("2.25.{number}");
        });
        let plan = Envelope::open(&file).unwrap();
        receive(&clinic.app, &plan, "ECLIPSE", clinic.now).unwrap();
    }
    clinic
}

fn with_queued_reports(format: &str, count: usize) -> Clinic {
    let clinic = with_received_plans(format, count);
    while assess_next(&clinic.app, clinic.now).unwrap() {}
    clinic
}

fn attempt(clinic: &Clinic, outcome: Outcome) -> Parcel {
    let parcel = next_parcel(&clinic.app, "pacs", clinic.now).unwrap();
    let parcel = parcel.unwrap();
    record_outcome(&clinic.app, &parcel.key, outcome, clinic.now).unwrap();
    parcel
}

fn queue(clinic: &Clinic) -> Vec<Delivery> {
    let store = &clinic.app.store;
    let keys = store.queue_of("pacs").map(|entry| entry.unwrap().1);
    keys.map(|key| store.get(DELIVERIES, key).unwrap().unwrap())
        .collect()
}

#[test]
fn a_plan_that_was_in_hand_at_a_crash_is_assessed_alone() {
    let clinic = with_received_plans("sr", 3);
    let store = &clinic.app.store;
    let (place, mut second) = store.entries(JOBS).nth(1).unwrap().unwrap();
    second.attempts = 1;
    let mut change = store.change();
    change.put(JOBS, place, &second).unwrap();
    change.commit().unwrap();

    for attempts_of_the_rest in [&[1, 0][..], &[0], &[]] {
        assert!(assess_next(&clinic.app, clinic.now).unwrap());
        let jobs = store.all(JOBS).unwrap();
        let attempts = Vec::from_iter(jobs.iter().map(|job| job.attempts));
        assert_eq!(attempts, attempts_of_the_rest);
    }
}

#[test]
fn a_report_that_was_only_rendered_cannot_have_arrived() {
    let clinic = with_queued_reports("sr", 3);
    assert!(!attempt(&clinic, Outcome::Retry("it is down".into())).is_repeat);
    let queue = queue(&clinic);
    let may_have_arrived = Vec::from_iter(queue.iter().map(Delivery::may_have_arrived));
    assert_eq!(may_have_arrived, [true, false, false]);
    assert!(
        queue
            .iter()
            .all(|waiting| waiting.unfinished_renderings == 0)
    );

    let repeats = [(); 3].map(|()| attempt(&clinic, Outcome::Delivered(String::new())).is_repeat);
    assert_eq!(repeats, [true, false, false]);
}

#[test]
fn a_report_that_cannot_be_rendered_fails_alone() {
    let clinic = with_queued_reports("sr", 3);
    let store = &clinic.app.store;
    let record = store.get(PLANS, queue(&clinic)[1].plan);
    let assessment = record.unwrap().unwrap().reports[0].assessment;
    fs::write(store.objects.path(assessment), "damaged").unwrap();

    let parcels = [(); 2].map(|()| attempt(&clinic, Outcome::Delivered(String::new())));
    let patients = parcels.map(|parcel| parcel.document.identity.patient_id);
    assert_eq!(patients, ["P1", "P3"]);
    let deliveries = store.all(DELIVERIES).unwrap();
    assert_eq!(
        deliveries.into_iter().filter(Delivery::has_failed).count(),
        1
    );
}

#[test]
fn an_image_takes_little_of_the_disk_and_is_repeated_byte_for_byte() {
    let clinic = with_queued_reports("image", 1);
    let [first, again] = [(); 2].map(|()| attempt(&clinic, Outcome::Retry("it is down".into())));
    // A4 at 150 dpi.
    assert!(first.bytes.len() > 1240 * 1754 && first.bytes == again.bytes);
    assert!(Envelope::open(&again.bytes).is_ok());

    let object = queue(&clinic)[0].object.unwrap();
    assert!(clinic.app.store.objects.size(object) < first.bytes.len() / 10);
}
