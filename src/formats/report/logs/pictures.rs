//! One field's delivery in pictures: when the leaves were off, which, and what it did to the
//! fluence.

use maud::{Markup, html};

use crate::formats::report::article::Block;
use crate::formats::report::numbers::fixed;
use crate::formats::report::picture::{Picture, shaded};
use crate::formats::report::plot::{Mark, Plot};
use crate::metrics::fluence::Fluence;
use crate::qa::logs::{Errors, FieldCheck, Spread, Traces};

const SIDE_PT: f64 = 180.0;
const BLUES: [&str; 8] = [
    "#e4edf6", "#c6daec", "#a3c2df", "#7ea8d0", "#5b8ebf", "#3d73a8", "#28598c", "#173f69",
];
const REDS: [&str; 5] = ["#fbd9c9", "#f4a582", "#e0705a", "#c13b37", "#8f1d1d"];
/// The darkest red, as a share of the highest fluence.
const LARGEST_DIFFERENCE: f32 = 0.05;

pub fn pictures(check: &FieldCheck, traces: &Traces) -> Vec<Block> {
    let tolerance_mm = check.tolerances.leaf_mm;
    let mut plots = Vec::new();
    if !traces.expected_along_beam.is_empty() {
        let caption = "What the machine meant to do, against the plan. Dashed: the tolerance.";
        plots.push(along_beam(
            caption,
            &traces.expected_along_beam,
            tolerance_mm,
        ));
    }
    let caption = "What the machine did, against what it meant. Dashed: the tolerance.";
    plots.push(along_beam(caption, &traces.actual_along_beam, tolerance_mm));
    plots.push(by_leaf(&traces.by_leaf_mm, tolerance_mm));
    vec![
        Block::Plots(plots),
        Block::Pictures(vec![delivered(traces), difference(traces)]),
        errors_by_axis(check),
    ]
}

fn along_beam(caption: &str, errors_mm: &[(f64, f64)], tolerance_mm: f64) -> Plot {
    let ends = errors_mm.first().into_iter().chain(errors_mm.last());
    Plot::new(caption, "MU given", "Farthest leaf (mm)")
        .with(Mark::Unseen, ends.clone().map(|&(mu, _)| (mu, 0.0)))
        .with(Mark::Guide, ends.map(|&(mu, _)| (mu, tolerance_mm)))
        .with(Mark::Line, errors_mm.iter().copied())
}

fn by_leaf(errors_mm: &[f64], tolerance_mm: f64) -> Plot {
    let (bank_b, bank_a) = errors_mm.split_at(errors_mm.len() / 2);
    let pairs = (1..).zip(bank_b.iter().zip(bank_a));
    let (beyond, within): (Vec<_>, Vec<_>) = pairs
        .map(|(pair, (b_mm, a_mm))| (f64::from(pair), b_mm.max(*a_mm)))
        .partition(|&(_, mm)| mm > tolerance_mm);
    let last_pair = bank_a.len() as f64;

    let caption = "Each pair's largest error in either comparison. Crosses are over the tolerance.";
    Plot::new(caption, "Leaf pair", "Largest error (mm)")
        .with(Mark::Unseen, [(1.0, 0.0)])
        .with(
            Mark::Guide,
            [(1.0, tolerance_mm), (last_pair, tolerance_mm)],
        )
        .with(Mark::Dots, within)
        .with(Mark::Crosses, beyond)
}

fn delivered(traces: &Traces) -> Picture {
    let map = &traces.delivered;
    let caption = format!(
        "The delivered fluence, in a square of {} cm. Darker is more.",
        (map.width.max(map.height) + 5) / 10
    );
    framed(caption, map, shade(map, &map.values, map.maximum(), &BLUES))
}

fn difference(traces: &Traces) -> Picture {
    let (map, reference) = (&traces.delivered, &traces.reference);
    let pairs = map.values.iter().zip(&reference.values);
    let differences: Vec<f32> = pairs.map(|(given, due)| (given - due).abs()).collect();
    let darkest = LARGEST_DIFFERENCE * reference.maximum();
    let shapes = html! {
        (shade(map, &reference.values, reference.maximum() / 5.0, &["#eef0f2"]))
        (shade(map, &differences, darkest, &REDS))
    };
    let caption = format!(
        "Where it differs from the plan's, which is grey. Each shade of red is {:.0}% of the \
         highest fluence.",
        100.0 * LARGEST_DIFFERENCE / REDS.len() as f32
    );
    framed(caption, map, shapes)
}

/// A map's first line is its lowest, and a picture's is its top.
fn shade(map: &Fluence, values: &[f32], darkest: f32, shades: &[&str]) -> Markup {
    let lines = values.chunks(map.width).rev();
    let from_the_top: Vec<f32> = lines.flatten().copied().collect();
    shaded(&from_the_top, map.width, darkest, shades)
}

/// The map in the middle of a square.
fn framed(caption: String, map: &Fluence, shapes: Markup) -> Picture {
    let side = map.width.max(map.height);
    let transform = format!(
        "scale({:.4}) translate({} {})",
        SIDE_PT / side as f64,
        (side - map.width) / 2,
        (side - map.height) / 2
    );
    Picture {
        caption,
        width: SIDE_PT,
        height: SIDE_PT,
        shapes: html! {
            g transform=(transform) { (shapes) }
            rect width=(SIDE_PT) height=(SIDE_PT) fill="none" stroke="#c9ced4" {}
        },
        labels: Vec::new(),
    }
}

fn errors_by_axis(check: &FieldCheck) -> Block {
    let tolerances = &check.tolerances;
    let row = |axis: &str, tolerance: f64, spread_of: fn(&Errors) -> Spread| {
        let to_plan = check.against_plan.as_ref().map(spread_of);
        let to_expected = spread_of(&check.against_expected);
        [
            axis.into(),
            fixed(to_plan.map(|spread| spread.largest), 2),
            fixed(to_plan.map(|spread| spread.rms), 2),
            fixed(to_expected.largest, 2),
            fixed(to_expected.rms, 2),
            tolerance.to_string(),
        ]
    };
    let header = [
        "Axis",
        "To the plan, largest",
        "To the plan, RMS",
        "Error, largest",
        "Error, RMS",
        "Tolerance",
    ];
    let rows = [
        row("Leaves, mm", tolerances.leaf_mm, |all| all.leaf_mm),
        row("Jaws, mm", tolerances.jaw_mm, |all| all.jaw_mm),
        row("Gantry, °", tolerances.gantry_deg, |all| all.gantry_deg),
        row("Collimator, °", tolerances.collimator_deg, |all| {
            all.collimator_deg
        }),
    ];
    Block::table(header, rows)
}
