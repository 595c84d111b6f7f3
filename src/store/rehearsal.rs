//! What a rehearsal has committed. It stays in memory, and lies over the stored records for that
//! rehearsal alone.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use sled::IVec;

use super::scan::Stored;

/// By full key. None stands for a removed record.
#[derive(Default)]
pub(super) struct Overlay(Mutex<BTreeMap<String, Option<IVec>>>);

impl Overlay {
    fn locked(&self) -> MutexGuard<'_, BTreeMap<String, Option<IVec>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self, records: impl IntoIterator<Item = (String, Option<Vec<u8>>)>) {
        let mut written = self.locked();
        for (key, record) in records {
            written.insert(key, record.map(IVec::from));
        }
    }

    /// The record as the rehearsal sees it, given the stored one.
    pub fn over_record(&self, key: &str, stored: Option<IVec>) -> Option<IVec> {
        self.locked().get(key).cloned().unwrap_or(stored)
    }

    /// What has been written or removed, from the key `from` on and for as long as `is_within`.
    pub fn part(&self, from: &str, is_within: impl Fn(&str) -> bool) -> Vec<(IVec, Option<IVec>)> {
        self.locked()
            .range(from.to_string()..)
            .take_while(|(key, _)| is_within(key))
            .map(|(key, record)| (key.as_bytes().into(), record.clone()))
            .collect()
    }
}

/// The stored records of a range of keys, with what a rehearsal has `written` there.
pub(super) fn merged(
    stored: impl DoubleEndedIterator<Item = Stored>,
    written: Vec<(IVec, Option<IVec>)>,
) -> impl DoubleEndedIterator<Item = Stored> {
    // A range that the rehearsal has not touched is read only as far as the caller goes.
    let (untouched, touched) = if written.is_empty() {
        (Some(stored), Vec::new())
    } else {
        (None, apply(stored, written))
    };
    untouched.into_iter().flatten().chain(touched)
}

fn apply(stored: impl Iterator<Item = Stored>, written: Vec<(IVec, Option<IVec>)>) -> Vec<Stored> {
    let mut records: BTreeMap<IVec, IVec> = match stored.collect() {
        Ok(records) => records,
        Err(error) => return vec![Err(error)],
    };
    for (key, record) in written {
        match record {
            Some(record) => records.insert(key, record),
            None => records.remove(&key),
        };
    }
    records.into_iter().map(Ok).collect()
}
