//! The data directory: large things as files named by their content, small records in sled.
//!
//! - [`format`] says what is stored: every table, with its key and its record.
//! - [`Records`] reads. [`Change`] writes, atomically and durably. [`Store`] hands out one change at
//!   a time. [`Store::rehearsal`] gives a view of it whose changes stay in memory.
//! - [`open`] makes or opens the directory, and migrates it from an earlier format.

mod adding_files;
mod backfill;
pub mod backup;
mod change;
mod checksums;
pub mod erasure;
mod error;
pub mod format;
mod generations;
mod index;
mod installation;
pub mod lookups;
mod migration;
mod objections;
mod objects;
mod opening;
mod peers;
mod records;
mod rehearsal;
mod remembered;
mod scan;
pub mod search;
mod sweep;
mod writer;

pub use change::Change;
pub use error::StoreError;
pub use installation::Installation;
pub use objects::{Objects, copy_durably, write_durably};
pub use opening::open;
pub use records::Records;
pub use sweep::{Broom, FilesInUse};
pub use writer::{RUN, Store};
