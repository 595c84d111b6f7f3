//! The field's nouns: plans, beams, machines, gamma criteria and measurements, with ids, time and
//! statistics.

pub mod clinic;
pub mod digest;
pub mod gamma;
pub mod names;
pub mod plan;
pub mod random;
pub mod stats;
pub mod time;
pub mod treatment_site;
pub mod voids;
