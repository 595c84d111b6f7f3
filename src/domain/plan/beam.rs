//! One treatment beam, and the rules that it must meet before it gets metrics.

use super::control_point::{ControlPoint, EPSILON, Layer};
use super::declined::BeamFault;
use super::gantry;
use super::setup::BeamSetup;
use super::technique::{BeamKind, Technique, leaf_geometry};
use crate::domain::names::MachineName;

/// Leaves may overlap by this much before the plan counts as wrong.
const LEAF_OVERLAP_MM: f64 = 0.5;

#[derive(Debug, Clone, PartialEq)]
pub struct Beam {
    pub number: i32,
    pub name: String,
    pub machine_name: MachineName,
    pub machine_model: String,
    pub mu: f64,
    pub energy_mv: Option<f64>,
    /// Such as `FFF` or `SRS`; empty for the standard, flattened beam.
    pub fluence_mode: String,
    /// A wedge, block, compensator or applicator, none of which the metrics see.
    pub has_modifier: bool,
    pub setup: BeamSetup,
    /// The collimator axis along which the leaves travel.
    pub leaf_axis: Axis,
    pub layers: Vec<Layer>,
    pub control_points: Vec<ControlPoint>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Axis {
    X,
    Y,
}

/// A control point's jaws, named by their direction relative to the leaves' travel.
#[derive(Debug, Clone, Copy)]
pub struct Jaws {
    pub along_mm: Option<[f64; 2]>,
    pub across_mm: Option<[f64; 2]>,
}

impl Beam {
    /// Checks the rules that the metrics rely on. The reader has already checked the list lengths.
    pub fn check(&self) -> Result<(), BeamFault> {
        let [first, .., last] = self.control_points.as_slice() else {
            return Err(BeamFault::TooFewControlPoints);
        };

        let weight_falls = self
            .intervals()
            .any(|[from, to]| to.cumulative_weight < from.cumulative_weight);
        if first.cumulative_weight != 0.0 || last.cumulative_weight <= 0.0 || weight_falls {
            return Err(BeamFault::BadMetersetWeights);
        }

        for (control_point, point) in self.control_points.iter().enumerate() {
            for leaves_mm in &point.leaves_mm {
                if let Some(index) = first_crossed_pair(leaves_mm) {
                    return Err(BeamFault::CrossedLeaves {
                        control_point,
                        pair: index + 1,
                    });
                }
            }
        }
        Ok(())
    }

    /// Each control point together with the next.
    pub fn intervals(&self) -> impl Iterator<Item = &[ControlPoint; 2]> {
        self.control_points.array_windows()
    }

    /// The cumulative weight at which all of the beam's MU have been delivered.
    pub fn final_weight(&self) -> f64 {
        self.control_points
            .last()
            .map_or(1.0, |point| point.cumulative_weight)
    }

    /// The share of the beam's MU in each interval between control points.
    pub fn interval_shares(&self) -> Vec<f64> {
        let total = self.final_weight();
        self.intervals()
            .map(|[from, to]| (to.cumulative_weight - from.cumulative_weight) / total)
            .collect()
    }

    /// The gantry's turn in each interval, clockwise being positive.
    pub fn gantry_turns_deg(&self) -> Vec<f64> {
        gantry::turns_deg(&self.control_points)
    }

    /// The gantry's travel in each interval, whichever way it turns.
    pub fn gantry_steps_deg(&self) -> Vec<f64> {
        self.gantry_turns_deg().into_iter().map(f64::abs).collect()
    }

    pub fn jaws_at(&self, point: &ControlPoint) -> Jaws {
        match self.leaf_axis {
            Axis::X => Jaws {
                along_mm: point.x_jaws_mm,
                across_mm: point.y_jaws_mm,
            },
            Axis::Y => Jaws {
                along_mm: point.y_jaws_mm,
                across_mm: point.x_jaws_mm,
            },
        }
    }

    pub fn technique(&self) -> Technique {
        Technique::of(
            &self.control_points,
            &self.interval_shares(),
            &self.gantry_steps_deg(),
        )
    }

    pub fn kind(&self) -> BeamKind {
        let energy = match self.energy_mv {
            Some(mv) => format!("{mv} MV"),
            None => "unstated energy".into(),
        };
        BeamKind {
            technique: self.technique(),
            energy: format!("{energy} {}", self.fluence_mode).trim_end().into(),
            leaf_geometry: leaf_geometry(&self.layers),
            has_modifier: self.has_modifier,
        }
    }
}

/// Takes one layer's positions, and gives an index from 0.
fn first_crossed_pair(leaves_mm: &[f64]) -> Option<usize> {
    let (left_bank, right_bank) = leaves_mm.split_at(leaves_mm.len() / 2);
    let pairs = left_bank.iter().zip(right_bank);
    let mut are_crossed = pairs.map(|(left, right)| right - left < -LEAF_OVERLAP_MM - EPSILON);
    // Counting is vectorised and searching is not, so search only if there is something to find.
    if are_crossed.clone().filter(|&is_crossed| is_crossed).count() == 0 {
        return None;
    }
    are_crossed.position(|is_crossed| is_crossed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::plan::control_point::Rotation;
    use crate::domain::plan::examples::{beam, point, rectangle};

    /// Takes each control point's gantry angle, cumulative weight and right leaf.
    fn technique(points: &[(f64, f64, f64)]) -> Technique {
        let points = points
            .iter()
            .map(|&(angle, weight, right)| point(angle, weight, &[&[(0.0, right)]]));
        beam(10.0, &[&[0.0, 5.0]], points.collect()).technique()
    }

    #[test]
    fn techniques_are_told_by_what_moves_with_the_beam_on() {
        assert_eq!(
            technique(&[(0.0, 0.0, 5.0), (0.0, 1.0, 5.0)]),
            Technique::Static
        );
        assert_eq!(
            technique(&[(0.0, 0.0, 5.0), (0.0, 1.0, 9.0)]),
            Technique::SlidingWindow
        );
        assert_eq!(
            technique(&[
                (0.0, 0.0, 5.0),
                (0.0, 1.0, 5.0),
                (0.0, 1.0, 9.0),
                (0.0, 2.0, 9.0)
            ]),
            Technique::StepAndShoot
        );
        assert_eq!(
            technique(&[(0.0, 0.0, 5.0), (2.0, 1.0, 7.0), (6.0, 3.0, 9.0)]),
            Technique::ConformalArc
        );
        assert_eq!(
            technique(&[(0.0, 0.0, 5.0), (2.0, 2.0, 7.0), (6.0, 3.0, 9.0)]),
            Technique::Vmat
        );
    }

    #[test]
    fn an_arc_of_two_points_follows_its_rotation_direction() {
        let mut arc = rectangle();
        arc.control_points[0].gantry_deg = 181.0;
        arc.control_points[1].gantry_deg = 179.0;
        for (rotation, expected) in [
            (Rotation::Clockwise, 358.0),
            (Rotation::CounterClockwise, 2.0),
            (Rotation::None, 2.0),
        ] {
            arc.control_points[0].rotation = rotation;
            assert_eq!(arc.gantry_steps_deg(), [expected]);
        }
    }
}
