//! Two full arcs on a Millennium 120, whose leaves dart and dwell inside an ellipsoid's outline as an optimiser's do.

use std::f64::consts::TAU;

use rand::RngExt;

use super::Site;
use crate::domain::plan::{Axis, Beam, BeamSetup, ControlPoint, Layer, ProfileName, Rotation};
use crate::domain::random::{Random, normal};

const ARC_DEG: f64 = 358.0;
const MINIMUM_GAP_MM: f64 = 0.5;
const JAW_MARGIN_MM: f64 = 3.0;

/// What a planner and an optimiser would decide.
#[derive(Debug, Clone, Copy)]
pub struct Design {
    pub label: &'static str,
    pub half_width_mm: f64,
    pub half_height_mm: f64,
    /// The share of the target's width that a typical gap opens.
    pub openness: f64,
    /// From 0, where neighbouring leaves move together, to 1, where they do not.
    pub raggedness: f64,
    /// The gantry's travel between two changes of shape.
    pub dwell_deg: f64,
    pub dose_per_fraction_gy: f64,
    /// How unevenly the MU are spread along the arc.
    pub output_swing: f64,
}

impl Design {
    pub const SIMPLE: Self = Self {
        label: "Simple",
        half_width_mm: 52.0,
        half_height_mm: 45.0,
        openness: 0.55,
        raggedness: 0.25,
        dwell_deg: 20.0,
        dose_per_fraction_gy: 2.0,
        output_swing: 0.25,
    };
    pub const COMPLEX: Self = Self {
        label: "Complex",
        half_width_mm: 55.0,
        half_height_mm: 85.0,
        openness: 0.13,
        raggedness: 0.75,
        dwell_deg: 10.0,
        dose_per_fraction_gy: 2.0,
        output_swing: 0.4,
    };

    pub(super) fn draw(random: &mut Random) -> Self {
        let (label, width, height, doses): (_, _, _, &[f64]) = match random.random_range(0..100) {
            0..25 => ("Prostate", 32.0..58.0, 30.0..55.0, &[2.0, 2.5, 3.0]),
            25..50 => ("Pelvis", 60.0..90.0, 70.0..150.0, &[1.8, 2.0]),
            50..72 => ("HeadNeck", 50.0..85.0, 60.0..125.0, &[2.0, 2.12, 2.2]),
            72..88 => ("Lung", 35.0..70.0, 35.0..80.0, &[2.0, 2.75, 3.0]),
            _ => ("SBRT", 20.0..45.0, 15.0..45.0, &[6.0, 7.5, 8.0, 10.0]),
        };
        Self {
            label,
            half_width_mm: random.random_range(width),
            half_height_mm: random.random_range(height),
            openness: random.random_range(0.11f64.ln()..0.75f64.ln()).exp(),
            raggedness: random.random_range(0.05..0.95),
            dwell_deg: random.random_range(6.0..34.0),
            dose_per_fraction_gy: doses[random.random_range(0..doses.len())],
            output_swing: random.random_range(0.08..0.6),
        }
    }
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

fn rounded(value: f64, per_unit: f64) -> f64 {
    (value * per_unit).round() / per_unit + 0.0
}

pub fn two_arcs(site: &Site, design: &Design, random: &mut Random) -> Vec<Beam> {
    let first_share = random.random_range(0.4..0.6);
    vec![
        arc(site, design, 1, first_share, random),
        arc(site, design, 2, 1.0 - first_share, random),
    ]
}

fn arc(site: &Site, design: &Design, number: i32, dose_share: f64, random: &mut Random) -> Beam {
    let layer = millennium_120();
    let limits = site.profile.limits();
    let step_deg = ARC_DEG / (site.control_points - 1) as f64;
    let reach_mm = limits.leaf_speed_mm_per_s * step_deg / limits.gantry_speed_deg_per_s
        * random.random_range(0.7..0.99);
    // The collimator turns between arcs, so each sees another outline.
    let [half_width, half_height] = [design.half_width_mm, design.half_height_mm]
        .map(|mm| rounded(mm * random.random_range(0.92..1.08), 10.0));
    let outline = |edge: &[f64]| {
        half_width
            * (1.0 - ((edge[0] + edge[1]) / 2.0 / half_height).powi(4))
                .max(0.0)
                .sqrt()
    };
    let half_widths: Vec<f64> = layer.boundaries_mm.windows(2).map(outline).collect();
    let [x_jaw, y_jaw] = [half_width, half_height].map(|mm| rounded(mm + JAW_MARGIN_MM, 10.0));
    let parked_mm = -x_jaw - 5.0;

    let mut shapes = Shapes {
        design,
        half_widths: &half_widths,
        sweep_phase: random.random_range(0.0..TAU),
    };
    let mut goals = shapes.next(random);
    let mut pairs = goals.clone();
    let (mut control_points, mut open_mm) = (Vec::new(), 0.0);
    for (index, cumulative_weight) in
        cumulative_weights(site.control_points, design.output_swing, random)
            .into_iter()
            .enumerate()
    {
        if random.random_bool((step_deg / design.dwell_deg).min(1.0)) {
            goals = shapes.next(random);
        }
        for (pair, goal) in pairs.iter_mut().zip(&goals) {
            let eagerness = random.random_range(0.25..1.0);
            let [left, right] = [0, 1].map(|side| {
                pair[side] + (eagerness * (goal[side] - pair[side])).clamp(-reach_mm, reach_mm)
            });
            *pair = [left, right.max(left + MINIMUM_GAP_MM)];
        }
        let in_field = || {
            pairs
                .iter()
                .zip(&half_widths)
                .map(|(pair, &half)| (half > 0.0).then_some(pair))
        };
        open_mm += in_field()
            .flatten()
            .map(|[left, right]| right - left)
            .sum::<f64>()
            / site.control_points as f64;
        let bank = |side: usize| {
            in_field().map(move |pair| rounded(pair.map_or(parked_mm, |pair| pair[side]), 10.0))
        };
        let travelled_deg = index as f64 * step_deg;
        control_points.push(ControlPoint {
            gantry_deg: rounded(
                if number == 1 {
                    181.0 + travelled_deg
                } else {
                    179.0 - travelled_deg
                },
                100.0,
            )
            .rem_euclid(360.0),
            rotation: if number == 1 {
                Rotation::Clockwise
            } else {
                Rotation::CounterClockwise
            },
            dose_rate_mu_per_min: Some(limits.dose_rate_mu_per_min),
            cumulative_weight,
            x_jaws_mm: Some([-x_jaw, x_jaw]),
            y_jaws_mm: Some([-y_jaw, y_jaw]),
            leaves_mm: vec![bank(0).chain(bank(1)).collect()],
        });
    }
    // The less of the target is open, the more MU give the same dose.
    let exposed_share = open_mm / (2.0 * half_widths.iter().sum::<f64>());
    let mu_per_gy = 115.0 * random.random_range(0.9..1.1) / exposed_share.powf(0.9);
    Beam {
        number,
        name: format!("Arc {number}"),
        machine_name: site.machine.clone(),
        machine_model: match site.profile {
            ProfileName::TrueBeam => "TDS".into(),
            ProfileName::Clinac => "2300IX".into(),
            _ => String::new(),
        },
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

/// The shapes that the leaves head for, one after another.
struct Shapes<'a> {
    design: &'a Design,
    half_widths: &'a [f64],
    sweep_phase: f64,
}

impl Shapes<'_> {
    fn next(&mut self, random: &mut Random) -> Vec<[f64; 2]> {
        self.sweep_phase += random.random_range(0.3..1.4);
        let Design {
            openness,
            raggedness,
            ..
        } = *self.design;
        let kept = 1.0 - raggedness.powi(2);
        let mut drift = [normal(random, 1.0), normal(random, 1.0)];
        let pair = |&half_width: &f64| {
            drift = drift.map(|value| kept * value + normal(random, (1.0 - kept * kept).sqrt()));
            let share = (openness * (1.0 + (0.35 + 0.8 * raggedness) * drift[0])).clamp(0.0, 1.0);
            let gap = (2.0 * half_width * share).max(MINIMUM_GAP_MM);
            let place = (self.sweep_phase.sin() + 0.5 * raggedness * drift[1]).clamp(-1.0, 1.0);
            let centre = place * (half_width - gap / 2.0).max(0.0);
            [centre - gap / 2.0, centre + gap / 2.0]
        };
        self.half_widths.iter().map(pair).collect()
    }
}

fn cumulative_weights(count: usize, swing: f64, random: &mut Random) -> Vec<f64> {
    const KEPT: f64 = 0.97;
    let (mut level, mut sum) = (normal(random, 1.0), 0.0);
    let mut sums = vec![0.0];
    for _ in 1..count {
        level = KEPT * level + normal(random, (1.0 - KEPT * KEPT).sqrt());
        sum += (swing * level).exp();
        sums.push(sum);
    }
    sums.into_iter()
        .map(|part| rounded(part / sum, 1e8))
        .collect()
}
