//! How far gantry and leaves move, and how long that takes at the machine's limits.
//!
//! The slowest axis sets each interval's time. Acceleration limits and jaws are left out.

use super::apertures::{Apertures, max};
use crate::domain::plan::{Beam, EPSILON, Profile};

pub struct Interval {
    pub mu: f64,
    pub gantry_deg: f64,
    pub time_s: f64,
}

pub struct Motion {
    pub intervals: Vec<Interval>,
    /// For each leaf that is involved or moves: whether its pair owns a used row.
    pub involved: Vec<bool>,
    /// Those leaves' absolute displacements, interval after interval.
    pub displacements_mm: Vec<f64>,
    pub involved_travel_mm: f64,
    pub arc_length_deg: f64,
    pub is_dynamic: bool,
}

impl Motion {
    pub fn of(beam: &Beam, apertures: &Apertures, profile: &Profile) -> Self {
        let spans = leaf_spans(beam, apertures);
        let involved: Vec<bool> = spans
            .iter()
            .flat_map(|span| span.involved.iter().copied())
            .collect();
        let mut displacements_mm = Vec::with_capacity(involved.len() * beam.control_points.len());
        let mut travel_mm = vec![0.0; involved.len()];
        let mut leaves_move_with_beam_on = false;
        let mut intervals = Vec::with_capacity(beam.control_points.len());
        let steps = beam
            .control_points
            .array_windows()
            .zip(&apertures.interval_shares)
            .zip(beam.gantry_steps_deg());
        for (([from, to], share), gantry_deg) in steps {
            let start = displacements_mm.len();
            for span in &spans {
                let [from, to] = [from, to]
                    .map(|point| &point.leaves_mm[span.layer][span.first..][..span.involved.len()]);
                displacements_mm.extend(from.iter().zip(to).map(|(from, to)| (to - from).abs()));
            }
            let moved = &displacements_mm[start..];
            travel_mm
                .iter_mut()
                .zip(moved)
                .for_each(|(travel, mm)| *travel += mm);
            // Floats that are not negative order as their bits do, and that loop is vectorised.
            let farthest_mm =
                f64::from_bits(moved.iter().map(|mm| mm.to_bits()).max().unwrap_or(0));
            let mu = beam.mu * share;
            let dose_rate = profile.dose_rate_from(beam, from);
            leaves_move_with_beam_on |= farthest_mm > EPSILON && mu > 0.0;
            let moving_s = max(
                gantry_deg / profile.gantry_speed_deg_per_s,
                farthest_mm / profile.leaf_speed_mm_per_s,
            );
            intervals.push(Interval {
                mu,
                gantry_deg,
                time_s: max(60.0 * mu / dose_rate, moving_s),
            });
        }
        let arc_length_deg: f64 = intervals.iter().map(|interval| interval.gantry_deg).sum();
        Self {
            involved_travel_mm: sum_involved(&travel_mm, &involved),
            is_dynamic: leaves_move_with_beam_on || arc_length_deg > EPSILON,
            intervals,
            involved,
            displacements_mm,
            arc_length_deg,
        }
    }

    pub fn involved_leaves(&self) -> f64 {
        self.involved.iter().filter(|&&involved| involved).count() as f64
    }

    pub fn mean_leaf_travel_mm(&self) -> f64 {
        self.involved_travel_mm / self.involved_leaves()
    }

    /// The arc's length, if the beam is one.
    pub fn arc_deg(&self) -> Option<f64> {
        (self.arc_length_deg > EPSILON).then_some(self.arc_length_deg)
    }
}

pub fn sum_involved(per_leaf: &[f64], involved: &[bool]) -> f64 {
    per_leaf
        .iter()
        .zip(involved)
        .filter(|(_, involved)| **involved)
        .map(|(value, _)| value)
        .sum()
}

/// Neighbouring leaves of one bank.
struct LeafSpan {
    layer: usize,
    first: usize,
    involved: Vec<bool>,
}

/// Leaves parked outside the field add nothing to any metric, and are often half of all.
fn leaf_spans(beam: &Beam, apertures: &Apertures) -> Vec<LeafSpan> {
    let mut spans = Vec::new();
    for (layer, pairs) in beam.layers.iter().map(|layer| layer.pairs()).enumerate() {
        let mut involved = vec![false; pairs];
        for row in apertures.rows.iter().filter(|row| row.envelope.is_some()) {
            involved[row.pairs[layer]] = true;
        }
        for bank in [0, pairs] {
            let position = |point: &crate::domain::plan::ControlPoint, pair: usize| {
                point.leaves_mm[layer][bank + pair]
            };
            let moves = |pair| {
                beam.control_points
                    .iter()
                    .any(|point| position(point, pair) != position(&beam.control_points[0], pair))
            };
            let matters = |&pair: &usize| involved[pair] || moves(pair);
            if let Some((first, last)) = (0..pairs).find(matters).zip((0..pairs).rfind(matters)) {
                spans.push(LeafSpan {
                    layer,
                    first: bank + first,
                    involved: involved[first..=last].to_vec(),
                });
            }
        }
    }
    spans
}
