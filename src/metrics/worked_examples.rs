//! Values worked by hand, for the beams of `plan::examples`.

use std::f64::consts::PI;

use super::compute::{of_beam, of_group};
use super::values::MetricValues;
use crate::domain::plan::examples::{beam, clipped_arc, point, rectangle, timed_arc, two_layers};
use crate::domain::plan::{Beam, BeamFault, FractionGroup, ProfileName};

fn check_values(values: &MetricValues, expected: &[(&str, f64)]) {
    for &(id, expected) in expected {
        let value = values.get(id).unwrap_or_else(|| panic!("{id} is absent"));
        assert!(
            (value - expected).abs() <= 1e-9 + 1e-6 * expected.abs(),
            "{id} is {value}, not {expected}"
        );
    }
}

fn check(beam: Beam, expected: &[(&str, f64)]) -> MetricValues {
    let values = of_beam(&beam, None, ProfileName::Generic.limits())
        .unwrap()
        .values;
    check_values(&values, expected);
    values
}

#[test]
fn a_static_rectangle_has_a_shape_but_no_speeds() {
    let values = check(
        rectangle(),
        &[
            ("mean_area_mm2", 1200.0),
            ("perimeter_mm", 140.0),
            ("edge_metric_per_mm", 1.0 / 15.0),
            ("beam_irregularity", 140.0 * 140.0 / (4800.0 * PI)),
            ("mcs", 1.0),
            ("tgi", 0.0),
            ("beam_modulation", 0.0),
            ("eam", 1.0 - 600.0 / 2000.0),
            ("cam", 0.0664642),
            ("delivery_time_s", 10.0),
            ("area_jaw_ratio", 0.4),
        ],
    );
    for absent in [
        "mu_per_gy",
        "mu_per_deg",
        "leaf_speed_mean_mm_s",
        "mi_total_1",
    ] {
        assert_eq!(values.get(absent), None, "{absent}");
    }
}

#[test]
fn jaws_clip_the_opening_and_a_closed_pair_is_left_out() {
    check(
        clipped_arc(),
        &[
            ("mean_area_mm2", 370.0),
            ("union_area_mm2", 815.0),
            ("aav", 370.0 / 835.0),
            ("lsv", 0.2),
            ("mcs", 74.0 / 835.0),
            ("edge_metric_per_mm", 0.174),
            ("sas_5mm", 1.0 / 6.0),
            ("sas_20mm", 0.5),
            ("gap_mean_mm", 101.0 / 6.0),
            ("gap_q1_mm", 10.0),
            ("gap_median_mm", 15.0),
            ("tgi", 0.2 / 3.0 + 0.5 * 34.0 / 44.0 + 0.3 * 30.0 / 80.0),
            ("leaf_travel_mm", 141.0 / 6.0),
            ("arc_length_deg", 20.0),
        ],
    );
}

#[test]
fn the_slowest_axis_sets_times_and_speeds() {
    check(
        timed_arc(),
        &[
            ("delivery_time_s", 1.9),
            ("leaf_speed_mean_mm_s", 40.0 / 6.0),
            ("leaf_accel_mean_mm_s2", 18.0),
            ("leaf_speed_frac_4_8", 0.5),
            ("leaf_accel_frac_40_60", 0.25),
            ("dose_rate_mean_mu_min", 330.0),
            ("leaf_speed_modulation_per_s", 33.0 / 23.0),
            ("dose_rate_modulation", 810.0 / 7.0),
            ("gantry_speed_modulation", 0.5),
            ("mi_speed_0p2", 0.8 / 3.0),
            ("mi_accel_0p2", 0.5),
            ("mi_total_0p2", 1.132151),
        ],
    );
}

#[test]
fn two_layers_are_intersected() {
    check(
        two_layers(),
        &[
            ("mean_area_mm2", 315.0),
            ("edge_metric_per_mm", 56.0 / 315.0),
            ("field_x_mm", 28.0),
            ("field_y_mm", 15.0),
        ],
    );
}

#[test]
fn a_tracking_jaw_gives_an_l_shaped_union() {
    let mut points = vec![
        point(0.0, 0.0, &[&[(0.0, 10.0)]]),
        point(0.0, 1.0, &[&[(5.0, 30.0)]]),
    ];
    points[0].y_jaws_mm = Some([0.0, 10.0]);
    points[1].y_jaws_mm = Some([2.0, 6.0]);
    check(
        beam(10.0, &[&[0.0, 10.0]], points),
        &[("union_area_mm2", 10.0 * 10.0 + 20.0 * 4.0)],
    );
}

#[test]
fn a_plan_sums_takes_maxima_and_weights_by_mu() {
    let group = FractionGroup {
        number: 1,
        dose_per_fraction_gy: Some(3.0),
        beams: vec![rectangle(), two_layers()],
    };
    let metrics = of_group(&group, |_| ProfileName::Generic.limits()).unwrap();
    check_values(
        &metrics.plan,
        &[
            ("mu", 150.0),
            ("mu_per_gy", 50.0),
            ("plan_normalised_mu", 100.0),
            ("field_x_mm", 100.0),
            ("beam2_field_x_mm", 28.0),
            ("mean_area_mm2", (100.0 * 1200.0 + 50.0 * 315.0) / 150.0),
            ("jaw_area_mm2", 3000.0),
        ],
    );
}

#[test]
fn a_beam_that_never_opens_is_declined() {
    let shut = beam(
        10.0,
        &[&[0.0, 5.0]],
        vec![
            point(0.0, 0.0, &[&[(3.0, 3.0)]]),
            point(0.0, 1.0, &[&[(3.0, 3.0)]]),
        ],
    );
    assert_eq!(
        of_beam(&shut, None, ProfileName::Generic.limits()),
        Err(BeamFault::NeverOpen.in_beam(1))
    );
}
