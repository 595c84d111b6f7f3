//! The opening at each control point of a beam, and MU-weighted means over those openings.
//!
//! A control point is live if it delivers MU and is open. Only live points have cells.

use std::cell::OnceCell;
use std::ops::Range;

use super::cells::{self, Cell, Envelope, Row};
use super::finite::{max, min};
use super::gap_quartiles::{GapQuartiles, PointGaps};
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
    /// The gap of each cell once more, since loops over a plain list of numbers are vectorised.
    gaps_mm: Vec<f64>,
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
    pub mean_gap_mm: f64,
    /// The part of the perimeter that runs along the sides of leaves.
    pub side_mm: f64,
    pub perimeter_mm: f64,
    pub tongue_and_groove: f64,
    pub leaf_sequence_variability: f64,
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
            gaps_mm: cells.iter().map(Cell::gap).collect(),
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

    /// The gaps of a point's cells.
    pub fn gaps_mm(&self, point: &Aperture) -> &[f64] {
        &self.gaps_mm[point.cells.clone()]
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
        *self.gap_quartiles.get_or_init(|| {
            let points = self.live_points().map(|point| {
                let gaps_mm = self.gaps_mm(point);
                let weight = point.weight / self.live_weight / gaps_mm.len() as f64;
                PointGaps { gaps_mm, weight }
            });
            GapQuartiles::of(&points.collect::<Vec<_>>())
        })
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

/// The sizes of the opening that the cells make. The caller fills in `cells` and `weight`.
fn shape(cells: &[Cell]) -> Aperture {
    let Some(first) = cells.first() else {
        return Aperture::default();
    };

    // All sums share one loop, so that the processor can work on them side by side.
    let mut area_mm2 = first.area();
    let mut gaps_mm = first.gap();
    let mut heights_mm = first.height();
    let mut overlaps_mm = 0.0;
    let mut neighbour_gaps_mm = 0.0;
    let mut left_bank = Bank::starting_at(first.left);
    let mut right_bank = Bank::starting_at(first.right);
    for [below, cell] in cells.array_windows() {
        area_mm2 += cell.area();
        gaps_mm += cell.gap();
        heights_mm += cell.height();
        left_bank.step(below.left, cell.left);
        right_bank.step(below.right, cell.right);

        // Where the openings of neighbouring rows overlap, there is no leaf side between them.
        if below.row + 1 == cell.row {
            let overlap_mm = min(below.right, cell.right) - max(below.left, cell.left);
            overlaps_mm += max(0.0, overlap_mm);
            neighbour_gaps_mm += below.gap() + cell.gap();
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
        mean_gap_mm: gaps_mm / cells.len() as f64,
        side_mm,
        perimeter_mm: side_mm + 2.0 * heights_mm,
        tongue_and_groove,
        leaf_sequence_variability: left_bank.smoothness(cells.len())
            * right_bank.smoothness(cells.len()),
        ..Aperture::default()
    }
}

/// The leaves on one side of an opening.
struct Bank {
    lowest_mm: f64,
    highest_mm: f64,
    /// The sum of the steps from one leaf to the next.
    steps_mm: f64,
}

impl Bank {
    fn starting_at(leaf_mm: f64) -> Self {
        Self {
            lowest_mm: leaf_mm,
            highest_mm: leaf_mm,
            steps_mm: 0.0,
        }
    }

    fn step(&mut self, from_mm: f64, to_mm: f64) {
        self.lowest_mm = min(self.lowest_mm, to_mm);
        self.highest_mm = max(self.highest_mm, to_mm);
        self.steps_mm += (to_mm - from_mm).abs();
    }

    /// The bank's factor in the leaf sequence variability: 1, less the mean step as a share of the
    /// bank's range.
    fn smoothness(&self, leaves: usize) -> f64 {
        let range_mm = self.highest_mm - self.lowest_mm;
        if range_mm <= EPSILON {
            1.0
        } else {
            1.0 - self.steps_mm / (leaves - 1) as f64 / range_mm
        }
    }
}
