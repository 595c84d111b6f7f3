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

        let fitted = Calibrated::fit(&training, recipe, None, tick)?;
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::domain::gamma::ActionLimit;
    use crate::learn::model::{Kind, Row};
    use crate::learn::train::{Cancelled, ticks};

    /// A forest ticks while tuning, in each fold, and at the end.
    #[test]
    fn any_single_tick_can_cancel() {
        let row = |plan: usize| Row {
            features: vec![plan as f64, (plan % 7) as f64],
            rates: vec![Some(100.0 - plan as f64 / 4.0)],
            weight: 1.0,
            plan,
            group: plan,
        };
        let rows: Vec<Row> = (0..60).map(row).collect();
        let samples = Samples::new(&rows, &[ActionLimit(90.0)]);
        let folds: Vec<usize> = (0..60).map(|plan| plan % 2).collect();
        let recipe = Recipe {
            kind: Kind::Forest,
            rounds: 2,
            ..Recipe::default()
        };

        for cancelling_tick in 0..ticks(&recipe) {
            let count = AtomicUsize::new(0);
            let tick = || {
                if count.fetch_add(1, Ordering::Relaxed) == cancelling_tick {
                    return Err(Cancelled);
                }
                Ok(())
            };
            let outcome = evaluate(&samples, &folds, &recipe, &tick);
            assert!(matches!(outcome, Err(TrainError::Cancelled(_))));
            // The second fold never began.
            assert!(count.into_inner() <= ticks(&recipe));
        }
    }
}
