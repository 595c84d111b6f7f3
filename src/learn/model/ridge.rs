//! Ridge regression on standardised features, one line for each target.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::root::to_root;
use super::samples::Samples;
use super::scaler::Scaler;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ridge {
    scaler: Scaler,
    /// For each target, the intercept and then the slopes.
    lines: Vec<Vec<f64>>,
}

impl Ridge {
    pub fn fit(samples: &Samples, penalty: f64) -> Self {
        let scaler = Scaler::standard(samples);
        let lines = (0..samples.limits.len())
            .map(|target| fit_line(samples, target, &scaler, penalty))
            .collect();
        Self { scaler, lines }
    }

    /// One row's root for each target.
    pub fn roots(&self, features: &[f64]) -> Vec<f64> {
        self.lines
            .iter()
            .map(|line| self.root(line, features))
            .collect()
    }

    fn root(&self, line: &[f64], features: &[f64]) -> f64 {
        let intercept = line[0];
        let slopes = &line[1..];
        let terms = self
            .scaler
            .clipped(features)
            .zip(slopes)
            .map(|(value, slope)| value * slope);
        intercept + terms.sum::<f64>()
    }

    pub fn has_shape(&self, features: usize, targets: usize) -> bool {
        self.scaler.width() == features
            && self.lines.len() == targets
            && self.lines.iter().all(|line| line.len() == features + 1)
    }
}

/// Solves the weighted normal equations, (XᵀWX + penalty I) line = XᵀW roots. If they have no
/// solution, the line is all NaN.
fn fit_line(samples: &Samples, target: usize, scaler: &Scaler, penalty: f64) -> Vec<f64> {
    let size = samples.width() + 1;
    let mut gram = DMatrix::from_diagonal_element(size, size, penalty);
    // The intercept gets next to no penalty.
    gram[(0, 0)] = 1e-9;
    let mut moments = DVector::zeros(size);

    for (row, gpr) in samples.measured(target) {
        let inputs = std::iter::once(1.0).chain(scaler.clipped(&row.features));
        let inputs = DVector::from_iterator(size, inputs);
        // gram += weight · inputs · inputsᵀ, and moments += weight · root · inputs.
        gram.syger(row.weight, &inputs, &inputs, 1.0);
        moments.axpy(row.weight * to_root(gpr), &inputs, 1.0);
    }

    match gram.cholesky() {
        Some(factors) => factors.solve(&moments).as_slice().to_vec(),
        None => vec![f64::NAN; size],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::gamma::ActionLimit;
    use crate::learn::model::Row;

    #[test]
    fn the_penalty_shrinks_the_slope_but_not_the_intercept() {
        // Roots 1 and 3 at -1 and 1: the slope is 2 / (2 + penalty).
        let rows = [(-1.0, 99.0), (1.0, 91.0)].map(|(x, gpr)| Row {
            features: vec![x],
            rates: vec![Some(gpr)],
            weight: 1.0,
            plan: 0,
            group: 0,
        });
        let ridge = Ridge::fit(&Samples::new(&rows, &[ActionLimit(90.0)]), 2.0);
        assert!((ridge.roots(&[1.0])[0] - 2.5).abs() < 1e-6);
    }
}
