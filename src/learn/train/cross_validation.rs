//! Predicts each training row with learners that never saw it, and chooses among the learners by
//! those predictions.

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::progress::{Cancelled, Tick};
use super::splits;
use crate::domain::stats;
use crate::learn::model::{Design, Fold, Predictor, Row, Samples, from_root};

/// What a predictor gives for some rows: for each row, a value for each target.
pub struct Outputs {
    pub roots: Vec<Vec<f64>>,
    /// From ACLR's classifier, if ACLR takes part.
    pub risks: Option<Vec<Vec<f64>>>,
}

/// A tuned learner, and its out-of-fold outputs.
pub struct Candidate {
    pub design: Design,
    pub outputs: Outputs,
}

/// The learners whose mean is to be the model, and the out-of-fold outputs of that mean.
pub struct Choice {
    pub designs: Vec<Design>,
    pub outputs: Outputs,
}

impl Outputs {
    pub fn of(predictor: &Predictor, samples: &Samples) -> Self {
        let features = samples.features();
        Self {
            roots: predictor.roots(&features),
            risks: predictor.classifier_risks(&features),
        }
    }

    /// The parts' rows, one after another. There are risks only if every part has them.
    fn concat(parts: Vec<Self>) -> Self {
        let mut roots = Vec::new();
        let mut risks_by_part = Vec::new();
        for part in parts {
            roots.extend(part.roots);
            risks_by_part.push(part.risks);
        }
        let risks_by_part: Option<Vec<_>> = risks_by_part.into_iter().collect();
        Self {
            roots,
            risks: risks_by_part.map(|risks| risks.concat()),
        }
    }
}

/// Fits on each fold's training rows, and predicts its held-out rows. The outputs are in the order
/// of [`splits::held_out_rows`].
pub fn out_of_fold(
    folds: &[Fold],
    fit: impl Fn(&Samples) -> Predictor + Sync,
    tick: Tick,
) -> Result<Outputs, Cancelled> {
    let predict = |fold: &Fold| {
        let predictor = fit(&fold.training);
        tick()?;
        Ok(Outputs::of(&predictor, &fold.held_out))
    };
    let parts: Result<Vec<Outputs>, Cancelled> = folds.par_iter().map(predict).collect();
    Ok(Outputs::concat(parts?))
}

/// Takes the mean of all candidates, unless one alone beats that mean by more than a standard
/// error. A smaller lead is mostly luck.
pub fn choose(mut candidates: Vec<Candidate>, folds: &[Fold]) -> Choice {
    let roots_by_candidate = candidates
        .iter()
        .map(|candidate| candidate.outputs.roots.clone());
    let mean_roots = Predictor::mean(roots_by_candidate.collect());
    let losses_of_mean = row_losses(folds, &mean_roots);

    let winner = candidates
        .iter()
        .map(|candidate| {
            sure_lead(
                &row_losses(folds, &candidate.outputs.roots),
                &losses_of_mean,
            )
        })
        .enumerate()
        .filter(|(_, lead)| *lead > 0.0)
        .max_by(|(_, a), (_, b)| a.total_cmp(b));
    if let Some((index, _)) = winner {
        let winner = candidates.swap_remove(index);
        return Choice {
            designs: vec![winner.design],
            outputs: winner.outputs,
        };
    }

    let designs = candidates
        .iter()
        .map(|candidate| candidate.design.clone())
        .collect();
    let risks = candidates
        .into_iter()
        .find_map(|candidate| candidate.outputs.risks);
    Choice {
        designs,
        outputs: Outputs {
            roots: mean_roots,
            risks,
        },
    }
}

/// By how much the losses are lower than the rival's on average, less one standard error.
fn sure_lead(losses: &[f64], rival_losses: &[f64]) -> f64 {
    let leads: Vec<f64> = losses
        .iter()
        .zip(rival_losses)
        .map(|(loss, rival_loss)| rival_loss - loss)
        .collect();
    let standard_error = stats::sd(&leads) / (leads.len() as f64).sqrt();
    stats::mean(&leads) - standard_error
}

/// For each held-out row, the weighted sum of its absolute errors. Each error is in units of its
/// target's spread, so that all targets count alike.
pub fn row_losses(folds: &[Fold], roots: &[Vec<f64>]) -> Vec<f64> {
    let rows = splits::held_out_rows(folds);
    let targets = roots.first().map_or(0, Vec::len);
    let spread = |target: usize| {
        let rates: Vec<f64> = rows.iter().filter_map(|row| row.rates[target]).collect();
        stats::sd(&rates).max(1e-6)
    };
    let spreads: Vec<f64> = (0..targets).map(spread).collect();

    rows.iter()
        .zip(roots)
        .map(|(row, row_roots)| row_loss(row, row_roots, &spreads))
        .collect()
}

fn row_loss(row: &Row, roots: &[f64], spreads: &[f64]) -> f64 {
    let errors = (0..spreads.len()).filter_map(|target| {
        let measured = row.rates[target]?;
        Some((measured - from_root(roots[target])).abs() / spreads[target])
    });
    row.weight * errors.sum::<f64>()
}
