//! What kind of beam this is. A model predicts only for the kinds that it was trained on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::control_point::{ControlPoint, EPSILON, Layer};
use crate::domain::digest::Digest;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Technique {
    Vmat,
    ConformalArc,
    SlidingWindow,
    StepAndShoot,
    Static,
}

/// What must match before a beam counts as being like those that a model was trained on.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BeamKind {
    pub technique: Technique,
    pub energy: String,
    pub leaf_geometry: String,
    pub has_modifier: bool,
}

impl Technique {
    /// Tells the technique from what moves while the beam is on. `mu_shares` and `steps_deg` give
    /// each interval's share of the MU and its gantry travel.
    pub(super) fn of(points: &[ControlPoint], mu_shares: &[f64], steps_deg: &[f64]) -> Self {
        let mut leaves_move = false;
        let mut leaves_move_with_beam_on = false;
        for ([from, to], &mu_share) in points.array_windows().zip(mu_shares) {
            if from.leaves_move_until(to) {
                leaves_move = true;
                leaves_move_with_beam_on |= mu_share > 0.0;
            }
        }

        let is_arc = steps_deg.iter().sum::<f64>() > EPSILON;
        if is_arc && leaves_move_with_beam_on && !has_even_output(mu_shares, steps_deg) {
            Self::Vmat
        } else if is_arc {
            Self::ConformalArc
        } else if leaves_move_with_beam_on {
            Self::SlidingWindow
        } else if leaves_move {
            Self::StepAndShoot
        } else {
            Self::Static
        }
    }

    pub fn is_arc(self) -> bool {
        matches!(self, Self::Vmat | Self::ConformalArc)
    }
}

/// Settings may spell a technique as reports do: "VMAT", "sliding window", "step-and-shoot".
impl TryFrom<String> for Technique {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
            "vmat" => Ok(Self::Vmat),
            "conformal_arc" => Ok(Self::ConformalArc),
            "sliding_window" => Ok(Self::SlidingWindow),
            "step_and_shoot" => Ok(Self::StepAndShoot),
            "static" | "static_field" => Ok(Self::Static),
            _ => Err(format!(
                "unknown technique {text:?}; choose one of vmat, conformal_arc, sliding_window, \
                 step_and_shoot, static"
            )),
        }
    }
}

/// Whether the MU per degree are the same throughout an arc.
///
/// Our choice: this is how we tell a dynamic conformal arc from VMAT, since no attribute does.
fn has_even_output(mu_shares: &[f64], steps_deg: &[f64]) -> bool {
    const ROUNDING: f64 = 0.02;
    let arc_deg: f64 = steps_deg.iter().sum();
    mu_shares.iter().zip(steps_deg).all(|(mu_share, step_deg)| {
        let even_share = step_deg / arc_deg;
        (mu_share - even_share).abs() <= ROUNDING * step_deg / arc_deg
    })
}

/// Names an MLC by its pair counts, its narrowest leaf and a hash of its leaf boundaries.
///
/// The hash tells apart collimators with equal counts and widths.
pub(super) fn leaf_geometry(layers: &[Layer]) -> String {
    let mut layers: Vec<&Layer> = layers.iter().collect();
    layers.sort_by_key(|layer| layer.pairs());
    let pairs: Vec<String> = layers
        .iter()
        .map(|layer| layer.pairs().to_string())
        .collect();

    let mut narrowest_mm = f64::INFINITY;
    for layer in &layers {
        for [low_mm, high_mm] in layer.boundaries_mm.array_windows() {
            narrowest_mm = narrowest_mm.min(high_mm - low_mm);
        }
    }
    let narrowest_mm = (narrowest_mm * 100.0).round() / 100.0;

    let boundaries_mm = layers.iter().flat_map(|layer| &layer.boundaries_mm);
    let hundredths = boundaries_mm.map(|mm| (mm * 100.0).round() as i64);
    let hash = Digest::of_parts(hundredths.map(i64::to_le_bytes)).short();

    format!(
        "{} pairs from {narrowest_mm} mm [{}]",
        pairs.join("+"),
        &hash[..6]
    )
}

impl fmt::Display for Technique {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vmat => "VMAT",
            Self::ConformalArc => "conformal arc",
            Self::SlidingWindow => "sliding window",
            Self::StepAndShoot => "step and shoot",
            Self::Static => "static field",
        })
    }
}

impl fmt::Display for BeamKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let modifier = if self.has_modifier {
            ", with a wedge, block or applicator"
        } else {
            ""
        };
        write!(
            f,
            "{}, {}, {}{modifier}",
            self.technique, self.energy, self.leaf_geometry
        )
    }
}
