//! The correction of an all-clear goes first, and reaches whoever holds the all-clear or raises an
//! alert.

use psqa::app::admin::keep_house;
use psqa::app::alerts::open_alerts;
use psqa::app::outbox::{DropQueue, MoveQueue, next_parcel, record_outcome};
use psqa::app::plans::ReviewPlan;
use psqa::domain::plan::PlanId;
use psqa::learn::simulate::{Design, SimulatedPlan};
use psqa::net::destinations::Outcome;
use psqa::qa::verdict::Verdict;

use crate::support::MACHINE;
use crate::support::clinic::{BY, Clinic};
use crate::support::peers::destination;

fn settings(destinations: &str) -> String {
    format!("{MACHINE}{destinations}")
}

/// The destination `pacs` holds the all-clear of the plan. No node runs, so the tests play the
/// courier.
fn with_all_clear() -> (Clinic, SimulatedPlan, PlanId) {
    let mut clinic = Clinic::live("").restart_with(&settings(&destination("pacs", 9)));
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    let id = clinic.send(&plan).id;
    assert_eq!(deliver_all(&clinic, "pacs"), [(id, Verdict::LowRisk)]);
    (clinic, plan, id)
}

fn order_measurement(clinic: &Clinic, plan: PlanId) {
    let order = ReviewPlan {
        id: plan.to_string(),
        orders_measurement: true,
        report: None,
        by: BY.into(),
        why: "Doubt".into(),
    };
    clinic.run(order).unwrap();
}

fn send_another(clinic: &mut Clinic) -> PlanId {
    let plan = clinic.new_plan(Some(Design::COMPLEX));
    clinic.send(&plan).id
}

fn attempt(clinic: &Clinic, destination: &str, outcome: Outcome) -> Option<(PlanId, Verdict)> {
    let parcel = next_parcel(&clinic.app, destination, clinic.now).unwrap()?;
    record_outcome(&clinic.app, &parcel.key, outcome, clinic.now).unwrap();
    Some((parcel.document.plan, parcel.document.verdict))
}

fn abort(clinic: &Clinic) -> PlanId {
    attempt(clinic, "pacs", Outcome::StepAside("it aborted".into()))
        .unwrap()
        .0
}

fn deliver_all(clinic: &Clinic, destination: &str) -> Vec<(PlanId, Verdict)> {
    std::iter::from_fn(|| attempt(clinic, destination, Outcome::Delivered(String::new()))).collect()
}

fn order_of_arrival(clinic: &Clinic) -> Vec<PlanId> {
    deliver_all(clinic, "pacs")
        .into_iter()
        .map(|(plan, _)| plan)
        .collect()
}

fn correction_alerts(clinic: &Clinic) -> Vec<String> {
    let alerts = open_alerts(&clinic.app.store).unwrap().into_iter();
    alerts
        .filter(|alert| alert.kind == "correction_undelivered")
        .map(|alert| alert.text)
        .collect()
}

fn edit(plan: &mut SimulatedPlan) {
    plan.plan.groups[0].beams[0].mu += 1.0;
}

fn move_queue(clinic: &Clinic, from: &str, to: &str) {
    clinic
        .run(MoveQueue {
            from: from.into(),
            to: to.into(),
            by: BY.into(),
            why: String::new(),
        })
        .unwrap();
}

#[test]
fn a_correction_goes_before_the_backlog() {
    let (mut clinic, _, cleared) = with_all_clear();
    let [first, second] = [(); 2].map(|()| send_another(&mut clinic));
    order_measurement(&clinic, cleared);
    assert_eq!(order_of_arrival(&clinic), [cleared, first, second]);
    assert!(correction_alerts(&clinic).is_empty());
}

#[test]
fn it_is_still_a_correction_after_an_all_clear_that_never_went_out() {
    let (mut clinic, mut plan, _) = with_all_clear();
    let other = send_another(&mut clinic);
    edit(&mut plan);
    let edited = clinic.send(&plan);
    assert_eq!(edited.verdict, Verdict::LowRisk);
    order_measurement(&clinic, edited.id);
    assert_eq!(
        deliver_all(&clinic, "pacs"),
        [(edited.id, Verdict::Measure), (other, Verdict::Measure)]
    );
}

#[test]
fn a_correction_that_fails_raises_an_alert_and_lets_others_by_but_is_first_again_after_an_outage() {
    let (mut clinic, _, cleared) = with_all_clear();
    let [first, second] = [(); 2].map(|()| send_another(&mut clinic));
    order_measurement(&clinic, cleared);
    assert_eq!([abort(&clinic), abort(&clinic)], [cleared, first]);
    assert_eq!(order_of_arrival(&clinic), [cleared, second, first]);
    let alerts = correction_alerts(&clinic);
    assert!(
        alerts.len() == 1 && alerts[0].contains(&cleared.short()),
        "{alerts:?}"
    );
}

#[test]
fn no_report_arrives_after_the_one_that_supersedes_it() {
    let (mut clinic, mut corrected, cleared) = with_all_clear();
    let mut plan = clinic.new_plan(Some(Design::COMPLEX));
    let older = clinic.send(&plan).id;
    edit(&mut plan);
    let newer = clinic.send(&plan).id;
    let other = send_another(&mut clinic);
    assert_eq!(abort(&clinic), older);
    assert_eq!(order_of_arrival(&clinic), [other, older, newer]);

    // A later correction does not wait for an earlier one that has stepped aside, which then never
    // goes.
    order_measurement(&clinic, cleared);
    assert_eq!(abort(&clinic), cleared);
    edit(&mut corrected);
    let latest = clinic.send(&corrected).id;
    assert_eq!(order_of_arrival(&clinic), [latest]);
}

#[test]
fn a_removed_destination_that_holds_the_all_clear_raises_an_alert_and_its_correction_can_be_moved()
{
    let (clinic, _, cleared) = with_all_clear();
    let clinic = clinic.restart_with(&settings(
        &(destination("archive", 9) + "verdicts = ['low_risk']"),
    ));
    order_measurement(&clinic, cleared);
    let alerts = correction_alerts(&clinic);
    assert!(
        alerts.len() == 1 && alerts[0].contains("psqa deliveries move pacs"),
        "{alerts:?}"
    );
    assert_eq!(deliver_all(&clinic, "archive"), []);
    move_queue(&clinic, "pacs", "archive");
    assert_eq!(
        deliver_all(&clinic, "archive"),
        [(cleared, Verdict::Measure)]
    );
}

#[test]
fn after_a_move_later_corrections_follow_and_another_address_raises_an_alert() {
    for (port, alerts) in [(9, 0), (7, 1)] {
        let (clinic, _, cleared) = with_all_clear();
        let clinic = clinic.restart_with(&settings(
            &(destination("archive", port) + "verdicts = ['low_risk']"),
        ));
        move_queue(&clinic, "pacs", "archive");
        order_measurement(&clinic, cleared);
        assert_eq!(
            deliver_all(&clinic, "archive"),
            [(cleared, Verdict::Measure)]
        );
        assert_eq!(correction_alerts(&clinic).len(), alerts);
    }
}

#[test]
fn a_move_never_brings_an_older_report_after_a_newer() {
    let (mut clinic, ..) = with_all_clear();
    let mut plan = clinic.new_plan(Some(Design::COMPLEX));
    clinic.send(&plan);
    let mut clinic = clinic.restart_with(&settings(&destination("archive", 9)));
    edit(&mut plan);
    let newer = clinic.send(&plan).id;
    assert_eq!(deliver_all(&clinic, "archive"), [(newer, Verdict::Measure)]);
    move_queue(&clinic, "pacs", "archive");
    assert_eq!(deliver_all(&clinic, "archive"), []);
}

#[test]
fn removing_the_destination_of_a_queued_correction_and_dropping_it_each_raise_an_alert() {
    let (clinic, _, cleared) = with_all_clear();
    order_measurement(&clinic, cleared);
    let clinic = clinic.restart_with(&settings(""));
    keep_house(&clinic.app, clinic.now).unwrap();
    assert_eq!(correction_alerts(&clinic).len(), 1);
    clinic
        .run(DropQueue {
            destination: "pacs".into(),
            plan: None,
            by: BY.into(),
            why: "Retired".into(),
        })
        .unwrap();
    assert!(
        correction_alerts(&clinic)
            .iter()
            .any(|text| text.contains("was dropped"))
    );
}
