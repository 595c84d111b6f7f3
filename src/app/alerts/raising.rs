//! Storing a new alert.

use tracing::warn;

use crate::app::base::{News, Result};
use crate::store::Change;
use crate::store::format::{ALERTS, Alert, UNANNOUNCED};

/// Stores the alert and queues it for the alert command. None if it has been raised before.
pub fn raise(change: &mut Change, alert: Alert) -> Result<Option<News>> {
    if change.get(ALERTS, alert.id)?.is_some() {
        return Ok(None);
    }
    warn!("alert: {}", alert.text);
    change.put(ALERTS, alert.id, &alert)?;
    change.push(UNANNOUNCED, &alert)?;
    Ok(Some(News::AlertRaised(Box::new(alert))))
}
