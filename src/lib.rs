//! psqa: a DICOM node that predicts which radiotherapy plans need patient-specific QA measurement.
//!
//! A module uses only those above it. Down to `import` there are no files, sockets, clock or async.

// The blank lines keep rustfmt from sorting this list.

pub mod digest;

pub mod time;

pub mod random;

pub mod stats;

pub mod plan;

pub mod gamma;

pub mod clinic;

pub mod metrics;

pub mod simulate;

pub mod model;

pub mod qa;

pub mod assess;

pub mod train;

pub mod commission;

pub mod report;

pub mod dicom;

pub mod import;

pub mod clock;

pub mod platform;

pub mod stop;

pub mod tls;

pub mod settings;

pub mod store;

pub mod net;

pub mod deliver;

pub mod ops;

pub mod describe;

pub mod web;

pub mod control;

pub mod node;

pub mod cli;
