//! The running node as an administrator sees it, and its housekeeping.

use serde::{Deserialize, Serialize};

use super::queues::{Queue, queues};
use crate::app::alerts::check_disk;
use crate::app::base::{App, Op, Recent, Result, audit, sign};
use crate::app::consequences::catch_up;
use crate::app::facts::{failed_deliveries, pending_deliveries};
use crate::app::fetching::settle_leftovers;
use crate::app::inboxes::{InboxStatus, statuses};
use crate::app::outbox::alert_on_stuck_deliveries;
use crate::domain::time::Moment;
use crate::store::backup::Snapshot;
use crate::store::format::{Delivery, JOBS, PlanRecord, Term, View};
use crate::store::search;

/// Does what only the passing of time brings about, and what an error has left undone.
pub fn keep_house(app: &App, now: Moment) -> Result<()> {
    check_disk(app, now)?;
    catch_up(app, now)?;
    settle_leftovers(app, now)?;
    alert_on_stuck_deliveries(app, now)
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

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        // Cloned first, so that its lock is not held while the store is read.
        let recent = app.recent().clone();
        Ok(NodeState {
            recent,
            queued_plans: app.store.count(JOBS),
            pending: pending_deliveries(&app.store)?,
            failed: failed_deliveries(&app.store)?,
            free_bytes: app.store.free_bytes()?,
        })
    }
}

/// As [`NodeStatus`], but it reads only the head of each queue, so it can be asked often.
#[derive(Serialize, Deserialize)]
pub struct NodeOverview;

#[derive(Debug, Serialize, Deserialize)]
pub struct Overview {
    pub recent: Recent,
    pub queued_plans: usize,
    /// When the newest of the reported plans came.
    pub last_plan_at: Option<Moment>,
    pub queues: Vec<Queue>,
    pub inboxes: Vec<InboxStatus>,
    pub free_bytes: u64,
    pub is_disk_low: bool,
}

impl Op for NodeOverview {
    type Reply = Overview;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let recent = app.recent().clone();
        let settings = app.settings();
        let free_bytes = app.store.free_bytes()?;
        let mut received =
            search::newest_with::<PlanRecord>(&app.store, &Term::view(View::Received));
        Ok(Overview {
            recent,
            queued_plans: app.store.count(JOBS),
            last_plan_at: received.next().transpose()?.map(|plan| plan.received_at),
            queues: queues(&app.store, &settings)?,
            inboxes: statuses(&app.store, &settings.inboxes)?,
            free_bytes,
            is_disk_low: free_bytes >> 20 < settings.alerts.low_disk_mb.into(),
        })
    }
}

/// Takes the snapshot for a backup that leaves the server, which the audit log notes.
#[derive(Serialize, Deserialize)]
pub struct BeginDownload {
    pub by: String,
}

impl Op for BeginDownload {
    type Reply = Snapshot;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let mut change = app.store.change();
        audit(&mut change, &signature, "downloaded a backup", "", "")?;
        app.commit(change)?;
        Ok(Snapshot::take(&app.store)?)
    }
}
