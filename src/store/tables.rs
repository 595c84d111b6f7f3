//! Typed tables of JSON records, as key prefixes of one sled tree, changed in atomic and durable batches.
//!
//! One writer at a time takes the place of sled's transactions, whose closures may rerun and cannot scan.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::{MutexGuard, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{JOBS, Job, Result, Store};
use crate::domain::time::Moment;

pub struct Table<T>(&'static str, PhantomData<fn() -> T>);

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Table<T> {}

impl<T> Table<T> {
    pub(super) const fn new(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    pub(super) fn key(self, key: impl Display) -> String {
        format!("{}/{key}", self.0)
    }
}

impl<T: DeserializeOwned> Table<T> {
    fn read(self, entries: sled::Iter) -> impl DoubleEndedIterator<Item = Result<(String, T)>> {
        entries.map(move |entry| {
            let (key, bytes) = entry?;
            Ok((
                String::from_utf8_lossy(&key[self.0.len() + 1..]).into_owned(),
                serde_json::from_slice(&bytes)?,
            ))
        })
    }
}

impl Store {
    pub fn get<T: DeserializeOwned>(
        &self,
        table: Table<T>,
        key: impl Display,
    ) -> Result<Option<T>> {
        Ok(self
            .index
            .db
            .get(table.key(key))?
            .map(|bytes| serde_json::from_slice(&bytes))
            .transpose()?)
    }

    /// The records whose keys start with `prefix`, with their keys, in key order.
    pub fn entries<T: DeserializeOwned, P: Display>(
        &self,
        table: Table<T>,
        prefix: P,
    ) -> impl DoubleEndedIterator<Item = Result<(String, T)>> + use<T, P> {
        table.read(self.index.db.scan_prefix(table.key(prefix)))
    }

    /// Those with keys from `from` up to, but not including, `to`.
    pub fn between<T: DeserializeOwned>(
        &self,
        table: Table<T>,
        from: &str,
        to: &str,
    ) -> impl DoubleEndedIterator<Item = Result<(String, T)>> + use<T> {
        table.read(self.index.db.range(table.key(from)..table.key(to)))
    }

    pub fn all<T: DeserializeOwned>(
        &self,
        table: Table<T>,
        prefix: impl Display,
    ) -> Result<Vec<T>> {
        self.entries(table, prefix)
            .map(|entry| Ok(entry?.1))
            .collect()
    }

    /// A key that sorts after every earlier one, also across restarts.
    pub fn next_key(&self) -> Result<String> {
        Ok(format!("{:016x}", self.next_number()?))
    }

    pub(super) fn next_number(&self) -> Result<u64> {
        Ok(self.installation.first_key + self.index.db.generate_id()?)
    }

    /// Stores a plan and its job durably, without waiting for the writer, so that nothing delays reception.
    pub fn queue(&self, file: &[u8], sender: &str, received_at: Moment) -> Result<()> {
        self.objects.put_and_record(file, |object| {
            let job = Job {
                object,
                sender: sender.into(),
                received_at,
                attempts: 0,
            };
            self.index
                .write([(JOBS.key(self.next_key()?), Some(serde_json::to_vec(&job)?))])
        })
    }

    /// Waits for its turn. What is read until the commit cannot be changed by anyone else.
    pub fn change(&self) -> Change<'_> {
        Change {
            store: self,
            pending: BTreeMap::new(),
            _turn: self.writer.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }
}

/// Dropping it without a commit changes nothing.
pub struct Change<'a> {
    store: &'a Store,
    pending: BTreeMap<String, Option<Vec<u8>>>,
    _turn: MutexGuard<'a, ()>,
}

impl Change<'_> {
    /// Sees this change's own writes, which the store's scans do not.
    pub fn get<T: DeserializeOwned>(
        &self,
        table: Table<T>,
        key: impl Display,
    ) -> Result<Option<T>> {
        match self.pending.get(&table.key(&key)) {
            Some(written) => Ok(written.as_deref().map(serde_json::from_slice).transpose()?),
            None => self.store.get(table, key),
        }
    }

    pub fn put<T: Serialize>(
        &mut self,
        table: Table<T>,
        key: impl Display,
        record: &T,
    ) -> Result<()> {
        self.pending
            .insert(table.key(key), Some(serde_json::to_vec(record)?));
        Ok(())
    }

    /// Gives its key.
    pub fn push<T: Serialize>(&mut self, table: Table<T>, record: &T) -> Result<String> {
        let key = self.store.next_key()?;
        self.put(table, &key, record).map(|()| key)
    }

    pub fn remove<T>(&mut self, table: Table<T>, key: impl Display) {
        self.pending.insert(table.key(key), None);
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn commit(self) -> Result<()> {
        self.store.index.write(self.pending)
    }
}
