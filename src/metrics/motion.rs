//! How far gantry and leaves move, and how long that takes at the machine's limits.
//!
//! The slowest axis sets each interval's time. Acceleration limits and jaws are left out.
//!
//! A leaf is involved if its pair covers a row that is ever open. Leaves that are parked outside
//! the field add nothing to any metric and are often half of all, so only the others are tracked.

use std::ops::Range;

use super::apertures::Apertures;
use super::finite::max;
use crate::domain::plan::{Beam, ControlPoint, EPSILON, Profile};

/// The stretch from one control point to the next.
pub struct Interval {
    pub mu: f64,
    pub gantry_deg: f64,
    /// How far the leaf goes that moves the most.
    pub farthest_mm: f64,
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
    spans: Vec<LeafSpan>,
    /// The travel of all involved leaves together.
    pub involved_travel_mm: f64,
    pub arc_length_deg: f64,
    /// Whether the beam is an arc, or moves a leaf while it is on.
    pub is_dynamic: bool,
}

impl Motion {
    pub fn of(beam: &Beam, apertures: &Apertures, profile: &Profile) -> Self {
        let gantry_steps_deg = beam.gantry_steps_deg();
        let mut intervals = Vec::with_capacity(beam.control_points.len());
        // For each layer, how far each of its leaves travels.
        let mut travel_mm: Vec<Vec<f64>> = beam
            .layers
            .iter()
            .map(|layer| vec![0.0; 2 * layer.pairs()])
            .collect();
        let mut moved_mm = Vec::new();
        let mut leaves_move_with_beam_on = false;
        for (index, [from, to]) in beam.intervals().enumerate() {
            let mut farthest_mm = 0.0;
            for (layer, travel_mm) in travel_mm.iter_mut().enumerate() {
                moved_mm.clear();
                moved_mm.extend(distances_mm(&from.leaves_mm[layer], &to.leaves_mm[layer]));
                add_per_leaf(travel_mm, &moved_mm);
                farthest_mm = max(farthest_mm, largest_mm(&moved_mm));
            }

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
                farthest_mm,
                time_s,
            });
        }

        let spans = tracked_leaves(apertures, &travel_mm);
        let mut involved = Vec::new();
        let mut tracked_travel_mm = Vec::new();
        for span in &spans {
            involved.extend(&span.involved);
            tracked_travel_mm.extend(&travel_mm[span.layer][span.leaves()]);
        }

        let arc_length_deg: f64 = intervals.iter().map(|interval| interval.gantry_deg).sum();
        Self {
            involved_travel_mm: sum_involved(&tracked_travel_mm, &involved),
            is_dynamic: leaves_move_with_beam_on || arc_length_deg > EPSILON,
            intervals,
            involved,
            spans,
            arc_length_deg,
        }
    }

    /// Appends the speed of each tracked leaf between two control points that are `time_s` apart.
    pub fn add_leaf_speeds(
        &self,
        speeds_mm_s: &mut Vec<f64>,
        [from, to]: &[ControlPoint; 2],
        time_s: f64,
    ) {
        let per_second = 1.0 / time_s;
        for span in &self.spans {
            let moved_mm = distances_mm(span.positions_mm(from), span.positions_mm(to));
            speeds_mm_s.extend(moved_mm.map(|mm| mm * per_second));
        }
    }

    pub fn mean_leaf_travel_mm(&self) -> f64 {
        self.involved_travel_mm / count_involved(&self.involved) as f64
    }

    /// The arc's length, if the beam is one.
    pub fn arc_deg(&self) -> Option<f64> {
        (self.arc_length_deg > EPSILON).then_some(self.arc_length_deg)
    }
}

fn distances_mm(from_mm: &[f64], to_mm: &[f64]) -> impl Iterator<Item = f64> {
    let positions = from_mm.iter().zip(to_mm);
    positions.map(|(from, to)| (to - from).abs())
}

fn largest_mm(moved_mm: &[f64]) -> f64 {
    // Four running maxima are vectorised, where a single one would wait for each comparison.
    let (fours, rest) = moved_mm.as_chunks::<4>();
    let mut maxima = [0.0; 4];
    for four in fours {
        for (maximum, &mm) in maxima.iter_mut().zip(four) {
            *maximum = max(*maximum, mm);
        }
    }
    maxima.iter().chain(rest).copied().fold(0.0, max)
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
    fn leaves(&self) -> Range<usize> {
        self.first..self.first + self.involved.len()
    }

    fn positions_mm<'a>(&self, point: &'a ControlPoint) -> &'a [f64] {
        &point.leaves_mm[self.layer][self.leaves()]
    }
}

/// In each bank, the leaves from the first to the last that is involved or moves.
fn tracked_leaves(apertures: &Apertures, travel_mm: &[Vec<f64>]) -> Vec<LeafSpan> {
    let mut spans = Vec::new();
    for (layer, travel_mm) in travel_mm.iter().enumerate() {
        let pairs = travel_mm.len() / 2;
        let mut involved = vec![false; pairs];
        for row in apertures.rows.iter().filter(|row| row.envelope.is_some()) {
            involved[row.pairs[layer]] = true;
        }

        for bank_start in [0, pairs] {
            let matters = |&pair: &usize| involved[pair] || travel_mm[bank_start + pair] > 0.0;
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
