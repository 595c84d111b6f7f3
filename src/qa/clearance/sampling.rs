//! Each plan's chance of being measured.
//!
//! Once a model is live, all flagged plans are measured but only a sample of the others. Unweighted, a true
//! sensitivity of 50% would read as 91%.

use serde::{Deserialize, Serialize};

/// How a plan stood before its first measurement.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// Whether only the random sample could have sent it to measurement.
    pub left_to_chance: bool,
    pub cleared: bool,
    /// The sample's share at the time; 1 if no model was live for it.
    pub sample_share: f64,
}

impl Selection {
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
    volunteered_share: f64,
}

impl Sampling {
    /// Takes each plan's selection, and whether it has been measured.
    pub fn of(plans: impl IntoIterator<Item = (Selection, bool)>) -> Self {
        let (mut cleared, mut measured) = (0, 0);
        for (selection, is_measured) in plans {
            cleared += usize::from(selection.cleared);
            measured += usize::from(selection.cleared && is_measured);
        }
        Self::of_cleared_plans(cleared, measured)
    }

    pub fn of_cleared_plans(cleared: usize, measured: usize) -> Self {
        Self {
            volunteered_share: measured as f64 / cleared.max(1) as f64,
        }
    }

    pub fn chance_if_cleared(self, selection: Selection) -> f64 {
        selection.sample_share + (1.0 - selection.sample_share) * self.volunteered_share
    }

    /// For a plan that has been measured.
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
        let weight = |measured| {
            Sampling::of([
                (
                    Selection {
                        cleared: true,
                        ..drawn
                    },
                    measured,
                ),
                (drawn, true),
            ])
            .weight(drawn)
        };
        assert_eq!(
            [
                weight(false),
                weight(true),
                Sampling::of([]).weight(Selection::CERTAIN)
            ],
            [10.0, 1.0, 1.0]
        );
    }
}
