//! What backing up and verifying need from the open store. The command reads the files by itself.

use serde::{Deserialize, Serialize};

use crate::app::base::{App, Op, Result};
use crate::domain::time::Moment;
use crate::store::backup::{self, Inventory, Snapshot};

#[derive(Serialize, Deserialize)]
pub struct TakeSnapshot;

impl Op for TakeSnapshot {
    type Reply = Snapshot;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        Ok(Snapshot::take(&app.store)?)
    }
}

/// Reads every record.
#[derive(Serialize, Deserialize)]
pub struct TakeInventory;

impl Op for TakeInventory {
    type Reply = Inventory;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        Ok(backup::inventory(&app.store)?)
    }
}
