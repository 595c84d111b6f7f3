//! Reads the enhanced sequences of CP-2229 (PS3.3 C.36.2.2.19 and C.36.2.2.20), where a device is
//! known by its index.
//!
//! They can describe more than the classic ones. Whatever the classic ones could not express is
//! declined, never approximated.

use dicom_dictionary_std::tags;

use super::devices::{DEVICES, Device, Devices};
use crate::domain::plan::{Axis, ControlPoint, EPSILON};
use crate::formats::dicom::dataset::Item;
use crate::formats::dicom::rtplan::attributes::{Limit, first_item, items_up_to, printable};
use crate::formats::dicom::rtplan::beam_error::BeamError;

const JAW_PAIR: &str = "DCM 130330";
const LEAF_PAIRS: &str = "DCM 130331";

const LEAF_LAYOUTS: Limit = Limit {
    what: "the number of leaf layouts of one device",
    most: 1,
};

pub fn is_jaw_pair(device: &Item) -> bool {
    type_code(device) == JAW_PAIR
}

/// The coding scheme, a space, and the code. Both are empty if they cannot be read.
fn type_code(device: &Item) -> String {
    let code = first_item(device, tags::DEVICE_TYPE_CODE_SEQUENCE).unwrap_or_default();
    format!(
        "{} {}",
        printable(&code.code(tags::CODING_SCHEME_DESIGNATOR)),
        printable(&code.code(tags::CODE_VALUE))
    )
}

pub fn declared_devices(beam: &Item) -> Result<Devices, BeamError> {
    let mut devices = Devices::default();
    let sequence = tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_SEQUENCE;
    for item in items_up_to(beam, sequence, DEVICES)? {
        let Some(index) = item.unsigned_short(tags::DEVICE_INDEX)? else {
            return Err(BeamError::layout("a device has no index"));
        };
        if device_with_index(&devices.declared, Some(index)).is_some() {
            let problem = format!("two devices both have the index {index}");
            return Err(BeamError::layout(problem));
        }

        let name = format!("device {index}");
        let code = type_code(&item);
        if code != JAW_PAIR && code != LEAF_PAIRS {
            return Err(BeamError::layout(format!(
                "{name} is neither a jaw pair nor leaf pairs (type {:?})",
                code.trim()
            )));
        }

        let axis = travel_axis(&item, &name)?;
        let mut layer = None;
        if code == LEAF_PAIRS {
            layer = Some(declare_layer(&mut devices, &item, &name, axis)?);
        } else if devices.jaws(axis).is_some() {
            let problem = format!("it has two pairs of {axis:?} jaws");
            return Err(BeamError::layout(problem));
        }
        devices.declared.push(Device {
            name,
            index: Some(index),
            axis,
            layer,
        });
    }
    Ok(devices)
}

fn device_with_index(declared: &[Device], index: Option<u16>) -> Option<&Device> {
    declared.iter().find(|device| device.index == index)
}

/// Jaws and leaves travel along the device's x axis, which its orientation angle turns.
fn travel_axis(device: &Item, name: &str) -> Result<Axis, BeamError> {
    let angles_deg = device.doubles(tags::BEAM_MODIFIER_ORIENTATION_ANGLE)?;
    let [angle_deg] = angles_deg[..] else {
        let problem = format!("{name} has no orientation angle");
        return Err(BeamError::layout(problem));
    };

    if angle_deg.abs() <= EPSILON {
        Ok(Axis::X)
    } else if (angle_deg - 90.0).abs() <= EPSILON {
        Ok(Axis::Y)
    } else {
        Err(BeamError::layout(format!(
            "{name} is turned by {angle_deg}°, and only 0° and 90° are read"
        )))
    }
}

/// Returns the new layer's place among the layers.
fn declare_layer(
    devices: &mut Devices,
    device: &Item,
    name: &str,
    axis: Axis,
) -> Result<usize, BeamError> {
    let sequence = tags::PARALLEL_RT_BEAM_DELIMITER_DEVICE_SEQUENCE;
    let mut layouts = items_up_to(device, sequence, LEAF_LAYOUTS)?;
    let leaves = layouts.pop().unwrap_or_default();

    let mode = printable(&leaves.code(tags::PARALLEL_RT_BEAM_DELIMITER_OPENING_MODE));
    if !matches!(mode.as_str(), "VARIABLE" | "") {
        let problem = format!("the leaves of {name} have the opening mode {mode}");
        return Err(BeamError::layout(problem));
    }

    let mut boundaries_mm = leaves.doubles(tags::PARALLEL_RT_BEAM_DELIMITER_BOUNDARIES)?;
    if axis == Axis::Y {
        // Boundaries lie along the device's y axis. After a turn of 90°, that axis points towards
        // the collimator's -X.
        boundaries_mm = boundaries_mm.iter().rev().map(|mm| -mm).collect();
    }
    let pairs = leaves.unsigned_short(tags::NUMBER_OF_PARALLEL_RT_BEAM_DELIMITERS)?;
    devices.add_layer(name, boundaries_mm, pairs.map(i32::from))
}

pub fn move_devices(
    devices: &mut Devices,
    point: &mut ControlPoint,
    item: &Item,
    point_index: usize,
) -> Result<(), BeamError> {
    for opening in item.items(tags::ENHANCED_RT_BEAM_LIMITING_OPENING_SEQUENCE) {
        let opening = opening?;
        let index = opening.unsigned_short(tags::REFERENCED_DEVICE_INDEX)?;
        let Some(device) = device_with_index(&devices.declared, index) else {
            return Err(BeamError::layout(format!(
                "control point {point_index} moves a device that it does not declare"
            )));
        };
        check_no_offset_or_outline(&opening, &device.name, point_index)?;

        let mut positions_mm = opening.doubles(tags::PARALLEL_RT_BEAM_DELIMITER_POSITIONS)?;
        if positions_mm.is_empty() {
            continue;
        }
        if device.layer.is_some() && device.axis == Axis::Y {
            // Each bank is in the order of the boundaries, which `declare_layer` has reversed.
            let pairs = positions_mm.len() / 2;
            positions_mm[..pairs].reverse();
            positions_mm[pairs..].reverse();
        }
        devices.positions_mm = positions_mm;
        devices.place(device, point, point_index)?;
    }
    Ok(())
}

fn check_no_offset_or_outline(
    opening: &Item,
    name: &str,
    point_index: usize,
) -> Result<(), BeamError> {
    let offset_mm = opening.doubles(tags::RT_BEAM_LIMITING_DEVICE_OFFSET)?;
    if offset_mm.iter().any(|mm| mm.abs() > EPSILON) {
        let problem = format!("{name} has an offset at control point {point_index}");
        return Err(BeamError::layout(problem));
    }
    if opening.has_items(tags::RT_BEAM_DELIMITER_GEOMETRY_SEQUENCE) {
        let problem = format!("{name} has an outline at control point {point_index}");
        return Err(BeamError::layout(problem));
    }
    Ok(())
}
