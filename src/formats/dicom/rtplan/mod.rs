//! Reads RT Plan files into [`Plan`](crate::domain::plan::Plan)s, and writes them.
//!
//! DICOM lets a plan omit values that do not change. They are filled in here, so that later code
//! sees complete control points. Geometry and MU are never guessed: such a plan is declined.
//!
//! Start at `reading`. It takes the patient from `identity` and the plan's id from `fingerprint`,
//! and calls `groups`, which calls `beam` for each beam, which calls `collimator` for the jaws and
//! leaves. `each_beam` is another way in, for comparing a delivery with one beam.

mod attributes;
mod beam;
mod beam_error;
mod collimator;
mod each_beam;
mod fingerprint;
mod groups;
mod identity;
mod prescription;
mod reading;
mod setup;
mod setup_field;
mod treatment_site;
mod write;

pub use each_beam::read_each_beam;
pub use reading::{read, read_identity, read_plan};
pub use write::write;
