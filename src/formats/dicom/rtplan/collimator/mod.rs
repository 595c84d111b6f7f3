//! Reads a beam's jaws and leaf layers.
//!
//! The RT Beams module has two ways to state them, called spellings here: `classic` and `enhanced`.
//! This file chooses between them. Both fill in the same [`Devices`].

mod classic;
mod devices;
mod enhanced;

use dicom_dictionary_std::tags;

use super::attributes::first_item;
use super::beam_error::BeamError;
use crate::domain::plan::{Axis, BeamFault, ControlPoint, Layer};
use crate::formats::dicom::dataset::Item;
use devices::Devices;

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    /// Devices are known by their type, such as MLCX.
    Classic,
    /// Devices are known by their index (CP-2229).
    Enhanced,
}

pub struct Collimator {
    spelling: Spelling,
    devices: Devices,
    pub leaf_axis: Axis,
    /// The beam states its collimation in both spellings, of which only the classic one is read.
    pub is_stated_twice: bool,
}

/// Whether the beam declares anything but jaws. A declaration that cannot be read may be an MLC.
pub fn may_have_mlc(beam: &Item) -> bool {
    for device in beam.items(tags::BEAM_LIMITING_DEVICE_SEQUENCE) {
        if !device.is_ok_and(|device| classic::is_jaw_pair(&device)) {
            return true;
        }
    }
    for device in beam.items(tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_SEQUENCE) {
        if !device.is_ok_and(|device| enhanced::is_jaw_pair(&device)) {
            return true;
        }
    }
    false
}

impl Collimator {
    /// The devices that the beam declares, before any control point has placed them.
    pub fn declared(beam: &Item) -> Result<Self, BeamError> {
        let first_point = first_item(beam, tags::CONTROL_POINT_SEQUENCE)?;
        let has_enhanced = beam.has_items(tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_SEQUENCE);
        let has_classic = beam.has_items(tags::BEAM_LIMITING_DEVICE_SEQUENCE)
            && first_point.has_items(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE);
        let spelling = if has_enhanced && !has_classic {
            Spelling::Enhanced
        } else {
            Spelling::Classic
        };

        let devices = match spelling {
            Spelling::Classic => classic::declared_devices(beam)?,
            Spelling::Enhanced => enhanced::declared_devices(beam)?,
        };
        Ok(Self {
            spelling,
            leaf_axis: devices.common_leaf_axis()?,
            devices,
            is_stated_twice: has_enhanced && has_classic,
        })
    }

    /// Moves the devices of `point` to where `item`, the control point at `index`, puts them.
    pub fn move_devices(
        &mut self,
        point: &mut ControlPoint,
        item: &Item,
        index: usize,
    ) -> Result<(), BeamError> {
        let has_classic = item.has_items(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE);
        let has_enhanced = item.has_items(tags::ENHANCED_RT_BEAM_LIMITING_OPENING_SEQUENCE);
        let devices = &mut self.devices;
        match self.spelling {
            Spelling::Classic if has_classic => classic::move_devices(devices, point, item, index),
            Spelling::Enhanced if has_enhanced => {
                enhanced::move_devices(devices, point, item, index)
            }
            // The positions are only in the other spelling. If we skipped them, moving leaves would
            // seem to stand still.
            _ if has_classic || has_enhanced => Err(BeamError::layout(format!(
                "control point {index} mixes the classic and the enhanced sequences"
            ))),
            _ => Ok(()),
        }
    }

    /// The first control point must place every declared device.
    pub fn check_start(&self, point: &ControlPoint) -> Result<(), BeamFault> {
        for device in &self.devices.declared {
            let missing = match (device.layer, device.axis) {
                (None, Axis::X) if point.x_jaws_mm.is_none() => "the X jaws".to_string(),
                (None, Axis::Y) if point.y_jaws_mm.is_none() => "the Y jaws".to_string(),
                (Some(layer), _) if point.leaves_mm[layer].is_empty() => {
                    format!("the leaves of {}", device.name)
                }
                _ => continue,
            };
            return Err(BeamFault::NoStartValue(missing));
        }
        Ok(())
    }

    pub fn has_undeclared_jaw(&self) -> bool {
        self.devices.has_undeclared_jaw
    }

    pub fn layer_count(&self) -> usize {
        self.devices.layers.len()
    }

    pub fn into_layers(self) -> Vec<Layer> {
        self.devices.layers
    }
}
