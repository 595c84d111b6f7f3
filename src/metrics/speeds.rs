//! Speeds and accelerations of a dynamic beam.
//!
//! Inner loops run over leaves and keep one sum for each, so that they are vectorised.

use std::cell::Cell;

use super::motion::{Motion, add_per_leaf, count_involved, sum_involved};
use crate::domain::plan::{Beam, EPSILON};

/// An interval that takes no longer than this has no speeds, and is left out.
const SHORTEST_INTERVAL_S: f64 = 1e-9;
const FEWEST_INTERVALS: usize = 3;

/// Every series runs over the intervals that take time.
pub struct Speeds {
    pub times_s: Vec<f64>,
    pub leaf_speed_mm_s: LeafSeries,
    /// Starts at the second interval.
    pub leaf_accel_mm_s2: LeafSeries,
    /// The sum over involved leaves of each one's changes in speed.
    pub speed_variation_mm_s: f64,
    pub dose_rates_mu_min: Vec<f64>,
    pub gantry_speeds_deg_s: Vec<f64>,
}

impl Speeds {
    /// None unless the beam is dynamic and has at least three intervals that take time.
    pub fn of(beam: &Beam, motion: &Motion) -> Option<Self> {
        if !motion.is_dynamic {
            return None;
        }
        let timed: Vec<_> = motion
            .intervals
            .iter()
            .zip(beam.intervals())
            .filter(|(interval, _)| interval.time_s > SHORTEST_INTERVAL_S)
            .collect();
        if timed.len() < FEWEST_INTERVALS {
            return None;
        }

        let leaves = motion.involved.len();
        let mut times_s = Vec::with_capacity(timed.len());
        let mut dose_rates_mu_min = Vec::with_capacity(timed.len());
        let mut gantry_speeds_deg_s = Vec::with_capacity(timed.len());
        let mut speeds_mm_s = Vec::with_capacity(leaves * timed.len());
        for (interval, ends) in timed {
            times_s.push(interval.time_s);
            dose_rates_mu_min.push(interval.dose_rate_mu_min());
            gantry_speeds_deg_s.push(interval.gantry_speed_deg_s());
            motion.add_leaf_speeds(&mut speeds_mm_s, ends, interval.time_s);
        }
        let leaf_speed_mm_s = LeafSeries::new(speeds_mm_s, &motion.involved);

        let mut accels_mm_s2 = Vec::with_capacity(leaves * times_s.len());
        let mut variations_mm_s = vec![0.0; leaves];
        for (index, time_s) in times_s.iter().enumerate().skip(1) {
            let before = leaf_speed_mm_s.in_interval(index - 1);
            let now = leaf_speed_mm_s.in_interval(index);
            let changes = before
                .iter()
                .zip(now)
                .map(|(before, now)| (now - before).abs());
            let per_second = 1.0 / time_s;
            accels_mm_s2.extend(changes.clone().map(|change| change * per_second));
            for (variation, change) in variations_mm_s.iter_mut().zip(changes) {
                *variation += change;
            }
        }

        Some(Self {
            times_s,
            leaf_speed_mm_s,
            leaf_accel_mm_s2: LeafSeries::new(accels_mm_s2, &motion.involved),
            speed_variation_mm_s: sum_involved(&variations_mm_s, &motion.involved),
            dose_rates_mu_min,
            gantry_speeds_deg_s,
        })
    }
}

/// A quantity for each tracked leaf in each interval.
pub struct LeafSeries {
    /// All leaves in the first interval, then all in the second, and so on.
    values: Vec<f64>,
    involved: Vec<bool>,
    /// Each leaf's sample standard deviation over the intervals.
    pub sample_sds: Vec<f64>,
    /// The mean and standard deviation of all values of involved leaves, pooled.
    pub mean: f64,
    pub sd: f64,
    /// The latest limit and result of [`Self::count_below`], since bins share their limits.
    last_count: Cell<Option<(f64, usize)>>,
}

impl LeafSeries {
    fn new(values: Vec<f64>, involved: &[bool]) -> Self {
        let leaves = involved.len();
        let interval_count = (values.len() / leaves) as f64;

        let mut leaf_means = vec![0.0; leaves];
        for interval in values.chunks_exact(leaves) {
            add_per_leaf(&mut leaf_means, interval);
        }
        for sum in &mut leaf_means {
            *sum /= interval_count;
        }

        let mut sums_of_squares = vec![0.0; leaves];
        for interval in values.chunks_exact(leaves) {
            let deviations = interval
                .iter()
                .zip(&leaf_means)
                .map(|(value, mean)| value - mean);
            for (sum, deviation) in sums_of_squares.iter_mut().zip(deviations) {
                *sum += deviation.powi(2);
            }
        }
        let sample_sds = sums_of_squares
            .iter()
            .map(|sum| (sum / (interval_count - 1.0)).sqrt())
            .collect();

        // Around the pooled mean, a leaf varies by its own variance plus the square of its offset.
        let involved_leaves = count_involved(involved) as f64;
        let mean = sum_involved(&leaf_means, involved) / involved_leaves;
        let variances: Vec<f64> = sums_of_squares
            .iter()
            .zip(&leaf_means)
            .map(|(sum, leaf_mean)| sum / interval_count + (leaf_mean - mean).powi(2))
            .collect();
        let sd = (sum_involved(&variances, involved) / involved_leaves).sqrt();

        Self {
            values,
            involved: involved.to_vec(),
            sample_sds,
            mean,
            sd,
            last_count: Cell::new(None),
        }
    }

    /// The share of involved leaves' values from `low` up to, but not including, `high`.
    pub fn share_between(&self, low: f64, high: f64) -> f64 {
        // A value that rounding has put just under a limit counts as on it.
        let below_low = self.count_below(low - EPSILON);
        let count = self.count_below(high - EPSILON) - below_low;
        count as f64 / self.count() as f64
    }

    /// How many values the involved leaves have.
    fn count(&self) -> usize {
        count_involved(&self.involved) * (self.values.len() / self.involved.len())
    }

    /// How many of the involved leaves' values are below `limit`.
    fn count_below(&self, limit: f64) -> usize {
        // No value is negative or infinite.
        if limit <= 0.0 {
            return 0;
        }
        if limit == f64::INFINITY {
            return self.count();
        }
        if let Some((last_limit, count)) = self.last_count.get()
            && last_limit == limit
        {
            return count;
        }

        // Nearly all tracked leaves are involved, so count all and take the others off again.
        let is_below = |&&value: &&f64| value < limit;
        let leaves = self.involved.len();
        let mut count = self.values.iter().filter(is_below).count();
        for leaf in (0..leaves).filter(|&leaf| !self.involved[leaf]) {
            let of_leaf = self.values[leaf..].iter().step_by(leaves);
            count -= of_leaf.filter(is_below).count();
        }
        self.last_count.set(Some((limit, count)));
        count
    }

    /// Each leaf's value in one interval.
    pub fn in_interval(&self, index: usize) -> &[f64] {
        let leaves = self.involved.len();
        &self.values[index * leaves..(index + 1) * leaves]
    }
}
