//! Reading the jobs.

use crate::app::base::Result;
use crate::domain::time::Place;
use crate::store::Records;
use crate::store::format::background::{
    BACKGROUND_JOBS, BackgroundJob, JobId, OPEN_BACKGROUND_JOBS, Task,
};

const PAGE: usize = 50;

pub struct JobList {
    /// Newest first.
    pub jobs: Vec<BackgroundJob>,
    pub has_older: bool,
}

/// `id` is as [`JobId`] is written.
pub fn find_job(records: &Records, id: &str) -> Result<Option<BackgroundJob>> {
    match u64::from_str_radix(id, 16) {
        Ok(place) => Ok(records.get(BACKGROUND_JOBS, JobId(Place(place)))?),
        Err(_) => Ok(None),
    }
}

/// The newest jobs, or those that were queued before one.
pub fn list_jobs(records: &Records, before: Option<JobId>) -> Result<JobList> {
    let mut list = JobList {
        jobs: Vec::new(),
        has_older: false,
    };
    for entry in records.entries(BACKGROUND_JOBS).rev() {
        let (id, job) = entry?;
        if before.is_some_and(|before| id >= before) {
            continue;
        }
        if list.jobs.len() == PAGE {
            list.has_older = true;
            break;
        }
        list.jobs.push(job);
    }
    Ok(list)
}

/// Those that wait or run, oldest first.
pub fn open_jobs(records: &Records) -> Result<Vec<BackgroundJob>> {
    let mut jobs = Vec::new();
    for id in records.all(OPEN_BACKGROUND_JOBS)? {
        jobs.extend(records.get(BACKGROUND_JOBS, id)?);
    }
    Ok(jobs)
}

/// The oldest of the `open` jobs that must end before this one starts.
///
/// Jobs take their turns in order, so that a model learns from what was queued before it. But a
/// result may withdraw an all-clear, so results wait only for other results.
pub fn job_ahead_of<'a>(
    job: &BackgroundJob,
    open: &'a [BackgroundJob],
) -> Option<&'a BackgroundJob> {
    let is_of_results = |job: &BackgroundJob| matches!(job.task, Task::ImportResults { .. });
    open.iter()
        .filter(|other| other.id < job.id)
        .find(|earlier| is_of_results(earlier) || !is_of_results(job))
}
