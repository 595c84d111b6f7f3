//! Fluence at the isocentre on a 1 mm grid, for the simulator's own single-layer beams.

use super::errors::Errors;
use crate::domain::plan::{Beam, Plan, Profile};

/// Moments at which each interval between control points is sampled.
const SAMPLES_PER_INTERVAL: usize = 3;
/// A map reaches this far beyond the jaws.
const MARGIN_MM: f64 = 12.0;
const NO_JAWS: [f64; 2] = [f64::MIN, f64::MAX];

#[derive(Clone)]
pub struct Fluence {
    pub width: usize,
    pub height: usize,
    /// Line by line.
    pub values: Vec<f32>,
}

/// The stretch of one leaf row that is open.
#[derive(Clone, Copy)]
struct Opening {
    left_mm: f64,
    right_mm: f64,
}

impl Opening {
    fn overlap(self, other: Self) -> Self {
        Self {
            left_mm: self.left_mm.max(other.left_mm),
            right_mm: self.right_mm.min(other.right_mm),
        }
    }
}

/// Sums openings along one row. For speed it records only the step up or down at each end of an
/// opening, shared between the two nearest pixels.
#[derive(Clone)]
struct RowSum {
    steps: Vec<f32>,
}

impl RowSum {
    fn new(width: usize) -> Self {
        Self {
            steps: vec![0.0; width + 2],
        }
    }

    fn add(&mut self, opening: Opening, mu: f64) {
        if opening.right_mm <= opening.left_mm {
            return;
        }
        self.add_step(opening.left_mm, mu);
        self.add_step(opening.right_mm, -mu);
    }

    fn add_step(&mut self, x_mm: f64, step: f64) {
        let width = (self.steps.len() - 2) as f64;
        let position = (x_mm + width / 2.0).clamp(0.0, width);
        let pixel = position as usize;
        let fraction = position - pixel as f64;
        self.steps[pixel] += (step * (1.0 - fraction)) as f32;
        self.steps[pixel + 1] += (step * fraction) as f32;
    }

    /// The fluence in each pixel: the running sum of the steps.
    fn profile(mut self) -> Vec<f32> {
        let mut sum = 0.0;
        for value in &mut self.steps {
            sum += *value;
            *value = sum;
        }
        self.steps
    }
}

/// For each leaf pair, the MU that each pixel of its row receives.
struct RowProfiles {
    /// While the pair is open there.
    open: Vec<Vec<f32>>,
    /// While the next pair is open there too.
    open_with_next: Vec<Vec<f32>>,
}

impl RowProfiles {
    fn of(beam: &Beam, limits: &Profile, errors: Option<&Errors>, width: usize) -> Self {
        let pairs = beam.layers[0].boundaries_mm.len() - 1;
        let mut open = vec![RowSum::new(width); pairs];
        let mut open_with_next = open.clone();
        for_each_moment(beam, limits, errors, |openings, mu| {
            for (pair, &opening) in openings.iter().enumerate() {
                open[pair].add(opening, mu);
                if let Some(&next) = openings.get(pair + 1) {
                    open_with_next[pair].add(opening.overlap(next), mu);
                }
            }
        });
        Self {
            open: open.into_iter().map(RowSum::profile).collect(),
            open_with_next: open_with_next.into_iter().map(RowSum::profile).collect(),
        }
    }
}

/// The pixels across a map that holds all these jaw positions.
fn size_for(jaws_mm: impl Iterator<Item = [f64; 2]>) -> usize {
    let farthest_mm = jaws_mm.flatten().map(f64::abs).fold(0.0, f64::max);
    2 * (farthest_mm + MARGIN_MM) as usize
}

/// If `y_mm` lies in the outermost millimetre of this pair's row, the lower of the two pairs that
/// meet there.
fn leaf_side_at(y_mm: f64, pair: usize, edges_mm: &[f64]) -> Option<usize> {
    if pair > 0 && y_mm - edges_mm[pair] < 1.0 {
        Some(pair - 1)
    } else if edges_mm[pair + 1] - y_mm < 1.0 {
        Some(pair)
    } else {
        None
    }
}

impl Fluence {
    /// A blank map, centred on the axis.
    pub fn covering(plan: &Plan) -> Self {
        let points = || plan.beams().flat_map(|beam| &beam.control_points);
        let width = size_for(points().filter_map(|point| point.x_jaws_mm));
        let height = size_for(points().filter_map(|point| point.y_jaws_mm));
        Self {
            width,
            height,
            values: vec![0.0; width * height],
        }
    }

    /// A copy of this blank map, with the beam on it as planned or, given errors, as delivered.
    pub fn exposed(&self, beam: &Beam, limits: &Profile, errors: Option<&Errors>) -> Self {
        let rows = RowProfiles::of(beam, limits, errors, self.width);
        let side_loss = errors.map_or(0.0, |errors| errors.tongue_and_groove) as f32;

        let edges_mm = &beam.layers[0].boundaries_mm;
        let [low_jaw_mm, high_jaw_mm] = beam.control_points[0].y_jaws_mm.unwrap_or(NO_JAWS);
        let bottom_mm = low_jaw_mm.max(edges_mm[0]);
        let top_mm = high_jaw_mm.min(edges_mm[edges_mm.len() - 1]);

        let mut map = self.clone();
        for (line, values) in map.values.chunks_mut(self.width).enumerate() {
            let y_mm = line as f64 + 0.5 - self.height as f64 / 2.0;
            if y_mm < bottom_mm || y_mm > top_mm {
                continue;
            }
            let pair = edges_mm.partition_point(|&edge| edge < y_mm) - 1;
            values.copy_from_slice(&rows.open[pair][..self.width]);

            // Tongue and groove: the outermost millimetre of a row is shadowed while its neighbour
            // is shut.
            if let Some(lower_pair) = leaf_side_at(y_mm, pair, edges_mm) {
                for (value, unshadowed) in values.iter_mut().zip(&rows.open_with_next[lower_pair]) {
                    *value -= side_loss * (*value - unshadowed);
                }
            }
        }
        map
    }

    /// Blurs with a Gaussian: along the lines, and then across them.
    pub fn blurred(mut self, sd_mm: f64) -> Self {
        let reach = (3.0 * sd_mm).ceil() as isize;
        let bell = |offset: isize| (-0.5 * (offset as f64 / sd_mm).powi(2)).exp();
        let total: f64 = (-reach..=reach).map(bell).sum();

        // Each pass adds up shifted copies of the whole map. The margins are blank, so a shift that
        // runs on into the next line does no harm.
        for stride in [1, self.width] {
            let mut blurred = vec![0.0; self.values.len()];
            for offset in -reach..=reach {
                let weight = (bell(offset) / total) as f32;
                let shift = (offset.unsigned_abs() * stride).min(blurred.len());
                if offset < 0 {
                    add_weighted(&mut blurred[shift..], &self.values, weight);
                } else {
                    add_weighted(&mut blurred, &self.values[shift..], weight);
                }
            }
            self.values = blurred;
        }
        self
    }

    pub fn add(&mut self, other: &Self) {
        for (sum, value) in self.values.iter_mut().zip(&other.values) {
            *sum += value;
        }
    }

    pub fn maximum(&self) -> f32 {
        self.values.iter().copied().fold(0.0, f32::max)
    }

    /// At a place that is given in pixels from the map's corner. It is interpolated between pixels,
    /// and 0 off the map.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let column = x as usize;
        let line = y as usize;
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

fn add_weighted(sums: &mut [f32], values: &[f32], weight: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += weight * value;
    }
}

/// Steps through the delivery. At each moment, `expose` gets every pair's opening and the MU given.
fn for_each_moment(
    beam: &Beam,
    limits: &Profile,
    errors: Option<&Errors>,
    mut expose: impl FnMut(&[Opening], f64),
) {
    let widening_mm = errors.map_or(0.0, |errors| errors.leaf_gap_mm / 2.0);
    let lag_s = errors.map_or(0.0, |errors| errors.leaf_lag_s);
    let mu_shares = beam.interval_shares();
    let gantry_steps_deg = beam.gantry_steps_deg();

    let mut openings = Vec::new();
    for (interval, [from, to]) in beam.control_points.array_windows().enumerate() {
        let mu = beam.mu * mu_shares[interval];
        let dose_time_s = 60.0 * mu / limits.dose_rate_for(beam);
        let gantry_time_s = gantry_steps_deg[interval] / limits.gantry_speed_deg_per_s;
        let time_s = dose_time_s.max(gantry_time_s);

        let [left_jaw_mm, right_jaw_mm] = from.x_jaws_mm.unwrap_or(NO_JAWS);
        let from_mm = &from.leaves_mm[0];
        let to_mm = &to.leaves_mm[0];
        let pairs = from_mm.len() / 2;
        for sample in 0..SAMPLES_PER_INTERVAL {
            let progress = (sample as f64 + 0.5) / SAMPLES_PER_INTERVAL as f64 - lag_s / time_s;
            let position_mm =
                |leaf: usize| from_mm[leaf] + (to_mm[leaf] - from_mm[leaf]) * progress;
            openings.clear();
            openings.extend((0..pairs).map(|pair| Opening {
                left_mm: (position_mm(pair) - widening_mm).max(left_jaw_mm),
                right_mm: (position_mm(pairs + pair) + widening_mm).min(right_jaw_mm),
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
    use crate::learn::simulate::Site;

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
            ..Site::new(0).errors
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
