//! Reads the attributes that no metric uses, but that decide whether a model's prediction applies
//! to a plan: couch and collimator motion, wedges, gating and the like.

use std::collections::BTreeSet;

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::attributes::printable;
use super::treatment_site;
use crate::domain::plan::{
    BeamSetup, NeverCleared, PlanSetup, SMALLEST_MOTION, SetupTrait, shorter_turn_deg,
};
use crate::formats::dicom::dataset::Item;

/// An angle that stays within this of 0° is a set-up correction.
const SMALLEST_ANGLE_DEG: f64 = 1.0;
const USUAL_SOURCE_AXIS_DISTANCE_MM: i32 = 1000;

/// An axis of the machine, other than the gantry's rotation and the collimator's leaves and jaws.
struct Axis {
    tag: Tag,
    stored_as: StoredAs,
    /// Only for an angle: the attribute that says which way it turns until the next control point.
    direction: Option<Tag>,
    /// The trait that a beam gets if this axis moves.
    if_it_moves: SetupTrait,
    /// The trait that a beam gets if this angle is not 0°.
    if_not_zero: Option<SetupTrait>,
}

enum StoredAs {
    DecimalString,
    /// Binary, with 32 bits.
    Float,
}

const fn table_position(tag: Tag) -> Axis {
    Axis {
        tag,
        stored_as: StoredAs::DecimalString,
        direction: None,
        if_it_moves: SetupTrait::TableMoves,
        if_not_zero: None,
    }
}

/// The table's three positions come first, because [`Axes::into_setup`] takes them by place.
static AXES: [Axis; 9] = [
    table_position(tags::TABLE_TOP_VERTICAL_POSITION),
    table_position(tags::TABLE_TOP_LONGITUDINAL_POSITION),
    table_position(tags::TABLE_TOP_LATERAL_POSITION),
    Axis {
        tag: tags::BEAM_LIMITING_DEVICE_ANGLE,
        stored_as: StoredAs::DecimalString,
        direction: Some(tags::BEAM_LIMITING_DEVICE_ROTATION_DIRECTION),
        if_it_moves: SetupTrait::CollimatorTurns,
        if_not_zero: None,
    },
    Axis {
        tag: tags::PATIENT_SUPPORT_ANGLE,
        stored_as: StoredAs::DecimalString,
        direction: Some(tags::PATIENT_SUPPORT_ROTATION_DIRECTION),
        if_it_moves: SetupTrait::CouchTurns,
        if_not_zero: Some(SetupTrait::NotCoplanar),
    },
    Axis {
        tag: tags::TABLE_TOP_ECCENTRIC_ANGLE,
        stored_as: StoredAs::DecimalString,
        direction: Some(tags::TABLE_TOP_ECCENTRIC_ROTATION_DIRECTION),
        if_it_moves: SetupTrait::CouchTurns,
        if_not_zero: Some(SetupTrait::NotCoplanar),
    },
    Axis {
        tag: tags::TABLE_TOP_PITCH_ANGLE,
        stored_as: StoredAs::Float,
        direction: Some(tags::TABLE_TOP_PITCH_ROTATION_DIRECTION),
        if_it_moves: SetupTrait::TableMoves,
        if_not_zero: Some(SetupTrait::TableTilted),
    },
    Axis {
        tag: tags::TABLE_TOP_ROLL_ANGLE,
        stored_as: StoredAs::Float,
        direction: Some(tags::TABLE_TOP_ROLL_ROTATION_DIRECTION),
        if_it_moves: SetupTrait::TableMoves,
        if_not_zero: Some(SetupTrait::TableTilted),
    },
    Axis {
        tag: tags::GANTRY_PITCH_ANGLE,
        stored_as: StoredAs::Float,
        direction: Some(tags::GANTRY_PITCH_ROTATION_DIRECTION),
        if_it_moves: SetupTrait::GantryPitches,
        if_not_zero: Some(SetupTrait::GantryPitches),
    },
];

/// Follows [`AXES`] and the isocentre from one control point to the next, and notes what moves.
#[derive(Default)]
pub struct Axes {
    /// What the first control point gave each of [`AXES`].
    starts: [Option<f64>; 9],
    is_past_first_point: bool,
    isocentre_mm: Vec<f64>,
    traits: BTreeSet<SetupTrait>,
}

impl Axes {
    pub fn follow(&mut self, control_point: &Item) {
        // Most control points state none of these attributes. So it is quicker to go once through
        // what they do state than to look each attribute up.
        for element in control_point.elements() {
            if element.value.is_empty() {
                continue;
            }
            if element.tag == tags::ISOCENTER_POSITION {
                self.follow_isocentre(control_point);
            } else if let Some(index) = AXES.iter().position(|axis| axis.tag == element.tag) {
                self.follow_axis(index, control_point);
            } else if let Some(axis) = AXES.iter().find(|axis| axis.direction == Some(element.tag))
            {
                // A full turn ends at the angle where it began, and shows only in its direction.
                if !matches!(control_point.code(element.tag).as_str(), "" | "NONE") {
                    self.traits.insert(axis.if_it_moves.clone());
                }
            }
        }
        self.is_past_first_point = true;
    }

    fn follow_axis(&mut self, index: usize, control_point: &Item) {
        let axis = &AXES[index];
        let stated = match axis.stored_as {
            StoredAs::Float => control_point.float(axis.tag),
            StoredAs::DecimalString => control_point.number(axis.tag),
        };
        let value = match stated {
            Ok(Some(value)) => value,
            Ok(None) => return,
            Err(_) => {
                self.traits.insert(SetupTrait::Unreadable);
                return;
            }
        };

        if !self.is_past_first_point {
            self.starts[index] = Some(value);
        }

        // If the first control point leaves a table position empty, later ones are relative to it
        // (PS3.3 C.8.8.14.6).
        let start = self.starts[index].unwrap_or(0.0);
        let travel = if axis.direction.is_some() {
            shorter_turn_deg(start, value)
        } else {
            value - start
        };
        if travel.abs() > SMALLEST_MOTION {
            self.traits.insert(axis.if_it_moves.clone());
        }

        if let Some(if_not_zero) = &axis.if_not_zero
            && shorter_turn_deg(0.0, value).abs() > SMALLEST_ANGLE_DEG
        {
            self.traits.insert(if_not_zero.clone());
        }
    }

    fn follow_isocentre(&mut self, control_point: &Item) {
        let mut position_mm = Vec::new();
        let is_read = control_point
            .numbers_into(tags::ISOCENTER_POSITION, &mut position_mm)
            .is_ok();
        if !is_read || !matches!(position_mm.len(), 0 | 3) {
            self.traits.insert(SetupTrait::Unreadable);
        } else if self.isocentre_mm.is_empty() {
            self.isocentre_mm = position_mm;
        } else if has_moved(&self.isocentre_mm, &position_mm) {
            self.traits.insert(SetupTrait::TableMoves);
        }
    }

    /// Adds what the beam states outside its control points.
    pub fn into_setup(self, beam: &Item) -> BeamSetup {
        let mut traits = self.traits;
        traits.extend(modifiers(beam));
        traits.extend(techniques(beam));
        traits.extend(unusual_source_axis_distance(beam));
        if has_accessory(beam) {
            traits.insert(SetupTrait::Accessory);
        }

        let [x, y, z] = [0, 1, 2].map(|index| self.isocentre_mm.get(index).copied());
        let [vertical, longitudinal, lateral, ..] = self.starts;
        BeamSetup {
            traits,
            position_mm: [x, y, z, vertical, longitudinal, lateral],
        }
    }
}

fn has_moved(start_mm: &[f64], now_mm: &[f64]) -> bool {
    let mut coordinates = start_mm.iter().zip(now_mm);
    coordinates.any(|(start, now)| (now - start).abs() > SMALLEST_MOTION)
}

/// The beam's technique codes, a fluence mode without a name, and a high-dose technique.
fn techniques(beam: &Item) -> Vec<SetupTrait> {
    let mut traits = Vec::new();
    let codes = beam.items(tags::RT_TREATMENT_TECHNIQUE_CODE_SEQUENCE);
    for code in codes.flatten() {
        let value = printable(&code.code(tags::CODE_VALUE));
        traits.push(SetupTrait::TechniqueCode(value));
    }

    let modes = beam.items(tags::PRIMARY_FLUENCE_MODE_SEQUENCE);
    if modes.flatten().any(|mode| is_unnamed_mode(&mode)) {
        traits.push(SetupTrait::UnnamedFluenceMode);
    }

    // TBI is left to `of_plan`, which marks the whole plan as never cleared.
    let technique = printable(&beam.code(tags::HIGH_DOSE_TECHNIQUE_TYPE));
    if !matches!(technique.as_str(), "" | "NORMAL" | "TBI") {
        traits.push(SetupTrait::HighDoseTechnique(technique));
    }
    traits
}

fn unusual_source_axis_distance(beam: &Item) -> Option<SetupTrait> {
    let Ok(stated_mm) = beam.number(tags::SOURCE_AXIS_DISTANCE) else {
        return Some(SetupTrait::Unreadable);
    };
    match stated_mm?.round() as i32 {
        USUAL_SOURCE_AXIS_DISTANCE_MM => None,
        distance_mm => Some(SetupTrait::SourceAxisDistanceMm(distance_mm)),
    }
}

/// A trait for each modifier. The beam's kind says only that it has some modifier, and a model that
/// was trained on wedged fields does not apply to cones.
fn modifiers(beam: &Item) -> Vec<SetupTrait> {
    let mut traits = Vec::new();
    for wedge in beam.items(tags::WEDGE_SEQUENCE).flatten() {
        traits.push(SetupTrait::Wedge(printable(&wedge.code(tags::WEDGE_TYPE))));
    }
    for (sequence, modifier) in [
        (tags::BLOCK_SEQUENCE, SetupTrait::Block),
        (tags::COMPENSATOR_SEQUENCE, SetupTrait::Compensator),
        (tags::APPLICATOR_SEQUENCE, SetupTrait::Applicator),
    ] {
        if beam.has_items(sequence) {
            traits.push(modifier);
        }
    }
    traits
}

/// A modifier that the beam counts but does not describe is an accessory of unknown kind.
fn has_accessory(beam: &Item) -> bool {
    let counted = [
        (tags::NUMBER_OF_WEDGES, tags::WEDGE_SEQUENCE),
        (tags::NUMBER_OF_BLOCKS, tags::BLOCK_SEQUENCE),
        (tags::NUMBER_OF_COMPENSATORS, tags::COMPENSATOR_SEQUENCE),
    ];
    for (count, sequence) in counted {
        let may_have_some = !matches!(beam.integer(count), Ok(None | Some(0)));
        if may_have_some && !beam.has_items(sequence) {
            return true;
        }
    }
    beam.has_items(tags::GENERAL_ACCESSORY_SEQUENCE)
}

fn is_unnamed_mode(mode: &Item) -> bool {
    !matches!(mode.code(tags::FLUENCE_MODE).as_str(), "STANDARD" | "")
        && mode.bytes(tags::FLUENCE_MODE_ID).is_empty()
}

/// What the plan states outside its beams, and whether it is of a kind that is never cleared.
pub fn of_plan(top: &Item) -> PlanSetup {
    let mut setup = PlanSetup {
        treatment_site: treatment_site::read(top),
        ..PlanSetup::default()
    };
    if top.code(tags::APPROVAL_STATUS) == "REJECTED" {
        setup.never_cleared.insert(NeverCleared::Rejected);
    }
    if top.code(tags::PLAN_INTENT) == "MACHINE_QA" {
        setup.never_cleared.insert(NeverCleared::MachineQa);
    }
    let mut beams = top.items(tags::BEAM_SEQUENCE).flatten();
    if beams.any(|beam| beam.code(tags::HIGH_DOSE_TECHNIQUE_TYPE) == "TBI") {
        setup
            .never_cleared
            .insert(NeverCleared::TotalBodyIrradiation);
    }

    for patient_setup in top.items(tags::PATIENT_SETUP_SEQUENCE) {
        match patient_setup {
            Ok(patient_setup) => add_patient_setup(&mut setup, &patient_setup),
            Err(_) => {
                setup.traits.insert(SetupTrait::Unreadable);
            }
        }
    }
    setup
}

fn add_patient_setup(setup: &mut PlanSetup, patient_setup: &Item) {
    let technique = printable(&patient_setup.code(tags::SETUP_TECHNIQUE));
    if technique == "TBI" {
        setup
            .never_cleared
            .insert(NeverCleared::TotalBodyIrradiation);
    } else if !matches!(technique.as_str(), "ISOCENTRIC" | "") {
        setup.traits.insert(SetupTrait::SetupTechnique(technique));
    }

    for motion in patient_setup.items(tags::MOTION_SYNCHRONIZATION_SEQUENCE) {
        let may_be_gated = match motion {
            Ok(motion) => motion.code(tags::RESPIRATORY_MOTION_COMPENSATION_TECHNIQUE) != "NONE",
            Err(_) => true,
        };
        if may_be_gated {
            setup.traits.insert(SetupTrait::Gating);
        }
    }
}
