//! How far the gantry turns between control points, and which way.

use super::control_point::{ControlPoint, EPSILON, Rotation, SMALLEST_MOTION};

const FULL_TURN_DEG: f64 = 360.0;

/// The gantry's turn in each interval, clockwise being positive.
///
/// It follows the stated direction, so 5° to 5° clockwise is a full turn. But no gantry turns more
/// than once in one direction. If the stated directions add up to more, the plan has left a pause
/// or a reversal unmarked, and each interval of that sweep is taken the shorter way round.
pub fn turns_deg(points: &[ControlPoint]) -> Vec<f64> {
    let intervals: Vec<&[ControlPoint; 2]> = points.array_windows().collect();
    let mut turns_deg = Vec::with_capacity(intervals.len());
    // A sweep is a run of intervals that all state the same direction.
    for sweep in intervals.chunk_by(|[start, _], [next, _]| start.rotation == next.rotation) {
        let as_stated: Vec<f64> = sweep
            .iter()
            .map(|[from, to]| stated_turn_deg(from, to))
            .collect();
        let sweep_deg: f64 = as_stated.iter().sum();
        if sweep_deg.abs() <= FULL_TURN_DEG + SMALLEST_MOTION {
            turns_deg.extend(as_stated);
        } else {
            for [from, to] in sweep {
                turns_deg.push(shorter_turn_deg(from.gantry_deg, to.gantry_deg));
            }
        }
    }
    turns_deg
}

fn stated_turn_deg(from: &ControlPoint, to: &ControlPoint) -> f64 {
    let shorter_deg = shorter_turn_deg(from.gantry_deg, to.gantry_deg);
    match from.rotation {
        Rotation::Clockwise if shorter_deg <= EPSILON => shorter_deg + FULL_TURN_DEG,
        Rotation::CounterClockwise if shorter_deg >= -EPSILON => shorter_deg - FULL_TURN_DEG,
        _ => shorter_deg,
    }
}

/// The turn by the shorter way round, from -180° to 180°.
pub fn shorter_turn_deg(from_deg: f64, to_deg: f64) -> f64 {
    (to_deg - from_deg + 180.0).rem_euclid(FULL_TURN_DEG) - 180.0
}
