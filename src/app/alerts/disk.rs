//! Alerts on a disk that is filling or full.

use super::announcing::announce_unstored;
use super::catalogue;
use super::raising::raise;
use crate::app::base::{App, Result};
use crate::domain::time::Moment;
use crate::store::StoreError;
use crate::store::format::AlertKind;

/// Reception stops at 32 MB, so the warning comes no later than this, whatever the settings say.
const LEAST_WARNING_MB: u64 = 100;

/// Fails if the disk is full.
pub fn check_disk(app: &App, now: Moment) -> Result<()> {
    if let Err(StoreError::Full) = app.store.check_writable() {
        // No alert can be stored now. So it goes straight out, and is stored once there is room.
        let full_since = *app.recent().disk_full_since.get_or_insert(now);
        if full_since == now {
            announce_unstored(app, AlertKind::DiskFull, catalogue::DISK_FULL);
        }
        return Err(StoreError::Full.into());
    }

    let free_mb = app.store.free_bytes()? >> 20;
    let was_full_since = app.recent().disk_full_since.take();
    let mut change = app.store.change();
    if let Some(since) = was_full_since {
        raise(&mut change, catalogue::disk_was_full(since, now))?;
    }
    if free_mb < LEAST_WARNING_MB.max(app.settings().alerts.low_disk_mb.into()) {
        raise(&mut change, catalogue::disk_filling(free_mb, now))?;
    }
    app.commit(change)
}
