//! What the node removes by itself: leftover files and, if the settings give a retention period,
//! the patients of whom nothing has been heard for that long.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::{Days, Months, NaiveDate};
use tracing::info;

use super::holdings::{Holdings, Unfiled};
use super::{obstacles, removing};
use crate::app::alerts::{raise, retention::clock_has_jumped};
use crate::app::base::{App, Result, audit, by_node};
use crate::app::consequences::{follow_up, review_models};
use crate::app::facts::Outlook;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::store::format::erasure::{DueErasure, ERASURES_DUE, RETENTION_CLOCK, RetentionClock};
use crate::store::format::logs::{LOGGED_BEAMS, UNMATCHED_LOGS};
use crate::store::format::{PLANS, WAITING};
use crate::store::{Broom, Records, erasure};

/// There is no hurry, and a younger file may be one that somebody has yet to name in a record.
const LEAST_AGE_OF_A_LEFTOVER: Duration = Duration::from_secs(3600);
/// Reception waits while one change is made.
const PATIENTS_PER_CHANGE: usize = 20;
/// A clock that is years ahead would erase everybody. So after a leap this long, a person gets time
/// to look at it.
const LONGEST_LEAP: Days = Days::new(31);
const PAUSE_AFTER_A_LEAP: Days = Days::new(14);

/// Somebody who has something older than the period.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Candidate {
    Patient(String),
    /// These two state no patient id.
    Plan(PlanId),
    WaitingResult(Digest),
}

/// False if it has to be tried again, since a backup is running.
pub fn sweep_leftovers(app: &App, _: Moment) -> Result<bool> {
    let Some(broom) = Broom::take(&app.store, Duration::ZERO)? else {
        return Ok(false);
    };
    erasure::finish(&app.store, &broom)?;
    let removed = broom.sweep(&app.store, LEAST_AGE_OF_A_LEFTOVER)?;
    info!("swept the data directory, and removed {removed} files that no record names");
    Ok(true)
}

/// False if it has to be tried again, since a backup or a job is running.
pub fn apply_retention(app: &App, now: Moment) -> Result<bool> {
    let Some(years) = app.settings().retention_years else {
        return Ok(true);
    };
    let today = now.date_naive();
    if !is_clock_trusted(app, now)? {
        return Ok(true);
    }
    if obstacles::has_open_job(&app.store)? {
        return Ok(false);
    }
    let first_day_kept = today - Months::new(12 * u32::from(years));
    let Some(broom) = Broom::take(&app.store, Duration::ZERO)? else {
        return Ok(false);
    };
    follow_up(app, now)?;

    let mut is_done = true;
    let candidates = Vec::from_iter(candidates(&app.store, first_day_kept)?);
    for batch in candidates.chunks(PATIENTS_PER_CHANGE) {
        is_done &= erase_those_due(app, batch, first_day_kept, now)?;
    }
    unlist_old_logs(app, first_day_kept)?;
    erasure::finish(&app.store, &broom)?;
    review_models(app, now)?;
    Ok(is_done)
}

fn is_clock_trusted(app: &App, now: Moment) -> Result<bool> {
    let today = now.date_naive();
    let mut change = app.store.change();
    let mut paused_until = None;
    if let Some(clock) = change.get(RETENTION_CLOCK, ())? {
        // A clock that was set back has been mended, or is harmless.
        paused_until = clock.paused_until.filter(|_| clock.last_seen <= today);
        if today > clock.last_seen + LONGEST_LEAP {
            let until = today + PAUSE_AFTER_A_LEAP;
            raise(&mut change, clock_has_jumped(clock.last_seen, until, now))?;
            paused_until = Some(until);
        }
    }
    let clock = RetentionClock {
        last_seen: today,
        paused_until,
    };
    change.put(RETENTION_CLOCK, (), &clock)?;
    app.commit(change)?;
    Ok(paused_until.is_none_or(|until| until <= today))
}

fn candidates(records: &Records, first_day_kept: NaiveDate) -> Result<BTreeSet<Candidate>> {
    let mut candidates = BTreeSet::new();
    let mut add = |at: Moment, id: &str, without_id: Candidate| {
        if at.date_naive() < first_day_kept {
            candidates.insert(match id.trim() {
                "" => without_id,
                id => Candidate::Patient(id.into()),
            });
        }
    };
    for entry in records.entries(PLANS) {
        let (id, plan) = entry?;
        add(plan.received_at, &plan.patient_id, Candidate::Plan(id));
    }
    for entry in records.entries(WAITING) {
        let (id, waiting) = entry?;
        let alone = Candidate::WaitingResult(id);
        add(waiting.entered.at, &waiting.row.patient_id, alone);
    }
    Ok(candidates)
}

fn erase_those_due(
    app: &App,
    candidates: &[Candidate],
    first_day_kept: NaiveDate,
    now: Moment,
) -> Result<bool> {
    let records = &app.store;
    let _no_new_files = records.without_new_files();
    let mut change = records.change();
    if obstacles::has_open_job(records)? {
        return Ok(false);
    }
    let outlook = Outlook::of(app)?;
    let unfiled = Unfiled::read(records)?;
    let reference_plans = obstacles::reference_plans(&outlook);
    let signature = by_node("", now);

    let mut erased = 0;
    for candidate in candidates {
        let holdings = match candidate {
            Candidate::Patient(id) => Holdings::of(records, &unfiled, id)?,
            Candidate::Plan(id) => {
                // Patients come first, and it may have gone with the one whom its file names.
                Holdings::of_plans(records, "", Vec::from_iter(change.get(PLANS, id)?))
            }
            Candidate::WaitingResult(id) => Holdings {
                waiting_results: Vec::from_iter(records.get(WAITING, id)?),
                ..Holdings::default()
            },
        };
        let is_due = !holdings.is_empty()
            && is_all_older(records, &holdings, first_day_kept)?
            && !(holdings.plans.iter()).any(|plan| reference_plans.contains(&plan.id))
            && obstacles::check_no_consequence_is_due(records, &holdings).is_ok()
            && obstacles::first_for(records, &outlook, &holdings, now)?.is_none();
        if is_due {
            removing::remove(&mut change, &outlook, &holdings, &signature)?;
            erased += 1;
        }
    }
    if erased > 0 {
        removing::remove_job_inputs(app)?;
        let detail = format!("{erased} with nothing stored since {first_day_kept}");
        audit(
            &mut change,
            &signature,
            "erased patients by age",
            "",
            detail,
        )?;
    }
    app.commit(change)?;
    Ok(true)
}

/// By when each thing was stored, since the dates that files state may be wrong.
fn is_all_older(records: &Records, holdings: &Holdings, first_day_kept: NaiveDate) -> Result<bool> {
    let mut times = Vec::new();
    times.extend(holdings.waiting_results.iter().map(|it| it.entered.at));
    times.extend(holdings.waiting_logs.iter().map(|log| log.received_at));
    let mut days = Vec::new();
    for plan in &holdings.plans {
        times.push(plan.received_at);
        times.extend(plan.reports.iter().map(|report| report.issue.at));
        times.extend(plan.review.as_ref().map(|review| review.signature.at));
        times.extend(records.results_of(plan.id)?.iter().map(|it| it.recorded_at));
        let beams = records.all_under(LOGGED_BEAMS, &plan.id)?;
        days.extend(beams.iter().filter_map(|beam| Some(beam.last_time?.date())));
    }
    days.extend(times.iter().map(Moment::date_naive));
    let has_just_come = !holdings.queued.is_empty() || !holdings.fetched.is_empty();
    Ok(!has_just_come && days.iter().all(|&day| day < first_day_kept))
}

/// They may be of patients of whom nothing else is stored.
fn unlist_old_logs(app: &App, first_day_kept: NaiveDate) -> Result<()> {
    let mut change = app.store.change();
    for entry in app.store.entries(UNMATCHED_LOGS) {
        let (place, log) = entry?;
        if log.received_at.date_naive() < first_day_kept {
            change.remove(UNMATCHED_LOGS, place);
        }
    }
    if !change.is_empty() {
        change.push(ERASURES_DUE, &DueErasure::default())?;
    }
    app.commit(change)
}
