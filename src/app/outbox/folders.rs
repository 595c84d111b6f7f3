//! A destination's folder is made at its first use, and never again: if it is missing later, its
//! share is gone.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::app::base::{App, Op, Result};
use crate::domain::time::Moment;
use crate::net::destinations::{make_folder, receipt_names_folder};
use crate::store::Records;
use crate::store::format::{DELIVERIES, USED_FOLDERS};

fn key_of(folder: &Path) -> String {
    folder.display().to_string()
}

/// If it cannot be made, the attempt to deliver says that it is missing.
pub(super) fn make_folder_at_first_use(app: &App, folder: &Path, now: Moment) -> Result<()> {
    if app.store.get(USED_FOLDERS, key_of(folder))?.is_some() {
        return Ok(());
    }
    if folder.is_dir() || was_folder_used(&app.store, folder)? || make_folder(folder).is_ok() {
        let mut change = app.store.change();
        change.put(USED_FOLDERS, key_of(folder), &now)?;
        change.commit()?;
    }
    Ok(())
}

fn was_folder_used(records: &Records, folder: &Path) -> Result<bool> {
    if records.get(USED_FOLDERS, key_of(folder))?.is_some() {
        return Ok(true);
    }
    // In data of formats 1 and 2, only the receipts show it.
    for entry in records.entries(DELIVERIES) {
        let (_, delivery) = entry?;
        if receipt_names_folder(&delivery.detail, folder) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[derive(Serialize, Deserialize)]
pub struct WasFolderUsed(pub PathBuf);

impl Op for WasFolderUsed {
    type Reply = bool;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        was_folder_used(&app.store, &self.0)
    }
}
