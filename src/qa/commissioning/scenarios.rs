//! The ACLR paper's scenarios for this clinic: train on one machine, QA device or planning system,
//! and test on another.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::gamma::ActionLimit;
use crate::domain::stats::{self, Results, Trial};
use crate::learn::model::{ModelCard, Predictor, Row, Samples};
use crate::learn::train::{FEWEST_PLANS, History, splits};

const FEWEST_TEST_PLANS: usize = 5;
/// Every pair of set-ups is tried, so only the largest take part.
const MOST_SETUPS: usize = 6;
/// A set-up's newest plans are kept out of its training, so that it can be tested on itself too.
const HELD_OUT_SHARE: f64 = 0.2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub trained_on: String,
    pub tested_on: String,
    /// What differs between the two. Empty if a set-up is tested on its own newest plans.
    pub differs_in: Vec<String>,
    pub training_plans: usize,
    /// For each target. No threshold is set, so only errors and AUC mean anything.
    pub results: Vec<Option<Results>>,
}

/// Where a plan was made, delivered and measured. The names are text, so that setups sort as spelt.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Setup {
    machine: String,
    device: String,
    planning_system: String,
}

impl Setup {
    fn name(&self) -> String {
        let Self {
            machine,
            device,
            planning_system,
        } = self;
        format!("{machine}, {device}, {planning_system}")
    }

    fn differences_from(&self, other: &Self) -> Vec<String> {
        let mut differences = Vec::new();
        if self.machine != other.machine {
            differences.push("machine".into());
        }
        if self.device != other.device {
            differences.push("QA device".into());
        }
        if self.planning_system != other.planning_system {
            differences.push("planning system".into());
        }
        differences
    }
}

/// Empty if the clinic has only one set-up.
pub fn of(card: &ModelCard, history: &History) -> Vec<Scenario> {
    let setups = largest_setups(card, history);
    if setups.len() <= 1 {
        return Vec::new();
    }
    let limits: Vec<ActionLimit> = card.goals().iter().map(|goal| goal.limit).collect();

    let mut scenarios = Vec::new();
    for (trained_on, rows) in &setups {
        let samples = Samples::new(rows, &limits);
        let (training, _newest) =
            splits::newest(&samples, HELD_OUT_SHARE, |row| history.cases[row.plan].date);
        let training_plans = splits::count_plans(&training.rows);
        if !is_enough_to_train(training_plans) {
            continue;
        }
        let predictor = Predictor::fit(&card.designs, &training, card.recipe.seed);
        let trained_patients: BTreeSet<usize> = training.rows.iter().map(|row| row.group).collect();

        for (tested_on, rows) in &setups {
            let unseen = rows
                .iter()
                .filter(|row| !trained_patients.contains(&row.group));
            let test = Samples::new(unseen, &limits);
            if splits::count_plans(&test.rows) >= FEWEST_TEST_PLANS {
                scenarios.push(Scenario {
                    trained_on: trained_on.name(),
                    tested_on: tested_on.name(),
                    differs_in: trained_on.differences_from(tested_on),
                    training_plans,
                    results: results(&predictor, &training, &test),
                });
            }
        }
    }
    scenarios
}

/// Each set-up with its rows, largest first.
fn largest_setups(card: &ModelCard, history: &History) -> Vec<(Setup, Vec<Row>)> {
    let feature_ids: Vec<&str> = card
        .features
        .iter()
        .map(|feature| feature.id.as_str())
        .collect();

    let mut rows_by_setup = BTreeMap::<Setup, Vec<Row>>::new();
    for device in history.devices() {
        for row in history.rows(&device, card.level, &card.goals(), &feature_ids) {
            let case = &history.cases[row.plan];
            let setup = Setup {
                machine: case.machine.to_string(),
                device: device.to_string(),
                planning_system: case.planning_system.to_string(),
            };
            rows_by_setup.entry(setup).or_default().push(row);
        }
    }

    let mut setups: Vec<(Setup, Vec<Row>)> = rows_by_setup.into_iter().collect();
    setups.sort_by_key(|(_, rows)| Reverse(rows.len()));
    setups.truncate(MOST_SETUPS);
    setups
}

/// Four fifths of the plans that training asks for, since the newest fifth is already held out.
fn is_enough_to_train(training_plans: usize) -> bool {
    5 * training_plans >= 4 * FEWEST_PLANS
}

/// For each target.
fn results(predictor: &Predictor, training: &Samples, test: &Samples) -> Vec<Option<Results>> {
    let predicted = predictor.rates(&test.features());
    (0..test.limits.len())
        .map(|target| results_of_target(target, training, test, &predicted))
        .collect()
}

/// None if training or test has too few rates for this target. `predicted` holds every target's
/// rate for each test row.
fn results_of_target(
    target: usize,
    training: &Samples,
    test: &Samples,
    predicted: &[Vec<f64>],
) -> Option<Results> {
    if training.measured(target).count() <= FEWEST_TEST_PLANS {
        return None;
    }
    let median = stats::median(training.measured(target).map(|(_, gpr)| gpr));

    let mut trials = Vec::new();
    for (row, rates) in test.rows.iter().zip(predicted) {
        if let Some(measured) = row.rates[target] {
            trials.push(Trial {
                plan: row.plan,
                measured,
                predicted: rates[target],
                lower: 0.0,
                median,
                risk: None,
                flagged: true,
                weight: row.weight,
            });
        }
    }
    Results::of(&trials, test.limits[target].0)
}
