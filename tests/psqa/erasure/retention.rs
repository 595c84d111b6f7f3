//! What the node removes by itself.

use std::fs::File;
use std::time::{Duration, SystemTime};

use chrono::TimeDelta;
use psqa::app::alerts::open_alerts;
use psqa::app::erasure::{apply_retention, sweep_leftovers};
use psqa::store::format::PLANS;
use psqa::store::format::indexes::STOCK;

use super::{assert_no_trace, assert_whole, take_in_damaged, their_plan};
use crate::support::clinic::{Clinic, file};
use crate::support::{Install, MACHINE, eventually};

const TWO_YEARS: &str = "[retention]\nyears = 2\n";

/// With the daily routine on every 20th day. Gives how many plans are left.
fn let_days_pass(clinic: &mut Clinic, days: i64) -> usize {
    for _ in 0..days / 20 {
        clinic.wait(TimeDelta::days(20));
        assert!(apply_retention(&clinic.app, clinic.now).unwrap());
    }
    clinic.app.store.count(PLANS)
}

#[test]
fn a_patient_goes_once_all_of_theirs_is_older_than_the_period() {
    let mut clinic = Clinic::empty().restart_with(&format!("{MACHINE}{TWO_YEARS}"));
    let (theirs, measured_late) = (their_plan(&mut clinic), clinic.new_plan(None));
    let mut nameless = clinic.new_plan(None);
    nameless.identity.patient_id.clear();
    for plan in [&theirs, &measured_late, &nameless] {
        assert!(clinic.take_in(&file(plan)));
    }
    assert_eq!(let_days_pass(&mut clinic, 100), 3);
    clinic.measure(&[measured_late], 0);

    // Two years from 8 January 2024 are 731 days.
    assert_eq!(let_days_pass(&mut clinic, 620), 3);
    assert_eq!(let_days_pass(&mut clinic, 20), 1);
    assert_no_trace(&clinic.install);
    assert_eq!(let_days_pass(&mut clinic, 80), 1);
    assert_eq!(let_days_pass(&mut clinic, 20), 0);
    assert_whole(&clinic);
}

#[test]
fn a_damaged_plan_that_goes_with_its_patient_is_taken_off_the_count_once() {
    let mut clinic = Clinic::empty().restart_with(&format!("{MACHINE}{TWO_YEARS}"));
    let (theirs, later) = (their_plan(&mut clinic), clinic.new_plan(None));
    take_in_damaged(&clinic, &file(&theirs));
    clinic.send(&theirs);
    assert_eq!(let_days_pass(&mut clinic, 100), 2);
    take_in_damaged(&clinic, &file(&later));

    assert_eq!(let_days_pass(&mut clinic, 640), 1);
    assert_no_trace(&clinic.install);
    let counts = clinic.app.store.all(STOCK).unwrap();
    assert_eq!(Vec::from_iter(counts.iter().map(|it| it.plans)), [1]);
}

#[test]
fn nobody_goes_by_default_nor_at_once_when_the_clock_leaps() {
    let mut clinic = Clinic::empty();
    let plan = their_plan(&mut clinic);
    clinic.send(&plan);
    let in_a_century = clinic.now + TimeDelta::days(36_500);
    apply_retention(&clinic.app, in_a_century).unwrap();

    let mut clinic = clinic.restart_with(&format!("{MACHINE}{TWO_YEARS}"));
    assert_eq!(let_days_pass(&mut clinic, 20), 1);
    for days in [0, 13] {
        apply_retention(&clinic.app, in_a_century + TimeDelta::days(days)).unwrap();
        assert_eq!(clinic.app.store.count(PLANS), 1);
    }
    assert_eq!(
        open_alerts(&clinic.app.store).unwrap()[0].kind,
        "retention_paused"
    );
    apply_retention(&clinic.app, in_a_century + TimeDelta::days(14)).unwrap();
    assert_eq!(clinic.app.store.count(PLANS), 0);
}

#[test]
fn the_node_applies_the_period_and_refuses_one_that_makes_no_sense() {
    let mut clinic = Clinic::empty();
    clinic.wait(TimeDelta::days(-3650));
    let plan = their_plan(&mut clinic);
    clinic.send(&plan);
    let Clinic { app, install, .. } = clinic.restart_with(&format!("{MACHINE}{TWO_YEARS}"));
    drop(app);
    let _node = install.serve();
    eventually("the erasure", || {
        let audit = install.run("audit").ok();
        audit.contains("erased patients by age").then_some(())
    });
    // It waits for the erasure to end.
    install.run("verify").ok();
    assert_no_trace(&install);

    for years in ["0", "1.5", "-3", "365"] {
        let install = Install::new(&format!("[retention]\nyears = {years}\n"));
        install
            .run("check")
            .fails(2, "a whole number from 1 to 100");
    }
}

#[test]
fn a_file_that_no_record_names_is_swept_once_it_is_an_hour_old() {
    let mut clinic = Clinic::empty();
    let plan = clinic.new_plan(None);
    clinic.send(&plan);
    let objects = &clinic.app.store.objects;
    let [old, young] = [b"old".as_slice(), b"young"].map(|it| objects.put(it).unwrap());
    let two_hours_ago = SystemTime::now() - Duration::from_secs(7200);
    for object in [old, clinic.show(&plan).record.object] {
        let file = File::open(objects.path(object)).unwrap();
        file.set_modified(two_hours_ago).unwrap();
    }
    assert!(sweep_leftovers(&clinic.app, clinic.now).unwrap());
    assert_eq!(
        [old, young].map(|it| objects.get(it).is_ok()),
        [false, true]
    );
    assert_whole(&clinic);
}
