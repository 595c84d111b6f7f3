//! Alerts stay until someone acknowledges them by name.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use tracing::warn;

use super::{Op, Ops, Result, audit, refused, sign};
use crate::domain::time::{Moment, to_the_minute};
use crate::store::{ALERTS, Alert, Change, StoreError, UNANNOUNCED};

/// Gives the text back, unless this `cause` has raised its alert before.
pub(super) fn raise(
    change: &mut Change,
    kind: &str,
    cause: impl Display,
    text: String,
    now: Moment,
) -> Result<Option<String>> {
    let id = Alert::id_of(kind, cause);
    raise_once(
        change,
        Alert {
            id,
            at: now,
            kind: kind.into(),
            text,
            acknowledged: None,
            model: None,
        },
    )
}

pub(super) fn raise_once(change: &mut Change, alert: Alert) -> Result<Option<String>> {
    if change.get(ALERTS, alert.id)?.is_some() {
        return Ok(None);
    }
    warn!("alert: {}", alert.text);
    change.put(ALERTS, alert.id, &alert)?;
    change.push(UNANNOUNCED, &alert)?;
    Ok(Some(alert.text))
}

impl Ops {
    /// What only the passing of time brings about, and what an error left undone.
    pub fn keep_house(&self, now: Moment) -> Result<()> {
        self.check_disk(now)?;
        self.catch_up(now)?;
        self.alert_on_stuck_deliveries(now)
    }

    pub(super) fn check_disk(&self, now: Moment) -> Result<()> {
        if let Err(error @ StoreError::Full) = self.store.check_writable() {
            // No alert can be stored now, so it goes straight out, and is stored once there is room.
            let is_news = *self.recent().disk_full_since.get_or_insert(now) == now;
            if is_news {
                self.announce_unstored(
                    "disk_full",
                    "The disk of the data directory is full. Plans are refused.",
                );
            }
            return Err(error.into());
        }
        let (free_mb, full_since) = (
            self.store.free_bytes()? >> 20,
            self.recent().disk_full_since.take(),
        );
        let mut change = self.store.change();
        if let Some(since) = full_since {
            let text = format!(
                "The disk was full from {}. Send again any plan whose export failed.",
                to_the_minute(since)
            );
            raise(&mut change, "disk_was_full", since, text, now)?;
        }
        // Reception stops at 32 MB, whatever the settings say.
        if free_mb < self.settings().alerts.low_disk_mb.max(100).into() {
            raise(
                &mut change,
                "disk_filling",
                now.date_naive(),
                format!(
                    "The disk of the data directory has only {free_mb} MB free. Make room before plans are refused."
                ),
                now,
            )?;
        }
        self.commit(change)
    }

    pub fn open_alerts(&self) -> Result<Vec<Alert>> {
        let mut alerts: Vec<Alert> = self
            .store
            .all(ALERTS, "")?
            .into_iter()
            .filter(|alert| alert.acknowledged.is_none())
            .collect();
        alerts.sort_by_key(|alert| alert.at);
        Ok(alerts)
    }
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

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let mut change = ops.store.change();
        let named = self
            .ids
            .iter()
            .map(|id| ops.by_prefix(ALERTS, "alert", id))
            .collect::<Result<Vec<_>>>()?;
        let mut alerts = if named.is_empty() {
            ops.open_alerts()?
        } else {
            named
        };
        for alert in &mut alerts {
            if let Some(earlier) = alert.acknowledged.replace(signature.clone()) {
                return Err(refused(format!(
                    "{} has acknowledged alert {} already",
                    earlier.by,
                    alert.id.short()
                )));
            }
            change.put(ALERTS, alert.id, alert)?;
            audit(
                &mut change,
                &signature,
                "acknowledged",
                alert.id,
                &alert.kind,
            )?;
        }
        ops.commit(change)?;
        Ok(alerts)
    }
}
