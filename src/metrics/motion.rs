//! How far gantry and leaves move, and how long that takes at the machine's limits.
//!
//! The slowest axis sets each interval's time. Acceleration limits and jaws are left out.
//!
//! A leaf is involved if its pair covers a row that is ever open. Leaves that are parked outside
//! the field add nothing to any metric and are often half of all, so only the others are tracked.

use super::apertures::Apertures;
use super::finite::max;
use crate::domain::plan::{Beam, ControlPoint, EPSILON, Profile};

/// The stretch from one control point to the next.
pub struct Interval {
    pub mu: f64,
    pub gantry_deg: f64,
    pub time_s: f64,
}

impl Interval {
    pub fn dose_rate_mu_min(&self) -> f64 {
        60.0 * self.mu / self.time_s
    }

    pub fn gantry_speed_deg_s(&self) -> f64 {
        self.gantry_deg / self.time_s
    }
}

pub struct Motion {
    pub intervals: Vec<Interval>,
    /// For each tracked leaf, whether it is involved.
    pub involved: Vec<bool>,
    /// How far each tracked leaf moves, interval after interval.
    displacements_mm: Vec<f64>,
    /// The travel of all involved leaves together.
    pub involved_travel_mm: f64,
    pub arc_length_deg: f64,
    /// Whether the beam is an arc, or moves a leaf while it is on.
    pub is_dynamic: bool,
}

impl Motion {
    pub fn of(beam: &Beam, apertures: &Apertures, profile: &Profile) -> Self {
        let spans = tracked_leaves(beam, apertures);
        let involved: Vec<bool> = spans
            .iter()
            .flat_map(|span| span.involved.iter().copied())
            .collect();
        let gantry_steps_deg = beam.gantry_steps_deg();

        let mut intervals = Vec::with_capacity(beam.control_points.len());
        let mut displacements_mm = Vec::with_capacity(involved.len() * beam.control_points.len());
        let mut travel_mm = vec![0.0; involved.len()];
        let mut leaves_move_with_beam_on = false;
        for (index, [from, to]) in beam.intervals().enumerate() {
            let start = displacements_mm.len();
            for span in &spans {
                let positions = span.positions_mm(from).iter().zip(span.positions_mm(to));
                displacements_mm.extend(positions.map(|(from, to)| (to - from).abs()));
            }
            let moved_mm = &displacements_mm[start..];
            add_per_leaf(&mut travel_mm, moved_mm);
            let farthest_mm = farthest_mm(moved_mm);

            let mu = beam.mu * apertures.interval_shares[index];
            let gantry_deg = gantry_steps_deg[index];
            leaves_move_with_beam_on |= farthest_mm > EPSILON && mu > 0.0;

            let output_s = 60.0 * mu / profile.dose_rate_from(beam, from);
            let gantry_s = gantry_deg / profile.gantry_speed_deg_per_s;
            let leaves_s = farthest_mm / profile.leaf_speed_mm_per_s;
            let time_s = max(output_s, max(gantry_s, leaves_s));
            intervals.push(Interval {
                mu,
                gantry_deg,
                time_s,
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

    /// Each interval, with how far each tracked leaf moves in it.
    pub fn leaf_moves_mm(&self) -> impl Iterator<Item = (&Interval, &[f64])> {
        let moves_mm = self.displacements_mm.chunks_exact(self.involved.len());
        self.intervals.iter().zip(moves_mm)
    }

    pub fn mean_leaf_travel_mm(&self) -> f64 {
        self.involved_travel_mm / count_involved(&self.involved) as f64
    }

    /// The arc's length, if the beam is one.
    pub fn arc_deg(&self) -> Option<f64> {
        (self.arc_length_deg > EPSILON).then_some(self.arc_length_deg)
    }
}

fn farthest_mm(moved_mm: &[f64]) -> f64 {
    // Floats that are not negative order as their bits do, and a loop over integers is vectorised.
    let largest_bits = moved_mm.iter().map(|mm| mm.to_bits()).max();
    f64::from_bits(largest_bits.unwrap_or(0))
}

/// Adds each leaf's value to that leaf's sum.
pub fn add_per_leaf(sums: &mut [f64], values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value;
    }
}

pub fn count_involved(involved: &[bool]) -> usize {
    involved.iter().filter(|&&is_involved| is_involved).count()
}

/// Takes a value for each tracked leaf, and adds up those of the involved leaves.
pub fn sum_involved(per_leaf: &[f64], involved: &[bool]) -> f64 {
    per_leaf
        .iter()
        .zip(involved)
        .filter(|&(_, &is_involved)| is_involved)
        .map(|(value, _)| value)
        .sum()
}

/// Neighbouring leaves of one bank.
struct LeafSpan {
    layer: usize,
    /// The index of its first leaf among the layer's positions.
    first: usize,
    /// One for each of its leaves.
    involved: Vec<bool>,
}

impl LeafSpan {
    fn positions_mm<'a>(&self, point: &'a ControlPoint) -> &'a [f64] {
        &point.leaves_mm[self.layer][self.first..self.first + self.involved.len()]
    }
}

/// In each bank, the leaves from the first to the last that is involved or moves.
fn tracked_leaves(beam: &Beam, apertures: &Apertures) -> Vec<LeafSpan> {
    let mut spans = Vec::new();
    for layer in 0..beam.layers.len() {
        let pairs = beam.layers[layer].pairs();
        let mut involved = vec![false; pairs];
        for row in apertures.rows.iter().filter(|row| row.envelope.is_some()) {
            involved[row.pairs[layer]] = true;
        }

        for bank_start in [0, pairs] {
            let matters =
                |&pair: &usize| involved[pair] || leaf_moves(beam, layer, bank_start + pair);
            if let Some(first) = (0..pairs).find(matters)
                && let Some(last) = (0..pairs).rfind(matters)
            {
                spans.push(LeafSpan {
                    layer,
                    first: bank_start + first,
                    involved: involved[first..=last].to_vec(),
                });
            }
        }
    }
    spans
}

fn leaf_moves(beam: &Beam, layer: usize, leaf: usize) -> bool {
    let start_mm = beam.control_points[0].leaves_mm[layer][leaf];
    beam.control_points
        .iter()
        .any(|point| point.leaves_mm[layer][leaf] != start_mm)
}
