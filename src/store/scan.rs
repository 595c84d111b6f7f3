//! Going through many records without keeping them all in memory.
//!
//! sled evicts only after every 64 uses of one of its cache's 256 shards, and a scan uses each page
//! once. So up to 16,000 pages would pile up, whatever the cache's size. A long scan therefore uses
//! the pages of large records a second time, which makes them go sooner.

use std::ops::Deref;

use sled::IVec;

/// A scan of more records than this is a long one.
const SHORT_SCAN_RECORDS: usize = 500;
const LARGE_RECORD_BYTES: usize = 400;

/// A full key and its record.
pub(super) type Stored = sled::Result<(IVec, IVec)>;

/// `I` borrows the index, or shares it and so keeps its files from being removed meanwhile.
pub(super) struct Scan<I> {
    entries: sled::Iter,
    index: I,
    records_read: usize,
}

impl<I: Deref<Target: AsRef<sled::Db>>> Scan<I> {
    pub fn of(index: I, which: impl FnOnce(&sled::Db) -> sled::Iter) -> Self {
        Self {
            entries: which((*index).as_ref()),
            index,
            records_read: 0,
        }
    }

    fn hasten_eviction(&mut self, entry: &Stored) {
        self.records_read += 1;
        if self.records_read > SHORT_SCAN_RECORDS
            && let Ok((key, record)) = entry
            && record.len() > LARGE_RECORD_BYTES
        {
            // The scan has read the page already, and would have met any error.
            let _ = (*self.index).as_ref().contains_key(key);
        }
    }
}

impl<I: Deref<Target: AsRef<sled::Db>>> Iterator for Scan<I> {
    type Item = Stored;

    fn next(&mut self) -> Option<Stored> {
        let entry = self.entries.next()?;
        self.hasten_eviction(&entry);
        Some(entry)
    }
}

impl<I: Deref<Target: AsRef<sled::Db>>> DoubleEndedIterator for Scan<I> {
    fn next_back(&mut self) -> Option<Stored> {
        let entry = self.entries.next_back()?;
        self.hasten_eviction(&entry);
        Some(entry)
    }
}
