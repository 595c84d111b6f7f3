//! What is worked out once for a beam, and then shared by all of its metrics.

use super::apertures::Apertures;
use super::modulation::ModulationIndices;
use super::motion::Motion;
use super::speeds::Speeds;
use crate::domain::plan::{Beam, Profile};

pub struct Derived<'a> {
    pub beam: &'a Beam,
    pub dose_per_fraction_gy: Option<f64>,
    pub apertures: Apertures,
    pub motion: Motion,
    speeds: Option<Speeds>,
    modulation_indices: Option<ModulationIndices>,
}

impl<'a> Derived<'a> {
    /// None if the beam is closed at every control point with MU.
    pub fn of(
        beam: &'a Beam,
        dose_per_fraction_gy: Option<f64>,
        profile: &Profile,
    ) -> Option<Self> {
        let apertures = Apertures::of(beam)?;
        let motion = Motion::of(beam, &apertures, profile);
        let speeds = Speeds::of(beam, &motion);
        let modulation_indices = speeds.as_ref().map(ModulationIndices::of);
        Some(Self {
            beam,
            dose_per_fraction_gy,
            apertures,
            motion,
            speeds,
            modulation_indices,
        })
    }

    /// Only for a dynamic beam with at least three timed intervals.
    pub fn speeds(&self) -> Option<&Speeds> {
        self.speeds.as_ref()
    }

    /// Only for a beam that has [`Self::speeds`].
    pub fn modulation_indices(&self) -> Option<&ModulationIndices> {
        self.modulation_indices.as_ref()
    }
}
