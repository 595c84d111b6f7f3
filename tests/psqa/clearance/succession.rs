//! Changing models, or going back to an earlier one, sheds no failure and no suspension.

use psqa::app::models::{MonthlyCheck, QaStatus, Suspend};

use crate::support::clinic::{BY, Clinic, TRAINED, is, refused};

#[test]
fn failures_of_plans_that_the_earlier_model_cleared_stop_the_new_one() {
    let mut clinic = Clinic::live("");
    let cleared = [(); 5].map(|()| clinic.send_plain_plan());
    clinic.go_live(TRAINED.models[1]);
    let said: Vec<String> = cleared
        .iter()
        .map(|plan| clinic.enter_rate(plan, "", 70.0).1)
        .collect();
    assert!(said.concat().contains("have raised an alarm"), "{said:?}");
    is(clinic.probe(), "measure", &["model_suspended"]);
}

#[test]
fn a_reference_plan_of_the_earlier_model_stops_the_new_one_until_it_is_voided() {
    let mut clinic = Clinic::trained("");
    let reference = clinic.go_live(TRAINED.models[0]);
    clinic.go_live(TRAINED.models[1]);
    let rate = clinic.entries(&reference[0], 0)[1].gpr;
    let (result, _) = clinic.enter_rate(&reference[0], "", rate - 2.5);
    is(clinic.probe(), "measure", &["model_suspended"]);
    assert!(clinic.open_alerts().contains(&"model_suspended".into()));
    clinic.void(&result);
    is(clinic.probe(), "low_risk", &[]);
    assert!(!clinic.open_alerts().contains(&"model_suspended".into()));
}

#[test]
fn going_back_does_not_escape_misses_from_before_it_or_after_it() {
    let (mut clinic, [old, new]) = (Clinic::live(""), TRAINED.models);
    clinic.go_live(new);
    let plans = [(); 2].map(|()| clinic.send_plain_plan());
    clinic.enter_rate(&plans[0], "", 88.0);
    let (second, _) = clinic.enter_rate(&plans[1], "", 88.0);
    refused(clinic.activate(old, "Reviewed"), "has 0 newly measured");

    clinic.void(&second);
    clinic.activate(old, "").unwrap();
    clinic.enter_rate(&plans[1], "", 87.0);
    let monthly = MonthlyCheck {
        by: BY.into(),
        why: "Fine".into(),
        ..Default::default()
    };
    refused(clinic.check(monthly), "the model missed 2 of");
    is(clinic.probe(), "measure", &["model_suspended"]);
}

#[test]
fn late_misses_of_the_earlier_model_fail_the_new_ones_monthly_check_and_bar_the_way_back() {
    let (mut clinic, [old, new]) = (Clinic::live(""), TRAINED.models);
    let plans = [(); 2].map(|()| clinic.send_plain_plan());
    clinic.go_live(new);
    plans
        .iter()
        .for_each(|plan| drop(clinic.enter_rate(plan, "", 88.5)));
    refused(clinic.activate(old, "Reviewed"), "the model missed 2 of");
    let monthly = MonthlyCheck {
        by: BY.into(),
        why: "Fine".into(),
        ..Default::default()
    };
    refused(clinic.check(monthly), "the model missed 2 of 2");
    is(clinic.probe(), "measure", &["model_suspended"]);
}

#[test]
fn suspending_a_model_that_has_just_been_replaced_names_the_live_one() {
    let (mut clinic, [old, new]) = (Clinic::live(""), TRAINED.models);
    clinic.go_live(new);
    let suspend = Suspend {
        id: old.to_string(),
        by: BY.into(),
        why: "MLC".into(),
        ..Default::default()
    };
    refused(
        clinic.run(suspend),
        &format!("model {} is live", new.short()),
    );
}

#[test]
fn replacing_a_model_that_was_suspended_by_hand_takes_a_reason_and_keeps_its_plans_to_review() {
    let (mut clinic, [old, new]) = (Clinic::live(""), TRAINED.models);
    clinic.go_live(new);
    clinic.send_plain_plan();
    let suspend = Suspend {
        id: new.to_string(),
        by: BY.into(),
        why: "MLC looks wrong".into(),
        ..Default::default()
    };
    clinic.run(suspend).unwrap();
    refused(clinic.activate(old, ""), "MLC looks wrong");
    clinic.put_in_shadow(new).unwrap();
    refused(clinic.activate(old, ""), "MLC looks wrong");
    assert!(
        clinic
            .activate(old, "It was the model")
            .unwrap()
            .concat()
            .contains("Warning: model")
    );
    let status = clinic.run(QaStatus).unwrap();
    assert_eq!(
        status
            .models
            .iter()
            .map(|model| model.to_review.len())
            .sum::<usize>(),
        1
    );
}
