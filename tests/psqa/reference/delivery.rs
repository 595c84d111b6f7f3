//! Gantry directions, dose rates, weights, setup fields and doses, with values worked out by hand.

use dicom_dictionary_std::tags;
use psqa::domain::plan::{OmittedBeam, Technique};
use psqa::formats::dicom::rtplan;

use super::editing::{
    BEAM, GROUP, Object, assert_declined, edit, item, items, plan_metrics, point, read, set,
    set_items, simple_plan,
};
use crate::need;
use crate::support::real_plan;

/// The simple plan, whose first beam has one aperture and these angles and directions. Each
/// interval has 100 MU.
pub fn with_gantry(points: &[(&str, &str)]) -> Object {
    let mut plan = simple_plan();
    let first = items(
        &items(&plan, tags::BEAM_SEQUENCE)[0],
        tags::CONTROL_POINT_SEQUENCE,
    )
    .remove(0);
    let mut control_points = Vec::new();
    for (index, &(angle, direction)) in points.iter().enumerate() {
        let mut point = if index == 0 { first.clone() } else { item(&[]) };
        set(&mut point, &[], tags::GANTRY_ANGLE, angle);
        set(&mut point, &[], tags::GANTRY_ROTATION_DIRECTION, direction);
        set(
            &mut point,
            &[],
            tags::CUMULATIVE_METERSET_WEIGHT,
            index.to_string(),
        );
        control_points.push(point);
    }
    let intervals = points.len() - 1;
    set_items(
        &mut plan,
        &[BEAM],
        tags::CONTROL_POINT_SEQUENCE,
        control_points,
    );
    set(
        &mut plan,
        &[BEAM],
        tags::NUMBER_OF_CONTROL_POINTS,
        points.len().to_string(),
    );
    set(
        &mut plan,
        &[BEAM],
        tags::FINAL_CUMULATIVE_METERSET_WEIGHT,
        intervals.to_string(),
    );
    set(
        &mut plan,
        &[GROUP, (tags::REFERENCED_BEAM_SEQUENCE, 0)],
        tags::BEAM_METERSET,
        (100 * intervals).to_string(),
    );
    plan
}

#[test]
fn the_gantry_follows_its_stated_direction() {
    let turns =
        |points: &[(&str, &str)]| read(&with_gantry(points)).groups[0].beams[0].gantry_turns_deg();
    assert_eq!(turns(&[("5", "CW"), ("5", "NONE")]), [360.0]);
    assert_eq!(turns(&[("5", "CC"), ("5", "NONE")]), [-360.0]);
    assert_eq!(turns(&[("5", "NONE"), ("5", "NONE")]), [0.0]);
    assert_eq!(
        turns(&[("181", "CW"), ("90", ""), ("179", "NONE")]),
        [269.0, 89.0]
    );
    assert_eq!(
        turns(&[("181", "CW"), ("179", "CC"), ("181", "NONE")]),
        [358.0, -358.0]
    );
    // A pause and a reversal that leave the direction as it was.
    assert_eq!(
        turns(&[("0", "CW"), ("10", ""), ("10", ""), ("20", "")]),
        [10.0, 0.0, 10.0]
    );
    assert_eq!(turns(&[("0", "CW"), ("10", ""), ("8", "")]), [10.0, -2.0]);
}

#[test]
fn each_interval_has_its_own_dose_rate() {
    let mut plan = with_gantry(&[("0", "NONE"); 5]);
    set(&mut plan, &point(0), tags::DOSE_RATE_SET, "100");
    set(&mut plan, &point(1), tags::DOSE_RATE_SET, "400");
    set(&mut plan, &point(3), tags::DOSE_RATE_SET, "0");
    set(&mut plan, &point(4), tags::DOSE_RATE_SET, "1");
    let mut plan = read(&plan);
    plan.groups[0].beams.truncate(1);
    // 100 MU each at 100, 400, 400 and the profile's 600 MU/min.
    assert_eq!(
        plan_metrics(&plan).get("delivery_time_s"),
        Some(60.0 + 15.0 + 15.0 + 10.0)
    );
}

#[test]
fn the_final_weight_must_be_that_of_the_last_control_point() {
    let mut plan = with_gantry(&[("0", "NONE"); 2]);
    for harmless in ["1.00001", ""] {
        set(
            &mut plan,
            &[BEAM],
            tags::FINAL_CUMULATIVE_METERSET_WEIGHT,
            harmless,
        );
        assert_eq!(read(&plan).groups[0].beams[0].interval_shares(), [1.0]);
    }
    for wrong in ["2", "0.9", "0"] {
        set(
            &mut plan,
            &[BEAM],
            tags::FINAL_CUMULATIVE_METERSET_WEIGHT,
            wrong,
        );
        assert_declined(
            &plan,
            &format!("Meterset Weight of {wrong}, but its last control point has 1"),
        );
    }
}

/// Adds beam 9, a treatment beam without MU. The fraction group lists it if it is given a Beam
/// Dose, even an empty one.
fn with_field(name: &str, device_type: &str, beam_dose: Option<&str>) -> Object {
    let mut plan = simple_plan();
    let mut field = item(&[
        (tags::BEAM_NUMBER, "9"),
        (tags::BEAM_NAME, name),
        (tags::RADIATION_TYPE, "PHOTON"),
        (tags::TREATMENT_DELIVERY_TYPE, "TREATMENT"),
    ]);
    let device = item(&[(tags::RT_BEAM_LIMITING_DEVICE_TYPE, device_type)]);
    set_items(
        &mut field,
        &[],
        tags::BEAM_LIMITING_DEVICE_SEQUENCE,
        vec![device],
    );
    let beams = [vec![field], items(&plan, tags::BEAM_SEQUENCE)].concat();
    set_items(&mut plan, &[], tags::BEAM_SEQUENCE, beams);
    if let Some(dose) = beam_dose {
        edit(&mut plan, &[GROUP], |group| {
            let mut listings = items(group, tags::REFERENCED_BEAM_SEQUENCE);
            listings.push(item(&[
                (tags::REFERENCED_BEAM_NUMBER, "9"),
                (tags::BEAM_DOSE, dose),
            ]));
            set_items(group, &[], tags::REFERENCED_BEAM_SEQUENCE, listings);
        });
    }
    plan
}

#[test]
fn a_setup_field_marked_as_treatment_is_left_out_and_a_doubtful_one_means_measure() {
    let original = read(&simple_plan());
    for (name, device_type, beam_dose, expected, may_deliver_dose) in [
        ("AP SETUP", "X", Some(""), OmittedBeam::SetupField(9), false),
        (
            "cbct",
            "ASYMX",
            Some("0"),
            OmittedBeam::SetupField(9),
            false,
        ),
        ("Set-up 270", "X", None, OmittedBeam::SetupField(9), false),
        ("AP", "X", Some(""), OmittedBeam::NoMeterset(9), true),
        ("Lobi", "X", None, OmittedBeam::NoMeterset(9), true),
        (
            "AP SETUP",
            "MLCX",
            Some(""),
            OmittedBeam::NoMeterset(9),
            true,
        ),
    ] {
        let plan = read(&with_field(name, device_type, beam_dose));
        assert!(plan.groups == original.groups, "{name}");
        assert_eq!(plan.omitted, [expected], "{name}");
        assert_eq!(expected.may_deliver_dose(), may_deliver_dose);
    }
    assert_declined(
        &with_field("AP SETUP", "X", Some("0.5")),
        "beam 9 has no MU",
    );
    assert_declined(&with_field("AP", "MLCX", Some("")), "beam 9 has no MU");
    assert_declined(&with_field("AP", "MLCX", None), "in no fraction group");
}

/// For 5 fractions. Each target is a site with its dose in the plan, and its dose in the group if
/// that names it.
fn dose_gy(targets: &[(&str, Option<&str>)], beam_doses: [&str; 2]) -> Option<f64> {
    let mut plan = simple_plan();
    let (mut in_plan, mut in_group) = (Vec::new(), Vec::new());
    for (number, &(plan_dose, group_dose)) in (1..).zip(targets) {
        let number = format!("{number}");
        in_plan.push(item(&[
            (tags::DOSE_REFERENCE_NUMBER, &number),
            (tags::DOSE_REFERENCE_STRUCTURE_TYPE, "SITE"),
            (tags::DOSE_REFERENCE_TYPE, "TARGET"),
            (tags::TARGET_PRESCRIPTION_DOSE, plan_dose),
        ]));
        if let Some(dose) = group_dose {
            in_group.push(item(&[
                (tags::REFERENCED_DOSE_REFERENCE_NUMBER, &number),
                (tags::TARGET_PRESCRIPTION_DOSE, dose),
            ]));
        }
    }
    set_items(&mut plan, &[], tags::DOSE_REFERENCE_SEQUENCE, in_plan);
    set_items(
        &mut plan,
        &[GROUP],
        tags::REFERENCED_DOSE_REFERENCE_SEQUENCE,
        in_group,
    );
    for (index, dose) in beam_doses.into_iter().enumerate() {
        set(
            &mut plan,
            &[GROUP, (tags::REFERENCED_BEAM_SEQUENCE, index)],
            tags::BEAM_DOSE,
            dose,
        );
    }
    read(&plan).groups[0].dose_per_fraction_gy
}

#[test]
fn a_fraction_groups_own_prescription_comes_first() {
    assert_eq!(dose_gy(&[("", Some("50"))], ["1", "1"]), Some(10.0));
    assert_eq!(dose_gy(&[("70", Some("20"))], ["", ""]), Some(4.0));
    assert_eq!(
        dose_gy(&[("70", None), ("10", Some(""))], ["", ""]),
        Some(2.0)
    );
    assert_eq!(
        dose_gy(&[("", Some("20")), ("40", Some(""))], ["", ""]),
        Some(8.0)
    );
}

#[test]
fn a_dose_from_partial_data_is_unknown_rather_than_too_low() {
    assert_eq!(dose_gy(&[], ["4", "5"]), Some(9.0));
    assert_eq!(dose_gy(&[], ["4", ""]), None);
    assert_eq!(dose_gy(&[], ["4", "0"]), None);
    assert_eq!(dose_gy(&[("10", None), ("", None)], ["4", "5"]), Some(9.0));
    assert_eq!(dose_gy(&[("10", None), ("", None)], ["4", ""]), None);
    assert_eq!(dose_gy(&[("10", None), ("", Some(""))], ["", ""]), None);
}

#[test]
fn x_jaws_that_agility_does_not_have_do_not_set_the_field_size() {
    let plan = rtplan::read(&std::fs::read(need!(real_plan("ee4f"))).unwrap())
        .plan
        .unwrap();
    let field_mm = |jaws_mm| {
        let mut plan = plan.clone();
        for beam in &mut plan.groups[0].beams {
            for point in &mut beam.control_points {
                point.x_jaws_mm = jaws_mm;
            }
        }
        plan_metrics(&plan).get("field_x_mm")
    };
    // The open leaves span 42 mm, as worked out with pydicom.
    for jaws_mm in [None, Some([-200.0, 200.0]), Some([-150.0, 150.0])] {
        assert!(
            (field_mm(jaws_mm).unwrap() - 42.0).abs() < 1e-9,
            "{jaws_mm:?}"
        );
    }
    assert_eq!(field_mm(Some([-5.0, 10.0])), Some(15.0));
}

#[test]
fn a_technique_may_be_spelled_as_reports_spell_it() {
    let parsed = |text: &str| {
        serde_json::from_value::<Technique>(text.into()).map_err(|error| error.to_string())
    };
    for technique in [
        Technique::Vmat,
        Technique::ConformalArc,
        Technique::SlidingWindow,
        Technique::StepAndShoot,
        Technique::Static,
    ] {
        assert_eq!(parsed(&technique.to_string()), Ok(technique));
        assert_eq!(
            parsed(serde_json::to_value(technique).unwrap().as_str().unwrap()),
            Ok(technique)
        );
    }
    assert!(parsed("IMRT").unwrap_err().contains("sliding_window"));
}
