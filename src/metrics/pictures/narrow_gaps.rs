//! The share of narrow gaps along a beam's delivery, and the stretch in which it is highest.

use serde::{Deserialize, Serialize};

use crate::domain::plan::{Beam, EPSILON, Plan};
use crate::metrics::cells::{self, Cell};
use crate::metrics::values::{BeamMetrics, GroupMetrics};

/// As in the metric `sas_10mm`.
pub const NARROW_GAP_MM: f64 = 10.0;
/// A stretch holds this share of its beam's MU, so that no single odd control point makes one.
const STRETCH_MU_SHARE: f64 = 0.15;
/// A stretch is named only if its share of narrow gaps exceeds the whole beam's by this much.
const LEAST_EXCESS: f64 = 0.03;

/// One beam, interval by interval.
#[derive(Debug, Clone)]
pub struct NarrowGaps {
    pub intervals: Vec<Interval>,
    /// False unless the gantry turns.
    pub is_arc: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Interval {
    /// At its start and at its end.
    pub gantry_deg: [f64; 2],
    /// Clockwise is positive.
    pub turn_deg: f64,
    pub mu_share: f64,
    /// The share of the open leaf pairs whose gap is narrow.
    pub narrow_share: f64,
}

/// A run of intervals of an arc.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    /// The first and the last, counted from 0.
    pub control_points: [usize; 2],
    /// In the order of delivery.
    pub gantry_deg: [f64; 2],
    /// The share of narrow gaps in it, weighted by MU.
    pub narrow_share: f64,
}

/// The beam of a plan that delivers the most MU through narrow gaps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HardSpot {
    pub beam_number: i32,
    /// Its `sas_10mm`.
    pub narrow_share: f64,
    /// None unless it is an arc, and a stretch of it stands out.
    pub stretch: Option<Stretch>,
}

impl HardSpot {
    /// None if the plan has no narrow gaps.
    pub fn of(plan: &Plan, metrics: &[GroupMetrics]) -> Option<Self> {
        let narrow_share = |beam: &BeamMetrics| beam.values.get("sas_10mm").unwrap_or(0.0);
        let narrow_mu = |(beam, metrics): &(&Beam, &BeamMetrics)| beam.mu * narrow_share(metrics);

        let (beam, metrics) = plan
            .beams()
            .zip(metrics.iter().flat_map(|group| &group.beams))
            .filter(|beam| narrow_mu(beam) > 0.0)
            .max_by(|beam, other| narrow_mu(beam).total_cmp(&narrow_mu(other)))?;
        Some(Self {
            beam_number: beam.number,
            narrow_share: narrow_share(metrics),
            stretch: NarrowGaps::of(beam).hardest_stretch(),
        })
    }
}

pub(super) fn is_narrow(cell: &Cell) -> bool {
    cell.gap() < NARROW_GAP_MM - EPSILON
}

impl NarrowGaps {
    pub fn of(beam: &Beam) -> Self {
        let at_points = narrow_share_at_each_point(beam);
        let mu_shares = beam.interval_shares();
        let turns_deg = beam.gantry_turns_deg();

        let mut intervals = Vec::with_capacity(mu_shares.len());
        for (index, [from, to]) in beam.intervals().enumerate() {
            intervals.push(Interval {
                gantry_deg: [from.gantry_deg, to.gantry_deg],
                turn_deg: turns_deg[index],
                mu_share: mu_shares[index],
                narrow_share: (at_points[index] + at_points[index + 1]) / 2.0,
            });
        }
        Self {
            intervals,
            is_arc: turns_deg.iter().any(|turn_deg| turn_deg.abs() > EPSILON),
        }
    }

    /// Of all the shortest runs that hold enough MU, the one with the highest share of narrow gaps.
    /// None unless this is an arc and that run stands out.
    pub fn hardest_stretch(&self) -> Option<Stretch> {
        if !self.is_arc {
            return None;
        }
        let intervals = &self.intervals;
        let narrow_mu_share = |interval: &Interval| interval.mu_share * interval.narrow_share;
        let in_whole_beam: f64 = intervals.iter().map(narrow_mu_share).sum();

        let mut hardest = None;
        let mut highest_share = in_whole_beam + LEAST_EXCESS;
        // The run from `first` up to `end` slides along the beam, with these sums.
        let mut end = 0;
        let mut mu_share = 0.0;
        let mut narrow = 0.0;
        for (first, interval) in intervals.iter().enumerate() {
            while mu_share < STRETCH_MU_SHARE - EPSILON {
                let Some(next) = intervals.get(end) else {
                    return hardest;
                };
                mu_share += next.mu_share;
                narrow += narrow_mu_share(next);
                end += 1;
            }
            if interval.mu_share > 0.0 && narrow / mu_share > highest_share + EPSILON {
                highest_share = narrow / mu_share;
                hardest = Some(Stretch {
                    control_points: [first, end],
                    gantry_deg: [interval.gantry_deg[0], intervals[end - 1].gantry_deg[1]],
                    narrow_share: highest_share,
                });
            }
            mu_share -= interval.mu_share;
            narrow -= narrow_mu_share(interval);
        }
        hardest
    }
}

/// 0 where the beam is closed.
fn narrow_share_at_each_point(beam: &Beam) -> Vec<f64> {
    let mut rows = cells::rows(&beam.layers);
    let mut open = Vec::new();
    let mut shares = Vec::with_capacity(beam.control_points.len());
    for point in &beam.control_points {
        open.clear();
        cells::add_cells(&mut open, &mut rows, beam, point);
        let narrow = open.iter().filter(|cell| is_narrow(cell)).count();
        shares.push(narrow as f64 / open.len().max(1) as f64);
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::plan::examples::{beam, point};

    /// From 340° in steps of 2°, with even MU. One of its two pairs has these gaps.
    fn arc(gaps_mm: [f64; 21]) -> Beam {
        let points = (0..).zip(gaps_mm).map(|(index, gap_mm)| {
            let gantry_deg = f64::from((340 + 2 * index) % 360);
            point(gantry_deg, index.into(), &[&[(0.0, gap_mm), (0.0, 30.0)]])
        });
        beam(100.0, &[&[-5.0, 0.0, 5.0]], points.collect())
    }

    #[test]
    fn the_hardest_stretch_is_where_the_gaps_are_narrow_even_across_zero_degrees() {
        let mut gaps_mm = [30.0; 21];
        gaps_mm[9..=12].fill(4.0);
        // Three of the twenty intervals hold 15% of the MU.
        let stretch = NarrowGaps::of(&arc(gaps_mm)).hardest_stretch().unwrap();
        assert_eq!(stretch.control_points, [9, 12]);
        assert_eq!(stretch.gantry_deg, [358.0, 4.0]);
        assert!((stretch.narrow_share - 0.5).abs() < 1e-9);
    }

    #[test]
    fn an_arc_that_is_equally_narrow_throughout_has_no_hardest_stretch() {
        assert_eq!(NarrowGaps::of(&arc([4.0; 21])).hardest_stretch(), None);
    }
}
