//! Cuts the field into rows, and finds the open rectangle of each row at a control point.
//!
//! Left and right lie along the leaves' travel, and low and high across it, for MLCX and MLCY
//! alike. All lengths are in mm.

use super::finite::{max, min};
use crate::domain::plan::{Beam, ControlPoint, EPSILON, Layer};

/// The strip between two neighbouring leaf boundaries of any layer.
pub struct Row {
    low_mm: f64,
    high_mm: f64,
    /// In each layer, the pair that covers the row.
    pub pairs: Vec<usize>,
    /// None if the row has never been open.
    pub envelope: Option<Envelope>,
}

/// The rectangle that the leaves of all layers and the jaws leave open in one row, in mm.
#[derive(Debug, Clone, Copy)]
pub struct Cell {
    pub row: usize,
    pub left: f64,
    pub right: f64,
    pub low: f64,
    pub high: f64,
}

impl Cell {
    pub fn gap(&self) -> f64 {
        self.right - self.left
    }

    pub fn height(&self) -> f64 {
        self.high - self.low
    }

    pub fn area(&self) -> f64 {
        self.gap() * self.height()
    }
}

/// The rectangle around all the cells of a row, and the height and area of the largest among them.
#[derive(Clone, Copy)]
pub struct Envelope {
    // With the two minima side by side, one instruction finds both.
    pub left: f64,
    pub low: f64,
    pub right: f64,
    pub high: f64,
    pub max_height: f64,
    pub max_area: f64,
}

impl Envelope {
    fn around(cell: &Cell) -> Self {
        Self {
            left: cell.left,
            right: cell.right,
            low: cell.low,
            high: cell.high,
            max_height: cell.height(),
            max_area: cell.area(),
        }
    }

    fn include(&mut self, cell: &Cell) {
        self.left = min(self.left, cell.left);
        self.right = max(self.right, cell.right);
        self.low = min(self.low, cell.low);
        self.high = max(self.high, cell.high);
        self.max_height = max(self.max_height, cell.height());
        self.max_area = max(self.max_area, cell.area());
    }
}

/// The rows of the stretch that all layers cover, from low to high.
pub fn rows(layers: &[Layer]) -> Vec<Row> {
    let row_between = |&[low_mm, high_mm]: &[f64; 2]| {
        let middle_mm = (low_mm + high_mm) / 2.0;
        Row {
            low_mm,
            high_mm,
            pairs: layers
                .iter()
                .map(|layer| pair_at(layer, middle_mm))
                .collect(),
            envelope: None,
        }
    };
    row_edges_mm(layers)
        .array_windows()
        .map(row_between)
        .collect()
}

fn row_edges_mm(layers: &[Layer]) -> Vec<f64> {
    let mut lowest_mm = f64::MIN;
    let mut highest_mm = f64::MAX;
    for layer in layers {
        lowest_mm = max(lowest_mm, layer.boundaries_mm[0]);
        highest_mm = min(highest_mm, layer.boundaries_mm[layer.pairs()]);
    }
    let covered_by_all = lowest_mm - EPSILON..=highest_mm + EPSILON;

    // Rounding makes one edge of a boundary that two layers share.
    let mut edges_mm: Vec<f64> = layers
        .iter()
        .flat_map(|layer| &layer.boundaries_mm)
        .map(|mm| (mm * 1e6).round() / 1e6)
        .filter(|mm| covered_by_all.contains(mm))
        .collect();
    edges_mm.sort_by(f64::total_cmp);
    edges_mm.dedup();
    edges_mm
}

/// The index of the layer's pair that covers a position across the leaves.
fn pair_at(layer: &Layer, position_mm: f64) -> usize {
    let boundaries_below = layer.boundaries_mm.partition_point(|&mm| mm <= position_mm);
    boundaries_below.clamp(1, layer.pairs()) - 1
}

/// Appends a cell for each row that is open at `point`, and widens that row's envelope to hold it.
pub fn add_cells(cells: &mut Vec<Cell>, rows: &mut [Row], beam: &Beam, point: &ControlPoint) {
    const NO_JAWS: [f64; 2] = [f64::MIN, f64::MAX];
    let jaws = beam.jaws_at(point);
    let [left_jaw, right_jaw] = jaws.along_mm.unwrap_or(NO_JAWS);
    let [low_jaw, high_jaw] = jaws.across_mm.unwrap_or(NO_JAWS);
    let layers = point.leaves_mm.as_slice();

    // Rows that lie wholly behind a jaw need no look.
    let first = rows.partition_point(|row| row.high_mm <= low_jaw);
    let count = rows[first..].partition_point(|row| row.low_mm < high_jaw);
    for (index, row) in (first..).zip(&mut rows[first..first + count]) {
        let low = max(row.low_mm, low_jaw);
        let high = min(row.high_mm, high_jaw);
        if high - low <= EPSILON {
            continue;
        }

        let mut left = left_jaw;
        let mut right = right_jaw;
        for (leaves, &pair) in layers.iter().zip(&row.pairs) {
            left = max(left, leaves[pair]);
            right = min(right, leaves[leaves.len() / 2 + pair]);
        }
        // Our choice: a minimum-gap slit inside the jaws counts as open, because it delivers dose
        // that is hard to model.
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
        match &mut row.envelope {
            Some(envelope) => envelope.include(&cell),
            None => row.envelope = Some(Envelope::around(&cell)),
        }
        cells.push(cell);
    }
}
