//! Typing, voiding and restoring results on a plan's page, and being warned of what follows.

use chrono::TimeDelta;
use psqa::formats::dicom::rtplan;
use psqa::learn::simulate::{Design, SimulatedPlan};
use psqa::system::clock;

use super::{Console, HEADER, Tab, WEB, with_history};
use crate::importer::stored;
use crate::support::clinic::{Clinic, TRAINED, file};
use crate::support::id;

const ENTRY: &str = "Save results";
const VOID: &str = "Void this result";
const RESTORE: &str = "Restore this result";
const LOOSE: &str = "gpr||3%/3mm|global|10";
const USUAL: &str = "gpr||3%/2mm|global|10";
const OF_A_BEAM: &str = "gpr|#2|3%/2mm|global|10";

fn page_of_prostate(console: &Console) -> String {
    let plans = console.install.list("plans list --search Prostate");
    format!("/plans/{}", id(&plans[0]))
}

#[test]
fn a_wrong_rate_keeps_the_others_and_only_new_ones_are_counted() {
    let (console, http) = with_history();
    let page = page_of_prostate(&console);
    let typed = [
        (LOOSE, "99,1"),
        (USUAL, "975"),
        (OF_A_BEAM, "93 %"),
        ("other_gpr", "91"),
        ("criterion", "2/1"),
        ("dose_threshold", "0.1"),
        ("device", "ArcCHECK"),
        ("date", "2024-02-13"),
    ];
    let tab = Tab::open(&http, &page).send(ENTRY, &typed);
    tab.says("3%/2mm: a passing rate of 975")
        .says("could mean 10% or 0.1%");
    for (name, value) in typed {
        assert_eq!(tab.value(ENTRY, name), value);
    }
    assert!(stored(&console.install).is_empty());

    let saved = tab.send(ENTRY, &[(USUAL, "97.5"), ("dose_threshold", "10%")]);
    saved
        .says("Saved 4 results.")
        .says("93% Under tolerance Action 90, tolerance 95");
    let stale = tab.send(ENTRY, &[(USUAL, "96"), ("dose_threshold", "10")]);
    stale.says("changed after you opened the page");
    assert_eq!(stale.value(ENTRY, USUAL), "96");

    let again = [(LOOSE, "99.1"), (USUAL, "97.5"), ("date", "2024-02-13")];
    saved.send(ENTRY, &again).says("Nothing is new");
    assert_eq!(stored(&console.install).len(), 4);
}

#[test]
fn a_void_result_loses_its_badge_and_its_device_and_can_be_restored() {
    let (console, http) = with_history();
    let tab = Tab::open(&http, &page_of_prostate(&console));
    let failed = tab.send(ENTRY, &[(USUAL, "79"), ("device", "ArcChek")]);
    assert!(failed.says("79% Failed").is_warning());
    assert_eq!(failed.value(ENTRY, "device"), "ArcChek");

    let void = failed.send(VOID, &[("why", "Misspelt")]);
    assert!(!void.says("79% void").text().contains("79% Failed"));
    assert_eq!(void.value(ENTRY, "device"), "");
    failed.send(VOID, &[("why", "Again")]).says("Not done");
    void.send(RESTORE, &[("why", "It was right")])
        .says("The result counts again.")
        .says("79% Failed");
}

fn page_of(plan: &SimulatedPlan) -> String {
    format!("/plans/{}", rtplan::read(&file(plan)).id)
}

#[test]
fn what_withdraws_a_report_or_suspends_a_model_is_foreseen_and_then_is_no_plain_success() {
    let mut clinic = Clinic::trained(WEB);
    clinic.now = clock::now() - TimeDelta::minutes(10);
    let reference = clinic.go_live(TRAINED.models[0]);
    let cleared = clinic.new_plan(Some(Design::SIMPLE));
    clinic.send(&cleared);
    drop(clinic.app);
    let console = Console::start(clinic.install);
    let (install, http) = (&console.install, console.as_role("physicist"));
    let all_that_is_stored = || {
        let lists = ["measurements list", "plans list --limit 30", "models list"];
        lists.map(|list| install.json(list))
    };
    let before = all_that_is_stored();

    // A reference plan that is far off suspends the model, and a cleared plan fails.
    let mut sheet = HEADER.to_string();
    for plan in [&reference[0], &cleared] {
        let (patient, label) = (&plan.identity.patient_id, &plan.identity.plan_label);
        sheet += &format!(
            "{patient},{label},{},SimArray,3/2,70\n",
            clock::now().date_naive()
        );
    }
    Tab::upload(&http, &[("qa.csv", sheet.as_bytes())])
        .says("low-risk report")
        .says("will be withdrawn")
        .says("on TrueBeam1 will be suspended");

    let question = Tab::open(&http, &page_of(&cleared)).send(ENTRY, &[(USUAL, "79")]);
    question.says("1 low-risk report will be withdrawn");
    let back = question.send("go-back", &[("confirmed", "no")]);
    assert_eq!(back.value(ENTRY, USUAL), "79");
    assert_eq!(all_that_is_stored(), before);
    assert!(!install.read("node.log").contains("missed a failure"));

    let done = question.confirm();
    assert!(
        done.says("That has withdrawn 1 low-risk report")
            .is_warning()
    );
    assert!(install.read("node.log").contains("missed a failure"));

    let tab = Tab::open(&http, &page_of(&reference[0]));
    let question = tab.send(ENTRY, &[(USUAL, "9.8")]);
    let done = question.says("on TrueBeam1 will be suspended").confirm();
    assert!(done.says("suspended 1 model").is_warning());
    let results = install.list("measurements list");
    let typo = id(results.iter().find(|result| result["gpr"] == 9.8).unwrap());
    let question = done.send(typo, &[("why", "Typo")]);
    let done = question.says("will clear plans again").confirm();
    done.send(RESTORE, &[("why", "Right after all")])
        .says("on TrueBeam1 will be suspended");
}
