//! The rank's recipe, tried on a hospital's measurements. It was fixed before this trial.

use std::fs;

use psqa::qa::complexity::recipe::{self, Ingredients};

use crate::need;
use crate::support::{csv_rows, data};

/// The table has its paper's features and not ours, so each metric is taken from the column that
/// is nearest by name. It has nothing like the MCS.
fn ingredients(number: impl Fn(&str) -> f64) -> Ingredients {
    [
        Some(number("Modulation factor")),
        Some(number("SAS_10mm")),
        Some(number("WAvgExposedLeafEdge") / number("WAvgArea")),
        None,
    ]
}

/// The failures, those of them in the top fifth, and the AUC.
fn trial(ranks: &[f64], has_failed: &[bool]) -> String {
    let ranks_of = |failed: bool| {
        let plans = ranks.iter().zip(has_failed);
        Vec::from_iter(plans.filter_map(|(&rank, &outcome)| (outcome == failed).then_some(rank)))
    };
    let (failures, passes) = (ranks_of(true), ranks_of(false));
    let in_top_fifth = failures.iter().filter(|&&rank| rank >= 0.8).count();

    let mut pairs_in_order = 0.0;
    for failure in &failures {
        for pass in &passes {
            pairs_in_order += f64::from(u8::from(failure > pass) + u8::from(failure >= pass)) / 2.0;
        }
    }
    let auc = pairs_in_order / (failures.len() * passes.len()) as f64;
    format!("{in_top_fifth} of {}, AUC {auc:.2}", failures.len())
}

#[test]
fn the_rank_finds_as_many_failures_as_the_manual_says() {
    let rows = csv_rows(&fs::read_to_string(need!(data("gpr/upenn.csv"))).unwrap());
    let number = |row: usize, column: &str| rows[row][column].parse::<f64>().unwrap();
    let plans = (0..rows.len()).map(|row| ingredients(|column| number(row, column)));

    // Each plan is ranked among all the others.
    let scores = recipe::scores(&Vec::from_iter(plans));
    let rank = |score: &f64| {
        let simpler = scores.iter().filter(|&other| *other < score - 1e-12);
        simpler.count() as f64 / (scores.len() - 1) as f64
    };
    let ranks: Vec<f64> = scores.iter().map(rank).collect();

    let figures = [("gpr_3_3", 95.0), ("gpr_2_2", 90.0)].map(|(column, action_limit)| {
        let has_failed = (0..rows.len()).map(|row| number(row, column) < action_limit);
        trial(&ranks, &Vec::from_iter(has_failed))
    });
    assert_eq!(figures, ["27 of 32, AUC 0.88", "31 of 38, AUC 0.86"]);
}
