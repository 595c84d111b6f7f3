//! Noticing reports that wait too long.

use chrono::TimeDelta;

use crate::{
    ops::{Ops, Result, alerts::raise},
    time::{Moment, to_the_minute},
};

impl Ops {
    pub(in crate::ops) fn alert_on_stuck_deliveries(&self, now: Moment) -> Result<()> {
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
}
