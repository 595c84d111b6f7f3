//! One test binary, so that the program is linked once and the demo runs once.

mod backup;
mod chart;
mod clearance;
mod console;
mod demo;
mod evaluate;
mod faults;
mod fetch;
mod formats;
mod history;
mod importer;
mod layers;
mod lifecycle;
mod metrics_command;
mod mutations;
mod node;
mod project;
mod properties;
mod protocol;
mod reference;
mod sequences;
mod sites;
mod snapshots;
mod spellings;
mod support;
mod year;
