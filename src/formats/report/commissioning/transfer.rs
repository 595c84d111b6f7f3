//! How the model's learners do when trained on one set-up and tested on another.

use crate::domain::stats::Results;
use crate::formats::report::article::Block;
use crate::formats::report::numbers::fixed;
use crate::learn::model::{ModelCard, Target};
use crate::qa::commissioning::{Commissioning, Scenario};

const ONLY_ONE_SETUP: &str = "The history has enough measured plans for only one machine, \
    QA device and planning system, so there is nothing to transfer to.";
const INTRODUCTION: &str = "The same learners, trained on one set-up and tested on other \
    patients of another. This informs; it does not widen the model's scope.";
const HEADER: [&str; 8] = [
    "Trained on (plans)",
    "Tested on (plans)",
    "Differs in",
    "Criterion",
    "MAE",
    "Median's MAE",
    "RMSE",
    "AUC",
];

/// A table with a row for each scenario and criterion that has results.
pub fn scenarios(commissioning: &Commissioning, card: &ModelCard) -> Vec<Block> {
    if commissioning.scenarios.is_empty() {
        return vec![Block::Paragraph(ONLY_ONE_SETUP.into())];
    }

    let mut rows = Vec::new();
    for scenario in &commissioning.scenarios {
        for (results, target) in scenario.results.iter().zip(&card.targets) {
            if let Some(results) = results {
                rows.push(row(scenario, target, results));
            }
        }
    }
    vec![
        Block::Paragraph(INTRODUCTION.into()),
        Block::table(HEADER, rows),
    ]
}

fn row(scenario: &Scenario, target: &Target, results: &Results) -> [String; 8] {
    let is_same_setup = scenario.differs_in.is_empty();
    let tested_on = if is_same_setup {
        "its own newest plans"
    } else {
        &scenario.tested_on
    };
    let differs_in = if is_same_setup {
        "-".into()
    } else {
        scenario.differs_in.join(", ")
    };
    [
        format!("{} ({})", scenario.trained_on, scenario.training_plans),
        format!("{tested_on} ({})", results.plans),
        differs_in,
        target.goal.criterion.name(),
        fixed(results.errors.mae, 2),
        fixed(results.median_errors.mae, 2),
        fixed(results.errors.rmse, 2),
        fixed(results.triage.auc, 3),
    ]
}
