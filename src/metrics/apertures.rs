//! The opening at each control point: rows of the leaf layers, intersected and clipped by the jaws.
//!
//! Left and right lie along the leaves' travel and low and high across it, for MLCX and MLCY alike.

use std::cell::OnceCell;
use std::ops::Range;

use crate::domain::plan::{Beam, EPSILON, Layer};

/// The strip between two neighbouring leaf boundaries of any layer.
pub struct Row {
    low_mm: f64,
    high_mm: f64,
    /// In each layer, the pair that covers the row.
    pub pairs: Vec<usize>,
    /// Around all of the row's cells; none if the row is never used.
    pub envelope: Option<Envelope>,
}

#[derive(Clone, Copy)]
pub struct Envelope {
    pub left: f64,
    pub right: f64,
    pub low: f64,
    pub high: f64,
    pub max_height: f64,
    pub max_area: f64,
}

/// An open row at a control point that delivers MU, in mm.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub row: usize,
    pub left: f64,
    pub right: f64,
    pub low: f64,
    pub high: f64,
}

/// One control point. If it delivers no MU or is shut, it has no cells and its sizes are 0.
#[derive(Default)]
pub struct Aperture {
    cells: Range<usize>,
    /// Half of each adjoining interval's share of the MU, so direction does not matter.
    pub weight: f64,
    pub area_mm2: f64,
    pub side_mm: f64,
    pub perimeter_mm: f64,
    pub tongue_and_groove: f64,
    pub leaf_sequence_variability: f64,
}

pub struct Apertures {
    pub rows: Vec<Row>,
    pub points: Vec<Aperture>,
    pub interval_shares: Vec<f64>,
    pub cells: Vec<Cell>,
    live_weight: f64,
    union_area_mm2: OnceCell<f64>,
    gap_quartiles_mm: OnceCell<[f64; 2]>,
}

/// Inputs are finite, so the plain comparison is right, and quicker than `f64::min`.
pub fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

pub fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Cell {
    pub fn gap(&self) -> f64 {
        self.right - self.left
    }

    pub fn height(&self) -> f64 {
        self.high - self.low
    }
}

impl Apertures {
    /// None if the beam is closed at every control point with MU.
    pub fn of(beam: &Beam) -> Option<Self> {
        let mut rows = rows(&beam.layers);
        let interval_shares = beam.interval_shares();
        let mut cells = Vec::with_capacity(rows.len() * beam.control_points.len());
        let mut points = Vec::with_capacity(beam.control_points.len());
        for (index, point) in beam.control_points.iter().enumerate() {
            let before = index
                .checked_sub(1)
                .map_or(0.0, |before| interval_shares[before]);
            let weight = (before + interval_shares.get(index).unwrap_or(&0.0)) / 2.0;
            let start = cells.len();
            if weight > 0.0 {
                let (along, across) = beam.jaws_along_and_across(point);
                add_cells(&mut cells, &mut rows, &point.leaves_mm, along, across);
            }
            points.push(Aperture {
                cells: start..cells.len(),
                weight,
                ..shape(&cells[start..])
            });
        }
        let live_weight = points
            .iter()
            .filter(|point| !point.cells.is_empty())
            .map(|point| point.weight)
            .sum();
        let (union_area_mm2, gap_quartiles_mm) = Default::default();
        (!cells.is_empty()).then_some(Self {
            rows,
            points,
            interval_shares,
            cells,
            live_weight,
            union_area_mm2,
            gap_quartiles_mm,
        })
    }

    /// Each open point that delivers MU, with its index and its cells.
    pub fn live(&self) -> impl Iterator<Item = (usize, &Aperture, &[Cell])> {
        let points = self
            .points
            .iter()
            .enumerate()
            .filter(|(_, point)| !point.cells.is_empty());
        points.map(|(index, point)| (index, point, &self.cells[point.cells.clone()]))
    }

    /// The MU-weighted sum over all points, shut ones counting as 0.
    pub fn weighted_sum(&self, value: impl Fn(&Aperture) -> f64) -> f64 {
        self.points
            .iter()
            .map(|point| point.weight * value(point))
            .sum()
    }

    /// The MU-weighted mean over live points.
    pub fn mean(&self, mut value: impl FnMut(&Aperture, &[Cell]) -> f64) -> f64 {
        self.live()
            .map(|(_, point, cells)| point.weight * value(point, cells))
            .sum::<f64>()
            / self.live_weight
    }

    /// The mean over live points of the mean over their cells.
    pub fn cell_mean(&self, value: impl Fn(&Cell) -> f64) -> f64 {
        self.mean(|_, cells| cells.iter().map(&value).sum::<f64>() / cells.len() as f64)
    }

    pub fn indexed_mean(&self, value: impl Fn(usize, &Aperture) -> Option<f64>) -> Option<f64> {
        let sum: Option<f64> = self
            .live()
            .map(|(index, point, _)| Some(point.weight * value(index, point)?))
            .sum();
        Some(sum? / self.live_weight)
    }

    pub fn envelopes(&self) -> impl Iterator<Item = &Envelope> {
        self.rows.iter().filter_map(|row| row.envelope.as_ref())
    }

    pub fn union_area_mm2(&self) -> f64 {
        *self
            .union_area_mm2
            .get_or_init(|| super::union_area::of(&self.cells, self.rows.len()))
    }

    /// The first quartile and the median of the cells' gaps.
    pub fn gap_quartiles_mm(&self) -> [f64; 2] {
        *self.gap_quartiles_mm.get_or_init(|| {
            let mut gaps = Vec::with_capacity(self.cells.len());
            for (_, point, cells) in self.live() {
                let weight = point.weight / self.live_weight / cells.len() as f64;
                // Positive floats sort as their bits do.
                gaps.extend(cells.iter().map(|cell| (cell.gap().to_bits(), weight)));
            }
            [0.25, 0.5].map(|share| weighted_quantile(&mut gaps, share - 1e-9))
        })
    }
}

/// The first value at which the running weight reaches `share`, found by halving instead of sorting.
fn weighted_quantile(mut values: &mut [(u64, f64)], mut share: f64) -> f64 {
    while values.len() > 1 {
        let middle = values.len() / 2;
        values.select_nth_unstable_by_key(middle, |value| value.0);
        let (lower, upper) = values.split_at_mut(middle);
        let lower_weight: f64 = lower.iter().map(|value| value.1).sum();
        (values, share) = if lower_weight >= share {
            (lower, share)
        } else {
            (upper, share - lower_weight)
        };
    }
    f64::from_bits(values[0].0)
}

pub fn rows(layers: &[Layer]) -> Vec<Row> {
    let first = layers
        .iter()
        .map(|layer| layer.boundaries_mm[0])
        .fold(f64::MIN, max);
    let last = layers
        .iter()
        .map(|layer| layer.boundaries_mm[layer.pairs()])
        .fold(f64::MAX, min);
    let rounded = layers
        .iter()
        .flat_map(|layer| &layer.boundaries_mm)
        .map(|mm| (mm * 1e6).round() / 1e6);
    let mut edges: Vec<f64> = rounded
        .filter(|mm| (first - EPSILON..=last + EPSILON).contains(mm))
        .collect();
    edges.sort_by(f64::total_cmp);
    edges.dedup();
    let row = |edge: &[f64]| {
        let middle = (edge[0] + edge[1]) / 2.0;
        let pair = |layer: &Layer| {
            layer
                .boundaries_mm
                .partition_point(|&mm| mm <= middle)
                .clamp(1, layer.pairs())
                - 1
        };
        Row {
            low_mm: edge[0],
            high_mm: edge[1],
            pairs: layers.iter().map(pair).collect(),
            envelope: None,
        }
    };
    edges.windows(2).map(row).collect()
}

pub fn add_cells(
    cells: &mut Vec<Cell>,
    rows: &mut [Row],
    layers: &[std::sync::Arc<[f64]>],
    along: Option<[f64; 2]>,
    across: Option<[f64; 2]>,
) {
    let [along, across] = [along, across].map(|jaws| jaws.unwrap_or([f64::MIN, f64::MAX]));
    for (index, row) in rows.iter_mut().enumerate() {
        let (low, high) = (max(row.low_mm, across[0]), min(row.high_mm, across[1]));
        if high - low <= EPSILON {
            continue;
        }
        let [mut left, mut right] = along;
        for (leaves, &pair) in layers.iter().zip(&row.pairs) {
            left = max(left, leaves[pair]);
            right = min(right, leaves[leaves.len() / 2 + pair]);
        }
        // Our choice: a minimum-gap slit inside the jaws is open, for it delivers dose that is hard to model.
        if right - left <= EPSILON {
            continue;
        }
        let cell = Cell {
            row: index,
            left,
            right,
            low,
            high,
        };
        let around = row.envelope.get_or_insert(Envelope {
            left,
            right,
            low,
            high,
            max_height: 0.0,
            max_area: 0.0,
        });
        *around = Envelope {
            left: min(around.left, left),
            right: max(around.right, right),
            low: min(around.low, low),
            high: max(around.high, high),
            max_height: max(around.max_height, cell.height()),
            max_area: max(around.max_area, cell.gap() * cell.height()),
        };
        cells.push(cell);
    }
}

fn shape(cells: &[Cell]) -> Aperture {
    if cells.is_empty() {
        return Aperture::default();
    }
    let (mut area_mm2, mut gaps, mut heights) = (0.0, 0.0, 0.0);
    for cell in cells {
        area_mm2 += cell.gap() * cell.height();
        gaps += cell.gap();
        heights += cell.height();
    }
    let (mut overlaps, mut neighbour_gaps) = (0.0, 0.0);
    for [below, above] in cells
        .array_windows()
        .filter(|[below, above]| below.row + 1 == above.row)
    {
        overlaps += max(
            0.0,
            min(below.right, above.right) - max(below.left, above.left),
        );
        neighbour_gaps += below.gap() + above.gap();
    }
    let side_mm = 2.0 * (gaps - overlaps);
    Aperture {
        area_mm2,
        side_mm,
        perimeter_mm: side_mm + 2.0 * heights,
        tongue_and_groove: if neighbour_gaps > 0.0 {
            1.0 - 2.0 * overlaps / neighbour_gaps
        } else {
            0.0
        },
        leaf_sequence_variability: bank_smoothness(cells, |cell| cell.left)
            * bank_smoothness(cells, |cell| cell.right),
        ..Aperture::default()
    }
}

fn bank_smoothness(cells: &[Cell], position: impl Fn(&Cell) -> f64) -> f64 {
    let first = position(&cells[0]);
    let (mut lowest, mut highest, mut previous, mut steps) = (first, first, first, 0.0);
    for mm in cells[1..].iter().map(position) {
        (lowest, highest, previous, steps) = (
            min(lowest, mm),
            max(highest, mm),
            mm,
            steps + (mm - previous).abs(),
        );
    }
    let range = highest - lowest;
    if range <= EPSILON {
        1.0
    } else {
        1.0 - steps / (cells.len() - 1) as f64 / range
    }
}
