//! Matching the waiting results when their plans come.

use serde::{Deserialize, Serialize};

use super::entering::{Entered, Entering, Source};
use super::waiting_list;
use crate::app::base::{App, IfNoStore, News, Op, Result, by_node};
use crate::app::facts;
use crate::app::reporting::store_unassessed;
use crate::domain::plan::Reading;
use crate::domain::time::Moment;
use crate::store::format::{Arrival, WAITING, WaitingResult};

#[derive(Serialize, Deserialize)]
pub struct ListWaiting;

impl Op for ListWaiting {
    /// In the order of entry.
    type Reply = Vec<WaitingResult>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let mut waiting = app.store.all(WAITING)?;
        waiting.sort_by_key(|result| result.entered.place);
        Ok(waiting)
    }
}

/// Tries every waiting result again. It follows a whole import of plans, since after half of one a
/// result could match one plan where it should match two.
#[derive(Serialize, Deserialize)]
pub struct MatchWaiting;

impl Op for MatchWaiting {
    type Reply = Vec<News>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        try_again(app, &ListWaiting.run(app, now)?, now)
    }
}

/// So that a plan is never cleared while its own failure is waiting.
pub fn match_waiting_before_assessing(
    app: &App,
    reading: &Reading,
    arrival: &Arrival,
    now: Moment,
) -> Result<()> {
    let identity = &reading.identity;
    let waiting = facts::waiting_for(&app.store, &identity.patient_id, &identity.sop_instance_uid)?;
    if waiting.is_empty() {
        return Ok(());
    }
    // A result can be stored only under a stored plan.
    let mut change = app.store.change();
    store_unassessed(&mut change, reading, arrival)?;
    app.commit(change)?;
    try_again(app, &waiting, now)?;
    Ok(())
}

fn try_again(app: &App, waiting: &[WaitingResult], now: Moment) -> Result<Vec<News>> {
    if waiting.is_empty() {
        return Ok(Vec::new());
    }
    let settings = app.settings();
    let mut entering = Entering::start(app, by_node("", now), Source::Waiting)?;
    let rows = waiting.iter().map(|result| &result.row);
    let matcher = facts::matcher_for_rows(&app.store, rows, &settings.clinic, now)?;
    let mut matched = 0;
    for listed in waiting {
        // It was listed before the change was opened, and may be gone by now.
        let Some(mut result) = entering.change.get(WAITING, listed.id)? else {
            continue;
        };
        // Only a person assigns a result that was voided as another plan's.
        if result.voided_from.is_some() {
            continue;
        }
        let Ok(entry) = matcher.entry(&result.row) else {
            continue;
        };
        let Entered::Problem(problem) = entering.enter(&matcher, &entry, Some(&result))? else {
            matched += 1;
            continue;
        };
        if problem != result.problem {
            result.problem = problem;
            result.awaits = waiting_list::awaited_by(&app.store, &result.row, &matcher)?;
            let alert = waiting_list::put(&mut entering.change, &result, &matcher, now)?;
            entering.news.extend(alert);
        }
    }
    let mut news = vec![News::WaitingMatched {
        matched,
        still_waiting: waiting.len() - matched,
    }];
    news.extend(entering.commit()?);
    Ok(news)
}
