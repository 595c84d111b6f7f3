//! The largest table that is read. One at all of these limits is still imported within 512 MiB.

pub const MAX_TABLE_BYTES: usize = 64 << 20;
/// Fifteen years of a big clinic are 50,000 plans, with three criteria each.
pub const MAX_ROWS: usize = 200_000;
pub const MAX_COLUMNS: usize = 2000;
pub const MAX_CELLS: usize = 4_000_000;

/// The error for a table with too many rows, columns or cells.
pub fn over_limit() -> String {
    format!(
        "it is over the limit of {MAX_ROWS} rows, {MAX_COLUMNS} columns or {MAX_CELLS} cells; \
         split it"
    )
}

/// A line with several rates has a result for each.
pub fn too_many_results(most: usize) -> String {
    format!("it is over the limit of {most} results; split it")
}
