//! One beam, and its control points with every value carried forward.

use std::sync::Arc;

use dicom_dictionary_std::tags;

use super::collimator::Collimator;
use super::setup::Axes;
use super::{items_up_to, text};
use crate::domain::plan::{Beam, BeamFault, ControlPoint, Declined, Rotation, SetupTrait};
use crate::formats::dicom::charset::Charset;
use crate::formats::dicom::dataset::Item;

const MAX_CONTROL_POINTS: usize = 20_000;
const MAX_FLUENCE_MODES: usize = 8;
/// The share by which the last weight may differ from the final one, since exports round both.
const WEIGHT_ROUNDING: f64 = 1e-3;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Beam(#[from] BeamFault),
    #[error(transparent)]
    File(#[from] Declined),
}

pub fn read(item: &Item, number: i32, mu: f64, charset: Charset) -> Result<Beam, Declined> {
    read_and_check(item, number, mu, charset).map_err(|error| match error {
        Error::Beam(fault) => fault.in_beam(number),
        Error::File(declined) => declined,
    })
}

fn read_and_check(item: &Item, number: i32, mu: f64, charset: Charset) -> Result<Beam, Error> {
    let mut collimator = Collimator::declared(item)?;
    let mut axes = Axes::default();
    let mut control_points = control_points(item, &mut collimator, &mut axes)?;
    let mut setup = axes.into_setup(item);
    if collimator.is_stated_twice {
        setup.traits.insert(SetupTrait::CollimationStatedTwice);
    }
    if collimator.has_undeclared_jaw {
        setup.traits.insert(SetupTrait::UndeclaredJaw);
    }
    if is_static_with_a_direction(item, &control_points) {
        setup.traits.insert(SetupTrait::GantryDirectionUnclear);
        for point in &mut control_points {
            point.rotation = Rotation::None;
        }
    }
    let first = item
        .items(tags::CONTROL_POINT_SEQUENCE)
        .next()
        .transpose()?
        .unwrap_or_default();
    let beam = Beam {
        number,
        name: text(item, tags::BEAM_NAME, charset),
        machine_name: text(item, tags::TREATMENT_MACHINE_NAME, charset),
        machine_model: text(item, tags::MANUFACTURER_MODEL_NAME, charset),
        mu,
        energy_mv: first.number(tags::NOMINAL_BEAM_ENERGY)?,
        fluence_mode: fluence_mode(item)?,
        has_modifier: has_modifier(item),
        setup,
        leaf_axis: collimator.leaf_axis,
        layers: collimator.layers,
        control_points,
    };
    beam.check()?;
    check_final_weight(item, &beam)?;
    Ok(beam)
}

/// A code string cut to its legal length, fit to repeat in a message.
pub fn quoted(code: &str) -> String {
    code.chars().filter(|c| !c.is_control()).take(16).collect()
}

pub fn has_modifier(beam: &Item) -> bool {
    let modifiers = [
        tags::WEDGE_SEQUENCE,
        tags::BLOCK_SEQUENCE,
        tags::COMPENSATOR_SEQUENCE,
        tags::APPLICATOR_SEQUENCE,
    ];
    modifiers.into_iter().any(|tag| beam.has_items(tag))
}

fn fluence_mode(beam: &Item) -> Result<String, Declined> {
    let sequence = tags::PRIMARY_FLUENCE_MODE_SEQUENCE;
    let modes = items_up_to(
        beam,
        sequence,
        "the number of fluence modes",
        MAX_FLUENCE_MODES,
    )?;
    let mut ids = modes
        .iter()
        .map(|mode| quoted(&mode.code(tags::FLUENCE_MODE_ID)));
    Ok(ids.find(|id| !id.is_empty()).unwrap_or_default())
}

/// A direction between equal angles means a full turn, but not in a beam that says that nothing moves.
fn is_static_with_a_direction(beam: &Item, points: &[ControlPoint]) -> bool {
    beam.code(tags::BEAM_TYPE) == "STATIC"
        && points
            .windows(2)
            .all(|pair| pair[0].gantry_deg == pair[1].gantry_deg)
        && points
            .windows(2)
            .any(|pair| pair[0].rotation != Rotation::None)
}

/// If the two differ, control points are lost or the weights are wrong, and no interval's MU is known.
fn check_final_weight(item: &Item, beam: &Beam) -> Result<(), Error> {
    let last = beam
        .control_points
        .last()
        .map_or(0.0, |point| point.cumulative_weight);
    match item.number(tags::FINAL_CUMULATIVE_METERSET_WEIGHT)? {
        Some(declared) if (declared - last).abs() > WEIGHT_ROUNDING * last => {
            Err(BeamFault::FinalWeightDiffers { declared, last }.into())
        }
        _ => Ok(()),
    }
}

fn control_points(
    beam: &Item,
    collimator: &mut Collimator,
    axes: &mut Axes,
) -> Result<Vec<ControlPoint>, Error> {
    let mut current = ControlPoint {
        gantry_deg: f64::NAN,
        rotation: Rotation::None,
        dose_rate_mu_per_min: None,
        cumulative_weight: 0.0,
        x_jaws_mm: None,
        y_jaws_mm: None,
        leaves_mm: vec![Arc::default(); collimator.layers.len()],
    };
    let mut points = Vec::new();
    let mut energy_mv = None;
    for (index, item) in beam.items(tags::CONTROL_POINT_SEQUENCE).enumerate() {
        if index == MAX_CONTROL_POINTS {
            let what = "a beam's number of control points";
            return Err(Declined::OverLimit {
                what,
                limit: MAX_CONTROL_POINTS,
            }
            .into());
        }
        let item = item?;
        axes.follow(&item);
        if let Some(stated_mv) = item.number(tags::NOMINAL_BEAM_ENERGY)?
            && stated_mv != *energy_mv.get_or_insert(stated_mv)
        {
            return Err(BeamFault::ChangesEnergy.into());
        }
        take_gantry_and_output(&mut current, &item)?;
        collimator.move_devices(&mut current, &item, index)?;
        if index == 0 {
            if current.gantry_deg.is_nan() {
                return Err(BeamFault::NoStartValue("the gantry angle".into()).into());
            }
            collimator.check_start(&current)?;
        }
        points.push(current.clone());
    }
    match beam.integer(tags::NUMBER_OF_CONTROL_POINTS)? {
        Some(declared) if declared != points.len() as i32 => Err(BeamFault::ControlPointCount {
            declared,
            found: points.len(),
        }
        .into()),
        _ => Ok(points),
    }
}

/// What `item` does not state stays as it was.
fn take_gantry_and_output(point: &mut ControlPoint, item: &Item) -> Result<(), Error> {
    if let Some(angle_deg) = item.number(tags::GANTRY_ANGLE)? {
        point.gantry_deg = angle_deg;
    }
    match item.bytes(tags::GANTRY_ROTATION_DIRECTION) {
        [] => {}
        stated if stated.eq_ignore_ascii_case(b"CW") => point.rotation = Rotation::Clockwise,
        stated if stated.eq_ignore_ascii_case(b"CC") => point.rotation = Rotation::CounterClockwise,
        _ => point.rotation = Rotation::None,
    }
    if let Some(rate) = item.number(tags::DOSE_RATE_SET)? {
        // Monaco writes 0 to leave the rate to the machine.
        point.dose_rate_mu_per_min = (rate > 0.0).then_some(rate);
    }
    point.cumulative_weight = item
        .number(tags::CUMULATIVE_METERSET_WEIGHT)?
        .ok_or(BeamFault::BadMetersetWeights)?;
    Ok(())
}
