//! What a fetch asks of the store. Whoever sends these holds the [`FetchLock`](super::FetchLock).

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::copies::Reply;
use super::holding::hold_the_rest;
use super::list;
use super::settling::{Fate, Replies, settle};
use crate::app::base::{App, Op, Result, audit, sign};
use crate::app::plans::check_room_for;
use crate::domain::time::Moment;
use crate::store::format::{ASKED, Asked, FETCHED, PASSED_OVER, Period, Term};
use crate::store::{Records, search};

/// Settles what an earlier fetch left, and notes who is fetching.
#[derive(Serialize, Deserialize)]
pub struct BeginFetch {
    pub archive: String,
    pub by: String,
}

impl Op for BeginFetch {
    /// The address on which the archive must be able to reach us.
    type Reply = std::net::SocketAddr;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let mut change = app.store.change();
        audit(
            &mut change,
            &signature,
            "began to fetch plans",
            &self.archive,
            "",
        )?;
        settle(app, change, Some(&Replies::new()), now)?;
        Ok(app.settings().node.listen)
    }
}

/// A plan as the archive lists it.
#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub patient_id: String,
    pub uid: String,
}

/// Puts the plans that are missing here on the list of what is asked for.
#[derive(Serialize, Deserialize)]
pub struct AskFor {
    pub archive: String,
    pub period: Period,
    pub plans: Vec<Listed>,
}

impl Op for AskFor {
    /// One for each plan; None if it is to be moved.
    type Reply = Vec<Option<Fate>>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        check_room_for(&app.store, 0)?;
        let mut change = app.store.change();
        let mut fates = Vec::new();
        for plan in &self.plans {
            let key = Asked::key(&self.archive, &plan.uid);
            let known_date = app.store.get(PASSED_OVER, key)?;
            if known_date.is_some_and(|date| !self.period.contains(date)) {
                fates.push(Some(Fate::OutsidePeriod));
            } else if is_stored(&app.store, plan)? {
                fates.push(Some(Fate::StoredAlready));
            } else {
                let earlier = list::current(&app.store, key, now)?;
                let asked = Asked {
                    at: now,
                    period: self.period,
                    is_open: true,
                    owed: earlier.map_or(0, |earlier| earlier.owed),
                };
                change.put(ASKED, key, &asked)?;
                fates.push(None);
            }
        }
        app.commit(change)?;
        Ok(fates)
    }
}

/// The patient counts too, because UIDs get reused.
fn is_stored(records: &Records, plan: &Listed) -> Result<bool> {
    let stored = search::plans_with(records, &Term::uid(&plan.uid))?;
    Ok(stored
        .iter()
        .any(|record| record.sop_instance_uid == plan.uid && record.patient_id == plan.patient_id))
}

/// Which of these UIDs of the open batch have not come yet.
#[derive(Serialize, Deserialize)]
pub struct ListAbsent {
    pub archive: String,
    pub uids: Vec<String>,
}

impl Op for ListAbsent {
    type Reply = Vec<String>;

    fn run(mut self, app: &App, _: Moment) -> Result<Self::Reply> {
        hold_the_rest(app)?;
        let held: BTreeSet<_> = app
            .store
            .all(FETCHED)?
            .iter()
            .map(|copy| copy.asked)
            .collect();
        self.uids
            .retain(|uid| !held.contains(&Asked::key(&self.archive, uid)));
        Ok(self.uids)
    }
}

/// Ends the open batch, with what the archive replied for each UID.
#[derive(Serialize, Deserialize)]
pub struct SettleBatch {
    pub archive: String,
    pub replies: Vec<(String, Reply)>,
}

impl Op for SettleBatch {
    /// One for each UID; None if the plan has not come.
    type Reply = Vec<Option<Fate>>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        hold_the_rest(app)?;
        let key = |uid: &str| Asked::key(&self.archive, uid);
        let replies = self
            .replies
            .iter()
            .map(|(uid, reply)| (key(uid), *reply))
            .collect();
        let fates = settle(app, app.store.change(), Some(&replies), now)?;
        Ok(self
            .replies
            .iter()
            .map(|(uid, _)| fates.get(&key(uid)).cloned())
            .collect())
    }
}

/// Notes what a fetch has brought.
#[derive(Serialize, Deserialize)]
pub struct EndFetch {
    pub archive: String,
    pub by: String,
    pub new_plans: usize,
}

impl Op for EndFetch {
    type Reply = ();

    fn run(self, app: &App, now: Moment) -> Result<()> {
        let signature = sign(&self.by, "", now)?;
        let mut change = app.store.change();
        let detail = format!("{} new", self.new_plans);
        audit(
            &mut change,
            &signature,
            "fetched plans",
            &self.archive,
            detail,
        )?;
        app.commit(change)
    }
}
