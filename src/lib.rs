//! psqa: a DICOM node that predicts which radiotherapy plans need patient-specific QA measurement.
//!
//! `docs/architecture.md` is the map. A folder uses only those that stand above it here.

// Pure: no files, sockets, clock or async. The blank lines keep rustfmt from sorting the list.

pub mod domain;

pub mod metrics;

pub mod learn;

pub mod qa;

pub mod formats;

// Input and output.

pub mod system;

pub mod store;

pub mod net;

pub mod app;

pub mod words;

pub mod web;

pub mod node;

pub mod cli;
