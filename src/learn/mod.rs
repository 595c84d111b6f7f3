//! Models, how they are trained, and a simulated clinic to try them on. The only user of burn.

pub mod model;
pub mod simulate;
pub mod train;
