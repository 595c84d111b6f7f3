//! What a plan does that no metric sees. A model speaks for each such trait only if its training plans had it.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use super::{Beam, EPSILON, Plan};

/// Isocentres closer than this are one: exports round them.
const SAME_PLACE_MM: f64 = 1.0;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetupTrait {
    Beams(usize),
    Isocentres(usize),
    CollimatorTurns,
    CouchTurns,
    TableMoves,
    GantryPitches,
    /// The beam is on while the gantry stands still, within an arc.
    GantryPauses,
    /// The gantry turns back within one beam.
    GantryReverses,
    /// The gantry moves on while the beam is off, as in an avoidance sector.
    BeamPauses,
    NotCoplanar,
    TableTilted,
    Accessory,
    Gating,
    UnnamedFluenceMode,
    HighDoseTechnique(String),
    SourceAxisDistanceMm(i32),
    /// One of the attributes behind the other traits holds no valid number.
    Unreadable,
}

/// Why a plan is measured whatever any model has seen. Such plans are still learnt from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NeverCleared {
    Rejected,
    MachineQa,
    TotalBodyIrradiation,
}

/// What a plan states beside its beams.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PlanSetup {
    pub traits: BTreeSet<SetupTrait>,
    pub never_cleared: BTreeSet<NeverCleared>,
}

/// What a beam states beside its gantry angles, apertures and MU.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BeamSetup {
    pub traits: BTreeSet<SetupTrait>,
    /// The isocentre's x, y and z, then the table's height, length and side, where they are stated.
    pub position_mm: [Option<f64>; 6],
}

impl BeamSetup {
    fn is_at_the_place_of(&self, other: &Self) -> bool {
        self.position_mm.iter().zip(&other.position_mm).all(|pair| match pair {
            (Some(here), Some(there)) => (here - there).abs() < SAME_PLACE_MM,
            _ => true,
        })
    }
}

impl Plan {
    pub fn setup_traits(&self) -> BTreeSet<SetupTrait> {
        let mut traits = self.setup.traits.clone();
        let mut isocentres: Vec<&BeamSetup> = Vec::new();
        for beam in self.beams() {
            traits.extend(beam.setup.traits.iter().cloned());
            traits.extend(pauses(beam));
            if !isocentres.iter().any(|known| known.is_at_the_place_of(&beam.setup)) {
                isocentres.push(&beam.setup);
            }
        }
        traits.insert(SetupTrait::Beams(self.beams().count()));
        traits.insert(SetupTrait::Isocentres(isocentres.len()));
        traits
    }
}

fn pauses(beam: &Beam) -> BTreeSet<SetupTrait> {
    let steps_deg = beam.gantry_steps_deg();
    let mut traits = BTreeSet::new();
    if steps_deg.iter().sum::<f64>() <= EPSILON {
        return traits;
    }
    for (step_deg, mu_share) in steps_deg.into_iter().zip(beam.interval_shares()) {
        let gantry_moves = step_deg > EPSILON;
        let beam_is_on = mu_share > 0.0;
        if beam_is_on && !gantry_moves {
            traits.insert(SetupTrait::GantryPauses);
        } else if gantry_moves && !beam_is_on {
            traits.insert(SetupTrait::BeamPauses);
        }
    }
    traits
}

/// Completes "a plan with".
impl fmt::Display for SetupTrait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Beams(1) => f.write_str("1 beam"),
            Self::Beams(count) => write!(f, "{count} beams"),
            Self::Isocentres(1) => f.write_str("1 isocentre"),
            Self::Isocentres(count) => write!(f, "{count} isocentres"),
            Self::CollimatorTurns => f.write_str("a collimator that turns during a beam"),
            Self::CouchTurns => f.write_str("a couch that turns during a beam"),
            Self::TableMoves => f.write_str("a table or isocentre that moves during a beam"),
            Self::GantryPitches => f.write_str("a pitched gantry"),
            Self::GantryPauses => f.write_str("a gantry that pauses in an arc"),
            Self::GantryReverses => f.write_str("a gantry that turns back during a beam"),
            Self::BeamPauses => f.write_str("a beam that is off for part of an arc"),
            Self::NotCoplanar => f.write_str("a couch angle other than 0°"),
            Self::TableTilted => f.write_str("a pitched or rolled table"),
            Self::Accessory => f.write_str("a tray, cone or other accessory"),
            Self::Gating => f.write_str("gating or another motion synchronisation"),
            Self::UnnamedFluenceMode => f.write_str("a fluence mode that is not standard and has no name"),
            Self::HighDoseTechnique(name) => write!(f, "the high-dose technique {name}"),
            Self::SourceAxisDistanceMm(mm) => write!(f, "a source-axis distance of {mm} mm"),
            Self::Unreadable => f.write_str("an angle or position that cannot be read"),
        }
    }
}

impl fmt::Display for NeverCleared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rejected => "The plan is marked as rejected",
            Self::MachineQa => "The plan is meant for machine QA",
            Self::TotalBodyIrradiation => "The plan is for total body irradiation",
        })
    }
}
