//! Trying the waiting logs again when plans come.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::finding::candidates;
use super::importing::{SentLog, import_log};
use super::overview::WATCHED_DAYS;
use super::unmatched::{keys_of_plan, stop_waiting};
use crate::app::base::{App, Blob, IfNoStore, News, Op, Result, by_node};
use crate::app::reporting::store_unassessed;
use crate::domain::plan::Reading;
use crate::domain::time::Moment;
use crate::store::StoreError;
use crate::store::format::Arrival;
use crate::store::format::logs::{AWAITED_BY_LOGS, WAITING_LOGS, WaitingLog};

/// Tries each waiting log for which plans have been stored since, and gives up on the oldest.
#[derive(Serialize, Deserialize)]
pub struct MatchWaitingLogs;

impl Op for MatchWaitingLogs {
    type Reply = Vec<News>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let mut waiting = app.store.all(WAITING_LOGS)?;
        waiting.sort_by_key(|log| log.stated.time);
        let mut news = Vec::new();
        for log in waiting {
            if now - log.received_at > TimeDelta::days(WATCHED_DAYS) {
                give_up(app, &log)?;
            } else {
                news.extend(try_again(app, log, now)?);
            }
        }
        Ok(news)
    }
}

/// So that a plan is never cleared while a log that speaks against it is waiting.
pub fn match_logs_before_assessing(
    app: &App,
    reading: &Reading,
    arrival: &Arrival,
    now: Moment,
) -> Result<()> {
    let mut logs = BTreeSet::new();
    for key in keys_of_plan(&reading.identity) {
        logs.extend(app.store.all_under(AWAITED_BY_LOGS, &key)?);
    }
    if logs.is_empty() {
        return Ok(());
    }

    // A log can be entered only under a stored plan.
    let mut change = app.store.change();
    store_unassessed(&mut change, reading, arrival)?;
    app.commit(change)?;
    for log in logs {
        if let Some(waiting) = app.store.get(WAITING_LOGS, log)? {
            try_again(app, waiting, now)?;
        }
    }
    Ok(())
}

fn try_again(app: &App, waiting: WaitingLog, now: Moment) -> Result<Vec<News>> {
    let plans = candidates(&app.store, &waiting.stated)?;
    if plans.iter().all(|plan| waiting.tried.contains(&plan.id)) {
        return Ok(Vec::new());
    }
    let bytes = match app.store.objects.get(waiting.log) {
        Ok(bytes) => bytes,
        Err(StoreError::Damaged(_)) => return give_up(app, &waiting).map(|()| Vec::new()),
        Err(error) => return Err(error.into()),
    };
    let sent = SentLog {
        shown: waiting.file.name.clone(),
        file: waiting.file,
        bytes: Blob(bytes),
    };
    Ok(import_log(app, sent, &by_node("", now))?.news)
}

fn give_up(app: &App, waiting: &WaitingLog) -> Result<()> {
    let mut change = app.store.change();
    stop_waiting(&mut change, waiting.log)?;
    app.commit(change)
}
