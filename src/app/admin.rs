//! The running node as an administrator sees it.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::sync::{MutexGuard, PoisonError};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::outbox::UnstoredAlert;
use super::{IfNoStore, Op, Ops, Result};
use crate::domain::time::Moment;
use crate::store::{AUDIT, AuditEntry, Delivery, JOBS};

const REFUSALS_KEPT: usize = 20;
const AUDIT_PAGE: usize = 100;

/// What is known only since the node started.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Recent {
    /// Newest first, and each sender once.
    pub refusals: VecDeque<Refusal>,
    /// Why the settings file is not the one in force.
    pub settings_problem: Option<String>,
    /// Of the last two plans.
    pub last_arrivals: [Option<Moment>; 2],
    pub disk_full_since: Option<Moment>,
    pub reports_by_verdict: BTreeMap<String, u64>,
    #[serde(skip)]
    pub sending_since: Option<Instant>,
    #[serde(skip)]
    pub unstored_alerts: Vec<UnstoredAlert>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Refusal {
    pub at: Moment,
    pub ae_title: String,
    pub address: IpAddr,
    pub advice: String,
}

impl Ops {
    pub(super) fn recent(&self) -> MutexGuard<'_, Recent> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_refusal(&self, refusal: Refusal) {
        let refusals = &mut self.recent().refusals;
        refusals.retain(|old| (&old.ae_title, old.address) != (&refusal.ae_title, refusal.address));
        refusals.push_front(refusal);
        refusals.truncate(REFUSALS_KEPT);
    }
}

#[derive(Serialize, Deserialize)]
pub struct NodeStatus;

#[derive(Debug, Serialize, Deserialize)]
pub struct NodeState {
    #[serde(flatten)]
    pub recent: Recent,
    pub queued_plans: usize,
    pub pending: Vec<Delivery>,
    pub failed: Vec<Delivery>,
    pub free_bytes: u64,
}

impl Op for NodeStatus {
    type Reply = NodeState;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let recent = ops.recent().clone();
        Ok(NodeState {
            recent,
            queued_plans: ops.store.entries(JOBS, "").count(),
            pending: ops.pending_deliveries()?,
            failed: ops.failed_deliveries()?,
            free_bytes: ops.store.free_bytes()?,
        })
    }
}

/// The deliveries that have failed, and then those that are pending.
#[derive(Serialize, Deserialize)]
pub struct ListUndelivered;

impl Op for ListUndelivered {
    type Reply = Vec<Delivery>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        Ok([ops.failed_deliveries()?, ops.pending_deliveries()?].concat())
    }
}

/// The newest entries, or those before a key that an earlier page gave.
#[derive(Serialize, Deserialize)]
pub struct AuditPage(pub Option<String>);

#[derive(Serialize, Deserialize)]
pub struct AuditEntries {
    pub entries: Vec<AuditEntry>,
    pub older: Option<String>,
}

impl Op for AuditPage {
    type Reply = AuditEntries;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let newest = ops
            .store
            .between(AUDIT, "", self.0.as_deref().unwrap_or("g"))
            .rev()
            .take(AUDIT_PAGE);
        let (keys, entries): (Vec<String>, Vec<AuditEntry>) = newest.collect::<Result<_, _>>()?;
        Ok(AuditEntries {
            entries,
            older: keys.into_iter().nth(AUDIT_PAGE - 1),
        })
    }
}
