//! How each destination's queue stands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::app::base::Result;
use crate::app::facts::{delivery, failed_deliveries};
use crate::domain::time::Moment;
use crate::store::Records;
use crate::store::format::{Delivery, OUTBOX};
use crate::system::settings::Settings;

/// For each destination, so that one long queue hides no other.
const PENDING_SHOWN: usize = 10;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Queue {
    pub destination: String,
    /// The settings no longer have the destination, so nothing goes out.
    pub is_stranded: bool,
    pub pending: usize,
    /// The first few to go out. Corrections of all-clears come first.
    pub next: Vec<Delivery>,
    /// Oldest first.
    pub failed: Vec<Delivery>,
}

/// From the least to the most pressing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum QueueState {
    Empty,
    Sending,
    /// The node has tried, and will try again by itself.
    Delayed,
    /// Some were refused, and wait for a person.
    HasFailures,
    Stranded,
}

/// One for each destination in the settings, and then the stranded ones.
pub(super) fn queues(records: &Records, settings: &Settings) -> Result<Vec<Queue>> {
    let mut by_name: BTreeMap<String, Queue> = BTreeMap::new();
    for entry in records.entries(OUTBOX) {
        let (place, key) = entry?;
        let queue = by_name.entry(place.destination().into()).or_default();
        queue.pending += 1;
        if queue.next.len() < PENDING_SHOWN {
            queue.next.push(delivery(records, &key)?);
        }
    }
    let mut failed = failed_deliveries(records)?;
    failed.sort_by_key(|delivery| delivery.queued_at);
    for delivery in failed {
        let queue = by_name.entry(delivery.destination.clone()).or_default();
        queue.failed.push(delivery);
    }

    let mut queues = Vec::new();
    for destination in &settings.destinations {
        queues.push(Queue {
            destination: destination.name.clone(),
            ..by_name.remove(&destination.name).unwrap_or_default()
        });
    }
    for (destination, queue) in by_name {
        queues.push(Queue {
            destination,
            is_stranded: true,
            ..queue
        });
    }
    Ok(queues)
}

impl Queue {
    pub fn state(&self) -> QueueState {
        if self.is_stranded {
            QueueState::Stranded
        } else if !self.failed.is_empty() {
            QueueState::HasFailures
        } else if self.cause_of_delay().is_some() {
            QueueState::Delayed
        } else if self.pending > 0 {
            QueueState::Sending
        } else {
            QueueState::Empty
        }
    }

    /// What came of the last attempt at the first delivery that has had one.
    pub fn cause_of_delay(&self) -> Option<&str> {
        let mut details = self.next.iter().map(|delivery| delivery.detail.as_str());
        details.find(|detail| !detail.is_empty())
    }

    /// When the oldest of the next deliveries was queued.
    pub fn waiting_since(&self) -> Option<Moment> {
        self.next.iter().map(|delivery| delivery.queued_at).min()
    }
}
