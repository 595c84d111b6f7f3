//! Where in a beam its narrow gaps are: across the field, and along the delivery. It is for showing
//! to people, and no prediction rests on it.
//!
//! - `narrow_gaps`: the share of narrow gaps in each interval, and the stretch with the most.
//! - `maps`: the beam's fluence, and the part of it that comes through narrow gaps.

mod maps;
mod narrow_gaps;

pub use maps::FluenceMaps;
pub use narrow_gaps::{HardSpot, NARROW_GAP_MM, NarrowGaps, Stretch};
