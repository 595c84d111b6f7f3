//! The fluence of the simulator's own single-layer beams, as planned or with a site's errors.

use super::errors::Errors;
use crate::domain::plan::{Beam, Plan, Profile};
use crate::metrics::fluence::{Fluence, Line, Opening, RowSum};

/// Moments at which each interval between control points is sampled.
const SAMPLES_PER_INTERVAL: usize = 3;
const NO_JAWS: [f64; 2] = [f64::MIN, f64::MAX];

pub fn blank_for(plan: &Plan) -> Fluence {
    let points = || plan.beams().flat_map(|beam| &beam.control_points);
    Fluence::covering(
        points().filter_map(|point| point.x_jaws_mm),
        points().filter_map(|point| point.y_jaws_mm),
    )
}

/// A copy of the blank map, with the beam on it as planned or, given errors, as delivered.
pub fn exposed(blank: &Fluence, beam: &Beam, limits: &Profile, errors: Option<&Errors>) -> Fluence {
    let rows = RowProfiles::of(beam, limits, errors, blank.width);
    let side_loss = errors.map_or(0.0, |errors| errors.tongue_and_groove) as f32;
    let edges_mm = &beam.layers[0].boundaries_mm;
    let y_jaws_mm = beam.control_points[0].y_jaws_mm.unwrap_or(NO_JAWS);

    let mut map = blank.clone();
    for Line { y_mm, pair, values } in map.lines_behind_leaves(edges_mm, y_jaws_mm) {
        values.copy_from_slice(&rows.open[pair][..blank.width]);

        // Tongue and groove: the outermost millimetre of a row is shadowed while its neighbour is
        // shut.
        if let Some(lower_pair) = leaf_side_at(y_mm, pair, edges_mm) {
            for (value, unshadowed) in values.iter_mut().zip(&rows.open_with_next[lower_pair]) {
                *value -= side_loss * (*value - unshadowed);
            }
        }
    }
    map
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
            exposed(&blank, &rectangle(), &ProfileName::Generic.limits(), errors)
                .blurred(2.0)
                .values
                .iter()
                .sum::<f32>()
        };
        assert!((total(None) / (100.0 * 40.0 * 30.0) - 1.0).abs() < 1e-4);
        assert!((total(Some(&errors)) / (100.0 * 41.0 * 30.0) - 1.0).abs() < 1e-4);
    }
}
