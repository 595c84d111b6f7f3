//! What a plan does that no metric sees. A model speaks for each such trait only if its training plans had it.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Beam, ControlPoint, Plan, Rotation, SMALLEST_MOTION};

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
    /// The gantry's stated direction does not fit its angles.
    GantryDirectionUnclear,
    /// The metrics see where the jaws are, but not how fast they move.
    JawsMove,
    UndeclaredJaw,
    /// In the classic and in the enhanced sequences, of which only the first is read.
    CollimationStatedTwice,
    /// With its Wedge Type, such as DYNAMIC.
    Wedge(String),
    Block,
    Compensator,
    Applicator,
    /// Any but ISOCENTRIC.
    SetupTechnique(String),
    /// A code value in the beam's RT Treatment Technique Code Sequence.
    TechniqueCode(String),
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
        self.position_mm
            .iter()
            .zip(&other.position_mm)
            .all(|pair| match pair {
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
            traits.extend(gantry_traits(beam));
            if beam
                .control_points
                .windows(2)
                .any(|pair| jaws_move_with_beam_on(&pair[0], &pair[1]))
            {
                traits.insert(SetupTrait::JawsMove);
            }
            if !isocentres
                .iter()
                .any(|known| known.is_at_the_place_of(&beam.setup))
            {
                isocentres.push(&beam.setup);
            }
        }
        traits.insert(SetupTrait::Beams(self.beams().count()));
        traits.insert(SetupTrait::Isocentres(isocentres.len()));
        traits
    }
}

fn gantry_traits(beam: &Beam) -> BTreeSet<SetupTrait> {
    let turns_deg = beam.gantry_turns_deg();
    let mut traits = BTreeSet::new();
    if turns_deg.iter().map(|turn| turn.abs()).sum::<f64>() <= SMALLEST_MOTION {
        return traits;
    }
    let mut last_rotation = None;
    for (pair, turn_deg) in beam.control_points.windows(2).zip(turns_deg) {
        let beam_is_on = pair[1].cumulative_weight > pair[0].cumulative_weight;
        if turn_deg.abs() <= SMALLEST_MOTION {
            if beam_is_on {
                traits.insert(SetupTrait::GantryPauses);
            }
            continue;
        }
        if !beam_is_on {
            traits.insert(SetupTrait::BeamPauses);
        }
        let rotation = if turn_deg > 0.0 {
            Rotation::Clockwise
        } else {
            Rotation::CounterClockwise
        };
        if rotation != pair[0].rotation {
            traits.insert(SetupTrait::GantryDirectionUnclear);
        }
        if last_rotation.is_some_and(|last| last != rotation) {
            traits.insert(SetupTrait::GantryReverses);
        }
        last_rotation = Some(rotation);
    }
    traits
}

fn jaws_move_with_beam_on(from: &ControlPoint, to: &ControlPoint) -> bool {
    let moves = |from: Option<[f64; 2]>, to: Option<[f64; 2]>| match (from, to) {
        (Some(from), Some(to)) => from
            .iter()
            .zip(to)
            .any(|(from, to)| (to - from).abs() > SMALLEST_MOTION),
        _ => false,
    };
    let beam_is_on = to.cumulative_weight > from.cumulative_weight;
    beam_is_on && (moves(from.x_jaws_mm, to.x_jaws_mm) || moves(from.y_jaws_mm, to.y_jaws_mm))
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
            Self::Accessory => f.write_str("a tray or other accessory"),
            Self::Gating => f.write_str("gating or another motion synchronisation"),
            Self::UnnamedFluenceMode => {
                f.write_str("a fluence mode that is not standard and has no name")
            }
            Self::HighDoseTechnique(name) => write!(f, "the high-dose technique {name}"),
            Self::SourceAxisDistanceMm(mm) => write!(f, "a source-axis distance of {mm} mm"),
            Self::Unreadable => f.write_str("an angle or position that cannot be read"),
            Self::GantryDirectionUnclear => {
                f.write_str("a gantry direction that does not fit its angles")
            }
            Self::JawsMove => f.write_str("jaws that move while the beam is on"),
            Self::UndeclaredJaw => {
                f.write_str("positions for a jaw that the beam does not declare")
            }
            Self::CollimationStatedTwice => {
                f.write_str("both classic and enhanced beam limiting devices")
            }
            Self::Wedge(kind) if kind.is_empty() => f.write_str("a wedge"),
            Self::Wedge(kind) => write!(f, "a wedge of the type {kind}"),
            Self::Block => f.write_str("a block"),
            Self::Compensator => f.write_str("a compensator"),
            Self::Applicator => f.write_str("a cone or other applicator"),
            Self::SetupTechnique(name) => write!(f, "the setup technique {name}"),
            Self::TechniqueCode(code) => write!(f, "the treatment technique code {code}"),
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
