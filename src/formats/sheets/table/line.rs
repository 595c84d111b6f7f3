//! One line of a table, whether it comes from a CSV file or from a workbook.

use std::ops::RangeInclusive;

use super::cells::Cells;
use super::limits::{MAX_CELLS, MAX_COLUMNS, MAX_ROWS, over_limit};

/// A line that is not empty.
#[derive(Debug, Default)]
pub struct Line {
    /// As an editor or a spreadsheet shows it.
    pub number: usize,
    /// Up to the last one that is filled. A cell that is merged downwards has its text in each of
    /// its lines.
    pub cells: Cells,
    /// The number of cells, with the empty ones at the end.
    pub width: usize,
    /// The columns whose text is struck through.
    pub struck: Vec<usize>,
    /// The columns whose cell is shared with the line above or below.
    pub merged_down: Vec<usize>,
    /// For each cell that is merged sideways, the columns that it covers.
    pub merged_across: Vec<RangeInclusive<usize>>,
}

impl Line {
    /// Takes these cells, without the empty ones at the end.
    pub fn with_cells(self, cells: &[impl AsRef<str>]) -> Self {
        let last_filled = cells.iter().rposition(|cell| !cell.as_ref().is_empty());
        Self {
            cells: cells[..last_filled.map_or(0, |last| last + 1)]
                .iter()
                .collect(),
            width: cells.len(),
            ..self
        }
    }

    /// Empty if the line does not reach the column.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or("")
    }

    /// The cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    /// The filled cells, joined by spaces.
    pub fn text(&self) -> String {
        self.filled().collect::<Vec<_>>().join(" ")
    }
}

/// Drops empty lines. Fails if the table is over its limits.
pub fn collect_lines(
    lines: impl Iterator<Item = Result<Line, String>>,
) -> Result<Vec<Line>, String> {
    let mut kept = Vec::new();
    let mut cell_count = 0;
    for line in lines {
        let line = line?;
        cell_count += line.cells.len();
        if kept.len() == MAX_ROWS || line.cells.len() > MAX_COLUMNS || cell_count > MAX_CELLS {
            return Err(over_limit());
        }
        if !line.cells.is_empty() {
            kept.push(line);
        }
    }
    Ok(kept)
}
