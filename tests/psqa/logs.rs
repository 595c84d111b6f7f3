//! Trajectory logs: real ones against their real plan, and simulated ones through a clinic.

mod clinic;
pub mod files;
mod inbox;
mod pages;
mod real;
mod simulated;
