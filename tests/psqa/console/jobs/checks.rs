//! Going live, the monthly check, revalidation, and stopping a model.

use chrono::TimeDelta;
use psqa::app::control;
use psqa::app::models::{PreviewCheck, RecordEvent, Suspend};
use psqa::app::results::{AddMeasurements, Source};
use psqa::domain::plan::PlanId;
use psqa::formats::dicom::rtplan;
use psqa::formats::sheets::Entry;
use psqa::learn::simulate::SimulatedPlan;
use psqa::qa::clearance::CheckKind;
use psqa::system::clock;
use psqa::system::settings::Settings;

use super::{Page, console_of};
use crate::console::Console;
use crate::support::clinic::{BY, Clinic, TRAINED, file};

/// Its clock is an hour behind the node's.
fn clinic_in_shadow() -> Clinic {
    let clinic = Clinic {
        now: clock::now() - TimeDelta::hours(1),
        ..Clinic::trained("")
    };
    assert!(clinic.commission(TRAINED.models[0]));
    clinic.put_in_shadow(TRAINED.models[0]).unwrap();
    clinic
}

fn model_path(page: &str) -> String {
    format!("/models/{}{page}", TRAINED.models[0])
}

fn id_of(plan: &SimulatedPlan) -> PlanId {
    rtplan::read(&file(plan)).id
}

fn send_new(clinic: &mut Clinic) -> SimulatedPlan {
    let plan = clinic.new_plan(None);
    clinic.send(&plan);
    plan
}

fn enter(console: &Console, entries: Vec<Entry>) {
    let settings = Settings::load(&console.install.path("psqa.toml")).unwrap();
    let add = AddMeasurements {
        entries,
        dry_run: false,
        by: BY.into(),
        source: Source::Simulated,
    };
    control::call(&settings, add).unwrap();
}

fn state(console: &Console) -> String {
    let model = console
        .install
        .json(&format!("models show {}", TRAINED.models[0]));
    model["state"].as_str().unwrap().into()
}

#[test]
fn only_plans_that_would_count_are_offered_for_measuring() {
    let mut clinic = clinic_in_shadow();
    let offered = |clinic: &Clinic| {
        let id = TRAINED.models[0].to_string();
        let mut preview = clinic
            .run(PreviewCheck {
                id,
                kind: CheckKind::EndToEnd,
            })
            .unwrap();
        let plans = preview.machines.remove(0).new_plans_to_measure.into_iter();
        Vec::from_iter(plans.map(|it| (it.plan, it.is_partly_measured)))
    };
    let [unmeasured, measured, on_other_device, dated_too_early] =
        [(); 4].map(|()| send_new(&mut clinic));
    let mut copy = clinic.site.plan(clinic.next_plan - 2, measured.date);
    copy.identity.sop_instance_uid = "2.25.1".into();
    copy.identity.plan_label = "Copy".into();
    clinic.send(&copy);

    clinic.measure(&[measured], 0);
    let mut entries = clinic.entries(&on_other_device, 0);
    entries
        .iter_mut()
        .for_each(|entry| entry.device = "Other".into());
    clinic.enter(entries);
    let mut entries = clinic.entries(&dated_too_early, 0);
    entries
        .iter_mut()
        .for_each(|entry| entry.date -= TimeDelta::days(3));
    clinic.enter(entries);
    assert_eq!(
        offered(&clinic),
        [(id_of(&on_other_device), true), (id_of(&unmeasured), false)]
    );

    let event = RecordEvent {
        machines: vec!["TrueBeam1".into()],
        by: BY.into(),
        why: "New leaf gap".into(),
        ..RecordEvent::default()
    };
    clinic.run(event).unwrap();
    let later = send_new(&mut clinic);
    assert_eq!(offered(&clinic), [(id_of(&later), false)]);
}

#[test]
fn going_live_names_the_last_plan_to_measure_and_refuses_a_stale_page() {
    let mut clinic = clinic_in_shadow();
    clinic.send_and_measure(19);
    let last = send_new(&mut clinic);
    let results = clinic.entries(&last, 0);
    let console = console_of(clinic);
    let physicist = console.as_role("physicist");
    let reason = [("why", "Reviewed")];

    let early = Page::open(&physicist, &model_path("/go-live"));
    early
        .says("19 of 20 new plans")
        .says("1 more new plan")
        .says(&last.identity.patient_id);
    assert!(early.html.contains(&format!("/plans/{}", id_of(&last))));
    early
        .send("Go live", &reason)
        .says("Not done: the check is not complete");

    enter(&console, results);
    let fresh = early.send("Go live", &reason);
    fresh
        .says("this changed after you opened the page")
        .says("20 of 20");
    assert!(fresh.html.contains(r#"value="Reviewed""#));
    let question = fresh.send("Go live", &reason);
    question.says("The model starts to clear plans on TrueBeam1");
    assert_eq!(state(&console), "shadow");

    question
        .confirm()
        .says("Live on TrueBeam1")
        .says("nothing is due");
    assert_eq!(state(&console), "live");
    question
        .confirm()
        .says("Not done")
        .says("It is live already");
    assert!(
        physicist
            .get(&model_path("/check.pdf?number=1"))
            .body
            .starts_with("%PDF")
    );
    Page::open(&physicist, "/setup").says("Go live Done");
}

#[test]
fn the_monthly_check_passes_and_a_suspension_and_an_event_are_confirmed() {
    let mut clinic = clinic_in_shadow();
    let reference = clinic.send_and_measure(20);
    clinic.activate(TRAINED.models[0], "Reviewed").unwrap();
    clinic.send_and_measure(3);
    clinic.measure(&reference[..2], 0);
    let third_repeat = clinic.entries(&reference[2], 0);
    let console = console_of(clinic);
    let physicist = console.as_role("physicist");

    let monthly = Page::open(&physicist, &model_path("/monthly"));
    monthly
        .says("2 of 3 reference plans")
        .says("3 of 3 new plans");
    let (_, list) = monthly.html.split_once("id=\"reference-plans\"").unwrap();
    let (list, _) = list.split_once("</ul>").unwrap();
    let is_listed = |plan| list.contains(&id_of(plan).to_string());
    assert!(!reference[..2].iter().any(is_listed) && reference[2..].iter().all(is_listed));

    let before_the_check = Page::open(&physicist, &model_path(""));
    enter(&console, third_repeat);
    let question = monthly
        .again()
        .send("Pass the monthly check", &[("why", "Reviewed")]);
    question.confirm().says("the monthly check passes");
    Page::open(&physicist, "/models")
        .says("Nothing is due")
        .send("daily check", &[])
        .says("all 20 reference plans");

    let doubt = [("why", "Odd output")];
    before_the_check
        .send("Run in shadow", &[])
        .says("this changed after you opened the page");
    let model = before_the_check.again();
    model
        .send("Run in shadow", &[])
        .says("It is live there now");
    model
        .send("/suspend", &[("why", " ")])
        .says("Not done: give a reason");
    let question = model.send("/suspend", &doubt);
    assert_eq!(state(&console), "live");
    question
        .confirm()
        .says("Suspended on TrueBeam1")
        .says("Odd output");
    Page::open(&physicist, "/models").says("A model is suspended");
    Page::open(&physicist, &model_path("/revalidate"))
        .says("0 of 20 new plans")
        .says("Send 20 more plans");

    let event = Page::open(&physicist, "/qa/event");
    event
        .send("Record it", &doubt)
        .says("Not done: name the machine");
    let repair = [("machine", "TrueBeam1"), ("why", "New leaf gap")];
    let question = event.send("Record it", &repair);
    question.says("will be suspended on TrueBeam1");
    question
        .confirm()
        .says("The event is recorded for TrueBeam1");
    question
        .confirm()
        .says("this changed after you opened the page");
    let audit = console.install.list("audit");
    assert_eq!(
        audit
            .iter()
            .filter(|entry| entry["action"] == "event")
            .count(),
        1
    );
}

#[test]
fn a_revalidation_lifts_a_suspension_once_it_is_confirmed() {
    let mut clinic = clinic_in_shadow();
    clinic.send_and_measure(20);
    clinic.activate(TRAINED.models[0], "Reviewed").unwrap();
    let suspend = Suspend {
        id: TRAINED.models[0].to_string(),
        by: BY.into(),
        why: "Odd output".into(),
        ..Suspend::default()
    };
    clinic.run(suspend).unwrap();
    clinic.send_and_measure(20);
    let console = console_of(clinic);

    let viewer = console.as_role("viewer");
    assert!(
        !Page::open(&viewer, &model_path("/revalidate"))
            .html
            .contains("id=\"judge\"")
    );
    let physicist = console.as_role("physicist");
    let page = Page::open(&physicist, &model_path("/revalidate"));
    let question = page.send("Revalidate", &[("why", "Reviewed")]);
    question.says("The suspension is lifted");
    assert_eq!(state(&console), "suspended");
    question.confirm().says("Live on TrueBeam1");
}
