//! The attributes of a plan that no metric uses, but that bear on whether a model may speak for it.

use std::collections::BTreeSet;

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::beam::quoted;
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
    /// Whether its value is a 32-bit float, and not a decimal string.
    is_binary: bool,
    /// Angles have the direction in which they turn until the next control point.
    direction: Option<Tag>,
    if_it_moves: SetupTrait,
    if_not_zero: Option<SetupTrait>,
}

const fn angle(
    tag: Tag,
    direction: Tag,
    if_it_moves: SetupTrait,
    if_not_zero: Option<SetupTrait>,
) -> Axis {
    Axis {
        tag,
        is_binary: false,
        direction: Some(direction),
        if_it_moves,
        if_not_zero,
    }
}

const fn tilt(
    tag: Tag,
    direction: Tag,
    if_it_moves: SetupTrait,
    if_not_zero: Option<SetupTrait>,
) -> Axis {
    Axis {
        tag,
        is_binary: true,
        direction: Some(direction),
        if_it_moves,
        if_not_zero,
    }
}

const fn table_position(tag: Tag) -> Axis {
    Axis {
        tag,
        is_binary: false,
        direction: None,
        if_it_moves: SetupTrait::TableMoves,
        if_not_zero: None,
    }
}

/// The table's three positions come first.
static AXES: [Axis; 9] = [
    table_position(tags::TABLE_TOP_VERTICAL_POSITION),
    table_position(tags::TABLE_TOP_LONGITUDINAL_POSITION),
    table_position(tags::TABLE_TOP_LATERAL_POSITION),
    angle(
        tags::BEAM_LIMITING_DEVICE_ANGLE,
        tags::BEAM_LIMITING_DEVICE_ROTATION_DIRECTION,
        SetupTrait::CollimatorTurns,
        None,
    ),
    angle(
        tags::PATIENT_SUPPORT_ANGLE,
        tags::PATIENT_SUPPORT_ROTATION_DIRECTION,
        SetupTrait::CouchTurns,
        Some(SetupTrait::NotCoplanar),
    ),
    angle(
        tags::TABLE_TOP_ECCENTRIC_ANGLE,
        tags::TABLE_TOP_ECCENTRIC_ROTATION_DIRECTION,
        SetupTrait::CouchTurns,
        Some(SetupTrait::NotCoplanar),
    ),
    tilt(
        tags::TABLE_TOP_PITCH_ANGLE,
        tags::TABLE_TOP_PITCH_ROTATION_DIRECTION,
        SetupTrait::TableMoves,
        Some(SetupTrait::TableTilted),
    ),
    tilt(
        tags::TABLE_TOP_ROLL_ANGLE,
        tags::TABLE_TOP_ROLL_ROTATION_DIRECTION,
        SetupTrait::TableMoves,
        Some(SetupTrait::TableTilted),
    ),
    tilt(
        tags::GANTRY_PITCH_ANGLE,
        tags::GANTRY_PITCH_ROTATION_DIRECTION,
        SetupTrait::GantryPitches,
        Some(SetupTrait::GantryPitches),
    ),
];

/// Follows a beam's other axes from one control point to the next.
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
        // Most control points state none of these attributes, so one pass over what is there is quickest.
        for element in control_point
            .elements()
            .iter()
            .filter(|element| !element.value.is_empty())
        {
            if element.tag == tags::ISOCENTER_POSITION {
                self.follow_isocentre(control_point);
            } else if let Some(index) = AXES.iter().position(|axis| axis.tag == element.tag) {
                self.follow_axis(index, control_point);
            } else if let Some(axis) = AXES.iter().find(|axis| axis.direction == Some(element.tag))
            {
                // A full turn ends at the angle where it began, and shows only in its direction.
                if matches!(control_point.code(element.tag).as_str(), "CW" | "CC") {
                    self.traits.insert(axis.if_it_moves.clone());
                }
            }
        }
        self.is_past_first_point = true;
    }

    fn follow_axis(&mut self, index: usize, control_point: &Item) {
        let axis = &AXES[index];
        let stated = if axis.is_binary {
            control_point.float(axis.tag)
        } else {
            control_point.number(axis.tag)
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
        // If the first control point leaves a table position empty, later ones are relative to it (PS3.3 C.8.8.14.6).
        let start = self.starts[index].unwrap_or(0.0);
        let travel = if axis.direction.is_some() {
            shorter_turn_deg(start, value)
        } else {
            value - start
        };
        if travel.abs() > SMALLEST_MOTION {
            self.traits.insert(axis.if_it_moves.clone());
        }
        if shorter_turn_deg(0.0, value).abs() > SMALLEST_ANGLE_DEG {
            self.traits.extend(axis.if_not_zero.clone());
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
        } else if self
            .isocentre_mm
            .iter()
            .zip(position_mm)
            .any(|(start, now)| (now - start).abs() > SMALLEST_MOTION)
        {
            self.traits.insert(SetupTrait::TableMoves);
        }
    }

    /// Adds what the beam states outside its control points.
    pub fn into_setup(self, beam: &Item) -> BeamSetup {
        let mut traits = self.traits;
        traits.extend(modifiers(beam));
        if has_accessory(beam) {
            traits.insert(SetupTrait::Accessory);
        }
        for code in beam
            .items(tags::RT_TREATMENT_TECHNIQUE_CODE_SEQUENCE)
            .flatten()
        {
            traits.insert(SetupTrait::TechniqueCode(quoted(
                &code.code(tags::CODE_VALUE),
            )));
        }
        if beam
            .items(tags::PRIMARY_FLUENCE_MODE_SEQUENCE)
            .flatten()
            .any(|mode| is_unnamed_mode(&mode))
        {
            traits.insert(SetupTrait::UnnamedFluenceMode);
        }
        let technique = quoted(&beam.code(tags::HIGH_DOSE_TECHNIQUE_TYPE));
        if !matches!(technique.as_str(), "" | "NORMAL" | "TBI") {
            traits.insert(SetupTrait::HighDoseTechnique(technique));
        }
        match beam
            .number(tags::SOURCE_AXIS_DISTANCE)
            .map(|stated| stated.map(|mm| mm.round() as i32))
        {
            Ok(None | Some(USUAL_SOURCE_AXIS_DISTANCE_MM)) => {}
            Ok(Some(mm)) => _ = traits.insert(SetupTrait::SourceAxisDistanceMm(mm)),
            Err(_) => _ = traits.insert(SetupTrait::Unreadable),
        }
        let [x, y, z] = [0, 1, 2].map(|index| self.isocentre_mm.get(index).copied());
        let [height, length, side, ..] = self.starts;
        BeamSetup {
            traits,
            position_mm: [x, y, z, height, length, side],
        }
    }
}

/// The beam's kind says only that it has some modifier, and a model of wedged fields cannot speak for cones.
fn modifiers(beam: &Item) -> Vec<SetupTrait> {
    let mut traits = Vec::new();
    for wedge in beam.items(tags::WEDGE_SEQUENCE).flatten() {
        traits.push(SetupTrait::Wedge(quoted(&wedge.code(tags::WEDGE_TYPE))));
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
    let is_only_counted = |(count, sequence)| {
        !matches!(beam.integer(count), Ok(None | Some(0))) && !beam.has_items(sequence)
    };
    beam.has_items(tags::GENERAL_ACCESSORY_SEQUENCE) || counted.into_iter().any(is_only_counted)
}

fn is_unnamed_mode(mode: &Item) -> bool {
    !matches!(mode.code(tags::FLUENCE_MODE).as_str(), "STANDARD" | "")
        && mode.bytes(tags::FLUENCE_MODE_ID).is_empty()
}

pub fn of_plan(top: &Item) -> PlanSetup {
    let mut setup = PlanSetup::default();
    if top.code(tags::APPROVAL_STATUS) == "REJECTED" {
        setup.never_cleared.insert(NeverCleared::Rejected);
    }
    if top.code(tags::PLAN_INTENT) == "MACHINE_QA" {
        setup.never_cleared.insert(NeverCleared::MachineQa);
    }
    if top
        .items(tags::BEAM_SEQUENCE)
        .flatten()
        .any(|beam| beam.code(tags::HIGH_DOSE_TECHNIQUE_TYPE) == "TBI")
    {
        setup
            .never_cleared
            .insert(NeverCleared::TotalBodyIrradiation);
    }
    for patient_setup in top.items(tags::PATIENT_SETUP_SEQUENCE) {
        match patient_setup {
            Ok(patient_setup) => add_patient_setup(&mut setup, &patient_setup),
            Err(_) => _ = setup.traits.insert(SetupTrait::Unreadable),
        }
    }
    setup
}

fn add_patient_setup(setup: &mut PlanSetup, patient_setup: &Item) {
    let technique = quoted(&patient_setup.code(tags::SETUP_TECHNIQUE));
    if technique == "TBI" {
        setup
            .never_cleared
            .insert(NeverCleared::TotalBodyIrradiation);
    } else if !matches!(technique.as_str(), "ISOCENTRIC" | "") {
        setup.traits.insert(SetupTrait::SetupTechnique(technique));
    }
    for motion in patient_setup.items(tags::MOTION_SYNCHRONIZATION_SEQUENCE) {
        if !motion.is_ok_and(|motion| {
            motion.code(tags::RESPIRATORY_MOTION_COMPENSATION_TECHNIQUE) == "NONE"
        }) {
            setup.traits.insert(SetupTrait::Gating);
        }
    }
}
