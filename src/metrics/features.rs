//! The metrics that models take as inputs.
//!
//! Training and serving both get their values here, by id.

use super::catalogue;
use super::values::GroupMetrics;
use crate::domain::gamma::Subject;

/// In the order of the ACLR paper's table C.1.
#[rustfmt::skip]
pub const ACLR: [&str; 54] = [
    "mi_speed_2", "mi_speed_1", "mi_speed_0p5", "mi_speed_0p2",
    "mi_accel_2", "mi_accel_1", "mi_accel_0p5", "mi_accel_0p2",
    "mi_total_2", "mi_total_1", "mi_total_0p5", "mi_total_0p2",
    "leaf_speed_frac_0_4", "leaf_speed_frac_4_8", "leaf_speed_frac_8_12",
    "leaf_speed_frac_12_16", "leaf_speed_frac_16_20",
    "leaf_accel_frac_0_10", "leaf_accel_frac_10_20",
    "leaf_accel_frac_20_40", "leaf_accel_frac_40_60",
    "leaf_speed_mean_mm_s", "leaf_speed_sd_mm_s", "leaf_accel_mean_mm_s2", "leaf_accel_sd_mm_s2",
    "sas_5mm", "sas_10mm", "sas_20mm", "mad_mm", "mcs", "lsv", "aav",
    "mean_area_mm2", "beam_irregularity", "beam_modulation", "plan_normalised_mu",
    "union_area_mm2",
    "edge_metric_per_mm", "cam", "eam", "circumference_area_per_mm",
    "leaf_travel_mm", "ltmcs", "gap_mean_mm", "gap_sd_mm",
    "dose_rate_mean_mu_min", "dose_rate_sd_mu_min",
    "beam1_mu", "beam2_mu", "dose_per_fraction_gy",
    "beam1_field_x_mm", "beam1_field_y_mm", "beam2_field_x_mm", "beam2_field_y_mm",
];

/// In the order of the SRS paper's table 1.
#[rustfmt::skip]
pub const SRS: [&str; 18] = [
    "mean_area_mm2", "mu_per_gy", "leaf_speed_mean_mm_s", "leaf_speed_modulation_per_s",
    "dose_rate_mean_mu_min", "dose_rate_modulation",
    "gantry_speed_mean_deg_s", "gantry_speed_modulation",
    "gap_q1_mm", "gap_median_mm", "sas_10mm", "tgi", "mcs", "mi_total_0p5",
    "beam_irregularity", "beam_modulation", "edge_metric_per_mm", "leaf_travel_per_deg_mm",
];

/// The feature that a model of single beams takes in place of the plan's feature `id`.
///
/// It takes the MU and field size of the beam itself, so the second beam's features give None.
pub fn for_single_beams(id: &'static str) -> Option<&'static str> {
    match id {
        "plan_normalised_mu" => Some("mu_per_gy"),
        _ if id.starts_with("beam2_") => None,
        _ => Some(id.strip_prefix("beam1_").unwrap_or(id)),
    }
}

/// The value of a feature for the plan or one of its beams. A beam gets the plan's value of a
/// metric that only plans have.
pub fn value(metrics: &GroupMetrics, subject: Subject, id: &str) -> Option<f64> {
    if let Subject::Beam(number) = subject {
        let metric = catalogue::find(id)?;
        if !metric.is_plan_only() {
            let beam = metrics
                .beams
                .iter()
                .find(|beam| beam.beam_number == number)?;
            return beam.values.get(id);
        }
    }

    // The ACLR paper had only plans with two arcs. We give a missing second beam the value 0.
    if id.starts_with("beam2_") && metrics.beams.len() == 1 {
        return Some(0.0);
    }
    metrics.plan.get(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_feature_is_in_the_catalogue() {
        for id in ACLR
            .into_iter()
            .chain(SRS)
            .chain(ACLR.into_iter().filter_map(for_single_beams))
        {
            assert!(catalogue::find(id).is_some(), "{id}");
        }
    }
}
