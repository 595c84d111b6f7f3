//! Format 2 gave many records only a time. The audit log and the results have both a time and a
//! place, and so tell the place of any time.

use crate::domain::time::{Moment, Place, Stamp};
use crate::store::Records;
use crate::store::error::Result;
use crate::store::format::{AUDIT, MEASUREMENTS};

/// Oldest first.
pub struct Places(Vec<(Moment, Place)>);

impl Places {
    pub fn of(records: &Records) -> Result<Self> {
        let mut known = Vec::new();
        for entry in records.entries(AUDIT) {
            let (place, entry) = entry?;
            known.push((entry.at, place));
        }
        for entry in records.entries(MEASUREMENTS) {
            let (_, result) = entry?;
            known.push((result.recorded_at, Place::of_key(&result.order)));
        }
        known.sort();
        Ok(Self(known))
    }

    /// With the place of the last entry that was made by then.
    pub fn stamp(&self, at: Moment) -> Stamp {
        let made_by_then = self.0.partition_point(|(time, _)| *time <= at);
        let place = match self.0[..made_by_then].last() {
            Some((_, place)) => *place,
            None => Place::default(),
        };
        Stamp { place, at }
    }

    pub fn latest_time(&self) -> Option<Moment> {
        self.0.last().map(|(time, _)| *time)
    }
}
