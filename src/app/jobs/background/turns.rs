//! A job's way through the store: it starts, tells how far it is, and ends.

use chrono::TimeDelta;

use super::input::{self, Input};
use super::listing::{job_ahead_of, open_jobs};
use super::watch::Watch;
use crate::app::base::{App, Result};
use crate::domain::time::Moment;
use crate::store::Change;
use crate::store::format::background::{
    BACKGROUND_JOBS, BackgroundJob, Ending, JobEnd, JobId, JobOutcome, OPEN_BACKGROUND_JOBS, Task,
};

/// For how long an outcome names the files and patients that the job could not take.
pub const PROBLEMS_KEPT_DAYS: i64 = 30;

/// Each lane does one job at a time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lane {
    Results,
    PlansAndModels,
}

impl Lane {
    fn of(task: &Task) -> Self {
        match task {
            Task::ImportResults { .. } => Self::Results,
            _ => Self::PlansAndModels,
        }
    }
}

/// For the node's start. A job that was running is ended and never begun again, since it may be
/// what ended the node. Those that were waiting go on waiting.
pub fn clear_up_after_last_run(app: &App, now: Moment) -> Result<()> {
    let mut waiting = Vec::new();
    for job in open_jobs(&app.store)? {
        if job.is_running() {
            let outcome = JobOutcome::new(Ending::CutOff, Vec::new());
            close(app, app.store.change(), job, outcome, now)?;
        } else {
            waiting.push(job.id);
        }
    }
    input::remove_all_except(app, &waiting);
    Ok(())
}

/// None if no job of the lane may start now.
pub fn start_next_job(app: &App, lane: Lane, now: Moment) -> Result<Option<BackgroundJob>> {
    // Every change of the store leads here, so the writer is left alone unless there is work.
    if app.store.count(OPEN_BACKGROUND_JOBS) == 0 {
        return Ok(None);
    }
    let mut change = app.store.change();
    let open = open_jobs(&app.store)?;
    let may_start = |job: &&BackgroundJob| {
        Lane::of(&job.task) == lane && !job.is_running() && job_ahead_of(job, &open).is_none()
    };
    let Some(mut job) = open.iter().find(may_start).cloned() else {
        return Ok(None);
    };
    job.started_at = Some(now);
    change.put(BACKGROUND_JOBS, job.id, &job)?;
    app.commit(change)?;
    Ok(Some(job))
}

/// Stores how far a running job is, and passes on that somebody has cancelled it.
pub fn keep_in_touch(app: &App, id: JobId, watch: &Watch) -> Result<()> {
    let Some(job) = app.store.get(BACKGROUND_JOBS, id)? else {
        return Ok(());
    };
    if job.cancelled_by.is_some() {
        watch.cancel();
    }
    if job.steps == watch.steps() {
        return Ok(());
    }
    let mut change = app.store.change();
    if let Some(mut job) = change.get(BACKGROUND_JOBS, id)? {
        job.steps = watch.steps();
        change.put(BACKGROUND_JOBS, id, &job)?;
    }
    // No other task needs waking for this.
    Ok(change.commit()?)
}

/// A job that was halted although nobody cancelled it was cut off by the node's stop.
pub fn end_job(
    app: &App,
    id: JobId,
    watch: &Watch,
    mut outcome: JobOutcome,
    now: Moment,
) -> Result<()> {
    let change = app.store.change();
    let Some(mut job) = change.get(BACKGROUND_JOBS, id)? else {
        return Ok(());
    };
    if outcome.ending == Ending::Cancelled && job.cancelled_by.is_none() {
        outcome.ending = Ending::CutOff;
    }
    job.steps = watch.steps();
    close(app, change, job, outcome, now)
}

pub(super) fn close(
    app: &App,
    mut change: Change,
    mut job: BackgroundJob,
    outcome: JobOutcome,
    now: Moment,
) -> Result<()> {
    job.end = Some(JobEnd { at: now, outcome });
    change.put(BACKGROUND_JOBS, job.id, &job)?;
    change.remove(OPEN_BACKGROUND_JOBS, job.id);
    app.commit(change)?;
    Input::of(app, job.id).remove();
    Ok(())
}

/// Removes from old outcomes what may name a patient.
pub fn forget_old_problems(app: &App, now: Moment) -> Result<()> {
    let mut outdated = Vec::new();
    for mut job in app.store.all(BACKGROUND_JOBS)? {
        if let Some(end) = &mut job.end
            && now - end.at > TimeDelta::days(PROBLEMS_KEPT_DAYS)
            && !end.outcome.problems.is_empty()
        {
            end.outcome.problems.clear();
            outdated.push(job);
        }
    }
    // Nothing else changes a job that has ended, so these are still as they were read.
    let mut change = app.store.change();
    for job in &outdated {
        change.put(BACKGROUND_JOBS, job.id, job)?;
    }
    app.commit(change)
}
