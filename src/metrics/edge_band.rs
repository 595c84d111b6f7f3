//! The edge area metric (Götstedt 2015): how much of an opening lies in a band around its edge.
//!
//! The band is what lies between the opening shrunk (eroded) and grown (dilated) by a square. Both
//! areas are exact: they are added up over strips within which neither outline changes.

use std::ops::Range;

use super::cells::Cell;
use super::finite::{max, min};
use crate::domain::plan::EPSILON;

/// The band reaches this far to each side of the edge.
const REACH_MM: f64 = 5.0;
const SQUARE_SIDE_MM: f64 = 2.0 * REACH_MM;

/// A strip along the leaves' travel, throughout which the same cells lie within reach.
struct Strip {
    height_mm: f64,
    /// The indices of those cells.
    near: Range<usize>,
    /// Whether those cells fill the square's height. If not, erosion leaves nothing of the strip.
    filled: bool,
}

/// Keeps the strips from one control point to the next, since the open rows seldom change.
#[derive(Default)]
pub struct EdgeBand {
    strips: Vec<Strip>,
    /// The low and high edge of each cell for which the strips were cut.
    cut_for: Vec<[f64; 2]>,
    /// A buffer for [`holes_mm`].
    openings: Vec<Opening>,
}

#[derive(Clone, Copy)]
struct Opening {
    left: f64,
    right: f64,
}

impl EdgeBand {
    /// The band's share of the dilated opening, at one control point.
    pub fn share(&mut self, cells: &[Cell]) -> f64 {
        let edges = cells.iter().map(|cell| [cell.low, cell.high]);
        if !self.is_cut_for(cells) {
            self.cut_for.clear();
            self.cut_for.extend(edges);
            self.cut_strips(cells);
        }

        let mut eroded_mm2 = 0.0;
        let mut dilated_mm2 = 0.0;
        for strip in &self.strips {
            let near = &cells[strip.near.clone()];
            let (outer, inner) = outer_and_inner(near);

            // Dilation joins the openings, unless some lie more than a square apart.
            let holes_mm = if inner.left - inner.right > SQUARE_SIDE_MM {
                holes_mm(near, &mut self.openings)
            } else {
                0.0
            };
            dilated_mm2 += (outer.right - outer.left + SQUARE_SIDE_MM - holes_mm) * strip.height_mm;
            if strip.filled {
                eroded_mm2 += max(0.0, inner.right - inner.left - SQUARE_SIDE_MM) * strip.height_mm;
            }
        }
        1.0 - eroded_mm2 / dilated_mm2
    }

    fn is_cut_for(&self, cells: &[Cell]) -> bool {
        let mut is_same = cells.len() == self.cut_for.len();
        for (cell, &[low, high]) in cells.iter().zip(&self.cut_for) {
            is_same &= (cell.low == low) & (cell.high == high);
        }
        is_same
    }

    fn cut_strips(&mut self, cells: &[Cell]) {
        self.strips.clear();
        let mut near = 0..0;
        for [from_mm, to_mm] in strip_edges_mm(cells).array_windows() {
            // What a square in the middle of the strip reaches.
            let middle_mm = (from_mm + to_mm) / 2.0;
            let low = middle_mm - REACH_MM;
            let high = middle_mm + REACH_MM;
            while near.end < cells.len() && cells[near.end].low < high {
                near.end += 1;
            }
            while near.start < near.end && cells[near.start].high <= low {
                near.start += 1;
            }
            if near.is_empty() {
                continue;
            }

            let overlap_mm: f64 = cells[near.clone()]
                .iter()
                .map(|cell| min(cell.high, high) - max(cell.low, low))
                .sum();
            self.strips.push(Strip {
                height_mm: to_mm - from_mm,
                near: near.clone(),
                filled: overlap_mm >= SQUARE_SIDE_MM - EPSILON,
            });
        }
    }
}

/// The stretch that spans all of the cells, and the one that they have in common.
fn outer_and_inner(cells: &[Cell]) -> (Opening, Opening) {
    // The left and the right ends go side by side, so that one instruction compares both.
    let mut lowest = [f64::MAX; 2];
    let mut highest = [f64::MIN; 2];
    for cell in cells {
        lowest = [min(lowest[0], cell.left), min(lowest[1], cell.right)];
        highest = [max(highest[0], cell.left), max(highest[1], cell.right)];
    }
    let outer = Opening {
        left: lowest[0],
        right: highest[1],
    };
    let inner = Opening {
        left: highest[0],
        right: lowest[1],
    };
    (outer, inner)
}

/// The positions at which the edge of a cell comes into reach or goes out of it, from low to high.
fn strip_edges_mm(cells: &[Cell]) -> Vec<f64> {
    let mut cell_edges_mm = Vec::with_capacity(2 * cells.len());
    for cell in cells {
        if cell_edges_mm.last() != Some(&cell.low) {
            cell_edges_mm.push(cell.low);
        }
        cell_edges_mm.push(cell.high);
    }

    // The positions below the edges are in order, and so are those above, so merge the two.
    let mut edges_mm = Vec::with_capacity(2 * cell_edges_mm.len());
    let mut below = cell_edges_mm.iter().map(|mm| mm - REACH_MM).peekable();
    for above_mm in cell_edges_mm.iter().map(|mm| mm + REACH_MM) {
        while let Some(below_mm) = below.next_if(|&below_mm| below_mm < above_mm) {
            edges_mm.push(below_mm);
        }
        edges_mm.push(above_mm);
    }
    edges_mm.dedup();
    edges_mm
}

/// The length left between the cells after each is dilated. `openings` is only a buffer.
fn holes_mm(cells: &[Cell], openings: &mut Vec<Opening>) -> f64 {
    openings.clear();
    openings.extend(cells.iter().map(|cell| Opening {
        left: cell.left,
        right: cell.right,
    }));
    openings.sort_unstable_by(|opening, other| opening.left.total_cmp(&other.left));

    let mut holes_mm = 0.0;
    let mut reached_mm = openings[0].right;
    for opening in &openings[1..] {
        holes_mm += max(0.0, opening.left - reached_mm - SQUARE_SIDE_MM);
        reached_mm = max(reached_mm, opening.right);
    }
    holes_mm
}
