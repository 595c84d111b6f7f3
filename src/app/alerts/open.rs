//! An alert stays open until someone acknowledges it by name.

use serde::{Deserialize, Serialize};

use crate::app::base::{App, Noun, Op, Refusal, Result, audit, by_prefix, sign};
use crate::domain::time::Moment;
use crate::store::format::{ALERTS, Alert};
use crate::store::{Records, lookups};

/// Oldest first.
pub fn open_alerts(records: &Records) -> Result<Vec<Alert>> {
    let mut alerts = lookups::unacknowledged_alerts(records)?;
    alerts.sort_by_key(|alert| alert.at);
    Ok(alerts)
}

#[derive(Serialize, Deserialize)]
pub struct Acknowledge {
    /// All open alerts, if none is named.
    pub ids: Vec<String>,
    pub by: String,
    pub why: String,
}

impl Op for Acknowledge {
    type Reply = Vec<Alert>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let mut alerts = Vec::new();
        for id in &self.ids {
            alerts.push(by_prefix(&app.store, ALERTS, Noun::Alert, id)?);
        }
        if self.ids.is_empty() {
            alerts = open_alerts(&app.store)?;
        }
        for alert in &mut alerts {
            if let Some(earlier) = alert.acknowledged.replace(signature.clone()) {
                return Err(Refusal::AcknowledgedAlready {
                    alert: alert.id,
                    by: earlier.by,
                }
                .into());
            }
            change.put_alert(alert)?;
            audit(
                &mut change,
                &signature,
                "acknowledged",
                alert.id,
                &alert.kind,
            )?;
        }
        app.commit(change)?;
        Ok(alerts)
    }
}
