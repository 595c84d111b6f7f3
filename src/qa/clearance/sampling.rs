//! Each plan's chance of being measured.
//!
//! Once a model is live, all flagged plans are measured but only a sample of the others. Each
//! measured plan is therefore weighted by the inverse of its chance. Unweighted, a true sensitivity
//! of 50% would read as 91%.

use serde::{Deserialize, Serialize};

/// How a plan stood before its first measurement.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// Whether only the random sample could have sent it to measurement.
    pub left_to_chance: bool,
    /// Whether it was reported as low risk.
    pub cleared: bool,
    /// The sample's share at the time; 1 if no model was live for it.
    pub sample_share: f64,
}

impl Selection {
    /// For a plan that would be measured in any case, since no model was live for it.
    pub const CERTAIN: Self = Self {
        left_to_chance: false,
        cleared: false,
        sample_share: 1.0,
    };

    /// Whether every plan was being measured at the time, as in shadow or during a suspension.
    pub fn is_of_a_time_without_clearing(self) -> bool {
        self.sample_share >= 1.0
    }
}

/// A clinic may measure cleared plans of its own accord, which raises every such plan's chance.
#[derive(Debug, Clone, Copy)]
pub struct Sampling {
    /// The share of cleared plans that were measured all the same.
    volunteered_share: f64,
}

impl Sampling {
    /// Takes each plan's selection, and whether it has been measured.
    pub fn of(plans: impl IntoIterator<Item = (Selection, bool)>) -> Self {
        let mut cleared = 0;
        let mut measured = 0;
        for (selection, is_measured) in plans {
            if selection.cleared {
                cleared += 1;
                if is_measured {
                    measured += 1;
                }
            }
        }
        Self::of_cleared_plans(cleared, measured)
    }

    /// Takes how many plans were cleared, and how many of those were measured.
    pub fn of_cleared_plans(cleared: usize, measured: usize) -> Self {
        Self {
            volunteered_share: measured as f64 / cleared.max(1) as f64,
        }
    }

    /// The chance that a plan which could be cleared is measured: by the draw, or else by choice.
    pub fn chance_if_cleared(self, selection: Selection) -> f64 {
        selection.sample_share + (1.0 - selection.sample_share) * self.volunteered_share
    }

    /// How many plans a measured plan stands for.
    pub fn weight(self, selection: Selection) -> f64 {
        if selection.left_to_chance {
            1.0 / self.chance_if_cleared(selection)
        } else {
            1.0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sampled_plan_stands_for_ten_unless_the_others_are_measured_too() {
        let drawn = Selection {
            left_to_chance: true,
            cleared: false,
            sample_share: 0.1,
        };
        let cleared = Selection {
            cleared: true,
            ..drawn
        };
        let only_the_sample = Sampling::of([(cleared, false), (drawn, true)]);
        let every_plan = Sampling::of([(cleared, true), (drawn, true)]);

        assert_eq!(only_the_sample.weight(drawn), 10.0);
        assert_eq!(every_plan.weight(drawn), 1.0);
        assert_eq!(Sampling::of([]).weight(Selection::CERTAIN), 1.0);
    }
}
