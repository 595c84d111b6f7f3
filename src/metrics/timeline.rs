//! A beam control point by control point, for showing where it is hard to deliver.

use super::apertures::Apertures;
use super::cells::{self, Cell};
use super::motion::Motion;
use crate::domain::plan::{Axis, Beam, Profile};

/// Left, bottom, right and top, in the collimator's X and Y.
pub type Rectangle = [f64; 4];

/// What is open at one control point.
pub struct Frame {
    pub gantry_deg: f64,
    pub delivered_mu: f64,
    pub openings_mm: Vec<Rectangle>,
}

/// How fast the machine runs in the interval that ends at `control_point`.
pub struct Pace {
    pub control_point: usize,
    pub dose_rate_mu_min: f64,
    pub gantry_speed_deg_s: f64,
    pub fastest_leaf_mm_s: f64,
}

/// One frame for each control point, with or without MU.
pub fn frames(beam: &Beam) -> impl Iterator<Item = Frame> {
    let mut rows = cells::rows(&beam.layers);
    let final_weight = beam.final_weight();
    beam.control_points.iter().map(move |point| {
        let mut cells = Vec::new();
        cells::add_cells(&mut cells, &mut rows, beam, point);
        let openings = cells
            .into_iter()
            .map(|cell| rectangle(cell, beam.leaf_axis));
        Frame {
            gantry_deg: point.gantry_deg,
            delivered_mu: beam.mu * point.cumulative_weight / final_weight,
            openings_mm: openings.collect(),
        }
    })
}

fn rectangle(cell: Cell, leaf_axis: Axis) -> Rectangle {
    match leaf_axis {
        Axis::X => [cell.left, cell.low, cell.right, cell.high],
        Axis::Y => [cell.low, cell.left, cell.high, cell.right],
    }
}

/// One pace for each interval that takes time, by the estimates that the timing metrics rest on.
pub fn paces(beam: &Beam, profile: &Profile) -> Vec<Pace> {
    let Some(apertures) = Apertures::of(beam) else {
        return Vec::new();
    };
    let motion = Motion::of(beam, &apertures, profile);

    let mut paces = Vec::new();
    for (index, interval) in motion.intervals.iter().enumerate() {
        if interval.time_s > 0.0 {
            paces.push(Pace {
                control_point: index + 1,
                dose_rate_mu_min: interval.dose_rate_mu_min(),
                gantry_speed_deg_s: interval.gantry_speed_deg_s(),
                fastest_leaf_mm_s: interval.farthest_mm / interval.time_s,
            });
        }
    }
    paces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::plan::ProfileName;
    use crate::domain::plan::examples::{clipped_arc, timed_arc};

    #[test]
    fn a_frame_shows_the_openings_inside_the_jaws() {
        let frame = frames(&clipped_arc()).next().unwrap();
        assert_eq!(
            frame.openings_mm,
            [[-10.0, -10.0, 10.0, -5.0], [-20.0, -5.0, 20.0, 5.0]]
        );
    }

    #[test]
    fn the_slowest_axis_sets_each_pace() {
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
