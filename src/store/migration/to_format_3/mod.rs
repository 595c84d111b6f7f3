//! Format 3 keeps facts in place of a model's state, and orders them by their place in the store.

mod models;
mod plans;

use crate::domain::time::{Moment, Place, Stamp};
use crate::store::{AUDIT, MEASUREMENTS, Result, Store};

pub fn migrate(store: &Store) -> Result<()> {
    let places = Places::of(store)?;
    plans::migrate(store, &places)?;
    models::migrate(store, &places)
}

/// Format 2 gave many records only a time. The audit log and the results have both, and so tell the place of a time.
struct Places(Vec<(Moment, Place)>);

impl Places {
    fn of(store: &Store) -> Result<Self> {
        let mut known = Vec::new();
        for entry in store.entries(AUDIT, "") {
            let (key, entry) = entry?;
            known.push((entry.at, Place::of_key(&key)));
        }
        for entry in store.entries(MEASUREMENTS, "") {
            let (_, result) = entry?;
            known.push((result.recorded_at, Place::of_key(&result.order)));
        }
        known.sort();
        Ok(Self(known))
    }

    /// With the place of the last entry that was made by then.
    fn stamp(&self, at: Moment) -> Stamp {
        let made_by_then = &self.0[..self.0.partition_point(|(time, _)| *time <= at)];
        Stamp {
            place: made_by_then
                .last()
                .map(|(_, place)| *place)
                .unwrap_or_default(),
            at,
        }
    }
}
