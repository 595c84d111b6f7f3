//! The attributes of a plan that no metric uses, but that bear on whether a model may speak for it.

use std::collections::BTreeSet;

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::beam::quoted;
use crate::{
    dicom::dataset::{Element, Encoding, Item},
    plan::{BeamSetup, NeverCleared, PlanSetup, SetupTrait},
};

/// A smaller change, in degrees or millimetres, is an export's rounding.
const SMALLEST_MOTION: f64 = 0.05;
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

const fn angle(tag: Tag, direction: Tag, if_it_moves: SetupTrait, if_not_zero: Option<SetupTrait>) -> Axis {
    Axis { tag, is_binary: false, direction: Some(direction), if_it_moves, if_not_zero }
}

const fn tilt(tag: Tag, direction: Tag, if_it_moves: SetupTrait, if_not_zero: Option<SetupTrait>) -> Axis {
    Axis { tag, is_binary: true, direction: Some(direction), if_it_moves, if_not_zero }
}

const fn table_position(tag: Tag) -> Axis {
    Axis { tag, is_binary: false, direction: None, if_it_moves: SetupTrait::TableMoves, if_not_zero: None }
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
    /// The first value that each of [`AXES`] was given.
    starts: [Option<f64>; 9],
    isocentre_mm: Vec<f64>,
    gantry_deg: Option<f64>,
    gantry_was_rising: Option<bool>,
    traits: BTreeSet<SetupTrait>,
}

impl Axes {
    pub fn follow(&mut self, control_point: &Item) {
        // Most control points state none of these attributes, so one pass over what is there is quickest.
        for element in control_point.elements().iter().filter(|element| !element.value.is_empty()) {
            if element.tag == tags::GANTRY_ANGLE {
                self.follow_gantry(control_point);
            } else if element.tag == tags::ISOCENTER_POSITION {
                self.follow_isocentre(control_point);
            } else if let Some(index) = AXES.iter().position(|axis| axis.tag == element.tag) {
                self.follow_axis(index, control_point, element);
            } else if let Some(axis) = AXES.iter().find(|axis| axis.direction == Some(element.tag)) {
                // A full turn ends at the angle where it began, and shows only in its direction.
                if matches!(control_point.code(element.tag).as_str(), "CW" | "CC") {
                    self.traits.insert(axis.if_it_moves.clone());
                }
            }
        }
    }

    fn follow_axis(&mut self, index: usize, control_point: &Item, element: &Element) {
        let axis = &AXES[index];
        let stated = if axis.is_binary { float(element).map(Some) } else { control_point.number(axis.tag).ok() };
        let value = match stated {
            Some(Some(value)) => value,
            Some(None) => return,
            None => {
                self.traits.insert(SetupTrait::Unreadable);
                return;
            }
        };
        let start = *self.starts[index].get_or_insert(value);
        let travel = if axis.direction.is_some() { turn_deg(start, value) } else { value - start };
        if travel.abs() > SMALLEST_MOTION {
            self.traits.insert(axis.if_it_moves.clone());
        }
        if turn_deg(0.0, value).abs() > SMALLEST_ANGLE_DEG {
            self.traits.extend(axis.if_not_zero.clone());
        }
    }

    fn follow_isocentre(&mut self, control_point: &Item) {
        let mut position_mm = Vec::new();
        if control_point.numbers_into(tags::ISOCENTER_POSITION, &mut position_mm).is_err() {
            self.traits.insert(SetupTrait::Unreadable);
        } else if self.isocentre_mm.is_empty() {
            self.isocentre_mm = position_mm;
        } else if self.isocentre_mm.iter().zip(position_mm).any(|(start, now)| (now - start).abs() > SMALLEST_MOTION) {
            self.traits.insert(SetupTrait::TableMoves);
        }
    }

    fn follow_gantry(&mut self, control_point: &Item) {
        let Ok(Some(angle_deg)) = control_point.number(tags::GANTRY_ANGLE) else { return };
        let Some(last_deg) = self.gantry_deg.replace(angle_deg) else { return };
        let turn = turn_deg(last_deg, angle_deg);
        if turn.abs() > SMALLEST_MOTION {
            let is_rising = turn > 0.0;
            if self.gantry_was_rising.replace(is_rising) == Some(!is_rising) {
                self.traits.insert(SetupTrait::GantryReverses);
            }
        }
    }

    /// Adds what the beam states outside its control points.
    pub fn into_setup(self, beam: &Item) -> BeamSetup {
        let mut traits = self.traits;
        if has_accessory(beam) {
            traits.insert(SetupTrait::Accessory);
        }
        if beam.items(tags::PRIMARY_FLUENCE_MODE_SEQUENCE).flatten().any(|mode| is_unnamed_mode(&mode)) {
            traits.insert(SetupTrait::UnnamedFluenceMode);
        }
        let technique = quoted(&beam.code(tags::HIGH_DOSE_TECHNIQUE_TYPE));
        if !matches!(technique.as_str(), "" | "NORMAL" | "TBI") {
            traits.insert(SetupTrait::HighDoseTechnique(technique));
        }
        match beam.number(tags::SOURCE_AXIS_DISTANCE).map(|stated| stated.map(|mm| mm.round() as i32)) {
            Ok(None | Some(USUAL_SOURCE_AXIS_DISTANCE_MM)) => {}
            Ok(Some(mm)) => _ = traits.insert(SetupTrait::SourceAxisDistanceMm(mm)),
            Err(_) => _ = traits.insert(SetupTrait::Unreadable),
        }
        let [x, y, z] = [0, 1, 2].map(|index| self.isocentre_mm.get(index).copied());
        let [height, length, side, ..] = self.starts;
        BeamSetup { traits, position_mm: [x, y, z, height, length, side] }
    }
}

/// Wedges, blocks and compensators are part of the beam's kind, unless the beam only counts them.
fn has_accessory(beam: &Item) -> bool {
    let counted = [
        (tags::NUMBER_OF_WEDGES, tags::WEDGE_SEQUENCE),
        (tags::NUMBER_OF_BLOCKS, tags::BLOCK_SEQUENCE),
        (tags::NUMBER_OF_COMPENSATORS, tags::COMPENSATOR_SEQUENCE),
    ];
    let is_only_counted =
        |(count, sequence)| !matches!(beam.integer(count), Ok(None | Some(0))) && !beam.has_items(sequence);
    beam.has_items(tags::GENERAL_ACCESSORY_SEQUENCE) || counted.into_iter().any(is_only_counted)
}

fn is_unnamed_mode(mode: &Item) -> bool {
    mode.code(tags::FLUENCE_MODE) == "NON_STANDARD" && mode.bytes(tags::FLUENCE_MODE_ID).is_empty()
}

pub fn of_plan(top: &Item) -> PlanSetup {
    let mut setup = PlanSetup::default();
    if top.code(tags::APPROVAL_STATUS) == "REJECTED" {
        setup.never_cleared.insert(NeverCleared::Rejected);
    }
    if top.code(tags::PLAN_INTENT) == "MACHINE_QA" {
        setup.never_cleared.insert(NeverCleared::MachineQa);
    }
    if top.items(tags::BEAM_SEQUENCE).flatten().any(|beam| beam.code(tags::HIGH_DOSE_TECHNIQUE_TYPE) == "TBI") {
        setup.never_cleared.insert(NeverCleared::TotalBodyIrradiation);
    }
    for patient_setup in top.items(tags::PATIENT_SETUP_SEQUENCE).flatten() {
        if patient_setup.code(tags::SETUP_TECHNIQUE) == "TBI" {
            setup.never_cleared.insert(NeverCleared::TotalBodyIrradiation);
        }
        let mut synchronisations = patient_setup.items(tags::MOTION_SYNCHRONIZATION_SEQUENCE).flatten();
        if synchronisations.any(|motion| motion.code(tags::RESPIRATORY_MOTION_COMPENSATION_TECHNIQUE) != "NONE") {
            setup.traits.insert(SetupTrait::Gating);
        }
    }
    setup
}

/// By the shorter way round, from -180° to 180°.
fn turn_deg(from_deg: f64, to_deg: f64) -> f64 {
    (to_deg - from_deg + 180.0).rem_euclid(360.0) - 180.0
}

/// None if it is not one finite number.
fn float(element: &Element) -> Option<f64> {
    let bytes = element.value.try_into().ok()?;
    let is_big_endian = element.encoding == Encoding::ExplicitBig;
    let value = if is_big_endian { f32::from_be_bytes(bytes) } else { f32::from_le_bytes(bytes) };
    value.is_finite().then_some(f64::from(value))
}
