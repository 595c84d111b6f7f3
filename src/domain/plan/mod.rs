//! A photon plan as the rest of the program sees it: every omitted value resolved, nothing DICOM left.

mod declined;
mod gantry;
mod identity;
mod machine;
mod setup;
mod technique;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use declined::{BeamFault, Declined};
pub use gantry::{Rotation, SMALLEST_MOTION, shorter_turn_deg};
pub use identity::{Identity, PlanId, Reading};
pub use machine::{Machine, Profile, ProfileName};
pub use setup::{BeamSetup, NeverCleared, PlanSetup, SetupTrait};
pub use technique::{BeamKind, Technique};

/// Lengths and angles closer than this are equal.
pub const EPSILON: f64 = 1e-6;

/// The planning system that simulated plans name, and by which they are told from real ones.
pub const SIMULATOR: &str = "psqa simulator";

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub planning_system: PlanningSystem,
    pub groups: Vec<FractionGroup>,
    pub omitted: Vec<OmittedBeam>,
    pub setup: PlanSetup,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PlanningSystem {
    pub name: String,
    pub major_version: Option<u32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FractionGroup {
    pub number: i32,
    pub dose_per_fraction_gy: Option<f64>,
    /// Treatment beams with MU, in the order of the plan's beam sequence.
    pub beams: Vec<Beam>,
}

/// A beam that might be taken for a treatment beam, but is in no metric.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OmittedBeam {
    ZeroMu(i32),
    /// Marked as treatment, but named as a setup field, and with no MU, dose or MLC.
    SetupField(i32),
    /// It has no MU or dose, and may be a setup field or a treatment field whose MU were lost.
    NoMeterset(i32),
    /// It finishes an interrupted treatment, so it does deliver dose.
    Continuation(i32),
    /// Of an unknown delivery type, or with too many MU for an image.
    NotImaging(i32),
    /// A fraction group counts more beams than the file holds.
    Lost {
        declared: i32,
        found: usize,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Beam {
    pub number: i32,
    pub name: String,
    pub machine_name: String,
    pub machine_model: String,
    pub mu: f64,
    pub energy_mv: Option<f64>,
    /// Such as `FFF` or `SRS`; empty for the standard, flattened beam.
    pub fluence_mode: String,
    /// A wedge, block, compensator or applicator, none of which the metrics see.
    pub has_modifier: bool,
    pub setup: BeamSetup,
    pub leaf_axis: Axis,
    pub layers: Vec<Layer>,
    pub control_points: Vec<ControlPoint>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Axis {
    X,
    Y,
}

/// One layer of leaf pairs.
#[derive(Debug, Clone, PartialEq)]
pub struct Layer {
    pub boundaries_mm: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ControlPoint {
    pub gantry_deg: f64,
    /// The gantry's direction until the next control point.
    pub rotation: Rotation,
    /// The highest dose rate until the next control point; None if the plan leaves it to the machine.
    pub dose_rate_mu_per_min: Option<f64>,
    pub cumulative_weight: f64,
    pub x_jaws_mm: Option<[f64; 2]>,
    pub y_jaws_mm: Option<[f64; 2]>,
    /// For each layer, the negative bank and then the positive one. Unchanged positions are shared.
    pub leaves_mm: Vec<Arc<[f64]>>,
}

impl Plan {
    pub fn beams(&self) -> impl Iterator<Item = &Beam> {
        self.groups.iter().flat_map(|group| &group.beams)
    }

    pub fn is_simulated(&self) -> bool {
        self.planning_system.name == SIMULATOR
    }
}

impl std::fmt::Display for PlanningSystem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.major_version {
            Some(version) => write!(f, "{} {version}", self.name),
            None => write!(f, "{} (no version)", self.name),
        }
    }
}

impl OmittedBeam {
    /// If so, the metrics may not describe the whole treatment, and the plan must be measured.
    pub fn may_deliver_dose(&self) -> bool {
        !matches!(self, Self::ZeroMu(_) | Self::SetupField(_))
    }
}

impl std::fmt::Display for OmittedBeam {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::ZeroMu(number) => write!(f, "Beam {number} has 0 MU and is left out."),
            Self::SetupField(number) => {
                write!(
                    f,
                    "Beam {number} is marked as treatment, but is a setup field without MU and is left out."
                )
            }
            Self::NoMeterset(number) => {
                write!(
                    f,
                    "Beam {number} has no MU and is left out, but it may be more than a setup field."
                )
            }
            Self::NotImaging(number) => {
                write!(
                    f,
                    "Beam {number} is not marked as treatment and is left out, but it may be more than an image."
                )
            }
            Self::Lost { declared, found } => write!(
                f,
                "The plan declares {declared} beams, but holds only {found}."
            ),
            Self::Continuation(number) => {
                write!(
                    f,
                    "Beam {number} continues an interrupted treatment and is left out."
                )
            }
        }
    }
}

impl Layer {
    pub fn pairs(&self) -> usize {
        self.boundaries_mm.len() - 1
    }
}

impl Beam {
    /// Leaves may overlap by this much before the plan counts as wrong.
    const LEAF_OVERLAP_MM: f64 = 0.5;

    /// The rules that the metrics rely on, beyond the shapes that the reader checks.
    pub fn check(&self) -> Result<(), BeamFault> {
        let [first, .., last] = self.control_points.as_slice() else {
            return Err(BeamFault::TooFewControlPoints);
        };
        let mut steps = self.control_points.windows(2);
        if first.cumulative_weight != 0.0
            || last.cumulative_weight <= 0.0
            || steps.any(|pair| pair[1].cumulative_weight < pair[0].cumulative_weight)
        {
            return Err(BeamFault::BadMetersetWeights);
        }
        for (control_point, point) in self.control_points.iter().enumerate() {
            for leaves in &point.leaves_mm {
                let (left, right) = leaves.split_at(leaves.len() / 2);
                let crossed =
                    |(left, right): (&f64, &f64)| right - left < -Self::LEAF_OVERLAP_MM - EPSILON;
                if let Some(index) = left.iter().zip(right).position(crossed) {
                    return Err(BeamFault::CrossedLeaves {
                        control_point,
                        pair: index + 1,
                    });
                }
            }
        }
        Ok(())
    }

    /// The share of the beam's MU in each interval between control points.
    pub fn interval_shares(&self) -> Vec<f64> {
        let total = self
            .control_points
            .last()
            .map_or(1.0, |point| point.cumulative_weight);
        let share =
            |pair: &[ControlPoint]| (pair[1].cumulative_weight - pair[0].cumulative_weight) / total;
        self.control_points.windows(2).map(share).collect()
    }

    /// The jaws that close along the leaves' travel, and those that close across it.
    pub fn jaws_along_and_across(
        &self,
        point: &ControlPoint,
    ) -> (Option<[f64; 2]>, Option<[f64; 2]>) {
        match self.leaf_axis {
            Axis::X => (point.x_jaws_mm, point.y_jaws_mm),
            Axis::Y => (point.y_jaws_mm, point.x_jaws_mm),
        }
    }
}

#[cfg(test)]
pub mod examples;
