//! Counts of caught and missed failures, and the two rules for when the misses are too many.

use serde::{Deserialize, Serialize};

use super::charts::TARGET_SENSITIVITY;
use crate::domain::stats;

/// The significance level of the test that finds a machine's record too poor.
const POOR_RECORD_SIGNIFICANCE: f64 = 0.05;

/// Failing plans, by whether the model had flagged them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub caught: usize,
    pub missed: usize,
}

impl Tally {
    pub fn failures(self) -> usize {
        self.caught + self.missed
    }

    /// Counts one more failing plan.
    pub fn add(&mut self, was_flagged: bool) {
        if was_flagged {
            self.caught += 1;
        } else {
            self.missed += 1;
        }
    }

    /// The rule of every check and of commissioning: two or more misses are too many, if they are
    /// over a tenth of the failures.
    pub fn has_too_many_misses(self) -> bool {
        self.missed >= 2 && 10 * self.missed > self.failures()
    }

    /// Whether an exact one-sided test rules out a sensitivity of 90%.
    fn is_too_poor(self) -> bool {
        let lowest_share_missed = stats::exact_lower_bound(
            self.missed as f64,
            self.failures() as f64,
            POOR_RECORD_SIGNIFICANCE,
        );
        lowest_share_missed > 1.0 - TARGET_SENSITIVITY
    }

    /// The tally that shows a record to be too poor: that at the action limit, or else that at the
    /// model's own limit. None if the record holds at both.
    ///
    /// Takes, for each failure, whether it is under the action limit and whether it was flagged.
    pub fn poor_among(failures: impl IntoIterator<Item = (bool, bool)>) -> Option<Self> {
        let mut at_action_limit = Self::default();
        let mut at_model_limit = Self::default();
        for (fails_action_limit, was_flagged) in failures {
            at_model_limit.add(was_flagged);
            if fails_action_limit {
                at_action_limit.add(was_flagged);
            }
        }
        [at_action_limit, at_model_limit]
            .into_iter()
            .find(|tally| tally.is_too_poor())
    }
}
