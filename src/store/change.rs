//! Writing to the store: one atomic, durable batch at a time.
//!
//! One writer at a time takes the place of sled's transactions, whose closures may run twice and
//! cannot scan.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::mem;
use std::sync::MutexGuard;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Result, StoreError};
use super::format::complexity::PEERS;
use super::format::indexes::{
    JOURNAL, MODEL_ALERTS, OPEN_ALERTS, RESULT_DAYS, RESULT_PLANS, STOCK,
};
use super::format::qa_records::{QA_RECORDS, RECORDS_DUE};
use super::format::stock::{Heading, PlanCount};
use super::format::{
    ALERTS, Alert, CLEARANCES, Clearance, Key, MEASUREMENTS, MeasurementRecord, PLANS, PlanRecord,
    TERMS, Table,
};
use super::lookups::{days_of, spell};
use super::peers::PeerWrites;
use super::records::Records;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::learn::model::ModelId;

/// An open change. Until it ends, nobody else can write, and opening another would wait for ever:
/// pass this one down. Dropping it without a commit changes nothing.
pub struct Change<'a> {
    records: &'a Records,
    /// By full key. None removes the record.
    pending: BTreeMap<String, Option<Vec<u8>>>,
    _turn: MutexGuard<'a, ()>,
}

impl<'a> Change<'a> {
    pub(super) fn new(records: &'a Records, turn: MutexGuard<'a, ()>) -> Self {
        Self {
            records,
            pending: BTreeMap::new(),
            _turn: turn,
        }
    }

    /// The store as it was when this change was opened, without the change's own writes.
    pub fn committed(&self) -> &'a Records {
        self.records
    }

    /// The record as it will be after the commit.
    pub fn get<K: Key, T: DeserializeOwned>(
        &self,
        table: Table<K, T>,
        key: impl Borrow<K>,
    ) -> Result<Option<T>> {
        match self.pending.get(&table.full_key(key.borrow())) {
            Some(Some(written)) => Ok(Some(serde_json::from_slice(written)?)),
            Some(None) => Ok(None),
            None => self.records.get(table, key),
        }
    }

    pub fn put<K: Key, T: Serialize>(
        &mut self,
        table: Table<K, T>,
        key: impl Borrow<K>,
        record: &T,
    ) -> Result<()> {
        let bytes = serde_json::to_vec(record)?;
        self.pending
            .insert(table.full_key(key.borrow()), Some(bytes));
        Ok(())
    }

    /// Adds a record after all the others, and gives its place.
    pub fn push<T: Serialize>(&mut self, table: Table<Place, T>, record: &T) -> Result<Place> {
        let place = self.records.next_place()?;
        self.put(table, place, record)?;
        Ok(place)
    }

    pub fn remove<K: Key, T>(&mut self, table: Table<K, T>, key: impl Borrow<K>) {
        self.pending.insert(table.full_key(key.borrow()), None);
    }

    /// The one way to write a plan's record, so that the indexes never fall behind.
    pub fn put_plan(&mut self, record: &PlanRecord) -> Result<()> {
        let old = self.get(PLANS, record.id)?;
        self.put_peer(old.as_ref(), record)?;
        self.recount(old.as_ref(), Some(record))?;
        let old_keys = match old {
            Some(old) => old.index_keys(),
            None => Default::default(),
        };
        let new_keys = record.index_keys();
        for key in old_keys.difference(&new_keys) {
            self.remove(TERMS, key);
        }
        for key in new_keys.difference(&old_keys) {
            self.put(TERMS, key, &record.id)?;
        }
        // Whatever can outdate a signed QA record also writes its plan.
        if self.get(QA_RECORDS, record.id)?.is_some() {
            self.put(RECORDS_DUE, record.id, &record.id)?;
        }
        self.put(PLANS, record.id, record)
    }

    fn put_peer(&mut self, old: Option<&PlanRecord>, new: &PlanRecord) -> Result<()> {
        let old_entry = old.and_then(PlanRecord::peer_entry);
        let new_entry = new.peer_entry();
        if old_entry == new_entry {
            return Ok(());
        }
        if let Some((key, _)) = old_entry {
            self.remove(PEERS, key);
        }
        match new_entry {
            Some((key, peer)) => self.put(PEERS, key, &peer),
            None => Ok(()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Fails if a record may have been lost among those that have been read and can speak against
    /// an all-clear.
    pub fn check_objections(&self) -> Result<()> {
        let index = self.records.index.current();
        let objections = &self.records.objections;
        for part in objections.read_and_unchecked() {
            if !index.is_part_whole(part)? {
                return Err(StoreError::RecordsInDoubt);
            }
            objections.note_checked(part);
        }
        Ok(())
    }

    /// On disk when it returns, and before the next change opens.
    pub fn commit(mut self) -> Result<()> {
        self.add_to_records()?;
        self.records.sync()
    }

    /// Everybody sees the change at once, but a crash can undo it until the next
    /// [sync](Records::sync) or commit. So several changes can share one wait for the disk. The
    /// caller syncs before anything that rests on the change leaves the node.
    pub fn commit_unsynced(mut self) -> Result<()> {
        self.add_to_records()
    }

    fn add_to_records(&mut self) -> Result<()> {
        let peers = PeerWrites::among(&self.pending)?;
        self.records.write_unsynced(mem::take(&mut self.pending))?;
        self.records.peers.take_in(peers);
        Ok(())
    }
}

/// Each is the one way to write its record, so that the indexes never fall behind.
impl Change<'_> {
    pub fn put_alert(&mut self, alert: &Alert) -> Result<()> {
        self.index_alert(alert)?;
        self.put(ALERTS, alert.id, alert)
    }

    pub fn remove_alert(&mut self, alert: &Alert) {
        self.remove(OPEN_ALERTS, alert.id);
        if let Some(model) = alert.model {
            self.remove(MODEL_ALERTS, (model, alert.id));
        }
        self.remove(ALERTS, alert.id);
    }

    pub fn put_result(&mut self, result: &MeasurementRecord) -> Result<()> {
        self.index_result(result)?;
        self.put(MEASUREMENTS, result.key(), result)
    }

    /// Only together with all other results of its plan, since they share the entries of their days.
    pub fn remove_result(&mut self, result: &MeasurementRecord) {
        for day in days_of(result) {
            self.remove(RESULT_DAYS, (spell(day), result.measurement.plan));
        }
        self.remove(RESULT_PLANS, result.id);
        self.remove(MEASUREMENTS, result.key());
    }

    pub fn put_clearance(
        &mut self,
        model: ModelId,
        plan: PlanId,
        clearance: &Clearance,
    ) -> Result<()> {
        self.put(JOURNAL, (model, clearance.stamp.place), &plan)?;
        self.put(CLEARANCES, (model, plan), clearance)
    }

    /// Counts a plan under the headings of its new record, in place of those of its old one.
    pub(super) fn recount(
        &mut self,
        old: Option<&PlanRecord>,
        new: Option<&PlanRecord>,
    ) -> Result<()> {
        let [old, new] = [old, new].map(|record| record.map_or(Vec::new(), PlanRecord::headings));
        if old == new {
            return Ok(());
        }
        for heading in old {
            self.add_to_count(heading, -1)?;
        }
        for heading in new {
            self.add_to_count(heading, 1)?;
        }
        Ok(())
    }

    fn add_to_count(&mut self, heading: Heading, step: isize) -> Result<()> {
        let key = Digest::of(&serde_json::to_vec(&heading)?);
        let so_far = self.get(STOCK, key)?.map_or(0, |count| count.plans);
        match so_far.saturating_add_signed(step) {
            0 => self.remove(STOCK, key),
            plans => self.put(STOCK, key, &PlanCount { heading, plans })?,
        }
        Ok(())
    }

    pub(super) fn index_alert(&mut self, alert: &Alert) -> Result<()> {
        match alert.acknowledged {
            None => self.put(OPEN_ALERTS, alert.id, &())?,
            Some(_) => self.remove(OPEN_ALERTS, alert.id),
        }
        match alert.model {
            Some(model) => self.put(MODEL_ALERTS, (model, alert.id), &()),
            None => Ok(()),
        }
    }

    pub(super) fn index_result(&mut self, result: &MeasurementRecord) -> Result<()> {
        let plan = result.measurement.plan;
        for day in days_of(result) {
            self.put(RESULT_DAYS, (spell(day), plan), &())?;
        }
        self.put(RESULT_PLANS, result.id, &plan)
    }
}
