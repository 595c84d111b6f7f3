//! The ACLR paper's scenarios for this clinic: train on one machine, device or planning system, and test on another.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::gamma::ActionLimit;
use crate::domain::stats::{self, Results, Trial};
use crate::learn::model::{ModelCard, Predictor, Row, Samples};
use crate::learn::train::{FEWEST_PLANS, History, splits};

const FEWEST_TEST_PLANS: usize = 5;
/// The largest set-ups; every pair of them is tried.
const MOST_SETUPS: usize = 6;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub trained_on: String,
    pub tested_on: String,
    /// What differs between the two; empty for a set-up's own newest plans.
    pub differs_in: Vec<String>,
    pub training_plans: usize,
    /// For each target. No threshold is set, so only errors and AUC mean anything.
    pub results: Vec<Option<Results>>,
}

const DIMENSIONS: [&str; 3] = ["machine", "QA device", "planning system"];

pub fn of(card: &ModelCard, history: &History) -> Vec<Scenario> {
    let ids: Vec<&str> = card
        .features
        .iter()
        .map(|feature| feature.id.as_str())
        .collect();
    let limits: Vec<ActionLimit> = card.goals().iter().map(|goal| goal.limit).collect();
    let mut setups = BTreeMap::<[String; 3], Vec<Row>>::new();
    for device in history.devices() {
        for row in history.rows(&device, card.level, &card.goals(), &ids) {
            let case = &history.cases[row.plan];
            setups
                .entry([
                    case.machine.clone(),
                    device.clone(),
                    case.planning_system.to_string(),
                ])
                .or_default()
                .push(row);
        }
    }
    let mut setups: Vec<([String; 3], Vec<Row>)> = setups.into_iter().collect();
    setups.sort_by_key(|(_, rows)| std::cmp::Reverse(rows.len()));
    setups.truncate(MOST_SETUPS);
    let mut scenarios = Vec::new();
    for (name, rows) in setups.iter().filter(|_| setups.len() > 1) {
        let (training, _) = splits::newest(&Samples::new(rows, &limits), 0.2, |row| {
            history.cases[row.plan].date
        });
        let training_plans = splits::count_plans(&training.rows);
        if 5 * training_plans < 4 * FEWEST_PLANS {
            continue;
        }
        let predictor = Predictor::fit(&card.designs, &training, card.recipe.seed);
        let patients: BTreeSet<usize> = training.rows.iter().map(|row| row.group).collect();
        for (other, rows) in &setups {
            let test = Samples::new(
                rows.iter().filter(|row| !patients.contains(&row.group)),
                &limits,
            );
            if splits::count_plans(&test.rows) >= FEWEST_TEST_PLANS {
                let differs_in = (0..DIMENSIONS.len())
                    .filter(|&index| name[index] != other[index])
                    .map(|index| DIMENSIONS[index].into())
                    .collect();
                let results = results(&predictor, &training, &test);
                scenarios.push(Scenario {
                    trained_on: name.join(", "),
                    tested_on: other.join(", "),
                    differs_in,
                    training_plans,
                    results,
                });
            }
        }
    }
    scenarios
}

fn results(predictor: &Predictor, training: &Samples, test: &Samples) -> Vec<Option<Results>> {
    let rates = predictor.rates(&test.features());
    let of_target = |target: usize| {
        training.measured(target).nth(FEWEST_TEST_PLANS)?;
        let median = stats::median(training.measured(target).map(|(_, gpr)| gpr));
        let trial = |(row, rates): (&&Row, &Vec<f64>)| {
            Some(Trial {
                plan: row.plan,
                measured: row.rates[target]?,
                predicted: rates[target],
                lower: 0.0,
                median,
                risk: None,
                flagged: true,
                weight: row.weight,
            })
        };
        Results::of(
            &test
                .rows
                .iter()
                .zip(&rates)
                .filter_map(trial)
                .collect::<Vec<_>>(),
            test.limits[target].0,
        )
    };
    (0..test.limits.len()).map(of_target).collect()
}
