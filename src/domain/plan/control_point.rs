//! Where gantry, jaws and leaves stand at one moment of a beam.
//!
//! The stretch from one control point to the next is called an interval.

use std::sync::Arc;

/// Lengths and angles closer than this are equal.
pub const EPSILON: f64 = 1e-6;

/// A smaller change, in degrees or millimetres, is an export's rounding.
pub const SMALLEST_MOTION: f64 = 0.05;

#[derive(Debug, Clone, PartialEq)]
pub struct ControlPoint {
    pub gantry_deg: f64,
    /// The gantry's direction until the next control point.
    pub rotation: Rotation,
    /// The highest dose rate until the next control point. None leaves it to the machine.
    pub dose_rate_mu_per_min: Option<f64>,
    /// Rises from 0 in proportion to the MU delivered so far.
    pub cumulative_weight: f64,
    pub x_jaws_mm: Option<[f64; 2]>,
    pub y_jaws_mm: Option<[f64; 2]>,
    /// For each layer, the negative bank and then the positive one. Control points share a layer
    /// whose leaves have not moved.
    pub leaves_mm: Vec<Arc<[f64]>>,
}

impl ControlPoint {
    /// Whether MU are delivered between this point and the next.
    pub(super) fn beam_is_on_until(&self, next: &Self) -> bool {
        next.cumulative_weight > self.cumulative_weight
    }

    pub(super) fn leaves_move_until(&self, next: &Self) -> bool {
        let mut layers = self.leaves_mm.iter().zip(&next.leaves_mm);
        layers.any(|(from_mm, to_mm)| any_moves(from_mm, to_mm, EPSILON))
    }

    pub(super) fn jaws_move_until(&self, next: &Self) -> bool {
        let pair_moves = |from: Option<[f64; 2]>, to: Option<[f64; 2]>| match (from, to) {
            (Some(from_mm), Some(to_mm)) => any_moves(&from_mm, &to_mm, SMALLEST_MOTION),
            _ => false,
        };
        pair_moves(self.x_jaws_mm, next.x_jaws_mm) || pair_moves(self.y_jaws_mm, next.y_jaws_mm)
    }
}

fn any_moves(from_mm: &[f64], to_mm: &[f64], more_than_mm: f64) -> bool {
    let mut positions = from_mm.iter().zip(to_mm);
    positions.any(|(from, to)| (to - from).abs() > more_than_mm)
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rotation {
    /// Towards higher angles.
    Clockwise,
    CounterClockwise,
    None,
}

/// One layer of leaf pairs.
#[derive(Debug, Clone, PartialEq)]
pub struct Layer {
    /// The edges of the pairs, across the direction of travel: one more than there are pairs.
    pub boundaries_mm: Vec<f64>,
}

impl Layer {
    pub fn pairs(&self) -> usize {
        self.boundaries_mm.len() - 1
    }
}
