//! The work on a queued plan that needs no change of the store: reading it, and its metrics.

use std::thread;

use crate::app::alerts::catalogue::SetAside;
use crate::app::base::{App, Result};
use crate::domain::plan::{Declined, Identity, Reading};
use crate::formats::dicom::file::Envelope;
use crate::formats::dicom::rtplan;
use crate::qa::verdict::EarlyMetrics;
use crate::store::format::Job;
use crate::store::{Records, StoreError};
use crate::system::large_inputs::LARGE_BYTES;

/// A plan that was in hand at this many crashes is set aside, and reported as not assessed.
pub(super) const MOST_ATTEMPTS: u32 = 3;

pub(super) struct Prepared {
    pub reading: Reading,
    pub metrics: EarlyMetrics,
    pub set_aside: Option<SetAside>,
}

impl Prepared {
    pub fn of(app: &App, job: &Job) -> Result<Self> {
        let (reading, set_aside) = read_job(&app.store, job)?;
        Ok(Self::new(app, reading, set_aside))
    }

    /// None unless it is small and its file is whole.
    fn ahead_of_its_turn(app: &App, job: &Job) -> Option<Self> {
        if app.store.objects.size(job.object) > LARGE_BYTES {
            return None;
        }
        let file = app.store.objects.get(job.object).ok()?;
        // It may be large, whatever its file's size.
        if Envelope::open(&file).ok()?.is_deflated() {
            return None;
        }
        Some(Self::new(app, rtplan::read(&file), None))
    }

    fn new(app: &App, reading: Reading, set_aside: Option<SetAside>) -> Self {
        Self {
            metrics: EarlyMetrics::of(&reading, &app.settings().clinic),
            reading,
            set_aside,
        }
    }
}

/// Does the work, while another core prepares the `next` job, which has never been attempted. A plan
/// that gives any trouble is left for its own turn.
pub(super) fn while_preparing<T>(
    app: &App,
    next: Option<&Job>,
    work: impl FnOnce() -> T,
) -> (T, Option<Prepared>) {
    let Some(next) = next else {
        return (work(), None);
    };
    thread::scope(|scope| {
        let prepare = || Prepared::ahead_of_its_turn(app, next);
        let helper = thread::Builder::new().spawn_scoped(scope, prepare);
        let outcome = work();
        (outcome, helper.ok().and_then(|helper| helper.join().ok()?))
    })
}

/// A plan that is set aside is read as little as possible, and declined.
fn read_job(records: &Records, job: &Job) -> Result<(Reading, Option<SetAside>)> {
    let declined = |identity: Identity, why: Declined| Reading {
        id: identity.plan_id(job.object),
        identity,
        plan: Err(why),
    };
    let file = match records.objects.get(job.object) {
        Ok(file) => file,
        Err(StoreError::Damaged(how)) => {
            let reading = declined(Identity::default(), Declined::Damaged(how));
            return Ok((reading, Some(SetAside::Damaged)));
        }
        Err(error) => return Err(error.into()),
    };
    if job.attempts < MOST_ATTEMPTS {
        return Ok((rtplan::read(&file), None));
    }
    // Its names are tried once more, so that the report can be filed. If that crashes too, it is
    // reported without them.
    let identity = if job.attempts == MOST_ATTEMPTS {
        rtplan::read_identity(&file)
    } else {
        Identity::default()
    };
    Ok((
        declined(identity, Declined::Crashed),
        Some(SetAside::Crashes),
    ))
}
