//! Whether a plan is like the training plans: each feature in range, and their combination reconstructible.
//!
//! Principal components do the reconstruction, so that the check is the same for every kind of model.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::Samples;
use super::scaler::Scaler;
use crate::domain::stats;

/// A feature may lie outside the training range by this share of that range.
const RANGE_MARGIN: f64 = 0.25;
const VARIANCE_KEPT: f64 = 0.9;
/// The share of unseen plans, like the training plans, that the reconstruction accepts.
const ACCEPTED_SHARE: f64 = 0.99;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Familiarity {
    ranges: Vec<[f64; 2]>,
    reconstruction: Reconstruction,
    largest_error: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Unfamiliar {
    /// The features out of range, farthest first.
    Range(Vec<usize>),
    Combination,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Reconstruction {
    scaler: Scaler,
    components: Vec<Vec<f64>>,
}

impl Reconstruction {
    fn fit(samples: &Samples) -> Self {
        let (scaler, width) = (Scaler::standard(samples), samples.width());
        let mut scatter = DMatrix::zeros(width, width);
        for row in &samples.rows {
            let scaled = DVector::from_iterator(width, scaler.clipped(&row.features));
            scatter.syger(1.0, &scaled, &scaled, 1.0);
        }
        let eigen = scatter.symmetric_eigen();
        let mut order: Vec<usize> = (0..width).collect();
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let mut wanted = VARIANCE_KEPT * eigen.eigenvalues.sum();
        let mut components = Vec::new();
        for index in order {
            if wanted > 0.0 {
                components.push(eigen.eigenvectors.column(index).iter().copied().collect());
                wanted -= eigen.eigenvalues[index];
            }
        }
        Self { scaler, components }
    }

    /// The mean square of what the components leave unexplained.
    fn error(&self, features: &[f64]) -> f64 {
        let scaled: Vec<f64> = self.scaler.apply(features).collect();
        let dot = |other: &Vec<f64>| scaled.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
        (dot(&scaled)
            - self
                .components
                .iter()
                .map(|component| dot(component).powi(2))
                .sum::<f64>())
            / scaled.len() as f64
    }
}

impl Familiarity {
    /// Each fold is its training and held-out rows; the held-out errors set the limit.
    pub fn fit(samples: &Samples, folds: &[(Samples, Samples)]) -> Self {
        let errors = folds.iter().flat_map(|(training, held_out)| {
            let reconstruction = Reconstruction::fit(training);
            held_out
                .rows
                .iter()
                .map(move |row| reconstruction.error(&row.features))
        });
        let range = |feature| {
            samples
                .column(feature)
                .into_iter()
                .fold([f64::MAX, f64::MIN], |[low, high], value| {
                    [low.min(value), high.max(value)]
                })
        };
        Self {
            ranges: (0..samples.width()).map(range).collect(),
            reconstruction: Reconstruction::fit(samples),
            largest_error: stats::quantile(&stats::sorted(errors), ACCEPTED_SHARE) + 1e-6,
        }
    }

    pub fn check(&self, features: &[f64]) -> Option<Unfamiliar> {
        let beyond = |(&value, &[low, high]): (&f64, &[f64; 2])| {
            (low - value).max(value - high) / (high - low + 1e-6 * high.abs() + 1e-12)
        };
        let mut outside: Vec<(usize, f64)> = features
            .iter()
            .zip(&self.ranges)
            .map(beyond)
            .enumerate()
            .filter(|(_, by)| *by > RANGE_MARGIN)
            .collect();
        outside.sort_by(|a, b| b.1.total_cmp(&a.1));
        if !outside.is_empty() {
            Some(Unfamiliar::Range(
                outside.into_iter().map(|(feature, _)| feature).collect(),
            ))
        } else if self.reconstruction.error(features) <= self.largest_error {
            None
        } else {
            Some(Unfamiliar::Combination)
        }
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
        let familiarity = Familiarity::fit(
            &Samples::new(&rows, &[]),
            &[(half(0), half(1)), (half(1), half(0))],
        );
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
