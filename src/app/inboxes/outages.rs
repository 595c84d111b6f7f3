//! An inbox that cannot be read. Each outage raises one alert, however long it lasts.

use std::path::Path;

use tracing::info;

use super::share::key_of;
use crate::app::alerts::{catalogue, raise_unless_open};
use crate::app::base::{App, Result};
use crate::domain::time::Moment;
use crate::store::format::{INBOX_OUTAGES, Outage, OutageCause};

pub fn begin_outage(app: &App, folder: &Path, cause: OutageCause, now: Moment) -> Result<()> {
    let key = key_of(folder);
    if app.store.get(INBOX_OUTAGES, key)?.is_some() {
        return Ok(());
    }
    let mut change = app.store.change();
    raise_unless_open(&mut change, catalogue::inbox_gone(folder, &cause, now))?;
    change.put(INBOX_OUTAGES, key, &Outage { since: now, cause })?;
    app.commit(change)
}

pub fn end_outage(app: &App, folder: &Path) -> Result<()> {
    let key = key_of(folder);
    if app.store.get(INBOX_OUTAGES, key)?.is_none() {
        return Ok(());
    }
    info!("the inbox {} can be read again", folder.display());
    let mut change = app.store.change();
    change.remove(INBOX_OUTAGES, key);
    app.commit(change)
}
