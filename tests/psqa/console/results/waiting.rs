//! Settling the results that wait.

use std::fs;

use super::{Console, HEADER, Tab, WEB, with_history};
use crate::importer::{stored, with_plans};
use crate::support::{eventually, id};

const PAGE: &str = "/results/waiting";
const FORM: &str = "value=\"assign\"";
const ASSIGN: (&str, &str) = ("do", "assign");

fn import(console: &Console, rows: &str) {
    console.install.write("qa.csv", format!("{HEADER}{rows}"));
    console.install.run("measurements import qa.csv");
}

fn prostate(console: &Console) -> String {
    id(&console.install.list("plans list --search Prostate")[0]).into()
}

#[test]
fn a_row_is_mended_in_place_and_another_patients_plan_is_confirmed() {
    let (console, http) = with_history();
    import(&console, "132,Prostate,03/04/2024 09:30,,3/2,84\n");
    let plan = prostate(&console);
    let tab = Tab::open(&http, PAGE);
    tab.says("1 result is waiting, and it may be a failure")
        .says("could be day or month first. Fill in “Date”.")
        .says("Another patient, with a similar id");

    let tab = tab.send(FORM, &[("dose_threshold", "20%"), ("gpr", "845"), ASSIGN]);
    tab.says("choose its plan")
        .says("Date: fill it in")
        .says("QA device: fill it in")
        .says("845 is not between 0 and 100");
    let typed = [
        ("plan", plan.as_str()),
        ("gpr", "84"),
        ("date", "2024-04-03"),
        ("device", "EPID"),
        ASSIGN,
    ];
    let question = tab.send(FORM, &typed);
    question.says("That is another patient");
    assert!(stored(&console.install).is_empty());
    assert!(question.confirm().says("No result is waiting").is_warning());
    assert_eq!(
        stored(&console.install),
        ["1.2.0 null 2024-04-03T00:00:00 EPID 3%/2mm global 20.0 84.0"]
    );
    tab.send(FORM, &typed).says("waits no more");
}

#[test]
fn a_search_offers_plans_and_keeps_what_was_typed() {
    let (console, http) = with_history();
    import(&console, "9999,Boost,2024-02-13 09:30,A,3/2,97\n");
    let plan = prostate(&console);
    let tab = Tab::open(&http, PAGE);
    assert!(
        !tab.says("No stored plan looks like it")
            .html
            .contains(&plan)
    );

    let tab = tab.send(
        FORM,
        &[("find", "prost"), ("beam", "Arc 2"), ("do", "search")],
    );
    assert!(tab.says("Found by the search").html.contains(&plan));
    tab.send(FORM, &[("plan", &plan), ASSIGN]).confirm();
    assert_eq!(
        stored(&console.install),
        ["1.2.0 2 2024-02-13T09:30:00 A 3%/2mm global 10.0 97.0"]
    );
}

#[test]
fn discarding_is_confirmed_and_takes_only_what_was_shown() {
    let (console, http) = with_history();
    import(
        &console,
        "1,Test,2024-02-13,A,3/2,50\n2,Test,2024-02-14,A,3/2,99\n",
    );
    let waiting = |options: &str| {
        console
            .install
            .list(&format!("measurements waiting {options}"))
    };
    let question = Tab::open(&http, "/results/waiting?search=test").send("discard-all", &[]);
    question
        .says("Discard 2 waiting results?")
        .says("1 possible failure");

    import(
        &console,
        "3,Test,2024-02-15,A,3/2,98\n4,Lung,2024-02-16,A,3/2,98\n",
    );
    let question = question.confirm();
    question.says("Discard 3 waiting results?");
    assert_eq!(waiting("").len(), 4);
    assert_eq!(waiting("--from 2024-02-14 --to 2024-02-15").len(), 2);
    question.confirm().says("Discarded 3 waiting results.");

    let question = Tab::open(&http, PAGE).send(FORM, &[("do", "discard")]);
    assert_eq!(waiting("").len(), 1);
    question.confirm().says("No result is waiting");
}

#[test]
fn the_downloaded_sheet_is_mended_and_takes_the_place_of_its_rows() {
    let (console, http) = with_history();
    import(
        &console,
        "123,Prostata,2024-02-13,A,3/2,97\n123,Prostata,2024-02-14,A,3/2,98\n",
    );
    let sheet = http.get("/results/waiting/problems.csv").body;
    let mended = sheet.replace(",Prostata,", ",Prostate,");
    let tab = Tab::upload(&http, &[("waiting.problems.csv", mended.as_bytes())]);
    tab.send("id=\"check\"", &[("do", "import")])
        .says("Imported 2 results.");
    Tab::open(&http, PAGE).says("No result is waiting");

    let listed = |options: &str| {
        console
            .install
            .list(&format!("measurements list {options}"))
    };
    assert_eq!(listed("--from 2024-02-14")[0]["gpr"], 98.0);
    assert_eq!(listed("--to 2024-02-13").len(), 1);
}

#[test]
fn a_viewer_sees_the_files_that_an_inbox_cannot_import() {
    let inbox = "[[inboxes]]\nkind = 'results'\npath = 'inbox'\npoll_s = 0.1\n";
    let install = with_plans(&format!("{WEB}{inbox}"));
    fs::create_dir(install.path("inbox")).unwrap();
    install.write(
        "inbox/May.csv",
        "MRN,Plan,Date,GPR\n123,Prostate,2024-02-13,97\n",
    );
    let console = Console::start(install);
    import(&console, "1,Test,2024-02-13,A,3/2,99\n");

    let viewer = console.as_role("viewer");
    let tab = eventually("the file to be named", || {
        Some(Tab::open(&viewer, PAGE)).filter(|tab| tab.text().contains("May.csv"))
    });
    tab.says("give the inbox its “QA device”")
        .says("give the inbox its “Criterion”")
        .says("1 · Test · 99% at 3%/2mm");
    assert!(!tab.html.contains(FORM));
}

#[test]
fn a_plan_that_is_newer_than_the_result_is_offered_last_and_asked_about() {
    let (console, http) = with_history();
    import(&console, "77,Lunge,2024-02-28,A,3/2,97\n");
    let tab = Tab::open(&http, PAGE);
    let text = tab.says("made 2024-01-15").text();
    assert!(text.find("made 2024-01-15") < text.find("made 2024-03-01"));

    let plans = console.install.list("plans list");
    let newer = plans
        .iter()
        .find(|plan| plan["sop_instance_uid"] == "1.2.2");
    tab.send(FORM, &[("plan", id(newer.unwrap())), ASSIGN])
        .says("made on 2024-03-01, after the measurement");
}
