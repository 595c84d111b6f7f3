//! A photon plan as the rest of the program sees it: every omitted value resolved, no DICOM left.
//!
//! - `treatment`: the plan and its fraction groups.
//! - `beam`, `control_point`: a beam, and where the machine stands at each of its points.
//! - `gantry`, `technique`, `setup`: what is worked out from the control points.
//! - `identity`, `reading`, `declined`: whose plan it is, and what came of reading it.
//! - `machine`: linacs and their speed limits.

mod beam;
mod control_point;
mod declined;
#[cfg(test)]
pub mod examples;
mod gantry;
mod identity;
mod machine;
mod reading;
mod setup;
mod technique;
mod treatment;

pub use beam::{Axis, Beam, Jaws};
pub use control_point::{ControlPoint, EPSILON, Layer, Rotation, SMALLEST_MOTION};
pub use declined::{BeamFault, Declined};
pub use gantry::shorter_turn_deg;
pub use identity::{Identity, PlanId};
pub use machine::{Machine, Profile, ProfileName};
pub use reading::Reading;
pub use setup::{BeamSetup, NeverCleared, PlanSetup, SetupTrait};
pub use technique::{BeamKind, Technique};
pub use treatment::{FractionGroup, OmittedBeam, Plan, PlanningSystem, SIMULATOR};
