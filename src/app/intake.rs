//! The queue: a plan is made durable first, and assessed afterwards.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tracing::{error, info};

use super::reporting::Arrival;
use super::{Ops, Result, alerts, refused};
use crate::domain::digest::Digest;
use crate::domain::plan::{Declined, Identity, Reading};
use crate::domain::time::Moment;
use crate::formats::dicom::file::Envelope;
use crate::formats::dicom::rtplan;
use crate::store::{JOBS, Job, StoreError};

/// A plan that was in hand at this many crashes is set aside, and reported as not assessed.
const MOST_ATTEMPTS: u32 = 3;
/// Reception stops while there is still room to assess and deliver what has been accepted.
const RESERVED_BYTES: u64 = 32 << 20;
/// Plans that follow each other within this time are a burst.
pub const BURST_GAP: Duration = Duration::from_millis(40);
const LONGEST_DELAY: Duration = Duration::from_secs(2);

impl Ops {
    pub fn check_room_for(&self, bytes: u64) -> Result<()> {
        self.store.check_sound()?;
        if self.store.free_bytes()? < RESERVED_BYTES + bytes {
            Err(StoreError::Full.into())
        } else {
            Ok(())
        }
    }

    /// When this returns, the plan and its job are on disk.
    pub fn receive(&self, plan: &Envelope, sender: &str, now: Moment) -> Result<()> {
        self.check_room_for(plan.body.len() as u64)
            .or_else(|full| self.check_disk(now).and(Err(full)))?;
        self.store
            .queue(&plan.to_file().map_err(refused)?, sender, now)?;
        let arrivals = &mut self.recent().last_arrivals;
        *arrivals = [arrivals[1], Some(now)];
        self.changes.send_replace(());
        Ok(())
    }

    /// While plans pour in, assessing waits a little: somebody is waiting for the export, and nobody yet for a report.
    pub fn gives_way_to_reception(&self, now: Moment) -> Result<bool> {
        let [Some(earlier), Some(last)] = self.recent().last_arrivals else {
            return Ok(false);
        };
        let within = |time: Duration, since: Moment, until: Moment| {
            (until - since).to_std().is_ok_and(|own| own < time)
        };
        if !within(BURST_GAP, earlier, last) || !within(BURST_GAP, last, now) {
            return Ok(false);
        }
        let oldest = self.store.entries(JOBS, "").next().transpose()?;
        Ok(oldest.is_some_and(|(_, job)| within(LONGEST_DELAY, job.received_at, now)))
    }

    /// Assesses the oldest plan in the queue; false if there is none.
    pub fn assess_next(&self, now: Moment) -> Result<bool> {
        let Some((key, job)) = self.store.entries(JOBS, "").next().transpose()? else {
            return Ok(false);
        };
        let count_attempts = |attempts| {
            let mut change = self.store.change();
            change.put(
                JOBS,
                &key,
                &Job {
                    attempts,
                    ..job.clone()
                },
            )?;
            change.commit()
        };
        count_attempts(job.attempts + 1)?;
        match catch_unwind(AssertUnwindSafe(|| self.finish(&key, &job, now))) {
            Ok(Ok(())) => {}
            // A failing disk is not the plan's fault.
            Ok(Err(error)) => {
                return count_attempts(job.attempts)
                    .map_err(Into::into)
                    .and(Err(error));
            }
            Err(_) if job.attempts > MOST_ATTEMPTS => {
                return Err(refused(
                    "even setting a plan aside fails; please report this",
                ));
            }
            Err(_) => error!("assessing the object {} failed", job.object.short()),
        }
        Ok(true)
    }

    fn finish(&self, key: &str, job: &Job, now: Moment) -> Result<()> {
        let (reading, trouble) = match self.store.objects.get(job.object) {
            Ok(file) if job.attempts < MOST_ATTEMPTS => (rtplan::read(&file), None),
            Ok(file) => {
                let identity = if job.attempts == MOST_ATTEMPTS {
                    rtplan::read_identity(&file)
                } else {
                    Identity::default()
                };
                (
                    unreadable(identity, job.object, Declined::Crashed),
                    Some("the program failed on it"),
                )
            }
            Err(StoreError::Damaged(how)) => (
                unreadable(Identity::default(), job.object, Declined::Damaged(how)),
                Some("its file was damaged in the queue"),
            ),
            Err(error) => return Err(error.into()),
        };
        let arrival = Arrival {
            object: job.object,
            sender: Some(job.sender.clone()),
            received_at: job.received_at,
        };
        self.match_waiting_before_assessing(&reading, &arrival, now)?;
        let mut change = self.store.change();
        let report = self.assess_and_report(&mut change, &reading, &arrival, now)?;
        change.remove(JOBS, key);
        let id = reading.id.short();
        if let Some(trouble) = trouble {
            alerts::raise(
                &mut change,
                "plan_set_aside",
                key,
                format!("Plan {id} is not assessed, because {trouble}. Measure it as usual."),
                now,
            )?;
        }
        self.commit(change)?;
        report.iter().for_each(|report| {
            *self
                .recent()
                .reports_by_verdict
                .entry(report.verdict.as_str().into())
                .or_default() += 1
        });
        match report {
            Some(report) => info!(
                "plan {id} from {:?}: {}",
                job.sender,
                report.verdict.as_str()
            ),
            None => info!(
                "plan {id} from {:?}: already reported with the same result",
                job.sender
            ),
        }
        Ok(())
    }
}

fn unreadable(identity: Identity, object: Digest, why: Declined) -> Reading {
    Reading {
        id: identity.plan_id(object),
        identity,
        plan: Err(why),
    }
}
