//! Speeds, accelerations and the modulation indices of a dynamic beam.
//!
//! Inner loops run over leaves and keep one sum for each, so that they are vectorised.

use super::apertures::{max, min};
use super::motion::{Interval, Motion, sum_involved};
use crate::domain::plan::EPSILON;

const SHORTEST_INTERVAL_S: f64 = 1e-9;
const FEWEST_INTERVALS: usize = 3;
/// The upper limits of Park's integrals.
pub const INDEX_LIMITS: [f64; 4] = [0.2, 0.5, 1.0, 2.0];

pub struct Speeds {
    pub leaf_speed_mm_s: LeafSeries,
    pub leaf_accel_mm_s2: LeafSeries,
    /// The sum over involved leaves of each one's changes in speed.
    pub speed_variation_mm_s: f64,
    pub dose_rates_mu_min: Vec<f64>,
    pub gantry_speeds_deg_s: Vec<f64>,
    /// Each at the four [`INDEX_LIMITS`].
    pub speed_index: [f64; 4],
    pub accel_index: [f64; 4],
    pub total_index: [f64; 4],
}

/// A quantity for each leaf in each interval, and its statistics pooled over involved leaves.
pub struct LeafSeries {
    values: Vec<f64>,
    involved: Vec<bool>,
    sample_sds: Vec<f64>,
    pub mean: f64,
    pub sd: f64,
}

impl LeafSeries {
    fn new(values: Vec<f64>, motion: &Motion) -> Self {
        let leaves = motion.involved.len();
        let count = (values.len() / leaves) as f64;
        let mut means = vec![0.0; leaves];
        for interval in values.chunks_exact(leaves) {
            means
                .iter_mut()
                .zip(interval)
                .for_each(|(sum, value)| *sum += value);
        }
        means.iter_mut().for_each(|sum| *sum /= count);
        let mut squares = vec![0.0; leaves];
        for interval in values.chunks_exact(leaves) {
            squares
                .iter_mut()
                .zip(interval.iter().zip(&means))
                .for_each(|(sum, (value, mean))| *sum += (value - mean).powi(2));
        }
        let pooled =
            |per_leaf: &[f64]| sum_involved(per_leaf, &motion.involved) / motion.involved_leaves();
        let mean = pooled(&means);
        let variances: Vec<f64> = squares
            .iter()
            .zip(&means)
            .map(|(squares, own)| squares / count + (own - mean).powi(2))
            .collect();
        let sample_sds = squares
            .iter()
            .map(|squares| (squares / (count - 1.0)).sqrt())
            .collect();
        Self {
            values,
            involved: motion.involved.clone(),
            sample_sds,
            mean,
            sd: pooled(&variances).sqrt(),
        }
    }

    /// The share of involved leaves' values from `low` up to, but not including, `high`.
    pub fn share_between(&self, low: f64, high: f64) -> f64 {
        let (low, high) = (low - EPSILON, high - EPSILON);
        let mut counts = vec![0.0; self.involved.len()];
        for interval in self.intervals() {
            for (count, &value) in counts.iter_mut().zip(interval) {
                *count += if (low <= value) & (value < high) {
                    1.0
                } else {
                    0.0
                };
            }
        }
        let leaves = self.involved.iter().filter(|&&involved| involved).count();
        sum_involved(&counts, &self.involved) / (leaves * self.intervals().len()) as f64
    }

    fn intervals(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.involved.len())
    }
}

impl Speeds {
    pub fn of(motion: &Motion) -> Option<Self> {
        let leaves = motion.involved.len();
        let all = motion
            .intervals
            .iter()
            .zip(motion.displacements_mm.chunks_exact(leaves));
        let timed: Vec<(&Interval, &[f64])> = all
            .filter(|(interval, _)| interval.time_s > SHORTEST_INTERVAL_S)
            .collect();
        if !motion.is_dynamic || timed.len() < FEWEST_INTERVALS {
            return None;
        }
        let times_s: Vec<f64> = timed.iter().map(|(interval, _)| interval.time_s).collect();
        let mut speeds = Vec::with_capacity(leaves * timed.len());
        for (interval, moved_mm) in &timed {
            let per_second = 1.0 / interval.time_s;
            speeds.extend(moved_mm.iter().map(|mm| mm * per_second));
        }
        let mut accels = Vec::with_capacity(speeds.len());
        let mut variation = vec![0.0; leaves];
        for ((before, now), time_s) in speeds
            .chunks_exact(leaves)
            .zip(speeds[leaves..].chunks_exact(leaves))
            .zip(&times_s[1..])
        {
            let changes = || {
                before
                    .iter()
                    .zip(now)
                    .map(|(before, now)| (now - before).abs())
            };
            let per_second = 1.0 / time_s;
            accels.extend(changes().map(|change| change * per_second));
            variation
                .iter_mut()
                .zip(changes())
                .for_each(|(sum, change)| *sum += change);
        }
        let mut speeds = Self {
            leaf_speed_mm_s: LeafSeries::new(speeds, motion),
            leaf_accel_mm_s2: LeafSeries::new(accels, motion),
            speed_variation_mm_s: sum_involved(&variation, &motion.involved),
            dose_rates_mu_min: timed
                .iter()
                .map(|(interval, _)| 60.0 * interval.mu / interval.time_s)
                .collect(),
            gantry_speeds_deg_s: timed
                .iter()
                .map(|(interval, _)| interval.gantry_deg / interval.time_s)
                .collect(),
            speed_index: [0.0; 4],
            accel_index: [0.0; 4],
            total_index: [0.0; 4],
        };
        speeds.add_modulation_indices(&times_s);
        Some(speeds)
    }

    /// Park 2014 integrates a count of threshold crossings; that integral is a sum of capped scores.
    fn add_modulation_indices(&mut self, times_s: &[f64]) {
        let count = times_s.len() as f64;
        let mean_time_s = times_s.iter().sum::<f64>() / count;
        let inverse = |sds: &[f64], time_s: f64| {
            sds.iter()
                .map(|sd| 1.0 / max(sd / time_s, EPSILON))
                .collect::<Vec<f64>>()
        };
        let speed_scales = inverse(&self.leaf_speed_mm_s.sample_sds, 1.0);
        let accel_scales = inverse(&self.leaf_accel_mm_s2.sample_sds, mean_time_s);
        let score = |value: f64, scale: f64| if value > EPSILON { value * scale } else { 0.0 };
        let boost = |change: f64| 2.0 / (1.0 + (-change / 2.0).exp());
        let mut scores = vec![0.0; speed_scales.len()];
        let mut accels = self.leaf_accel_mm_s2.intervals();
        for (index, speeds) in self.leaf_speed_mm_s.intervals().enumerate() {
            scores
                .iter_mut()
                .zip(speeds.iter().zip(&speed_scales))
                .for_each(|(z, (&speed, &scale))| *z = score(speed, scale));
            let speed_sums = capped_sums(&scores);
            let mut weight = 0.0;
            if index > 0
                && let Some(accels) = accels.next()
            {
                scores
                    .iter_mut()
                    .zip(accels.iter().zip(&accel_scales))
                    .for_each(|(z, (&accel, &scale))| *z = max(*z, score(accel, scale)));
                let change = |series: &[f64]| (series[index] - series[index - 1]).abs();
                weight = boost(change(&self.gantry_speeds_deg_s) / times_s[index])
                    * boost(change(&self.dose_rates_mu_min) / 60.0);
            }
            for (limit, accel_sum) in capped_sums(&scores).into_iter().enumerate() {
                self.speed_index[limit] += speed_sums[limit] / count;
                self.accel_index[limit] += accel_sum / (count - 1.0);
                self.total_index[limit] += weight * accel_sum / (count - 1.0);
            }
        }
    }
}

fn capped_sums(scores: &[f64]) -> [f64; 4] {
    let mut sums = [0.0; 4];
    for &score in scores {
        sums.iter_mut()
            .zip(INDEX_LIMITS)
            .for_each(|(sum, limit)| *sum += min(score, limit));
    }
    sums
}
