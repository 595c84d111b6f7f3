//! Plans and reports are worked on in batches, and each is still treated as if it were alone.

use std::fs;
use std::time::{Duration, Instant};

use psqa::app::outbox::{SUSPECT_REPORT_DELAY, next_parcel, record_outcome, render_ahead};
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
fn each_plan_of_a_batch_is_read_from_its_own_file_although_one_is_damaged_and_one_is_gone() {
    let clinic = with_received_plans("sr", 5);
    let store = &clinic.app.store;
    let jobs = Vec::from_iter(store.entries(JOBS).map(Result::unwrap));
    fs::write(store.objects.path(jobs[1].1.object), "damaged").unwrap();
    fs::remove_file(store.objects.path(jobs[3].1.object)).unwrap();
    while assess_next(&clinic.app, clinic.now).unwrap() {}

    let plans = store.all(PLANS).unwrap();
    let patients = jobs.iter().map(|(_, job)| {
        let plan = plans.iter().find(|plan| plan.object == job.object);
        plan.unwrap().patient_id.as_str()
    });
    assert_eq!(Vec::from_iter(patients), ["P1", "", "P3", "", "P5"]);
}

#[test]
fn reports_that_are_rendered_ahead_go_in_their_order_and_only_so_many_are() {
    let clinic = with_queued_reports("sr", 60);
    let rendered = || queue(&clinic).iter().filter_map(|it| it.object).count();
    let render_as_often_as_it_will = |sending_since: Instant| {
        clinic.app.recent().sending_since = Some(sending_since);
        for _ in 0..60 {
            render_ahead(&clinic.app, "pacs").unwrap();
        }
    };

    // A time to come, so that the start never lies long enough ago.
    render_as_often_as_it_will(Instant::now() + Duration::from_secs(3600));
    assert_eq!(rendered(), 0);
    render_as_often_as_it_will(Instant::now() - SUSPECT_REPORT_DELAY);
    assert!((24..=48).contains(&rendered()), "{}", rendered());
    assert!(!queue(&clinic).iter().any(Delivery::may_have_arrived));

    for number in 1..=60 {
        let parcel = attempt(&clinic, Outcome::Delivered(String::new()));
        assert_eq!(parcel.document.identity.patient_id, format!("P{number}"));
        assert!(!parcel.is_repeat);
        render_ahead(&clinic.app, "pacs").unwrap();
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
