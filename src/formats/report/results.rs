//! A model's card and results as tables, for the terminal and for reports alike.

use super::article::{Block, Table};
use super::notices::marked_headline;
use super::numbers::{fixed, percent, significant};
use crate::domain::stats::{ERROR_PERCENTILES, Errors, Results, Triage};
use crate::learn::model::{Design, ModelCard, Period, Target};

/// The sensitivity, with its 95% interval rounded outwards.
pub fn sensitivity(triage: &Triage) -> String {
    match (triage.sensitivity, triage.sensitivity_interval) {
        (Some(share), Some([low, high])) => {
            format!(
                "{} ({:.0} to {:.0})",
                percent(share),
                (100.0 * low).floor(),
                (100.0 * high).ceil()
            )
        }
        _ => "no failures".into(),
    }
}

/// One column of the comparison.
struct Predictor<'a> {
    name: &'static str,
    /// None for a classifier, which predicts no rate.
    errors: Option<&'a Errors>,
    triage: &'a Triage,
    /// How often the lower bound held. Only the model has one.
    coverage: String,
}

fn predictors(results: &Results) -> Vec<Predictor<'_>> {
    let mut predictors = vec![
        Predictor {
            name: "Model",
            errors: Some(&results.errors),
            triage: &results.triage,
            coverage: percent(results.coverage),
        },
        Predictor {
            name: "Median",
            errors: Some(&results.median_errors),
            triage: &results.median_triage,
            coverage: "-".into(),
        },
    ];
    if let Some(triage) = &results.classifier_triage {
        predictors.push(Predictor {
            name: "ACLR's classifier",
            errors: None,
            triage,
            coverage: "-".into(),
        });
    }
    predictors
}

/// The model beside always guessing the median, and beside ACLR's own classifier.
pub fn comparison(title: &str, results: &Results) -> Table {
    let predictors = predictors(results);
    let row = |label: &str, cell: &dyn Fn(&Predictor) -> String| {
        let mut cells = vec![label.to_string()];
        cells.extend(predictors.iter().map(cell));
        cells
    };
    let error_row = |label: &str, cell: fn(&Errors) -> String| {
        row(label, &|predictor| {
            predictor.errors.map_or("-".into(), cell)
        })
    };
    let triage_row =
        |label: &str, cell: fn(&Triage) -> String| row(label, &|predictor| cell(predictor.triage));

    let percentiles = ERROR_PERCENTILES
        .map(|percent| percent.to_string())
        .join("/");
    let header = row(&format!("{title}, {} plans", results.plans), &|predictor| {
        predictor.name.into()
    });
    let rows = [
        error_row("MAE", |errors| fixed(errors.mae, 3)),
        error_row("RMSE", |errors| fixed(errors.rmse, 3)),
        error_row("R²", |errors| fixed(errors.r2, 3)),
        error_row(&format!("Error percentiles {percentiles}"), |errors| {
            errors.percentiles.map(|error| fixed(error, 1)).join("/")
        }),
        triage_row("AUC", |triage| fixed(triage.auc, 3)),
        triage_row("Average precision", |triage| {
            fixed(triage.average_precision, 3)
        }),
        triage_row("Failing plans caught", failures_caught),
        triage_row("Sensitivity (95% interval)", sensitivity),
        triage_row("Specificity", |triage| percent(triage.specificity)),
        triage_row("Measurements saved", |triage| percent(triage.work_saved)),
        row("Lower bound held", &|predictor| predictor.coverage.clone()),
    ];
    Table::of_text(header, rows)
}

fn failures_caught(triage: &Triage) -> String {
    format!("{} of {}", triage.caught, triage.failures)
}

/// One row for each set of results.
pub fn breakdown<'a>(title: &str, parts: impl IntoIterator<Item = (String, &'a Results)>) -> Block {
    let row = |(name, results): (String, &Results)| {
        let Results {
            triage,
            errors,
            median_errors,
            ..
        } = results;
        [
            name,
            results.plans.to_string(),
            failures_caught(triage),
            sensitivity(triage),
            percent(triage.specificity),
            fixed(errors.mae, 2),
            fixed(median_errors.mae, 2),
            fixed(triage.auc, 3),
            percent(results.coverage),
        ]
    };
    Block::table(
        [
            title,
            "Plans",
            "Failures caught",
            "Sensitivity (95% interval)",
            "Specificity",
            "MAE",
            "Median's MAE",
            "AUC",
            "Lower bound held",
        ],
        parts.into_iter().map(row),
    )
}

/// How the model was made, and what it may predict.
pub fn card_facts(card: &ModelCard) -> Block {
    let scope = &card.scope;
    let learner_settings: String = card.designs.iter().filter_map(settings_clause).collect();
    let recipe = format!(
        "{} metrics, seed {}, wanted sensitivity {}{learner_settings}",
        card.features.len(),
        card.recipe.seed,
        card.recipe.sensitivity
    );
    let machines = scope
        .machines
        .iter()
        .map(|machine| format!("{} ({})", machine.name, machine.profile.name));
    let setups = match &scope.setup_traits {
        Some(traits) => list(traits),
        None => "not in its file".into(),
    };

    Block::facts([
        (
            "Algorithm",
            marked_headline(&card.algorithm(), card.simulated),
        ),
        ("Recipe", recipe),
        (
            "Predicts",
            format!("each {} on {}", card.level, scope.device),
        ),
        ("Machines", list(machines)),
        ("Beams", list(&scope.beam_kinds)),
        ("Set-ups", setups),
        ("Planning systems", list(&scope.planning_systems)),
        ("Trained on", describe_period(&card.training)),
        ("Held out", describe_period(&card.test)),
    ])
}

/// A learner's settings, to follow the recipe. None if it has none to tell.
fn settings_clause(design: &Design) -> Option<String> {
    match design {
        Design::Forest(forest) => {
            let weights = if forest.favours_low_rates {
                "low-rate"
            } else {
                "equal"
            };
            Some(format!(
                "; {} trees on {} metrics left after clustering, leaves of {}, depth {}, \
                 {weights} weights",
                forest.trees,
                forest.features.len(),
                forest.fewest_in_leaf,
                forest.deepest
            ))
        }
        Design::Shared { sites, rows, .. } => Some(format!(
            "; learns from {rows} measurements of {sites} other sites"
        )),
        Design::Ridge { penalty } => Some(format!("; ridge penalty {}", significant(*penalty))),
        _ => None,
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        "none".into()
    } else {
        items.join("; ")
    }
}

fn describe_period(period: &Period) -> String {
    match (period.first_day, period.last_day) {
        (Some(first), Some(last)) => {
            format!("{} plans, measured {first} to {last}", period.plans.len())
        }
        _ => "none".into(),
    }
}

/// For each criterion, its limits and the threshold that training chose.
pub fn thresholds(card: &ModelCard) -> Block {
    let row = |target: &Target| {
        let Target {
            goal, calibration, ..
        } = target;
        let threshold = match calibration.threshold {
            Some(threshold) => format!("{:.2}%", threshold.0),
            None => "none: decides nothing".into(),
        };
        [
            goal.criterion.in_full(),
            format!("{}%", goal.action_limit.0),
            format!("{}%", goal.limit.0),
            calibration.failing_plans.to_string(),
            threshold,
            percent(calibration.attained_sensitivity),
        ]
    };
    Block::table(
        [
            "Criterion",
            "Action limit",
            "Fails below",
            "Failing plans",
            "Threshold",
            "Attains sensitivity",
        ],
        card.targets.iter().map(row),
    )
}
