//! Makes up a plan's two full arcs, on a Millennium 120 MLC.
//!
//! The leaves stay inside the outline of a rounded target. As in an optimised plan, they dart to a
//! new shape, and dwell there until the next.

use std::f64::consts::TAU;

use rand::RngExt;

use super::design::Design;
use crate::domain::plan::{Axis, Beam, BeamSetup, ControlPoint, Layer, ProfileName, Rotation};
use crate::domain::random::{Random, normal};

const ARC_DEG: f64 = 358.0;
const MINIMUM_GAP_MM: f64 = 0.5;
const JAW_MARGIN_MM: f64 = 3.0;

/// The machine that the arcs are planned for.
pub struct Linac<'a> {
    pub name: &'a str,
    pub profile: ProfileName,
    /// In each arc.
    pub control_points: usize,
}

/// Where the two leaves of a pair stand.
#[derive(Clone, Copy)]
struct LeafPair {
    left_mm: f64,
    right_mm: f64,
}

/// The target, as one arc sees it.
struct Outline {
    /// For each leaf pair; 0 where the pair lies outside the target.
    half_widths_mm: Vec<f64>,
    x_jaw_mm: f64,
    y_jaw_mm: f64,
}

fn millennium_120() -> Layer {
    let edges = (-200..-100)
        .step_by(10)
        .chain((-100..100).step_by(5))
        .chain((100..=200).step_by(10));
    Layer {
        boundaries_mm: edges.map(f64::from).collect(),
    }
}

/// To the nearest 1 / `per_unit`. Adding 0 turns -0 into 0.
fn rounded(value: f64, per_unit: f64) -> f64 {
    (value * per_unit).round() / per_unit + 0.0
}

pub fn two_arcs(linac: &Linac, design: &Design, random: &mut Random) -> Vec<Beam> {
    let first_share = random.random_range(0.4..0.6);
    vec![
        arc(linac, design, 1, first_share, random),
        arc(linac, design, 2, 1.0 - first_share, random),
    ]
}

fn arc(linac: &Linac, design: &Design, number: i32, dose_share: f64, random: &mut Random) -> Beam {
    let layer = millennium_120();
    let limits = linac.profile.limits();
    let step_deg = ARC_DEG / (linac.control_points - 1) as f64;
    // How far a leaf may travel between two control points.
    let reach_mm = limits.leaf_speed_mm_per_s * step_deg / limits.gantry_speed_deg_per_s
        * random.random_range(0.7..0.99);
    let outline = Outline::draw(design, &layer, random);

    let mut shapes = Shapes {
        design,
        half_widths_mm: &outline.half_widths_mm,
        sweep_phase: random.random_range(0.0..TAU),
    };
    let mut goals = shapes.next(random);
    let mut pairs = goals.clone();
    let weights = cumulative_weights(linac.control_points, design.output_swing, random);

    let mut control_points = Vec::new();
    let mut mean_opening_mm = 0.0;
    for (index, cumulative_weight) in weights.into_iter().enumerate() {
        if random.random_bool((step_deg / design.dwell_deg).min(1.0)) {
            goals = shapes.next(random);
        }
        for (pair, &goal) in pairs.iter_mut().zip(&goals) {
            pair.move_towards(goal, reach_mm, random);
        }
        mean_opening_mm += outline.total_opening_mm(&pairs) / linac.control_points as f64;

        let (gantry_deg, rotation) = gantry(number, index as f64 * step_deg);
        control_points.push(ControlPoint {
            gantry_deg,
            rotation,
            dose_rate_mu_per_min: Some(limits.dose_rate_mu_per_min),
            cumulative_weight,
            x_jaws_mm: Some([-outline.x_jaw_mm, outline.x_jaw_mm]),
            y_jaws_mm: Some([-outline.y_jaw_mm, outline.y_jaw_mm]),
            leaves_mm: vec![outline.leaf_positions_mm(&pairs).into()],
        });
    }

    // The less of the target is open, the more MU give the same dose.
    let exposed_share = mean_opening_mm / (2.0 * outline.half_widths_mm.iter().sum::<f64>());
    let mu_per_gy = 115.0 * random.random_range(0.9..1.1) / exposed_share.powf(0.9);
    Beam {
        number,
        name: format!("Arc {number}"),
        machine_name: linac.name.into(),
        machine_model: machine_model(linac.profile).into(),
        mu: rounded(design.dose_per_fraction_gy * dose_share * mu_per_gy, 10.0),
        energy_mv: Some(6.0),
        fluence_mode: String::new(),
        has_modifier: false,
        setup: BeamSetup::default(),
        leaf_axis: Axis::X,
        layers: vec![layer],
        control_points,
    }
}

/// The gantry's angle and direction. The first arc runs clockwise, and the second runs back.
fn gantry(arc_number: i32, travelled_deg: f64) -> (f64, Rotation) {
    let (angle_deg, rotation) = if arc_number == 1 {
        (181.0 + travelled_deg, Rotation::Clockwise)
    } else {
        (179.0 - travelled_deg, Rotation::CounterClockwise)
    };
    (rounded(angle_deg, 100.0).rem_euclid(360.0), rotation)
}

fn machine_model(profile: ProfileName) -> &'static str {
    match profile {
        ProfileName::TrueBeam => "TDS",
        ProfileName::Clinac => "2300IX",
        _ => "",
    }
}

impl LeafPair {
    /// Goes a random part of the way, but no farther than `reach_mm`, and never closes.
    fn move_towards(&mut self, goal: Self, reach_mm: f64, random: &mut Random) {
        let eagerness: f64 = random.random_range(0.25..1.0);
        let moved = |from_mm: f64, to_mm: f64| {
            from_mm + (eagerness * (to_mm - from_mm)).clamp(-reach_mm, reach_mm)
        };
        self.left_mm = moved(self.left_mm, goal.left_mm);
        self.right_mm = moved(self.right_mm, goal.right_mm).max(self.left_mm + MINIMUM_GAP_MM);
    }
}

impl Outline {
    /// The collimator turns between arcs, so each sees a slightly different outline.
    fn draw(design: &Design, layer: &Layer, random: &mut Random) -> Self {
        let half_width_mm = rounded(design.half_width_mm * random.random_range(0.92..1.08), 10.0);
        let half_height_mm = rounded(
            design.half_height_mm * random.random_range(0.92..1.08),
            10.0,
        );

        let half_width_between = |&[low_mm, high_mm]: &[f64; 2]| {
            let height_share = (low_mm + high_mm) / 2.0 / half_height_mm;
            half_width_mm * (1.0 - height_share.powi(4)).max(0.0).sqrt()
        };
        Self {
            half_widths_mm: layer
                .boundaries_mm
                .array_windows()
                .map(half_width_between)
                .collect(),
            x_jaw_mm: rounded(half_width_mm + JAW_MARGIN_MM, 10.0),
            y_jaw_mm: rounded(half_height_mm + JAW_MARGIN_MM, 10.0),
        }
    }

    fn covers(&self, pair: usize) -> bool {
        self.half_widths_mm[pair] > 0.0
    }

    /// The sum of the gaps of the pairs that face the target.
    fn total_opening_mm(&self, pairs: &[LeafPair]) -> f64 {
        (0..pairs.len())
            .filter(|&index| self.covers(index))
            .map(|index| pairs[index].right_mm - pairs[index].left_mm)
            .sum()
    }

    /// The left bank and then the right, as DICOM lists them. A pair outside the target is parked,
    /// closed, behind a jaw.
    fn leaf_positions_mm(&self, pairs: &[LeafPair]) -> Vec<f64> {
        let parked_mm = -self.x_jaw_mm - 5.0;
        let mut positions_mm = vec![rounded(parked_mm, 10.0); 2 * pairs.len()];
        for (index, pair) in pairs.iter().enumerate() {
            if self.covers(index) {
                positions_mm[index] = rounded(pair.left_mm, 10.0);
                positions_mm[pairs.len() + index] = rounded(pair.right_mm, 10.0);
            }
        }
        positions_mm
    }
}

/// The shapes that the leaves head for, one after another.
struct Shapes<'a> {
    design: &'a Design,
    half_widths_mm: &'a [f64],
    /// The opening sweeps from side to side, as the sine of this.
    sweep_phase: f64,
}

impl Shapes<'_> {
    fn next(&mut self, random: &mut Random) -> Vec<LeafPair> {
        self.sweep_phase += random.random_range(0.3..1.4);
        let openness = self.design.openness;
        let raggedness = self.design.raggedness;

        // From one pair to the next, the gap and its place each wander.
        let correlation = 1.0 - raggedness.powi(2);
        let mut gap_drift = normal(random, 1.0);
        let mut place_drift = normal(random, 1.0);
        let mut pairs = Vec::with_capacity(self.half_widths_mm.len());
        for &half_width_mm in self.half_widths_mm {
            gap_drift = wander(gap_drift, correlation, random);
            place_drift = wander(place_drift, correlation, random);

            let share = (openness * (1.0 + (0.35 + 0.8 * raggedness) * gap_drift)).clamp(0.0, 1.0);
            let gap_mm = (2.0 * half_width_mm * share).max(MINIMUM_GAP_MM);
            let place = (self.sweep_phase.sin() + 0.5 * raggedness * place_drift).clamp(-1.0, 1.0);
            let centre_mm = place * (half_width_mm - gap_mm / 2.0).max(0.0);
            pairs.push(LeafPair {
                left_mm: centre_mm - gap_mm / 2.0,
                right_mm: centre_mm + gap_mm / 2.0,
            });
        }
        pairs
    }
}

/// The next value in a series of standard normal values, each correlated with the one before.
fn wander(value: f64, correlation: f64, random: &mut Random) -> f64 {
    correlation * value + normal(random, (1.0 - correlation * correlation).sqrt())
}

/// For each control point, the share of the MU given so far. The output wanders along the arc.
fn cumulative_weights(count: usize, swing: f64, random: &mut Random) -> Vec<f64> {
    const CORRELATION: f64 = 0.97;
    let mut level = normal(random, 1.0);
    let mut sum = 0.0;
    let mut sums = vec![0.0];
    for _ in 1..count {
        level = wander(level, CORRELATION, random);
        sum += (swing * level).exp();
        sums.push(sum);
    }
    sums.into_iter()
        .map(|part| rounded(part / sum, 1e8))
        .collect()
}
