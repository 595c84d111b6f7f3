//! A model's card and results as tables, for the terminal and for reports alike.

use super::article::{Block, Table};
use super::numbers::{fixed, percent};
use crate::domain::stats::{ERROR_PERCENTILES, Errors, Results, Triage};
use crate::learn::model::{Design, ModelCard, Period, Target};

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

/// The model beside always guessing the median, and beside ACLR's own classifier.
pub fn comparison(title: &str, results: &Results) -> Table {
    let columns: Vec<(&str, Option<&Errors>, &Triage)> = [
        ("Model", Some(&results.errors), &results.triage),
        (
            "Median",
            Some(&results.median_errors),
            &results.median_triage,
        ),
    ]
    .into_iter()
    .chain(
        results
            .classifier_triage
            .as_ref()
            .map(|triage| ("ACLR's classifier", None, triage)),
    )
    .collect();
    let of_errors = |label: &str, cell: &dyn Fn(&Errors) -> String| {
        [label.to_string()]
            .into_iter()
            .chain(
                columns
                    .iter()
                    .map(|column| column.1.map_or("-".into(), cell)),
            )
            .collect()
    };
    let of_triage = |label: &str, cell: &dyn Fn(&Triage) -> String| {
        [label.to_string()]
            .into_iter()
            .chain(columns.iter().map(|column| cell(column.2)))
            .collect()
    };
    let rows = vec![
        of_errors("MAE", &|errors| fixed(errors.mae, 3)),
        of_errors("RMSE", &|errors| fixed(errors.rmse, 3)),
        of_errors("R²", &|errors| fixed(errors.r2, 3)),
        of_errors(
            &format!(
                "Error percentiles {}",
                ERROR_PERCENTILES
                    .map(|percent| percent.to_string())
                    .join("/")
            ),
            &|errors| errors.percentiles.map(|error| fixed(error, 1)).join("/"),
        ),
        of_triage("AUC", &|triage| fixed(triage.auc, 3)),
        of_triage("Average precision", &|triage| {
            fixed(triage.average_precision, 3)
        }),
        of_triage("Failing plans caught", &|triage| {
            format!("{} of {}", triage.caught, triage.failures)
        }),
        of_triage("Sensitivity (95% interval)", &sensitivity),
        of_triage("Specificity", &|triage| percent(triage.specificity)),
        of_triage("Measurements saved", &|triage| percent(triage.work_saved)),
        [
            vec!["Lower bound held".into(), percent(results.coverage)],
            vec!["-".into(); columns.len() - 1],
        ]
        .concat(),
    ];
    let header = [format!("{title}, {} plans", results.plans)]
        .into_iter()
        .chain(columns.iter().map(|column| column.0.into()));
    Table::of_text(header.collect(), rows)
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
            format!("{} of {}", triage.caught, triage.failures),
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

pub fn card_facts(card: &ModelCard) -> Block {
    let period = |period: &Period| match period.first_day.zip(period.last_day) {
        Some((first, last)) => format!("{} plans, measured {first} to {last}", period.plans.len()),
        None => "none".into(),
    };
    let list = |items: Vec<String>| {
        if items.is_empty() {
            "none".into()
        } else {
            items.join("; ")
        }
    };
    let settings = card.designs.iter().filter_map(|design| match design {
        Design::Forest(forest) => Some(format!(
            "; {} trees on {} metrics left after clustering, leaves of {}, depth {}, {} weights",
            forest.trees,
            forest.features.len(),
            forest.fewest_in_leaf,
            forest.deepest,
            if forest.favours_low_rates {
                "low-rate"
            } else {
                "equal"
            }
        )),
        Design::Shared { sites, rows, .. } => Some(format!(
            "; learns from {rows} measurements of {sites} other sites"
        )),
        Design::Ridge { penalty } => Some(format!(
            "; ridge penalty {}",
            super::numbers::significant(*penalty)
        )),
        _ => None,
    });
    Block::facts([
        (
            "Algorithm",
            format!(
                "{}{}",
                if card.simulated { "SIMULATED: " } else { "" },
                card.algorithm()
            ),
        ),
        (
            "Recipe",
            format!(
                "{} metrics, seed {}, wanted sensitivity {}{}",
                card.features.len(),
                card.recipe.seed,
                card.recipe.sensitivity,
                settings.collect::<String>()
            ),
        ),
        (
            "Predicts",
            format!("each {} on {}", card.level, card.scope.device),
        ),
        (
            "Machines",
            list(
                card.scope
                    .machines
                    .iter()
                    .map(|machine| format!("{} ({})", machine.name, machine.profile.name))
                    .collect(),
            ),
        ),
        (
            "Beams",
            list(
                card.scope
                    .beam_kinds
                    .iter()
                    .map(ToString::to_string)
                    .collect(),
            ),
        ),
        (
            "Set-ups",
            card.scope
                .setup_traits
                .as_ref()
                .map_or("not in its file".into(), |traits| {
                    list(traits.iter().map(ToString::to_string).collect())
                }),
        ),
        (
            "Planning systems",
            list(
                card.scope
                    .planning_systems
                    .iter()
                    .map(ToString::to_string)
                    .collect(),
            ),
        ),
        ("Trained on", period(&card.training)),
        ("Held out", period(&card.test)),
    ])
}

pub fn thresholds(card: &ModelCard) -> Block {
    let row = |Target {
                   goal, calibration, ..
               }: &Target| {
        [
            goal.criterion.in_full(),
            format!("{}%", goal.action_limit.0),
            format!("{}%", goal.limit.0),
            calibration.failing_plans.to_string(),
            calibration
                .threshold
                .map_or("none: decides nothing".into(), |threshold| {
                    format!("{:.2}%", threshold.0)
                }),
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
