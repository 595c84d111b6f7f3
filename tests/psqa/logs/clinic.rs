//! What logs do to a clinic with a live model.

use chrono::{NaiveDateTime, TimeDelta};
use psqa::app::admin::keep_house;
use psqa::app::alerts::open_alerts;
use psqa::app::logs::{ImportLogs, ListLogs, MatchWaitingLogs, ShowLogs, deliveries_of};
use psqa::app::plans::ImportPlans;
use psqa::app::{App, Blob};
use psqa::domain::digest::Digest;
use psqa::formats::dicom::rtplan;
use psqa::formats::trajectory::{self, Version, WrittenLog};
use psqa::learn::simulate::{DeliveryFault, Design, SimulatedPlan};
use psqa::qa::logs::{Outcome, PlanDeliveries};
use psqa::store::format::CONSEQUENCES_DUE;
use psqa::store::format::logs::{DEVIATED_KIN, WAITING_LOGS};

use super::files::{delivered, log_of, sent, shortened};
use crate::support::clinic::{BY, Clinic, file, is, outcome};
use crate::support::{MACHINE, patched};

const STUCK: Option<DeliveryFault> = Some(DeliveryFault::StuckLeaf);

/// A minute later than the last call's.
pub fn next_time(clinic: &mut Clinic) -> NaiveDateTime {
    clinic.now += TimeDelta::minutes(1);
    clinic.now.naive_local()
}

pub fn import(clinic: &Clinic, log: &WrittenLog) -> Outcome {
    let request = ImportLogs {
        logs: vec![sent(log)],
        by: BY.into(),
    };
    clinic.run(request).unwrap().fields[0].result
}

pub fn deliver(
    clinic: &mut Clinic,
    plan: &SimulatedPlan,
    beam: usize,
    fault: Option<DeliveryFault>,
) -> Outcome {
    let log = log_of(plan, beam, fault, next_time(clinic));
    import(clinic, &log)
}

pub fn cleared_plan(clinic: &mut Clinic) -> SimulatedPlan {
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    is(outcome(&clinic.send(&plan)), "low_risk", &[]);
    plan
}

pub fn alerts(app: &App) -> Vec<String> {
    let open = open_alerts(&app.store).unwrap().into_iter();
    open.map(|alert| format!("{}: {}", alert.kind, alert.text))
        .collect()
}

pub fn deliveries(clinic: &Clinic, plan: &SimulatedPlan) -> PlanDeliveries {
    deliveries_of(&clinic.app.store, &clinic.show(plan).record).unwrap()
}

fn verdict(clinic: &Clinic, plan: &SimulatedPlan) -> (&'static str, Vec<String>) {
    outcome(&clinic.show(plan).assessment.unwrap())
}

fn copy_of(plan: &SimulatedPlan, uid: &str, label: &str) -> SimulatedPlan {
    let mut identity = plan.identity.clone();
    identity.sop_instance_uid = uid.into();
    identity.plan_label = label.into();
    SimulatedPlan {
        identity,
        plan: plan.plan.clone(),
        date: plan.date,
    }
}

fn is_kept(clinic: &Clinic, log: &WrittenLog) -> bool {
    let objects = &clinic.app.store.objects;
    objects.path(Digest::of(&log.bytes)).exists()
}

fn unseen(clinic: &Clinic) -> Vec<String> {
    let plans = clinic.run(ListLogs).unwrap().unseen.into_iter();
    plans.map(|plan| plan.patient_id).collect()
}

#[test]
fn a_deviation_withdraws_the_all_clear_of_the_plan_and_its_copies_for_good() {
    let mut clinic = Clinic::live("");
    let plan = cleared_plan(&mut clinic);
    let copy = copy_of(&plan, "2.25.1", "Copy");
    is(outcome(&clinic.send(&copy)), "low_risk", &[]);
    let other = cleared_plan(&mut clinic);

    assert_eq!(deliver(&mut clinic, &plan, 0, STUCK), Outcome::Deviates);
    for withdrawn in [&plan, &copy] {
        is(
            verdict(&clinic, withdrawn),
            "measure",
            &["delivery_deviated"],
        );
    }
    is(verdict(&clinic, &other), "low_risk", &[]);
    let [alert] = &alerts(&clinic.app)[..] else {
        panic!("{:?}", alerts(&clinic.app));
    };
    assert!(alert.starts_with("delivery_deviated") && alert.contains("is withdrawn"));
    assert!(!alert.contains(&plan.identity.patient_id));

    assert_eq!(deliver(&mut clinic, &plan, 0, None), Outcome::AsPlanned);
    let later_copy = copy_of(&plan, "2.25.2", "Later");
    for again in [&plan, &later_copy] {
        is(
            outcome(&clinic.send(again)),
            "measure",
            &["delivery_deviated"],
        );
    }
    assert_eq!(
        deliveries(&clinic, &plan).outcome(),
        Some(Outcome::Deviates)
    );
    assert!(deliveries(&clinic, &copy).kin_deviates);
    assert_eq!(clinic.run(ListLogs).unwrap().deviations.len(), 1);
}

#[test]
fn a_crash_right_after_a_deviation_is_stored_leaves_no_all_clear() {
    let mut clinic = Clinic::live("");
    let plan = cleared_plan(&mut clinic);
    let record = clinic.show(&plan).record;
    let mut change = clinic.app.store.change();
    change
        .put(DEVIATED_KIN, record.lineage, &record.id)
        .unwrap();
    change.push(CONSEQUENCES_DUE, &record.id).unwrap();
    change.commit().unwrap();

    keep_house(&clinic.app, clinic.now).unwrap();
    is(verdict(&clinic, &plan), "measure", &["delivery_deviated"]);
}

#[test]
fn a_cleared_plan_is_listed_until_every_beam_of_its_own_has_been_seen_whole() {
    let mut clinic = Clinic::live("");
    let plan = cleared_plan(&mut clinic);
    let patient = &plan.identity.patient_id;
    assert!(unseen(&clinic).is_empty());

    let mut verification = copy_of(&plan, "2.25.1", &plan.identity.plan_label);
    verification.identity.verification = true;
    clinic.send(&verification);
    assert_eq!(
        deliver(&mut clinic, &verification, 0, None),
        Outcome::AsPlanned
    );
    assert_eq!(deliveries(&clinic, &plan).outcome(), None);

    assert_eq!(deliver(&mut clinic, &plan, 0, None), Outcome::AsPlanned);
    let parts = delivered(&plan.plan.groups[0].beams[1], None, 1).interrupted(0.4);
    let [first, rest] = parts.map(|part| {
        let time = next_time(&mut clinic);
        trajectory::write(&plan.identity, &[part], Version::Three, time).unwrap()
    });
    assert_eq!(import(&clinic, &rest), Outcome::NotChecked);
    assert_eq!(
        deliveries(&clinic, &plan).outcome(),
        Some(Outcome::NotChecked)
    );
    assert!(unseen(&clinic).contains(patient));

    assert_eq!(import(&clinic, &first), Outcome::AsPlanned);
    assert_eq!(import(&clinic, &rest), Outcome::AsPlanned);
    assert_eq!(
        deliveries(&clinic, &plan).outcome(),
        Some(Outcome::AsPlanned)
    );
    assert!(!unseen(&clinic).contains(patient));
    is(verdict(&clinic, &plan), "low_risk", &[]);
    assert_eq!(alerts(&clinic.app), [""; 0]);
}

#[test]
fn a_log_that_comes_before_its_plan_keeps_it_from_being_cleared() {
    let mut clinic = Clinic::live("");
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    let altered = Some(DeliveryFault::WrongLeaf);
    assert_eq!(deliver(&mut clinic, &plan, 0, altered), Outcome::NotChecked);
    assert_eq!(clinic.run(ListLogs).unwrap().unmatched.len(), 1);

    is(
        outcome(&clinic.send(&plan)),
        "measure",
        &["delivery_deviated"],
    );
    assert_eq!(clinic.show(&plan).record.reports.len(), 1);
    assert!(clinic.run(ListLogs).unwrap().unmatched.is_empty());
}

#[test]
fn another_uid_under_a_cleared_plans_label_counts_only_against_it() {
    let mut clinic = Clinic::live("");
    let plan = cleared_plan(&mut clinic);
    let namesake = copy_of(&plan, "2.25.1", &plan.identity.plan_label);
    assert_eq!(
        deliver(&mut clinic, &namesake, 0, None),
        Outcome::NotChecked
    );
    assert_eq!(deliveries(&clinic, &plan).outcome(), None);

    let altered = Some(DeliveryFault::WrongMu);
    assert_eq!(
        deliver(&mut clinic, &namesake, 0, altered),
        Outcome::Deviates
    );
    is(verdict(&clinic, &plan), "measure", &["delivery_deviated"]);
}

fn with_a_short_plan() -> (Clinic, SimulatedPlan) {
    let mut clinic = Clinic::empty();
    let plan = shortened(clinic.new_plan(None));
    clinic.send(&plan);
    (clinic, plan)
}

#[test]
fn of_thirty_fractions_the_first_is_kept_and_a_second_copy_counts_once() {
    let (mut clinic, plan) = with_a_short_plan();
    let logs: Vec<WrittenLog> = (0..30)
        .map(|_| log_of(&plan, 0, None, next_time(&mut clinic)))
        .collect();
    for log in logs.iter().chain(&logs[..2]) {
        assert_eq!(import(&clinic, log), Outcome::AsPlanned);
    }
    let kept: Vec<usize> = (0..30)
        .filter(|&day| is_kept(&clinic, &logs[day]))
        .collect();
    assert_eq!(kept, [0]);
    let beam = &deliveries(&clinic, &plan).beams[0];
    assert_eq!((beam.whole, beam.as_planned), (30, 30));
}

#[test]
fn a_superseded_revision_deviates_only_if_it_is_delivered_after_the_new_one_came() {
    let (mut clinic, old) = with_a_short_plan();
    let in_good_time = log_of(&old, 0, None, next_time(&mut clinic));
    let mut new = copy_of(&old, &old.identity.sop_instance_uid, "Edited");
    new.plan.groups[0].beams[0].mu *= 1.1;
    clinic.send(&new);

    assert_eq!(import(&clinic, &in_good_time), Outcome::AsPlanned);
    assert_eq!(deliveries(&clinic, &new).outcome(), None);
    assert_eq!(alerts(&clinic.app), [""; 0]);

    assert_eq!(deliver(&mut clinic, &old, 0, None), Outcome::Deviates);
    assert_eq!(deliveries(&clinic, &new).outcome(), Some(Outcome::Deviates));
    assert!(alerts(&clinic.app)[0].contains("another revision"));
}

#[test]
fn a_replaced_plan_is_told_from_its_replan_only_by_its_uid() {
    let (mut clinic, old) = with_a_short_plan();
    clinic.send(&copy_of(&old, "2.25.1", &old.identity.plan_label));
    let mut log = log_of(&old, 0, None, next_time(&mut clinic));
    let notes = log.file.notes.take();
    assert_eq!(import(&clinic, &log), Outcome::NotChecked);

    log.file.notes = notes;
    assert_eq!(import(&clinic, &log), Outcome::AsPlanned);
    assert!(alerts(&clinic.app)[0].starts_with("replaced_plan_delivered"));
    assert_eq!(clinic.app.store.count(WAITING_LOGS), 0);
}

#[test]
fn a_beam_that_the_plan_lacks_keeps_it_from_being_as_planned() {
    let (mut clinic, mut plan) = with_a_short_plan();
    let record = clinic.show(&plan).record;
    for beam in [0, 1] {
        deliver(&mut clinic, &plan, beam, None);
    }
    plan.plan.groups[0].beams[1].name = "Added".into();
    assert_eq!(deliver(&mut clinic, &plan, 1, None), Outcome::NotChecked);
    let all = deliveries_of(&clinic.app.store, &record).unwrap();
    assert_eq!(all.outcome(), Some(Outcome::NotChecked));
}

#[test]
fn a_beam_that_was_left_out_of_the_assessment_still_awaits_its_log() {
    let mut clinic = Clinic::empty();
    let plan = shortened(clinic.new_plan(None));
    // The first beam gets a delivery type that nobody knows.
    let file = patched(&file(&plan), "TREATMENT ", "UNHEARDOF ");
    assert!(clinic.take_in(&file));
    let reading = rtplan::read(&file);
    assert_eq!(reading.plan.unwrap().beams().count(), 1);

    let mut outcome_after = |beam| {
        assert_eq!(deliver(&mut clinic, &plan, beam, None), Outcome::AsPlanned);
        let id = reading.id.to_string();
        clinic.run(ShowLogs { id }).unwrap().outcome()
    };
    assert_eq!(outcome_after(1), Some(Outcome::NotChecked));
    assert_eq!(outcome_after(0), Some(Outcome::AsPlanned));
}

#[test]
fn without_its_text_file_a_log_does_not_go_to_a_plan_whose_label_only_starts_its_own() {
    let (mut clinic, plan) = with_a_short_plan();
    let label = format!("{}_QA", plan.identity.plan_label);
    let phantom = copy_of(&plan, "2.25.1", &label);
    let mut log = log_of(&phantom, 0, None, next_time(&mut clinic));
    log.file.notes = None;
    assert_eq!(import(&clinic, &log), Outcome::NotChecked);
    assert_eq!(deliveries(&clinic, &plan).outcome(), None);
}

#[test]
fn without_a_plan_a_stuck_leaf_still_alarms_and_few_logs_wait() {
    let mut clinic = Clinic::empty();
    let plan = shortened(clinic.new_plan(None));
    for _ in 0..3 {
        assert_eq!(deliver(&mut clinic, &plan, 0, None), Outcome::NotChecked);
    }
    assert_eq!(deliver(&mut clinic, &plan, 0, STUCK), Outcome::Deviates);
    assert!(alerts(&clinic.app)[0].contains("matches no stored plan"));
    assert_eq!(clinic.app.store.count(WAITING_LOGS), 2);

    let files = vec![Blob(file(&plan))];
    let by = BY.into();
    clinic.run(ImportPlans { files, by }).unwrap();
    clinic.run(MatchWaitingLogs).unwrap();
    let beam = &deliveries(&clinic, &plan).beams[0];
    assert_eq!((beam.as_planned, beam.deviating), (1, 1));
    assert_eq!(clinic.app.store.count(WAITING_LOGS), 0);
}

#[test]
fn a_filling_disk_gets_the_outcome_but_no_file() {
    let (clinic, plan) = with_a_short_plan();
    let mut clinic = clinic.restart_with(&format!("{MACHINE}[alerts]\nlow_disk_mb = 4000000000\n"));
    let log = log_of(&plan, 0, STUCK, next_time(&mut clinic));
    assert_eq!(import(&clinic, &log), Outcome::Deviates);
    assert_eq!(deliveries(&clinic, &plan).beams[0].deviating, 1);
    assert!(!is_kept(&clinic, &log));
}
