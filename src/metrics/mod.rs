//! Complexity metrics of beams and plans. A metric whose condition fails is absent, never 0.
//!
//! `docs/metrics.md` explains the terms (row, cell, live point, involved leaf) and the formulas.
//!
//! - `compute`: the entry, [`of_plan`]. It fills in `values` by going through the `catalogue`.
//! - `derived`: what a beam's metrics share. That is its `apertures` (made of `cells`), its
//!   `motion` and its `speeds`.
//! - `chords`, `edge_band`, `gap_quartiles`, `union_area`, `modulation`: the longer algorithms, one
//!   in each file.
//! - `features`, `reference`, `timeline`, `pictures`: views for the models, the documents, the
//!   console and the reports.
//!
//! This is a hot path: training computes every metric for every stored plan.

mod apertures;
pub mod catalogue;
mod cells;
mod chords;
mod compute;
mod derived;
mod edge_band;
pub mod features;
mod finite;
pub mod fluence;
mod gap_quartiles;
mod modulation;
mod motion;
pub mod pictures;
pub mod reference;
mod speeds;
pub mod timeline;
mod union_area;
mod values;
#[cfg(test)]
mod worked_examples;

pub use compute::{of_plan, some_of_plan};
pub use values::{BeamMetrics, GroupMetrics, MetricValues};
