//! Reads the Beam Limiting Device Sequence and its positions, where a device is known by its type.

use dicom_dictionary_std::tags;

use super::devices::{DEVICES, Device, Devices};
use crate::domain::plan::{Axis, ControlPoint};
use crate::formats::dicom::dataset::Item;
use crate::formats::dicom::rtplan::attributes::{items_up_to, printable};
use crate::formats::dicom::rtplan::beam_error::BeamError;

pub fn is_jaw_pair(device: &Item) -> bool {
    jaw_axis(device.bytes(tags::RT_BEAM_LIMITING_DEVICE_TYPE)).is_some()
}

/// None if this is no type of jaws. X and ASYMX are the same jaws, and a plan may use both names.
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

fn leaf_axis(name: &str) -> Result<Axis, BeamError> {
    if name.starts_with("MLCX") {
        Ok(Axis::X)
    } else if name.starts_with("MLCY") {
        Ok(Axis::Y)
    } else {
        let problem = format!("the device type {name:?} is unknown");
        Err(BeamError::layout(problem))
    }
}

pub fn declared_devices(beam: &Item) -> Result<Devices, BeamError> {
    let mut devices = Devices::default();
    for item in items_up_to(beam, tags::BEAM_LIMITING_DEVICE_SEQUENCE, DEVICES)? {
        let name = printable(&item.code(tags::RT_BEAM_LIMITING_DEVICE_TYPE));
        if let Some(axis) = jaw_axis(name.as_bytes()) {
            devices.declared.push(Device {
                name,
                index: None,
                axis,
                layer: None,
            });
            continue;
        }

        let axis = leaf_axis(&name)?;
        if devices.declared.iter().any(|other| other.name == name) {
            let problem = format!("two devices are both called {name}");
            return Err(BeamError::layout(problem));
        }

        let mut boundaries_mm = Vec::new();
        item.numbers_into(tags::LEAF_POSITION_BOUNDARIES, &mut boundaries_mm)?;
        let declared_pairs = item.integer(tags::NUMBER_OF_LEAF_JAW_PAIRS)?;
        let layer = devices.add_layer(&name, boundaries_mm, declared_pairs)?;
        devices.declared.push(Device {
            name,
            index: None,
            axis,
            layer: Some(layer),
        });
    }
    Ok(devices)
}

pub fn move_devices(
    devices: &mut Devices,
    point: &mut ControlPoint,
    item: &Item,
    point_index: usize,
) -> Result<(), BeamError> {
    for position in item.items(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE) {
        let position = position?;
        position.numbers_into(tags::LEAF_JAW_POSITIONS, &mut devices.positions_mm)?;
        if devices.positions_mm.is_empty() {
            continue;
        }

        let device_type = position.bytes(tags::RT_BEAM_LIMITING_DEVICE_TYPE);
        if let Some(axis) = jaw_axis(device_type) {
            match devices.jaws(axis) {
                Some(jaws) => devices.place(jaws, point, point_index)?,
                None => devices.has_undeclared_jaw = true,
            }
        } else {
            let leaves = device_of_type(devices, device_type)?;
            devices.place(leaves, point, point_index)?;
        }
    }
    Ok(())
}

fn device_of_type<'a>(devices: &'a Devices, device_type: &[u8]) -> Result<&'a Device, BeamError> {
    for device in &devices.declared {
        if device.name.as_bytes().eq_ignore_ascii_case(device_type) {
            return Ok(device);
        }
    }
    let name = printable(&String::from_utf8_lossy(device_type));
    let problem = format!("it moves {name:?}, which it does not declare");
    Err(BeamError::layout(problem))
}
