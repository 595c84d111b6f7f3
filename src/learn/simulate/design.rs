//! The few numbers from which a simulated plan is made, and how they vary from plan to plan.

use rand::RngExt;

use crate::domain::random::Random;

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

    /// Draws what is treated, with its usual sizes and doses per fraction. How hard the plan is to
    /// deliver is drawn independently of that.
    pub(super) fn draw(random: &mut Random) -> Self {
        let (label, half_width_mm, half_height_mm, doses_gy): (_, _, _, &[f64]) =
            match random.random_range(0..100) {
                0..25 => ("Prostate", 32.0..58.0, 30.0..55.0, &[2.0, 2.5, 3.0]),
                25..50 => ("Pelvis", 60.0..90.0, 70.0..150.0, &[1.8, 2.0]),
                50..72 => ("HeadNeck", 50.0..85.0, 60.0..125.0, &[2.0, 2.12, 2.2]),
                72..88 => ("Lung", 35.0..70.0, 35.0..80.0, &[2.0, 2.75, 3.0]),
                _ => ("SBRT", 20.0..45.0, 15.0..45.0, &[6.0, 7.5, 8.0, 10.0]),
            };
        Self {
            label,
            half_width_mm: random.random_range(half_width_mm),
            half_height_mm: random.random_range(half_height_mm),
            openness: random.random_range(0.11f64.ln()..0.75f64.ln()).exp(),
            raggedness: random.random_range(0.05..0.95),
            dwell_deg: random.random_range(6.0..34.0),
            dose_per_fraction_gy: doses_gy[random.random_range(0..doses_gy.len())],
            output_swing: random.random_range(0.08..0.6),
        }
    }
}
