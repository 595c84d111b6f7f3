//! Fluence at the isocentre on a 1 mm grid, for the simulator's own single-layer beams.

use super::Errors;
use crate::domain::plan::{Beam, Plan, Profile};

/// Moments at which each interval between control points is sampled.
const SAMPLES_PER_INTERVAL: usize = 3;
const MARGIN_MM: f64 = 12.0;

#[derive(Clone)]
pub struct Fluence {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

/// Sums openings along one row, with fractions of a pixel at their ends.
struct RowSum(Vec<f32>);

impl RowSum {
    fn add(&mut self, [left_mm, right_mm]: [f64; 2], mu: f64) {
        if right_mm <= left_mm {
            return;
        }
        let last = (self.0.len() - 2) as f64;
        for (mm, step) in [(left_mm, mu), (right_mm, -mu)] {
            let pixel = (mm + last / 2.0).clamp(0.0, last);
            let (whole, part) = (pixel as usize, pixel - (pixel as usize) as f64);
            self.0[whole] += (step * (1.0 - part)) as f32;
            self.0[whole + 1] += (step * part) as f32;
        }
    }

    fn profile(mut self) -> Vec<f32> {
        let mut sum = 0.0;
        for value in &mut self.0 {
            sum += *value;
            *value = sum;
        }
        self.0
    }
}

impl Fluence {
    /// A blank map, centred on the axis.
    pub fn covering(plan: &Plan) -> Self {
        let points = || plan.beams().flat_map(|beam| &beam.control_points);
        let size = |jaws: &mut dyn Iterator<Item = [f64; 2]>| {
            2 * (jaws.flatten().fold(0.0, |most, mm| mm.abs().max(most)) + MARGIN_MM) as usize
        };
        let width = size(&mut points().filter_map(|point| point.x_jaws_mm));
        let height = size(&mut points().filter_map(|point| point.y_jaws_mm));
        Self {
            width,
            height,
            values: vec![0.0; width * height],
        }
    }

    /// The beam as planned or, given errors, as delivered.
    pub fn exposed(&self, beam: &Beam, limits: &Profile, errors: Option<&Errors>) -> Self {
        let edges_mm = &beam.layers[0].boundaries_mm;
        let pairs = edges_mm.len() - 1;
        let blank_rows = || {
            (0..pairs)
                .map(|_| RowSum(vec![0.0; self.width + 2]))
                .collect::<Vec<_>>()
        };
        let (mut open, mut open_with_next) = (blank_rows(), blank_rows());
        for_each_moment(beam, limits, errors, |openings, mu| {
            for (pair, opening) in openings.iter().enumerate() {
                open[pair].add(*opening, mu);
                if let Some(next) = openings.get(pair + 1) {
                    open_with_next[pair]
                        .add([opening[0].max(next[0]), opening[1].min(next[1])], mu);
                }
            }
        });
        let [open, open_with_next] = [open, open_with_next]
            .map(|rows| rows.into_iter().map(RowSum::profile).collect::<Vec<_>>());
        let side_loss = errors.map_or(0.0, |errors| errors.tongue_and_groove) as f32;
        let [low_jaw, high_jaw] = beam.control_points[0]
            .y_jaws_mm
            .unwrap_or([f64::MIN, f64::MAX]);
        let mut map = self.clone();
        for (line, values) in map.values.chunks_mut(self.width).enumerate() {
            let y_mm = line as f64 + 0.5 - self.height as f64 / 2.0;
            if y_mm < low_jaw.max(edges_mm[0]) || y_mm > high_jaw.min(edges_mm[pairs]) {
                continue;
            }
            let pair = edges_mm.partition_point(|&edge| edge < y_mm) - 1;
            values.copy_from_slice(&open[pair][..self.width]);
            // The outermost millimetre of a row is shadowed while its neighbour is shut.
            let below = pair.checked_sub(1).filter(|_| y_mm - edges_mm[pair] < 1.0);
            if let Some(boundary) = below.or((edges_mm[pair + 1] - y_mm < 1.0).then_some(pair)) {
                values
                    .iter_mut()
                    .zip(&open_with_next[boundary])
                    .for_each(|(value, shared)| *value -= side_loss * (*value - shared));
            }
        }
        map
    }

    pub fn blurred(mut self, sd_mm: f64) -> Self {
        let reach = (3.0 * sd_mm).ceil() as isize;
        let bell = |offset: isize| (-0.5 * (offset as f64 / sd_mm).powi(2)).exp();
        let total: f64 = (-reach..=reach).map(bell).sum();
        // The margins are blank, so running on into the next line does no harm.
        for stride in [1, self.width] {
            let mut blurred = vec![0.0; self.values.len()];
            for offset in -reach..=reach {
                let (weight, shift) = (
                    (bell(offset) / total) as f32,
                    (offset.unsigned_abs() * stride).min(blurred.len()),
                );
                let (to, from) = if offset < 0 {
                    (&mut blurred[shift..], &self.values[..])
                } else {
                    (&mut blurred[..], &self.values[shift..])
                };
                to.iter_mut()
                    .zip(from)
                    .for_each(|(to, from)| *to += weight * from);
            }
            self.values = blurred;
        }
        self
    }

    pub fn add(&mut self, other: &Self) {
        self.values
            .iter_mut()
            .zip(&other.values)
            .for_each(|(sum, value)| *sum += value);
    }

    pub fn maximum(&self) -> f32 {
        self.values.iter().copied().fold(0.0, f32::max)
    }

    /// Interpolated between pixels; 0 off the map.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let (column, line) = (x as usize, y as usize);
        if x < 0.0 || y < 0.0 || column + 1 >= self.width || line + 1 >= self.height {
            return 0.0;
        }
        let between = |a: f32, b: f32, part: f32| a + (b - a) * part;
        let along = |line: usize| {
            between(
                self.values[line * self.width + column],
                self.values[line * self.width + column + 1],
                x - column as f32,
            )
        };
        between(along(line), along(line + 1), y - line as f32)
    }
}

fn for_each_moment(
    beam: &Beam,
    limits: &Profile,
    errors: Option<&Errors>,
    mut expose: impl FnMut(&[[f64; 2]], f64),
) {
    let (widening_mm, lag_s) = errors.map_or((0.0, 0.0), |errors| {
        (errors.leaf_gap_mm / 2.0, errors.leaf_lag_s)
    });
    let mut openings = Vec::new();
    for (([from, to], share), step_deg) in beam
        .control_points
        .array_windows()
        .zip(beam.interval_shares())
        .zip(beam.gantry_steps_deg())
    {
        let mu = beam.mu * share;
        let time_s =
            (60.0 * mu / limits.dose_rate_for(beam)).max(step_deg / limits.gantry_speed_deg_per_s);
        let [low_jaw, high_jaw] = from.x_jaws_mm.unwrap_or([f64::MIN, f64::MAX]);
        let (from, to) = (&from.leaves_mm[0], &to.leaves_mm[0]);
        let pairs = from.len() / 2;
        for sample in 0..SAMPLES_PER_INTERVAL {
            let progress = (sample as f64 + 0.5) / SAMPLES_PER_INTERVAL as f64 - lag_s / time_s;
            let position = |leaf: usize| from[leaf] + (to[leaf] - from[leaf]) * progress;
            openings.clear();
            openings.extend((0..pairs).map(|pair| {
                [
                    (position(pair) - widening_mm).max(low_jaw),
                    (position(pairs + pair) + widening_mm).min(high_jaw),
                ]
            }));
            expose(&openings, mu / SAMPLES_PER_INTERVAL as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::plan::ProfileName;
    use crate::domain::plan::examples::rectangle;

    #[test]
    fn a_wider_gap_adds_its_area_and_blurring_keeps_it() {
        let blank = Fluence {
            width: 80,
            height: 60,
            values: vec![0.0; 4800],
        };
        let errors = Errors {
            leaf_gap_mm: 1.0,
            tongue_and_groove: 0.0,
            ..super::super::Site::new(0).errors
        };
        let total = |errors| {
            blank
                .exposed(&rectangle(), &ProfileName::Generic.limits(), errors)
                .blurred(2.0)
                .values
                .iter()
                .sum::<f32>()
        };
        assert!((total(None) / (100.0 * 40.0 * 30.0) - 1.0).abs() < 1e-4);
        assert!((total(Some(&errors)) / (100.0 * 41.0 * 30.0) - 1.0).abs() < 1e-4);
    }
}
