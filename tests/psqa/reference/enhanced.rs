//! A plan is the same plan in the enhanced sequences of CP-2229.

use dicom_core::{PrimitiveValue, Tag};
use dicom_dictionary_std::{tags, uids};
use psqa::domain::plan::{Axis, SetupTrait};
use psqa::formats::dicom::file::EXPLICIT_VR_BIG_ENDIAN;
use psqa::formats::dicom::rtplan;

use super::editing::{
    BEAM, Object, Place, assert_declined, doubles, edit, encoded, encoded_as, item, items, open,
    point, read, set, set_items, simple_plan,
};
use crate::need;
use crate::support::real_plan;

const DEVICES: Tag = tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_SEQUENCE;
const OPENINGS: Tag = tags::ENHANCED_RT_BEAM_LIMITING_OPENING_SEQUENCE;
/// In the simple plan, the MLC follows two pairs of jaws, and is all that moves.
const MLC: [(Tag, usize); 2] = [BEAM, (DEVICES, 2)];
const LEAVES: [(Tag, usize); 3] = [BEAM, (tags::CONTROL_POINT_SEQUENCE, 5), (OPENINGS, 0)];

fn device_type(item: &Object) -> String {
    item.get(tags::RT_BEAM_LIMITING_DEVICE_TYPE)
        .unwrap()
        .to_str()
        .unwrap()
        .trim()
        .to_string()
}

fn numbers(item: &Object, tag: Tag) -> Vec<f64> {
    item.get(tag).unwrap().to_multi_float64().unwrap()
}

fn enhanced_device(classic: &Object, index: u16) -> Object {
    let name = device_type(classic);
    let is_mlc = name.starts_with("MLC");
    let code = if is_mlc { "130331" } else { "130330" };
    let code = item(&[
        (tags::CODE_VALUE, code),
        (tags::CODING_SCHEME_DESIGNATOR, "DCM"),
    ]);
    let angle_deg = if name.ends_with('Y') { 90.0 } else { 0.0 };
    let mut device = item(&[]);
    set(&mut device, &[], tags::DEVICE_INDEX, index);
    set(
        &mut device,
        &[],
        tags::BEAM_MODIFIER_ORIENTATION_ANGLE,
        angle_deg,
    );
    set_items(
        &mut device,
        &[],
        tags::DEVICE_TYPE_CODE_SEQUENCE,
        vec![code],
    );
    if is_mlc {
        let boundaries_mm = numbers(classic, tags::LEAF_POSITION_BOUNDARIES);
        let mut leaves = item(&[(tags::PARALLEL_RT_BEAM_DELIMITER_OPENING_MODE, "VARIABLE")]);
        set(
            &mut leaves,
            &[],
            tags::NUMBER_OF_PARALLEL_RT_BEAM_DELIMITERS,
            boundaries_mm.len() as u16 - 1,
        );
        set(
            &mut leaves,
            &[],
            tags::PARALLEL_RT_BEAM_DELIMITER_BOUNDARIES,
            doubles(&boundaries_mm),
        );
        set_items(
            &mut device,
            &[],
            tags::PARALLEL_RT_BEAM_DELIMITER_DEVICE_SEQUENCE,
            vec![leaves],
        );
    }
    device
}

fn enhance_point(point: &mut Object, device_types: &[String]) {
    let mut openings = Vec::new();
    for position in items(point, tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE) {
        let index = 1 + device_types
            .iter()
            .position(|name| *name == device_type(&position))
            .unwrap();
        let positions_mm = numbers(&position, tags::LEAF_JAW_POSITIONS);
        let mut opening = item(&[]);
        set(
            &mut opening,
            &[],
            tags::REFERENCED_DEVICE_INDEX,
            index as u16,
        );
        set(
            &mut opening,
            &[],
            tags::RT_BEAM_LIMITING_DEVICE_OFFSET,
            doubles(&[0.0, 0.0]),
        );
        set(
            &mut opening,
            &[],
            tags::PARALLEL_RT_BEAM_DELIMITER_POSITIONS,
            doubles(&positions_mm),
        );
        openings.push(opening);
    }
    if point.remove_element(tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE) {
        set_items(point, &[], OPENINGS, openings);
    }
}

fn enhanced(classic: &Object) -> Object {
    let mut beams = items(classic, tags::BEAM_SEQUENCE);
    for beam in &mut beams {
        let devices = items(beam, tags::BEAM_LIMITING_DEVICE_SEQUENCE);
        let device_types: Vec<String> = devices.iter().map(device_type).collect();
        let devices = devices
            .iter()
            .zip(1..)
            .map(|(device, index)| enhanced_device(device, index))
            .collect();
        beam.remove_element(tags::BEAM_LIMITING_DEVICE_SEQUENCE);
        set(
            beam,
            &[],
            tags::ENHANCED_RT_BEAM_LIMITING_DEVICE_DEFINITION_FLAG,
            "YES",
        );
        set_items(beam, &[], DEVICES, devices);
        let mut points = items(beam, tags::CONTROL_POINT_SEQUENCE);
        for point in &mut points {
            enhance_point(point, &device_types);
        }
        set_items(beam, &[], tags::CONTROL_POINT_SEQUENCE, points);
    }
    let mut plan = classic.clone();
    set_items(&mut plan, &[], tags::BEAM_SEQUENCE, beams);
    plan
}

#[test]
fn one_layer_is_the_same_plan_in_each_transfer_syntax() {
    let classic = simple_plan();
    for syntax in [
        uids::IMPLICIT_VR_LITTLE_ENDIAN,
        uids::EXPLICIT_VR_LITTLE_ENDIAN,
        EXPLICIT_VR_BIG_ENDIAN,
    ] {
        assert!(
            rtplan::read(&encoded_as(&enhanced(&classic), syntax))
                .plan
                .unwrap()
                == read(&classic),
            "{syntax}"
        );
    }
}

#[test]
fn real_plans_with_two_layers_or_tracking_jaws_are_the_same_plans() {
    for id in ["3e81", "8ad9", "9e90"] {
        let classic = open(&need!(real_plan(id)));
        assert!(read(&enhanced(&classic)) == read(&classic), "{id}");
    }
}

#[test]
fn a_moved_leaf_makes_another_revision() {
    let plan = enhanced(&simple_plan());
    let mut edited = plan.clone();
    set(
        &mut edited,
        &LEAVES,
        tags::PARALLEL_RT_BEAM_DELIMITER_POSITIONS,
        doubles(&[1.0; 120]),
    );
    assert_ne!(
        rtplan::read(&encoded(&plan)).id,
        rtplan::read(&encoded(&edited)).id
    );
}

#[test]
fn leaves_turned_by_90_degrees_are_counted_from_positive_x() {
    let mut plan = enhanced(&simple_plan());
    set(&mut plan, &MLC, tags::BEAM_MODIFIER_ORIENTATION_ANGLE, 90.0);
    let mut positions_mm = [0.0; 120];
    (positions_mm[0], positions_mm[60]) = (-3.0, 4.0);
    set(
        &mut plan,
        &LEAVES,
        tags::PARALLEL_RT_BEAM_DELIMITER_POSITIONS,
        doubles(&positions_mm),
    );
    let beam = read(&plan).groups.remove(0).beams.remove(0);
    let leaves_mm = &beam.control_points[5].leaves_mm[0];
    assert_eq!(
        (beam.leaf_axis, leaves_mm[59], leaves_mm[119]),
        (Axis::Y, -3.0, 4.0)
    );
}

#[test]
fn what_has_no_classic_equal_or_does_not_fit_is_declined() {
    let code = [MLC[0], MLC[1], (tags::DEVICE_TYPE_CODE_SEQUENCE, 0)];
    let layout = [
        MLC[0],
        MLC[1],
        (tags::PARALLEL_RT_BEAM_DELIMITER_DEVICE_SEQUENCE, 0),
    ];
    let cases: [(Place, Tag, PrimitiveValue, &str); 11] = [
        (
            &code,
            tags::CODE_VALUE,
            "130333".into(),
            "neither a jaw pair nor leaf pairs",
        ),
        (
            &layout,
            tags::PARALLEL_RT_BEAM_DELIMITER_OPENING_MODE,
            "BINARY".into(),
            "opening mode BINARY",
        ),
        (
            &layout,
            tags::NUMBER_OF_PARALLEL_RT_BEAM_DELIMITERS,
            59u16.into(),
            "do not fit",
        ),
        (
            &MLC,
            tags::BEAM_MODIFIER_ORIENTATION_ANGLE,
            45.0.into(),
            "turned by 45°",
        ),
        (
            &MLC,
            tags::BEAM_MODIFIER_ORIENTATION_ANGLE,
            PrimitiveValue::Empty,
            "no orientation angle",
        ),
        (
            &MLC,
            tags::DEVICE_INDEX,
            1u16.into(),
            "both have the index 1",
        ),
        (
            &[BEAM, (DEVICES, 1)],
            tags::BEAM_MODIFIER_ORIENTATION_ANGLE,
            0.0.into(),
            "two pairs of X jaws",
        ),
        (
            &LEAVES,
            tags::RT_BEAM_LIMITING_DEVICE_OFFSET,
            doubles(&[0.0, 5.0]),
            "has an offset at control point 5",
        ),
        (
            &LEAVES,
            tags::REFERENCED_DEVICE_INDEX,
            9u16.into(),
            "does not declare",
        ),
        (
            &LEAVES,
            tags::PARALLEL_RT_BEAM_DELIMITER_POSITIONS,
            doubles(&[0.0; 60]),
            "where 120 belong",
        ),
        (
            &LEAVES,
            tags::PARALLEL_RT_BEAM_DELIMITER_POSITIONS,
            doubles(&[f64::NAN; 120]),
            "valid numbers",
        ),
    ];
    for (place, tag, value, reason) in cases {
        let mut plan = enhanced(&simple_plan());
        set(&mut plan, place, tag, value);
        assert_declined(&plan, reason);
    }
}

#[test]
fn a_beam_that_uses_both_spellings_is_noticed() {
    let mut plan = simple_plan();
    let devices = items(&items(&enhanced(&plan), tags::BEAM_SEQUENCE)[0], DEVICES);
    set_items(&mut plan, &[BEAM], DEVICES, devices);
    assert!(
        read(&plan)
            .setup_traits()
            .contains(&SetupTrait::CollimationStatedTwice)
    );
    edit(&mut plan, &point(5), |point| {
        enhance_point(point, &["ASYMX", "ASYMY", "MLCX"].map(String::from))
    });
    assert_declined(&plan, "control point 5 mixes");
}
