//! The enhanced sequences of CP-2229 (PS3.3 C.36.2.2.19 and C.36.2.2.20), in which a device is known by its index.
//!
//! They can describe more than the classic ones. What has no classic equal is declined, never approximated.

use dicom_dictionary_std::tags;

use super::{Collimator, Device, MAX_DEVICES, layout};
use crate::domain::plan::{Axis, ControlPoint, EPSILON};
use crate::formats::dicom::dataset::Item;
use crate::formats::dicom::rtplan::beam::{Error, quoted};
use crate::formats::dicom::rtplan::items_up_to;

const JAW_PAIR: &str = "DCM 130330";
const LEAF_PAIRS: &str = "DCM 130331";

pub fn is_jaw_pair(device: &Item) -> bool {
    type_code(device) == JAW_PAIR
}

fn type_code(device: &Item) -> String {
    let code = device
        .items(tags::DEVICE_TYPE_CODE_SEQUENCE)
        .flatten()
        .next()
        .unwrap_or_default();
    format!(
        "{} {}",
        quoted(&code.code(tags::CODING_SCHEME_DESIGNATOR)),
        quoted(&code.code(tags::CODE_VALUE))
    )
}

pub fn declare_devices(collimator: &mut Collimator, beam: &Item) -> Result<(), Error> {
    let sequence = tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_SEQUENCE;
    for item in items_up_to(beam, sequence, "the number of collimators", MAX_DEVICES)? {
        let index = item
            .unsigned_short(tags::DEVICE_INDEX)?
            .ok_or_else(|| layout("a device has no index"))?;
        if collimator
            .devices
            .iter()
            .any(|other| other.index == Some(index))
        {
            return Err(layout(format!("two devices both have the index {index}")));
        }
        let name = format!("device {index}");
        let code = type_code(&item);
        if code != JAW_PAIR && code != LEAF_PAIRS {
            return Err(layout(format!(
                "{name} is neither a jaw pair nor leaf pairs (type {:?})",
                code.trim()
            )));
        }
        let axis = travel_axis(&item, &name)?;
        let layer = if code == LEAF_PAIRS {
            Some(declare_layer(collimator, &item, &name, axis)?)
        } else {
            None
        };
        if layer.is_none() && collimator.has_jaws(axis) {
            return Err(layout(format!("it has two pairs of {axis:?} jaws")));
        }
        collimator.devices.push(Device {
            name,
            index: Some(index),
            axis,
            layer,
        });
    }
    Ok(())
}

/// Jaws and leaves travel along the device's own x axis, which its orientation angle turns.
fn travel_axis(device: &Item, name: &str) -> Result<Axis, Error> {
    let &[angle_deg] = device
        .doubles(tags::BEAM_MODIFIER_ORIENTATION_ANGLE)?
        .as_slice()
    else {
        return Err(layout(format!("{name} has no orientation angle")));
    };
    if angle_deg.abs() <= EPSILON {
        Ok(Axis::X)
    } else if (angle_deg - 90.0).abs() <= EPSILON {
        Ok(Axis::Y)
    } else {
        Err(layout(format!(
            "{name} is turned by {angle_deg}°, and only 0° and 90° are read"
        )))
    }
}

fn declare_layer(
    collimator: &mut Collimator,
    device: &Item,
    name: &str,
    axis: Axis,
) -> Result<usize, Error> {
    let sequence = tags::PARALLEL_RT_BEAM_DELIMITER_DEVICE_SEQUENCE;
    let leaves = items_up_to(
        device,
        sequence,
        "the number of leaf layouts of one device",
        1,
    )?
    .pop()
    .unwrap_or_default();
    let mode = quoted(&leaves.code(tags::PARALLEL_RT_BEAM_DELIMITER_OPENING_MODE));
    if !matches!(mode.as_str(), "VARIABLE" | "") {
        return Err(layout(format!(
            "the leaves of {name} have the opening mode {mode}"
        )));
    }
    let mut boundaries_mm = leaves.doubles(tags::PARALLEL_RT_BEAM_DELIMITER_BOUNDARIES)?;
    if axis == Axis::Y {
        // Boundaries lie along the device's own y axis, which a turn of 90° points towards the collimator's -X.
        boundaries_mm = boundaries_mm.iter().rev().map(|mm| -mm).collect();
    }
    let pairs = leaves.unsigned_short(tags::NUMBER_OF_PARALLEL_RT_BEAM_DELIMITERS)?;
    collimator.add_layer(name, boundaries_mm, pairs.map(i32::from))
}

pub fn move_devices(
    collimator: &mut Collimator,
    point: &mut ControlPoint,
    item: &Item,
    control_point: usize,
) -> Result<(), Error> {
    for opening in item.items(tags::ENHANCED_RT_BEAM_LIMITING_OPENING_SEQUENCE) {
        let opening = opening?;
        let index = opening.unsigned_short(tags::REFERENCED_DEVICE_INDEX)?;
        let Some(device) = collimator
            .devices
            .iter()
            .find(|device| device.index == index)
        else {
            return Err(layout(format!(
                "control point {control_point} moves a device that it does not declare"
            )));
        };
        if opening
            .doubles(tags::RT_BEAM_LIMITING_DEVICE_OFFSET)?
            .iter()
            .any(|mm| mm.abs() > EPSILON)
        {
            return Err(layout(format!(
                "{} has an offset at control point {control_point}",
                device.name
            )));
        }
        if opening.has_items(tags::RT_BEAM_DELIMITER_GEOMETRY_SEQUENCE) {
            return Err(layout(format!(
                "{} has an outline at control point {control_point}",
                device.name
            )));
        }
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
        collimator.positions_mm = positions_mm;
        collimator.place(device, point, control_point)?;
    }
    Ok(())
}
