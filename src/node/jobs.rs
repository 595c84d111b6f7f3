//! The task that runs the background jobs, one at a time in each lane.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tracing::{error, info};

use super::work::{blocking, pause_after};
use crate::app::App;
use crate::app::jobs::{self, Lane, Watch};
use crate::store::format::background::{BackgroundJob, JobOutcome};
use crate::system::stop::Stop;
use crate::words;

/// How often a running job's progress is stored, and a cancellation looked for.
const TOUCH_INTERVAL: Duration = Duration::from_secs(1);
const FORGETTING_INTERVAL: Duration = Duration::from_secs(3600);

pub async fn run_jobs(app: Arc<App>, stop: Stop) {
    while let Err(error) = blocking(&app, jobs::clear_up_after_last_run).await {
        pause_after(error, "take up the jobs", &stop).await;
        if stop.is_requested() {
            return;
        }
    }
    tokio::join!(
        run_lane(&app, Lane::Results, &stop),
        run_lane(&app, Lane::PlansAndModels, &stop),
        forget_old_problems(&app, &stop),
    );
}

async fn run_lane(app: &Arc<App>, lane: Lane, stop: &Stop) {
    let mut changes = app.changes();
    while !stop.is_requested() {
        // Before looking at the queue, so that a job that comes meanwhile ends the wait below.
        changes.mark_unchanged();
        match blocking(app, move |app, now| jobs::start_next_job(app, lane, now)).await {
            Ok(Some(job)) => run_to_its_end(app, job, stop).await,
            Ok(None) => {
                stop.unless_stopped(changes.changed()).await;
            }
            Err(error) => pause_after(error, "start the next job", stop).await,
        }
    }
}

async fn run_to_its_end(app: &Arc<App>, job: BackgroundJob, stop: &Stop) {
    let id = job.id;
    info!("job {id} starts: {}", words::jobs::title(&job.task));
    let watch = Arc::new(Watch::default());
    let outcome = work_and_keep_in_touch(app, job, &watch, stop).await;
    info!("job {id} ends: {:?}", outcome.ending);

    // If the node stops first, its next start finds the job cut off.
    loop {
        let (watch, outcome) = (watch.clone(), outcome.clone());
        let ended = blocking(app, move |app, now| {
            jobs::end_job(app, id, &watch, outcome, now)
        });
        match ended.await {
            Err(error) if !stop.is_requested() => {
                pause_after(error, "store a job's outcome", stop).await;
            }
            _ => return,
        }
    }
}

async fn work_and_keep_in_touch(
    app: &Arc<App>,
    job: BackgroundJob,
    watch: &Arc<Watch>,
    stop: &Stop,
) -> JobOutcome {
    let id = job.id;
    let progress = watch.clone();
    let mut work = pin!(blocking(app, move |app, _| {
        Ok(words::jobs::outcome(jobs::run_job(app, &job, &*progress)))
    }));

    let worked = loop {
        match stop
            .unless_stopped(timeout(TOUCH_INTERVAL, &mut work))
            .await
        {
            Some(Ok(worked)) => break worked,
            Some(Err(_still_running)) => {
                let watch = watch.clone();
                let touched = blocking(app, move |app, _| jobs::keep_in_touch(app, id, &watch));
                if let Err(error) = touched.await {
                    let error = words::op_error(&error);
                    error!("cannot store a job's progress: {error}");
                }
            }
            None => {
                watch.cancel();
                break work.await;
            }
        }
    };
    worked.unwrap_or_else(|panic| words::jobs::outcome(Err(panic.into())))
}

async fn forget_old_problems(app: &Arc<App>, stop: &Stop) {
    while !stop.is_requested() {
        if let Err(error) = blocking(app, jobs::forget_old_problems).await {
            error!("cannot tidy the jobs: {}", words::op_error(&error));
        }
        stop.unless_stopped(sleep(FORGETTING_INTERVAL)).await;
    }
}
