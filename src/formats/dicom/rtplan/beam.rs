//! Reads one beam. A value that a control point omits is carried forward from the one before.

use std::sync::Arc;

use dicom_dictionary_std::tags;

use super::attributes::{Limit, first_item, items_up_to, printable, text};
use super::beam_error::BeamError;
use super::collimator::Collimator;
use super::setup::Axes;
use crate::domain::plan::{Beam, BeamFault, ControlPoint, Declined, Rotation, SetupTrait};
use crate::formats::dicom::charset::Charset;
use crate::formats::dicom::dataset::Item;

const CONTROL_POINTS: Limit = Limit {
    what: "a beam's number of control points",
    most: 20_000,
};
const FLUENCE_MODES: Limit = Limit {
    what: "the number of fluence modes",
    most: 8,
};
/// The share by which the last control point's weight may differ from the beam's declared final
/// weight, since exports round both.
const WEIGHT_ROUNDING: f64 = 1e-3;

pub fn read(item: &Item, number: i32, mu: f64, charset: Charset) -> Result<Beam, Declined> {
    read_and_check(item, number, mu, charset).map_err(|error| error.in_beam(number))
}

fn read_and_check(item: &Item, number: i32, mu: f64, charset: Charset) -> Result<Beam, BeamError> {
    let mut collimator = Collimator::declared(item)?;
    let mut axes = Axes::default();
    let mut control_points = control_points(item, &mut collimator, &mut axes)?;

    let mut setup = axes.into_setup(item);
    if collimator.is_stated_twice {
        setup.traits.insert(SetupTrait::CollimationStatedTwice);
    }
    if collimator.has_undeclared_jaw() {
        setup.traits.insert(SetupTrait::UndeclaredJaw);
    }
    if is_static_with_a_direction(item, &control_points) {
        setup.traits.insert(SetupTrait::GantryDirectionUnclear);
        for point in &mut control_points {
            point.rotation = Rotation::None;
        }
    }

    let first_point = first_item(item, tags::CONTROL_POINT_SEQUENCE)?;
    let beam = Beam {
        number,
        name: text(item, tags::BEAM_NAME, charset),
        machine_name: text(item, tags::TREATMENT_MACHINE_NAME, charset).into(),
        machine_model: text(item, tags::MANUFACTURER_MODEL_NAME, charset),
        mu,
        energy_mv: first_point.number(tags::NOMINAL_BEAM_ENERGY)?,
        fluence_mode: fluence_mode(item)?,
        has_modifier: has_modifier(item),
        setup,
        leaf_axis: collimator.leaf_axis,
        layers: collimator.into_layers(),
        control_points,
    };
    beam.check()?;
    check_final_weight(item, &beam)?;
    Ok(beam)
}

/// Whether the beam has a wedge, a block, a compensator or an applicator.
pub fn has_modifier(beam: &Item) -> bool {
    let modifiers = [
        tags::WEDGE_SEQUENCE,
        tags::BLOCK_SEQUENCE,
        tags::COMPENSATOR_SEQUENCE,
        tags::APPLICATOR_SEQUENCE,
    ];
    modifiers.into_iter().any(|tag| beam.has_items(tag))
}

/// The first fluence mode that has an id, such as FFF. Empty if there is none.
fn fluence_mode(beam: &Item) -> Result<String, Declined> {
    for mode in items_up_to(beam, tags::PRIMARY_FLUENCE_MODE_SEQUENCE, FLUENCE_MODES)? {
        let id = printable(&mode.code(tags::FLUENCE_MODE_ID));
        if !id.is_empty() {
            return Ok(id);
        }
    }
    Ok(String::new())
}

/// A rotation direction between two equal gantry angles usually means a full turn. In a beam of the
/// type STATIC it cannot, since that type says that nothing moves.
fn is_static_with_a_direction(beam: &Item, points: &[ControlPoint]) -> bool {
    if beam.code(tags::BEAM_TYPE) != "STATIC" {
        return false;
    }
    let keeps_its_angle = points
        .windows(2)
        .all(|pair| pair[0].gantry_deg == pair[1].gantry_deg);
    let states_a_direction = points
        .windows(2)
        .any(|pair| pair[0].rotation != Rotation::None);
    keeps_its_angle && states_a_direction
}

/// The last control point must reach the beam's declared final weight. If it does not, control
/// points are lost or the weights are wrong, and no interval's MU is known.
fn check_final_weight(item: &Item, beam: &Beam) -> Result<(), BeamError> {
    let last = beam
        .control_points
        .last()
        .map_or(0.0, |point| point.cumulative_weight);
    if let Some(declared) = item.number(tags::FINAL_CUMULATIVE_METERSET_WEIGHT)?
        && (declared - last).abs() > WEIGHT_ROUNDING * last
    {
        return Err(BeamFault::FinalWeightDiffers { declared, last }.into());
    }
    Ok(())
}

fn control_points(
    beam: &Item,
    collimator: &mut Collimator,
    axes: &mut Axes,
) -> Result<Vec<ControlPoint>, BeamError> {
    let mut current = nothing_stated_yet(collimator.layer_count());
    let mut points = Vec::new();
    let mut first_energy_mv = None;

    for (index, item) in beam.items(tags::CONTROL_POINT_SEQUENCE).enumerate() {
        if index == CONTROL_POINTS.most {
            return Err(CONTROL_POINTS.exceeded().into());
        }
        let item = item?;

        axes.follow(&item);
        if let Some(energy_mv) = item.number(tags::NOMINAL_BEAM_ENERGY)? {
            match first_energy_mv {
                None => first_energy_mv = Some(energy_mv),
                Some(first_mv) if first_mv == energy_mv => {}
                Some(_) => return Err(BeamFault::ChangesEnergy.into()),
            }
        }
        update_gantry_and_output(&mut current, &item)?;
        collimator.move_devices(&mut current, &item, index)?;

        if index == 0 {
            if current.gantry_deg.is_nan() {
                return Err(BeamFault::NoStartValue("the gantry angle".into()).into());
            }
            collimator.check_start(&current)?;
        }
        points.push(current.clone());
    }

    let found = points.len();
    if let Some(declared) = beam.integer(tags::NUMBER_OF_CONTROL_POINTS)?
        && declared != found as i32
    {
        return Err(BeamFault::ControlPointCount { declared, found }.into());
    }
    Ok(points)
}

/// What the first control point starts from. NaN and empty leaves mark what it has to state.
fn nothing_stated_yet(layer_count: usize) -> ControlPoint {
    ControlPoint {
        gantry_deg: f64::NAN,
        rotation: Rotation::None,
        dose_rate_mu_per_min: None,
        cumulative_weight: 0.0,
        x_jaws_mm: None,
        y_jaws_mm: None,
        leaves_mm: vec![Arc::default(); layer_count],
    }
}

/// What `item` does not state stays as it was.
fn update_gantry_and_output(point: &mut ControlPoint, item: &Item) -> Result<(), BeamError> {
    if let Some(angle_deg) = item.number(tags::GANTRY_ANGLE)? {
        point.gantry_deg = angle_deg;
    }
    match item.bytes(tags::GANTRY_ROTATION_DIRECTION) {
        [] => {}
        stated if stated.eq_ignore_ascii_case(b"CW") => point.rotation = Rotation::Clockwise,
        stated if stated.eq_ignore_ascii_case(b"CC") => point.rotation = Rotation::CounterClockwise,
        _ => point.rotation = Rotation::None,
    }
    match item.number(tags::DOSE_RATE_SET)? {
        None => {}
        Some(mu_per_min) if mu_per_min > 0.0 => point.dose_rate_mu_per_min = Some(mu_per_min),
        // Monaco writes 0 to leave the rate to the machine.
        Some(_) => point.dose_rate_mu_per_min = None,
    }
    point.cumulative_weight = item
        .number(tags::CUMULATIVE_METERSET_WEIGHT)?
        .ok_or(BeamFault::BadMetersetWeights)?;
    Ok(())
}
