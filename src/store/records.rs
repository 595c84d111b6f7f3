//! Reading the store. Nothing here waits for a change to end, so it is safe inside an open one.

use std::borrow::Borrow;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use sled::IVec;

use super::error::{Result, StoreError};
use super::format::complexity::PEERS;
use super::format::{
    DECISIONS, DELIVERIES, Delivery, DeliveryKey, Key, MEASUREMENTS, MeasurementRecord, OUTBOX,
    OutboxKey, PREDICTIONS, Report, SUMMARIES, Table,
};
use super::generations::Generations;
use super::installation::Installation;
use super::objections::Objections;
use super::objects::Objects;
use super::peers::PeerCache;
use super::rehearsal::{self, Overlay};
use super::remembered::Remembered;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::learn::model::{ModelCard, ModelId};
use crate::qa::clearance::{Decision, Followed, Frozen, Summary};
use crate::qa::complexity::{Cohort, Peer};

/// All that is committed. A function that is given only this cannot open a change.
pub struct Records {
    pub installation: Installation,
    pub objects: Objects,
    pub(super) index: Arc<Generations>,
    /// Only in a rehearsal, which writes here and never to the index.
    pub(super) overlay: Option<Overlay>,
    pub(super) peers: PeerCache,
    pub(super) remembered: Remembered,
    pub(super) objections: Objections,
}

/// Records with their keys, in the order of the keys. Each is read only when it is reached.
pub trait Entries<K, T>: DoubleEndedIterator<Item = Result<(K, T)>> {}

impl<K, T, I: DoubleEndedIterator<Item = Result<(K, T)>>> Entries<K, T> for I {}

fn entries_of<K: Key, T: DeserializeOwned>(
    table: Table<K, T>,
    scan: impl DoubleEndedIterator<Item = sled::Result<(IVec, IVec)>>,
) -> impl Entries<K, T> {
    scan.map(move |entry| {
        let (key, bytes) = entry?;
        Ok((key_of(table, &key)?, serde_json::from_slice(&bytes)?))
    })
}

fn key_of<K: Key, T>(table: Table<K, T>, full_key: &[u8]) -> Result<K> {
    let key = table.key_in(full_key);
    key.ok_or_else(|| StoreError::Damaged("a record's key cannot be read".into()))
}

fn without_keys<K, T>(entries: impl Entries<K, T>) -> Result<Vec<T>> {
    entries.map(|entry| Ok(entry?.1)).collect()
}

impl Records {
    pub fn get<K: Key, T: DeserializeOwned>(
        &self,
        table: Table<K, T>,
        key: impl Borrow<K>,
    ) -> Result<Option<T>> {
        let key = table.full_key(key.borrow());
        self.objections.note_reading(&key);
        let mut record = self.index.current().db.get(&key)?;
        if let Some(overlay) = &self.overlay {
            record = overlay.over_record(&key, record);
        }
        match record {
            Some(bytes) => Ok(Some(serde_json::from_slice(&bytes)?)),
            None => Ok(None),
        }
    }

    pub fn entries<K: Key, T: DeserializeOwned>(
        &self,
        table: Table<K, T>,
    ) -> impl Entries<K, T> + use<K, T> {
        self.entries_starting_with(table, "")
    }

    pub fn all<K: Key, T: DeserializeOwned>(&self, table: Table<K, T>) -> Result<Vec<T>> {
        without_keys(self.entries(table))
    }

    /// Without reading the records.
    pub fn keys<K: Key, T>(&self, table: Table<K, T>) -> impl Iterator<Item = Result<K>> {
        self.scan_prefix(&table.prefix(""))
            .map(move |entry| key_of(table, &entry?.0))
    }

    pub fn count<K: Key, T>(&self, table: Table<K, T>) -> usize {
        self.scan_prefix(&table.prefix("")).count()
    }

    /// For a table with keys of two parts: the entries whose first part is `first`.
    pub fn entries_under<A: Key, B: Key, T: DeserializeOwned>(
        &self,
        table: Table<(A, B), T>,
        first: &A,
    ) -> impl Entries<(A, B), T> + use<A, B, T> {
        self.entries_starting_with(table, &format!("{}/", first.spell()))
    }

    pub fn all_under<A: Key, B: Key, T: DeserializeOwned>(
        &self,
        table: Table<(A, B), T>,
        first: &A,
    ) -> Result<Vec<T>> {
        without_keys(self.entries_under(table, first))
    }

    /// For an id of which a person has typed only the start.
    pub fn entries_starting_with<K: Key, T: DeserializeOwned>(
        &self,
        table: Table<K, T>,
        start: &str,
    ) -> impl Entries<K, T> + use<K, T> {
        entries_of(table, self.scan_prefix(&table.prefix(start)))
    }

    /// The entries whose keys are spelled from `from` up to, but not including, `to`.
    pub(super) fn between<K: Key, T: DeserializeOwned>(
        &self,
        table: Table<K, T>,
        from: &str,
        to: &str,
    ) -> impl Entries<K, T> + use<K, T> {
        self.objections.note_reading(&table.prefix(""));
        let (from, to) = (table.prefix(from), table.prefix(to));
        let rehearsed = self.rehearsed(&from, |key| key < to.as_str());
        let stored = self.index.scan(|db| db.range(from..to));
        entries_of(table, rehearsal::merged(stored, rehearsed))
    }

    fn scan_prefix(
        &self,
        prefix: &str,
    ) -> impl DoubleEndedIterator<Item = sled::Result<(IVec, IVec)>> + use<> {
        self.objections.note_reading(prefix);
        let rehearsed = self.rehearsed(prefix, |key| key.starts_with(prefix));
        rehearsal::merged(self.index.scan(|db| db.scan_prefix(prefix)), rehearsed)
    }

    fn rehearsed(&self, from: &str, is_within: impl Fn(&str) -> bool) -> Vec<(IVec, Option<IVec>)> {
        match &self.overlay {
            Some(overlay) => overlay.part(from, is_within),
            None => Vec::new(),
        }
    }

    /// The keys of a table that this rehearsal has written or removed. Outside one, there are none.
    pub fn rehearsed_keys<K: Key, T>(&self, table: Table<K, T>) -> Vec<K> {
        let prefix = table.prefix("");
        let rehearsed = self.rehearsed(&prefix, |key| key.starts_with(&prefix));
        let keys = rehearsed.iter().filter_map(|(key, _)| table.key_in(key));
        keys.collect()
    }

    /// By full key. None removes a record.
    pub(super) fn write(
        &self,
        records: impl IntoIterator<Item = (String, Option<Vec<u8>>)>,
    ) -> Result<()> {
        self.write_unsynced(records)?;
        self.sync()
    }

    pub(super) fn write_unsynced(
        &self,
        records: impl IntoIterator<Item = (String, Option<Vec<u8>>)>,
    ) -> Result<()> {
        if let Some(overlay) = &self.overlay {
            overlay.write(records);
            return Ok(());
        }
        let records = Vec::from_iter(records);
        let keys = records.iter().map(|(key, _)| key.as_str());
        let _unread = self.remembered.forget_before_writing(keys);
        self.index.write_unsynced(records)
    }

    /// When this returns, all that was committed before is on disk.
    pub fn sync(&self) -> Result<()> {
        match &self.overlay {
            Some(_) => Ok(()),
            None => self.index.sync(),
        }
    }

    /// A place after every earlier one, also across restarts.
    pub fn next_place(&self) -> Result<Place> {
        Ok(Place(self.installation.first_key + self.index.next_id()?))
    }

    /// The whole clinic's decisions, oldest first.
    pub fn decisions(&self) -> Result<Arc<[Decision]>> {
        let read = || self.all(DECISIONS);
        match self.remembered() {
            Some(remembered) => remembered.decisions(read),
            None => Ok(read()?.into()),
        }
    }

    /// None if a new fact has outdated it.
    pub fn summary_of(&self, model: ModelId) -> Result<Option<Summary>> {
        let read = || self.get(SUMMARIES, model);
        match self.remembered() {
            Some(remembered) => remembered.summary(model, read),
            None => read(),
        }
    }

    /// None in a rehearsal, which is not told of the real writer's commits.
    fn remembered(&self) -> Option<&Remembered> {
        self.overlay.is_none().then_some(&self.remembered)
    }

    /// A plan's results in the order of entry, voided ones included.
    pub fn results_of(&self, plan: PlanId) -> Result<Vec<MeasurementRecord>> {
        let mut results = self.all_under(MEASUREMENTS, &plan)?;
        results.sort_by(|a, b| a.order.cmp(&b.order));
        Ok(results)
    }

    /// Every plan that the model has predicted, with its results.
    pub fn followed(&self, model: ModelId, card: &ModelCard) -> Result<Vec<Followed>> {
        let mut plans = Vec::new();
        for entry in self.entries_under(PREDICTIONS, &model) {
            let (_, frozen) = entry?;
            plans.push(self.with_its_results(card, frozen)?);
        }
        Ok(plans)
    }

    /// None if the model has not predicted the plan.
    pub fn followed_plan(
        &self,
        model: ModelId,
        card: &ModelCard,
        plan: PlanId,
    ) -> Result<Option<Followed>> {
        let read = || match self.get(PREDICTIONS, (model, plan))? {
            Some(frozen) => Ok(Some(self.with_its_results(card, frozen)?)),
            None => Ok(None),
        };
        match self.remembered() {
            Some(remembered) => remembered.followed(model, plan, read),
            None => read(),
        }
    }

    fn with_its_results(&self, card: &ModelCard, frozen: Frozen) -> Result<Followed> {
        let results = self.results_of(frozen.plan)?;
        let attempts = results.iter().map(MeasurementRecord::attempt).collect();
        Ok(Followed::new(card, frozen, attempts))
    }

    /// Gives the cohort's latest plans to `look`, newest first. Commits wait until it returns.
    pub fn with_latest_peers<T>(
        &self,
        cohort: Cohort,
        look: impl FnOnce(Vec<&Peer>) -> T,
    ) -> Result<T> {
        let stored = self.entries_under(PEERS, &cohort);
        self.peers.look_at(cohort, stored, look)
    }

    /// One for each destination and format, whatever has become of it.
    pub fn deliveries_of(&self, plan: PlanId, report: &Report) -> Result<Vec<Delivery>> {
        let start = format!("{plan}/{}/", report.issue.uuid);
        without_keys(self.entries_starting_with(DELIVERIES, &start))
    }

    /// A destination's pending deliveries, in the order in which they are to go.
    pub fn queue_of(&self, destination: &str) -> impl Entries<OutboxKey, DeliveryKey> + use<> {
        self.entries_starting_with(OUTBOX, &format!("{destination}/"))
    }
}
