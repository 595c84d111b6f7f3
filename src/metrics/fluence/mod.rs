//! Fluence at the isocentre on a 1 mm grid, and the gamma analysis of one map against another.
//!
//! `rows` sums what passes each leaf pair, `map` holds the rows side by side, and [`gamma`]
//! compares. There is no scatter and no transmission, so this is never a dose.

pub mod gamma;
mod map;
mod rows;

pub use map::{Fluence, Line};
pub use rows::{Opening, RowSum};
