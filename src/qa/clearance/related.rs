//! Whether two plans of a patient share a beam, so that a failure of the one bears on the other.
//!
//! Beams are told by their apertures alone: a copy may have another name, number, MU, direction or gantry angle.

use crate::domain::gamma::Subject;
use crate::domain::plan::{Beam, ControlPoint, Plan};

/// Leaves that are this close are at the same place. It allows for another export's rounding, and for small touches.
const SAME_POSITION_MM: f64 = 0.5;
/// Our choices, which lean towards measuring: an aperture is the same if this share of its moving leaves is,
/// and a beam is the same if half of its apertures are.
const SAME_LEAVES_SHARE: f64 = 0.8;
/// So many apertures of a beam, evenly spread, are looked for in the other.
const APERTURES_TRIED: usize = 16;

/// Whether `plan` has a beam that a result of this `subject` of `measured` is about. A whole plan's is about all its beams.
pub fn has_beam_of(plan: &Plan, measured: &Plan, subject: Subject) -> bool {
    let mut concerned = measured
        .beams()
        .filter(|beam| subject.covers(Subject::Beam(beam.number)));
    concerned.any(|beam| plan.beams().any(|other| is_same_beam(beam, other)))
}

/// A beam that was cut short, split or lengthened is still that beam.
pub fn is_same_beam(a: &Beam, b: &Beam) -> bool {
    let pairs = |beam: &Beam| {
        beam.layers
            .iter()
            .map(|layer| layer.pairs())
            .collect::<Vec<_>>()
    };
    if pairs(a) != pairs(b) {
        return false;
    }
    // Parked leaves are alike in all beams, so they say nothing. In a static field, though, every leaf counts.
    let moving: Vec<bool> = moving_leaves(a)
        .into_iter()
        .zip(moving_leaves(b))
        .map(|(a, b)| a || b)
        .collect();
    let leaves = match moving.iter().filter(|&&moves| moves).count() {
        0 => Leaves {
            compared: vec![true; moving.len()],
            may_differ: 0,
        },
        count => Leaves {
            compared: moving,
            may_differ: ((1.0 - SAME_LEAVES_SHARE) * count as f64) as usize,
        },
    };
    is_mostly_within(a, b, &leaves) || is_mostly_within(b, a, &leaves)
}

struct Leaves {
    compared: Vec<bool>,
    may_differ: usize,
}

fn positions_mm(point: &ControlPoint) -> impl Iterator<Item = f64> {
    point
        .leaves_mm
        .iter()
        .flat_map(|layer| layer.iter().copied())
}

fn moving_leaves(beam: &Beam) -> Vec<bool> {
    let start: Vec<f64> = beam
        .control_points
        .iter()
        .take(1)
        .flat_map(positions_mm)
        .collect();
    let mut moving = vec![false; start.len()];
    for point in &beam.control_points {
        for (leaf, position) in positions_mm(point).enumerate() {
            moving[leaf] |= (position - start[leaf]).abs() > SAME_POSITION_MM;
        }
    }
    moving
}

fn is_mostly_within(part: &Beam, whole: &Beam, leaves: &Leaves) -> bool {
    let step = part.control_points.len().div_ceil(APERTURES_TRIED).max(1);
    let (mut tried, mut found) = (0, 0);
    for aperture in part.control_points.iter().step_by(step) {
        tried += 1;
        found += usize::from(
            whole
                .control_points
                .iter()
                .any(|other| is_same_aperture(aperture, other, leaves)),
        );
    }
    2 * found >= tried
}

fn is_same_aperture(a: &ControlPoint, b: &ControlPoint, leaves: &Leaves) -> bool {
    let pairs = positions_mm(a).zip(positions_mm(b)).zip(&leaves.compared);
    let mut differing =
        pairs.filter(|((a, b), is_compared)| **is_compared && (a - b).abs() > SAME_POSITION_MM);
    differing.nth(leaves.may_differ).is_none()
}
