//! Cross-validates a whole recipe on any table. All tuning and calibration happen inside each training fold.

use std::collections::BTreeSet;

use super::{Calibrated, Tick, TrainError, calibrated, splits};
use crate::domain::stats::Trial;
use crate::learn::model::{Recipe, Samples};

pub struct Evaluation {
    /// For each target, in the order of [`Trial::plan`].
    pub trials: Vec<Vec<Trial>>,
    /// For each target, the folds that had too few failures for a threshold, and so flagged every row.
    pub uncalibrated_folds: Vec<usize>,
    /// The learners chosen in each fold.
    pub chosen: Vec<Vec<&'static str>>,
}

/// Each row is a plan of its own, and `folds` is indexed by [`crate::learn::model::Row::plan`].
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
            calibrated::check_enough(&training, target).map_err(|lack| {
                TrainError::TooLittleData(format!("in a fold, target {} has {lack}", target + 1))
            })?;
        }
        let fitted = Calibrated::fit(&training, recipe, None, tick);
        for (target, trials) in fitted.trials(&test).into_iter().enumerate() {
            evaluation.trials[target].extend(trials);
            evaluation.uncalibrated_folds[target] +=
                usize::from(fitted.calibrations[target].threshold.is_none());
        }
        evaluation
            .chosen
            .push(fitted.designs.iter().map(|design| design.name()).collect());
    }
    evaluation
        .trials
        .iter_mut()
        .for_each(|trials| trials.sort_by_key(|trial| trial.plan));
    Ok(evaluation)
}
