//! Whether a plan is like the training plans. Each feature must be in range, and so must their
//! combination: the training plans' principal components must be able to reconstruct it.
//!
//! We use principal components, so that the check is the same for every kind of model.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::samples::{Fold, Samples};
use super::scaler::Scaler;
use crate::domain::stats;

/// A feature may lie outside the training range by this share of that range.
const RANGE_MARGIN: f64 = 0.25;
/// Components are kept, largest first, until they explain this share of the variance.
const VARIANCE_KEPT: f64 = 0.9;
/// The share of unseen plans, like the training plans, that the reconstruction accepts.
const ACCEPTED_SHARE: f64 = 0.99;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Familiarity {
    /// For each feature, its lowest and highest value in training.
    ranges: Vec<[f64; 2]>,
    reconstruction: Reconstruction,
    /// The largest reconstruction error of a familiar plan.
    largest_error: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Unfamiliar {
    /// The features out of range, farthest first.
    Range(Vec<usize>),
    /// Each feature is in range, but the training plans do not combine them like this.
    Combination,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Reconstruction {
    scaler: Scaler,
    components: Vec<Vec<f64>>,
}

impl Reconstruction {
    fn fit(samples: &Samples) -> Self {
        let scaler = Scaler::standard(samples);
        let width = samples.width();
        let mut scatter = DMatrix::zeros(width, width);
        for row in &samples.rows {
            let scaled = DVector::from_iterator(width, scaler.clipped(&row.features));
            scatter.syger(1.0, &scaled, &scaled, 1.0);
        }

        let eigen = scatter.symmetric_eigen();
        let mut largest_first: Vec<usize> = (0..width).collect();
        largest_first.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));

        let mut variance_wanted = VARIANCE_KEPT * eigen.eigenvalues.sum();
        let mut components = Vec::new();
        for index in largest_first {
            if variance_wanted > 0.0 {
                components.push(eigen.eigenvectors.column(index).iter().copied().collect());
                variance_wanted -= eigen.eigenvalues[index];
            }
        }
        Self { scaler, components }
    }

    /// The mean square of what the components leave unexplained.
    fn error(&self, features: &[f64]) -> f64 {
        let scaled: Vec<f64> = self.scaler.apply(features).collect();
        let explained: f64 = self
            .components
            .iter()
            .map(|component| dot(&scaled, component).powi(2))
            .sum();
        (dot(&scaled, &scaled) - explained) / scaled.len() as f64
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn lowest_and_highest(values: &[f64]) -> [f64; 2] {
    let lowest = values.iter().copied().fold(f64::MAX, f64::min);
    let highest = values.iter().copied().fold(f64::MIN, f64::max);
    [lowest, highest]
}

/// How far a value lies outside a range, as a share of that range; negative inside it.
fn share_beyond(value: f64, [low, high]: [f64; 2]) -> f64 {
    // The small terms give a feature that never varied a width that rounding stays within.
    let width = high - low + 1e-6 * high.abs() + 1e-12;
    (low - value).max(value - high) / width
}

impl Familiarity {
    /// The errors of the folds' held-out rows set the limit, since a new plan is unseen too.
    pub fn fit(samples: &Samples, folds: &[Fold]) -> Self {
        let mut errors = Vec::new();
        for fold in folds {
            let reconstruction = Reconstruction::fit(&fold.training);
            for row in &fold.held_out.rows {
                errors.push(reconstruction.error(&row.features));
            }
        }

        Self {
            ranges: (0..samples.width())
                .map(|feature| lowest_and_highest(&samples.column(feature)))
                .collect(),
            reconstruction: Reconstruction::fit(samples),
            largest_error: stats::quantile(&stats::sorted(errors), ACCEPTED_SHARE) + 1e-6,
        }
    }

    /// Why these features are unfamiliar, or None if they are familiar.
    pub fn check(&self, features: &[f64]) -> Option<Unfamiliar> {
        let out_of_range = self.out_of_range(features);
        if !out_of_range.is_empty() {
            return Some(Unfamiliar::Range(out_of_range));
        }
        // Written this way round so that an error of NaN is unfamiliar.
        if self.reconstruction.error(features) <= self.largest_error {
            None
        } else {
            Some(Unfamiliar::Combination)
        }
    }

    /// The indices of the features that are out of range, farthest first.
    fn out_of_range(&self, features: &[f64]) -> Vec<usize> {
        let mut outside = Vec::new();
        for (feature, (&value, &range)) in features.iter().zip(&self.ranges).enumerate() {
            let share = share_beyond(value, range);
            if share > RANGE_MARGIN {
                outside.push((feature, share));
            }
        }
        outside.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        outside.into_iter().map(|(feature, _)| feature).collect()
    }

    pub(super) fn has_shape(&self, features: usize) -> bool {
        let Reconstruction { scaler, components } = &self.reconstruction;
        self.ranges.len() == features
            && scaler.width() == features
            && components
                .iter()
                .all(|component| component.len() == features)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::model::Row;

    #[test]
    fn a_plan_is_unfamiliar_by_range_or_by_combination() {
        // The second feature follows the first, and the third never varies.
        let row = |x: usize| Row {
            features: vec![x as f64, (x + x % 3) as f64, 2.0],
            rates: vec![],
            weight: 1.0,
            plan: x,
            group: x,
        };
        let rows: Vec<Row> = (0..100).map(row).collect();
        let half = |first| Samples::new(rows.iter().skip(first).step_by(2), &[]);
        let folds = [(0, 1), (1, 0)].map(|(training, held_out)| Fold {
            training: half(training),
            held_out: half(held_out),
        });
        let familiarity = Familiarity::fit(&Samples::new(&rows, &[]), &folds);

        assert_eq!(familiarity.check(&[50.0, 51.0, 2.0]), None);
        assert_eq!(
            familiarity.check(&[20.0, 80.0, 2.0]),
            Some(Unfamiliar::Combination)
        );
        assert_eq!(
            familiarity.check(&[150.0, 151.0, 2.5]),
            Some(Unfamiliar::Range(vec![2, 0, 1]))
        );
    }
}
