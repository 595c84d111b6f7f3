//! Alerts stay until someone acknowledges them by name.

use std::{
    fmt::Display,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use tracing::{error, warn};

use super::{Op, Ops, Result, audit, refused, sign};
use crate::{
    digest::Digest,
    model::ModelId,
    plan::PlanId,
    store::{ALERTS, Alert, Change, StoreError, UNANNOUNCED},
    time::{Moment, to_the_minute},
};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// Gives the text back, unless this `cause` has raised its alert before.
pub(super) fn raise(
    change: &mut Change,
    kind: &str,
    cause: impl Display,
    text: String,
    now: Moment,
) -> Result<Option<String>> {
    let id = Digest::of_parts([kind, &cause.to_string()]);
    if change.get(ALERTS, id)?.is_some() {
        return Ok(None);
    }
    warn!("alert: {text}");
    let alert = Alert { id, at: now, kind: kind.into(), text, acknowledged: None };
    change.put(ALERTS, id, &alert)?;
    change.push(UNANNOUNCED, &alert)?;
    Ok(Some(alert.text))
}

pub(super) fn missed_failure(change: &mut Change, model: ModelId, plan: PlanId, now: Moment) -> Result<Option<String>> {
    let text = format!(
        "Model {} missed a failure: it did not flag plan {}, which then failed its measurement.",
        model.short(),
        plan.short()
    );
    raise(change, "missed_failure", format!("{model} {plan}"), text, now)
}

impl Ops {
    /// What only the passing of time brings about, and what an error left undone.
    pub fn keep_house(&self, now: Moment) -> Result<()> {
        self.check_disk(now)?;
        self.follow_up(now)?;
        self.suspend_overdue(now)?;
        let patience = TimeDelta::minutes(self.settings().alerts.stuck_delivery_minutes.into());
        let mut change = self.store.change();
        for waiting in self.pending_deliveries()?.chunk_by(|a, b| a.destination == b.destination) {
            let oldest = &waiting[0];
            if now - oldest.queued_at >= patience {
                let cause = match self.settings().destination(&oldest.destination) {
                    None => "it is no longer in the settings",
                    Some(_) if oldest.attempts == 0 => "the node has not tried yet",
                    Some(_) => &oldest.detail,
                };
                let text = format!(
                    "Reports for {} have been waiting since {} ({} of them): {cause}.",
                    oldest.destination,
                    to_the_minute(oldest.queued_at),
                    waiting.len()
                );
                raise(&mut change, "delivery_stuck", &oldest.outbox_key, text, now)?;
            }
        }
        self.commit(change)
    }

    pub(super) fn check_disk(&self, now: Moment) -> Result<()> {
        if let Err(error @ StoreError::Full) = self.store.check_writable() {
            // No alert can be stored now, so it goes straight out, and is stored once there is room.
            let is_news = *self.recent().disk_full_since.get_or_insert(now) == now;
            if is_news {
                self.announce_unstored("disk_full", "The disk of the data directory is full. Plans are refused.");
            }
            return Err(error.into());
        }
        let (free_mb, full_since) = (self.store.free_bytes()? >> 20, self.recent().disk_full_since.take());
        let mut change = self.store.change();
        if let Some(since) = full_since {
            let text =
                format!("The disk was full from {}. Send again any plan whose export failed.", to_the_minute(since));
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

    /// Runs the settings' command once for each new alert.
    pub fn announce_alerts(&self) -> Result<()> {
        while let Some((key, alert)) = self.store.entries(UNANNOUNCED, "").next().transpose()? {
            // Otherwise it would be announced again and again.
            self.store.check_writable()?;
            self.announce(&alert.kind, &alert.text);
            let mut change = self.store.change();
            change.remove(UNANNOUNCED, key);
            change.commit()?;
        }
        Ok(())
    }

    /// For when the store itself is the trouble.
    pub fn announce_unstored(&self, kind: &str, text: &str) {
        warn!("alert: {text}");
        self.announce(kind, text);
    }

    fn announce(&self, kind: &str, text: &str) {
        if let Some((program, arguments)) = self.settings().alerts.command.split_first()
            && let Err(problem) =
                run(Command::new(program).args(arguments).env("PSQA_ALERT_KIND", kind).env("PSQA_ALERT_TEXT", text))
        {
            error!("the alert command {program:?} failed: {problem}");
        }
    }

    pub fn open_alerts(&self) -> Result<Vec<Alert>> {
        let mut alerts: Vec<Alert> =
            self.store.all(ALERTS, "")?.into_iter().filter(|alert| alert.acknowledged.is_none()).collect();
        alerts.sort_by_key(|alert| alert.at);
        Ok(alerts)
    }
}

fn run(command: &mut Command) -> std::io::Result<()> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
    let started = Instant::now();
    while started.elapsed() < COMMAND_TIMEOUT {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(std::io::Error::other(status.to_string())),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
    child.kill().and_then(|()| child.wait()).and(Err(std::io::ErrorKind::TimedOut.into()))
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
        let named = self.ids.iter().map(|id| ops.by_prefix(ALERTS, "alert", id)).collect::<Result<Vec<_>>>()?;
        let mut alerts = if named.is_empty() { ops.open_alerts()? } else { named };
        for alert in &mut alerts {
            if let Some(earlier) = alert.acknowledged.replace(signature.clone()) {
                return Err(refused(format!("{} has acknowledged alert {} already", earlier.by, alert.id.short())));
            }
            change.put(ALERTS, alert.id, alert)?;
            audit(&mut change, &signature, "acknowledged", alert.id, &alert.kind)?;
        }
        ops.commit(change)?;
        Ok(alerts)
    }
}
