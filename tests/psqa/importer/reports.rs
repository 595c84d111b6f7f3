//! The PDF reports of QA programs.

use std::collections::HashMap;
use std::fs;

use serde_json::Value;

use super::{stored, with_plans};
use crate::need;
use crate::support::qa_reports::{DELTA4, SNC_6, VERISOFT, printed};
use crate::support::{Install, csv_rows, data, id, text};

/// For patient 000123's Prostate, whose beams are "Arc 1" and "Arc 2".
pub fn delta4(date: &str) -> Vec<u8> {
    let first = DELTA4[0]
        .replace("004711", "000123")
        .replace("Lung SBRT", "Prostate")
        .replace("02.03.2024 09:00", "")
        .replace("14.03.2024", date);
    let second = DELTA4[1]
        .replace("Arc 2 long", "Arc 2     ")
        .replace("Arc 3     179° to 181°  6 MV", "");
    printed(&[&first, &second], "")
}

fn snc_6(notes: &str) -> Vec<u8> {
    let page = SNC_6
        .replace("Patient ID        :       ", "Patient ID        : 000123")
        .replace("3/4/2018 ", "3/14/2024")
        .replace("Field 2", notes);
    printed(&[&page], "")
}

fn read(install: &Install, arguments: &str) -> Vec<HashMap<String, String>> {
    csv_rows(
        &install
            .run(&format!("measurements read --format csv {arguments}"))
            .out,
    )
}

fn pdf_of(install: &Install, result: &Value) -> Vec<u8> {
    install
        .run(&format!("measurements pdf {} out.pdf", id(result)))
        .ok();
    fs::read(install.path("out.pdf")).unwrap()
}

/// The expected values are IQDM-PDF's, but for the beams and the devices, which it does not read.
#[test]
fn the_public_reports_are_read_as_they_are_printed() {
    let folder = need!(data("qa-reports"));
    let rows = read(&Install::empty(), text(&folder));
    let line = |row: &HashMap<String, String>| {
        let fields =
            "patient_id plan_label beam date device criterion normalisation dose_threshold gpr";
        let cells: Vec<&str> = fields.split(' ').map(|field| &*row[field]).collect();
        cells.join("|")
    };
    let expected = "\
|D4 QA 1-1||2018-01-19 16:42:00|Delta4|3%/3mm|global|10|99.3
|D4 QA 1-1|01 CCW|2018-01-19 16:42:00|Delta4|3%/3mm|global|10|99.3
|D4 QA 1-1|02 CW|2018-01-19 16:42:00|Delta4|3%/3mm|global|10|99.3
|D4QA||2015-12-29 18:50:00|Delta4|2%/2mm|global|10|100
|D4QA|01 CW G180-32|2015-12-29 18:50:00|Delta4|2%/2mm|global|10|100
|Dlt4QA_Prst||2014-12-29 18:58:00|Delta4|3%/2mm|local|20|99.8
|Dlt4QA_Prst|01 CCW1|2014-12-29 18:58:00|Delta4|3%/2mm|local|20|99
|Dlt4QA_Prst|02 CCW2|2014-12-29 18:58:00|Delta4|3%/2mm|local|20|98.6
|Dlt4QA_Prst|03 CW1|2014-12-29 18:58:00|Delta4|3%/2mm|local|20|97.5
|Dlt4QA_Prst|04 CW2|2014-12-29 18:58:00|Delta4|3%/2mm|local|20|99.4
|D4QA 1-1||2017-11-22 15:57:00|Delta4|3%/3mm|global|10|99.6
|D4QA 1-1|01 CCW|2017-11-22 15:57:00|Delta4|3%/3mm|global|10|99.9
|D4QA 1-1|02 CW|2017-11-22 15:57:00|Delta4|3%/3mm|global|10|99.9
|qa1||2020-11-26 12:01:19|ArcCHECK|2%/2mm|local|20|
||||ArcCHECK|3%/2mm|global|10|92.3
51515151|||2016-07-08|ArcCHECK|3%/2mm|global|10|89.6
|||2020-02-05|ArcCHECK|2%/2mm|local|20|
WP-001|||2020-09-25|MapCHECK 2|2%/2mm|global|10|100
ANON0002|||2021-01-15 12:56:44|Octavius|3%/3mm|global|5|100";
    assert_eq!(
        rows.iter().map(line).collect::<Vec<_>>().join("\n"),
        expected
    );

    let problems = rows.iter().map(|row| &*row["problem"]);
    let not_gamma = "\"GC Analysis\" is not a gamma analysis";
    assert_eq!(
        problems
            .filter(|problem| !problem.is_empty())
            .collect::<Vec<_>>(),
        [not_gamma, "it has no date", not_gamma]
    );
}

#[test]
fn a_folder_is_imported_once_and_a_bad_file_stops_no_other() {
    let install = with_plans("");
    fs::create_dir_all(install.path("qa/2024")).unwrap();
    let report = delta4("14.03.2024");
    install.write("qa/2024/a.PDF", &report);
    install.write("qa/cut.pdf", &report[..500]);
    install.write(
        "qa/letter.pdf",
        printed(&["Dear colleague, it passed with 99%."], ""),
    );
    install.write("qa/scan.pdf", printed(&[""], ""));

    install
        .run("measurements import qa --dry-run")
        .fails(1, "cut.pdf: it is a PDF file that is cut");
    assert!(stored(&install).is_empty());
    let ran = install.run("measurements import qa");
    assert!(
        ran.out.contains("3 rows in 1 QA report: 3 imported"),
        "{}",
        ran.out
    );
    assert!(ran.err.contains("scan.pdf: it is a PDF file without text"));
    ran.fails(1, "letter.pdf: it is a PDF file in an unknown layout");
    let result =
        |beam, gpr| format!("1.2.0 {beam} 2024-03-14T17:05:00 Delta4 2.5%/1.5mm local 20.0 {gpr}");
    assert_eq!(
        stored(&install),
        [
            result("null", "93.4"),
            result("1", "88.0"),
            result("2", "100.0")
        ]
    );
    assert!(
        install
            .run("measurements import qa/2024")
            .ok()
            .contains("0 imported, 3 already stored")
    );
}

#[test]
fn a_report_stays_with_its_result_through_waiting_mending_voids_and_backups() {
    let install = with_plans("");
    let report = snc_6("");
    install.write("a.pdf", &report);
    install
        .run("measurements import a.pdf")
        .fails(1, "a.problems.csv");
    assert!(pdf_of(&install, &install.list("measurements waiting")[0]) == report);

    // The first mending names a plan that the patient does not have.
    for (list, from, to) in [
        ("a.problems.csv", "000123,,", "000123,Neck,"),
        ("mended.problems.csv", ",Neck,", ",Prostate,"),
    ] {
        install.write("mended.csv", install.read(list).replace(from, to));
        install.run("measurements import mended.csv");
    }
    assert!(install.list("measurements waiting").is_empty());
    let result = &install.list("measurements list")[0];
    assert!(pdf_of(&install, result) == report);
    let listed = csv_rows(&install.run("measurements list --format csv").ok());
    assert_eq!(listed[0]["pdf"], "yes");

    let void = format!(
        "measurements void {} --kind wrong-plan --by A --why B",
        id(result)
    );
    install.run(&void).ok();
    assert!(pdf_of(&install, result) == report);
    let plans = install.list("plans list");
    let lung = plans
        .iter()
        .find(|plan| plan["plan_label"] == "Lung")
        .unwrap();
    install
        .run(&format!("measurements assign {} {}", id(result), id(lung)))
        .ok();

    let restored = Install::new("");
    let backup = restored.path("backup.tar");
    install.run_with(&["backup", text(&backup)]).ok();
    restored.run("restore backup.tar").ok();
    let results = restored.list("measurements list");
    assert_eq!(results.len(), 2);
    assert!(
        results
            .iter()
            .all(|result| pdf_of(&restored, result) == report)
    );
}

#[test]
fn a_result_from_a_sheet_gets_its_report_later() {
    let install = with_plans("");
    let sheet = "patient_id,plan_label,date,device,criterion,gpr\n\
                 123,Prostate,2024-03-14,SRS MapCHECK,2%/1mm/5% local,87.5\n";
    install.write("t.csv", sheet);
    install.run("measurements import t.csv").ok();
    let result = &install.list("measurements list")[0];
    install
        .run(&format!("measurements pdf {} out.pdf", id(result)))
        .fails(1, "not read from a PDF");

    install.write("000123_prostate.pdf", snc_6(""));
    install.run("measurements import 000123_prostate.pdf").ok();
    assert_eq!(stored(&install).len(), 1);
    assert!(pdf_of(&install, result) == snc_6(""));
}

#[test]
fn a_report_without_a_plan_label_matches_only_by_a_name_that_is_one() {
    let install = with_plans("");
    let verisoft = |folder: &str| {
        let first = VERISOFT[0]
            .replace("77", "000123")
            .replace("Breast L", folder);
        printed(&[&first.replace("2022", "2024"), VERISOFT[1]], "")
    };
    install.write("a.pdf", verisoft("Prostate boost"));
    install.write("Prostate.pdf", snc_6(""));
    install
        .run("measurements import a.pdf Prostate.pdf")
        .fails(1, "reports.problems.csv");
    assert!(stored(&install).is_empty());

    install.write("b.pdf", verisoft("PROSTATE"));
    install
        .run("measurements import b.pdf --device Oct1500")
        .ok();
    assert_eq!(
        stored(&install),
        ["1.2.0 null 2024-05-06T08:09:10 Oct1500 3%/2mm local 10.0 95.8"]
    );
}

#[test]
fn a_rate_that_may_be_one_beams_is_not_taken_for_the_whole_plan() {
    let install = Install::empty();
    install.write("a.pdf", snc_6("Field 2"));
    assert!(read(&install, "a.pdf")[0]["problem"].contains("but its notes say"));

    let page = SNC_6.replace("Field 2", "");
    install.write("b.pdf", printed(&[&page, &page], ""));
    let rows = read(&install, "b.pdf");
    assert_eq!(rows.len(), 2);
    assert!(
        rows.iter()
            .all(|row| row["problem"].contains("may be of single beams"))
    );
}

#[test]
fn the_order_of_day_and_month_is_proved_or_given() {
    let install = Install::empty();
    fs::create_dir(install.path("qa")).unwrap();
    let add = |name: &str, date| install.write(&format!("qa/{name}.pdf"), delta4(date));
    let first = |options: &str| read(&install, &format!("qa {options}")).remove(0);
    add("a", "04.03.2024");
    add("b", "13.03.2024");
    add("c", "14.03.2024");
    // This one is written another way, and so proves nothing about the others.
    add("d", "3/15/2024");
    assert!(first("")["problem"].contains("could be day or month first"));
    assert_eq!(first("--date-order mdy")["date"], "2024-04-03 17:05:00");

    add("e", "16.03.2024");
    assert_eq!(first("")["date"], "2024-03-04 17:05:00");
    assert!(first("--date-order mdy")["problem"].contains("other reports like it"));

    add("f", "03.17.2024");
    assert_eq!(first("")["date"], "");
}

#[test]
fn a_simulated_clinic_has_the_same_results_with_reports_as_without() {
    let results = |options: &str, paths: &str| {
        let install = Install::empty();
        install
            .run(&format!("simulate c --plans 4 --new-plans 0 {options}"))
            .ok();
        install
            .run("--config c/psqa.toml plans import c/plans")
            .ok();
        install
            .run(&format!("--config c/psqa.toml measurements import {paths}"))
            .ok();
        install.list("--config c/psqa.toml measurements list")
    };
    let ids = |results: &[Value]| {
        let mut ids: Vec<String> = results.iter().map(|result| id(result).into()).collect();
        ids.sort();
        ids
    };
    let mixed = results("--reports", "c/reports c/measurements.csv");
    assert_eq!(ids(&mixed), ids(&results("", "c/measurements.csv")));
    // Two of the four plans, under three criteria.
    assert_eq!(
        mixed
            .iter()
            .filter(|result| result["pdf"].is_string())
            .count(),
        6
    );
}
