//! Uploading sheets and reports.

use super::{HEADER, Tab, log_in, with_history};
use crate::importer::reports::delta4;
use crate::importer::stored;
use crate::need;
use crate::support::web::Browser;
use crate::support::{eventually, id, peers, run, text};

const FORM: &str = "id=\"check\"";
const IMPORT: (&str, &str) = ("do", "import");

#[test]
fn all_that_is_missing_is_asked_at_once_and_a_mistake_loses_nothing() {
    let (console, http) = with_history();
    let sheet = "MRN,Plan,Date,<i>Feld,Pass rate,Initials\n123,Prostate,03/04/2024,6X,97,AB\n";
    let tab = Tab::upload(&http, &[("qa.csv", sheet.as_bytes())]);
    tab.says("4 things to settle")
        .says("\"<i>Feld\" is left out, but it looks like a beam")
        .says("Fill in “QA device”")
        .says("Fill in “Criterion”")
        .says("Choose the “Order of dates”")
        .says("Pass rate 97");
    assert!(!tab.html.contains("<i>") && !tab.html.contains("id=\"import\""));

    let answers = [
        ("|<i>Feld", "ignore"),
        ("device", "ArcCHECK"),
        ("criterion", "3/2"),
        ("date_order", "dmy"),
        ("dose_threshold", "0.1"),
        IMPORT,
    ];
    let tab = tab.send(FORM, &answers);
    tab.says("1 thing to settle").says("could mean 10% or 0.1%");
    assert_eq!(tab.value(FORM, "dose_threshold"), "0.1");

    // What has not been previewed is not imported.
    let tab = tab.send(FORM, &[("dose_threshold", "10,5 %"), IMPORT]);
    tab.says("Not done").says("1 result will be stored");
    assert!(stored(&console.install).is_empty());
    tab.send(FORM, &[IMPORT]).says("Imported 1 result.");
    assert_eq!(
        stored(&console.install),
        ["1.2.0 null 2024-04-03T00:00:00 ArcCHECK 3%/2mm global 10.5 97.0"]
    );

    let again = Tab::upload(&http, &[("qa.csv", sheet.as_bytes())]);
    assert_eq!(again.value(FORM, "|<i>Feld"), "ignore");
}

#[test]
fn unknown_headings_get_a_choice_each_and_only_foreign_text_is_decoded() {
    let (console, http) = with_history();
    let western = b"Fall;Bez;Tag;Ger\xe4t;Quote\n123;Prostate;13.02.2024;Me\xdfger\xe4t;97,5\n";
    let utf8 = format!("{HEADER}123,Prostate,2024-02-14,Meßgerät,3%/2mm,96\n");
    let tab = Tab::upload(&http, &[("a.csv", western), ("b.csv", utf8.as_bytes())]);
    tab.says("Choose the “Text encoding”");
    let tab = tab.send(FORM, &[("encoding", "windows-1252")]);
    tab.says("choose those of the patient id")
        .says("Quote 97,5");
    let choices = [
        ("|Fall", "patient_id"),
        ("|Bez", "plan_label"),
        ("|Tag", "date"),
        ("|Quote", "gpr"),
        ("criterion", "3%/2mm"),
        ("|Gerät", "device"),
    ];
    let tab = tab.send(FORM, &choices);
    tab.send(FORM, &[IMPORT]).says("Imported 2 results.");
    assert_eq!(
        stored(&console.install),
        [
            "1.2.0 null 2024-02-13T00:00:00 Meßgerät 3%/2mm global 10.0 97.5",
            "1.2.0 null 2024-02-14T00:00:00 Meßgerät 3%/2mm global 10.0 96.0"
        ]
    );
}

#[test]
fn choosing_a_second_column_of_rates_keeps_the_first() {
    let (console, http) = with_history();
    let sheet = "MRN,Plan,Date,Device,Criterion,Pass rate,Repeat\n\
                 123,Prostate,2024-02-13,A,3/2,84,97\n";
    let tab = Tab::upload(&http, &[("qa.csv", sheet.as_bytes())]);
    let tab = tab.send(FORM, &[("|Repeat", "gpr")]);
    tab.send(FORM, &[IMPORT]).says("Imported 2 results.");
    assert!(stored(&console.install)[0].ends_with(" 84.0"));
}

#[test]
fn each_tab_has_its_own_upload_and_a_stale_one_imports_nothing() {
    let (console, http) = with_history();
    let upload =
        |rows: &str| Tab::upload(&http, &[("qa.csv", format!("{HEADER}{rows}").as_bytes())]);
    let first = upload("123,Prostate,2024-02-13,A,3/2,97\n");
    let second = upload("123,Prostate,2024-02-13,A,3/2,97\n123,Prostate,2024-02-14,A,3/2,98\n");

    let other = console.as_role("admin");
    Tab::open(&other, &first.form(FORM).0).says("no longer held");
    first.send(FORM, &[IMPORT]).says("Imported 1 result.");
    first.send(FORM, &[IMPORT]).says("no longer held");

    let second = second.send(FORM, &[IMPORT]);
    second.says("no longer do what the page showed");
    assert_eq!(stored(&console.install).len(), 1);
    let done = second.send(FORM, &[IMPORT]);
    done.says("Imported 1 result. 1 was known already.");
}

#[test]
fn a_report_keeps_its_file_and_a_damaged_one_holds_up_no_other() {
    let (console, http) = with_history();
    let report = delta4("14.03.2024");
    let tab = Tab::upload(&http, &[("cut.pdf", &report[..900]), ("qa.pdf", &report)]);
    tab.says("1 file cannot be used").says("cut short");
    tab.send(FORM, &[IMPORT]).says("1 file could not be used");

    let result = &console.install.list("measurements list")[0];
    let plan = format!("/plans/{}", result["plan"].as_str().unwrap());
    let link = format!("{plan}/qa-report.pdf?result={}", id(result));
    assert!(http.get(&plan).body.contains(&link));
    let reply = http.get(&link);
    assert_eq!(reply.headers["content-type"], "application/pdf");
    assert_eq!(reply.body, String::from_utf8_lossy(&report));
}

#[test]
fn a_workbook_with_results_on_two_sheets_asks_which_to_read() {
    let (console, http) = with_history();
    let path = console.install.path("qa.xlsx");
    run(need!(peers::script("workbook")).arg("two_tabs").arg(&path)).ok();
    let tab = Tab::upload(&http, &[("qa.xlsx", &std::fs::read(path).unwrap())]);
    tab.says("Tick the “Sheets to read”");
    let tab = tab.send(FORM, &[("sheet_0", "Dec")]);
    tab.says("qa.xlsx, sheet Dec");
    assert!(!tab.text().contains("looks like a result too"));
}

#[test]
fn a_large_import_runs_as_a_job() {
    let (console, http) = with_history();
    let mut sheet = format!("{HEADER}123,Prostate,2024-02-13,A,3/2,97\n");
    for patient in 1000..2000 {
        sheet += &format!("{patient},Lung,2024-02-13,A,3/2,98\n");
    }
    let tab = Tab::upload(&http, &[("history.csv", sheet.as_bytes())]);
    tab.says("1 result will be stored, and 1000 will wait");
    assert!(tab.send(FORM, &[IMPORT]).html.contains("/jobs"));
    eventually("the import", || stored(&console.install).pop());
    Tab::open(&http, "/results/waiting").says("Page 1 of 50");
}

#[test]
fn in_chromium_files_are_uploaded_and_a_row_that_waits_is_assigned() {
    let browser = need!(Browser::start());
    let (console, _) = with_history();
    let sheet = "MRN,Plan,Date,GPR 3%/2mm\n123,Prostate,2024-02-13,97\n77,Lunge,2024-02-13,98\n";
    let sheet = console.install.write("qa.csv", sheet);
    let report = console.install.write("qa.pdf", delta4("14.03.2024"));
    log_in(&browser, &console, "/upload");
    browser.type_in(
        "[name=file]",
        &format!("{}\n{}", text(&sheet), text(&report)),
    );
    browser.click("form[action='/upload'] button");

    browser.wait_for("Fill in “QA device”");
    browser.type_in("[name=device]", &format!("ArcCHECK{}", super::ENTER));
    browser.wait_for("will be stored, and 1 will wait");
    assert!(stored(&console.install).is_empty());
    browser.click("#import");

    browser.wait_for("1 result is waiting");
    browser.click("[name=plan]");
    browser.click("[value=assign]");
    browser.wait_for("No result is waiting");
    let lung = "1.2.1 null 2024-02-13T00:00:00 ArcCHECK 3%/2mm global 10.0 98.0";
    assert!(stored(&console.install).contains(&lung.into()));
}
