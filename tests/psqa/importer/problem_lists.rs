//! A list of problems needs no options, and gives what the sheet would have given had it been
//! right.

use super::{HEADER, stored, with_plans};
use crate::support::Install;

fn mend(install: &Install, corrections: &[(&str, &str)]) {
    let mut list = install.read("t.problems.csv");
    for (wrong, right) in corrections {
        assert!(list.contains(wrong), "{list}");
        list = list.replace(wrong, right);
    }
    install.write("t.problems.csv", list);
}

#[test]
fn it_carries_options_columns_date_order_and_fractions() {
    let install = with_plans("");
    let rows = "123;Prostate;13.02.2024;6X;0,97\n\
                123;Prostata;01.03.2024;6X;0,96\n\
                123;Prostate;02.03.2O24;6X;0,95*\n";
    install.write("t.csv", format!("Nr;Plan;Tag;Feld;Wert\n{rows}"));
    let options = "--column patient_id=Nr --column date=Tag --column gpr=Wert --ignore Feld \
                   --device Array --criterion 2/2 --normalisation local --dose-threshold 20";
    install
        .run(&format!("measurements import t.csv {options}"))
        .fails(1, "1 imported");
    mend(
        &install,
        &[("Prostata", "Prostate"), ("2O24", "2024"), ("95*", "95")],
    );
    install.run("measurements import t.problems.csv").ok();
    let expected = [("02-13", 97), ("03-01", 96), ("03-02", 95)].map(|(day, rate)| {
        format!("1.2.0 null 2024-{day}T00:00:00 Array 2%/2mm local 20.0 {rate}.0")
    });
    assert_eq!(stored(&install), expected);
    assert!(
        install
            .run(&format!("measurements import t.problems.csv {options}"))
            .ok()
            .contains("2 already stored")
    );
}

#[test]
fn a_mended_first_attempt_stays_the_first_even_if_the_list_is_sorted() {
    let install = with_plans("");
    let row = |rate: &str| format!("123,Prostate,,2024-02-13,A,3/2,{rate}\n");
    install.write("t.csv", [HEADER.into(), row("84.2*"), row("98.5")].concat());
    install
        .run("measurements import t.csv")
        .fails(1, "may repeat the attempt on line 2");
    mend(&install, &[("84.2*", "84.2")]);
    let list = install.read("t.problems.csv");
    let [header, first, second] = list.lines().collect::<Vec<_>>()[..] else {
        panic!("{list}")
    };
    install.write("t.problems.csv", [header, second, first].join("\n"));
    install.run("measurements import t.problems.csv").ok();
    let results = install.list("measurements list");
    let first = results
        .iter()
        .find(|result| result["first_attempt"] == true)
        .unwrap();
    assert_eq!((results.len(), first["gpr"].as_f64()), (2, Some(84.2)));
}

#[test]
fn a_row_that_was_not_mended_is_not_stored() {
    let install = with_plans("");
    let rows = "123,Prostate,2024-02-13,Gamma,89,6\n123,Prostate,2024-02-14,DTA,97.5\n\
                Now at 2%/2mm\n123,Prostate,2024-02-15,Gamma,97.5\n";
    install.write("t.csv", format!("MRN,Plan,Date,Analysis,GPR\n{rows}"));
    for file in ["t.csv", "t.problems.csv"] {
        let ran = install.run(&format!(
            "measurements import {file} --device A --criterion 3/2"
        ));
        ran.fails(1, "0 imported, 0 already stored, 3 with problems");
    }
}

#[test]
fn a_doubtful_fraction_is_still_doubtful_when_it_stands_alone() {
    let install = with_plans("");
    install.write(
        "t.csv",
        format!("{HEADER}123,Prostate,,2024-02-13,A,3/2,97\n123,Prostate,,2024-02-14,A,3/2,0.97\n"),
    );
    for file in ["t.csv", "t.problems.csv"] {
        install
            .run(&format!("measurements import {file}"))
            .fails(1, "could be a fraction");
    }
}

#[test]
fn a_stopped_file_stores_nothing_and_holds_up_no_other() {
    let install = with_plans("");
    install.write(
        "a.csv",
        "MRN,Plan,Date,Feld,GPR\n123,Prostate,2024-02-13,2,84.2\n",
    );
    install.write("b.csv", "MRN,Plan,Date,GPR\n123,Prostate,2024-02-14,97\n");
    let import = "measurements import a.csv b.csv --device A --criterion 3/2";
    install.run(import).fails(1, "\"Feld\" is left out");
    assert_eq!(
        stored(&install),
        ["1.2.0 null 2024-02-14T00:00:00 A 3%/2mm global 10.0 97.0"]
    );
    assert!(
        install
            .run(&format!("{import} --ignore Feld --dry-run"))
            .ok()
            .contains("\"Feld\": ignored")
    );
}
