//! The opening at each control point of a beam, and MU-weighted means over those openings.
//!
//! A control point is live if it delivers MU and is open. Only live points have cells.

use std::cell::OnceCell;
use std::ops::Range;

use super::cells::{self, Cell, Envelope, Row};
use super::finite::{max, min};
use super::union_area;
use crate::domain::plan::{Beam, EPSILON};

/// All the openings of one beam.
pub struct Apertures {
    pub rows: Vec<Row>,
    /// One for each control point.
    pub points: Vec<Aperture>,
    /// Each interval's share of the MU.
    pub interval_shares: Vec<f64>,
    /// The cells of all points, one point after another.
    cells: Vec<Cell>,
    /// The sum of the weights of the live points.
    live_weight: f64,
    union_area_mm2: OnceCell<f64>,
    gap_quartiles: OnceCell<GapQuartiles>,
}

/// The opening at one control point. Its sizes are 0 if the point is not live.
#[derive(Default)]
pub struct Aperture {
    /// Where its cells lie among those of the beam.
    cells: Range<usize>,
    /// Half of each adjoining interval's share of the MU, so direction does not matter.
    pub weight: f64,
    pub area_mm2: f64,
    /// The part of the perimeter that runs along the sides of leaves.
    pub side_mm: f64,
    pub perimeter_mm: f64,
    pub tongue_and_groove: f64,
    pub leaf_sequence_variability: f64,
}

/// The MU-weighted quartiles of the cells' gaps.
#[derive(Clone, Copy)]
pub struct GapQuartiles {
    pub first_mm: f64,
    pub median_mm: f64,
}

impl Apertures {
    /// None if the beam is closed at every control point with MU.
    pub fn of(beam: &Beam) -> Option<Self> {
        let mut rows = cells::rows(&beam.layers);
        let interval_shares = beam.interval_shares();
        let mut cells = Vec::with_capacity(rows.len() * beam.control_points.len());
        let mut points = Vec::with_capacity(beam.control_points.len());
        for (index, point) in beam.control_points.iter().enumerate() {
            let weight = point_weight(&interval_shares, index);
            let start = cells.len();
            if weight > 0.0 {
                cells::add_cells(&mut cells, &mut rows, beam, point);
            }
            points.push(Aperture {
                cells: start..cells.len(),
                weight,
                ..shape(&cells[start..])
            });
        }
        if cells.is_empty() {
            return None;
        }

        let live_points = points.iter().filter(|point| point.is_live());
        let live_weight = live_points.map(|point| point.weight).sum();
        Some(Self {
            rows,
            points,
            interval_shares,
            cells,
            live_weight,
            union_area_mm2: OnceCell::new(),
            gap_quartiles: OnceCell::new(),
        })
    }

    fn live_points(&self) -> impl Iterator<Item = &Aperture> {
        self.points.iter().filter(|point| point.is_live())
    }

    fn cells_of(&self, point: &Aperture) -> &[Cell] {
        &self.cells[point.cells.clone()]
    }

    /// The MU-weighted sum over all points, closed ones counting as 0.
    pub fn weighted_sum(&self, value: impl Fn(&Aperture) -> f64) -> f64 {
        self.points
            .iter()
            .map(|point| point.weight * value(point))
            .sum()
    }

    /// The MU-weighted mean over live points. `value` is given each point and its cells.
    pub fn mean(&self, mut value: impl FnMut(&Aperture, &[Cell]) -> f64) -> f64 {
        let weighted = self
            .live_points()
            .map(|point| point.weight * value(point, self.cells_of(point)));
        weighted.sum::<f64>() / self.live_weight
    }

    /// The MU-weighted mean over live points of the plain mean over their cells.
    pub fn cell_mean(&self, value: impl Fn(&Cell) -> f64) -> f64 {
        self.mean(|_, cells| cells.iter().map(&value).sum::<f64>() / cells.len() as f64)
    }

    /// Like [`Self::mean`], but `value` is given the control point's index. None if it gives None
    /// for any live point.
    pub fn indexed_mean(&self, value: impl Fn(usize, &Aperture) -> Option<f64>) -> Option<f64> {
        let mut sum = 0.0;
        for (index, point) in self.points.iter().enumerate() {
            if point.is_live() {
                sum += point.weight * value(index, point)?;
            }
        }
        Some(sum / self.live_weight)
    }

    /// The envelope of each row that is ever open.
    pub fn envelopes(&self) -> impl Iterator<Item = &Envelope> {
        self.rows.iter().filter_map(|row| row.envelope.as_ref())
    }

    pub fn union_area_mm2(&self) -> f64 {
        *self
            .union_area_mm2
            .get_or_init(|| union_area::of(&self.cells, self.rows.len()))
    }

    pub fn gap_quartiles(&self) -> GapQuartiles {
        const ROUNDING: f64 = 1e-9;
        *self.gap_quartiles.get_or_init(|| {
            let mut gaps = self.weighted_gaps();
            GapQuartiles {
                first_mm: gap_quantile_mm(&mut gaps, 0.25 - ROUNDING),
                median_mm: gap_quantile_mm(&mut gaps, 0.5 - ROUNDING),
            }
        })
    }

    /// The gap of every cell, with weights that add up to 1.
    fn weighted_gaps(&self) -> Vec<WeightedGap> {
        let mut gaps = Vec::with_capacity(self.cells.len());
        for point in self.live_points() {
            let cells = self.cells_of(point);
            let weight = point.weight / self.live_weight / cells.len() as f64;
            gaps.extend(cells.iter().map(|cell| WeightedGap {
                gap_mm: cell.gap(),
                weight,
            }));
        }
        gaps
    }
}

impl Aperture {
    fn is_live(&self) -> bool {
        !self.cells.is_empty()
    }
}

fn point_weight(interval_shares: &[f64], point: usize) -> f64 {
    let before = if point == 0 {
        0.0
    } else {
        interval_shares[point - 1]
    };
    let after = interval_shares.get(point).unwrap_or(&0.0);
    (before + after) / 2.0
}

#[derive(Clone, Copy)]
struct WeightedGap {
    gap_mm: f64,
    weight: f64,
}

/// The smallest gap at which the running weight reaches `share`.
///
/// It keeps splitting the gaps into a narrower and a wider half, which is quicker than sorting.
fn gap_quantile_mm(mut gaps: &mut [WeightedGap], mut share: f64) -> f64 {
    while gaps.len() > 1 {
        let middle = gaps.len() / 2;
        // Positive floats sort as their bits do.
        gaps.select_nth_unstable_by_key(middle, |gap| gap.gap_mm.to_bits());
        let (narrower, wider) = gaps.split_at_mut(middle);
        let narrower_weight: f64 = narrower.iter().map(|gap| gap.weight).sum();
        if narrower_weight >= share {
            gaps = narrower;
        } else {
            gaps = wider;
            share -= narrower_weight;
        }
    }
    gaps[0].gap_mm
}

/// The sizes of the opening that the cells make. The caller fills in `cells` and `weight`.
fn shape(cells: &[Cell]) -> Aperture {
    if cells.is_empty() {
        return Aperture::default();
    }

    let mut area_mm2 = 0.0;
    let mut gaps_mm = 0.0;
    let mut heights_mm = 0.0;
    for cell in cells {
        area_mm2 += cell.area();
        gaps_mm += cell.gap();
        heights_mm += cell.height();
    }

    // Where the openings of neighbouring rows overlap, there is no leaf side between them.
    let mut overlaps_mm = 0.0;
    let mut neighbour_gaps_mm = 0.0;
    for [below, above] in cells.array_windows() {
        if below.row + 1 == above.row {
            let overlap_mm = min(below.right, above.right) - max(below.left, above.left);
            overlaps_mm += max(0.0, overlap_mm);
            neighbour_gaps_mm += below.gap() + above.gap();
        }
    }

    let side_mm = 2.0 * (gaps_mm - overlaps_mm);
    let tongue_and_groove = if neighbour_gaps_mm > 0.0 {
        1.0 - 2.0 * overlaps_mm / neighbour_gaps_mm
    } else {
        0.0
    };
    Aperture {
        area_mm2,
        side_mm,
        perimeter_mm: side_mm + 2.0 * heights_mm,
        tongue_and_groove,
        leaf_sequence_variability: bank_smoothness(cells, |cell| cell.left)
            * bank_smoothness(cells, |cell| cell.right),
        ..Aperture::default()
    }
}

/// One bank's factor in the leaf sequence variability: 1, less the mean step from one leaf to the
/// next as a share of the bank's range.
fn bank_smoothness(cells: &[Cell], position_mm: impl Fn(&Cell) -> f64) -> f64 {
    let mut previous_mm = position_mm(&cells[0]);
    let mut lowest_mm = previous_mm;
    let mut highest_mm = previous_mm;
    let mut steps_mm = 0.0;
    for cell in &cells[1..] {
        let leaf_mm = position_mm(cell);
        lowest_mm = min(lowest_mm, leaf_mm);
        highest_mm = max(highest_mm, leaf_mm);
        steps_mm += (leaf_mm - previous_mm).abs();
        previous_mm = leaf_mm;
    }

    let range_mm = highest_mm - lowest_mm;
    if range_mm <= EPSILON {
        1.0
    } else {
        1.0 - steps_mm / (cells.len() - 1) as f64 / range_mm
    }
}
