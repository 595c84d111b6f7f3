//! A whole plan: its fraction groups, and the beams that were left out of them.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::beam::Beam;
use super::setup::{PlanSetup, SetupTrait, count_places, motion_traits};

/// The planning system that simulated plans name, and by which they are told from real ones.
pub const SIMULATOR: &str = "psqa simulator";

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub planning_system: PlanningSystem,
    pub groups: Vec<FractionGroup>,
    pub omitted: Vec<OmittedBeam>,
    pub setup: PlanSetup,
}

impl Plan {
    pub fn beams(&self) -> impl Iterator<Item = &Beam> {
        self.groups.iter().flat_map(|group| &group.beams)
    }

    pub fn is_simulated(&self) -> bool {
        self.planning_system.name == SIMULATOR
    }

    /// Everything about the plan that no metric sees, whether stated or worked out from its beams.
    pub fn setup_traits(&self) -> BTreeSet<SetupTrait> {
        let mut traits = self.setup.traits.clone();
        for beam in self.beams() {
            traits.extend(beam.setup.traits.iter().cloned());
            traits.extend(motion_traits(&beam.control_points));
        }
        traits.insert(SetupTrait::Beams(self.beams().count()));
        let isocentres = count_places(self.beams().map(|beam| &beam.setup));
        traits.insert(SetupTrait::Isocentres(isocentres));
        traits
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PlanningSystem {
    pub name: String,
    pub major_version: Option<u32>,
}

impl fmt::Display for PlanningSystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.major_version {
            Some(version) => write!(f, "{} {version}", self.name),
            None => write!(f, "{} (no version)", self.name),
        }
    }
}

/// The beams that are delivered together in one treatment session.
#[derive(Debug, Clone, PartialEq)]
pub struct FractionGroup {
    pub number: i32,
    pub dose_per_fraction_gy: Option<f64>,
    /// Treatment beams with MU, in the order of the plan's beam sequence.
    pub beams: Vec<Beam>,
}

/// A beam that might be taken for a treatment beam, but is in no metric. A lone number is the
/// Beam Number.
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

impl OmittedBeam {
    /// If so, the metrics may not describe the whole treatment, and the plan must be measured.
    pub fn may_deliver_dose(&self) -> bool {
        !matches!(self, Self::ZeroMu(_) | Self::SetupField(_))
    }
}

impl fmt::Display for OmittedBeam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroMu(number) => write!(f, "Beam {number} has 0 MU and is left out."),
            Self::SetupField(number) => write!(
                f,
                "Beam {number} is marked as treatment, \
                 but is a setup field without MU and is left out."
            ),
            Self::NoMeterset(number) => write!(
                f,
                "Beam {number} has no MU and is left out, but it may be more than a setup field."
            ),
            Self::Continuation(number) => write!(
                f,
                "Beam {number} continues an interrupted treatment and is left out."
            ),
            Self::NotImaging(number) => write!(
                f,
                "Beam {number} is not marked as treatment and is left out, \
                 but it may be more than an image."
            ),
            Self::Lost { declared, found } => write!(
                f,
                "The plan declares {declared} beams, but holds only {found}."
            ),
        }
    }
}
