//! Whether a model is good enough under one criterion.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::witness::{Source, Witness};
use crate::domain::gamma::Criterion;
use crate::domain::stats::{Results, Trial};
use crate::learn::model::Target;
use crate::qa::clearance::{ProcessLimits, TARGET_SENSITIVITY};

/// With fewer failing plans among the witnesses, a criterion cannot be judged.
pub const FEWEST_FAILURES: usize = 10;
/// A lower specificity gives a warning.
const LOW_SPECIFICITY: f64 = 0.5;
/// Keeps a sensitivity of exactly 90% from failing through rounding.
const ROUNDING_ERROR: f64 = 1e-9;
const HOW_TO_GET_MORE_FAILURES: &str = "Import more history (rejected plans too), go on in \
    shadow, or train again with a stricter limit or a matched linac.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The criterion may decide.
    Passed,
    /// The whole model fails.
    FellShort,
    /// The criterion clears nothing, but its threshold still flags plans.
    TooFewFailures,
    /// Training had too few failures to set a threshold.
    NotCalibrated,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub criterion: Criterion,
    /// A lower rate is a failure: the action limit, or the model's stricter limit.
    pub limit: f64,
    pub outcome: Outcome,
    /// The outcome in words, and what to do about it.
    pub account: String,
    /// [`Trial::plan`] indexes the witnesses.
    pub trials: Vec<Trial>,
    /// Over all witnesses. None if none has a result under this criterion.
    pub pooled: Option<Results>,
    pub by_source: Vec<(Source, Results)>,
    pub by_subgroup: Vec<(String, Results)>,
    pub process_limits: Option<ProcessLimits>,
}

/// An outcome, with its account in words.
struct Ruling {
    outcome: Outcome,
    account: String,
}

impl Judgement {
    pub(super) fn of(
        target: &Target,
        trials: Vec<Trial>,
        witnesses: &[Witness],
        process_limits: Option<ProcessLimits>,
    ) -> Self {
        let limit = target.goal.limit.0;
        let pooled = Results::of(&trials, limit);
        let Ruling { outcome, account } = ruling(target, pooled.as_ref());
        Self {
            criterion: target.goal.criterion,
            limit,
            outcome,
            account,
            by_source: results_by_source(&trials, witnesses, limit),
            by_subgroup: results_by_subgroup(&trials, witnesses, limit),
            pooled,
            process_limits,
            trials,
        }
    }
}

/// A criterion passes unless one of these rules stops it. The first that does is the one named.
fn ruling(target: &Target, pooled: Option<&Results>) -> Ruling {
    if target.calibration.threshold.is_none() {
        return not_calibrated(target);
    }
    let Some(results) = pooled else {
        return too_few_failures(0);
    };
    if results.triage.failures < FEWEST_FAILURES {
        return too_few_failures(results.triage.failures);
    }
    if let Some(ruling) = low_sensitivity(target, results) {
        return ruling;
    }
    if let Some(ruling) = no_better_than_the_median(results) {
        return ruling;
    }
    passed(target, results)
}

fn not_calibrated(target: &Target) -> Ruling {
    let failures = target.calibration.failing_plans;
    Ruling {
        outcome: Outcome::NotCalibrated,
        account: format!(
            "Decides nothing: {failures} failing training plans gave no threshold. \
             {HOW_TO_GET_MORE_FAILURES}"
        ),
    }
}

fn too_few_failures(failures: usize) -> Ruling {
    Ruling {
        outcome: Outcome::TooFewFailures,
        account: format!(
            "Too few failures to tell: {failures} among the unseen plans, where it takes \
             {FEWEST_FAILURES}. {HOW_TO_GET_MORE_FAILURES}"
        ),
    }
}

fn low_sensitivity(target: &Target, results: &Results) -> Option<Ruling> {
    let sensitivity = results.triage.sensitivity.unwrap_or(0.0);
    let is_too_low = sensitivity < TARGET_SENSITIVITY - ROUNDING_ERROR;
    if !is_too_low {
        return None;
    }
    Some(Ruling {
        outcome: Outcome::FellShort,
        account: format!(
            "Falls short: {}, a sensitivity of {:.2}% where it takes 90%. Train again with a \
             higher sensitivity or more history.",
            caught_in_words(target, results),
            100.0 * sensitivity
        ),
    })
}

/// A model must beat always guessing the training plans' median rate.
fn no_better_than_the_median(results: &Results) -> Option<Ruling> {
    let is_no_better = results.errors.mae >= results.median_errors.mae;
    if !is_no_better {
        return None;
    }
    Some(Ruling {
        outcome: Outcome::FellShort,
        account: format!(
            "Falls short: its MAE of {:.2} is no better than the median's {:.2}. Train again with \
             more history or another kind of model.",
            results.errors.mae, results.median_errors.mae
        ),
    })
}

/// A low specificity only warns: the model is safe, though it saves little.
fn passed(target: &Target, results: &Results) -> Ruling {
    let triage = &results.triage;
    let caught = caught_in_words(target, results);
    let saves_little = triage
        .specificity
        .is_none_or(|specificity| specificity < LOW_SPECIFICITY);
    let account = if saves_little {
        format!("Passes: {caught}. Warning: its specificity is under 50%, so it saves little work.")
    } else {
        format!(
            "Passes: {caught}, and cleared {} of the {} others.",
            triage.cleared, triage.passes
        )
    };
    Ruling {
        outcome: Outcome::Passed,
        account,
    }
}

fn caught_in_words(target: &Target, results: &Results) -> String {
    format!(
        "it caught {} of {} plans under {}%",
        results.triage.caught, results.triage.failures, target.goal.limit.0
    )
}

fn results_by_source(
    trials: &[Trial],
    witnesses: &[Witness],
    limit: f64,
) -> Vec<(Source, Results)> {
    let mut by_source = Vec::new();
    for source in Source::ALL {
        let mut of_source = trials.to_vec();
        of_source.retain(|trial| witnesses[trial.plan].source == source);
        if let Some(results) = Results::of(&of_source, limit) {
            by_source.push((source, results));
        }
    }
    by_source
}

/// In the order of the subgroups' names.
fn results_by_subgroup(
    trials: &[Trial],
    witnesses: &[Witness],
    limit: f64,
) -> Vec<(String, Results)> {
    let subgroups: BTreeSet<&String> = witnesses
        .iter()
        .flat_map(|witness| &witness.subgroups)
        .collect();

    let mut by_subgroup = Vec::new();
    for subgroup in subgroups {
        let mut of_subgroup = trials.to_vec();
        of_subgroup.retain(|trial| witnesses[trial.plan].subgroups.contains(subgroup));
        if let Some(results) = Results::of(&of_subgroup, limit) {
            by_subgroup.push((subgroup.clone(), results));
        }
    }
    by_subgroup
}
