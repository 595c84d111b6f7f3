//! Writes a plan as Eclipse would: implicit VR, and values stated only when they change.

use dicom_dictionary_std::{tags, uids};

use crate::domain::plan::{Axis, Beam, ControlPoint, FractionGroup, Identity, Plan, Rotation};
use crate::formats::dicom::filing;
use crate::formats::dicom::object::{Attributes, EncodeError};

/// A plan keeps only the dose per fraction; any count gives that back.
const FRACTIONS: f64 = 5.0;

pub fn write(identity: &Identity, plan: &Plan) -> Result<Vec<u8>, EncodeError> {
    let date = identity
        .plan_date
        .map(|date| date.format("%Y%m%d").to_string())
        .unwrap_or_default();
    let version = plan
        .planning_system
        .major_version
        .map(|major| format!("{major}.0"))
        .unwrap_or_default();
    filing::patient_and_study(identity, &identity.study_instance_uid)
        .text(tags::MODALITY, "RTPLAN")
        .text(tags::MANUFACTURER, "psqa")
        .text(tags::MANUFACTURER_MODEL_NAME, &plan.planning_system.name)
        .text_if_any(tags::SOFTWARE_VERSIONS, &version)
        .text(tags::SERIES_INSTANCE_UID, &identity.series_instance_uid)
        .text(tags::SERIES_NUMBER, 1)
        .text(tags::RT_PLAN_LABEL, &identity.plan_label)
        .text_if_any(tags::RT_PLAN_NAME, &identity.plan_name)
        .text(tags::RT_PLAN_DATE, date)
        .empty([tags::RT_PLAN_TIME, tags::OPERATORS_NAME])
        .text(
            tags::PLAN_INTENT,
            if identity.verification {
                "VERIFICATION"
            } else {
                "RESEARCH"
            },
        )
        .text(tags::RT_PLAN_GEOMETRY, "TREATMENT_DEVICE")
        .items(
            tags::DOSE_REFERENCE_SEQUENCE,
            plan.groups.iter().map(dose_reference),
        )
        .items(
            tags::FRACTION_GROUP_SEQUENCE,
            plan.groups.iter().map(fraction_group),
        )
        .items(tags::BEAM_SEQUENCE, plan.beams().map(beam))
        .items_if_any(
            tags::REFERENCED_RT_PLAN_SEQUENCE,
            identity.verified_plans.iter().map(verified_plan).collect(),
        )
        .text(tags::APPROVAL_STATUS, "UNAPPROVED")
        .into_file(
            &identity.sop_class_uid,
            &identity.sop_instance_uid,
            uids::IMPLICIT_VR_LITTLE_ENDIAN,
        )
}

fn verified_plan(uid: &String) -> Attributes {
    Attributes::default()
        .text(tags::REFERENCED_SOP_CLASS_UID, uids::RT_PLAN_STORAGE)
        .text(tags::REFERENCED_SOP_INSTANCE_UID, uid)
        .text(tags::RT_PLAN_RELATIONSHIP, "VERIFIED_PLAN")
}

fn dose_reference(group: &FractionGroup) -> Attributes {
    Attributes::default()
        .text(tags::DOSE_REFERENCE_NUMBER, group.number)
        .text(tags::DOSE_REFERENCE_STRUCTURE_TYPE, "SITE")
        .text(tags::DOSE_REFERENCE_DESCRIPTION, "PTV")
        .text(tags::DOSE_REFERENCE_TYPE, "TARGET")
        .number(
            tags::TARGET_PRESCRIPTION_DOSE,
            group.dose_per_fraction_gy.map(|gy| gy * FRACTIONS),
        )
}

fn fraction_group(group: &FractionGroup) -> Attributes {
    let listing = |beam: &Beam| {
        Attributes::default()
            .text(tags::REFERENCED_BEAM_NUMBER, beam.number)
            .numbers(tags::BEAM_METERSET, &[beam.mu])
    };
    Attributes::default()
        .text(tags::FRACTION_GROUP_NUMBER, group.number)
        .text(tags::NUMBER_OF_FRACTIONS_PLANNED, FRACTIONS)
        .text(tags::NUMBER_OF_BEAMS, group.beams.len())
        .text(tags::NUMBER_OF_BRACHY_APPLICATION_SETUPS, 0)
        .items(
            tags::REFERENCED_BEAM_SEQUENCE,
            group.beams.iter().map(listing),
        )
        .items(
            tags::REFERENCED_DOSE_REFERENCE_SEQUENCE,
            [Attributes::default().text(tags::REFERENCED_DOSE_REFERENCE_NUMBER, group.number)],
        )
}

/// Each device's type and positions: the jaws, then the layers.
fn devices<'a>(beam: &Beam, point: &'a ControlPoint) -> Vec<(String, &'a [f64])> {
    let jaws = [("ASYMX", &point.x_jaws_mm), ("ASYMY", &point.y_jaws_mm)];
    let jaws = jaws
        .into_iter()
        .filter_map(|(name, jaws)| Some((name.to_string(), jaws.as_ref()?.as_slice())));
    let mlc = if beam.leaf_axis == Axis::X {
        "MLCX"
    } else {
        "MLCY"
    };
    let name = |index: usize| {
        if beam.layers.len() == 1 {
            mlc.to_string()
        } else {
            format!("{mlc}{}", index + 1)
        }
    };
    jaws.chain(
        point
            .leaves_mm
            .iter()
            .enumerate()
            .map(|(index, leaves)| (name(index), &leaves[..])),
    )
    .collect()
}

fn beam(beam: &Beam) -> Attributes {
    let declared = beam
        .control_points
        .first()
        .map(|first| devices(beam, first))
        .unwrap_or_default();
    let jaws = declared.len().saturating_sub(beam.layers.len());
    let declared = declared
        .into_iter()
        .enumerate()
        .map(|(index, (name, positions))| {
            let device = Attributes::default()
                .text(tags::RT_BEAM_LIMITING_DEVICE_TYPE, name)
                .text(tags::NUMBER_OF_LEAF_JAW_PAIRS, positions.len() / 2);
            match index.checked_sub(jaws) {
                Some(layer) => device.numbers(
                    tags::LEAF_POSITION_BOUNDARIES,
                    &beam.layers[layer].boundaries_mm,
                ),
                None => device,
            }
        });
    let fluence = Attributes::default()
        .text(
            tags::FLUENCE_MODE,
            if beam.fluence_mode.is_empty() {
                "STANDARD"
            } else {
                "NON_STANDARD"
            },
        )
        .text_if_any(tags::FLUENCE_MODE_ID, &beam.fluence_mode);
    [
        tags::NUMBER_OF_WEDGES,
        tags::NUMBER_OF_COMPENSATORS,
        tags::NUMBER_OF_BOLI,
        tags::NUMBER_OF_BLOCKS,
    ]
    .into_iter()
    .fold(Attributes::default(), |object, tag| object.text(tag, 0))
    .text(tags::BEAM_NUMBER, beam.number)
    .text(tags::BEAM_NAME, &beam.name)
    .text(tags::BEAM_TYPE, "DYNAMIC")
    .text(tags::RADIATION_TYPE, "PHOTON")
    .text(tags::TREATMENT_DELIVERY_TYPE, "TREATMENT")
    .text(tags::TREATMENT_MACHINE_NAME, &beam.machine_name)
    .text_if_any(tags::MANUFACTURER_MODEL_NAME, &beam.machine_model)
    .text(tags::PRIMARY_DOSIMETER_UNIT, "MU")
    .text(tags::SOURCE_AXIS_DISTANCE, 1000)
    .items(tags::PRIMARY_FLUENCE_MODE_SEQUENCE, [fluence])
    .items(tags::BEAM_LIMITING_DEVICE_SEQUENCE, declared)
    .number(
        tags::FINAL_CUMULATIVE_METERSET_WEIGHT,
        beam.control_points
            .last()
            .map(|point| point.cumulative_weight),
    )
    .text(tags::NUMBER_OF_CONTROL_POINTS, beam.control_points.len())
    .items(
        tags::CONTROL_POINT_SEQUENCE,
        (0..beam.control_points.len()).map(|index| control_point(beam, index)),
    )
}

fn control_point(beam: &Beam, index: usize) -> Attributes {
    let point = &beam.control_points[index];
    let before = index
        .checked_sub(1)
        .map(|before| devices(beam, &beam.control_points[before]))
        .unwrap_or_default();
    let moved: Vec<Attributes> = devices(beam, point)
        .into_iter()
        .filter(|device| !before.contains(device))
        .map(|(name, positions)| {
            Attributes::default()
                .text(tags::RT_BEAM_LIMITING_DEVICE_TYPE, name)
                .numbers(tags::LEAF_JAW_POSITIONS, positions)
        })
        .collect();
    let mut item = Attributes::default()
        .text(tags::CONTROL_POINT_INDEX, index)
        .numbers(tags::GANTRY_ANGLE, &[point.gantry_deg])
        .numbers(tags::CUMULATIVE_METERSET_WEIGHT, &[point.cumulative_weight]);
    if !moved.is_empty() {
        item = item.items(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE, moved);
    }
    let previous = index
        .checked_sub(1)
        .map(|before| &beam.control_points[before]);
    if previous.is_none_or(|previous| previous.rotation != point.rotation) {
        item = item.text(tags::GANTRY_ROTATION_DIRECTION, direction(point.rotation));
    }
    if previous.and_then(|previous| previous.dose_rate_mu_per_min) != point.dose_rate_mu_per_min {
        item = item.numbers(
            tags::DOSE_RATE_SET,
            &[point.dose_rate_mu_per_min.unwrap_or(0.0)],
        );
    }
    if index == 0 {
        with_start_values(item, beam)
    } else {
        item
    }
}

fn direction(rotation: Rotation) -> &'static str {
    match rotation {
        Rotation::Clockwise => "CW",
        Rotation::CounterClockwise => "CC",
        Rotation::None => "NONE",
    }
}

fn with_start_values(item: Attributes, beam: &Beam) -> Attributes {
    let fixed_axes = [
        (
            tags::BEAM_LIMITING_DEVICE_ANGLE,
            tags::BEAM_LIMITING_DEVICE_ROTATION_DIRECTION,
        ),
        (
            tags::PATIENT_SUPPORT_ANGLE,
            tags::PATIENT_SUPPORT_ROTATION_DIRECTION,
        ),
        (
            tags::TABLE_TOP_ECCENTRIC_ANGLE,
            tags::TABLE_TOP_ECCENTRIC_ROTATION_DIRECTION,
        ),
    ];
    fixed_axes
        .into_iter()
        .fold(item, |item, (angle, direction)| {
            item.text(angle, 0).text(direction, "NONE")
        })
        .number(tags::NOMINAL_BEAM_ENERGY, beam.energy_mv)
        .numbers(tags::ISOCENTER_POSITION, &[0.0; 3])
        .empty([
            tags::TABLE_TOP_VERTICAL_POSITION,
            tags::TABLE_TOP_LONGITUDINAL_POSITION,
            tags::TABLE_TOP_LATERAL_POSITION,
        ])
}
