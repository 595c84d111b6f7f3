//! What `measurements read` makes of awkward CSV files. It needs no settings.

use psqa::formats::sheets::{Field, Mapping, Options, Row, Sheet, Source};

use crate::support::{Install, Ran, csv_rows};

const OWN: &str = "patient_id,plan_label,date,device,criterion,gpr";
pub const GIVEN: &str = "--device ArcCHECK --criterion 3%/2mm";

fn run(content: &str, options: &str) -> Ran {
    let folder = Install::empty();
    folder.write("t.csv", content);
    folder.run(&format!("measurements read t.csv --format csv {options}"))
}

/// The named columns of each row, or its line and problem.
pub fn brief(ran: &Ran, columns: &str) -> Vec<String> {
    let mut rows = Vec::new();
    for row in csv_rows(&ran.out) {
        if row["problem"].is_empty() {
            rows.push(
                columns
                    .split(' ')
                    .map(|column| row[column].as_str())
                    .collect::<Vec<_>>()
                    .join("|"),
            );
        } else {
            rows.push(format!("line {}: {}", row["line"], row["problem"]));
        }
    }
    rows
}

/// A problem is expected as its line and some of its words: `line 3: words`.
#[track_caller]
pub fn expect(ran: &Ran, columns: &str, expected: &[&str]) {
    let found = brief(ran, columns);
    let fits = |(found, expected): (&String, &&str)| match expected.split_once(": ") {
        Some((line, words)) => found.starts_with(&format!("{line}:")) && found.contains(words),
        None => found == expected,
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(fits),
        "{found:#?}\n{}",
        ran.err
    );
}

#[track_caller]
fn check(content: &str, options: &str, columns: &str, expected: &[&str]) {
    expect(&run(content, options), columns, expected);
}

#[test]
fn what_a_row_says_wins_over_the_options() {
    for (heading, cells, column, value) in [
        ("Arc No.", "2", "beam", "2"),
        ("DD (%),DTA (mm)", "2,1", "criterion", "2%/1mm"),
        ("Detector", "EPID", "device", "EPID"),
        ("Low dose threshold", "20", "dose_threshold", "20"),
        ("Analysis", "Local gamma", "normalisation", "local"),
        ("Whatever", "LOCAL", "normalisation", "local"),
        (
            "Criteria",
            "2%L/2mm/5%",
            "criterion normalisation dose_threshold",
            "2%/2mm|local|5",
        ),
        ("Time", "5:30 PM", "date", "2024-02-13 17:30:00"),
    ] {
        let content =
            format!("MRN,Plan,Date,{heading},Pass rate\n7,Lung,2024-02-13,{cells},84.2\n");
        check(
            &content,
            &format!("{GIVEN} --normalisation global --dose-threshold 10"),
            column,
            &[value],
        );
    }
}

#[test]
fn a_column_that_might_matter_stops_the_sheet_until_it_is_ignored() {
    for (heading, first, second, reason) in [
        ("Feld", "A", "A", "a beam"),
        ("Part", "Arc 1", "Arc 2", "a beam"),
        ("Phantom", "Big", "Big", "a QA device"),
        ("With", "Delta4", "EPID", "a QA device"),
        ("Setting", "3%/3mm", "2%/2mm", "a gamma criterion"),
        ("Setting", "3/3", "2/2", "a gamma criterion"),
        ("DTA", "2", "3", "a gamma criterion"),
        ("Cutoff", "10", "20", "a dose threshold"),
        ("Threshold", "95", "95", "a dose threshold"),
        ("Local?", "no", "yes", "a normalisation"),
        ("Kind", "Gamma", "DTA", "a kind of analysis"),
        ("Abs/Rel", "Abs", "Rel", "a kind of analysis"),
        ("State", "done", "void", "do not count"),
        ("Remeasured", "", "98.1", "more passing rates"),
        ("PSQA method", "A", "B", "a kind of analysis"),
        ("Checked field", "1", "1", "a beam"),
        ("Setup", "AC", "PD", "a QA device"),
        ("Initial pass rate", "80.5", "81.5", "more passing rates"),
        ("Gantry", "181", "179", "lines 2 and 3"),
    ] {
        let content = format!(
            "MRN,Plan,Date,{heading},GPR\n\
             7,Lung,2024-02-13,{first},99.1\n\
             7,Lung,2024-02-13,{second},84.2\n"
        );
        let ran = run(&content, GIVEN);
        assert!(
            ran.err.contains(&format!("--ignore {heading:?}")) && ran.err.contains(reason),
            "{heading}: {}",
            ran.err
        );
        expect(&ran, "gpr", &["line 2: is left out", "line 3: is left out"]);
        check(
            &content,
            &format!("{GIVEN} --ignore {}", heading.replace(' ', "_")),
            "gpr",
            &["99.1", "84.2"],
        );
    }
}

#[test]
fn remarks_initials_and_other_findings_stop_nothing() {
    let content = "#,MRN,Plan,Date,Linac,No. of fields,GPR,Mean gamma,Result,Action limit,\
                   Initials,Comment\n\
                   1,7,Lung,2024-02-13,TB1,2,84.2,0.71,Fail,95,AB,\"phantom off by 3 mm,\n\
                   see Arc 2\"\n\
                   2,7,Lung,2024-02-13,TB1,2,99.1,0.32,Pass,95,CD,repeat\n\
                   3,8,Brain,2024-02-13,TB2,3,97,0.4,Pass,95,CD,\n";
    let ran = run(content, GIVEN);
    expect(&ran, "line gpr", &["2|84.2", "4|99.1", "5|97"]);
    assert!(
        ran.err.contains("\"MRN\": patient_id") && ran.err.contains("Left out: \"#\", \"Linac\""),
        "{}",
        ran.err
    );
}

#[test]
fn a_remark_that_says_how_the_row_was_measured_holds_back_that_row() {
    for remark in ["2%/2mm", "local gamma used", "EPID", "Arc 2 only"] {
        let content = format!(
            "MRN,Plan,Date,GPR,Remarks\n\
             7,Lung,2024-02-13,84.2,{remark}\n\
             8,Lung,2024-02-13,97,local hot spot\n"
        );
        check(&content, GIVEN, "gpr", &["line 2: its remark", "97"]);
    }
}

#[test]
fn a_header_that_cannot_be_followed_stops_the_sheet() {
    let three_rows = ",,,ArcCHECK,EPID\n\
                      ,,,Global,Local\n\
                      MRN,Plan,Date,3%/3mm,2%/2mm\n\
                      7,Lung,2024-02-13,99.5,84.2\n";
    run(three_rows, GIVEN).fails(1, "line 1 looks like a further row of the header");
    run(
        "MRN,Plan,Date,GPR,\n,,,First,Repeat\n7,Lung,2024-02-13,84.2,98.1\n",
        GIVEN,
    )
    .fails(1, "could each be meant");
    let plans = "7,A,2024-02-13,99.5,1\n\
                 7,A,2024-02-13,84.2,2\n\
                 8,A,2024-02-13,97.5,\n\
                 9,A,2024-02-13,97.5,\n";
    run(&format!("MRN,Plan,Date,GPR,\n{plans}"), GIVEN).fails(1, "--ignore \"column E\"");
    let side_by_side = "MRN,Plan,Date,GPR,,MRN,Plan,Date,GPR\n\
                        7,A,2024-02-13,99.5,,8,B,2024-02-13,84.2\n\
                        9,C,2024-02-13,97.5\n";
    run(side_by_side, GIVEN).fails(1, "--ignore \"column I\"");
    run(
        "MRN,Plan,Date,GPR,DTA 3%/2mm\n7,Lung,2024-02-13,99.5,84.2\n",
        GIVEN,
    )
    .fails(1, "more passing rates");
}

#[test]
fn yes_means_what_the_heading_asks() {
    let content =
        format!("{OWN},Local\n7,Lung,2024-02-13,A,3/2,97,yes\n8,Lung,2024-02-13,A,3/2,97,no\n");
    check(
        &content,
        "--column normalisation=Local",
        "normalisation",
        &["local", "global"],
    );
    let content_with_heading = "MRN,Plan,Date,Local,GPR\n7,Lung,2024-02-13,2/2,97\n";
    check(
        content_with_heading,
        "--device A --column criterion=Local",
        "criterion normalisation",
        &["2%/2mm|local"],
    );
    check(
        &content.replace("Local", "N"),
        "--column normalisation=N",
        "gpr",
        &["line 2: neither", "line 3: neither"],
    );
}

#[test]
fn each_column_of_rates_is_read_as_its_heading_says() {
    let content = "MRN,Plan,Date,GPR 3%/3mm,Local gamma 2/2,EPID pass rate 3%/2mm,Mean gamma \
                   3%/3mm\n\
                   7,Lung,2024-02-13,99.5,88.1,,0.4\n\
                   8,Lung,2024-02-13,,,97,\n";
    let expected = [
        "ArcCHECK|3%/3mm||99.5",
        "ArcCHECK|2%/2mm|local|88.1",
        "EPID|3%/2mm||97",
    ];
    check(
        content,
        GIVEN,
        "device criterion normalisation gpr",
        &expected,
    );
    let with_hints = "MRN,Plan,Date,Pass rate\n,,(y-m-d),[%]\n7,Lung,2024-02-13,99.5\n";
    check(with_hints, GIVEN, "date gpr", &["2024-02-13|99.5"]);
    let content = "MRN,Plan,Date,Pass rate,\n,,,Arc 1,Arc 2\n7,Lung,2024-02-13,99.5,88.1\n";
    check(content, GIVEN, "beam gpr", &["Arc 1|99.5", "Arc 2|88.1"]);
    check(
        "MRN,Plan,Date,Criterion,GPR 3%/3mm\n7,Lung,2024-02-13,2/2,97\n",
        GIVEN,
        "gpr",
        &["line 2: both"],
    );
}

#[test]
fn one_of_two_columns_with_one_name_is_chosen_by_its_letter() {
    let content = format!("{OWN},gpr\n7,Lung,2024-02-13,A,3/2,97.5,84.2\n");
    run(&content, "").fails(1, "could each be meant");
    let folder = Install::empty();
    folder.write("t.csv", content);
    let ran = folder.run_with(&[
        "measurements",
        "read",
        "t.csv",
        "--format",
        "csv",
        "--column",
        "gpr=column G",
    ]);
    expect(&ran, "gpr", &["84.2"]);
}

#[test]
fn a_second_header_is_followed_or_stops_the_sheet() {
    let first = "MRN,Plan,Date,GPR 3%/3mm\n7,Lung,2024-02-13,99\n\n";
    let content = format!("{first}From March\nDate,MRN,Plan,GPR 2%/2mm\n2024-03-13,8,Brain,88\n");
    check(
        &content,
        GIVEN,
        "line patient_id criterion gpr",
        &["2|7|3%/3mm|99", "6|8|2%/2mm|88"],
    );
    run(
        &format!("{first}MRN,Plan,Date,Points\n8,Brain,2024-03-13,88\n"),
        GIVEN,
    )
    .fails(1, "line 4 is another header");
}

#[test]
fn titles_and_notes_are_not_overridden() {
    let table = "MRN,Plan,Date,GPR\n7,Lung,2024-02-13,99\n";
    let titled = format!("Gamma 2%/2mm, local\n\n{table}Mean,,,99\n");
    check(
        &titled,
        "--device A",
        "criterion normalisation",
        &["2%/2mm|local"],
    );
    check(&titled, GIVEN, "gpr", &["line 4: says 2%/2mm"]);
    let changed = format!("{table}From here on 2%/2mm\n8,Lung,2024-02-14,88\n");
    check(
        &changed,
        GIVEN,
        "gpr",
        &["99", "line 4: line 3 says 2%/2mm"],
    );
    check(
        &format!("{table}All rates are local gamma\n"),
        GIVEN,
        "gpr",
        &["line 2: speaks of local gamma"],
    );
    check(
        &format!("Local QA records\n{table}"),
        GIVEN,
        "normalisation gpr",
        &["|99"],
    );
}

#[test]
fn no_row_vanishes_or_slips() {
    let row = |rate: &str, note: &str| format!("7,Lung,2024-02-13,A,3/2,{rate},{note}\n");
    let quotes = format!(
        "{OWN},note\n{}{}{}",
        row("97", "\"5 cm"),
        row("84", ""),
        row("98", "\"7 cm")
    );
    run(&quotes, "").fails(1, "quotation mark on line 2");
    for slipped in [row("89,6", ""), row("89", "6")] {
        check(
            &format!("{OWN},note\n{slipped}"),
            "",
            "gpr",
            &["line 2: 89,6"],
        );
    }
    check(
        &format!("{OWN},Points\n{}", row("89", "612")),
        "",
        "gpr",
        &["89"],
    );
    check(
        &format!("{OWN}\n7;Lung;2024-02-13;A;3/2;84.2\n"),
        "",
        "gpr",
        &["line 2: no passing rate"],
    );
    for line_end in ["\n", "\r\n", "\r"] {
        let content = format!("\n{OWN},note\n\n\n{}\n{}", row("97.5", ""), row("98.5", ""));
        check(&content.replace('\n', line_end), "", "line", &["5", "7"]);
    }
}

#[test]
fn full_width_digits_are_digits() {
    check(
        &format!("{OWN}\n7,Lung,2024-02-13,A,３％／２ｍｍ,９８．４\n"),
        "",
        "criterion gpr",
        &["3%/2mm|98.4"],
    );
}

#[test]
fn a_placeholder_is_no_rate() {
    for placeholder in ["0", "0.0%", "1", "-1", "999", "n/a", "TBD"] {
        check(
            &format!("{OWN}\n7,Lung,2024-02-13,A,3/2,{placeholder}\n"),
            "",
            "gpr",
            &["line 2: rate"],
        );
    }
}

#[test]
fn attempts_are_put_in_order_or_the_order_is_asked_for() {
    let row = |day: u8, rest: &str| format!("7,Lung,2024-02-{day},A,3/2,{rest}\n");
    check(
        &format!("{OWN},Attempt\n{}{}", row(13, "98.5,2"), row(13, "84.2,1")),
        "",
        "gpr",
        &["84.2", "98.5"],
    );
    let newest_first = [
        row(15, "99"),
        row(14, "98.5"),
        row(14, "84.2"),
        row(13, "97"),
    ]
    .concat();
    check(
        &format!("{OWN}\n{newest_first}"),
        "",
        "gpr",
        &["99", "line 3: newest", "line 4: newest", "97"],
    );
}

#[test]
fn a_folder_is_searched_and_a_bad_file_holds_up_no_other() {
    let folder = Install::empty();
    std::fs::create_dir(folder.path("qa")).unwrap();
    folder.write("qa/a.csv", "nothing here");
    for name in ["qa/b.csv", "qa/b.problems.csv"] {
        folder.write(name, format!("{OWN}\n7,Lung,2024-02-13,A,3/2,97\n"));
    }
    let ran = folder.run("measurements read qa --format csv");
    expect(&ran, "file gpr", &["qa/b.csv|97"]);
    ran.fails(1, "cannot use qa/a.csv");
}

#[test]
fn a_mapping_can_be_kept_and_applies_to_its_own_header_only() {
    let read = |text: &str, options: &Options| {
        Sheet::read(
            &Source {
                bytes: text.as_bytes(),
                encoding: None,
                sheet: None,
            },
            options,
        )
    };
    let text = "MRN,Plan,Date,Device,Criterion,Feld,Wert\n7,Lung,13.02.2024x,A,3/2,6X,84.2\n";
    let given = Options {
        columns: vec![(Field::Gpr, "Wert".into())],
        ignored: vec!["Feld".into()],
        ..Options::default()
    };
    let kept = serde_json::to_string(&read(text, &given).unwrap().headers[0].mapping).unwrap();
    let later = Options {
        remembered: vec![serde_json::from_str::<Mapping>(&kept).unwrap()],
        ..Options::default()
    };

    let sheet = read(&text.to_uppercase().replace(',', ";"), &later).unwrap();
    let row: Row = serde_json::from_str(&serde_json::to_string(&sheet.rows[0]).unwrap()).unwrap();
    assert!(sheet.stops.is_empty() && row == sheet.rows[0]);
    assert_eq!(
        (row.gpr, row.date, row.unread[&Field::Date].as_str()),
        (Some(84.2), None, "13.02.2024X")
    );
    assert_eq!(row.cells_under_headings().nth(5), Some(("FELD", "6X")));
    assert!(read(&text.replace("Feld", "Bogen"), &later).is_err());
}

#[test]
fn a_heading_may_put_the_distance_first() {
    for (heading, cell) in [
        ("Criteria (mm/%)", "2/3"),
        ("DTA/DD", "2/3"),
        ("Gamma (%/mm)", "3/2"),
        ("mm/%", "3%/2mm"),
    ] {
        let content = format!("MRN,Date,Device,{heading},GPR\n7,2024-02-13,A,{cell},84\n");
        let folder = Install::empty();
        folder.write("t.csv", content);
        let column = format!("criterion={heading}");
        let ran = folder.run_with(&[
            "measurements",
            "read",
            "t.csv",
            "--format",
            "csv",
            "--column",
            &column,
        ]);
        expect(&ran, "criterion", &["3%/2mm"]);
    }
}

#[test]
fn a_second_rate_is_a_repeat_only_if_its_heading_says_so() {
    let sheet =
        |headings: &str, cells: &str| format!("MRN,Date,{headings}\n7,2024-02-13,{cells}\n");
    let both = |second: &str| format!("{GIVEN} --column gpr=G1 --column gpr={second}");
    check(
        &sheet("G1,Repeat", "84.1,98.1"),
        &both("Repeat"),
        "gpr",
        &["84.1", "98.1"],
    );
    run(&sheet("G1,G2", "98.1,84.1"), &both("G2")).fails(1, "would be stored as a repeat");
    run(
        &sheet("G1,Repeat,Repeat device", "98.1,84.1,Delta4"),
        &both("Repeat"),
    )
    .fails(1, "a row of its own");
}

#[test]
fn ticks_for_devices_directions_in_remarks_and_a_second_table_are_noticed() {
    run(
        "MRN,Date,AC,D4,GPR\n7,2024-02-13,x,,98.1\n8,2024-02-13,,x,84.1\n",
        GIVEN,
    )
    .fails(1, "a tick for a QA device");
    check(
        "MRN,Date,GPR,Notes\n7,2024-02-13,84.1,CCW\n",
        GIVEN,
        "gpr",
        &["line 2: its remark says CCW"],
    );
    let folder = Install::empty();
    folder.write(
        "t.csv",
        "MRN,Date,GPR,,MRN,Day,GPR\n7,2024-02-13,98.1,,8,2024-02-13,84.1\n",
    );
    let mut command = vec![
        "measurements",
        "read",
        "t.csv",
        "--column",
        "gpr=column C",
        "--column",
        "patient_id=column A",
    ];
    command.extend(GIVEN.split(' '));
    folder.run_with(&command).fails(1, "a second table");
}

#[test]
fn a_repeat_never_passes_for_the_first_attempt() {
    let sheet = "MRN,Date,Repeat,GPR\n7,2024-02-13,91.2,79.3\n";
    run(sheet, &format!("{GIVEN} --column gpr=Repeat")).fails(1, "looks like the first attempt");
    check(
        sheet,
        &format!("{GIVEN} --column gpr=Repeat --column gpr=GPR"),
        "gpr",
        &["79.3", "91.2"],
    );
}

#[test]
fn a_remark_that_is_another_criterion_holds_its_row() {
    let sheet = "MRN,Date,GPR 3%/2mm,Comment\n7,2024-02-13,97.1,3%/3mm\n8,2024-02-13,97.1,3%/2mm\n";
    check(
        sheet,
        "--device ArcCHECK",
        "criterion",
        &["line 2: both 3%/2mm and 3%/3mm", "3%/2mm"],
    );
}

#[test]
fn a_remark_or_a_verdict_that_tells_of_something_else_holds_its_row() {
    for (cell, expected) in [
        ("first try 84.1; redone", "line 2: tells of a failure"),
        ("FAIL", "line 2: tells of a failure"),
        ("measured with EPID", "line 2: its remark says EPID"),
        ("first fraction on Monday", "98.1"),
        ("limit 95", "98.1"),
    ] {
        check(
            &format!("MRN,Date,GPR,Comment\n7,2024-02-13,98.1,{cell}\n"),
            GIVEN,
            "gpr",
            &[expected],
        );
    }
    check(
        "MRN,Date,GPR,Result\n7,2024-02-13,88.1,FAIL\n",
        GIVEN,
        "gpr",
        &["88.1"],
    );
}
