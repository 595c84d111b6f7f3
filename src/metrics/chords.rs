//! The converted aperture metric (Götstedt 2015), from all chords instead of sampled ones.
//!
//! A chord is a straight line from one edge of the opening to the other, along the rows or across
//! them. The metric needs the mean of each chord's decay, exp(-length / 10 mm).
//!
//! Along the rows, a cell's chords are as long as its gap. Across them, chords are followed from
//! row to row until a leaf ends them. Their decay is the product of those of the rows they cross.

use super::cells::Cell;
use super::finite::{max, min};

/// Where the conversion function levels off.
const SCALE_MM: f64 = 10.0;

fn decay(length_mm: f64) -> f64 {
    (length_mm * (-1.0 / SCALE_MM)).exp()
}

/// Neighbouring chords across the rows that all began in the same row and have not ended.
#[derive(Clone, Copy, Default)]
struct Run {
    left: f64,
    right: f64,
    /// The inverse of the decay of the rows before the run began. Multiplied by the decay of all
    /// rows so far, it gives the decay of these chords.
    growth: f64,
}

/// The decays of a row's latest cell.
#[derive(Clone, Copy)]
struct RowDecays {
    of_gap: f64,
    /// Computed anew only if `height_mm` changes, as it does under a moving jaw.
    of_height: f64,
    height_mm: f64,
}

/// Keeps its buffers from one control point to the next.
pub struct Chords {
    rows: Vec<RowDecays>,
    runs: Vec<Run>,
}

impl Chords {
    pub fn new(row_count: usize) -> Self {
        let row = RowDecays {
            of_gap: 1.0,
            of_height: 1.0,
            height_mm: 0.0,
        };
        Self {
            rows: vec![row; row_count],
            // Each row can add a run on either side, and a spare place is written to as well.
            runs: vec![Run::default(); 2 * row_count + 2],
        }
    }

    /// The metric at one control point.
    pub fn converted_aperture(&mut self, cells: &[Cell], area_mm2: f64) -> f64 {
        self.compute_decays(cells);

        let mut sweep = Sweep::new(&mut self.runs);
        let mut below: Option<&Cell> = None;
        for cell in cells {
            match below {
                Some(below) if below.row + 1 == cell.row => sweep.step(below, cell),
                // No chord crosses a closed row.
                _ => {
                    sweep.end_all_from_left();
                    sweep.decay_so_far = 1.0;
                    sweep.begin_all(cell);
                }
            }
            let row = &self.rows[cell.row];
            sweep.decay_so_far *= row.of_height;
            below = Some(cell);

            // The chords along this row.
            sweep.count(cell.height(), row.of_gap);
        }
        sweep.end_all_from_left();

        let mean_decay = sweep.weighted_decay / sweep.width_mm;
        1.0 - (1.0 - mean_decay) * (1.0 - decay(area_mm2.sqrt()))
    }

    /// The exponentials are quicker in a loop of their own.
    fn compute_decays(&mut self, cells: &[Cell]) {
        for cell in cells {
            let row = &mut self.rows[cell.row];
            row.of_gap = decay(cell.gap());
            if row.height_mm != cell.height() {
                row.height_mm = cell.height();
                row.of_height = decay(cell.height());
            }
        }
    }
}

/// Follows the chords of one opening from row to row.
///
/// The processor cannot foresee whether a leaf stands out from its neighbour or back from it. So a
/// step does not ask: on each side it both ends and begins a band of chords, which may be empty.
struct Sweep<'a> {
    /// Only `runs[start..end]` are in use, and span the latest cell from left to right.
    runs: &'a mut [Run],
    start: usize,
    end: usize,
    /// The decay of the neighbouring open rows up to the latest.
    decay_so_far: f64,
    /// The width of all chords counted so far, and the sum of their decays weighted by width.
    width_mm: f64,
    weighted_decay: f64,
}

impl<'a> Sweep<'a> {
    fn new(runs: &'a mut [Run]) -> Self {
        let middle = runs.len() / 2;
        Self {
            runs,
            start: middle,
            end: middle,
            decay_so_far: 1.0,
            width_mm: 0.0,
            weighted_decay: 0.0,
        }
    }

    /// Counts a band of chords that are all equally long.
    fn count(&mut self, width_mm: f64, decay: f64) {
        self.width_mm += width_mm;
        self.weighted_decay += width_mm * decay;
    }

    /// Counts so much of a run's width as has come to its end.
    fn count_ended(&mut self, run: Run, width_mm: f64) {
        self.count(width_mm, self.decay_so_far * run.growth);
    }

    /// Goes on from one cell to that of the next row.
    fn step(&mut self, below: &Cell, cell: &Cell) {
        if cell.left >= below.right {
            self.end_all_from_left();
            self.begin_all(cell);
        } else if cell.right <= below.left {
            self.end_all_from_right();
            self.begin_all(cell);
        } else {
            self.end_left_of(cell.left);
            self.end_right_of(cell.right);
            self.begin_beside(below, cell);
        }
    }

    fn end_all_from_left(&mut self) {
        while self.start < self.end {
            let run = self.runs[self.start];
            self.count_ended(run, run.right - run.left);
            self.start += 1;
        }
    }

    /// The order shows in the sums' last digits, which stored assessments are compared by.
    fn end_all_from_right(&mut self) {
        while self.start < self.end {
            let run = self.runs[self.end - 1];
            self.count_ended(run, run.right - run.left);
            self.end -= 1;
        }
    }

    /// Ends the chords that the left leaf covers. It must leave some open.
    fn end_left_of(&mut self, leaf_mm: f64) {
        loop {
            let run = self.runs[self.start];
            let cut_mm = max(run.left, min(run.right, leaf_mm));
            self.count_ended(run, cut_mm - run.left);
            self.runs[self.start].left = cut_mm;
            self.start += usize::from(run.right <= leaf_mm);
            if run.right >= leaf_mm {
                return;
            }
        }
    }

    /// Ends the chords that the right leaf covers. It must leave some open.
    fn end_right_of(&mut self, leaf_mm: f64) {
        loop {
            let run = self.runs[self.end - 1];
            let cut_mm = min(run.right, max(run.left, leaf_mm));
            self.count_ended(run, run.right - cut_mm);
            self.runs[self.end - 1].right = cut_mm;
            self.end -= usize::from(run.left >= leaf_mm);
            if run.left <= leaf_mm {
                return;
            }
        }
    }

    /// Begins chords in the whole of a cell that none enter from the row before.
    fn begin_all(&mut self, cell: &Cell) {
        self.runs[self.end] = self.new_run(cell.left, cell.right);
        self.end += 1;
    }

    /// Begins chords where a cell reaches past the one below. An empty run stays out of use.
    fn begin_beside(&mut self, below: &Cell, cell: &Cell) {
        self.runs[self.start - 1] = self.new_run(cell.left, below.left);
        self.start -= usize::from(cell.left < below.left);
        self.runs[self.end] = self.new_run(below.right, cell.right);
        self.end += usize::from(below.right < cell.right);
    }

    fn new_run(&self, left: f64, right: f64) -> Run {
        Run {
            left,
            right,
            growth: 1.0 / self.decay_so_far,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes each row's left and right leaf, in whole millimetres. The rows are 5 mm high.
    fn assert_agrees_with_walking_each_chord(leaves: &[(i32, i32)]) {
        let mut cells = Vec::new();
        for (row, &(left, right)) in leaves.iter().enumerate() {
            if left < right {
                cells.push(Cell {
                    row,
                    left: left.into(),
                    right: right.into(),
                    low: 5.0 * row as f64,
                    high: 5.0 * (row + 1) as f64,
                });
            }
        }

        // The length of the chords in each band of 1 mm, along the rows and then across them.
        let mut lengths_mm: Vec<f64> = cells.iter().flat_map(|cell| [cell.gap(); 5]).collect();
        for x in 0..20 {
            let crossings = leaves.split(|&(left, right)| !(left..right).contains(&x));
            let crossings = crossings.filter(|rows| !rows.is_empty());
            lengths_mm.extend(crossings.map(|rows| 5.0 * rows.len() as f64));
        }
        let converted = |mm: f64| 1.0 - (-mm / 10.0).exp();
        let sum: f64 = lengths_mm.iter().copied().map(converted).sum();
        let area_mm2: f64 = cells.iter().map(Cell::area).sum();
        let expected = 1.0 - sum / lengths_mm.len() as f64 * converted(area_mm2.sqrt());

        let found = Chords::new(leaves.len()).converted_aperture(&cells, area_mm2);
        assert!((found - expected).abs() < 1e-12, "{leaves:?}");
    }

    #[test]
    fn chords_are_followed_through_every_kind_of_step() {
        for leaves in [
            [(8, 9), (6, 11), (4, 13), (2, 15), (0, 17)],
            [(8, 9), (6, 11), (4, 13), (7, 10), (7, 10)],
            [(8, 9), (6, 11), (4, 13), (6, 11), (10, 19)],
            [(8, 9), (6, 11), (11, 15), (9, 17), (2, 9)],
            [(3, 9), (5, 5), (3, 9), (1, 12), (4, 4)],
        ] {
            assert_agrees_with_walking_each_chord(&leaves);
        }
    }
}
