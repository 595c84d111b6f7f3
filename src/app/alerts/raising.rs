//! Storing a new alert.

use tracing::warn;

use super::open::open_alerts;
use crate::app::base::{News, Result};
use crate::store::Change;
use crate::store::format::{ALERTS, Alert, UNANNOUNCED};

/// Stores the alert and queues it for the alert command. None if it has been raised before.
pub fn raise(change: &mut Change, alert: Alert) -> Result<Option<News>> {
    if change.get(ALERTS, alert.id)?.is_some() {
        return Ok(None);
    }
    warn!("alert: {}", alert.text);
    change.put_alert(&alert)?;
    change.push(UNANNOUNCED, &alert)?;
    Ok(Some(News::AlertRaised(Box::new(alert))))
}

/// For a cause that may come many times a day: it is not raised while today's is still open.
pub fn raise_unless_open(change: &mut Change, alert: Alert) -> Result<Option<News>> {
    let is_todays =
        |open: &Alert| open.text == alert.text && open.at.date_naive() == alert.at.date_naive();
    if open_alerts(change.committed())?.iter().any(is_todays) {
        return Ok(None);
    }
    raise(change, alert)
}
