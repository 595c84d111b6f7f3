//! The lists of failed plans and of those to review, and what their rows say.

use chrono::TimeDelta;
use psqa::app::admin::keep_house;
use psqa::app::models::Suspend;
use psqa::app::plans::{CountWork, ReviewPlan, Situation, Worklist};
use psqa::app::results::VoidMeasurement;
use psqa::learn::simulate::{Design, SimulatedPlan};
use psqa::store::format::View;

use crate::support::MACHINE;
use crate::support::clinic::{BY, Clinic, TRAINED};

/// A simple plan that the random sample does not draw.
fn send(clinic: &mut Clinic, patient: &str) -> SimulatedPlan {
    loop {
        let mut plan = clinic.new_plan(Some(Design::SIMPLE));
        plan.identity.patient_id = patient.into();
        if !clinic.is_drawn(&plan) {
            clinic.send(&plan);
            return plan;
        }
    }
}

/// At 3%/2mm, whose action limit is 90 and whose tolerance limit is 95.
fn measure(clinic: &Clinic, plan: &SimulatedPlan, rate: f64) {
    let mut entry = clinic.entries(plan, 0).remove(1);
    entry.gpr = rate;
    clinic.enter(vec![entry]);
}

fn sign_off(clinic: &Clinic, plan: &SimulatedPlan) {
    let review = ReviewPlan {
        id: clinic.show(plan).summary.id.to_string(),
        orders_measurement: false,
        report: None,
        by: BY.into(),
        why: "Reviewed".into(),
    };
    clinic.run(review).unwrap();
}

/// Each plan's patient and situation, oldest first.
#[track_caller]
fn lists(clinic: &Clinic, view: View, expected: &[(&str, Situation)]) {
    let query = Worklist {
        view,
        ..Worklist::default()
    };
    let plans = clinic.run(query).unwrap().plans;
    let rows = plans.iter().rev();
    let rows = Vec::from_iter(rows.map(|plan| (plan.patient_id.as_str(), Situation::of(plan))));
    assert_eq!(rows, expected);
}

#[test]
fn failed_plans_are_listed_until_voided_and_a_stricter_limit_adds_to_them() {
    let mut clinic = Clinic::empty();
    let [a, b, c, d, _] = ["A", "B", "C", "D", "E"].map(|patient| send(&mut clinic, patient));
    for (plan, rate) in [(&a, 85.0), (&b, 92.0), (&c, 99.0)] {
        measure(&clinic, plan, rate);
    }
    sign_off(&clinic, &d);
    lists(
        &clinic,
        View::Received,
        &[
            ("A", Situation::Failed),
            ("B", Situation::PassedUnderTolerance),
            ("C", Situation::Passed),
            ("D", Situation::SignedOff),
            ("E", Situation::ToMeasure),
        ],
    );
    lists(&clinic, View::Failed, &[("A", Situation::Failed)]);
    let work = clinic.run(CountWork).unwrap();
    assert_eq!([work.open_failures, work.to_measure], [1, 1]);

    let void = VoidMeasurement {
        id: clinic.show(&a).measurements[0].id.to_string(),
        by: BY.into(),
        why: "A typo".into(),
        ..VoidMeasurement::default()
    };
    clinic.run(void).unwrap();
    lists(&clinic, View::Failed, &[]);

    let stricter = "[[criteria]]\nname = '3%/2mm'\naction_limit = 99.5\n";
    let mut clinic = clinic.restart_with(&format!("{MACHINE}{stricter}"));
    keep_house(&clinic.app, clinic.now).unwrap();
    sign_off(&clinic, &c);
    let failed = [
        ("B", Situation::Failed),
        ("C", Situation::FailedAndSignedOff),
    ];
    lists(&clinic, View::Failed, &failed);
    assert_eq!(clinic.run(CountWork).unwrap().open_failures, 1);

    clinic.wait(TimeDelta::days(31));
    assert_eq!(clinic.run(CountWork).unwrap().open_failures, 0);
    lists(&clinic, View::Failed, &failed);
}

#[test]
fn cleared_plans_are_to_review_from_a_suspension_until_measured_or_signed_off() {
    let mut clinic = Clinic::live("");
    let [a, b, _] = ["A", "B", "C"].map(|patient| send(&mut clinic, patient));
    lists(&clinic, View::ToReview, &[]);

    let suspend = Suspend {
        id: TRAINED.models[0].to_string(),
        by: BY.into(),
        why: "Doubts".into(),
        ..Suspend::default()
    };
    clinic.run(suspend).unwrap();
    let in_doubt = ["A", "B", "C"].map(|patient| (patient, Situation::ToReview));
    lists(&clinic, View::ToReview, &in_doubt);

    measure(&clinic, &a, 99.0);
    sign_off(&clinic, &b);
    lists(&clinic, View::ToReview, &in_doubt[2..]);
    assert_eq!(clinic.run(CountWork).unwrap().to_review, 1);
}
