//! The limits that passing rates are held to, in percent. Each has a type, so none can be swapped.

use serde::{Deserialize, Serialize};

/// Judges a measurement: a rate below it fails.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct ActionLimit(pub f64);

impl ActionLimit {
    pub fn is_failed_by(self, gpr: f64) -> bool {
        gpr < self.0
    }
}

/// Warns of a measurement: a rate below it passes, but should be looked into (AAPM TG-218).
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct ToleranceLimit(pub f64);

impl ToleranceLimit {
    /// Half way to 100%, which gives TG-218's 95% for its action limit of 90%.
    pub fn usual_for(action_limit: ActionLimit) -> Self {
        Self((action_limit.0 + 100.0) / 2.0)
    }

    pub fn is_missed_by(self, gpr: f64) -> bool {
        gpr < self.0
    }
}

/// Judges a prediction: a rate at or below it is sent to measurement.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Threshold(pub f64);

impl Threshold {
    pub fn flags(self, predicted_gpr: f64) -> bool {
        predicted_gpr <= self.0
    }
}

/// The fewest decimals, at least one, with which rates that differ are also printed differently.
///
/// Given a rate and its limit, this keeps a failing 89.96 from being shown as 90.0.
pub fn decimals_to_tell_apart(rates: &[f64]) -> usize {
    const MOST_DECIMALS: usize = 14;
    (1..MOST_DECIMALS)
        .find(|&decimals| are_told_apart(rates, decimals))
        .unwrap_or(MOST_DECIMALS)
}

fn are_told_apart(rates: &[f64], decimals: usize) -> bool {
    let printed = |rate: f64| format!("{rate:.decimals$}");
    for &rate in rates {
        for &other in rates {
            if rate != other && printed(rate) == printed(other) {
                return false;
            }
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_just_under_its_limit_gets_more_decimals() {
        assert_eq!(
            [91.26, 90.0, 89.96, 89.9996].map(|rate| decimals_to_tell_apart(&[rate, 90.0])),
            [1, 1, 2, 4]
        );
    }

    #[test]
    fn a_rate_on_the_limit_passes_but_one_on_the_threshold_is_flagged() {
        assert!(!ActionLimit(90.0).is_failed_by(90.0));
        assert!(Threshold(93.0).flags(93.0));
    }
}
