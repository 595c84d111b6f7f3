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
        if !edges.clone().eq(self.cut_for.iter().copied()) {
            self.cut_for.clear();
            self.cut_for.extend(edges);
            self.cut_strips(cells);
        }

        let mut eroded_mm2 = 0.0;
        let mut dilated_mm2 = 0.0;
        for strip in &self.strips {
            let near = &cells[strip.near.clone()];
            // `outer` spans all of the cells, and `inner` is the stretch that they have in common.
            let mut outer = Opening {
                left: f64::MAX,
                right: f64::MIN,
            };
            let mut inner = Opening {
                left: f64::MIN,
                right: f64::MAX,
            };
            for cell in near {
                outer.left = min(outer.left, cell.left);
                outer.right = max(outer.right, cell.right);
                inner.left = max(inner.left, cell.left);
                inner.right = min(inner.right, cell.right);
            }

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

/// The positions at which the edge of a cell comes into reach or goes out of it, from low to high.
fn strip_edges_mm(cells: &[Cell]) -> Vec<f64> {
    let mut cell_edges_mm: Vec<f64> = cells
        .iter()
        .flat_map(|cell| [cell.low, cell.high])
        .collect();
    cell_edges_mm.dedup();

    let below = cell_edges_mm.iter().map(|mm| mm - REACH_MM);
    let above = cell_edges_mm.iter().map(|mm| mm + REACH_MM);
    let mut edges_mm: Vec<f64> = below.chain(above).collect();
    // The stable sort merges the two ordered runs.
    edges_mm.sort_by(f64::total_cmp);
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
