//! Which report goes next. The queue's lanes give the order, but for one rule: no report arrives
//! after the one that supersedes it.

use std::time::{Duration, Instant};

use crate::app::base::{App, OpError, Result};
use crate::app::facts::{self, report_of};
use crate::formats::report::Issue;
use crate::store::format::Delivery;
use crate::store::format::deliveries::DocumentKind;
use crate::store::{Records, StoreError};

/// A report that was being rendered when the node ended may end it again, so after a start the
/// others get this long to go first.
pub const SUSPECT_REPORT_DELAY: Duration = Duration::from_secs(2);

/// Whether [`SUSPECT_REPORT_DELAY`] has yet to pass.
pub(super) fn has_just_begun_sending(app: &App) -> bool {
    let sending_since = *app.recent().sending_since.get_or_insert_with(Instant::now);
    sending_since.elapsed() < SUSPECT_REPORT_DELAY
}

pub(super) fn next_delivery(app: &App, destination: &str) -> Result<Option<Delivery>> {
    let has_just_begun = has_just_begun_sending(app);
    for entry in app.store.queue_of(destination) {
        let (_, key) = entry?;
        let delivery = facts::delivery(&app.store, &key)?;
        // A correction waits for nothing. The reports that it supersedes are withdrawn as it goes.
        if delivery.is_correction {
            return Ok(Some(delivery));
        }
        let may_end_the_node = delivery.unfinished_renderings > 0;
        if may_end_the_node && has_just_begun {
            continue;
        }
        if !waits_for_a_predecessor(&app.store, &delivery)? {
            return Ok(Some(delivery));
        }
    }
    Ok(None)
}

/// Whether the next report has not failed since it was queued.
pub fn next_is_untried(app: &App, destination: &str) -> Result<bool> {
    let next = next_delivery(app, destination)?;
    Ok(next.is_some_and(|delivery| delivery.detail.is_empty()))
}

fn waits_for_a_predecessor(records: &Records, delivery: &Delivery) -> Result<bool> {
    // A QA record's predecessors left the queue when it was issued.
    if delivery.kind == DocumentKind::Record {
        return Ok(false);
    }
    match report_of(records, delivery) {
        Ok(report) => {
            let pending =
                pending_predecessors(records, &delivery.destination, &report.predecessors)?;
            Ok(!pending.is_empty())
        }
        // It fails when its turn comes, and so leaves the queue.
        Err(OpError::Store(StoreError::Damaged(_))) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The deliveries in this queue of any of these superseded reports.
pub(super) fn pending_predecessors(
    records: &Records,
    destination: &str,
    predecessors: &[Issue],
) -> Result<Vec<Delivery>> {
    let mut pending = Vec::new();
    if predecessors.is_empty() {
        return Ok(pending);
    }
    for entry in records.queue_of(destination) {
        let (_, key) = entry?;
        // The key tells, so the records of a long queue need not be read.
        let report = key.report();
        if predecessors.iter().any(|issue| Some(issue.uuid) == report) {
            pending.push(facts::delivery(records, &key)?);
        }
    }
    Ok(pending)
}
