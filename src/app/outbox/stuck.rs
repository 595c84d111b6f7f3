//! Noticing reports that wait too long, or for a destination that is gone.

use chrono::TimeDelta;

use crate::app::alerts::catalogue::{self, Obstacle};
use crate::app::alerts::raise;
use crate::app::base::{App, Result};
use crate::app::facts::pending_deliveries;
use crate::app::qa_records::{note_doubted_records, note_outdated_records};
use crate::app::reporting::corrections;
use crate::domain::time::Moment;
use crate::store::Change;
use crate::store::format::Delivery;

pub fn alert_on_stuck_deliveries(app: &App, now: Moment) -> Result<()> {
    // A notice for a destination that is gone has no sender to issue it.
    note_doubted_records(app)?;
    note_outdated_records(app, now)?;

    let settings = app.settings();
    let patience = TimeDelta::minutes(settings.alerts.stuck_delivery_minutes.into());
    let mut change = app.store.change();
    for queue in pending_deliveries(&app.store)?.chunk_by(|a, b| a.destination == b.destination) {
        if settings.destination(&queue[0].destination).is_none() {
            alert_on_stranded(&mut change, queue, now)?;
            continue;
        }
        for delivery in queue
            .iter()
            .filter(|delivery| now - delivery.queued_at >= patience)
        {
            let problem = last_problem(delivery);
            corrections::alert(&mut change, delivery, Obstacle::Delayed { problem }, now)?;
        }
        // The two are judged apart. Otherwise one report that never gets through would hide that
        // the destination has gone down since.
        let (aside, in_line): (Vec<&Delivery>, Vec<&Delivery>) = queue
            .iter()
            .partition(|delivery| delivery.has_stepped_aside());
        alert_if_overdue(&mut change, &in_line, patience, now)?;
        alert_if_overdue(&mut change, &aside, patience, now)?;
    }
    app.commit(change)
}

fn last_problem(delivery: &Delivery) -> &str {
    if delivery.detail.is_empty() {
        "the node has not tried yet"
    } else {
        &delivery.detail
    }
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
    let tried = waiting.iter().find(|delivery| !delivery.detail.is_empty());
    let problem = last_problem(tried.unwrap_or(oldest));
    raise(
        change,
        catalogue::deliveries_overdue(oldest, waiting.len(), problem, now),
    )?;
    Ok(())
}

/// No waiting will bring a removed destination back, so the alert comes at once.
fn alert_on_stranded(change: &mut Change, queue: &[Delivery], now: Moment) -> Result<()> {
    for delivery in queue {
        corrections::alert(change, delivery, Obstacle::Removed, now)?;
    }
    if let Some(oldest) = queue.iter().min_by_key(|delivery| delivery.queued_at) {
        raise(
            change,
            catalogue::deliveries_stranded(oldest, queue.len(), now),
        )?;
    }
    Ok(())
}
