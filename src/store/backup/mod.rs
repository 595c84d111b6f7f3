//! Backing up, restoring and verifying. A backup is a tar file: the manifest, every record as a
//! line of JSON, and every object.

mod restoring;
mod taking;
mod verifying;

pub use restoring::restore;
pub use taking::Snapshot;
pub use verifying::{Inventory, NeededObjects, damage, inventory};
