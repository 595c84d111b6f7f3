//! `psqa evaluate` on real measurements. The figures are worked out here from the file of
//! predictions.

use std::path::Path;

use rand::seq::SliceRandom;

use crate::need;
use crate::support::{Install, csv_rows, data, text};

const TARGETS: [(&str, f64); 2] = [("gpr_3_3", 95.0), ("gpr_2_2", 90.0)];

#[derive(Debug)]
struct Figures {
    mae: f64,
    auc: f64,
    sensitivity: f64,
    specificity: f64,
}

fn evaluate(table: &Path, model: &str) -> [Figures; 2] {
    let folder = Install::empty();
    let options = "--target gpr_3_3:95 --target gpr_2_2:90 --fold-column fold \
                   --group-column group --ignore order --sensitivity 0.9 --predictions out.csv";
    let printed = folder.list(&format!(
        "evaluate {} --model {model} {options}",
        text(table)
    ));
    let rows = csv_rows(&folder.read("out.csv"));
    [0, 1].map(|index| {
        let (target, limit) = TARGETS[index];
        let own: Vec<(f64, f64, bool)> = rows
            .iter()
            .filter(|row| row["target"] == target)
            .map(|row| {
                (
                    row["measured"].parse().unwrap(),
                    row["predicted"].parse().unwrap(),
                    row["flagged"] == "true",
                )
            })
            .collect();
        let (failing, passing): (Vec<&(f64, f64, bool)>, Vec<_>) =
            own.iter().partition(|row| row.0 < limit);
        let ordered = |fail: &&(f64, f64, bool)| {
            passing
                .iter()
                .map(|pass| f64::from(fail.1 < pass.1) + f64::from(fail.1 == pass.1) / 2.0)
                .sum::<f64>()
        };
        let figures = Figures {
            mae: own.iter().map(|row| (row.0 - row.1).abs()).sum::<f64>() / 498.0,
            auc: failing.iter().map(ordered).sum::<f64>() / (failing.len() * passing.len()) as f64,
            sensitivity: failing.iter().filter(|row| row.2).count() as f64 / failing.len() as f64,
            specificity: passing.iter().filter(|row| !row.2).count() as f64 / passing.len() as f64,
        };
        for (printed, own) in [
            (&printed[index]["errors"]["mae"], figures.mae),
            (&printed[index]["triage"]["auc"], figures.auc),
            (
                &printed[index]["triage"]["specificity"],
                figures.specificity,
            ),
        ] {
            assert!(
                (printed.as_f64().unwrap() - own).abs() < 1e-9,
                "{printed} is printed for {own}"
            );
        }
        figures
    })
}

#[track_caller]
fn reaches(figures: &[Figures; 2], mae: [f64; 2], auc: [f64; 2]) {
    assert!(
        (0..2)
            .all(|target| figures[target].mae <= mae[target] && figures[target].auc >= auc[target]),
        "{figures:?}"
    );
}

#[test]
fn the_forest_matches_scikit_learns() {
    reaches(
        &evaluate(&need!(data("gpr/upenn.csv")), "forest"),
        [0.82, 2.12],
        [0.89, 0.91],
    );
}

#[test]
fn aclr_has_a_lower_error() {
    reaches(
        &evaluate(&need!(data("gpr/upenn.csv")), "aclr"),
        [0.79, 2.05],
        [0.89, 0.90],
    );
}

#[test]
fn auto_does_best_and_clears_most_passing_plans() {
    let figures = evaluate(&need!(data("gpr/upenn.csv")), "auto");
    reaches(&figures, [0.74, 1.92], [0.90, 0.92]);
    assert!(
        figures
            .iter()
            .all(|own| own.sensitivity >= 0.85 && own.specificity >= 0.6),
        "{figures:?}"
    );
}

#[test]
fn with_shuffled_targets_nothing_leaks() {
    let table = std::fs::read_to_string(need!(data("gpr/upenn.csv"))).unwrap();
    let mut rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split(',').collect())
        .collect();
    let mut rates: Vec<Vec<&str>> = rows[1..].iter().map(|row| row[3..5].to_vec()).collect();
    rates.shuffle(&mut psqa::domain::random::stream(1, "shuffle", 0));
    rows[1..]
        .iter_mut()
        .zip(rates)
        .for_each(|(row, rates)| row[3..5].copy_from_slice(&rates));
    let folder = Install::empty();
    let figures = evaluate(
        &folder.write(
            "shuffled.csv",
            rows.iter()
                .map(|row| row.join(",") + "\n")
                .collect::<String>(),
        ),
        "auto --rounds 3",
    );
    // With 32 failures, chance alone gives a standard error of 0.053.
    assert!(
        figures.iter().all(|own| (own.auc - 0.5).abs() < 0.13),
        "{figures:?}"
    );
}

#[test]
fn a_small_table_with_one_feature_works_and_faults_in_it_are_named() {
    let folder = Install::empty();
    let rows = |count: usize| {
        (0..count)
            .map(|row| {
                format!(
                    "{},{},{},{}\n",
                    row / 2,
                    row % 2,
                    row % 37,
                    100.0 - ((row % 37) as f64 / 9.0).powi(2)
                )
            })
            .collect::<String>()
    };
    folder.write("t.csv", format!("patient,fold,x,gpr\n{}", rows(150)));
    folder.write("few.csv", format!("patient,fold,x,gpr\n{}", rows(12)));
    let evaluate = "evaluate t.csv --target gpr:90 --group-column patient";
    for (model, largest_error) in [("ridge", 0.01), ("forest --rounds 2", 0.5)] {
        assert!(
            folder.list(&format!("{evaluate} --ignore fold --model {model}"))[0]["errors"]["mae"]
                .as_f64()
                .unwrap()
                < largest_error
        );
    }
    folder
        .run(&format!("{evaluate} --fold-column fold"))
        .fails(1, "would leak");
    folder
        .run(&format!("{evaluate} --ignore typo"))
        .fails(1, "no column \"typo\"");
    folder
        .run("evaluate few.csv --target gpr:90")
        .fails(1, "too little data");
    folder.run("evaluate t.csv --target gpr").fails(2, "limit");
}

#[test]
fn the_columns_that_are_used_and_dropped_are_named() {
    let folder = Install::empty();
    let row = |row: usize| {
        let rate = 88 + row % 12;
        format!(
            "{row},lung,{},{rate},{},{},5\n",
            row % 7,
            rate + 1,
            u8::from(rate < 95)
        )
    };
    let rows: String = (0..80).map(row).collect();
    folder.write(
        "t.csv",
        format!(",Site,MCS,G_3/2,GPR 3/3,Class_3/2,Age\n{rows}"),
    );
    let said = folder
        .run("evaluate t.csv --target G_3/2:95 --model ridge --ignore Age")
        .err;
    for line in [
        "Features: MCS, Class_3/2\n",
        "(without a heading): column A\n",
        "(not numbers): Site\n",
        "(other passing rates): GPR 3/3\n",
        "(ignored): Age\n",
        "too good: Class_3/2.",
    ] {
        assert!(said.contains(line), "{line} is not in {said}");
    }
}
