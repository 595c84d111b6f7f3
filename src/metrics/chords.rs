//! The converted aperture metric, from all chords in both directions instead of sampled ones.

use std::collections::VecDeque;

use super::apertures::{Cell, max, min};

/// Where the conversion function levels off.
const SCALE_MM: f64 = 10.0;

fn decay(length_mm: f64) -> f64 {
    (length_mm * (-1.0 / SCALE_MM)).exp()
}

/// A stretch of chords across the rows that all began in the same row and have not ended.
struct Run {
    left: f64,
    right: f64,
    /// The inverse of the decay at the run's start, so that a chord's own decay is one product.
    growth: f64,
}

/// Keeps its buffers from one control point to the next.
#[derive(Default)]
pub struct Chords {
    runs: VecDeque<Run>,
    /// Each row's last height and that height's decay, which changes only under a moving jaw.
    row_decays: Vec<(f64, f64)>,
    weight: f64,
    decayed: f64,
}

impl Chords {
    pub fn converted_aperture(&mut self, cells: &[Cell], area_mm2: f64) -> f64 {
        (self.weight, self.decayed) = (0.0, 0.0);
        let mut decay_so_far = 1.0;
        let mut next_row = None;
        for cell in cells {
            if next_row != Some(cell.row) {
                self.end_outside(f64::MAX, f64::MAX, decay_so_far);
                decay_so_far = 1.0;
            }
            self.end_outside(cell.left, cell.right, decay_so_far);
            self.begin_inside(cell, 1.0 / decay_so_far);
            decay_so_far *= self.row_decay(cell);
            next_row = Some(cell.row + 1);
            self.add(cell.height(), decay(cell.gap()));
        }
        self.end_outside(f64::MAX, f64::MAX, decay_so_far);
        1.0 - (1.0 - self.decayed / self.weight) * (1.0 - decay(area_mm2.sqrt()))
    }

    fn add(&mut self, weight: f64, decay: f64) {
        self.weight += weight;
        self.decayed += weight * decay;
    }

    fn row_decay(&mut self, cell: &Cell) -> f64 {
        if self.row_decays.len() <= cell.row {
            self.row_decays.resize(cell.row + 1, (0.0, 1.0));
        }
        let known = &mut self.row_decays[cell.row];
        if known.0 != cell.height() {
            *known = (cell.height(), decay(cell.height()));
        }
        known.1
    }

    /// Ends the chords that the next row does not let through.
    fn end_outside(&mut self, left: f64, right: f64, decay_so_far: f64) {
        while let Some(run) = self.runs.front_mut().filter(|run| run.left < left) {
            let (width, growth) = (min(run.right, left) - run.left, run.growth);
            run.left = left;
            if run.right <= left {
                self.runs.pop_front();
            }
            self.add(width, decay_so_far * growth);
        }
        while let Some(run) = self.runs.back_mut().filter(|run| run.right > right) {
            let (width, growth) = (run.right - max(run.left, right), run.growth);
            run.right = right;
            if run.left >= right {
                self.runs.pop_back();
            }
            self.add(width, decay_so_far * growth);
        }
    }

    fn begin_inside(&mut self, cell: &Cell, growth: f64) {
        let continuing = self.runs.front().zip(self.runs.back());
        let (from, to) = continuing.map_or((cell.right, cell.right), |(first, last)| {
            (first.left, last.right)
        });
        if cell.left < from {
            self.runs.push_front(Run {
                left: cell.left,
                right: from,
                growth,
            });
        }
        if to < cell.right {
            self.runs.push_back(Run {
                left: to,
                right: cell.right,
                growth,
            });
        }
    }
}
