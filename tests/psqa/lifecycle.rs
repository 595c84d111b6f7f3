//! How a model earns, loses and regains the right to clear a plan.

use chrono::TimeDelta;
use psqa::app::Blob;
use psqa::app::models::{
    DailyCheck, MonthlyCheck, QaStatus, RecordEvent, Revalidate, ShowModel, Suspend, check_models,
};
use psqa::app::outbox::{Resend, next_parcel, record_outcome};
use psqa::app::plans::{AssessFile, Reassess, ReviewPlan, ShowPlan};
use psqa::app::results::{AddMeasurements, Entered, RestoreMeasurement, Source, VoidMeasurement};
use psqa::formats::sheets::Entry;
use psqa::learn::model::Kind;
use psqa::learn::simulate::{Design, SimulatedPlan};
use psqa::net::destinations;
use psqa::store::format::{CONSEQUENCES_DUE, MEASUREMENTS, MeasurementRecord};
use psqa::words;

use crate::support::MACHINE;
use crate::support::clinic::{BY, Clinic, TRAINED, file, is, outcome, refused};
use crate::support::peers::destination;

fn event() -> RecordEvent {
    RecordEvent {
        machines: vec!["truebeam1".into()],
        by: BY.into(),
        why: "New MLC motor".into(),
        ..Default::default()
    }
}

fn revalidate(model: usize) -> Revalidate {
    Revalidate {
        id: TRAINED.models[model].to_string(),
        by: BY.into(),
        why: "Reviewed".into(),
        ..Default::default()
    }
}

fn monthly() -> MonthlyCheck {
    MonthlyCheck {
        by: BY.into(),
        ..Default::default()
    }
}

#[test]
fn going_live_takes_commissioning_and_twenty_plans_predicted_first() {
    let (mut clinic, model) = (Clinic::trained(""), TRAINED.models[0]);
    is(clinic.probe(), "not_assessed", &["no_model"]);
    refused(clinic.activate(model, "Trust me"), "psqa models commission");
    assert!(!clinic.commission(clinic.train(Kind::Median, 1)) && clinic.commission(model));
    clinic.put_in_shadow(model).unwrap();
    is(clinic.probe(), "measure", &["model_in_shadow"]);

    // A result from before the prediction does not count, whenever it is typed in.
    let known = clinic.new_plan(None);
    clinic.wait(TimeDelta::days(2));
    clinic.send(&known);
    clinic.enter(clinic.entries_of_the_day_it_was_made(&known));
    clinic.send_and_measure(19);
    refused(clinic.activate(model, "Trust me"), "has 19 newly measured");
    let last = clinic.new_plan(Some(Design::SIMPLE));
    clinic.send(&last);
    clinic.enter(
        clinic
            .entries(&last, 0)
            .into_iter()
            .map(|entry| Entry { gpr: 91.0, ..entry })
            .collect(),
    );
    refused(clinic.activate(model, ""), "--why");
    clinic.activate(model, "Reviewed").unwrap();
    is(clinic.probe(), "low_risk", &[]);
}

#[test]
fn each_unknown_sends_a_plain_plan_to_measurement() {
    let mut clinic = Clinic::live("");
    type Edit = fn(&mut SimulatedPlan);
    let cases: [(Edit, &str, &str); 11] = [
        (
            |case| case.plan.groups[0].beams[1].energy_mv = Some(10.0),
            "not_assessed",
            "out_of_scope",
        ),
        (
            |case| case.plan.groups[0].beams[1].fluence_mode = "FFF".into(),
            "not_assessed",
            "out_of_scope",
        ),
        (
            |case| case.plan.groups[0].beams[1].layers[0].boundaries_mm[0] = -210.0,
            "not_assessed",
            "out_of_scope",
        ),
        (
            |case| {
                case.plan.groups[0].beams[1]
                    .control_points
                    .iter_mut()
                    .for_each(|point| point.gantry_deg = 0.0)
            },
            "not_assessed",
            "out_of_scope",
        ),
        (
            |case| case.plan.planning_system.name = "ARIA RadOnc".into(),
            "not_assessed",
            "out_of_scope",
        ),
        (
            |case| case.plan.planning_system.major_version = Some(18),
            "measure",
            "planning_system_changed",
        ),
        (
            |case| case.plan.groups[0].beams[1].machine_name = "Other".into(),
            "not_assessed",
            "several_machines",
        ),
        (
            |case| case.plan.groups[0].dose_per_fraction_gy = None,
            "not_assessed",
            "metric_undefined",
        ),
        (
            |case| case.plan.groups[0].dose_per_fraction_gy = Some(24.0),
            "measure",
            "unfamiliar",
        ),
        (
            |case| case.identity.verification = true,
            "not_assessed",
            "verification_plan",
        ),
        (
            |case| case.identity.patient_id.clear(),
            "measure",
            "no_patient_id",
        ),
    ];
    for (edit, verdict, code) in cases {
        let mut plan = clinic.new_plan(Some(Design::SIMPLE));
        is(outcome(&clinic.assess(&plan)), "low_risk", &[]);
        edit(&mut plan);
        is(outcome(&clinic.assess(&plan)), verdict, &[code]);
    }
    let rule = |conditions: &str| format!("{MACHINE}[[always_measure]]\nname = 'r'\n{conditions}");
    let criteria = ["3/3", "3/2"]
        .map(|name| format!("[[criteria]]\nname = '{name}'\naction_limit = 90\n"))
        .concat();
    for (settings, verdict, codes) in [
        (
            rule(
                "label_contains = ['simp']\n\
                 techniques = ['vmat']\n\
                 machines = ['TrueBeam1']\n\
                 min_dose_per_fraction_gy = 2",
            ),
            "measure",
            &["always_measure"][..],
        ),
        (
            rule("label_contains = ['simp']\nmin_dose_per_fraction_gy = 2.1"),
            "low_risk",
            &[],
        ),
        (
            format!("{MACHINE}[qa]\nsample_share = 0.049"),
            "measure",
            &["sample_too_small"],
        ),
        (
            format!("{MACHINE}[qa]\nsample_share = 1"),
            "measure",
            &["random_sample"],
        ),
        (
            format!("{MACHINE}{criteria}[[criteria]]\nname = '2/2'\naction_limit = 81"),
            "measure",
            &["action_limit_changed"],
        ),
        (
            format!("{MACHINE}leaf_speed_mm_per_s = 20"),
            "not_assessed",
            &["machine_limits_changed"],
        ),
        (
            format!("{MACHINE}qa_device = 'Other'"),
            "not_assessed",
            &["no_model"],
        ),
    ] {
        clinic = clinic.restart_with(&settings);
        is(clinic.probe(), verdict, codes);
    }
}

#[test]
fn a_failed_measurement_undoes_an_all_clear_and_raises_an_alert() {
    let mut clinic = Clinic::live("");
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    let id = clinic.send(&plan).id.to_string();
    let added = clinic.enter(vec![Entry {
        gpr: 89.9,
        ..clinic.entries(&plan, 0).remove(1)
    }]);
    is(
        outcome(&clinic.show(&plan).assessment.unwrap()),
        "measure",
        &["measurement_failed"],
    );
    assert!(
        clinic
            .run(QaStatus)
            .unwrap()
            .alerts
            .iter()
            .any(|alert| alert.kind == "missed_failure" && alert.text.contains(&id[..12]))
    );
    let first = clinic
        .run(ShowPlan {
            id,
            report: Some(1),
            recompute: true,
        })
        .unwrap();
    assert_eq!(
        (
            outcome(&first.assessment.unwrap()).0,
            first.reproduced,
            first.summary.superseded
        ),
        ("low_risk", Some(true), true)
    );

    let Entered::New(record) = &added.outcomes[0] else {
        panic!()
    };
    let (id, by) = (record.id.to_string(), BY.to_string());
    clinic
        .run(VoidMeasurement {
            id: id.clone(),
            by: by.clone(),
            why: "Typo".into(),
            ..Default::default()
        })
        .unwrap();
    is(
        outcome(&clinic.show(&plan).assessment.unwrap()),
        "measure",
        &["measurement_voided"],
    );
    clinic.enter(vec![Entry {
        gpr: 98.9,
        ..clinic.entries(&plan, 0).remove(1)
    }]);
    is(
        outcome(&clinic.show(&plan).assessment.unwrap()),
        "low_risk",
        &[],
    );
    clinic
        .run(RestoreMeasurement {
            id,
            by,
            why: "It was right".into(),
        })
        .unwrap();
    is(
        outcome(&clinic.show(&plan).assessment.unwrap()),
        "measure",
        &["measurement_failed"],
    );
}

#[test]
fn a_bad_result_counts_under_any_device_or_tolerance() {
    let mut clinic = Clinic::live("");
    for (device, tolerance, gpr, codes) in [
        ("Sim Aray", "3/2", 70.0, &["measurement_failed"][..]),
        ("SimArray", "5/3", 85.0, &["measurement_failed"]),
        ("SimArray", "3/1", 35.0, &["measurement_unjudged"]),
        ("SimArray", "3/1", 95.0, &[]),
    ] {
        let plan = clinic.new_plan(Some(Design::SIMPLE));
        clinic.send(&plan);
        let added = clinic.enter(vec![Entry {
            gpr,
            device: device.into(),
            tolerance: tolerance.parse().unwrap(),
            ..clinic.entries(&plan, 0).remove(0)
        }]);
        let news = words::news(&added.news).concat();
        assert_eq!(outcome(&clinic.show(&plan).assessment.unwrap()).1, codes);
        assert_eq!(
            [
                news.contains("missed a failure"),
                news.contains("test no model")
            ],
            [codes == ["measurement_failed"], device == "Sim Aray"]
        );
    }
}

#[test]
fn neither_an_edit_nor_a_copy_sheds_a_failure_or_an_order() {
    let mut clinic = Clinic::live("");
    let [failed, ordered] = [(); 2].map(|()| clinic.new_plan(Some(Design::SIMPLE)));
    let versions = |plan: &SimulatedPlan| {
        let [mut edit, mut copy] = [(); 2].map(|()| SimulatedPlan {
            identity: plan.identity.clone(),
            plan: plan.plan.clone(),
            date: plan.date,
        });
        edit.plan.groups[0].beams[0].name = "Renamed".into();
        copy.identity.plan_label = "Copy".into();
        (
            copy.identity.sop_instance_uid,
            copy.plan.groups[0].beams[0].mu,
        ) = ("2.25.1".into(), 1.01 * plan.plan.groups[0].beams[0].mu);
        [edit, copy]
    };
    clinic.send(&failed);
    versions(&failed)
        .iter()
        .for_each(|plan| is(outcome(&clinic.send(plan)), "low_risk", &[]));
    clinic.enter(vec![Entry {
        gpr: 70.0,
        ..clinic.entries(&failed, 0).remove(1)
    }]);
    versions(&failed).iter().for_each(|plan| {
        is(
            outcome(&clinic.show(plan).assessment.unwrap()),
            "measure",
            &["related_plan_failed"],
        )
    });

    let review = |id: &str, orders_measurement| ReviewPlan {
        id: id.into(),
        orders_measurement,
        report: None,
        by: BY.into(),
        why: "New site".into(),
    };
    let ([edit, copy], id) = (versions(&ordered), clinic.send(&ordered).id.to_string());
    let copy_id = clinic.send(&copy).id.to_string();
    clinic.run(review(&id, true)).unwrap();
    [&ordered, &copy].iter().for_each(|plan| {
        is(
            outcome(&clinic.show(plan).assessment.unwrap()),
            "measure",
            &["ordered"],
        )
    });
    clinic.wait(TimeDelta::minutes(1));
    for id in [id, copy_id] {
        clinic.run(review(&id, false)).unwrap();
        assert!(
            !clinic
                .run(Reassess { id, by: BY.into() })
                .unwrap()
                .has_new_report,
            "a sign-off lifted the order"
        );
    }
    is(outcome(&clinic.send(&edit)), "measure", &["ordered"]);
}

#[test]
fn a_failed_result_undoes_an_all_clear_even_if_the_node_died_as_it_was_entered() {
    let mut clinic = Clinic::live("");
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    let id = clinic.send(&plan).id;
    let entries = vec![Entry {
        gpr: 70.0,
        ..clinic.entries(&plan, 0).remove(1)
    }];
    let tried = clinic
        .run(AddMeasurements {
            entries,
            dry_run: true,
            by: BY.into(),
            source: Source::Simulated,
        })
        .unwrap();
    let [Entered::New(record)] = &tried.outcomes[..] else {
        panic!("{tried:?}")
    };
    let mut change = clinic.app.store.change();
    change
        .put(MEASUREMENTS, record.key(), record as &MeasurementRecord)
        .and(change.push(CONSEQUENCES_DUE, &id))
        .unwrap();
    change.commit().unwrap();
    check_models(&clinic.app, clinic.now).unwrap();
    is(
        outcome(&clinic.show(&plan).assessment.unwrap()),
        "measure",
        &["measurement_failed"],
    );
}

#[test]
fn a_plan_cleared_before_an_event_is_in_doubt_until_it_is_measured() {
    let mut clinic = Clinic::live("");
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    clinic.send(&plan);
    assert!(!clinic.show(&plan).summary.in_doubt);
    clinic.run(event()).unwrap();
    assert!(clinic.show(&plan).summary.in_doubt);
    // In another spelling, which is the same device.
    let device = format!(
        "{}®",
        clinic.site.device.as_str().to_uppercase().replace(' ', "-")
    );
    let added = clinic.enter(vec![Entry {
        device: device.into(),
        ..clinic.entries(&plan, 0).remove(1)
    }]);
    assert!(
        !words::news(&added.news).concat().contains("test no model")
            && !clinic.show(&plan).summary.in_doubt,
        "{added:?}"
    );
}

#[test]
fn a_suspended_model_holds_back_what_another_would_clear() {
    let (mut clinic, [first, _]) = (Clinic::live(""), TRAINED.models);
    clinic.site.device = "EPID".into();
    clinic.send_and_measure(300);
    let second = clinic.train(Kind::Ridge, 1);
    clinic.go_live(second);
    assert_eq!(
        [clinic.state(first), clinic.state(second)],
        ["live", "live"]
    );
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    is(outcome(&clinic.send(&plan)), "low_risk", &[]);
    clinic
        .run(Suspend {
            id: second.to_string(),
            by: BY.into(),
            why: "Doubt".into(),
            ..Default::default()
        })
        .unwrap();
    is(clinic.probe(), "measure", &["model_suspended"]);
    clinic.put_in_shadow(second).unwrap();
    is(clinic.probe(), "low_risk", &[]);
}

#[test]
fn results_from_before_an_event_do_not_lift_it() {
    let mut clinic = Clinic::live("");
    let cleared = clinic.new_plan(Some(Design::SIMPLE));
    let cleared = clinic.send(&cleared).id;
    let plans: Vec<SimulatedPlan> = (0..20).map(|_| clinic.new_plan(None)).collect();
    plans.iter().for_each(|plan| drop(clinic.send(plan)));
    let in_the_morning = plans
        .iter()
        .flat_map(|plan| clinic.entries(plan, 0))
        .collect();
    clinic.wait(TimeDelta::hours(3));
    clinic.run(event()).unwrap();
    clinic.wait(TimeDelta::hours(3));
    clinic.enter(in_the_morning);
    refused(clinic.check(revalidate(0)), "has 0 newly measured");
    clinic.send_and_measure(20);
    clinic.check(revalidate(0)).unwrap();
    assert!(
        clinic
            .run(ShowModel(TRAINED.models[0].to_string()))
            .unwrap()
            .to_review
            .iter()
            .any(|plan| plan.id == cleared)
    );
}

#[test]
fn a_beam_that_may_be_treatment_is_never_dropped_in_silence() {
    let mut clinic = Clinic::live("");
    let mut plan = clinic.new_plan(Some(Design::SIMPLE));
    let mut third = plan.plan.groups[0].beams[0].clone();
    third.number = 3;
    plan.plan.groups[0].beams.insert(0, third);
    for kind in ["TREATMNT  ", "SETUP     "] {
        let assessment = clinic
            .run(AssessFile(Blob(crate::support::patched(
                &file(&plan),
                "TREATMENT ",
                kind,
            ))))
            .unwrap();
        is(outcome(&assessment), "measure", &["beam_left_out"]);
    }
    plan.plan.groups[0].beams.remove(0);
    let number_of_beams = |digit: u8| [0x0A, 0x30, 0x80, 0, 2, 0, 0, 0, digit, b' '];
    let mut one_lost = file(&plan);
    let place = one_lost
        .windows(10)
        .position(|window| window == number_of_beams(b'2'))
        .unwrap();
    one_lost[place..][..10].copy_from_slice(&number_of_beams(b'3'));
    is(
        outcome(&clinic.run(AssessFile(Blob(one_lost))).unwrap()),
        "measure",
        &["beam_left_out"],
    );
}

#[test]
fn suspension_replaces_an_undelivered_all_clear_and_lists_what_was_cleared() {
    let mut clinic = Clinic::live("").restart_with(&format!("{MACHINE}{}", destination("pacs", 9)));
    let [delivered, waiting] = [(); 2].map(|()| clinic.new_plan(Some(Design::SIMPLE)));
    let cleared = [&delivered, &waiting].map(|plan| clinic.send(plan).id);
    let deliver_all = |clinic: &Clinic, most| {
        let next = || {
            next_parcel(&clinic.app, "pacs", clinic.now)
                .unwrap()
                .inspect(|parcel| {
                    record_outcome(
                        &clinic.app,
                        &parcel.key,
                        destinations::Outcome::Delivered(String::new()),
                        clinic.now,
                    )
                    .unwrap()
                })
        };
        std::iter::from_fn(next)
            .take(most)
            .map(|parcel| String::from_utf8_lossy(&parcel.bytes).contains("LOW_RISK"))
            .collect::<Vec<_>>()
    };
    assert_eq!(deliver_all(&clinic, 1), [true]);
    clinic.run(event()).unwrap();
    is(
        outcome(&clinic.show(&waiting).assessment.unwrap()),
        "measure",
        &["model_suspended"],
    );
    let status = clinic.run(QaStatus).unwrap();
    assert!(
        status.needs_a_person
            && status.models[0]
                .cleared_since_last_good_check
                .iter()
                .map(|plan| plan.id)
                .eq(cleared)
    );
    // Sending the delivered all-clear again must not get past the suspension either.
    clinic
        .run(Resend {
            id: cleared[0].to_string(),
            destination: None,
            by: BY.into(),
        })
        .unwrap();
    assert_eq!(deliver_all(&clinic, 9), [false, false]);
}

#[test]
fn an_earlier_model_can_be_put_back_but_not_past_an_event() {
    let (mut clinic, [old, new]) = (Clinic::live(""), TRAINED.models);
    clinic.go_live(new);
    assert_eq!([clinic.state(old), clinic.state(new)], ["retired", "live"]);
    clinic.activate(old, "").unwrap();
    assert_eq!([clinic.state(old), clinic.state(new)], ["live", "retired"]);
    clinic.run(event()).unwrap();
    refused(clinic.activate(new, "Trust me"), "--shadow");
    refused(clinic.check(revalidate(0)), "has 0 newly measured");

    (clinic.site.planning_version, clinic.site.errors.leaf_gap_mm) = (18, -1.2);
    clinic.send_and_measure(20);
    refused(clinic.check(revalidate(0)), "measure worse");
    clinic.site.errors.leaf_gap_mm = -0.35;
    clinic.run(event()).unwrap();
    clinic.send_and_measure(20);
    assert!(
        clinic
            .check(revalidate(0))
            .unwrap()
            .concat()
            .contains("18 is now in scope")
    );
    is(clinic.probe(), "low_risk", &[]);
}

#[test]
fn an_overdue_check_is_lifted_by_doing_it_but_a_failed_one_is_not() {
    let (mut clinic, model) = (Clinic::trained(""), TRAINED.models[0]);
    let reference = clinic.go_live(model);
    clinic.wait(TimeDelta::days(44));
    let status = clinic.run(QaStatus).unwrap();
    assert!(words::due(&status.models[0])[0].contains("monthly check was due"));
    is(clinic.probe(), "low_risk", &[]);
    clinic.wait(TimeDelta::days(2));
    is(clinic.probe(), "measure", &["model_suspended"]);
    assert!(!clinic.run(DailyCheck).unwrap().passed);
    clinic.measure(&reference[..3], 1);
    let checked = clinic.run(monthly()).unwrap();
    assert!(words::news(&checked.news).concat().contains("not complete"));
    clinic.send_and_measure(3);
    assert!(clinic.run(monthly()).unwrap().passed);
    is(clinic.probe(), "low_risk", &[]);

    clinic.wait(TimeDelta::days(30));
    let again = clinic.entries(&reference[0], 1).remove(1);
    clinic.enter(vec![Entry {
        gpr: again.gpr - 2.1,
        ..again
    }]);
    assert!(clinic.state(model) == "suspended" && !clinic.run(monthly()).unwrap().passed);
    clinic.wait(TimeDelta::days(60));
    clinic.run(DailyCheck).unwrap();
    clinic.measure(&reference[..3], 2);
    clinic.send_and_measure(3);
    assert!(!clinic.run(monthly()).unwrap().passed && clinic.state(model) == "suspended");
}

#[test]
fn the_daily_check_notices_a_changed_prediction() {
    let (mut clinic, model) = (Clinic::trained(""), TRAINED.models[0]);
    let reference = clinic.go_live(model);
    assert!(clinic.run(DailyCheck).unwrap().passed);
    let clinic = clinic.restart_with(&format!("{MACHINE}leaf_speed_mm_per_s = 20"));
    refused(clinic.check(DailyCheck), "cannot be checked");

    let clinic = clinic.restart_with(MACHINE);
    assert!(clinic.run(DailyCheck).unwrap().passed);
    std::fs::write(clinic.show(&reference[0]).stored_file, file(&reference[1])).unwrap();
    refused(
        clinic.check(DailyCheck),
        "no longer gets the same prediction",
    );
    assert_eq!(clinic.state(model), "suspended");
}

#[test]
fn the_scenario_table_shows_what_moving_to_another_machine_costs() {
    let mut clinic = Clinic::trained("[[machines]]\nname = 'Worn'\nprofile = 'truebeam'");
    (clinic.site.machine, clinic.site.errors.leaf_gap_mm) = ("Worn".into(), -1.2);
    clinic.send_and_measure(40);
    let evidence = clinic.evidence(TRAINED.models[0]);
    let mae = |from: &str, to: &str| {
        evidence
            .scenarios
            .iter()
            .find(|scenario| {
                scenario.trained_on.starts_with(from) && scenario.tested_on.starts_with(to)
            })
            .unwrap()
            .results[1]
            .as_ref()
            .unwrap()
            .errors
            .mae
    };
    assert!(
        evidence.scenarios.len() == 4
            && mae("TrueBeam1", "Worn") > 2.0 * mae("TrueBeam1", "TrueBeam1")
    );
    // Only the model's own machine testifies: its newest fifth, and three fifths of the rest.
    assert_eq!(evidence.witnesses.len(), 80 + 3 * 64);
}

#[test]
fn damaged_files_of_one_plan_do_not_keep_failed_results_from_counting() {
    let mut clinic = Clinic::live("");
    let plans = [(); 4].map(|()| clinic.new_plan(Some(Design::SIMPLE)));
    let ids = plans.each_ref().map(|plan| clinic.send(plan).id);
    let [lost, half_lost] = [0, 1].map(|index| clinic.show(&plans[index]).report.unwrap());
    for object in [lost.object, lost.assessment, half_lost.assessment] {
        std::fs::write(clinic.app.store.objects.path(object), "damaged").unwrap();
    }
    let failed = plans.iter().map(|plan| Entry {
        gpr: 70.0,
        ..clinic.entries(plan, 0).remove(1)
    });
    let news = words::news(&clinic.enter(failed.collect()).news).concat();
    assert!(
        news.contains(&format!(
            "The report of plan {} may no longer hold",
            ids[0].short()
        )),
        "{news}"
    );
    for plan in &plans[1..] {
        assert_eq!(outcome(&clinic.show(plan).assessment.unwrap()).0, "measure");
    }
    check_models(&clinic.app, clinic.now).unwrap();
}
