//! A beam's jaws and leaf layers, in either of the two spellings of the RT Beams module.

mod classic;
mod enhanced;

use dicom_dictionary_std::tags;

use super::beam::Error;
use crate::domain::plan::{Axis, BeamFault, ControlPoint, Declined, Layer};
use crate::formats::dicom::dataset::Item;

const MAX_LEAF_PAIRS: usize = 200;
const MAX_DEVICES: usize = 8;
const MAX_POSITION_MM: f64 = 1000.0;

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    /// Devices are known by their type, such as MLCX.
    Classic,
    /// Devices are known by their index (CP-2229).
    Enhanced,
}

/// A device as the beam declares it.
struct Device {
    /// Its type in the classic spelling, and "device 2" in the enhanced one.
    name: String,
    /// Only in the enhanced spelling.
    index: Option<u16>,
    /// The direction in which its jaws or leaves travel.
    axis: Axis,
    /// Its place among the beam's layers; None for a pair of jaws.
    layer: Option<usize>,
}

pub struct Collimator {
    spelling: Spelling,
    devices: Vec<Device>,
    pub layers: Vec<Layer>,
    pub leaf_axis: Axis,
    /// The beam states its collimation in both spellings, of which only the classic one is read.
    pub is_stated_twice: bool,
    /// A control point has placed a jaw that the beam does not declare. Such a jaw does not clip.
    pub has_undeclared_jaw: bool,
    /// Reused from one control point to the next, for speed.
    positions_mm: Vec<f64>,
}

/// Whether the beam declares anything but jaws. A declaration that cannot be read may be an MLC.
pub fn may_have_mlc(beam: &Item) -> bool {
    let mut classic_devices = beam.items(tags::BEAM_LIMITING_DEVICE_SEQUENCE);
    let mut enhanced_devices = beam.items(tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_SEQUENCE);
    let has_only_jaws = classic_devices
        .all(|device| device.is_ok_and(|device| classic::is_jaw_pair(&device)))
        && enhanced_devices.all(|device| device.is_ok_and(|device| enhanced::is_jaw_pair(&device)));
    !has_only_jaws
}

impl Collimator {
    pub fn declared(beam: &Item) -> Result<Self, Error> {
        let first_point = beam
            .items(tags::CONTROL_POINT_SEQUENCE)
            .next()
            .transpose()?
            .unwrap_or_default();
        let has_enhanced = beam.has_items(tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_SEQUENCE);
        let has_classic = beam.has_items(tags::BEAM_LIMITING_DEVICE_SEQUENCE)
            && first_point.has_items(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE);
        let mut collimator = Self {
            spelling: if has_enhanced && !has_classic {
                Spelling::Enhanced
            } else {
                Spelling::Classic
            },
            devices: Vec::new(),
            layers: Vec::new(),
            leaf_axis: Axis::X,
            is_stated_twice: has_enhanced && has_classic,
            has_undeclared_jaw: false,
            positions_mm: Vec::new(),
        };
        match collimator.spelling {
            Spelling::Classic => classic::declare_devices(&mut collimator, beam)?,
            Spelling::Enhanced => enhanced::declare_devices(&mut collimator, beam)?,
        }
        collimator.leaf_axis = collimator.common_leaf_axis()?;
        Ok(collimator)
    }

    /// Moves the devices of `point` to where `item`, the control point at `index`, puts them.
    pub fn move_devices(
        &mut self,
        point: &mut ControlPoint,
        item: &Item,
        index: usize,
    ) -> Result<(), Error> {
        let has_classic = item.has_items(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE);
        let has_enhanced = item.has_items(tags::ENHANCED_RT_BEAM_LIMITING_OPENING_SEQUENCE);
        match self.spelling {
            Spelling::Classic if has_classic => classic::move_devices(self, point, item, index),
            Spelling::Enhanced if has_enhanced => enhanced::move_devices(self, point, item, index),
            // To pass over these positions would make moving leaves seem to stand still.
            _ if has_classic || has_enhanced => Err(layout(format!(
                "control point {index} mixes the classic and the enhanced sequences"
            ))),
            _ => Ok(()),
        }
    }

    /// The first control point must place every declared device.
    pub fn check_start(&self, point: &ControlPoint) -> Result<(), BeamFault> {
        for device in &self.devices {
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

    /// Returns the new layer's place.
    fn add_layer(
        &mut self,
        name: &str,
        boundaries_mm: Vec<f64>,
        declared_pairs: Option<i32>,
    ) -> Result<usize, Error> {
        check_range(&boundaries_mm)?;
        let pairs = boundaries_mm.len().saturating_sub(1);
        if pairs > MAX_LEAF_PAIRS {
            return Err(Declined::OverLimit {
                what: "the number of leaf pairs",
                limit: MAX_LEAF_PAIRS,
            }
            .into());
        }
        if pairs == 0 || declared_pairs.is_some_and(|declared| declared != pairs as i32) {
            return Err(layout(format!(
                "the leaf boundaries of {name} are missing or do not fit its number of pairs"
            )));
        }
        if !boundaries_mm.is_sorted_by(|a, b| a < b) {
            return Err(layout(format!(
                "the leaf boundaries of {name} do not increase"
            )));
        }
        self.layers.push(Layer { boundaries_mm });
        Ok(self.layers.len() - 1)
    }

    fn common_leaf_axis(&self) -> Result<Axis, Error> {
        let layers: Vec<&Device> = self
            .devices
            .iter()
            .filter(|device| device.layer.is_some())
            .collect();
        match layers.as_slice() {
            [] => Err(BeamFault::NoMlc.into()),
            [only] => Ok(only.axis),
            [first, second] if first.axis == second.axis => Ok(first.axis),
            [_, _] => Err(layout("it has both MLCX and MLCY")),
            _ => Err(layout("it has more than two layers")),
        }
    }

    fn has_jaws(&self, axis: Axis) -> bool {
        self.devices
            .iter()
            .any(|device| device.layer.is_none() && device.axis == axis)
    }

    /// Puts `device` at the positions that were last read.
    fn place(
        &self,
        device: &Device,
        point: &mut ControlPoint,
        control_point: usize,
    ) -> Result<(), BeamFault> {
        let positions_mm = self.positions_mm.as_slice();
        check_range(positions_mm)?;
        let expected = 2 * device.layer.map_or(1, |layer| self.layers[layer].pairs());
        let found = positions_mm.len();
        if found != expected {
            return Err(BeamFault::PositionCount {
                device: device.name.clone(),
                control_point,
                expected,
                found,
            });
        }
        match (device.layer, device.axis) {
            (Some(layer), _) => point.leaves_mm[layer] = positions_mm.into(),
            (None, Axis::X) => point.x_jaws_mm = Some([positions_mm[0], positions_mm[1]]),
            (None, Axis::Y) => point.y_jaws_mm = Some([positions_mm[0], positions_mm[1]]),
        }
        Ok(())
    }
}

fn layout(problem: impl Into<String>) -> Error {
    BeamFault::LeafLayout(problem.into()).into()
}

fn check_range(positions_mm: &[f64]) -> Result<(), BeamFault> {
    match positions_mm.iter().find(|mm| mm.abs() > MAX_POSITION_MM) {
        Some(&mm) => Err(BeamFault::PositionOutOfRange(mm)),
        None => Ok(()),
    }
}
