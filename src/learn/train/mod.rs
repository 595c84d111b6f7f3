//! From measured plans to a calibrated model. Nothing is fitted, tuned or chosen on test rows.

mod calibrated;
pub mod compare;
pub mod dependence;
pub mod evaluate;
mod history;
pub mod limits;
pub mod site_table;
pub mod splits;
mod tuning;

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::gamma::ActionLimit;
use crate::domain::plan::SetupTrait;
use crate::domain::stats::{self, Results};
use crate::learn::model::{
    FrozenMachine, Goal, Kind, Level, Model, ModelCard, Period, Recipe, Samples, Scope, Target,
};
use crate::metrics::features;
pub use calibrated::{Calibrated, FEWEST_FAILURES, check_enough};
pub use history::{Case, History, PastVoid, Rate};

/// Below this, five folds and a test set are too small to say anything.
pub const FEWEST_PLANS: usize = 30;
const TEST_SHARE: f64 = 0.2;
/// A kind of beam, a set-up trait or a planning system is in scope from this many training plans.
const FEWEST_PLANS_IN_SCOPE: usize = 5;
/// A feature that more of the plans lack is dropped; otherwise those plans are.
const TOLERATED_ABSENCE: f64 = 0.1;

/// Called as each fit ends, for a progress bar.
pub type Tick<'a> = &'a (dyn Fn() + Sync);

#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error("too little data: {0}")]
    TooLittleData(String),
}

/// What to train, with every choice made.
#[derive(Debug, Clone)]
pub struct Order {
    pub recipe: Recipe,
    pub level: Level,
    pub device: String,
    pub machines: Vec<FrozenMachine>,
    pub goals: Vec<Goal>,
}

pub struct Trained {
    pub model: Model,
    /// What was left out, and what would make the model better.
    pub notes: Vec<String>,
}

/// How many ticks one calibrated fit gives.
pub fn ticks(recipe: &Recipe) -> usize {
    tuning::ticks(recipe) + calibrated::ticks(recipe)
}

pub fn train(
    history: &History,
    order: &Order,
    shared: Option<&site_table::Shared>,
    tick: Tick,
) -> Result<Trained, TrainError> {
    let mut notes = Vec::new();
    let goals = goals_with_data(history, order, &mut notes)?;
    let ids = feature_ids(history, order, &goals, &mut notes);
    let rows = history.rows(&order.device, order.level, &goals, &ids);
    let plans = splits::count_plans(&rows.iter().collect::<Vec<_>>());
    let lacking = splits::count_plans(
        &history
            .rows(&order.device, order.level, &goals, &[])
            .iter()
            .collect::<Vec<_>>(),
    ) - plans;
    if lacking > 0 {
        notes.push(format!(
            "{lacking} plans are left out, because they lack a metric that the others have."
        ));
    }
    let limits: Vec<ActionLimit> = goals.iter().map(|goal| goal.limit).collect();
    let (training, test) = splits::newest(&Samples::new(&rows, &limits), TEST_SHARE, |row| {
        history.cases[row.plan].date
    });
    for (target, goal) in goals.iter().enumerate() {
        calibrated::check_enough(&training, target).map_err(|lack| {
            TrainError::TooLittleData(format!(
                "{}, without the newest fifth: {lack}",
                goal.criterion
            ))
        })?;
    }
    let criteria: Vec<_> = goals.iter().map(|goal| goal.criterion).collect();
    let other_sites = shared
        .map(|shared| shared.other_sites(order.level, &criteria, &ids, &rows, &mut notes))
        .transpose()
        .map_err(TrainError::TooLittleData)?;
    let fitted = Calibrated::fit(&training, &order.recipe, other_sites.as_ref(), tick);
    let test_trials = fitted.trials(&test);
    let mut targets = Vec::new();
    for (target, &goal) in goals.iter().enumerate() {
        let results = |trials: &[Vec<stats::Trial>]| Results::of(&trials[target], goal.limit.0);
        let cross_validation = results(&fitted.out_of_fold).ok_or_else(|| {
            TrainError::TooLittleData(format!("no results for {}", goal.criterion))
        })?;
        targets.push(Target {
            goal,
            calibration: fitted.calibrations[target],
            median: fitted.medians[target],
            cross_validation,
            test: results(&test_trials),
        });
    }
    // One criterion with a threshold is enough, so the others then need no advice.
    let can_decide = targets
        .iter()
        .any(|target| target.calibration.threshold.is_some());
    notes.extend(
        targets
            .iter()
            .filter_map(|target| calibration_note(target, &order.recipe, can_decide)),
    );
    let cases = |samples: &Samples| {
        samples
            .rows
            .iter()
            .map(|row| (row.plan, &history.cases[row.plan]))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect::<Vec<_>>()
    };
    let card = ModelCard {
        recipe: order.recipe,
        designs: fitted.designs.clone(),
        level: order.level,
        simulated: cases(&training).iter().any(|case| case.is_simulated())
            || shared
                .iter()
                .flat_map(|shared| &shared.tables)
                .any(|(_, table)| table.is_simulated()),
        scope: scope(order, &cases(&training), &mut notes),
        targets,
        features: dependence::describe_features(&ids, &training, &fitted.predictor),
        baseline: fitted.baseline(&training),
        training: period(&cases(&training)),
        test: period(&cases(&test)),
    };
    Ok(Trained {
        model: Model {
            card,
            familiarity: fitted.familiarity,
            predictor: fitted.predictor,
            other_sites,
        },
        notes,
    })
}

fn goals_with_data(
    history: &History,
    order: &Order,
    notes: &mut Vec<String>,
) -> Result<Vec<Goal>, TrainError> {
    let count = |goal: &Goal| {
        splits::count_plans(
            &history
                .rows(&order.device, order.level, &[*goal], &[])
                .iter()
                .collect::<Vec<_>>(),
        )
    };
    let (enough, lacking): (Vec<Goal>, Vec<Goal>) = order
        .goals
        .iter()
        .partition(|goal| count(goal) >= FEWEST_PLANS);
    let counts: Vec<String> = lacking
        .iter()
        .map(|goal| format!("{} has {}", goal.criterion.in_full(), count(goal)))
        .collect();
    let account = format!(
        "a criterion takes {FEWEST_PLANS} plans with {} measurements on {}, but {}",
        order.level,
        order.device,
        counts.join("; ")
    );
    if enough.is_empty() {
        return Err(TrainError::TooLittleData(format!(
            "{account}.\n{}",
            history.inventory()
        )));
    } else if !lacking.is_empty() {
        notes.push(format!("Not every criterion is predicted: {account}."));
    }
    Ok(enough)
}

fn feature_ids(
    history: &History,
    order: &Order,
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
    let all = rows_with(&[]);
    let (ids, dropped): (Vec<_>, Vec<_>) = order
        .level
        .features(wanted)
        .into_iter()
        .partition(|&id| rows_with(&[id]) >= (1.0 - TOLERATED_ABSENCE) * all);
    if !dropped.is_empty() {
        notes.push(format!(
            "These metrics are not used, because many plans do not have them: {}.",
            dropped.join(", ")
        ));
    }
    ids
}

fn calibration_note(target: &Target, recipe: &Recipe, can_decide: bool) -> Option<String> {
    let (criterion, limit, failures) = (
        target.goal.criterion,
        target.goal.limit.0,
        target.calibration.failing_plans,
    );
    let advice = if can_decide {
        String::new()
    } else {
        let stricter = (limit + 5.0).min((limit + 100.0) / 2.0);
        format!(
            " For more failures, import more history, add matched linacs with another --machine, or take a stricter limit: --limit {}:{stricter}.",
            criterion.tolerance
        )
    };
    match target.calibration.attained_sensitivity {
        None => Some(format!(
            "{criterion} is predicted but decides nothing: {failures} training plans are below {limit}%, and a threshold takes {FEWEST_FAILURES}.{advice}"
        )),
        Some(attained) if attained < recipe.sensitivity - 1e-9 => Some(format!(
            "{criterion}: {failures} failing plans support a sensitivity of {attained:.3}, not the {} asked for.{advice}",
            recipe.sensitivity
        )),
        Some(_) => None,
    }
}

/// The values that enough training plans have. Each plan gives each of its values once.
pub fn common<T: Ord + Clone + std::fmt::Display>(
    seen: Vec<&T>,
    notes: &mut Vec<String>,
) -> BTreeSet<T> {
    let mut counts = BTreeMap::<&T, usize>::new();
    for value in seen {
        *counts.entry(value).or_default() += 1;
    }
    let mut common = BTreeSet::new();
    for (value, count) in counts {
        if count >= FEWEST_PLANS_IN_SCOPE {
            common.insert(value.clone());
        } else {
            notes.push(format!(
                "Out of scope, with only {count} of the {FEWEST_PLANS_IN_SCOPE} training plans needed: {value}."
            ));
        }
    }
    common
}

/// For a model whose file does not state them: the traits of its training plans. If those are not stored here,
/// as for a model from another clinic, the traits of the plans that it was commissioned on.
pub fn setup_traits_of(
    training: &[BTreeSet<SetupTrait>],
    witnesses: &[BTreeSet<SetupTrait>],
) -> BTreeSet<SetupTrait> {
    let plans = if training.len() >= FEWEST_PLANS_IN_SCOPE {
        training
    } else {
        witnesses
    };
    common(plans.iter().flatten().collect(), &mut Vec::new())
}

fn scope(order: &Order, cases: &[&Case], notes: &mut Vec<String>) -> Scope {
    let machines = common(cases.iter().map(|case| &case.machine).collect(), notes);
    for machine in order
        .machines
        .iter()
        .filter(|machine| cases.iter().all(|case| case.machine != machine.name))
    {
        notes.push(format!(
            "Out of scope, with no training plan: {}.",
            machine.name
        ));
    }
    Scope {
        machines: order
            .machines
            .iter()
            .filter(|machine| machines.contains(&machine.name))
            .cloned()
            .collect(),
        device: order.device.clone(),
        beam_kinds: common(
            cases.iter().flat_map(|case| &case.beam_kinds).collect(),
            notes,
        ),
        planning_systems: common(
            cases.iter().map(|case| &case.planning_system).collect(),
            notes,
        ),
        setup_traits: Some(common(
            cases.iter().flat_map(|case| &case.setup_traits).collect(),
            notes,
        )),
    }
}

fn period(cases: &[&Case]) -> Period {
    let days = || cases.iter().map(|case| case.date.date());
    Period {
        first_day: days().min(),
        last_day: days().max(),
        plans: cases.iter().map(|case| case.plan).collect(),
    }
}
