//! The largest table that is read. The limits keep a broken file from using up the memory.

pub const MAX_TABLE_BYTES: usize = 128 << 20;
pub const MAX_ROWS: usize = 1_000_000;
pub const MAX_COLUMNS: usize = 2000;
pub const MAX_CELLS: usize = 20_000_000;

/// The error for a table with too many rows, columns or cells.
pub fn over_limit() -> String {
    format!("it is over the limit of {MAX_ROWS} rows, {MAX_COLUMNS} columns or {MAX_CELLS} cells")
}
