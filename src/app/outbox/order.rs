//! The order of a destination's queue: corrections of all-clears, then the other reports, then those that stepped aside.
//!
//! Whatever the order, no report arrives after the one that supersedes it.

use std::time::{Duration, Instant};

use crate::app::{OpError, Ops, Result};
use crate::domain::time::Moment;
use crate::store::{
    Change, DELIVERIES, Delivery, DeliveryState, FAILED, OUTBOX, Report, StoreError,
};

/// An outbox key is the destination, a slash, perhaps one of these marks, and a rising hexadecimal number.
/// The first mark sorts before every digit, and the second after.
const CORRECTION_MARK: &str = "!";
const ASIDE_MARK: &str = "~";
/// A report that was being rendered when the node ended may end it again, so after a start the others get this long.
pub const HEAD_START: Duration = Duration::from_secs(2);

pub(super) fn has_stepped_aside(delivery: &Delivery) -> bool {
    delivery
        .outbox_key
        .starts_with(&format!("{}/{ASIDE_MARK}", delivery.destination))
}

impl Ops {
    pub(super) fn enqueue(&self, change: &mut Change, delivery: Delivery) -> Result<()> {
        let mark = if delivery.is_correction {
            CORRECTION_MARK
        } else {
            ""
        };
        self.place(change, delivery, mark)
    }

    /// Puts it behind every other report.
    pub(super) fn step_aside(&self, change: &mut Change, delivery: Delivery) -> Result<()> {
        if !delivery.is_correction {
            // If this one fails too, the fault may be the destination's. Once that ends, corrections must go first.
            for key in self
                .store
                .all(OUTBOX, format!("{}/{ASIDE_MARK}", delivery.destination))?
            {
                let aside = self.delivery(&key)?;
                if aside.is_correction {
                    self.enqueue(change, aside)?;
                }
            }
        }
        self.place(change, delivery, ASIDE_MARK)
    }

    fn place(&self, change: &mut Change, mut delivery: Delivery, mark: &str) -> Result<()> {
        if !delivery.outbox_key.is_empty() {
            change.remove(OUTBOX, &delivery.outbox_key);
        }
        delivery.outbox_key = format!("{}/{mark}{}", delivery.destination, self.store.next_key()?);
        change.put(OUTBOX, &delivery.outbox_key, &delivery.key())?;
        change.put(DELIVERIES, delivery.key(), &delivery)?;
        Ok(())
    }

    /// A report waits for the older ones that it supersedes. A correction does not: they are withdrawn when it goes.
    pub(super) fn next_delivery(&self, destination: &str) -> Result<Option<Delivery>> {
        let sending_since = *self.recent().sending_since.get_or_insert_with(Instant::now);
        for entry in self.store.entries(OUTBOX, format!("{destination}/")) {
            let (_, key) = entry?;
            let delivery = self.delivery(&key)?;
            if delivery.unfinished_renderings > 0
                && !delivery.is_correction
                && sending_since.elapsed() < HEAD_START
            {
                continue;
            }
            let must_wait = match self.report_of(&delivery) {
                Ok(report) => {
                    !delivery.is_correction
                        && !self.pending_predecessors(destination, &report)?.is_empty()
                }
                // It fails when its turn comes, and so leaves the queue.
                Err(OpError::Store(StoreError::Damaged(_))) => false,
                Err(error) => return Err(error),
            };
            if !must_wait {
                return Ok(Some(delivery));
            }
        }
        Ok(None)
    }

    /// Whether the next report has not failed since it was queued.
    pub fn next_is_untried(&self, destination: &str) -> Result<bool> {
        Ok(self
            .next_delivery(destination)?
            .is_some_and(|delivery| delivery.detail.is_empty()))
    }

    pub(super) fn pending_predecessors(
        &self,
        destination: &str,
        report: &Report,
    ) -> Result<Vec<Delivery>> {
        let mut pending = Vec::new();
        if report.predecessors.is_empty() {
            return Ok(pending);
        }
        // A delivery's key holds its report's id, so a long queue need not be read whole.
        let ids: Vec<String> = report
            .predecessors
            .iter()
            .map(|issue| issue.uuid.to_string())
            .collect();
        for key in self.store.all(OUTBOX, format!("{destination}/"))? {
            if ids.iter().any(|id| key.contains(id)) {
                pending.push(self.delivery(&key)?);
            }
        }
        Ok(pending)
    }
}

pub(super) const SUPERSEDED: &str = "withdrawn: it was superseded before it went out";

/// Takes a pending or failed delivery out for good, without an alert.
pub(super) fn withdraw(
    change: &mut Change,
    mut delivery: Delivery,
    why: &str,
    now: Moment,
) -> Result<()> {
    change.remove(OUTBOX, &delivery.outbox_key);
    change.remove(FAILED, delivery.key());
    delivery.state = DeliveryState::Failed;
    delivery.withdrawn = true;
    delivery.detail = why.into();
    delivery.finished_at = Some(now);
    change.put(DELIVERIES, delivery.key(), &delivery)?;
    Ok(())
}
