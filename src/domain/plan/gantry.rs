//! How far the gantry turns between control points, and which way.

use super::{Beam, ControlPoint, EPSILON};

/// A smaller change, in degrees or millimetres, is an export's rounding.
pub const SMALLEST_MOTION: f64 = 0.05;
const FULL_TURN_DEG: f64 = 360.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rotation {
    /// Towards higher angles.
    Clockwise,
    CounterClockwise,
    None,
}

impl Beam {
    /// The gantry's travel in each interval.
    pub fn gantry_steps_deg(&self) -> Vec<f64> {
        self.gantry_turns_deg().into_iter().map(f64::abs).collect()
    }

    /// The gantry's turn in each interval, clockwise being positive.
    ///
    /// It follows the stated direction, so 5° to 5° clockwise is a full turn. But no gantry turns more than once in one
    /// direction. Where the directions ask for that, a pause or a reversal was left unmarked, and the shorter way holds.
    pub fn gantry_turns_deg(&self) -> Vec<f64> {
        let intervals: Vec<&[ControlPoint]> = self.control_points.windows(2).collect();
        let mut turns_deg = Vec::with_capacity(intervals.len());
        for sweep in intervals.chunk_by(|a, b| a[0].rotation == b[0].rotation) {
            let as_stated: Vec<f64> = sweep
                .iter()
                .map(|pair| stated_turn_deg(&pair[0], &pair[1]))
                .collect();
            if as_stated.iter().sum::<f64>().abs() <= FULL_TURN_DEG + SMALLEST_MOTION {
                turns_deg.extend(as_stated);
            } else {
                turns_deg.extend(
                    sweep
                        .iter()
                        .map(|pair| shorter_turn_deg(pair[0].gantry_deg, pair[1].gantry_deg)),
                );
            }
        }
        turns_deg
    }
}

fn stated_turn_deg(from: &ControlPoint, to: &ControlPoint) -> f64 {
    let shorter_deg = shorter_turn_deg(from.gantry_deg, to.gantry_deg);
    match from.rotation {
        Rotation::Clockwise if shorter_deg <= EPSILON => shorter_deg + FULL_TURN_DEG,
        Rotation::CounterClockwise if shorter_deg >= -EPSILON => shorter_deg - FULL_TURN_DEG,
        _ => shorter_deg,
    }
}

/// By the shorter way round, from -180° to 180°.
pub fn shorter_turn_deg(from_deg: f64, to_deg: f64) -> f64 {
    (to_deg - from_deg + 180.0).rem_euclid(FULL_TURN_DEG) - 180.0
}
