//! Erasing takes nothing from a model's record, and leaves no false all-clear.

use psqa::app::alerts::open_alerts;
use psqa::app::models::{DailyCheck, FetchEvidence, FetchHistory, QaStatus, ShowModel, Suspend};
use psqa::app::results::ListMeasurements;
use psqa::learn::simulate::{Design, SimulatedPlan};
use serde_json::{Value, to_value};

use super::{CHART, HEADER, ID, assert_no_trace, assert_whole, deliver_all, erase, their_plan};
use crate::support::clinic::{BY, Clinic, TRAINED, is, outcome, refused};

fn fail(clinic: &Clinic, plan: &SimulatedPlan) {
    let mut entries = clinic.entries(plan, 0);
    for entry in &mut entries {
        entry.gpr = 60.0;
    }
    clinic.enter(entries);
}

/// Worked out anew from the facts, as the daily check does.
fn standing(clinic: &Clinic) -> Value {
    clinic.run(DailyCheck).unwrap();
    let details = clinic
        .run(ShowModel(TRAINED.models[0].to_string()))
        .unwrap();
    to_value((details.model.state, details.model.machines)).unwrap()
}

fn their_cleared_plan(clinic: &mut Clinic) -> SimulatedPlan {
    loop {
        let plan = their_plan(clinic);
        if !clinic.is_drawn(&plan) {
            is(outcome(&clinic.send(&plan)), "low_risk", &[]);
            return plan;
        }
    }
}

#[test]
fn a_miss_stays_on_the_record_and_its_correction_goes_out_first() {
    let mut clinic = Clinic::live(CHART);
    let model = TRAINED.models[0];
    let plan = their_cleared_plan(&mut clinic);
    deliver_all(&clinic);
    fail(&clinic, &plan);
    refused(erase(&clinic, ID), "has not had its correction");
    deliver_all(&clinic);

    let evidence = |clinic: &Clinic| {
        let cases = clinic.run(FetchEvidence(model)).unwrap().cases.into_iter();
        to_value(Vec::from_iter(
            cases.map(|it| (it.plan, it.rates, it.weight, it.metrics)),
        ))
        .unwrap()
    };
    let misses = |clinic: &Clinic| {
        let alerts = open_alerts(&clinic.app.store).unwrap().into_iter();
        alerts
            .filter(|alert| alert.kind == "missed_failure")
            .count()
    };
    let before = (standing(&clinic), evidence(&clinic), misses(&clinic));
    assert_eq!(before.2, 1);
    erase(&clinic, ID).unwrap();
    assert!(before == (standing(&clinic), evidence(&clinic), misses(&clinic)));
    assert_no_trace(&clinic.install);

    // No new model learns from the plan, and no list shows it.
    let history = clinic
        .run(FetchHistory { machines: vec![] })
        .unwrap()
        .history;
    assert_eq!(history.cases.len() + 1, before.1.as_array().unwrap().len());
    let results = clinic.run(ListMeasurements::default()).unwrap();
    assert!(results.iter().all(|it| it.record.measurement.gpr != 60.0));
    clinic.run(QaStatus).unwrap();

    let mut copy = plan;
    copy.identity.sop_instance_uid = "2.25.99".into();
    let another = their_plan(&mut clinic);
    for plan in [copy, another] {
        let (verdict, reasons) = outcome(&clinic.send(&plan));
        assert!(verdict == "measure" && reasons.contains(&"ordered".into()));
    }
    assert_whole(&clinic);
}

#[test]
fn an_erased_reference_plan_fails_no_daily_check_and_a_suspension_stays() {
    let mut clinic = Clinic::trained("");
    let model = TRAINED.models[0];
    assert!(clinic.commission(model));
    clinic.put_in_shadow(model).unwrap();
    let plan = their_plan(&mut clinic);
    clinic.send(&plan);
    clinic.measure(&[plan], 0);
    clinic.send_and_measure(19);
    clinic
        .activate(model, "Quellhorst & others reviewed")
        .unwrap();

    erase(&clinic, ID).unwrap();
    assert_no_trace(&clinic.install);
    let told = clinic.check(DailyCheck).unwrap().join("\n");
    assert!(told.contains("all 19 reference plans"), "{told}");
    is(clinic.probe(), "low_risk", &[]);

    their_cleared_plan(&mut clinic);
    let suspend = Suspend {
        id: model.to_string(),
        machines: Vec::new(),
        by: BY.into(),
        why: format!("Doubts about {ID}"),
    };
    clinic.run(suspend).unwrap();
    let state = clinic.state(model);
    erase(&clinic, ID).unwrap();
    assert_no_trace(&clinic.install);
    assert_eq!(clinic.state(model), state);
    let plain = clinic.new_plan(Some(Design::SIMPLE));
    assert_eq!(outcome(&clinic.send(&plain)).0, "measure");
    assert_whole(&clinic);
}

#[test]
fn a_waiting_failure_of_a_predicted_plan_has_to_be_dealt_with_first() {
    let mut clinic = Clinic::live("");
    let plan = their_cleared_plan(&mut clinic);
    let label = &plan.identity.plan_label;
    clinic.import_sheet(&format!(
        "{HEADER}{ID},,{label},some day,ArcCHECK,3%/2mm,61.5\n"
    ));
    refused(erase(&clinic, ID), "Assign or discard it first");
}
