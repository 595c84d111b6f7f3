//! Results that wait for their plans, and results that come twice.

use psqa::app::models::QaStatus;
use psqa::app::results::{AssignWaiting, ListWaiting};
use psqa::learn::simulate::Design;

use super::{HEADER, stored, with_plans};
use crate::support::clinic::Clinic;
use crate::support::{Install, clinic, example, id};

fn waiting(install: &Install) -> Vec<serde_json::Value> {
    install.list("measurements waiting")
}

fn first_attempts(install: &Install) -> Vec<f64> {
    let results = install.list("measurements list");
    results
        .iter()
        .filter(|result| result["first_attempt"] == true)
        .map(|result| result["gpr"].as_f64().unwrap())
        .collect()
}

fn prostate(install: &Install) -> String {
    id(install
        .list("plans list")
        .iter()
        .find(|plan| plan["plan_label"] == "Prostate")
        .unwrap())
    .into()
}

#[test]
fn a_result_waits_with_its_context_until_its_plan_is_imported() {
    let install = Install::new("");
    install.write(
        "qa.csv",
        "MRN,Plan,Tag,Rate,Remark\n55,Brain,2024-02-01,97.5,fine\n",
    );
    let import =
        "measurements import qa.csv --device ArcCHECK --criterion 2/2 --normalisation local";
    install
        .run(&format!("{import} --column date=Tag --column gpr=Rate"))
        .fails(1, "kept as waiting");
    // The columns are remembered, and the row does not wait twice.
    install.run(import).fails(1, "1 with problems");
    let [row] = &waiting(&install)[..] else {
        panic!()
    };
    assert!(
        row["file"] == "qa.csv"
            && row["line"] == 2
            && row["gpr"] == 97.5
            && row["cells"][4] == "fine",
        "{row}"
    );

    let plan = example("simple", |identity, _| {
        (identity.patient_id, identity.plan_label) = ("0055".into(), "Brain".into())
    });
    install.write("plan.dcm", plan);
    assert!(
        install
            .run("plans import plan.dcm")
            .ok()
            .contains("1 waiting result has found its plan")
    );
    assert!(
        waiting(&install).is_empty()
            && stored(&install)[0].ends_with("ArcCHECK 2%/2mm local 10.0 97.5")
    );
    assert!(
        install
            .run(import)
            .ok()
            .contains("0 imported, 1 already stored")
    );
}

#[test]
fn a_first_attempt_that_waited_stays_the_first_however_it_is_mended() {
    let rows = |label: &str| {
        format!("{HEADER}123,{label},,2024-02-01,A,3/2,85\n123,Prostate,,2024-02-01,A,3/2,97\n")
    };
    let ways: [&dyn Fn(&Install); 3] = [
        &|install| {
            drop(
                install
                    .run(&format!(
                        "measurements assign {} {}",
                        id(&waiting(install)[0]),
                        prostate(install)
                    ))
                    .ok(),
            )
        },
        &|install| {
            install.write(
                "t.problems.csv",
                install
                    .read("t.problems.csv")
                    .replacen(",123,Prostat,", ",123,Prostate,", 1),
            );
            install.run("measurements import t.problems.csv").ok();
        },
        &|install| {
            install.write("t.csv", rows("Prostate"));
            install.run("measurements import t.csv").ok();
        },
    ];
    for mend in ways {
        let install = with_plans("");
        install.write("t.csv", rows("Prostat"));
        install
            .run("measurements import t.csv")
            .fails(1, "1 imported");
        mend(&install);
        assert_eq!(
            (first_attempts(&install), waiting(&install).len()),
            (vec![85.0], 0)
        );
        install.write("t.csv", rows("Prostat"));
        assert!(
            install
                .run("measurements import t.csv")
                .ok()
                .contains("2 already stored")
        );
    }
}

#[test]
fn what_could_not_be_read_is_asked_for_and_a_discarded_row_stays_away() {
    let install = with_plans("");
    install.write(
        "t.csv",
        format!("{HEADER}123,Prostate,,2024-02-01,A,3/2,9O.5\n999,Phantom,,2024-02-01,A,3/2,99\n"),
    );
    install
        .run("measurements import t.csv")
        .fails(1, "2 with problems");
    let rows = waiting(&install);
    let assign = format!(
        "measurements assign {} {}",
        id(&rows[0]),
        prostate(&install)
    );
    install.run(&assign).fails(1, "--gpr");
    install.run(&format!("{assign} --gpr 90.5")).ok();
    install
        .run(&format!("measurements discard {}", id(&rows[1])))
        .ok();
    assert!(
        install
            .run("measurements import t.csv")
            .ok()
            .contains("discarded it on")
    );
    assert_eq!(
        (first_attempts(&install), waiting(&install).len()),
        (vec![90.5], 0)
    );
}

#[test]
fn a_result_of_the_wrong_plan_goes_to_waiting_and_counts_only_once() {
    let install = with_plans("");
    install.write("t.csv", format!("{HEADER}77,Lung,,2024-02-01,A,3/2,85\n"));
    install.run("measurements import t.csv").ok();
    let result = id(&install.list("measurements list")[0]).to_string();
    install
        .run(&format!(
            "measurements void {result} --kind wrong-plan --by Physicist --why Swapped"
        ))
        .ok();
    install.run("plans import plans").ok();
    assert_eq!(
        (first_attempts(&install).len(), waiting(&install).len()),
        (0, 1)
    );
    install
        .run(&format!(
            "measurements assign {result} {}",
            prostate(&install)
        ))
        .ok();
    install
        .run(&format!(
            "measurements restore {result} --by Physicist --why Oops"
        ))
        .fails(1, "void that one first");
    assert_eq!(
        (first_attempts(&install), waiting(&install).len()),
        (vec![85.0], 0)
    );
}

#[test]
fn one_result_is_stored_once_however_it_comes() {
    let install = with_plans("");
    let add = format!(
        "measurements add {} --criterion 3/2 --gpr 97.5 --device",
        prostate(&install)
    );
    install.run(&format!("{add} SimArray")).ok();
    assert!(
        install
            .run(&format!("{add} sim-array"))
            .ok()
            .contains("stored already")
    );
    let day = install.list("measurements list")[0]["date"]
        .as_str()
        .unwrap()[..10]
        .to_string();
    let rows = [
        &day,
        &format!("{day} 00:00:01"),
        "2024-02-01 10:00",
        "2024-02-01 10:00:20",
        "2024-02-01",
        "2024-02-01 11:00",
    ];
    install.write(
        "t.csv",
        HEADER.to_string()
            + &rows
                .map(|date| format!("123,Prostate,,{date},Sim Array,3/2,97.5\n"))
                .concat(),
    );
    assert!(
        install
            .run("measurements import t.csv")
            .ok()
            .contains("2 imported, 4 already stored")
    );
}

#[test]
fn a_corrected_cell_says_that_the_old_value_still_counts() {
    let install = with_plans("");
    for (rates, warns) in [
        (&["9.85"][..], false),
        (&["98.5"], true),
        (&["9.85", "98.5", "99"], false),
    ] {
        let rows: String = rates
            .iter()
            .map(|rate| format!("123,Prostate,,2024-02-01,A,3/2,{rate}\n"))
            .collect();
        install.write("t.csv", format!("{HEADER}{rows}"));
        assert_eq!(
            install
                .run("measurements import t.csv")
                .ok()
                .contains("the 9.85% of that day still counts"),
            warns
        );
    }
}

#[test]
fn a_plan_is_not_cleared_past_its_waiting_failure_and_a_mistyped_one_raises_an_alert() {
    let mut clinic = Clinic::live("");
    let [early, late, cleared] = [(); 3].map(|()| clinic.new_plan(Some(Design::SIMPLE)));
    clinic.send(&cleared);
    let today = clinic.now.date_naive();
    let rows = [(&early, "Simple"), (&late, "Simpel"), (&cleared, "Simpel")];
    let text = HEADER.to_string()
        + &rows
            .map(|(plan, label)| {
                format!(
                    "{},{label},,{today},SimArray,3/2,80\n",
                    plan.identity.patient_id
                )
            })
            .concat();
    clinic.import_sheet(&text);
    let alerts = |clinic: &Clinic, kind: &str| {
        clinic
            .run(QaStatus)
            .unwrap()
            .alerts
            .iter()
            .filter(|alert| alert.kind == kind)
            .count()
    };
    assert_eq!(alerts(&clinic, "waiting_failure"), 1);

    clinic::is(
        clinic::outcome(&clinic.send(&early)),
        "measure",
        &["measurement_failed"],
    );
    assert_eq!(clinic.show(&early).record.reports.len(), 1);
    let late_report = clinic.send(&late);
    clinic::is(
        clinic::outcome(&late_report),
        "measure",
        &["failure_waiting"],
    );
    let late_id = late_report.id;

    let id = clinic.run(ListWaiting).unwrap()[0].id.to_string();
    clinic
        .run(AssignWaiting {
            id,
            plan: late_id.to_string(),
            by: "Physicist".into(),
            ..Default::default()
        })
        .unwrap();
    clinic::is(
        clinic::outcome(&clinic.show(&late).assessment.unwrap()),
        "measure",
        &["measurement_failed"],
    );
    assert_eq!(
        [
            alerts(&clinic, "waiting_failure"),
            alerts(&clinic, "missed_failure")
        ],
        [1, 1]
    );
}

#[test]
fn a_row_of_another_export_never_takes_a_waiting_result_s_place() {
    for (first, second) in [
        (
            "55,Prostate,,2024-02-01,A,3/2,84",
            "123,Prostate,,2024-02-01,A,3/2,84",
        ),
        (
            "123,Prostate,,2024-02-01,A,3/2,84.1 FAIL",
            "123,Prostate,,2024-02-01,A,3/2,97",
        ),
    ] {
        let install = with_plans("");
        install.write("t.csv", format!("{HEADER}{first}\n"));
        install
            .run("measurements import t.csv")
            .fails(1, "1 with problems");
        install.write("t.csv", format!("{HEADER}{second}\n"));
        install.run("measurements import t.csv").ok();
        assert_eq!((stored(&install).len(), waiting(&install).len()), (1, 1));
    }
}

#[test]
fn rows_that_leave_out_their_patient_each_wait() {
    let install = with_plans("");
    let second_arc = ",,2,2024-02-01,A,3/2,84\n";
    install.write(
        "t.csv",
        format!(
            "{HEADER}123,Prostate,1,2024-02-01,A,3/2,98\n\
             {second_arc}77,Lung,1,2024-02-01,A,3/2,97\n\
             {second_arc}"
        ),
    );
    for file in ["t.csv", "t.csv", "t.problems.csv"] {
        install
            .run(&format!("measurements import {file}"))
            .fails(1, "2 with problems");
        assert_eq!(waiting(&install).len(), 2);
    }
}

#[test]
fn a_waiting_row_takes_the_options_of_its_last_import() {
    let install = with_plans("");
    install.write(
        "t.csv",
        "MRN,Plan,Date,GPR 3%/2mm\n55,Brain,2024-02-01,84\n",
    );
    for device in ["ArcCHECK", "Delta4", "ArcCHECK"] {
        install
            .run(&format!("measurements import t.csv --device {device}"))
            .fails(1, "1 with problems");
        let [row] = &waiting(&install)[..] else {
            panic!()
        };
        assert_eq!(row["device"], device);
    }
}

#[test]
fn a_row_put_in_above_a_stored_one_is_called_a_repeat_and_one_that_waited_is_not() {
    let row = |patient: &str, rate: u8| format!("{patient},Prostate,,2024-02-01,A,3/2,{rate}\n");
    let install = with_plans("");
    install.write("t.csv", [HEADER.into(), row("123", 97)].concat());
    install.run("measurements import t.csv").ok();
    install.write(
        "t.csv",
        [HEADER.into(), row("123", 84), row("123", 97)].concat(),
    );
    assert!(
        install
            .run("measurements import t.csv")
            .ok()
            .contains("the 97% of that day still counts")
    );

    let install = with_plans("");
    install.write(
        "t.csv",
        [HEADER.into(), row("1233", 84), row("123", 97)].concat(),
    );
    install
        .run("measurements import t.csv")
        .fails(1, "1 imported");
    let said = install
        .run(&format!(
            "measurements assign {} {}",
            id(&waiting(&install)[0]),
            prostate(&install)
        ))
        .ok();
    assert!(
        !said.contains("is a repeat") && first_attempts(&install) == [84.0],
        "{said}"
    );
}

#[test]
fn a_column_that_was_ignored_while_empty_is_asked_about_once_it_is_filled() {
    let install = with_plans("");
    let sheet = |beam: &str| {
        format!("MRN,Plan,Feld,Date,Device,GPR 3%/2mm\n123,Prostate,{beam},2024-02-01,A,97\n")
    };
    install.write("t.csv", sheet(""));
    install.run("measurements import t.csv --ignore Feld").ok();
    install.write("t.csv", sheet("2"));
    install
        .run("measurements import t.csv")
        .fails(1, "looks like a beam");
}
