//! The differences between two accounts of a field, axis by axis.
//!
//! This is the hot path: a minute of beam has 360,000 leaf positions in each account. The loops
//! over leaves keep one value for each leaf, so that they are vectorised.

use serde::{Deserialize, Serialize};

use super::log::{Course, Leaf};
use crate::domain::plan::shorter_turn_deg;

const JAW_NAMES: [&str; 4] = ["X1", "X2", "Y1", "Y2"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub largest: f64,
    pub rms: f64,
}

/// Over the snapshots in which MU rose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// Each leaf has an RMS of its own, and this is the highest.
    pub leaf_mm: Spread,
    pub worst_leaf: Leaf,
    /// The same for the four jaws.
    pub jaw_mm: Spread,
    pub worst_jaw: String,
    pub gantry_deg: Spread,
    pub collimator_deg: Spread,
}

impl Errors {
    pub(super) fn between(one: &Course, other: &Course) -> Self {
        let (leaf_mm, worst_leaf) = worst_of(&of_each_leaf(one, other));
        let poses = || one.poses.iter().zip(&other.poses);
        let jaws = [0, 1, 2, 3]
            .map(|jaw| Spread::of(poses().map(|(a, b)| a.jaws_mm[jaw] - b.jaws_mm[jaw])));
        let (jaw_mm, worst_jaw) = worst_of(&jaws);
        let gantry = poses().map(|(a, b)| shorter_turn_deg(a.gantry_deg, b.gantry_deg));
        let collimator = poses().map(|(a, b)| shorter_turn_deg(a.collimator_deg, b.collimator_deg));
        Self {
            leaf_mm,
            worst_leaf: Leaf::at(worst_leaf, one.leaves()),
            jaw_mm,
            worst_jaw: JAW_NAMES[worst_jaw].into(),
            gantry_deg: Spread::of(gantry),
            collimator_deg: Spread::of(collimator),
        }
    }
}

impl Spread {
    fn of(errors: impl ExactSizeIterator<Item = f64>) -> Self {
        let count = errors.len() as f64;
        let mut largest: f64 = 0.0;
        let mut squares = 0.0;
        for error in errors {
            largest = largest.max(error.abs());
            squares += error * error;
        }
        Self {
            largest,
            rms: (squares / count).sqrt(),
        }
    }

    /// The higher of each value.
    pub fn or_worse(self, other: Self) -> Self {
        Self {
            largest: self.largest.max(other.largest),
            rms: self.rms.max(other.rms),
        }
    }
}

/// The highest values, and which of the spreads has the largest error.
fn worst_of(spreads: &[Spread]) -> (Spread, usize) {
    let mut worst = Spread::default();
    let mut worst_index = 0;
    for (index, &spread) in spreads.iter().enumerate() {
        if spread.largest > worst.largest {
            worst_index = index;
        }
        worst = worst.or_worse(spread);
    }
    (worst, worst_index)
}

pub(super) fn of_each_leaf(one: &Course, other: &Course) -> Vec<Spread> {
    let mut largest = vec![0.0f32; one.leaves()];
    let mut squares = vec![0.0f32; one.leaves()];
    for ((_, one_mm), (_, other_mm)) in one.snapshots().zip(other.snapshots()) {
        let errors = one_mm.iter().zip(other_mm).map(|(a, b)| (a - b).abs());
        for ((largest, square), error) in largest.iter_mut().zip(&mut squares).zip(errors) {
            *largest = if error > *largest { error } else { *largest };
            *square += error * error;
        }
    }
    let count = one.poses.len() as f64;
    let spread = |(&largest, &square): (&f32, &f32)| Spread {
        largest: largest.into(),
        rms: (f64::from(square) / count).sqrt(),
    };
    largest.iter().zip(&squares).map(spread).collect()
}

/// The largest error of any leaf in one snapshot.
pub(super) fn farthest_leaf_mm(one_mm: &[f32], other_mm: &[f32]) -> f64 {
    // Floats that are not negative order as their bits do, and a loop over integers is vectorised.
    let errors = one_mm.iter().zip(other_mm).map(|(a, b)| (a - b).abs());
    f32::from_bits(errors.map(f32::to_bits).max().unwrap_or(0)).into()
}
