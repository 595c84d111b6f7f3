//! What kind of beam this is. A model speaks only for kinds that it was trained on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Beam, ControlPoint, EPSILON, Layer};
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

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BeamKind {
    pub technique: Technique,
    pub energy: String,
    pub leaf_geometry: String,
    pub has_modifier: bool,
}

impl Technique {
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
                "unknown technique {text:?}; choose one of vmat, conformal_arc, sliding_window, step_and_shoot, static"
            )),
        }
    }
}

impl Beam {
    pub fn technique(&self) -> Technique {
        let shares = self.interval_shares();
        let steps = self.gantry_steps_deg();
        let moves: Vec<bool> = self
            .control_points
            .windows(2)
            .map(|pair| leaves_move(&pair[0], &pair[1]))
            .collect();
        let moves_with_beam_on = moves
            .iter()
            .zip(&shares)
            .any(|(&moves, &share)| moves && share > 0.0);
        let is_arc = steps.iter().sum::<f64>() > EPSILON;
        match (is_arc, moves_with_beam_on) {
            (true, true) if !has_even_output(&shares, &steps) => Technique::Vmat,
            (true, _) => Technique::ConformalArc,
            (false, true) => Technique::SlidingWindow,
            (false, false) if moves.contains(&true) => Technique::StepAndShoot,
            (false, false) => Technique::Static,
        }
    }

    pub fn kind(&self) -> BeamKind {
        let energy = self
            .energy_mv
            .map_or("unstated energy".into(), |mv| format!("{mv} MV"));
        BeamKind {
            technique: self.technique(),
            energy: format!("{energy} {}", self.fluence_mode).trim_end().into(),
            leaf_geometry: leaf_geometry(&self.layers),
            has_modifier: self.has_modifier,
        }
    }
}

fn leaves_move(from: &ControlPoint, to: &ControlPoint) -> bool {
    let mut layers = from.leaves_mm.iter().zip(&to.leaves_mm);
    layers.any(|(from, to)| {
        from.iter()
            .zip(to.iter())
            .any(|(a, b)| (a - b).abs() > EPSILON)
    })
}

/// Our choice: no attribute tells a dynamic conformal arc from VMAT, but its MU per degree is constant.
fn has_even_output(shares: &[f64], steps_deg: &[f64]) -> bool {
    const ROUNDING: f64 = 0.02;
    let arc_deg: f64 = steps_deg.iter().sum();
    shares
        .iter()
        .zip(steps_deg)
        .all(|(share, step)| (share - step / arc_deg).abs() <= ROUNDING * step / arc_deg)
}

/// The hash tells apart collimators with equal counts and widths.
fn leaf_geometry(layers: &[Layer]) -> String {
    let mut layers: Vec<&Layer> = layers.iter().collect();
    layers.sort_by_key(|layer| layer.pairs());
    let pairs: Vec<String> = layers
        .iter()
        .map(|layer| layer.pairs().to_string())
        .collect();
    let widths = layers
        .iter()
        .flat_map(|layer| layer.boundaries_mm.windows(2))
        .map(|edge| edge[1] - edge[0]);
    let narrowest_mm = (widths.fold(f64::INFINITY, f64::min) * 100.0).round() / 100.0;
    let boundaries = layers.iter().flat_map(|layer| &layer.boundaries_mm);
    let hash =
        Digest::of_parts(boundaries.map(|mm| ((mm * 100.0).round() as i64).to_le_bytes())).short();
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

#[cfg(test)]
mod tests {
    use super::super::Rotation;
    use super::super::examples::*;
    use super::*;

    #[test]
    fn techniques_are_told_by_what_moves_with_the_beam_on() {
        let technique = |points: &[(f64, f64, f64)]| {
            let points = points
                .iter()
                .map(|&(angle, weight, right)| point(angle, weight, &[&[(0.0, right)]]));
            beam(10.0, &[&[0.0, 5.0]], points.collect()).technique()
        };
        assert_eq!(
            technique(&[(0.0, 0.0, 5.0), (0.0, 1.0, 5.0)]),
            Technique::Static
        );
        assert_eq!(
            technique(&[(0.0, 0.0, 5.0), (0.0, 1.0, 9.0)]),
            Technique::SlidingWindow
        );
        assert_eq!(
            technique(&[
                (0.0, 0.0, 5.0),
                (0.0, 1.0, 5.0),
                (0.0, 1.0, 9.0),
                (0.0, 2.0, 9.0)
            ]),
            Technique::StepAndShoot
        );
        assert_eq!(
            technique(&[(0.0, 0.0, 5.0), (2.0, 1.0, 7.0), (6.0, 3.0, 9.0)]),
            Technique::ConformalArc
        );
        assert_eq!(
            technique(&[(0.0, 0.0, 5.0), (2.0, 2.0, 7.0), (6.0, 3.0, 9.0)]),
            Technique::Vmat
        );
    }

    #[test]
    fn an_arc_of_two_points_follows_its_rotation_direction() {
        let mut arc = rectangle();
        (
            arc.control_points[0].gantry_deg,
            arc.control_points[1].gantry_deg,
        ) = (181.0, 179.0);
        for (rotation, expected) in [
            (Rotation::Clockwise, 358.0),
            (Rotation::CounterClockwise, 2.0),
            (Rotation::None, 2.0),
        ] {
            arc.control_points[0].rotation = rotation;
            assert_eq!(arc.gantry_steps_deg(), [expected]);
        }
    }
}
