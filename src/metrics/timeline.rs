//! A beam control point by control point, for showing where it is hard to deliver.

use super::apertures::{self, Apertures};
use super::motion::Motion;
use crate::domain::plan::{Axis, Beam, Profile};

/// Left, bottom, right and top, in the collimator's X and Y.
pub type Rectangle = [f64; 4];

pub struct Frame {
    pub gantry_deg: f64,
    pub delivered_mu: f64,
    pub openings_mm: Vec<Rectangle>,
}

/// The interval that ends at `control_point`.
pub struct Pace {
    pub control_point: usize,
    pub dose_rate_mu_min: f64,
    pub gantry_speed_deg_s: f64,
    pub fastest_leaf_mm_s: f64,
}

pub fn frames(beam: &Beam) -> impl Iterator<Item = Frame> {
    let mut rows = apertures::rows(&beam.layers);
    let total_weight = beam
        .control_points
        .last()
        .map_or(1.0, |last| last.cumulative_weight);
    beam.control_points.iter().map(move |point| {
        let (mut cells, (along, across)) = (Vec::new(), beam.jaws_along_and_across(point));
        apertures::add_cells(&mut cells, &mut rows, &point.leaves_mm, along, across);
        let rectangle = |cell: apertures::Cell| match beam.leaf_axis {
            Axis::X => [cell.left, cell.low, cell.right, cell.high],
            Axis::Y => [cell.low, cell.left, cell.high, cell.right],
        };
        Frame {
            gantry_deg: point.gantry_deg,
            delivered_mu: beam.mu * point.cumulative_weight / total_weight,
            openings_mm: cells.into_iter().map(rectangle).collect(),
        }
    })
}

/// The same estimates that the timing metrics rest on.
pub fn paces(beam: &Beam, profile: &Profile) -> Vec<Pace> {
    let Some(apertures) = Apertures::of(beam) else {
        return Vec::new();
    };
    let motion = Motion::of(beam, &apertures, profile);
    let intervals = (1..).zip(
        motion
            .intervals
            .iter()
            .zip(motion.displacements_mm.chunks_exact(motion.involved.len())),
    );
    let timed = intervals
        .filter(|(_, (interval, _))| interval.time_s > 0.0)
        .map(|(control_point, (interval, moved_mm))| Pace {
            control_point,
            dose_rate_mu_min: 60.0 * interval.mu / interval.time_s,
            gantry_speed_deg_s: interval.gantry_deg / interval.time_s,
            fastest_leaf_mm_s: moved_mm.iter().copied().fold(0.0, f64::max) / interval.time_s,
        });
    timed.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::plan::ProfileName;
    use crate::domain::plan::examples::*;

    #[test]
    fn the_worked_examples_give_their_openings_and_speeds() {
        let frame = frames(&clipped_arc()).next().unwrap();
        assert_eq!(
            frame.openings_mm,
            [[-10.0, -10.0, 10.0, -5.0], [-20.0, -5.0, 20.0, 5.0]]
        );
        let rounded = |pace: &Pace| {
            [
                pace.dose_rate_mu_min,
                pace.gantry_speed_deg_s,
                pace.fastest_leaf_mm_s,
            ]
            .map(|value| (value * 1e6).round() / 1e6)
        };
        let paces: Vec<_> = paces(&timed_arc(), &ProfileName::Generic.limits())
            .iter()
            .map(rounded)
            .collect();
        assert_eq!(
            paces,
            [[240.0, 6.0, 4.0], [600.0, 3.0, 6.0], [150.0, 2.5, 25.0]]
        );
    }
}
