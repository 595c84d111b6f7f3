//! Writes a plan as Eclipse would: implicit VR, and values stated only when they change.

use dicom_dictionary_std::{tags, uids};

use crate::domain::plan::{Axis, Beam, ControlPoint, FractionGroup, Identity, Plan, Rotation};
use crate::formats::dicom::filing;
use crate::formats::dicom::object::{Attributes, EncodeError};

/// A [`Plan`] has only the dose per fraction, and a file needs a total and a number of fractions.
/// Any number will do, since reading divides by it again.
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
    let intent = if identity.verification {
        "VERIFICATION"
    } else {
        "RESEARCH"
    };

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
        .text(tags::PLAN_INTENT, intent)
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

/// A pair of jaws or a layer of leaves, at one control point.
#[derive(PartialEq)]
struct Device<'a> {
    device_type: String,
    positions_mm: &'a [f64],
    /// Its place among the beam's layers; None for a pair of jaws.
    layer: Option<usize>,
}

/// The jaws, then the layers.
fn devices<'a>(beam: &Beam, point: &'a ControlPoint) -> Vec<Device<'a>> {
    let mut devices = Vec::new();
    for (device_type, jaws_mm) in [("ASYMX", &point.x_jaws_mm), ("ASYMY", &point.y_jaws_mm)] {
        if let Some(positions_mm) = jaws_mm {
            devices.push(Device {
                device_type: device_type.to_string(),
                positions_mm,
                layer: None,
            });
        }
    }
    for (layer, positions_mm) in point.leaves_mm.iter().enumerate() {
        devices.push(Device {
            device_type: mlc_type(beam, layer),
            positions_mm,
            layer: Some(layer),
        });
    }
    devices
}

/// MLCX for a single layer, and MLCX1 and MLCX2 for two.
fn mlc_type(beam: &Beam, layer: usize) -> String {
    let mlc = match beam.leaf_axis {
        Axis::X => "MLCX",
        Axis::Y => "MLCY",
    };
    if beam.layers.len() == 1 {
        mlc.to_string()
    } else {
        format!("{mlc}{}", layer + 1)
    }
}

/// Declares the devices that the first control point places.
fn declared_devices(beam: &Beam) -> Vec<Attributes> {
    let Some(first_point) = beam.control_points.first() else {
        return Vec::new();
    };
    let mut declared = Vec::new();
    for device in devices(beam, first_point) {
        let mut item = Attributes::default()
            .text(tags::RT_BEAM_LIMITING_DEVICE_TYPE, device.device_type)
            .text(
                tags::NUMBER_OF_LEAF_JAW_PAIRS,
                device.positions_mm.len() / 2,
            );
        if let Some(layer) = device.layer {
            let boundaries_mm = &beam.layers[layer].boundaries_mm;
            item = item.numbers(tags::LEAF_POSITION_BOUNDARIES, boundaries_mm);
        }
        declared.push(item);
    }
    declared
}

fn fluence_mode(beam: &Beam) -> Attributes {
    let mode = if beam.fluence_mode.is_empty() {
        "STANDARD"
    } else {
        "NON_STANDARD"
    };
    Attributes::default()
        .text(tags::FLUENCE_MODE, mode)
        .text_if_any(tags::FLUENCE_MODE_ID, &beam.fluence_mode)
}

fn beam(beam: &Beam) -> Attributes {
    let last_point = beam.control_points.last();
    let final_weight = last_point.map(|point| point.cumulative_weight);
    let control_points = (0..beam.control_points.len()).map(|index| control_point(beam, index));

    Attributes::default()
        .text(tags::NUMBER_OF_WEDGES, 0)
        .text(tags::NUMBER_OF_COMPENSATORS, 0)
        .text(tags::NUMBER_OF_BOLI, 0)
        .text(tags::NUMBER_OF_BLOCKS, 0)
        .text(tags::BEAM_NUMBER, beam.number)
        .text(tags::BEAM_NAME, &beam.name)
        .text(tags::BEAM_TYPE, "DYNAMIC")
        .text(tags::RADIATION_TYPE, "PHOTON")
        .text(tags::TREATMENT_DELIVERY_TYPE, "TREATMENT")
        .text(tags::TREATMENT_MACHINE_NAME, beam.machine_name.as_str())
        .text_if_any(tags::MANUFACTURER_MODEL_NAME, &beam.machine_model)
        .text(tags::PRIMARY_DOSIMETER_UNIT, "MU")
        .text(tags::SOURCE_AXIS_DISTANCE, 1000)
        .items(tags::PRIMARY_FLUENCE_MODE_SEQUENCE, [fluence_mode(beam)])
        .items(tags::BEAM_LIMITING_DEVICE_SEQUENCE, declared_devices(beam))
        .number(tags::FINAL_CUMULATIVE_METERSET_WEIGHT, final_weight)
        .text(tags::NUMBER_OF_CONTROL_POINTS, beam.control_points.len())
        .items(tags::CONTROL_POINT_SEQUENCE, control_points)
}

/// The positions of the devices that are not where they were at the `previous` control point.
fn moved_devices(
    beam: &Beam,
    previous: Option<&ControlPoint>,
    point: &ControlPoint,
) -> Vec<Attributes> {
    let before = match previous {
        Some(previous) => devices(beam, previous),
        None => Vec::new(),
    };
    let mut moved = Vec::new();
    for device in devices(beam, point) {
        if !before.contains(&device) {
            let position = Attributes::default()
                .text(tags::RT_BEAM_LIMITING_DEVICE_TYPE, device.device_type)
                .numbers(tags::LEAF_JAW_POSITIONS, device.positions_mm);
            moved.push(position);
        }
    }
    moved
}

fn control_point(beam: &Beam, index: usize) -> Attributes {
    let point = &beam.control_points[index];
    let previous = beam.control_points[..index].last();
    let moved = moved_devices(beam, previous, point);

    let mut item = Attributes::default()
        .text(tags::CONTROL_POINT_INDEX, index)
        .numbers(tags::GANTRY_ANGLE, &[point.gantry_deg])
        .numbers(tags::CUMULATIVE_METERSET_WEIGHT, &[point.cumulative_weight])
        .items_if_any(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE, moved);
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
        item = with_start_values(item, beam);
    }
    item
}

fn direction(rotation: Rotation) -> &'static str {
    match rotation {
        Rotation::Clockwise => "CW",
        Rotation::CounterClockwise => "CC",
        Rotation::None => "NONE",
    }
}

/// Adds what only the first control point states.
fn with_start_values(mut item: Attributes, beam: &Beam) -> Attributes {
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
    for (angle, direction) in fixed_axes {
        item = item.text(angle, 0).text(direction, "NONE");
    }
    item.number(tags::NOMINAL_BEAM_ENERGY, beam.energy_mv)
        .numbers(tags::ISOCENTER_POSITION, &[0.0; 3])
        .empty([
            tags::TABLE_TOP_VERTICAL_POSITION,
            tags::TABLE_TOP_LONGITUDINAL_POSITION,
            tags::TABLE_TOP_LATERAL_POSITION,
        ])
}
