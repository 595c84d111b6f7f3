//! Putting a result on the waiting list and taking it off, with the index and the alert that go
//! with it.

use crate::app::alerts::{catalogue, raise};
use crate::app::base::{News, Result, plan_record};
use crate::app::facts::{awaited_patient, awaited_uid};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::dicom::rtplan;
use crate::formats::sheets::{Matcher, Row};
use crate::store::format::{
    ALERTS, AWAITED, Alert, AlertKind, SETTLED, Settled, WAITING, WaitingResult,
};
use crate::store::{Change, Records};

/// Raises an alert if it is a failure that a cleared plan might have had.
pub fn put(
    change: &mut Change,
    waiting: &WaitingResult,
    matcher: &Matcher,
    now: Moment,
) -> Result<Option<News>> {
    change.put(WAITING, waiting.id, waiting)?;
    change.remove(SETTLED, waiting.id);
    for &key in &waiting.awaits {
        change.put(AWAITED, (key, waiting.id), &waiting.id)?;
    }
    for plan in matcher.plans_in_doubt(&waiting.row) {
        if plan.is_cleared && Some(plan.id) != waiting.voided_from {
            return raise(change, catalogue::waiting_failure(waiting.id, plan.id, now));
        }
    }
    Ok(None)
}

/// It waits no more, and its sheet will not bring it back.
pub fn settle(change: &mut Change, waiting: &WaitingResult, how: Settled) -> Result<Option<News>> {
    change.put(SETTLED, waiting.id, &how)?;
    remove(change, waiting)
}

/// Ends its alert too, if it has one.
pub fn remove(change: &mut Change, waiting: &WaitingResult) -> Result<Option<News>> {
    change.remove(WAITING, waiting.id);
    for &key in &waiting.awaits {
        change.remove(AWAITED, (key, waiting.id));
    }
    let id = Alert::id_of(AlertKind::WaitingFailure, waiting.id);
    let Some(alert) = change.get(ALERTS, id)? else {
        return Ok(None);
    };
    change.remove_alert(&alert);
    Ok(Some(News::AlertEnded(Box::new(alert))))
}

/// The keys of the plans that a row waits for: its own patient and UID and, if it is of a stored
/// verification plan, the plans that that verifies.
pub fn awaited_by(records: &Records, row: &Row, matcher: &Matcher) -> Result<Vec<Digest>> {
    let mut keys = Vec::new();
    keys.extend(awaited_patient(&row.patient_id));
    keys.extend(awaited_uid(&row.sop_instance_uid));
    if let Ok(entry) = matcher.entry(row)
        && let Ok(measurement) = matcher.measurement(&entry)
    {
        let verification = plan_record(records, measurement.plan)?;
        let file = records.objects.get(verification.object).unwrap_or_default();
        keys.extend(awaited_patient(&verification.patient_id));
        for uid in &rtplan::read_identity(&file).verified_plans {
            keys.extend(awaited_uid(uid));
        }
    }
    Ok(keys)
}
