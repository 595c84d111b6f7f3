//! A made-up clinic, for the demo and for tests.
//!
//! Passing rates come from a gamma analysis of planned against delivered fluence, never from the
//! metrics. Results on it show that the machinery works; they say nothing of clinical accuracy.
//!
//! A [`Site`] makes plans and measures them. For a plan, it draws a [`Design`], and `arcs` turns
//! that into beams. For a measurement, `exposure` delivers them with and without the site's
//! [`Errors`], and `metrics::fluence` compares the two. `delivery` gives what a
//! trajectory log would hold.

mod arcs;
mod delivery;
mod design;
mod errors;
mod exposure;
mod site;

pub use delivery::{AxisPositions, DeliveredBeam, DeliveryFault};
pub use design::Design;
pub use errors::Errors;
pub use site::{SimulatedPlan, SimulatedRate, Site};
