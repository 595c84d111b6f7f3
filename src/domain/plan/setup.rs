//! What a plan does that no metric sees.
//!
//! A model predicts for a plan with such a trait only if its training plans had that trait too.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::control_point::{ControlPoint, Rotation, SMALLEST_MOTION};
use super::gantry;
use crate::domain::names::TreatmentSite;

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
    /// Both the classic and the enhanced sequences state jaws and leaves. Only the classic is read.
    CollimationStatedTwice,
    /// With its Wedge Type, such as DYNAMIC.
    Wedge(String),
    Block,
    Compensator,
    Applicator,
    /// Any Setup Technique but ISOCENTRIC.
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
    pub treatment_site: Option<TreatmentSite>,
}

/// What a beam states beside its gantry angles, apertures and MU.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BeamSetup {
    pub traits: BTreeSet<SetupTrait>,
    /// The isocentre's x, y and z, then the table's height, length and side. None if not stated.
    pub position_mm: [Option<f64>; 6],
}

/// How many places these beams are at. A coordinate that a beam leaves unstated may be any.
pub(super) fn count_places<'a>(setups: impl Iterator<Item = &'a BeamSetup>) -> usize {
    let mut places: Vec<[Option<f64>; 6]> = Vec::new();
    for setup in setups {
        let position = setup.position_mm;
        let Some(place) = places
            .iter_mut()
            .find(|place| may_be_same_place(place, &position))
        else {
            places.push(position);
            continue;
        };
        // The place takes on what this beam states. Otherwise a first beam that states nothing
        // would pass for every place.
        for (known, stated) in place.iter_mut().zip(position) {
            *known = known.or(stated);
        }
    }
    places.len()
}

fn may_be_same_place(a: &[Option<f64>; 6], b: &[Option<f64>; 6]) -> bool {
    a.iter().zip(b).all(|pair| match pair {
        (Some(here), Some(there)) => (here - there).abs() < SAME_PLACE_MM,
        _ => true,
    })
}

/// The traits that show in how a beam's gantry and jaws move.
pub(super) fn motion_traits(points: &[ControlPoint]) -> BTreeSet<SetupTrait> {
    let mut traits = gantry_traits(points);
    for [from, to] in points.array_windows() {
        if from.beam_is_on_until(to) && from.jaws_move_until(to) {
            traits.insert(SetupTrait::JawsMove);
        }
    }
    traits
}

fn gantry_traits(points: &[ControlPoint]) -> BTreeSet<SetupTrait> {
    let mut traits = BTreeSet::new();
    let turns_deg = gantry::turns_deg(points);
    let travel_deg: f64 = turns_deg.iter().map(|turn| turn.abs()).sum();
    if travel_deg <= SMALLEST_MOTION {
        return traits;
    }

    let mut last_rotation = None;
    for ([from, to], turn_deg) in points.array_windows().zip(turns_deg) {
        let beam_is_on = from.beam_is_on_until(to);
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
        if rotation != from.rotation {
            traits.insert(SetupTrait::GantryDirectionUnclear);
        }
        if last_rotation.is_some_and(|last| last != rotation) {
            traits.insert(SetupTrait::GantryReverses);
        }
        last_rotation = Some(rotation);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_beam_that_states_no_position_hides_no_isocentre() {
        let at = |x_mm: Option<f64>| BeamSetup {
            position_mm: [x_mm, None, None, None, None, None],
            ..BeamSetup::default()
        };
        for (beams, places) in [
            ([None, Some(0.0), Some(50.0)], 2),
            ([Some(0.0), None, Some(50.0)], 2),
            ([None, Some(0.0), Some(0.5)], 1),
            ([None, None, None], 1),
        ] {
            assert_eq!(count_places(beams.map(at).iter()), places, "{beams:?}");
        }
    }
}
