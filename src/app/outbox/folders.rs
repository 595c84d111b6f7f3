//! A destination's folder is made at its first use, and never again: if it is missing later, its share is gone.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::app::{Op, Ops, Result};
use crate::domain::time::Moment;
use crate::net::destinations::{make_folder, receipt_names_folder};
use crate::store::{DELIVERIES, USED_FOLDERS};

impl Ops {
    /// If it cannot be made, the attempt to deliver says that it is missing.
    pub(super) fn make_folder_at_first_use(&self, folder: &Path, now: Moment) -> Result<()> {
        if self.store.get(USED_FOLDERS, folder.display())?.is_some() {
            return Ok(());
        }
        if folder.is_dir() || self.was_folder_used(folder)? || make_folder(folder).is_ok() {
            let mut change = self.store.change();
            change.put(USED_FOLDERS, folder.display(), &now)?;
            change.commit()?;
        }
        Ok(())
    }

    fn was_folder_used(&self, folder: &Path) -> Result<bool> {
        if self.store.get(USED_FOLDERS, folder.display())?.is_some() {
            return Ok(true);
        }
        // In data of formats 1 and 2, only the receipts show it.
        for entry in self.store.entries(DELIVERIES, "") {
            let (_, delivery) = entry?;
            if receipt_names_folder(&delivery.detail, folder) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[derive(Serialize, Deserialize)]
pub struct WasFolderUsed(pub PathBuf);

impl Op for WasFolderUsed {
    type Reply = bool;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        ops.was_folder_used(&self.0)
    }
}
