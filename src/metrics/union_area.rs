//! The exact area that a beam ever exposes.

use super::cells::Cell;
use super::finite::{max, min};

/// The area of the union of the cells, in mm².
pub fn of(cells: &[Cell], row_count: usize) -> f64 {
    let mut rows: Vec<Vec<Cell>> = vec![Vec::new(); row_count];
    for cell in cells {
        // Successive openings of a row nearly always touch. Merging them leaves few to sweep.
        let rectangles = &mut rows[cell.row];
        match rectangles.last_mut() {
            Some(last) if form_one_rectangle(last, cell) => {
                last.left = min(last.left, cell.left);
                last.right = max(last.right, cell.right);
            }
            _ => rectangles.push(*cell),
        }
    }
    rows.iter().map(|rectangles| swept_area(rectangles)).sum()
}

fn form_one_rectangle(cell: &Cell, other: &Cell) -> bool {
    let are_level = cell.low == other.low && cell.high == other.high;
    are_level && other.left <= cell.right && other.right >= cell.left
}

/// The left or right side of a rectangle.
#[derive(Clone, Copy)]
struct Side<'a> {
    position_mm: f64,
    /// 1 where the rectangle begins, and -1 where it ends.
    change: i32,
    rectangle: &'a Cell,
}

/// Bentley's sweep: a line moves from left to right, and a segment tree tracks how much of it the
/// rectangles cover. With tracking jaws that costs n log n and not n².
fn swept_area(rectangles: &[Cell]) -> f64 {
    let mut cuts_mm = Vec::new();
    for rectangle in rectangles {
        // Unless a jaw moves, all rectangles of a row are level.
        let cuts = [rectangle.low, rectangle.high];
        if !cuts_mm.ends_with(&cuts) {
            cuts_mm.extend(cuts);
        }
    }
    cuts_mm.sort_unstable_by(f64::total_cmp);
    cuts_mm.dedup();

    let mut sides = Vec::with_capacity(2 * rectangles.len());
    for rectangle in rectangles {
        sides.push(Side {
            position_mm: rectangle.left,
            change: 1,
            rectangle,
        });
        sides.push(Side {
            position_mm: rectangle.right,
            change: -1,
            rectangle,
        });
    }
    sides.sort_unstable_by(|side, other| side.position_mm.total_cmp(&other.position_mm));

    let mut tree = vec![Segment::default(); 4 * cuts_mm.len()];
    let mut area_mm2 = 0.0;
    let mut previous_mm = 0.0;
    for side in &sides {
        area_mm2 += tree[ROOT].covered_mm * (side.position_mm - previous_mm);
        previous_mm = side.position_mm;
        pass_side(&mut tree, ROOT, &cuts_mm, side);
    }
    area_mm2
}

/// The tree is a list, in which the two halves of node n are the nodes 2n and 2n + 1.
const ROOT: usize = 1;

/// A node of the tree: a stretch of the sweeping line.
#[derive(Clone, Copy, Default)]
struct Segment {
    /// How many rectangles cover all of it, not counting those that cover all of its parent.
    rectangles: i32,
    covered_mm: f64,
}

/// Updates `node`, which stretches from the first to the last of `cuts_mm`, as the line passes a
/// side.
fn pass_side(tree: &mut [Segment], node: usize, cuts_mm: &[f64], side: &Side) {
    let low = cuts_mm[0];
    let high = cuts_mm[cuts_mm.len() - 1];
    let rectangle = side.rectangle;
    if rectangle.high <= low || rectangle.low >= high {
        return;
    }

    let lower_half = 2 * node;
    let upper_half = 2 * node + 1;
    if rectangle.low <= low && high <= rectangle.high {
        tree[node].rectangles += side.change;
    } else {
        let middle = cuts_mm.len() / 2;
        pass_side(tree, lower_half, &cuts_mm[..=middle], side);
        pass_side(tree, upper_half, &cuts_mm[middle..], side);
    }

    let has_halves = cuts_mm.len() != 2;
    tree[node].covered_mm = if tree[node].rectangles > 0 {
        high - low
    } else if has_halves {
        tree[lower_half].covered_mm + tree[upper_half].covered_mm
    } else {
        0.0
    };
}
