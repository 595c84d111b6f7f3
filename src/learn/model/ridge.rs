//! Ridge regression on standardised features, one line for each target.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::scaler::Scaler;
use super::{Samples, to_root};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ridge {
    scaler: Scaler,
    /// For each target, the intercept and then the slopes.
    lines: Vec<Vec<f64>>,
}

impl Ridge {
    pub fn fit(samples: &Samples, penalty: f64) -> Self {
        let scaler = Scaler::standard(samples);
        let size = samples.width() + 1;
        let line = |target| {
            let mut gram = DMatrix::from_diagonal_element(size, size, penalty);
            // The intercept is all but free.
            gram[(0, 0)] = 1e-9;
            let mut moments = DVector::zeros(size);
            for (row, gpr) in samples.measured(target) {
                let inputs = DVector::from_iterator(
                    size,
                    std::iter::once(1.0).chain(scaler.clipped(&row.features)),
                );
                gram.syger(row.weight, &inputs, &inputs, 1.0);
                moments.axpy(row.weight * to_root(gpr), &inputs, 1.0);
            }
            gram.cholesky().map_or(vec![f64::NAN; size], |factors| {
                factors.solve(&moments).as_slice().to_vec()
            })
        };
        Self {
            lines: (0..samples.limits.len()).map(line).collect(),
            scaler,
        }
    }

    pub fn roots(&self, features: &[f64]) -> Vec<f64> {
        let root = |line: &Vec<f64>| {
            line[0]
                + self
                    .scaler
                    .clipped(features)
                    .zip(&line[1..])
                    .map(|(value, slope)| value * slope)
                    .sum::<f64>()
        };
        self.lines.iter().map(root).collect()
    }

    pub fn has_shape(&self, features: usize, targets: usize) -> bool {
        (self.scaler.width(), self.lines.len()) == (features, targets)
            && self.lines.iter().all(|line| line.len() == features + 1)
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
