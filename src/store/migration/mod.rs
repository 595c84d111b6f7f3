//! Brings the records of an earlier format up to date, as a chain of steps from each format to the
//! next.
//!
//! Each step may run twice, since a crash can come before the manifest names the new format.

pub(super) mod terms;
mod to_format_2;
mod to_format_3;

use super::error::{Result, StoreError};
use super::writer::Store;

/// The caller then writes the manifest.
pub(super) fn migrate_one_step(store: &mut Store) -> Result<()> {
    match store.installation.format {
        1 => to_format_2::migrate(store)?,
        2 => to_format_3::migrate(store)?,
        other => return Err(StoreError::Format(other)),
    }
    store.records.installation.format += 1;
    Ok(())
}
