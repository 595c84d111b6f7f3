//! The steps from a clinic's history to a model with its card, and the notes on what was left out.

use std::collections::BTreeSet;

use super::calibrated::{Calibrated, check_enough};
use super::calibration::FEWEST_FAILURES;
use super::error::TrainError;
use super::history::{Case, History};
use super::progress::Tick;
use super::request::TrainingRequest;
use super::site_table::Shared;
use super::{dependence, scope, splits};
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::stats::Results;
use crate::learn::model::{Goal, Kind, Model, ModelCard, Period, Recipe, Row, Samples, Target};
use crate::metrics::features;

/// Below this, five folds and a test set are too small to say anything.
pub const FEWEST_PLANS: usize = 30;
/// The newest plans, by this share, are kept for testing.
const TEST_SHARE: f64 = 0.2;
/// If more than this share of the rows lack a feature, the feature is dropped. Otherwise those rows
/// are.
const TOLERATED_ABSENCE: f64 = 0.1;

pub struct Trained {
    pub model: Model,
    /// What was left out, and what would make the model better.
    pub notes: Vec<String>,
}

/// Trains on the older plans of the history, and on other clinics' tables if any are `shared`.
/// Then tests on the newest plans.
pub fn train(
    history: &History,
    order: &TrainingRequest,
    shared: Option<&Shared>,
    tick: Tick,
) -> Result<Trained, TrainError> {
    let mut notes = Vec::new();
    let goals = goals_with_data(history, order, &mut notes)?;
    let feature_ids = usable_features(history, order, &goals, &mut notes);
    let rows = complete_rows(history, order, &goals, &feature_ids, &mut notes);

    let limits: Vec<ActionLimit> = goals.iter().map(|goal| goal.limit).collect();
    let date = |row: &Row| history.cases[row.plan].date;
    let (training, test) = splits::newest(&Samples::new(&rows, &limits), TEST_SHARE, date);
    check_enough_for_each(&goals, &training)?;

    let mut other_sites = None;
    if let Some(shared) = shared {
        let criteria: Vec<Criterion> = goals.iter().map(|goal| goal.criterion).collect();
        let sites = shared.other_sites(order.level, &criteria, &feature_ids, &rows, &mut notes)?;
        other_sites = Some(sites);
    }

    let fitted = Calibrated::fit(&training, &order.recipe, other_sites.as_ref(), tick)?;
    let targets = targets(&goals, &fitted, &test)?;
    notes.extend(calibration_notes(&targets, &order.recipe));

    let training_cases = cases_of(history, &training);
    let card = ModelCard {
        recipe: order.recipe,
        designs: fitted.designs.clone(),
        level: order.level,
        simulated: training_cases.iter().any(|case| case.is_simulated())
            || shared.is_some_and(Shared::is_simulated),
        scope: scope::supported_by(&training_cases, order, &mut notes),
        targets,
        features: dependence::describe_features(&feature_ids, &training, &fitted.predictor),
        baseline: fitted.baseline(&training),
        training: period(&training_cases),
        test: period(&cases_of(history, &test)),
    };
    let model = Model {
        card,
        familiarity: fitted.familiarity,
        predictor: fitted.predictor,
        other_sites,
    };
    Ok(Trained { model, notes })
}

/// The ordered goals that enough plans were measured for.
fn goals_with_data(
    history: &History,
    order: &TrainingRequest,
    notes: &mut Vec<String>,
) -> Result<Vec<Goal>, TrainError> {
    let mut goals = Vec::new();
    let mut shortfalls = Vec::new();
    for &goal in &order.goals {
        let plans = count_plans(&history.rows(&order.device, order.level, &[goal], &[]));
        if plans >= FEWEST_PLANS {
            goals.push(goal);
        } else {
            shortfalls.push(format!("{} has {}", goal.criterion.in_full(), plans));
        }
    }

    let account = format!(
        "a criterion takes {FEWEST_PLANS} plans with {} measurements on {}, but {}",
        order.level,
        order.device,
        shortfalls.join("; ")
    );
    if goals.is_empty() {
        let message = format!("{account}.\n{}", history.inventory());
        return Err(TrainError::TooLittleData(message));
    }
    if !shortfalls.is_empty() {
        notes.push(format!("Not every criterion is predicted: {account}."));
    }
    Ok(goals)
}

/// The ids of the features that this kind of model takes, without those that many rows lack.
fn usable_features(
    history: &History,
    order: &TrainingRequest,
    goals: &[Goal],
    notes: &mut Vec<String>,
) -> Vec<&'static str> {
    let wanted: Vec<&str> = match order.recipe.kind {
        Kind::Aclr | Kind::Ridge | Kind::Median => features::ACLR.to_vec(),
        Kind::Forest => features::SRS.to_vec(),
        Kind::Auto => [&features::ACLR[..], &features::SRS].concat(),
    };
    let rows_with =
        |ids: &[&str]| history.rows(&order.device, order.level, goals, ids).len() as f64;
    let fewest_rows = (1.0 - TOLERATED_ABSENCE) * rows_with(&[]);

    let (usable, dropped): (Vec<_>, Vec<_>) = order
        .level
        .features(wanted)
        .into_iter()
        .partition(|&id| rows_with(&[id]) >= fewest_rows);
    if !dropped.is_empty() {
        notes.push(format!(
            "These metrics are not used, because many plans do not have them: {}.",
            dropped.join(", ")
        ));
    }
    usable
}

/// The measured rows that have all these features.
fn complete_rows(
    history: &History,
    order: &TrainingRequest,
    goals: &[Goal],
    feature_ids: &[&str],
    notes: &mut Vec<String>,
) -> Vec<Row> {
    let measured = history.rows(&order.device, order.level, goals, &[]);
    let complete = history.rows(&order.device, order.level, goals, feature_ids);
    let lacking = count_plans(&measured) - count_plans(&complete);
    if lacking > 0 {
        notes.push(format!(
            "{lacking} plans are left out, because they lack a metric that the others have."
        ));
    }
    complete
}

fn count_plans(rows: &[Row]) -> usize {
    splits::count_plans(&rows.iter().collect::<Vec<_>>())
}

fn check_enough_for_each(goals: &[Goal], training: &Samples) -> Result<(), TrainError> {
    for (target, goal) in goals.iter().enumerate() {
        if let Err(lack) = check_enough(training, target) {
            let message = format!("{}, without the newest fifth: {lack}", goal.criterion);
            return Err(TrainError::TooLittleData(message));
        }
    }
    Ok(())
}

/// Each goal with its calibration, and with its results in cross-validation and on the test rows.
fn targets(goals: &[Goal], fitted: &Calibrated, test: &Samples) -> Result<Vec<Target>, TrainError> {
    let test_trials = fitted.trials(test);
    let mut targets = Vec::new();
    for (target, &goal) in goals.iter().enumerate() {
        let Some(cross_validation) = Results::of(&fitted.out_of_fold[target], goal.limit.0) else {
            let message = format!("no results for {}", goal.criterion);
            return Err(TrainError::TooLittleData(message));
        };
        targets.push(Target {
            goal,
            calibration: fitted.calibrations[target],
            median: fitted.medians[target],
            cross_validation,
            test: Results::of(&test_trials[target], goal.limit.0),
        });
    }
    Ok(targets)
}

/// A note for each target that has too few failures for what the recipe asks.
fn calibration_notes(targets: &[Target], recipe: &Recipe) -> Vec<String> {
    // One criterion with a threshold is enough, so the others then need no advice.
    let can_decide = targets
        .iter()
        .any(|target| target.calibration.threshold.is_some());

    let mut notes = Vec::new();
    for target in targets {
        let Some(mut note) = calibration_shortfall(target, recipe) else {
            continue;
        };
        if !can_decide {
            note += &advice_for_more_failures(&target.goal);
        }
        notes.push(note);
    }
    notes
}

fn calibration_shortfall(target: &Target, recipe: &Recipe) -> Option<String> {
    let criterion = target.goal.criterion;
    let limit = target.goal.limit.0;
    let failures = target.calibration.failing_plans;
    match target.calibration.attained_sensitivity {
        None => Some(format!(
            "{criterion} is predicted but decides nothing: a threshold takes {FEWEST_FAILURES} \
             training plans below {limit}%, and it has {failures}."
        )),
        Some(attained) if attained < recipe.sensitivity - 1e-9 => Some(format!(
            "{criterion}: {failures} failing plans support a sensitivity of {:.1}%, not the \
             {:.1}% asked for.",
            100.0 * attained,
            100.0 * recipe.sensitivity
        )),
        Some(_) => None,
    }
}

fn advice_for_more_failures(goal: &Goal) -> String {
    // Five points stricter, but at most halfway to 100.
    let limit = goal.limit.0;
    let stricter = (limit + 5.0).min((limit + 100.0) / 2.0);
    format!(
        " For more failures, import more history, add matched linacs, or take a stricter limit, \
         such as {stricter}% at {}.",
        goal.criterion.tolerance
    )
}

/// The cases that these rows come from, each once, oldest first.
fn cases_of<'a>(history: &'a History, samples: &Samples) -> Vec<&'a Case> {
    let plans: BTreeSet<usize> = samples.rows.iter().map(|row| row.plan).collect();
    plans.into_iter().map(|plan| &history.cases[plan]).collect()
}

fn period(cases: &[&Case]) -> Period {
    let days = || cases.iter().map(|case| case.date.date());
    Period {
        first_day: days().min(),
        last_day: days().max(),
        plans: cases.iter().map(|case| case.plan).collect(),
    }
}
