//! Storing a log's outcome under its plan, with all that follows from it, in one change.

use super::checking::{Compared, ReadLog};
use super::finding::{Match, was_reported_before};
use super::items::Findings;
use crate::app::alerts::{logs as alerts, raise};
use crate::app::base::{Result, audit, failed};
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Stamp};
use crate::qa::clearance::Signature;
use crate::qa::logs::{BeamContent, BeamHistory, Joined, Outcome};
use crate::qa::verdict::Verdict;
use crate::store::format::logs::{
    DEVIATED_KIN, DEVIATED_PLANS, LOGGED_BEAMS, LOGGING_MACHINES, LoggingMachine,
};
use crate::store::format::{CONSEQUENCES_DUE, PLANS, PlanRecord};
use crate::store::{Change, Records};
use crate::system::spool::SpooledFile;

fn key_of(plan: PlanId, beam_number: Option<i32>) -> (PlanId, String) {
    let beam = beam_number.map_or("other".into(), |number| number.to_string());
    (plan, beam)
}

/// Stores the log's file if it is one of the few to keep. It is called with no change open, so that
/// no plan waits for the disk.
pub fn keep_if_due(records: &Records, found: &mut Match, file: &SpooledFile) -> Result<()> {
    let mut is_due = false;
    for field in &found.fields {
        let history = records.get(LOGGED_BEAMS, key_of(found.record.id, field.beam_number))?;
        let history = history.unwrap_or_else(|| BeamHistory::new(field.beam_number, ""));
        is_due |= history.would_keep(&field.part);
    }
    if is_due {
        records.objects.put(&file.read().map_err(failed)?)?;
        for field in &mut found.fields {
            field.part.is_kept = true;
        }
    }
    Ok(())
}

/// If a field deviates, `follow_up` has to come after the commit.
pub fn enter(
    change: &mut Change,
    shown: &str,
    read: &ReadLog,
    found: Match,
    signature: &Signature,
) -> Result<Findings> {
    let record = &found.record;
    list_unread_beams(change, &found)?;

    let mut findings = Findings::default();
    for field in &found.fields {
        let key = key_of(record.id, field.beam_number);
        let mut history = match change.get(LOGGED_BEAMS, &key)? {
            Some(history) => history,
            None => BeamHistory::new(field.beam_number, &field.name),
        };
        let stamp = Stamp {
            place: change.committed().next_place()?,
            at: signature.at,
        };
        let joined = history.add(field.part.clone(), stamp);
        if !matches!(joined, Joined::Known(_)) {
            draw_conclusions(change, record, field, signature, &mut findings)?;
            change.put(LOGGED_BEAMS, key, &history)?;
        }
        let mut item = field.item(shown);
        item.plan = Some(record.id);
        findings.add(item, joined);
    }

    if !change.is_empty() {
        note_machine(change, record, signature.at)?;
    }
    if let Some(replan) = replan_before(change.committed(), record, read)? {
        let alert = alerts::replaced_plan_delivered(record.id, replan, signature.at);
        findings.news.extend(raise(change, alert)?);
    }
    Ok(findings)
}

/// A plan's record lacks the beams that were left out of its assessment, and all beams if it was
/// declined. They await a log all the same, so they are noted here.
fn list_unread_beams(change: &mut Change, found: &Match) -> Result<()> {
    for beam in &found.beams {
        let key = key_of(found.record.id, Some(beam.number));
        let is_imaging = matches!(beam.content, BeamContent::Imaging);
        let is_listed = found.record.beam_numbers().any(|own| own == beam.number);
        if !is_imaging && !is_listed && change.get(LOGGED_BEAMS, &key)?.is_none() {
            let history = BeamHistory::new(Some(beam.number), &beam.name);
            change.put(LOGGED_BEAMS, key, &history)?;
        }
    }
    Ok(())
}

fn draw_conclusions(
    change: &mut Change,
    record: &PlanRecord,
    field: &Compared,
    signature: &Signature,
    findings: &mut Findings,
) -> Result<()> {
    let (check, now) = (&field.part.check, signature.at);
    let is_cleared = record.verdict() == Some(Verdict::LowRisk) && !record.superseded;
    if check.outcome() == Outcome::Deviates {
        withdraw_all_clears(change, record)?;
        let what = alerts::deviations_in_words(&check.deviations);
        audit(change, signature, "found a deviation", record.id, &what)?;
        let day = field.part.time.date();
        let alert = alerts::deviated(record.id, field.beam_number, day, &what, is_cleared, now);
        findings.news.extend(raise(change, alert)?);
    } else if is_cleared && let Some(why) = check.unchecked.first() {
        let alert = alerts::not_checked(record.id, why, now);
        findings.news.extend(raise(change, alert)?);
    }
    Ok(())
}

/// From this change on, no report of the plan, a revision or a copy goes out as low risk. The
/// reports that have gone out are replaced as its consequence, even after a crash.
fn withdraw_all_clears(change: &mut Change, record: &PlanRecord) -> Result<()> {
    let histories = change.committed().all_under(LOGGED_BEAMS, &record.id)?;
    let is_listed = histories.iter().any(|history| history.deviating > 0)
        || change.get(DEVIATED_KIN, record.lineage)? == Some(record.id);
    if !is_listed {
        change.push(DEVIATED_PLANS, &record.id)?;
    }
    for kin in record.kin() {
        change.put(DEVIATED_KIN, kin, &record.id)?;
    }
    change.push(CONSEQUENCES_DUE, &record.id)?;
    Ok(())
}

fn note_machine(change: &mut Change, record: &PlanRecord, now: Moment) -> Result<()> {
    let Some(name) = &record.machine else {
        return Ok(());
    };
    let key = Digest::of(name.as_str().to_lowercase().as_bytes());
    let known = change.get(LOGGING_MACHINES, key)?;
    let machine = LoggingMachine {
        name: name.clone(),
        first_log_at: known.map_or(now, |known| known.first_log_at),
        last_log_at: now,
    };
    Ok(change.put(LOGGING_MACHINES, key, &machine)?)
}

/// The plan that had replaced this one when the log was written.
fn replan_before(records: &Records, record: &PlanRecord, read: &ReadLog) -> Result<Option<PlanId>> {
    let Some(later) = record.replaced_by else {
        return Ok(None);
    };
    let later = records.get(PLANS, later)?;
    Ok(later
        .filter(|later| was_reported_before(later, read))
        .map(|later| later.id))
}
