//! The queue: a plan is made durable first, and assessed afterwards.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use tracing::{error, info};

use super::preparing::{MOST_ATTEMPTS, Prepared, while_preparing};
use crate::app::alerts::{catalogue, check_disk, raise};
use crate::app::base::{App, Result, failed};
use crate::app::logs::match_logs_before_assessing;
use crate::app::reporting::Assessor;
use crate::app::results::match_waiting_before_assessing;
use crate::domain::time::{Moment, Place};
use crate::formats::dicom::file::Envelope;
use crate::qa::verdict::Verdict;
use crate::store::format::{JOBS, Job};
use crate::store::{Records, Store, StoreError};
use crate::system::large_inputs;

/// Reception stops while there is still room to assess and deliver what has been accepted.
const RESERVED_BYTES: u64 = 32 << 20;
/// Plans that follow each other within this time are a burst.
const BURST_GAP: Duration = Duration::from_millis(40);
/// No burst keeps a plan from being assessed for longer than this.
const LONGEST_DELAY: Duration = Duration::from_secs(2);
/// Plans are assessed in batches, which share their waits for the disk.
const MOST_IN_A_BATCH: usize = 16;
/// No further plan of a batch is begun after this time.
const LONGEST_BATCH: Duration = Duration::from_millis(100);

pub fn check_room_for(store: &Store, bytes: u64) -> Result<()> {
    store.check_sound()?;
    if store.free_bytes()? < RESERVED_BYTES + bytes {
        return Err(StoreError::Full.into());
    }
    Ok(())
}

/// What may be taken before plans are refused.
pub fn spare_bytes(store: &Store) -> Result<u64> {
    Ok(store.free_bytes()?.saturating_sub(RESERVED_BYTES))
}

/// Raises an alert if there is none.
pub fn check_room_to_receive(app: &App, plan: &Envelope, now: Moment) -> Result<()> {
    let room = check_room_for(&app.store, plan.body.len() as u64);
    if room.is_err() {
        check_disk(app, now)?;
    }
    room
}

/// When this returns, the plan and its job are on disk.
pub fn receive(app: &App, plan: &Envelope, sender: &str, now: Moment) -> Result<()> {
    check_room_to_receive(app, plan, now)?;
    app.store
        .queue(&plan.to_file().map_err(failed)?, sender, now)?;
    let arrivals = &mut app.recent().last_arrivals;
    *arrivals = [arrivals[1], Some(now)];
    app.wake_tasks();
    Ok(())
}

/// While plans pour in, assessing waits a little: somebody is waiting for the export to end, and
/// nobody yet for a report.
pub fn gives_way_to_reception(app: &App, now: Moment) -> Result<bool> {
    let [Some(earlier), Some(last)] = app.recent().last_arrivals else {
        return Ok(false);
    };
    if !is_within(BURST_GAP, earlier, last) || !is_within(BURST_GAP, last, now) {
        return Ok(false);
    }
    match oldest_job(&app.store)? {
        Some((_, job)) => Ok(is_within(LONGEST_DELAY, job.received_at, now)),
        None => Ok(false),
    }
}

/// A sender that has closed its association after several plans has ended its burst. One that opens
/// an association for each plan may go on.
pub fn note_end_of_association(app: &App, plans: usize) {
    if plans > 1 {
        app.recent().last_arrivals = [None, None];
    }
}

/// False if the clock has been set back.
fn is_within(limit: Duration, since: Moment, until: Moment) -> bool {
    (until - since)
        .to_std()
        .is_ok_and(|elapsed| elapsed < limit)
}

fn oldest_job(records: &Records) -> Result<Option<(Place, Job)>> {
    Ok(records.entries(JOBS).next().transpose()?)
}

/// Assesses a batch of the oldest plans in the queue; false if there are none. After
/// [`StoreError::RecordsInDoubt`], the caller has to have every record checked.
pub fn assess_next(app: &App, now: Moment) -> Result<bool> {
    let batch = next_batch(&app.store)?;
    if batch.is_empty() {
        return Ok(false);
    }
    // Counted first, so that a plan that kills the process is found out.
    set_attempts(&app.store, &batch, |job| job.attempts + 1)?;
    app.store.sync()?;

    let mut untried = batch.as_slice();
    let outcome = assess_in_turn(app, &mut untried, now);
    set_attempts(&app.store, untried, |job| job.attempts)?;
    app.wake_tasks();
    app.store.sync()?;
    outcome.map(|()| true)
}

/// A plan that was in a batch at a crash is assessed alone from then on, so that the one that
/// caused it is found out.
fn next_batch(records: &Records) -> Result<Vec<(Place, Job)>> {
    let mut batch = Vec::new();
    for entry in records.entries(JOBS).take(MOST_IN_A_BATCH) {
        match entry {
            Ok((place, job)) if job.attempts == 0 => batch.push((place, job)),
            entry if batch.is_empty() => return Ok(vec![entry?]),
            _ => break,
        }
    }
    Ok(batch)
}

/// Leaves in `untried` the jobs whose attempt does not count.
fn assess_in_turn(app: &App, untried: &mut &[(Place, Job)], now: Moment) -> Result<()> {
    let started = Instant::now();
    let mut prepared = None;
    while let [(place, job), rest @ ..] = *untried {
        let assess = AssertUnwindSafe(|| assess_job(app, *place, job, prepared, now));
        let next = rest.first().map(|(_, job)| job);
        let outcome;
        (outcome, prepared) = while_preparing(app, next, || catch_unwind(assess));
        match outcome {
            Ok(Ok(())) => *untried = rest,
            // A failing disk is not the plan's fault.
            Ok(Err(error)) => return Err(error),
            Err(_panic) => {
                *untried = rest;
                return note_panic(job);
            }
        }
        if started.elapsed() > LONGEST_BATCH {
            break;
        }
    }
    Ok(())
}

fn note_panic(job: &Job) -> Result<()> {
    if job.attempts > MOST_ATTEMPTS {
        return Err(failed(
            "even setting a plan aside fails; please report this",
        ));
    }
    error!("assessing the object {} failed", job.object.short());
    Ok(())
}

fn set_attempts(store: &Store, jobs: &[(Place, Job)], count: fn(&Job) -> u32) -> Result<()> {
    if jobs.is_empty() {
        return Ok(());
    }
    let mut change = store.change();
    for (place, job) in jobs {
        // It may have been erased meanwhile.
        if let Some(mut stored) = change.get(JOBS, place)? {
            stored.attempts = count(job);
            change.put(JOBS, place, &stored)?;
        }
    }
    Ok(change.commit_unsynced()?)
}

fn assess_job(
    app: &App,
    place: Place,
    job: &Job,
    prepared: Option<Prepared>,
    now: Moment,
) -> Result<()> {
    let _turn = large_inputs::take_turn_for(app.store.objects.size(job.object));
    // Erasure waits for this, so it cannot remove the job from now on.
    let _adding = app.store.adding_files();
    let is_erased = app.store.get(JOBS, place)?.is_none();
    if is_erased {
        return Ok(());
    }

    let Prepared {
        reading,
        metrics,
        set_aside,
    } = match prepared {
        Some(prepared) => prepared,
        None => Prepared::of(app, job)?,
    };
    let arrival = job.arrival();
    match_waiting_before_assessing(app, &reading, &arrival, now)?;
    match_logs_before_assessing(app, &reading, &arrival, now)?;

    // One change: the job is gone exactly when the report is queued.
    let mut change = app.store.change();
    let assessor = Assessor::new(app, now)?.knowing(metrics);
    let report = assessor.assess_and_report(&mut change, &reading, &arrival)?;
    if report
        .as_ref()
        .is_some_and(|report| report.verdict == Verdict::LowRisk)
    {
        change.check_objections()?;
    }
    change.remove(JOBS, place);
    if let Some(why) = set_aside {
        raise(
            &mut change,
            catalogue::plan_set_aside(reading.id, place, why, now),
        )?;
    }
    change.commit_unsynced()?;

    let mut outcome = "already reported with the same result";
    if let Some(report) = report {
        outcome = report.verdict.as_str();
        *app.recent()
            .reports_by_verdict
            .entry(outcome.into())
            .or_default() += 1;
    }
    info!(
        "plan {} from {:?}: {outcome}",
        reading.id.short(),
        job.sender
    );
    Ok(())
}
