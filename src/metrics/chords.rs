//! The converted aperture metric (Götstedt 2015), from all chords instead of sampled ones.
//!
//! A chord is a straight line from one edge of the opening to the other, along the rows or across
//! them. The metric needs the mean of each chord's decay, exp(-length / 10 mm).
//!
//! Along the rows, a cell's chords are as long as its gap. Across them, chords are followed from
//! row to row until a leaf ends them. Their decay is the product of those of the rows they cross.

use std::collections::VecDeque;

use super::cells::Cell;
use super::finite::{max, min};

/// Where the conversion function levels off.
const SCALE_MM: f64 = 10.0;

fn decay(length_mm: f64) -> f64 {
    (length_mm * (-1.0 / SCALE_MM)).exp()
}

/// Neighbouring chords across the rows that all began in the same row and have not ended.
struct Run {
    left: f64,
    right: f64,
    /// The inverse of the decay of the rows before the run began. Multiplied by the decay of all
    /// rows so far, it gives the decay of these chords.
    growth: f64,
}

/// A row's last height and that height's decay, which change only under a moving jaw.
#[derive(Clone, Copy)]
struct RowDecay {
    height_mm: f64,
    decay: f64,
}

/// Keeps its buffers from one control point to the next.
#[derive(Default)]
pub struct Chords {
    /// From left to right.
    runs: VecDeque<Run>,
    row_decays: Vec<RowDecay>,
    /// The width of all chords counted so far, and the sum of their decays weighted by width.
    width_mm: f64,
    weighted_decay: f64,
}

impl Chords {
    /// The metric at one control point.
    pub fn converted_aperture(&mut self, cells: &[Cell], area_mm2: f64) -> f64 {
        self.width_mm = 0.0;
        self.weighted_decay = 0.0;

        let mut decay_so_far = 1.0;
        let mut next_row = None;
        for cell in cells {
            // No chord crosses a closed row.
            if next_row != Some(cell.row) {
                self.end_all(decay_so_far);
                decay_so_far = 1.0;
            }
            self.end_outside(cell.left, cell.right, decay_so_far);
            self.begin_inside(cell, 1.0 / decay_so_far);
            decay_so_far *= self.row_decay(cell);
            next_row = Some(cell.row + 1);

            // The chords along this row.
            self.count(cell.height(), decay(cell.gap()));
        }
        self.end_all(decay_so_far);

        let mean_decay = self.weighted_decay / self.width_mm;
        1.0 - (1.0 - mean_decay) * (1.0 - decay(area_mm2.sqrt()))
    }

    /// Counts a band of chords that are all equally long.
    fn count(&mut self, width_mm: f64, decay: f64) {
        self.width_mm += width_mm;
        self.weighted_decay += width_mm * decay;
    }

    fn row_decay(&mut self, cell: &Cell) -> f64 {
        if self.row_decays.len() <= cell.row {
            let of_no_height = RowDecay {
                height_mm: 0.0,
                decay: 1.0,
            };
            self.row_decays.resize(cell.row + 1, of_no_height);
        }
        let known = &mut self.row_decays[cell.row];
        if known.height_mm != cell.height() {
            known.height_mm = cell.height();
            known.decay = decay(cell.height());
        }
        known.decay
    }

    fn end_all(&mut self, decay_so_far: f64) {
        self.end_outside(f64::MAX, f64::MAX, decay_so_far);
    }

    /// Ends and counts the chords that a row open from `left` to `right` does not let through.
    fn end_outside(&mut self, left: f64, right: f64, decay_so_far: f64) {
        while let Some(run) = self.runs.front_mut()
            && run.left < left
        {
            let width_mm = min(run.right, left) - run.left;
            let decay = decay_so_far * run.growth;
            run.left = left;
            if run.right <= left {
                self.runs.pop_front();
            }
            self.count(width_mm, decay);
        }
        while let Some(run) = self.runs.back_mut()
            && run.right > right
        {
            let width_mm = run.right - max(run.left, right);
            let decay = decay_so_far * run.growth;
            run.right = right;
            if run.left >= right {
                self.runs.pop_back();
            }
            self.count(width_mm, decay);
        }
    }

    /// Begins chords in the parts of the cell that none enter from the row before.
    fn begin_inside(&mut self, cell: &Cell, growth: f64) {
        let entered_from = self.runs.front().map_or(cell.right, |run| run.left);
        let entered_to = self.runs.back().map_or(cell.right, |run| run.right);
        if cell.left < entered_from {
            self.runs.push_front(Run {
                left: cell.left,
                right: entered_from,
                growth,
            });
        }
        if entered_to < cell.right {
            self.runs.push_back(Run {
                left: entered_to,
                right: cell.right,
                growth,
            });
        }
    }
}
