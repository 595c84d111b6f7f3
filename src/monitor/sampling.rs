//! Each plan's chance of being measured.
//!
//! Once a model is live, all flagged plans are measured but only a sample of the others. Unweighted, a true
//! sensitivity of 50% would read as 91%.

use serde::{Deserialize, Serialize};

use crate::assess::{Assessment, Verdict};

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
    pub const CERTAIN: Self = Self { left_to_chance: false, cleared: false, sample_share: 1.0 };

    pub fn of(assessment: &Assessment) -> Self {
        let live = assessment.charted_models().next().is_some();
        Self {
            left_to_chance: assessment.chance_of_measurement < 1.0,
            cleared: assessment.verdict == Verdict::LowRisk,
            sample_share: if live { assessment.basis.clinic.sample_share } else { 1.0 },
        }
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
        let cleared = plans.into_iter().filter(|(selection, _)| selection.cleared);
        let (count, measured) =
            cleared.fold((0.0, 0.0), |(count, measured), plan| (count + 1.0, measured + f64::from(plan.1)));
        Self { volunteered_share: measured / f64::max(count, 1.0) }
    }

    pub fn chance_if_cleared(self, selection: Selection) -> f64 {
        selection.sample_share + (1.0 - selection.sample_share) * self.volunteered_share
    }

    /// For a plan that has been measured.
    pub fn weight(self, selection: Selection) -> f64 {
        if selection.left_to_chance { 1.0 / self.chance_if_cleared(selection) } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sampled_plan_stands_for_ten_unless_the_others_are_measured_too() {
        let drawn = Selection { left_to_chance: true, cleared: false, sample_share: 0.1 };
        let weight =
            |measured| Sampling::of([(Selection { cleared: true, ..drawn }, measured), (drawn, true)]).weight(drawn);
        assert_eq!([weight(false), weight(true), Sampling::of([]).weight(Selection::CERTAIN)], [10.0, 1.0, 1.0]);
    }
}
