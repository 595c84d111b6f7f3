//! A beam's jaw pairs and leaf layers, and the checks that are the same for both spellings.

use crate::domain::plan::{Axis, BeamFault, ControlPoint, Layer};
use crate::formats::dicom::rtplan::attributes::Limit;
use crate::formats::dicom::rtplan::beam_error::BeamError;

pub const DEVICES: Limit = Limit {
    what: "the number of collimators",
    most: 8,
};
const LEAF_PAIRS: Limit = Limit {
    what: "the number of leaf pairs",
    most: 200,
};
const MAX_POSITION_MM: f64 = 1000.0;

/// A pair of jaws or a layer of leaves, as the beam declares it.
pub struct Device {
    /// Its type in the classic spelling, and a name such as "device 2" in the enhanced one.
    pub name: String,
    /// Only in the enhanced spelling.
    pub index: Option<u16>,
    /// The direction in which its jaws or leaves travel.
    pub axis: Axis,
    /// Its place among the beam's layers; None for a pair of jaws.
    pub layer: Option<usize>,
}

#[derive(Default)]
pub struct Devices {
    pub declared: Vec<Device>,
    pub layers: Vec<Layer>,
    /// A control point has placed a jaw that the beam does not declare. Such a jaw does not clip.
    pub has_undeclared_jaw: bool,
    /// The positions that were last read. The buffer is reused for each control point, for speed.
    pub positions_mm: Vec<f64>,
}

impl Devices {
    /// Returns the new layer's place among the layers.
    pub fn add_layer(
        &mut self,
        name: &str,
        boundaries_mm: Vec<f64>,
        declared_pairs: Option<i32>,
    ) -> Result<usize, BeamError> {
        check_range(&boundaries_mm)?;
        let pairs = boundaries_mm.len().saturating_sub(1);
        if pairs > LEAF_PAIRS.most {
            return Err(LEAF_PAIRS.exceeded().into());
        }
        if pairs == 0 || declared_pairs.is_some_and(|declared| declared != pairs as i32) {
            return Err(BeamError::layout(format!(
                "the leaf boundaries of {name} are missing or do not fit its number of pairs"
            )));
        }
        if !boundaries_mm.is_sorted_by(|lower, upper| lower < upper) {
            return Err(BeamError::layout(format!(
                "the leaf boundaries of {name} do not increase"
            )));
        }

        self.layers.push(Layer { boundaries_mm });
        Ok(self.layers.len() - 1)
    }

    /// There must be one or two layers, and their leaves must travel in the same direction.
    pub fn common_leaf_axis(&self) -> Result<Axis, BeamError> {
        let layers: Vec<&Device> = self
            .declared
            .iter()
            .filter(|device| device.layer.is_some())
            .collect();
        match layers.as_slice() {
            [] => Err(BeamFault::NoMlc.into()),
            [only] => Ok(only.axis),
            [first, second] if first.axis == second.axis => Ok(first.axis),
            [_, _] => Err(BeamError::layout("it has both MLCX and MLCY")),
            _ => Err(BeamError::layout("it has more than two layers")),
        }
    }

    pub fn jaws(&self, axis: Axis) -> Option<&Device> {
        self.declared
            .iter()
            .find(|device| device.layer.is_none() && device.axis == axis)
    }

    /// Puts `device` at the positions that were last read. `point_index` is for the message.
    pub fn place(
        &self,
        device: &Device,
        point: &mut ControlPoint,
        point_index: usize,
    ) -> Result<(), BeamFault> {
        let positions_mm = self.positions_mm.as_slice();
        check_range(positions_mm)?;

        let pairs = match device.layer {
            Some(layer) => self.layers[layer].pairs(),
            None => 1,
        };
        let expected = 2 * pairs;
        let found = positions_mm.len();
        if found != expected {
            return Err(BeamFault::PositionCount {
                device: device.name.clone(),
                control_point: point_index,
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

fn check_range(positions_mm: &[f64]) -> Result<(), BeamFault> {
    let is_too_far = |mm: &&f64| mm.abs() > MAX_POSITION_MM;
    // Counting is vectorised and searching is not, so search only if there is something to find.
    if positions_mm.iter().filter(is_too_far).count() > 0
        && let Some(&mm) = positions_mm.iter().find(is_too_far)
    {
        return Err(BeamFault::PositionOutOfRange(mm));
    }
    Ok(())
}
