//! Ways to a false all-clear that run through the store: two linacs, replans, verification plans,
//! alerts and settings.

mod damage;
mod evidence;
mod succession;

use chrono::TimeDelta;
use psqa::app::Blob;
use psqa::app::admin::{follow_settings, follow_settings_for_a_command};
use psqa::app::alerts::Acknowledge;
use psqa::app::models::{
    MonthlyCheck, QaStatus, RecordEvent, Revalidate, ShowModel, Suspend, check_models,
};
use psqa::app::plans::{AssessFile, FetchObject, ImportPlans, ReviewPlan, Worklist};
use psqa::app::results::{AddMeasurements, Entered, ListMeasurements, Source, VoidMeasurement};
use psqa::domain::plan::PlanId;
use psqa::formats::sheets::Entry;
use psqa::learn::model::ModelId;
use psqa::learn::simulate::{Design, SimulatedPlan};
use psqa::qa::clearance::plan_state::PlanState;
use psqa::store::format::View;
use psqa::words;

use crate::support::clinic::{BY, Clinic, SECOND_MACHINE, TRAINED, file, is, outcome, refused};
use crate::support::peers::destination;
use crate::support::{MACHINE, eventually, patched};

/// The same plan under another UID, and then edited.
fn copy(plan: &SimulatedPlan, uid: u32, edit: impl FnOnce(&mut SimulatedPlan)) -> SimulatedPlan {
    let mut copy = SimulatedPlan {
        identity: plan.identity.clone(),
        plan: plan.plan.clone(),
        date: plan.date,
    };
    copy.identity.sop_instance_uid = format!("2.25.{uid}");
    edit(&mut copy);
    copy
}

impl Clinic {
    fn send_plain_plan(&mut self) -> SimulatedPlan {
        let plan = self.new_plan(Some(Design::SIMPLE));
        is(outcome(&self.send(&plan)), "low_risk", &[]);
        plan
    }

    /// At 3%/2mm. Gives its id and what followed.
    fn enter_rate(&mut self, plan: &SimulatedPlan, beam: &str, gpr: f64) -> (String, String) {
        self.wait(TimeDelta::seconds(1));
        let added = self.enter(vec![Entry {
            gpr,
            beam: beam.into(),
            ..self.entries(plan, 0).remove(1)
        }]);
        let Entered::New(record) = &added.outcomes[0] else {
            unreachable!()
        };
        (record.id.to_string(), words::news(&added.news).join("\n"))
    }

    fn void(&self, id: &str) -> String {
        let void = VoidMeasurement {
            id: id.into(),
            by: BY.into(),
            why: "Typo".into(),
            ..Default::default()
        };
        words::news(&self.run(void).unwrap()).join("\n")
    }

    fn now_says(&self, plan: &SimulatedPlan) -> (&'static str, Vec<String>) {
        outcome(&self.show(plan).assessment.unwrap())
    }

    fn probe_on(&mut self, machine: &str) -> (&'static str, Vec<String>) {
        self.site.machine = machine.into();
        self.probe()
    }

    fn open_alerts(&self) -> Vec<String> {
        self.run(QaStatus)
            .unwrap()
            .alerts
            .into_iter()
            .map(|alert| alert.kind)
            .collect()
    }

    fn to_measure(&self) -> Vec<PlanId> {
        self.run(Worklist {
            view: View::ToMeasure,
            ..Worklist::default()
        })
        .unwrap()
        .plans
        .iter()
        .map(|plan| plan.id)
        .collect()
    }

    fn last_page(&self, model: ModelId) -> String {
        let page = self
            .run(ShowModel(model.to_string()))
            .unwrap()
            .checks
            .last()
            .unwrap()
            .page
            .unwrap();
        String::from_utf8(self.run(FetchObject(page.report)).unwrap().0).unwrap()
    }
}

fn event() -> RecordEvent {
    RecordEvent {
        by: BY.into(),
        why: "Upgrade".into(),
        ..Default::default()
    }
}

#[test]
fn two_linacs_go_live_stop_and_are_replaced_one_by_one() {
    let mut clinic = Clinic::trained(SECOND_MACHINE);
    let [old, new] = [11, 12].map(|seed| clinic.add_model_for_two_linacs(seed));
    clinic.go_live(old);
    is(
        clinic.probe_on("TrueBeam2"),
        "measure",
        &["model_in_shadow"],
    );
    clinic.send_and_measure(20);
    clinic.activate(old, "Reviewed").unwrap();
    is(clinic.probe_on("TrueBeam2"), "low_risk", &[]);

    clinic
        .run(RecordEvent {
            machines: vec!["TrueBeam1".into()],
            ..event()
        })
        .unwrap();
    is(
        clinic.probe_on("TrueBeam1"),
        "measure",
        &["model_suspended"],
    );
    is(clinic.probe_on("TrueBeam2"), "low_risk", &[]);

    // A new model is no way around the repair.
    clinic.go_live(new);
    let (verdict, codes) = clinic.probe_on("TrueBeam1");
    assert!(verdict == "measure" && codes.contains(&"model_suspended".into()));
    let revalidate = || Revalidate {
        id: old.to_string(),
        by: BY.into(),
        why: "Reviewed".into(),
        ..Default::default()
    };
    refused(
        clinic.check(revalidate()),
        "on TrueBeam1: the revalidation is not complete: it has 0",
    );
    clinic.send_and_measure(20);
    clinic.check(revalidate()).unwrap();
    assert!(
        clinic
            .last_page(old)
            .contains("recorded an event for TrueBeam1: Upgrade")
    );
    for (machine, model) in [("TrueBeam1", old), ("TrueBeam2", new)] {
        clinic.site.machine = machine.into();
        let plan = clinic.send_plain_plan();
        assert!(
            clinic
                .assess(&plan)
                .charted_models()
                .map(|opinion| opinion.model)
                .eq([model])
        );
    }

    refused(
        clinic.run(RecordEvent {
            device: Some("SimAray".into()),
            ..event()
        }),
        "\"SimArray\"",
    );
    refused(
        clinic.run(RecordEvent {
            planning_system: Some("Eclipse".into()),
            ..event()
        }),
        "\"psqa simulator\"",
    );
    clinic
        .run(RecordEvent {
            device: Some("sim array".into()),
            ..event()
        })
        .unwrap();
    for machine in ["TrueBeam1", "TrueBeam2"] {
        assert_eq!(clinic.probe_on(machine).1[0], "model_suspended");
    }
}

#[test]
fn a_linac_added_as_an_alias_is_in_shadow_and_its_report_names_it() {
    let mut clinic = Clinic::live("").restart_with(&format!("{MACHINE}aliases = ['NewLinac']"));
    is(clinic.probe_on("NewLinac"), "measure", &["model_in_shadow"]);
    let plan = clinic.new_plan(None);
    clinic.send(&plan);
    assert!(
        psqa::formats::report::text::summary(&clinic.show(&plan).document().unwrap())
            .contains("on NewLinac (set up as TrueBeam1)")
    );
}

#[test]
fn an_earlier_model_is_not_put_back_on_a_linac_that_has_drifted() {
    let (mut clinic, [old, new]) = (Clinic::live(""), TRAINED.models);
    let reference = clinic.go_live(new);
    let rate = clinic.entries(&reference[0], 0)[1].gpr;
    clinic.enter_rate(&reference[0], "", rate - 2.5);
    refused(clinic.activate(old, "Trust me"), "has 0 newly measured");
    is(clinic.probe(), "measure", &["model_suspended"]);
}

#[test]
fn a_failed_monthly_check_suspends_and_leaves_its_page() {
    let (mut clinic, model) = (Clinic::trained(""), TRAINED.models[0]);
    let reference = clinic.go_live(model);
    clinic.measure(&reference[..3], 1);
    let plans = [(); 3].map(|()| clinic.send_plain_plan());
    for plan in &plans {
        clinic.enter_rate(plan, "", 88.0);
    }
    let monthly = MonthlyCheck {
        by: BY.into(),
        why: "Looks fine".into(),
        ..Default::default()
    };
    refused(clinic.check(monthly), "missed 3 of 3 failures");
    is(clinic.probe(), "measure", &["model_suspended"]);
    let page = clinic.last_page(model);
    assert!(
        [
            "TrueBeam1 fails",
            "Looks fine",
            "measured 88% at 3%/2mm",
            "Signature of Physicist"
        ]
        .iter()
        .all(|text| page.contains(text))
    );
}

#[test]
fn voiding_a_typo_ends_its_suspension_and_its_alert_but_not_the_next_failures() {
    let (mut clinic, model) = (Clinic::trained(""), TRAINED.models[0]);
    let reference = clinic.go_live(model);
    clinic
        .run(Acknowledge {
            ids: vec![],
            by: BY.into(),
            why: String::new(),
        })
        .unwrap();
    let (typo, _) = clinic.enter_rate(&reference[0], "", 9.8);
    assert!(
        clinic.state(model) == "suspended"
            && clinic.open_alerts().contains(&"model_suspended".into())
    );
    assert!(clinic.void(&typo).contains("it is live again") && clinic.open_alerts().is_empty());

    let plan = clinic.send_plain_plan();
    let (typo, _) = clinic.enter_rate(&plan, "", 9.8);
    assert_eq!(clinic.open_alerts(), ["missed_failure"]);
    clinic
        .run(Acknowledge {
            ids: vec![],
            by: BY.into(),
            why: String::new(),
        })
        .unwrap();
    clinic.void(&typo);
    assert!(
        clinic
            .enter_rate(&plan, "", 85.0)
            .1
            .contains("missed a failure")
    );
    assert_eq!(clinic.open_alerts(), ["missed_failure"]);
}

#[test]
fn a_good_result_during_a_suspension_leaves_the_report_and_ends_the_review() {
    let mut clinic = Clinic::live("");
    let plan = clinic.send_plain_plan();
    let suspend = |why: &str| Suspend {
        id: TRAINED.models[0].to_string(),
        by: BY.into(),
        why: why.into(),
        ..Default::default()
    };
    for why in ["First", "Second"] {
        clinic.run(suspend(why)).unwrap();
    }
    assert_eq!(
        clinic.run(QaStatus).unwrap().models[0]
            .model
            .suspension
            .as_ref()
            .unwrap()
            .why,
        "First"
    );
    clinic.enter_rate(&plan, "#1", 99.0);
    assert_eq!(
        (
            clinic.show(&plan).summary.state,
            clinic.show(&plan).summary.measured
        ),
        (PlanState::ToReview, false)
    );
    clinic.enter_rate(&plan, "#2", 99.0);
    assert_eq!(
        (
            clinic.show(&plan).summary.state,
            clinic.show(&plan).record.reports.len()
        ),
        (PlanState::Passed, 1)
    );
}

#[test]
fn a_sign_off_names_its_report_and_an_order_reaches_a_measured_plan() {
    let mut clinic = Clinic::live("");
    let plan = clinic.new_plan(Some(Design::COMPLEX));
    let id = clinic.send(&plan).id;
    let review = |orders_measurement, report| ReviewPlan {
        id: id.to_string(),
        orders_measurement,
        report,
        by: BY.into(),
        why: "Why".into(),
    };
    clinic.run(review(false, Some(1))).unwrap();
    assert_eq!(clinic.to_measure(), []);
    clinic.enter_rate(&plan, "", 97.0);
    for report in [1, 2] {
        clinic.run(review(true, None)).unwrap();
        refused(
            clinic.run(review(false, Some(report))),
            &format!("number {}, not {report}", report + 1),
        );
        assert!(clinic.to_measure() == [id] && !clinic.show(&plan).summary.signed_off);
    }
    clinic.enter_rate(&plan, "", 97.1);
    assert_eq!(clinic.to_measure(), []);
}

#[test]
fn a_failure_follows_its_arc_into_the_patients_other_plans() {
    let mut clinic = Clinic::live("");
    let (measured, fresh) = (
        clinic.send_plain_plan(),
        clinic.new_plan(Some(Design::SIMPLE)),
    );
    let keeping = |arc: usize| {
        let edit = |copy: &mut SimulatedPlan| {
            copy.identity.plan_label = format!("Keeps {arc}");
            copy.plan.groups[0].beams[1 - arc] = fresh.plan.groups[0].beams[1 - arc].clone();
        };
        (1..)
            .map(|uid| copy(&measured, 100 * arc as u32 + uid, edit))
            .find(|plan| !clinic.is_drawn(plan))
            .unwrap()
    };
    let [keeps_first, keeps_second] = [0, 1].map(keeping);
    is(outcome(&clinic.send(&keeps_first)), "low_risk", &[]);
    clinic.enter_rate(&measured, "#1", 78.0);
    is(
        clinic.now_says(&keeps_first),
        "measure",
        &["related_plan_failed"],
    );
    is(outcome(&clinic.send(&keeps_second)), "low_risk", &[]);
    let one_arc = copy(&measured, 999, |copy| copy.plan.groups[0].beams.truncate(1));
    is(
        outcome(&clinic.assess(&one_arc)),
        "not_assessed",
        &["out_of_scope", "related_plan_failed"],
    );

    // A whole plan's result marks all its beams, and a loosened limit does not end it.
    clinic.enter_rate(&measured, "", 85.0);
    is(
        clinic.now_says(&keeps_second),
        "measure",
        &["related_plan_failed"],
    );
    let clinic = clinic.restart_with(&format!(
        "{MACHINE}[[criteria]]\nname = '3/2'\naction_limit = 70"
    ));
    assert!(
        outcome(&clinic.assess(&keeps_second))
            .1
            .contains(&"related_plan_failed".into())
    );
}

#[test]
fn a_replan_replaces_the_earlier_report_and_keeps_its_draw() {
    let mut clinic = Clinic::live("");
    let (first, fresh) = (
        clinic.send_plain_plan(),
        clinic.new_plan(Some(Design::SIMPLE)),
    );
    let replan = |uid| copy(&first, uid, |copy| copy.plan = fresh.plan.clone());
    let would_be_drawn = (1..)
        .map(replan)
        .find(|plan| clinic.is_drawn(plan))
        .unwrap();
    clinic
        .run(ImportPlans {
            files: vec![Blob(file(&replan(9001)))],
            by: BY.into(),
        })
        .unwrap();
    clinic.send(&copy(&first, 9002, |copy| {
        copy.identity.verification = true
    }));
    assert!(!clinic.show(&first).summary.superseded);
    let second = clinic.send(&would_be_drawn);
    is(outcome(&second), "low_risk", &[]);
    let (old, new) = (clinic.show(&first), clinic.show(&would_be_drawn));
    assert_eq!(
        (old.summary.superseded, old.summary.replaced_by),
        (true, Some(second.id))
    );
    assert_eq!(
        new.report.unwrap().predecessors,
        [old.report.unwrap().issue]
    );

    let of_another_patient = |uid| copy(&fresh, uid, |_| {});
    let drawn = (1..)
        .map(of_another_patient)
        .find(|plan| clinic.is_drawn(plan))
        .unwrap();
    is(outcome(&clinic.send(&drawn)), "measure", &["random_sample"]);
    let renamed = |uid| copy(&drawn, uid, |copy| copy.identity.plan_label = "Copy".into());
    let escaping = (1..)
        .map(renamed)
        .find(|plan| !clinic.is_drawn(plan))
        .unwrap();
    is(
        outcome(&clinic.send(&escaping)),
        "measure",
        &["random_sample"],
    );
}

#[test]
fn a_verification_plans_result_reaches_the_plan_that_it_verifies() {
    let mut clinic = Clinic::live("");
    type Edit = fn(&mut SimulatedPlan);
    let rows: [(Edit, &str, Option<i32>); 4] = [
        (|_| {}, "", None),
        (
            |plan| plan.identity.patient_id = "PHANTOM".into(),
            "#2",
            Some(2),
        ),
        (|plan| plan.identity.verified_plans.clear(), "", None),
        // One plan for each field, each numbered from 1.
        (
            |plan| {
                plan.plan.groups[0].beams.remove(0);
                plan.plan.groups[0].beams[0].number = 1
            },
            "",
            Some(2),
        ),
    ];
    for (uid, (edit, beam, expected_beam)) in (1..).zip(rows) {
        let clinical = clinic.new_plan(Some(Design::SIMPLE));
        let id = clinic.send(&clinical).id;
        let verification = copy(&clinical, uid, |copy| {
            copy.identity.verification = true;
            copy.identity.verified_plans = vec![clinical.identity.sop_instance_uid.clone()];
            copy.identity.plan_label = "QA".into();
            edit(copy);
        });
        clinic.send(&verification);
        let entry = Entry {
            psqa_id: String::new(),
            patient_id: verification.identity.patient_id.clone(),
            plan_label: "QA".into(),
            beam: beam.into(),
            gpr: 71.0,
            ..clinic.entries(&clinical, 0).remove(1)
        };
        let added = clinic
            .run(AddMeasurements {
                entries: vec![entry],
                dry_run: false,
                by: BY.into(),
                source: Source::Simulated,
            })
            .unwrap();
        let Entered::New(record) = &added.outcomes[0] else {
            panic!("{added:?}")
        };
        assert_eq!(
            (record.measurement.plan, record.measurement.subject.into()),
            (id, expected_beam)
        );
        assert_eq!(clinic.show(&clinical).summary.state, PlanState::Failed);
        assert!(
            clinic.now_says(&clinical).0 == "measure"
                && words::news(&added.news)
                    .concat()
                    .contains("missed a failure")
        );
    }
}

#[test]
fn a_failure_of_a_cleared_plan_is_taken_whatever_date_it_bears() {
    let mut clinic = Clinic::live("");
    for days in [-400, 400] {
        let plan = clinic.send_plain_plan();
        let date = clinic.now.naive_local() + TimeDelta::days(days);
        let added = clinic.enter(vec![Entry {
            gpr: 80.0,
            date,
            ..clinic.entries(&plan, 0).remove(1)
        }]);
        assert!(
            words::news(&added.news)
                .concat()
                .contains("missed a failure")
        );
    }
}

#[test]
fn what_training_lacked_or_is_never_cleared_is_measured() {
    let mut clinic = Clinic::live("");
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    let paused = copy(&plan, 1, |copy| {
        let points = &mut copy.plan.groups[0].beams[0].control_points;
        points[11].gantry_deg = points[10].gantry_deg;
    });
    let rejected = patched(&file(&plan), "UNAPPROVED", "REJECTED  ");
    // The couch's angle at the first control point, in implicit VR.
    let mut couch_turned = file(&plan);
    let place = couch_turned
        .windows(10)
        .position(|window| window == b"\x0A\x30\x22\x01\x02\0\0\x000 ")
        .unwrap();
    couch_turned[place + 8..][..2].copy_from_slice(b"90");
    for (file, code, words) in [
        (file(&paused), "out_of_scope", "a gantry that pauses"),
        (couch_turned, "out_of_scope", "a couch angle other than 0°"),
        (rejected, "never_cleared", "rejected"),
    ] {
        let reasons = clinic.run(AssessFile(Blob(file))).unwrap().reasons;
        assert!(
            reasons[0].code.as_str() == code && reasons[0].text.contains(words),
            "{reasons:?}"
        );
    }
}

#[test]
fn no_plan_is_cleared_with_a_lower_bound_under_its_action_limit() {
    let mut clinic = Clinic::live("");
    let mut stopped_by_the_bound_alone = 0;
    for _ in 0..150 {
        let plan = clinic.new_plan(None);
        let assessment = clinic.assess(&plan);
        let has_failing_bound = assessment
            .predictions
            .iter()
            .any(|own| own.lower < own.action_limit.0);
        assert!(!has_failing_bound || outcome(&assessment).0 == "measure");
        stopped_by_the_bound_alone +=
            usize::from(outcome(&assessment).1.contains(&"lower_bound_fails".into()));
    }
    assert!(stopped_by_the_bound_alone > 0);
}

const RULE: &str = "[[always_measure]]\nname = 'Simple'\nlabel_contains = ['simple']\n";

#[test]
fn tighter_settings_reach_the_plans_that_were_just_cleared() {
    let mut clinic = Clinic::live("");
    let long_ago = clinic.send_plain_plan();
    clinic.wait(TimeDelta::days(15));
    let just_now = clinic.send_plain_plan();
    let clinic = clinic.restart_with(&format!("{MACHINE}{RULE}[qa]\nsample_share = 0"));
    check_models(&clinic.app, clinic.now).unwrap();
    is(clinic.now_says(&long_ago), "low_risk", &[]);
    is(
        clinic.now_says(&just_now),
        "measure",
        &["sample_too_small", "always_measure"],
    );
    assert!(
        clinic
            .open_alerts()
            .contains(&"settings_stop_clearing".into())
    );
}

#[test]
fn a_command_does_not_make_the_node_take_a_half_saved_settings_file() {
    let clinic = Clinic::trained(&format!("{RULE}{}", destination("pacs", 9)));
    let whole = clinic.install.read("psqa.toml");
    let in_force = || {
        (
            clinic.app.settings().clinic.always_measure.len(),
            clinic.app.settings().destinations.len(),
        )
    };
    for end in [whole.find("[[always_measure]]").unwrap(), 0] {
        clinic.install.write("psqa.toml", &whole[..end]);
        follow_settings_for_a_command(&clinic.app, clinic.now).unwrap();
        assert_eq!(in_force(), (1, 1));
    }
    clinic
        .install
        .write("psqa.toml", whole.replace(RULE, &format!("{RULE}{RULE}")));
    follow_settings_for_a_command(&clinic.app, clinic.now).unwrap();
    assert_eq!(in_force(), (2, 1));
    // The last entries can still be deleted on purpose.
    clinic.install.write(
        "psqa.toml",
        &whole[..whole.find("[[destinations]]").unwrap()],
    );
    eventually("the shorter file", || {
        follow_settings(&clinic.app, clinic.now)
            .ok()
            .filter(|()| in_force() == (1, 0))
    });
}

#[test]
fn the_example_rules_measure_a_high_dose_whatever_its_label() {
    let examples = psqa::system::settings::ANNOTATED
        .split("#[[always_measure]]")
        .skip(1);
    let rules: String = examples
        .map(|rule| {
            format!(
                "[[always_measure]]{}\n",
                rule.split("\n\n").next().unwrap().replace("\n#", "\n")
            )
        })
        .collect();
    let mut clinic = Clinic::live(&rules);
    let mut plan = clinic.send_plain_plan();
    plan.plan.groups[0].dose_per_fraction_gy = Some(8.0);
    assert!(
        outcome(&clinic.assess(&plan))
            .1
            .contains(&"always_measure".into())
    );
}

#[test]
fn page_one_of_commissioning_tells_of_voids_events_and_earlier_attempts() {
    let (clinic, model) = (Clinic::trained(""), TRAINED.models[0]);
    assert!(!clinic.commission(clinic.train(psqa::learn::model::Kind::Median, 1)));
    let before = clinic.evidence(model);
    let machine = &before.machines()[0];
    assert!((machine.saving - 0.9 * machine.cleared as f64 / machine.plans as f64).abs() < 1e-9);

    // Eight plans that it had cleared now fail, and the failures are then voided.
    let cleared = before.witnesses.iter().filter(|witness| {
        witness.source == psqa::qa::commissioning::Source::HeldOut && !witness.testimony.flagged
    });
    let mut failures = Vec::new();
    for witness in cleared.take(8) {
        let results = clinic
            .run(ListMeasurements {
                plan: Some(witness.plan.to_string()),
            })
            .unwrap();
        let (result, measurement) = (&results[1].record, &results[1].record.measurement);
        clinic.void(&result.id.to_string());
        let entry = Entry {
            psqa_id: witness.plan.to_string(),
            date: measurement.date,
            tolerance: measurement.criterion.tolerance,
            gpr: 60.0,
            ..clinic
                .entries(&clinic.site.plan(0, measurement.date.date()), 0)
                .remove(0)
        };
        let Entered::New(record) = clinic.enter(vec![entry]).outcomes.remove(0) else {
            unreachable!()
        };
        failures.push(record.id.to_string());
    }
    assert!(!clinic.commission(model));
    for id in &failures {
        clinic.void(id);
    }
    clinic
        .run(RecordEvent {
            machines: vec!["TrueBeam1".into()],
            ..event()
        })
        .unwrap();
    assert!(!clinic.commission(model));
    let page = clinic
        .run(ShowModel(model.to_string()))
        .unwrap()
        .model
        .commissioning
        .unwrap()
        .page;
    let html = String::from_utf8(clinic.run(FetchObject(page.report)).unwrap().0).unwrap();
    let first_page = html.split("Model, data and split").next().unwrap();
    for text in [
        "16 results were voided (typing error: 16)",
        "With the voided failures",
        "recorded by Physicist: Upgrade",
        "Upper bound",
    ] {
        assert!(first_page.contains(text), "{text}");
    }
    assert_eq!(first_page.matches("fell short on").count(), 2);
}
