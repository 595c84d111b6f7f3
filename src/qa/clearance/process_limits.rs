//! The tolerance and action limits that TG-218 derives from a clinic's own results.

use serde::{Deserialize, Serialize};

use crate::domain::stats;

const FEWEST_RATES: usize = 20;

/// TG-218's limits from the process itself (its equations 3 to 6), as pass rates in percent.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ProcessLimits {
    pub tolerance: f64,
    pub action: f64,
}

impl ProcessLimits {
    /// Takes the rates in the order of measurement. None if there are fewer than 20.
    pub fn of(rates: &[f64]) -> Option<Self> {
        if rates.len() < FEWEST_RATES {
            return None;
        }
        let mean = stats::mean(rates);
        let count = rates.len() as f64;
        let moving_ranges: Vec<f64> = rates.array_windows().map(|[a, b]| (a - b).abs()).collect();
        let variance = stats::sd(rates).powi(2) * count / (count - 1.0);
        Some(Self {
            tolerance: mean - 2.66 * stats::mean(&moving_ranges),
            action: 100.0 - 3.0 * (variance + (mean - 100.0).powi(2)).sqrt(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn process_limits_of_alternating_rates() {
        let limits = ProcessLimits::of(&[97.0, 99.0].repeat(10)).unwrap();
        assert!((limits.tolerance - (98.0 - 2.66 * 2.0)).abs() < 1e-9);
        assert!((limits.action - (100.0 - 3.0 * (20.0f64 / 19.0 + 4.0).sqrt())).abs() < 1e-9);
        assert_eq!(ProcessLimits::of(&[97.0; 19]), None);
    }
}
