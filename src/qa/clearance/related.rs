//! Whether two plans of a patient share a beam, so that a failure of the one bears on the other.
//!
//! Beams are recognised by their apertures alone, since a copy may have another name, number, MU,
//! direction or gantry angle.

use crate::domain::gamma::Subject;
use crate::domain::plan::{Beam, ControlPoint, Plan};

/// Leaves that are this close are at the same place. It allows for another export's rounding, and
/// for small edits.
const SAME_POSITION_MM: f64 = 0.5;
/// Our choices, which lean towards measuring: an aperture is the same if this share of its moving
/// leaves is, and a beam is the same if half of its apertures are.
const SAME_LEAVES_SHARE: f64 = 0.8;
/// So many apertures of a beam, evenly spread, are looked for in the other.
const APERTURES_TRIED: usize = 16;

/// Whether `plan` has a beam that a result for this `subject` of the `measured` plan is about.
/// A result for a whole plan is about all its beams.
pub fn has_beam_of(plan: &Plan, measured: &Plan, subject: Subject) -> bool {
    for measured_beam in measured.beams() {
        if subject.covers(Subject::Beam(measured_beam.number))
            && plan.beams().any(|beam| is_same_beam(measured_beam, beam))
        {
            return true;
        }
    }
    false
}

/// Whether either beam lies mostly within the other. So a beam that was cut short, split or
/// lengthened is still that beam.
pub fn is_same_beam(first: &Beam, second: &Beam) -> bool {
    if leaf_pairs_by_layer(first) != leaf_pairs_by_layer(second) {
        return false;
    }
    let leaves = Leaves::to_compare(first, second);
    is_mostly_within(first, second, &leaves) || is_mostly_within(second, first, &leaves)
}

fn leaf_pairs_by_layer(beam: &Beam) -> Vec<usize> {
    beam.layers.iter().map(|layer| layer.pairs()).collect()
}

/// The leaves by which two beams' apertures are compared.
struct Leaves {
    /// For each leaf, whether it is compared.
    compared: Vec<bool>,
    /// How many of those may differ in apertures that are the same.
    may_differ: usize,
}

impl Leaves {
    /// Only leaves that move in either beam are compared, since parked ones are alike in all
    /// beams. If none moves, as in static fields, every leaf must match.
    fn to_compare(first: &Beam, second: &Beam) -> Self {
        let moving: Vec<bool> = moving_leaves(first)
            .into_iter()
            .zip(moving_leaves(second))
            .map(|(in_first, in_second)| in_first || in_second)
            .collect();
        let moving_count = moving.iter().filter(|&&moves| moves).count();
        if moving_count == 0 {
            Self {
                compared: vec![true; moving.len()],
                may_differ: 0,
            }
        } else {
            Self {
                compared: moving,
                may_differ: ((1.0 - SAME_LEAVES_SHARE) * moving_count as f64) as usize,
            }
        }
    }
}

/// The position of every leaf, layer after layer.
fn positions_mm(point: &ControlPoint) -> impl Iterator<Item = f64> {
    point
        .leaves_mm
        .iter()
        .flat_map(|layer| layer.iter().copied())
}

/// For each leaf, whether it ever leaves the position at which it starts.
fn moving_leaves(beam: &Beam) -> Vec<bool> {
    let Some(first_point) = beam.control_points.first() else {
        return Vec::new();
    };
    let start_mm: Vec<f64> = positions_mm(first_point).collect();
    let mut moving = vec![false; start_mm.len()];
    for point in &beam.control_points {
        for (leaf, position_mm) in positions_mm(point).enumerate() {
            moving[leaf] |= (position_mm - start_mm[leaf]).abs() > SAME_POSITION_MM;
        }
    }
    moving
}

/// Whether at least half of the apertures that are tried of `part` are somewhere in `whole`.
fn is_mostly_within(part: &Beam, whole: &Beam, leaves: &Leaves) -> bool {
    let step = part.control_points.len().div_ceil(APERTURES_TRIED).max(1);
    let mut tried = 0;
    let mut found = 0;
    for aperture in part.control_points.iter().step_by(step) {
        tried += 1;
        let mut others = whole.control_points.iter();
        if others.any(|other| is_same_aperture(aperture, other, leaves)) {
            found += 1;
        }
    }
    2 * found >= tried
}

fn is_same_aperture(first: &ControlPoint, second: &ControlPoint, leaves: &Leaves) -> bool {
    let positions = positions_mm(first).zip(positions_mm(second));
    let mut differing = 0;
    for ((first_mm, second_mm), &is_compared) in positions.zip(&leaves.compared) {
        if is_compared && (first_mm - second_mm).abs() > SAME_POSITION_MM {
            differing += 1;
            if differing > leaves.may_differ {
                return false;
            }
        }
    }
    true
}
