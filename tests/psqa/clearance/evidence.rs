//! What must not pass for evidence, and what must not spoil it.

use psqa::app::models::{DailyCheck, MonthlyCheck, QaStatus, RecordEvent, Revalidate};
use psqa::app::results::{DiscardWaiting, ListWaiting};
use psqa::learn::simulate::SimulatedPlan;
use psqa::words;

use super::{copy, event};
use crate::support::MACHINE;
use crate::support::clinic::{BY, Clinic, SECOND_MACHINE, TRAINED, is, refused};

impl Clinic {
    fn import_rate(&self, plan: &SimulatedPlan, label: &str, rate: &str) {
        let (patient, today) = (&plan.identity.patient_id, self.now.date_naive());
        let text = format!(
            "MRN,Plan,Date,Device,Criterion,GPR\n{patient},{label},{today},SimArray,3/2,{rate}\n"
        );
        self.import_sheet(&text);
    }
}

#[test]
fn no_check_passes_while_a_failure_of_an_unflagged_plan_is_waiting() {
    let mut clinic = Clinic::trained("");
    let reference = clinic.go_live(TRAINED.models[0]);
    clinic.measure(&reference[..3], 1);
    clinic.send_and_measure(3);
    let plan = clinic.send_plain_plan();
    clinic.import_rate(&plan, "Simpel", "70");
    let monthly = || MonthlyCheck {
        by: BY.into(),
        why: "Reviewed".into(),
        ..Default::default()
    };
    refused(
        clinic.check(monthly()),
        "may be failures that the model missed",
    );
    let ids = vec![clinic.run(ListWaiting).unwrap()[0].id.to_string()];
    clinic
        .run(DiscardWaiting {
            ids,
            by: BY.into(),
            why: "A test".into(),
        })
        .unwrap();
    clinic.check(monthly()).unwrap();
}

#[test]
fn a_failure_that_is_written_untidily_raises_an_alert_and_a_pass_does_not() {
    let mut clinic = Clinic::live("");
    let rates = [
        ("FAIL", 1),
        ("<90", 1),
        ("NOK", 1),
        ("84..2", 1),
        ("74 (repeat tomorrow)", 1),
        ("74.2*", 1),
        ("0.76*", 1),
        ("98.5*", 0),
        ("pending", 0),
    ];
    for (rate, new_alerts) in rates {
        let (plan, before) = (clinic.send_plain_plan(), clinic.open_alerts().len());
        clinic.import_rate(&plan, "Simple", rate);
        assert_eq!(clinic.open_alerts().len() - before, new_alerts, "{rate}");
    }
}

#[test]
fn copies_of_one_plan_count_once() {
    let mut clinic = Clinic::live("");
    clinic
        .run(RecordEvent {
            machines: vec!["TrueBeam1".into()],
            ..event()
        })
        .unwrap();
    let plan = clinic.new_plan(None);
    let copies: Vec<_> = (0..20)
        .map(|uid| {
            copy(&plan, uid, |copy| {
                copy.identity.patient_id = format!("Copy{uid}")
            })
        })
        .collect();
    copies.iter().for_each(|copy| drop(clinic.send(copy)));
    clinic.measure(&copies, 0);
    let revalidate = Revalidate {
        id: TRAINED.models[0].to_string(),
        by: BY.into(),
        ..Default::default()
    };
    refused(clinic.check(revalidate), "19 more are copies");
}

#[test]
fn a_wrong_qa_device_in_the_settings_holds_a_model_only_until_it_is_mended() {
    let clinic = Clinic::live("").restart_with(&format!("{MACHINE}qa_device = 'ArcCHECK'"));
    refused(clinic.check(DailyCheck), "qa_device");
    let mut clinic = clinic.restart_with(MACHINE);
    clinic.check(DailyCheck).unwrap();
    is(clinic.probe(), "low_risk", &[]);
}

#[test]
fn an_event_that_stops_no_model_says_so() {
    let clinic = Clinic::live(SECOND_MACHINE);
    for (machine, warns) in [("TrueBeam2", true), ("TrueBeam1", false)] {
        let news = clinic
            .run(RecordEvent {
                machines: vec![machine.into()],
                ..event()
            })
            .unwrap();
        assert_eq!(words::news(&news).concat().contains("stops none"), warns);
    }
}

#[test]
fn plans_measured_before_a_reference_plan_fell_revalidate_nothing() {
    let (mut clinic, model) = (Clinic::trained(""), TRAINED.models[0]);
    let reference = clinic.go_live(model);
    clinic
        .run(RecordEvent {
            machines: vec!["TrueBeam1".into()],
            ..event()
        })
        .unwrap();
    clinic.send_and_measure(20);
    let rate = clinic.entries(&reference[0], 0)[1].gpr;
    clinic.enter_rate(&reference[0], "", rate - 2.5);
    let revalidate = Revalidate {
        id: model.to_string(),
        by: BY.into(),
        why: "Fine".into(),
        ..Default::default()
    };
    refused(clinic.check(revalidate), "has 0 newly measured");
}

#[test]
fn a_recent_failure_under_a_mistyped_patient_id_needs_a_person() {
    let mut clinic = Clinic::live("");
    let stranger = copy(&clinic.send_plain_plan(), 1, |copy| {
        copy.identity.patient_id.push('7')
    });
    for (rate, count) in [("98", 0), ("82", 1)] {
        clinic.import_rate(&stranger, "Simple", rate);
        let status = clinic.run(QaStatus).unwrap();
        assert!(status.recent_waiting_failures == count && (count == 0 || status.needs_a_person));
    }
}
