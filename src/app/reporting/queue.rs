//! Putting deliveries in a destination's queue, and taking them out.

use crate::app::base::Result;
use crate::app::facts;
use crate::domain::time::Moment;
use crate::store::Change;
use crate::store::format::{DELIVERIES, Delivery, DeliveryState, FAILED, Lane, OUTBOX, OutboxKey};
use crate::system::settings::Route;

pub const SUPERSEDED: &str = "withdrawn: it was superseded before it went out";

/// Puts it at the end of the queue or, if it is a correction, behind the other corrections.
pub fn enqueue(change: &mut Change, delivery: Delivery) -> Result<()> {
    let lane = if delivery.is_correction {
        Lane::Corrections
    } else {
        Lane::Usual
    };
    put_in_lane(change, delivery, lane)
}

/// Queues a report that may have been queued there before, in which case the same bytes go again.
pub fn enqueue_again(change: &mut Change, mut delivery: Delivery, route: &Route) -> Result<()> {
    if let Some(mut earlier) = change.get(DELIVERIES, delivery.key())? {
        if earlier.state == DeliveryState::Pending {
            if delivery.replaces_all_clear.is_none() || earlier.replaces_all_clear.is_some() {
                return Ok(());
            }
            // It is waiting already, and now turns out to replace an all-clear.
            earlier.replaces_all_clear = delivery.replaces_all_clear;
            earlier.is_correction = delivery.is_correction;
            return enqueue(change, earlier);
        }
        delivery.attempts = earlier.attempts;
        if earlier.form.fits(route) {
            delivery.take_bytes_of(&earlier);
        }
        delivery.route = earlier.route;
    }
    change.remove(FAILED, delivery.key());
    enqueue(change, delivery)
}

/// Puts it behind every other report.
pub fn step_aside(change: &mut Change, delivery: Delivery) -> Result<()> {
    // If an ordinary report is put off too, the fault may be the destination's. When that ends, the
    // corrections must go first, so they return to the front.
    if !delivery.is_correction {
        let records = change.committed();
        for entry in records.queue_of(&delivery.destination) {
            let (place, key) = entry?;
            if !place.is_aside_at(&delivery.destination) {
                continue;
            }
            let aside = facts::delivery(records, &key)?;
            if aside.is_correction {
                enqueue(change, aside)?;
            }
        }
    }
    put_in_lane(change, delivery, Lane::Aside)
}

fn put_in_lane(change: &mut Change, mut delivery: Delivery, lane: Lane) -> Result<()> {
    if !delivery.outbox_key.is_empty() {
        change.remove(OUTBOX, &delivery.outbox_key);
    }
    let place = change.committed().next_place()?;
    delivery.outbox_key = OutboxKey::new(&delivery.destination, lane, place);
    change.put(OUTBOX, &delivery.outbox_key, &delivery.key())?;
    change.put(DELIVERIES, delivery.key(), &delivery)?;
    Ok(())
}

/// Takes a pending or failed delivery out for good, without an alert.
pub fn withdraw(change: &mut Change, mut delivery: Delivery, why: &str, now: Moment) -> Result<()> {
    change.remove(OUTBOX, &delivery.outbox_key);
    change.remove(FAILED, delivery.key());
    delivery.state = DeliveryState::Failed;
    delivery.withdrawn = true;
    delivery.detail = why.into();
    delivery.finished_at = Some(now);
    change.put(DELIVERIES, delivery.key(), &delivery)?;
    Ok(())
}
