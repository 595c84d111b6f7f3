//! The modulation indices of Park 2014, for leaf speed, leaf acceleration and total modulation.
//!
//! A leaf's score is its speed or acceleration in units of its standard deviation. The paper counts
//! the scores above a threshold, and integrates that count over thresholds from 0 to a limit. That
//! integral equals the sum of the scores, each capped at the limit, which is what we compute.

use super::finite::{max, min};
use super::speeds::Speeds;
use crate::domain::plan::EPSILON;

/// The upper limits of Park's integrals.
const INDEX_LIMITS: [f64; 4] = [0.2, 0.5, 1.0, 2.0];

/// Each index at the four [`INDEX_LIMITS`].
#[derive(Default)]
pub struct ModulationIndices {
    pub speed: [f64; 4],
    pub accel: [f64; 4],
    pub total: [f64; 4],
}

impl ModulationIndices {
    pub fn of(speeds: &Speeds) -> Self {
        let interval_count = speeds.times_s.len() as f64;
        let mean_time_s = speeds.times_s.iter().sum::<f64>() / interval_count;
        let speed_scales = score_scales(&speeds.leaf_speed_mm_s.sample_sds, 1.0);
        let accel_scales = score_scales(&speeds.leaf_accel_mm_s2.sample_sds, mean_time_s);

        let mut indices = Self::default();
        let no_accels = vec![0.0; speed_scales.len()];
        for interval in 0..speeds.times_s.len() {
            // The first interval has no accelerations, and adds nothing to the total index.
            let mut leaf_accels = no_accels.as_slice();
            let mut weight = 0.0;
            if interval > 0 {
                leaf_accels = speeds.leaf_accel_mm_s2.in_interval(interval - 1);
                weight = total_index_weight(speeds, interval);
            }
            let leaf_speeds = speeds.leaf_speed_mm_s.in_interval(interval);
            let speed_scores = leaf_scores(leaf_speeds, &speed_scales);
            let accel_scores = leaf_scores(leaf_accels, &accel_scales);

            let mut speed_sums = [0.0; 4];
            let mut accel_sums = [0.0; 4];
            for (speed_score, accel_score) in speed_scores.zip(accel_scores) {
                add_capped(&mut speed_sums, speed_score);
                // For the other two indices a leaf has the higher of its two scores.
                add_capped(&mut accel_sums, max(speed_score, accel_score));
            }

            for limit in 0..INDEX_LIMITS.len() {
                indices.speed[limit] += speed_sums[limit] / interval_count;
                indices.accel[limit] += accel_sums[limit] / (interval_count - 1.0);
                indices.total[limit] += weight * accel_sums[limit] / (interval_count - 1.0);
            }
        }
        indices
    }
}

/// For each leaf, the factor that turns a value into a score: `time_s` over its standard deviation.
fn score_scales(sds: &[f64], time_s: f64) -> Vec<f64> {
    sds.iter()
        .map(|sd| 1.0 / max(sd / time_s, EPSILON))
        .collect()
}

fn leaf_scores(values: &[f64], scales: &[f64]) -> impl Iterator<Item = f64> {
    let leaves = values.iter().zip(scales);
    leaves.map(|(&value, &scale)| if value > EPSILON { value * scale } else { 0.0 })
}

/// An interval counts for more in the total index if the gantry speed or the dose rate changes.
fn total_index_weight(speeds: &Speeds, interval: usize) -> f64 {
    let change = |series: &[f64]| (series[interval] - series[interval - 1]).abs();
    let gantry_accel_deg_s2 = change(&speeds.gantry_speeds_deg_s) / speeds.times_s[interval];
    let dose_rate_change_mu_s = change(&speeds.dose_rates_mu_min) / 60.0;
    boost(gantry_accel_deg_s2) * boost(dose_rate_change_mu_s)
}

/// Rises from 1, for no change, towards 2.
fn boost(change: f64) -> f64 {
    2.0 / (1.0 + (-change / 2.0).exp())
}

/// Adds the score to the sum for each of the [`INDEX_LIMITS`], capped at that limit.
fn add_capped(sums: &mut [f64; 4], score: f64) {
    for (sum, limit) in sums.iter_mut().zip(INDEX_LIMITS) {
        *sum += min(score, limit);
    }
}
