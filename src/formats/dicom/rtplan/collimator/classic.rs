//! The Beam Limiting Device Sequence and its positions, in which a device is known by its type.

use dicom_dictionary_std::tags;

use super::{Collimator, Device, MAX_DEVICES, layout};
use crate::domain::plan::{Axis, ControlPoint};
use crate::formats::dicom::dataset::Item;
use crate::formats::dicom::rtplan::beam::{Error, quoted};
use crate::formats::dicom::rtplan::items_up_to;

pub fn is_jaw_pair(device: &Item) -> bool {
    jaw_axis(device.bytes(tags::RT_BEAM_LIMITING_DEVICE_TYPE)).is_some()
}

/// X and ASYMX are the same jaws, and a plan may use both names.
fn jaw_axis(device_type: &[u8]) -> Option<Axis> {
    let is = |name: &str| device_type.eq_ignore_ascii_case(name.as_bytes());
    if is("X") || is("ASYMX") {
        Some(Axis::X)
    } else if is("Y") || is("ASYMY") {
        Some(Axis::Y)
    } else {
        None
    }
}

pub fn declare_devices(collimator: &mut Collimator, beam: &Item) -> Result<(), Error> {
    for item in items_up_to(
        beam,
        tags::BEAM_LIMITING_DEVICE_SEQUENCE,
        "the number of collimators",
        MAX_DEVICES,
    )? {
        let name = quoted(&item.code(tags::RT_BEAM_LIMITING_DEVICE_TYPE));
        if let Some(axis) = jaw_axis(name.as_bytes()) {
            collimator.devices.push(Device {
                name,
                index: None,
                axis,
                layer: None,
            });
            continue;
        }
        let axis = if name.starts_with("MLCX") {
            Axis::X
        } else if name.starts_with("MLCY") {
            Axis::Y
        } else {
            return Err(layout(format!("the device type {name:?} is unknown")));
        };
        if collimator.devices.iter().any(|other| other.name == name) {
            return Err(layout(format!("two devices are both called {name}")));
        }
        let mut boundaries_mm = Vec::new();
        item.numbers_into(tags::LEAF_POSITION_BOUNDARIES, &mut boundaries_mm)?;
        let layer = collimator.add_layer(
            &name,
            boundaries_mm,
            item.integer(tags::NUMBER_OF_LEAF_JAW_PAIRS)?,
        )?;
        collimator.devices.push(Device {
            name,
            index: None,
            axis,
            layer: Some(layer),
        });
    }
    Ok(())
}

pub fn move_devices(
    collimator: &mut Collimator,
    point: &mut ControlPoint,
    item: &Item,
    control_point: usize,
) -> Result<(), Error> {
    for position in item.items(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE) {
        let position = position?;
        position.numbers_into(tags::LEAF_JAW_POSITIONS, &mut collimator.positions_mm)?;
        if collimator.positions_mm.is_empty() {
            continue;
        }
        let device_type = position.bytes(tags::RT_BEAM_LIMITING_DEVICE_TYPE);
        let jaws = jaw_axis(device_type);
        let declared = collimator.devices.iter().find(|device| match jaws {
            Some(axis) => device.layer.is_none() && device.axis == axis,
            None => device.name.as_bytes().eq_ignore_ascii_case(device_type),
        });
        match declared {
            Some(device) => collimator.place(device, point, control_point)?,
            None if jaws.is_some() => collimator.has_undeclared_jaw = true,
            None => {
                let name = quoted(&String::from_utf8_lossy(device_type));
                return Err(layout(format!(
                    "it moves {name:?}, which it does not declare"
                )));
            }
        }
    }
    Ok(())
}
