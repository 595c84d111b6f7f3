//! Noticing reports that wait too long, or for a destination that is gone.

use chrono::TimeDelta;

use super::order::has_stepped_aside;
use super::{advice_for_removed, corrections};
use crate::app::alerts::raise;
use crate::app::{Ops, Result};
use crate::domain::time::{Moment, to_the_minute};
use crate::store::{Change, Delivery};

impl Ops {
    pub(in crate::app) fn alert_on_stuck_deliveries(&self, now: Moment) -> Result<()> {
        let settings = self.settings();
        let patience = TimeDelta::minutes(settings.alerts.stuck_delivery_minutes.into());
        let mut change = self.store.change();
        for queue in self
            .pending_deliveries()?
            .chunk_by(|a, b| a.destination == b.destination)
        {
            if settings.destination(&queue[0].destination).is_none() {
                alert_on_stranded(&mut change, queue, now)?;
                continue;
            }
            for delivery in queue
                .iter()
                .filter(|delivery| now - delivery.queued_at >= patience)
            {
                corrections::alert_on_delay(&mut change, delivery, last_problem(delivery), now)?;
            }
            // Apart, or one report that never gets through would hide that the destination has gone down since.
            let (aside, in_line): (Vec<&Delivery>, Vec<&Delivery>) = queue
                .iter()
                .partition(|delivery| has_stepped_aside(delivery));
            for waiting in [in_line, aside] {
                alert_if_overdue(&mut change, &waiting, patience, now)?;
            }
        }
        self.commit(change)
    }
}

fn last_problem(delivery: &Delivery) -> &str {
    if delivery.detail.is_empty() {
        "the node has not tried yet"
    } else {
        &delivery.detail
    }
}

/// The same for as long as this delivery waits, wherever it is in the queue.
fn cause(delivery: &Delivery) -> String {
    format!("{} {}", delivery.key(), delivery.queued_at)
}

fn alert_if_overdue(
    change: &mut Change,
    waiting: &[&Delivery],
    patience: TimeDelta,
    now: Moment,
) -> Result<()> {
    let Some(oldest) = waiting
        .iter()
        .min_by_key(|delivery| (delivery.queued_at, delivery.key()))
    else {
        return Ok(());
    };
    if now - oldest.queued_at < patience {
        return Ok(());
    }
    let tried = waiting
        .iter()
        .find(|delivery| !delivery.detail.is_empty())
        .unwrap_or(oldest);
    let text = format!(
        "Reports for {} have been waiting since {} ({} of them): {}. See `psqa deliveries list`.",
        oldest.destination,
        to_the_minute(oldest.queued_at),
        waiting.len(),
        last_problem(tried)
    );
    // Each day anew for those that stepped aside, since others may have joined the oldest.
    let day = if has_stepped_aside(oldest) {
        now.date_naive().to_string()
    } else {
        String::new()
    };
    raise(
        change,
        "delivery_stuck",
        format!("{} {day}", cause(oldest)),
        text,
        now,
    )?;
    Ok(())
}

/// No waiting will mend this, so the alert comes at once.
fn alert_on_stranded(change: &mut Change, queue: &[Delivery], now: Moment) -> Result<()> {
    for delivery in queue {
        corrections::alert_on_removed_destination(change, delivery, now)?;
    }
    let Some(oldest) = queue.iter().min_by_key(|delivery| delivery.queued_at) else {
        return Ok(());
    };
    let text = format!(
        "Reports for {} have been waiting since {} ({} of them): it is no longer in the settings. {}.",
        oldest.destination,
        to_the_minute(oldest.queued_at),
        queue.len(),
        advice_for_removed(&oldest.destination)
    );
    raise(
        change,
        "delivery_stuck",
        format!("removed {}", cause(oldest)),
        text,
        now,
    )?;
    Ok(())
}
