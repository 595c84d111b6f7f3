//! The exact area that a beam ever exposes.

use super::apertures::{Cell, max, min};

pub fn of(cells: &[Cell], row_count: usize) -> f64 {
    let mut rows: Vec<Vec<Cell>> = vec![Vec::new(); row_count];
    for cell in cells {
        // Successive openings of a row nearly always touch, which leaves few rectangles to sweep.
        match rows[cell.row].last_mut() {
            Some(last)
                if (last.low, last.high) == (cell.low, cell.high)
                    && cell.left <= last.right
                    && cell.right >= last.left =>
            {
                (last.left, last.right) = (min(last.left, cell.left), max(last.right, cell.right));
            }
            _ => rows[cell.row].push(*cell),
        }
    }
    rows.iter().map(|rectangles| swept_area(rectangles)).sum()
}

/// Bentley's sweep, so that tracking jaws cost n log n and not n².
fn swept_area(rectangles: &[Cell]) -> f64 {
    let mut cuts: Vec<f64> = rectangles
        .iter()
        .flat_map(|cell| [cell.low, cell.high])
        .collect();
    cuts.sort_unstable_by(f64::total_cmp);
    cuts.dedup();
    let mut events: Vec<(f64, i32, &Cell)> = rectangles
        .iter()
        .flat_map(|cell| [(cell.left, 1, cell), (cell.right, -1, cell)])
        .collect();
    events.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut tree = vec![Span::default(); 4 * cuts.len()];
    let (mut area, mut previous) = (0.0, 0.0);
    for (position, change, cell) in events {
        area += tree[1].covered * (position - previous);
        previous = position;
        cover(&mut tree, 1, &cuts, cell, change);
    }
    area
}

#[derive(Clone, Copy, Default)]
struct Span {
    rectangles: i32,
    covered: f64,
}

fn cover(tree: &mut [Span], node: usize, cuts: &[f64], cell: &Cell, change: i32) {
    let (low, high) = (cuts[0], cuts[cuts.len() - 1]);
    if cell.high <= low || cell.low >= high {
        return;
    }
    if cell.low <= low && high <= cell.high {
        tree[node].rectangles += change;
    } else {
        let middle = cuts.len() / 2;
        cover(tree, 2 * node, &cuts[..=middle], cell, change);
        cover(tree, 2 * node + 1, &cuts[middle..], cell, change);
    }
    tree[node].covered = match cuts.len() {
        _ if tree[node].rectangles > 0 => high - low,
        2 => 0.0,
        _ => tree[2 * node].covered + tree[2 * node + 1].covered,
    };
}
