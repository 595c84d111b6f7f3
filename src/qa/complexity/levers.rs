//! What a planner usually changes to make a metric less complex. It is the field's experience, and
//! no calculation for the plan in hand.

use super::ranking::UsualRange;
use super::recipe::ComplexWhen::{self, High, Low};

/// A plan's value counts as complex once it is beyond that of this share of the others.
const BEYOND_SHARE: f64 = 0.7;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lever {
    FewerMu,
    WiderGaps,
    SimplerShapes,
    CalmerLeaves,
}

/// Each metric whose id starts so, its complex end, and what lowers it. Metrics that follow the
/// target or the machine, such as the field's size, have no lever.
const LEVERS: &[(&str, ComplexWhen, Lever)] = &[
    ("mu", High, Lever::FewerMu),
    ("plan_normalised_mu", High, Lever::FewerMu),
    ("beam1_mu", High, Lever::FewerMu),
    ("beam2_mu", High, Lever::FewerMu),
    ("beam_modulation", High, Lever::FewerMu),
    ("aav", Low, Lever::FewerMu),
    ("sas_", High, Lever::WiderGaps),
    ("gap_mean", Low, Lever::WiderGaps),
    ("gap_median", Low, Lever::WiderGaps),
    ("gap_q1", Low, Lever::WiderGaps),
    ("mean_area", Low, Lever::WiderGaps),
    ("equivalent_field", Low, Lever::WiderGaps),
    ("cam", High, Lever::WiderGaps),
    ("edge_metric", High, Lever::SimplerShapes),
    ("eam", High, Lever::SimplerShapes),
    ("circumference_area", High, Lever::SimplerShapes),
    ("beam_irregularity", High, Lever::SimplerShapes),
    ("tgi", High, Lever::SimplerShapes),
    ("lsv", Low, Lever::SimplerShapes),
    ("mcs", Low, Lever::SimplerShapes),
    ("ltmcs", Low, Lever::CalmerLeaves),
    ("leaf_travel", High, Lever::CalmerLeaves),
    ("leaf_speed_mean", High, Lever::CalmerLeaves),
    ("leaf_speed_sd", High, Lever::CalmerLeaves),
    ("leaf_speed_modulation", High, Lever::CalmerLeaves),
    ("leaf_accel_mean", High, Lever::CalmerLeaves),
    ("leaf_accel_sd", High, Lever::CalmerLeaves),
    ("mi_", High, Lever::CalmerLeaves),
];

impl Lever {
    /// For a metric whose value is above that of `share_below` of the clinic's plans. None if it
    /// has no lever, or does not stand out on its complex side.
    pub fn for_metric(id: &str, share_below: f64) -> Option<Self> {
        let &(_, complex_when, lever) = LEVERS.iter().find(|(start, ..)| id.starts_with(start))?;
        let stands_out = match complex_when {
            High => share_below >= BEYOND_SHARE,
            Low => share_below <= 1.0 - BEYOND_SHARE,
        };
        stands_out.then_some(lever)
    }

    pub fn for_usual_range(usual: &UsualRange) -> Option<Self> {
        Self::for_metric(&usual.metric, usual.share_below)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::catalogue;

    #[test]
    fn only_a_value_on_the_complex_side_has_a_lever() {
        for (id, share_below, expected) in [
            ("mu_per_gy", 0.9, Some(Lever::FewerMu)),
            ("mu_per_gy", 0.1, None),
            ("gap_median_mm", 0.1, Some(Lever::WiderGaps)),
            ("gap_median_mm", 0.9, None),
            ("mcs", 0.5, None),
            ("field_x_mm", 1.0, None),
        ] {
            assert_eq!(Lever::for_metric(id, share_below), expected, "{id}");
        }
    }

    #[test]
    fn every_lever_is_for_a_metric_of_the_catalogue() {
        for (start, ..) in LEVERS {
            let mut metrics = catalogue::all().iter();
            assert!(
                metrics.any(|metric| metric.id.starts_with(start)),
                "{start}"
            );
        }
    }
}
