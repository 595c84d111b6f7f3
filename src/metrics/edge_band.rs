//! The edge area metric: the aperture eroded and dilated by a square, exactly.

use std::ops::Range;

use super::apertures::{Cell, max, min};
use crate::domain::plan::EPSILON;

/// The band reaches this far to each side of the edge.
const REACH_MM: f64 = 5.0;

/// A strip across which the same rows lie within reach.
struct Strip {
    height_mm: f64,
    near: Range<usize>,
    /// Whether those rows fill the square's height.
    filled: bool,
}

/// Keeps the strips from one control point to the next, since the open rows seldom change.
#[derive(Default)]
pub struct EdgeBand {
    spans: Vec<(f64, f64)>,
    strips: Vec<Strip>,
    sorted: Vec<(f64, f64)>,
}

impl EdgeBand {
    pub fn share(&mut self, cells: &[Cell]) -> f64 {
        if !self
            .spans
            .iter()
            .copied()
            .eq(cells.iter().map(|cell| (cell.low, cell.high)))
        {
            self.cut(cells);
        }
        let (mut eroded, mut dilated) = (0.0, 0.0);
        for strip in &self.strips {
            let near = &cells[strip.near.clone()];
            let (mut outer, mut inner) = ([f64::MAX, f64::MIN], [f64::MIN, f64::MAX]);
            for cell in near {
                outer = [min(outer[0], cell.left), max(outer[1], cell.right)];
                inner = [max(inner[0], cell.left), min(inner[1], cell.right)];
            }
            let holes = if inner[0] - inner[1] > 2.0 * REACH_MM {
                holes_mm(near, &mut self.sorted)
            } else {
                0.0
            };
            dilated += (outer[1] - outer[0] + 2.0 * REACH_MM - holes) * strip.height_mm;
            if strip.filled {
                eroded += max(0.0, inner[1] - inner[0] - 2.0 * REACH_MM) * strip.height_mm;
            }
        }
        1.0 - eroded / dilated
    }

    fn cut(&mut self, cells: &[Cell]) {
        self.spans.clear();
        self.spans
            .extend(cells.iter().map(|cell| (cell.low, cell.high)));
        let mut edges: Vec<f64> = cells
            .iter()
            .flat_map(|cell| [cell.low, cell.high])
            .collect();
        edges.dedup();
        let mut cuts: Vec<f64> = edges
            .iter()
            .map(|mm| mm - REACH_MM)
            .chain(edges.iter().map(|mm| mm + REACH_MM))
            .collect();
        // The stable sort merges the two ordered runs.
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        self.strips.clear();
        let mut near = 0..0;
        for [from, to] in cuts.array_windows() {
            let middle = (from + to) / 2.0;
            let (low, high) = (middle - REACH_MM, middle + REACH_MM);
            near.end += cells[near.end..]
                .iter()
                .take_while(|cell| cell.low < high)
                .count();
            near.start += cells[near.clone()]
                .iter()
                .take_while(|cell| cell.high <= low)
                .count();
            if !near.is_empty() {
                let overlap: f64 = cells[near.clone()]
                    .iter()
                    .map(|cell| min(cell.high, high) - max(cell.low, low))
                    .sum();
                self.strips.push(Strip {
                    height_mm: to - from,
                    near: near.clone(),
                    filled: overlap >= 2.0 * REACH_MM - EPSILON,
                });
            }
        }
    }
}

/// The length left between the dilated openings.
fn holes_mm(cells: &[Cell], sorted: &mut Vec<(f64, f64)>) -> f64 {
    sorted.clear();
    sorted.extend(cells.iter().map(|cell| (cell.left, cell.right)));
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut holes, mut reached) = (0.0, sorted[0].1);
    for &(left, right) in &sorted[1..] {
        holes += max(0.0, left - reached - 2.0 * REACH_MM);
        reached = max(reached, right);
    }
    holes
}
