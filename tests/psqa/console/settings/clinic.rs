//! A physicist's work: machines, criteria and rules.

use chrono::TimeDelta;
use psqa::learn::simulate::Design;
use psqa::system::clock;

use super::super::{Console, WEB, plan};
use super::{agreement_in, assert_says, confirm, rows, submit};
use crate::support::Install;
use crate::support::clinic::{Clinic, TRAINED};

#[test]
fn a_machine_that_plans_name_is_offered_and_keeps_a_name_that_is_in_use() {
    let console = Console::start(Install::new(WEB));
    let physicist = console.as_role("physicist");
    let id = console.send(&plan("P-1", "Prostate"));
    let offer = physicist.get("/settings/machines").body;
    assert_says(&offer, "name=\"name\" value=\"TrueBeam1\"");
    assert_says(&offer, &format!("/plans/{id}"));

    let machine = [("name", "TrueBeam1"), ("profile", "truebeam")];
    assert!(!submit(&physicist, "machines/edit", &machine).contains("the settings lack"));
    assert_says(&submit(&physicist, "machines/edit", &machine), "already");

    submit(
        &physicist,
        "rules/edit",
        &[("name", "All"), ("machines", "TrueBeam1")],
    );
    let row = rows(&physicist, "machines").remove(0);
    let rename = |aliases| {
        let fields = [
            ("row", &*row),
            ("name", "TB1"),
            ("profile", "truebeam"),
            ("aliases", aliases),
        ];
        submit(&physicist, "machines/edit", &fields)
    };
    assert_says(
        &rename(""),
        "the rule &quot;All&quot; names the machine TrueBeam1",
    );
    assert_says(&rename("truebeam1"), "Saved the machine TB1");
}

#[test]
fn the_usual_criteria_stay_when_one_is_added_and_the_last_cannot_go() {
    let console = Console::start(Install::new(WEB));
    let physicist = console.as_role("physicist");
    let add = |limit| {
        let fields = [("name", "3%/1mm"), ("action_limit", limit)];
        submit(&physicist, "criteria/edit", &fields)
    };
    assert_says(&add("0,9"), "“Action limit” must be a percentage");
    assert_says(&add("87,5 %"), "4 criteria");

    let first = || rows(&physicist, "criteria").remove(0);
    for _ in 0..3 {
        confirm(&physicist, "criteria/remove", &[("row", &first())]);
    }
    let refused = submit(&physicist, "criteria/remove", &[("row", &first())]);
    assert_says(&refused, "the last criterion");
    assert_says(&refused, "87.5%");
}

#[test]
fn a_physicist_is_told_first_which_model_stops_and_which_reports_are_withdrawn() {
    let mut clinic = Clinic::trained(WEB);
    clinic.now = clock::now() - TimeDelta::hours(1);
    clinic.go_live(TRAINED.models[0]);
    let simple = clinic.new_plan(Some(Design::SIMPLE));
    let cleared = clinic.send(&simple).id.to_string();
    drop(clinic.app);
    let console = Console::start(clinic.install);
    let physicist = console.as_role("physicist");
    let verdict = || console.install.json(&format!("plans show {cleared}"))["verdict"].clone();
    let before = console.install.read("psqa.toml");

    let row = rows(&physicist, "machines").remove(0);
    let retyped = [("row", &*row), ("name", "TrueBeam1"), ("profile", "clinac")];
    let question = submit(&physicist, "machines/edit", &retyped);
    assert_says(&question, "on TrueBeam1 will be suspended");

    // Agreeing to one change does not agree to another.
    let rule = [("name", "Simple"), ("label_contains", "simple")];
    let agreement = agreement_in(&question);
    let question = submit(
        &physicist,
        "rules/edit",
        &[&rule[..], &[("confirmed", &agreement)]].concat(),
    );
    assert_says(&question, "1 low-risk report will be withdrawn");
    assert_says(&question, &format!("/plans/{cleared}"));
    assert_eq!(console.install.read("psqa.toml"), before);
    assert_eq!(verdict(), "low_risk");

    let (_, outcome) = confirm(&physicist, "rules/edit", &rule);
    assert_says(&outcome, "withdrawn 1 low-risk report");
    assert_eq!(verdict(), "measure");
}
