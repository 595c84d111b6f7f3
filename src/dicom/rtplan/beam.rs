//! One beam: its collimator, and its control points with every value carried forward, device by device.

use std::sync::Arc;

use dicom_dictionary_std::tags;

use super::{items_up_to, setup::Axes, text};
use crate::{
    dicom::{charset::Charset, dataset::Item},
    plan::{Axis, Beam, BeamFault, ControlPoint, Declined, Layer, Rotation},
};

const MAX_CONTROL_POINTS: usize = 20_000;
const MAX_LEAF_PAIRS: usize = 200;
const MAX_DEVICES: usize = 8;
const MAX_POSITION_MM: f64 = 1000.0;

pub fn read(item: &Item, number: i32, mu: f64, charset: Charset) -> Result<Beam, Declined> {
    let in_beam = |error: Error| match error {
        Error::Beam(fault) => fault.in_beam(number),
        Error::File(declined) => declined,
    };
    let collimator = Collimator::declared(item).map_err(in_beam)?;
    let mut axes = Axes::default();
    let control_points = control_points(item, &collimator, &mut axes).map_err(in_beam)?;
    let first = item.items(tags::CONTROL_POINT_SEQUENCE).next().transpose()?.unwrap_or_default();
    let modes = items_up_to(item, tags::PRIMARY_FLUENCE_MODE_SEQUENCE, "the number of fluence modes", MAX_DEVICES)?;
    let modifiers = [tags::WEDGE_SEQUENCE, tags::BLOCK_SEQUENCE, tags::COMPENSATOR_SEQUENCE, tags::APPLICATOR_SEQUENCE];
    let beam = Beam {
        number,
        name: text(item, tags::BEAM_NAME, charset),
        machine_name: text(item, tags::TREATMENT_MACHINE_NAME, charset),
        machine_model: text(item, tags::MANUFACTURER_MODEL_NAME, charset),
        mu,
        energy_mv: first.number(tags::NOMINAL_BEAM_ENERGY)?,
        fluence_mode: modes
            .iter()
            .map(|mode| quoted(&mode.code(tags::FLUENCE_MODE_ID)))
            .find(|id| !id.is_empty())
            .unwrap_or_default(),
        dose_rate_mu_per_min: first.number(tags::DOSE_RATE_SET)?.filter(|&rate| rate > 0.0),
        has_modifier: modifiers.into_iter().any(|tag| item.has_items(tag)),
        setup: axes.into_setup(item),
        rotation: match first.code(tags::GANTRY_ROTATION_DIRECTION).as_str() {
            "CW" => Rotation::Clockwise,
            "CC" => Rotation::CounterClockwise,
            _ => Rotation::None,
        },
        leaf_axis: collimator.leaf_axis,
        layers: collimator.layers.into_iter().map(|(_, layer)| layer).collect(),
        control_points,
    };
    beam.check().map_err(|fault| fault.in_beam(number))?;
    Ok(beam)
}

/// A code string cut to its legal length, fit to repeat in a message.
pub fn quoted(code: &str) -> String {
    code.chars().filter(|c| !c.is_control()).take(16).collect()
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Beam(#[from] BeamFault),
    #[error(transparent)]
    File(#[from] Declined),
}

fn layout(problem: impl Into<String>) -> Error {
    BeamFault::LeafLayout(problem.into()).into()
}

fn jaw_axis(device_type: &[u8]) -> Option<Axis> {
    let is = |name: &str| device_type.eq_ignore_ascii_case(name.as_bytes());
    (is("X") || is("ASYMX")).then_some(Axis::X).or((is("Y") || is("ASYMY")).then_some(Axis::Y))
}

struct Collimator {
    jaws: Vec<Axis>,
    leaf_axis: Axis,
    /// Each with its device type.
    layers: Vec<(String, Layer)>,
}

impl Collimator {
    fn declared(beam: &Item) -> Result<Self, Error> {
        if beam.has_items(tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_SEQUENCE)
            && !beam.has_items(tags::BEAM_LIMITING_DEVICE_SEQUENCE)
        {
            return Err(layout("it is described only in the enhanced beam limiting device sequence"));
        }
        let (mut jaws, mut layers) = (Vec::new(), Vec::<(String, Layer)>::new());
        for device in items_up_to(beam, tags::BEAM_LIMITING_DEVICE_SEQUENCE, "the number of collimators", MAX_DEVICES)?
        {
            let name = quoted(&device.code(tags::RT_BEAM_LIMITING_DEVICE_TYPE));
            if let Some(axis) = jaw_axis(name.as_bytes()) {
                jaws.push(axis);
            } else if !name.starts_with("MLCX") && !name.starts_with("MLCY") {
                return Err(layout(format!("the device type {name:?} is unknown")));
            } else if layers.iter().any(|(other, _)| *other == name) {
                return Err(layout(format!("two devices are both called {name}")));
            } else {
                layers.push((name.clone(), layer(&device, &name)?));
            }
        }
        let leaf_axis = match layers.iter().filter(|(name, _)| name.starts_with("MLCY")).count() {
            _ if layers.is_empty() => return Err(BeamFault::NoMlc.into()),
            _ if layers.len() > 2 => return Err(layout("it has more than two layers")),
            0 => Axis::X,
            count if count == layers.len() => Axis::Y,
            _ => return Err(layout("it has both MLCX and MLCY")),
        };
        Ok(Self { jaws, leaf_axis, layers })
    }
}

fn layer(device: &Item, name: &str) -> Result<Layer, Error> {
    let mut boundaries_mm = Vec::new();
    device.numbers_into(tags::LEAF_POSITION_BOUNDARIES, &mut boundaries_mm)?;
    check_range(&boundaries_mm)?;
    let found = boundaries_mm.len().saturating_sub(1);
    let declared = device.integer(tags::NUMBER_OF_LEAF_JAW_PAIRS)?;
    if found > MAX_LEAF_PAIRS {
        return Err(Declined::OverLimit { what: "the number of leaf pairs", limit: MAX_LEAF_PAIRS }.into());
    } else if found == 0 || declared.is_some_and(|pairs| pairs != found as i32) {
        return Err(layout(format!("the leaf boundaries of {name} are missing or do not fit its number of pairs")));
    } else if !boundaries_mm.is_sorted_by(|a, b| a < b) {
        return Err(layout(format!("the leaf boundaries of {name} do not increase")));
    }
    Ok(Layer { boundaries_mm })
}

fn check_range(positions_mm: &[f64]) -> Result<(), BeamFault> {
    match positions_mm.iter().find(|mm| mm.abs() > MAX_POSITION_MM) {
        Some(&mm) => Err(BeamFault::PositionOutOfRange(mm)),
        None => Ok(()),
    }
}

fn control_points(beam: &Item, collimator: &Collimator, axes: &mut Axes) -> Result<Vec<ControlPoint>, Error> {
    let mut current = ControlPoint {
        gantry_deg: f64::NAN,
        cumulative_weight: 0.0,
        x_jaws_mm: None,
        y_jaws_mm: None,
        leaves_mm: vec![Arc::default(); collimator.layers.len()],
    };
    let (mut points, mut positions, mut energy) = (Vec::new(), Vec::new(), None);
    for (index, item) in beam.items(tags::CONTROL_POINT_SEQUENCE).enumerate() {
        if index == MAX_CONTROL_POINTS {
            return Err(
                Declined::OverLimit { what: "a beam's number of control points", limit: MAX_CONTROL_POINTS }.into()
            );
        }
        let item = item?;
        axes.follow(&item);
        if item.number(tags::NOMINAL_BEAM_ENERGY)?.is_some_and(|stated| stated != *energy.get_or_insert(stated)) {
            return Err(BeamFault::ChangesEnergy.into());
        }
        current.gantry_deg = item.number(tags::GANTRY_ANGLE)?.unwrap_or(current.gantry_deg);
        current.cumulative_weight =
            item.number(tags::CUMULATIVE_METERSET_WEIGHT)?.ok_or(BeamFault::BadMetersetWeights)?;
        for device in item.items(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE) {
            let device = device?;
            device.numbers_into(tags::LEAF_JAW_POSITIONS, &mut positions)?;
            if !positions.is_empty() {
                move_device(
                    &mut current,
                    collimator,
                    device.bytes(tags::RT_BEAM_LIMITING_DEVICE_TYPE),
                    &positions,
                    index,
                )?;
            }
        }
        if index == 0 {
            check_start(&current, collimator)?;
        }
        points.push(current.clone());
    }
    match beam.integer(tags::NUMBER_OF_CONTROL_POINTS)? {
        Some(declared) if declared != points.len() as i32 => {
            Err(BeamFault::ControlPointCount { declared, found: points.len() }.into())
        }
        _ => Ok(points),
    }
}

fn move_device(
    point: &mut ControlPoint,
    collimator: &Collimator,
    device_type: &[u8],
    positions_mm: &[f64],
    control_point: usize,
) -> Result<(), Error> {
    check_range(positions_mm)?;
    let device = || quoted(&String::from_utf8_lossy(device_type));
    let wrong_count =
        |expected| BeamFault::PositionCount { device: device(), control_point, expected, found: positions_mm.len() };
    if let Some(axis) = jaw_axis(device_type) {
        // A jaw that the beam does not declare does not clip.
        if collimator.jaws.contains(&axis) {
            let jaws = if axis == Axis::X { &mut point.x_jaws_mm } else { &mut point.y_jaws_mm };
            *jaws = Some(positions_mm.try_into().map_err(|_| wrong_count(2))?);
        }
        return Ok(());
    }
    let declared = collimator.layers.iter().position(|(name, _)| name.as_bytes().eq_ignore_ascii_case(device_type));
    let index = declared.ok_or_else(|| layout(format!("it moves {:?}, which it does not declare", device())))?;
    let expected = 2 * collimator.layers[index].1.pairs();
    if positions_mm.len() != expected {
        return Err(wrong_count(expected).into());
    }
    point.leaves_mm[index] = positions_mm.into();
    Ok(())
}

fn check_start(point: &ControlPoint, collimator: &Collimator) -> Result<(), BeamFault> {
    let missing = if point.gantry_deg.is_nan() {
        "the gantry angle".into()
    } else if collimator.jaws.contains(&Axis::X) && point.x_jaws_mm.is_none() {
        "the X jaws".into()
    } else if collimator.jaws.contains(&Axis::Y) && point.y_jaws_mm.is_none() {
        "the Y jaws".into()
    } else if let Some(index) = point.leaves_mm.iter().position(|leaves| leaves.is_empty()) {
        format!("the leaves of {}", collimator.layers[index].0)
    } else {
        return Ok(());
    };
    Err(BeamFault::NoStartValue(missing))
}
