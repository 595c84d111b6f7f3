//! Brings the records of an earlier format up to date, one format at a time.
//!
//! Each step may run twice, since a crash can come before the manifest names the new format.

mod to_format_2;
mod to_format_3;

use super::{Result, Store, StoreError};

impl Store {
    /// The caller then writes the manifest.
    pub(super) fn migrate_one_step(&mut self) -> Result<()> {
        match self.installation.format {
            1 => to_format_2::migrate(self)?,
            2 => to_format_3::migrate(self)?,
            other => return Err(StoreError::Format(other)),
        }
        self.installation.format += 1;
        Ok(())
    }
}
