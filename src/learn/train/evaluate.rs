//! Cross-validates a whole recipe on any table.
//!
//! All tuning and calibration happen inside each training fold.

use std::collections::BTreeSet;

use super::calibrated::{Calibrated, check_enough};
use super::error::TrainError;
use super::progress::Tick;
use super::splits;
use crate::domain::stats::Trial;
use crate::learn::model::{Recipe, Samples};

pub struct Evaluation {
    /// For each target, in the order of [`Trial::plan`].
    pub trials: Vec<Vec<Trial>>,
    /// For each target, how many folds had too few failures for a threshold, and so flagged every
    /// row.
    pub uncalibrated_folds: Vec<usize>,
    /// The learners chosen in each fold.
    pub chosen: Vec<Vec<&'static str>>,
}

/// Each row must be a plan of its own. `folds` gives the fold of each
/// [`Row::plan`](crate::learn::model::Row::plan).
pub fn evaluate(
    samples: &Samples,
    folds: &[usize],
    recipe: &Recipe,
    tick: Tick,
) -> Result<Evaluation, TrainError> {
    let targets = samples.limits.len();
    let mut evaluation = Evaluation {
        trials: vec![Vec::new(); targets],
        uncalibrated_folds: vec![0; targets],
        chosen: Vec::new(),
    };

    for &fold in folds.iter().collect::<BTreeSet<_>>() {
        let (training, test) = splits::partition(samples, |row| folds[row.plan] == fold);
        for target in 0..targets {
            if let Err(lack) = check_enough(&training, target) {
                let message = format!("in a fold, target {} has {lack}", target + 1);
                return Err(TrainError::TooLittleData(message));
            }
        }

        let fitted = Calibrated::fit(&training, recipe, None, tick);
        for (target, trials) in fitted.trials(&test).into_iter().enumerate() {
            evaluation.trials[target].extend(trials);
            if fitted.calibrations[target].threshold.is_none() {
                evaluation.uncalibrated_folds[target] += 1;
            }
        }
        let names = fitted.designs.iter().map(|design| design.name()).collect();
        evaluation.chosen.push(names);
    }

    for trials in &mut evaluation.trials {
        trials.sort_by_key(|trial| trial.plan);
    }
    Ok(evaluation)
}
