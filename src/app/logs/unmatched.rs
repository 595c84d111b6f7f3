//! Logs without a plan: the short list that people see, and the few that wait for their plans.
//!
//! Most such logs are of plans that we will never get, such as the morning's checks. So of each
//! beam only the first uneventful log waits, and a few that deviate or are interrupted.

use super::checking::{Compared, ReadLog};
use super::overview::WATCHED_DAYS;
use crate::app::base::Result;
use crate::domain::digest::Digest;
use crate::domain::plan::Identity;
use crate::domain::time::Moment;
use crate::formats::trajectory::LogFile;
use crate::qa::logs::{Field, Outcome, Stated, possible_patient_ids};
use crate::store::format::PlanRecord;
use crate::store::format::logs::{
    AWAITED_BY_LOGS, UNMATCHED_LOGS, UnmatchedLog, WAITING_LOGS, WaitingLog,
};
use crate::store::{Change, Records};

const MOST_LISTED_OF_A_KIND: usize = 50;
/// A folder that holds years of logs must not fill the disk, nor leave no room for today's.
const MOST_WAITING: usize = 500;
const MOST_WAITING_FOR_AN_OLD_LOG: usize = 50;
const MOST_WAITING_FOR_A_BEAM: usize = 6;

/// The keys under which logs wait for this plan.
pub fn keys_of_plan(plan: &Identity) -> impl Iterator<Item = Digest> {
    let patient = PlanRecord::key_of_patient(&plan.patient_id);
    patient.into_iter().chain([uid_key(&plan.sop_instance_uid)])
}

fn uid_key(uid: &str) -> Digest {
    Digest::of_parts(["uid", uid])
}

/// What all logs of one beam share.
pub fn beam_key(read: &ReadLog) -> Digest {
    let Stated { name, plan_uid, .. } = &read.log.stated;
    let uid = plan_uid.as_deref().unwrap_or_default();
    Digest::of_parts(["beam", name, uid, &read.log.fields[0].name])
}

/// The record with which the log would wait. None if enough of its like are waiting.
pub fn to_wait(
    records: &Records,
    read: &ReadLog,
    file: &LogFile,
    fields: &[Compared],
    tried: &[PlanRecord],
    came_at: Moment,
) -> Result<Option<WaitingLog>> {
    let deviates = |field: &Compared| field.part.check.outcome() == Outcome::Deviates;
    let is_uneventful =
        read.log.fields.iter().all(Field::seems_whole) && !fields.iter().any(deviates);

    let mut alike = Vec::new();
    for log in records.all_under(AWAITED_BY_LOGS, &beam_key(read))? {
        alike.extend(records.get(WAITING_LOGS, log)?);
    }
    let is_waiting = alike.iter().any(|other| other.log == read.digest);
    let is_one_more = is_uneventful && alike.iter().any(|other| other.is_uneventful);
    let is_old = (came_at.naive_local() - read.time).num_days() > WATCHED_DAYS;
    let most = if is_old {
        MOST_WAITING_FOR_AN_OLD_LOG
    } else {
        MOST_WAITING
    };
    let has_room = alike.len() < MOST_WAITING_FOR_A_BEAM && records.count(WAITING_LOGS) < most;
    if !is_waiting && (is_one_more || !has_room) {
        return Ok(None);
    }

    let stated = &read.log.stated;
    let ids = possible_patient_ids(stated).into_iter();
    let mut awaits: Vec<Digest> = ids.filter_map(PlanRecord::key_of_patient).collect();
    awaits.extend(stated.plan_uid.as_deref().map(uid_key));
    awaits.push(beam_key(read));
    Ok(Some(WaitingLog {
        log: read.digest,
        file: file.clone(),
        stated: stated.clone(),
        received_at: came_at,
        awaits,
        tried: tried.iter().map(|plan| plan.id).collect(),
        is_uneventful,
    }))
}

/// Its file has to be stored already.
pub fn start_waiting(change: &mut Change, waiting: &WaitingLog) -> Result<()> {
    stop_waiting(change, waiting.log)?;
    for &key in &waiting.awaits {
        change.put(AWAITED_BY_LOGS, (key, waiting.log), &waiting.log)?;
    }
    Ok(change.put(WAITING_LOGS, waiting.log, waiting)?)
}

pub fn stop_waiting(change: &mut Change, log: Digest) -> Result<()> {
    if let Some(waiting) = change.get(WAITING_LOGS, log)? {
        for key in waiting.awaits {
            change.remove(AWAITED_BY_LOGS, (key, log));
        }
        change.remove(WAITING_LOGS, log);
    }
    Ok(())
}

/// Puts the log at the top of the list, from whose end the oldest of its kind falls.
pub fn list(change: &mut Change, log: &UnmatchedLog) -> Result<()> {
    unlist(change, log.log)?;
    let mut alike = 0;
    for entry in change.committed().entries(UNMATCHED_LOGS).rev() {
        let (place, listed) = entry?;
        if listed.is_grave == log.is_grave && listed.log != log.log {
            alike += 1;
            if alike >= MOST_LISTED_OF_A_KIND {
                change.remove(UNMATCHED_LOGS, place);
            }
        }
    }
    change.push(UNMATCHED_LOGS, log)?;
    Ok(())
}

pub fn unlist(change: &mut Change, log: Digest) -> Result<()> {
    for entry in change.committed().entries(UNMATCHED_LOGS) {
        let (place, listed) = entry?;
        if listed.log == log {
            change.remove(UNMATCHED_LOGS, place);
        }
    }
    Ok(())
}
