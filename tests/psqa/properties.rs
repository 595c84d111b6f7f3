//! Changing a plan changes only the metrics that it should. Seeded, so every run tries the same
//! plans.

use std::f64::consts::PI;
use std::ops::{Range, RangeInclusive};
use std::slice;

use proptest::arbitrary::any;
use proptest::collection::vec;
use proptest::sample::Index;
use proptest::strategy::{Just, Strategy};
use proptest::test_runner::{Config, RngSeed};
use proptest::{prop_assert, prop_assert_eq, prop_oneof, proptest};
use psqa::domain::plan::{Axis, Beam, ControlPoint, Layer, ProfileName, Rotation};
use psqa::formats::dicom::rtplan;
use psqa::metrics::{self, MetricValues};

use crate::support::example;

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Tenths of a millimetre make ties likely, and ties are where edge rules bite.
fn mm(range: Range<i32>) -> impl Strategy<Value = f64> {
    range.prop_map(|tenths| f64::from(tenths) / 10.0)
}

fn beam(number: i32) -> impl Strategy<Value = Beam> {
    let pair = || {
        (
            mm(-300..200),
            prop_oneof![1 => Just(0.0), 1 => Just(0.5), 6 => mm(1..400)],
        )
    };
    let point = (
        vec(pair(), 6),
        vec(pair(), 7),
        mm(0..80),
        prop_oneof![1 => Just(0.0), 4 => mm(1..50)],
        [mm(-400..-50), mm(50..400), mm(-180..-10), mm(10..180)],
    );
    (vec(point, 2..9), any::<[bool; 3]>(), mm(100..5000)).prop_map(
        move |(points, [two_layers, has_jaws, is_arc], mu)| {
            let (mut angle, mut weight) = (350.0, 0.0);
            let banks = |pairs: &[(f64, f64)]| {
                pairs
                    .iter()
                    .map(|pair| pair.0)
                    .chain(
                        pairs
                            .iter()
                            .map(|pair| ((pair.0 + pair.1) * 10.0).round() / 10.0),
                    )
                    .collect()
            };
            let control_points =
                points
                    .iter()
                    .enumerate()
                    .map(|(index, (first, second, turn, step, jaws))| {
                        angle += if is_arc { *turn } else { 0.0 };
                        weight += if index == 0 {
                            0.0
                        } else {
                            step + f64::from(index == 1)
                        };
                        ControlPoint {
                            gantry_deg: angle % 360.0,
                            rotation: Rotation::None,
                            dose_rate_mu_per_min: Some(600.0),
                            cumulative_weight: weight,
                            x_jaws_mm: has_jaws.then_some([jaws[0], jaws[1]]),
                            y_jaws_mm: has_jaws.then_some([jaws[2], jaws[3]]),
                            leaves_mm: [banks(first), banks(second)][..1 + usize::from(two_layers)]
                                .to_vec(),
                        }
                    });
            let layers = [
                vec![-20.0, -10.0, -5.0, -2.5, 0.0, 5.0, 15.0],
                vec![-22.0, -15.0, -7.5, -2.5, 2.5, 7.5, 12.5, 17.5],
            ]
            .map(|boundaries_mm| Layer { boundaries_mm });
            let template = rtplan::read_plan(&example("simple", |_, _| {}))
                .unwrap()
                .1
                .groups
                .remove(0)
                .beams
                .remove(0);
            Beam {
                number,
                mu,
                layers: layers[..1 + usize::from(two_layers)].to_vec(),
                control_points: control_points.collect(),
                ..template
            }
        },
    )
}

/// Through a file, so that the reader is under test too.
fn measured(beams: &[Beam]) -> Option<MetricValues> {
    let file = example("simple", |_, plan| plan.groups[0].beams = beams.to_vec());
    Some(
        metrics::of_plan(&rtplan::read_plan(&file).unwrap().1, |_| {
            ProfileName::Generic.limits()
        })
        .ok()?
        .remove(0)
        .plan,
    )
}

fn changed(beam: &Beam, change: impl Fn(&mut ControlPoint)) -> Beam {
    let mut beam = beam.clone();
    beam.control_points.iter_mut().for_each(change);
    beam
}

/// The ids of the metrics that differ.
fn differences(before: &[Beam], after: &[Beam]) -> Vec<&'static str> {
    let (before, after) = (measured(before), measured(after));
    assert_eq!(before.is_some(), after.is_some());
    let pairs = before
        .iter()
        .flat_map(MetricValues::iter)
        .zip(after.iter().flat_map(MetricValues::iter));
    let differ = |a: Option<f64>, b: Option<f64>| {
        a.zip(b)
            .map_or(a != b, |(a, b)| (a - b).abs() > 1e-8 + 1e-7 * a.abs())
    };
    pairs
        .filter(|((_, a), (_, b))| differ(*a, *b))
        .map(|((metric, _), _)| metric.id)
        .collect()
}

#[track_caller]
fn changes_only(before: &Beam, after: Beam, may_change: &[&str]) {
    let differing = differences(slice::from_ref(before), &[after]);
    assert!(
        differing
            .iter()
            .all(|id| may_change.iter().any(|part| id.contains(part))),
        "{differing:?}"
    );
}

fn flipped(jaws: Option<[f64; 2]>) -> Option<[f64; 2]> {
    jaws.map(|[low, high]| [-high, -low])
}

/// Left becomes right, and the gantry turns the other way.
fn mirrored(beam: &Beam) -> Beam {
    changed(beam, |point| {
        point.x_jaws_mm = flipped(point.x_jaws_mm);
        point.gantry_deg = 360.0 - point.gantry_deg;
        for leaves in &mut point.leaves_mm {
            let (left, right) = leaves.split_at(leaves.len() / 2);
            *leaves = right.iter().chain(left).map(|mm| -mm).collect();
        }
    })
}

/// The first leaf pair becomes the last.
fn upside_down(beam: &Beam) -> Beam {
    let mut beam = changed(beam, |point| {
        point.y_jaws_mm = flipped(point.y_jaws_mm);
        for leaves in &mut point.leaves_mm {
            let banks = leaves.chunks(leaves.len() / 2);
            *leaves = banks.flat_map(|bank| bank.iter().rev().copied()).collect();
        }
    });
    for layer in &mut beam.layers {
        layer.boundaries_mm = layer.boundaries_mm.iter().rev().map(|mm| -mm).collect();
    }
    beam
}

/// The values that a range in the catalogue allows, with room for rounding.
fn allowed_by(range: &str) -> RangeInclusive<f64> {
    const ROUNDING: f64 = 1e-12;
    match range {
        "0 to 1" => -ROUNDING..=1.0 + ROUNDING,
        "≥ 0" => -ROUNDING..=f64::MAX,
        "> 0" => f64::MIN_POSITIVE..=f64::MAX,
        "≥ 1" => 1.0 - ROUNDING..=f64::MAX,
        // An aperture's edges all run along the two axes. If its shadows on them are w and h long,
        // then P ≥ 2(w + h) ≥ 4√(wh) ≥ 4√A, even if it is in pieces. So P² / (4πA) ≥ 4/π.
        "≥ 4/π" => 4.0 / PI - ROUNDING..=f64::MAX,
        _ => panic!("this test does not know the range {range:?}"),
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn mirroring_changes_nothing(beam in beam(1)) {
        changes_only(&beam, mirrored(&beam), &[]);
        changes_only(&beam, upside_down(&beam), &[]);
    }

    #[test]
    fn scaling_the_weights_or_swapping_the_layers_changes_nothing(beam in beam(1)) {
        changes_only(&beam, changed(&beam, |point| point.cumulative_weight *= 37.5), &[]);
        let mut swapped = changed(&beam, |point| point.leaves_mm.reverse());
        swapped.layers.reverse();
        changes_only(&beam, swapped, &[]);
    }

    #[test]
    fn repeating_a_control_point_changes_nothing(beam in beam(1), index in 0..2usize) {
        let mut repeated = beam.clone();
        repeated.control_points.insert(index, beam.control_points[index].clone());
        changes_only(&beam, repeated, &[]);
    }

    #[test]
    fn mlcy_only_exchanges_the_field_sizes(beam in beam(1)) {
        let mut turned = changed(&beam, |point| {
            std::mem::swap(&mut point.x_jaws_mm, &mut point.y_jaws_mm);
        });
        turned.leaf_axis = Axis::Y;
        prop_assert_eq!(
            measured(slice::from_ref(&turned)).map(|values| values.get("field_x_mm")),
            measured(slice::from_ref(&beam)).map(|values| values.get("field_y_mm"))
        );
        changes_only(&beam, turned, &["field_x", "field_y"]);
    }

    #[test]
    fn running_backwards_changes_only_what_rests_on_acceleration(beam in beam(1)) {
        let total = beam.control_points.last().unwrap().cumulative_weight;
        let mut backwards = changed(&beam, |point| {
            point.cumulative_weight = total - point.cumulative_weight;
        });
        backwards.control_points.reverse();
        changes_only(&beam, backwards, &["accel", "mi_total"]);
    }

    #[test]
    fn more_mu_changes_no_aperture(beam in beam(1)) {
        let tripled = Beam { mu: 3.0 * beam.mu, ..beam.clone() };
        changes_only(&beam, tripled, &["mu", "time", "speed", "accel", "dose_rate", "mi_"]);
    }

    #[test]
    fn reordering_beams_changes_only_the_first_and_second_beams_copies(
        first in beam(1),
        second in beam(2),
    ) {
        let differing = differences(&[first.clone(), second.clone()], &[second, first]);
        let is_a_copy = |id: &&str| id.starts_with("beam1_") || id.starts_with("beam2_");
        prop_assert!(differing.iter().all(is_a_copy), "{differing:?}");
    }

    #[test]
    fn each_metric_stays_in_its_stated_range(beam in beam(1)) {
        for (metric, value) in measured(&[beam]).iter().flat_map(MetricValues::iter) {
            let is_allowed = match value {
                Some(value) => allowed_by(metric.range).contains(&value),
                None => !metric.needs.is_empty(),
            };
            prop_assert!(is_allowed, "{} is {value:?}", metric.id);
        }
    }

    #[test]
    fn a_damaged_file_never_panics_and_a_cut_one_is_never_computed(
        damage in vec((any::<Index>(), any::<u8>()), 1..20),
        cut: Index,
    ) {
        let mut file = example("simple", |_, _| {});
        // The last attribute, Approval Status, takes 18 bytes and is in no metric.
        prop_assert!(rtplan::read(&file[..cut.index(file.len() - 18)]).plan.is_err());
        for (place, byte) in damage {
            *place.get_mut(&mut file) = byte;
        }
        if let Ok(plan) = rtplan::read(&file).plan {
            let _ = metrics::of_plan(&plan, |_| ProfileName::Generic.limits());
        }
    }
}
