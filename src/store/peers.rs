//! Each cohort's latest plans, kept in memory, since every assessment needs up to a thousand.
//!
//! A cohort is read at its first use. From then on, each commit brings it up to date.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::error::Result;
use super::format::complexity::PEERS;
use crate::qa::complexity::{Cohort, MOST_PEERS, Peer};

/// By their order of arrival.
type Latest = BTreeMap<String, Peer>;

#[derive(Default)]
pub(super) struct PeerCache(Mutex<HashMap<Cohort, Latest>>);

/// What a change does to the index of peers, by key. None removes one.
pub(super) struct PeerWrites(Vec<((Cohort, String), Option<Peer>)>);

impl PeerWrites {
    /// Picks them from all of a change's writes, which are by full key.
    pub fn among(writes: &BTreeMap<String, Option<Vec<u8>>>) -> Result<Self> {
        let mut peers = Vec::new();
        for (full_key, bytes) in writes {
            if let Some(key) = PEERS.key_in(full_key.as_bytes()) {
                let peer = bytes.as_deref().map(serde_json::from_slice).transpose()?;
                peers.push((key, peer));
            }
        }
        Ok(Self(peers))
    }
}

impl PeerCache {
    /// Gives the cohort's latest plans to `look`, newest first. `stored` are its entries in the
    /// index, oldest first, which are read only if the cohort is not in memory yet.
    pub fn look_at<T>(
        &self,
        cohort: Cohort,
        stored: impl DoubleEndedIterator<Item = Result<((Cohort, String), Peer)>>,
        look: impl FnOnce(Vec<&Peer>) -> T,
    ) -> Result<T> {
        // It stays locked while the index is read, so that a commit meanwhile is taken in after.
        let mut cohorts = self.locked();
        let latest = match cohorts.entry(cohort) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let mut latest = Latest::new();
                for entry in stored.rev().take(MOST_PEERS) {
                    let ((_, order), peer) = entry?;
                    latest.insert(order, peer);
                }
                unknown.insert(latest)
            }
        };
        Ok(look(latest.values().rev().collect()))
    }

    /// After the writes are committed.
    pub fn take_in(&self, PeerWrites(writes): PeerWrites) {
        if writes.is_empty() {
            return;
        }
        let mut cohorts = self.locked();
        for ((cohort, order), peer) in writes {
            if let Some(latest) = cohorts.get_mut(&cohort) {
                match peer {
                    Some(peer) => latest.insert(order, peer),
                    None => latest.remove(&order),
                };
            }
        }
        for latest in cohorts.values_mut() {
            while latest.len() > MOST_PEERS {
                latest.pop_first();
            }
        }
    }

    fn locked(&self) -> MutexGuard<'_, HashMap<Cohort, Latest>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
