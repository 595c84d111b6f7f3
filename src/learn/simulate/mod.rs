//! A made-up clinic, for the demo and for tests.
//!
//! Passing rates come from a gamma analysis of planned against delivered fluence, never from the
//! metrics. Results on it show that the machinery works; they say nothing of clinical accuracy.
//!
//! A [`Site`] makes plans and measures them. For a plan, it draws a [`Design`], and `arcs` turns
//! that into beams. For a measurement, `fluence` delivers them with and without the site's
//! [`Errors`], and `gamma_analysis` compares the two.

mod arcs;
mod design;
mod errors;
mod fluence;
mod gamma_analysis;
mod site;

pub use design::Design;
pub use errors::Errors;
pub use site::{SimulatedPlan, SimulatedRate, Site};
