//! The running node as an administrator sees it, and its housekeeping.

use serde::{Deserialize, Serialize};

use crate::app::alerts::check_disk;
use crate::app::base::{App, Op, Recent, Result};
use crate::app::consequences::catch_up;
use crate::app::facts::{failed_deliveries, pending_deliveries};
use crate::app::fetching::settle_leftovers;
use crate::app::outbox::alert_on_stuck_deliveries;
use crate::domain::time::Moment;
use crate::store::format::{Delivery, JOBS};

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
