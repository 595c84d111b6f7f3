//! Knows an erased patient again by a hash of their id, so that a sheet or a log does not bring them
//! back. A plan that is sent anew does, and from then on their results and logs are taken again.

use crate::app::base::{App, Result, by_node};
use crate::app::facts::{awaited_patient, awaited_uid, plans_named_by};
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::sheets::{Row, is_written_as};
use crate::store::erasure::spans;
use crate::store::format::erasure::{ERASED_PATIENTS, ERASED_PLANS, ErasedPatient};
use crate::store::format::{ORDERS, Order, PLANS, PlanRecord, Term};
use crate::store::{Change, Records, search};

const ORDER_REASON: &str = "an erased result, log or order of this patient spoke against a plan";

pub fn remember(change: &mut Change, id: &str, plans: &[PlanRecord], at: Moment) -> Result<()> {
    let patient_key = PlanRecord::key_of_patient(id);
    let mut keys = vec![patient_key, awaited_patient(id)];
    keys.extend(plans.iter().map(|plan| awaited_uid(&plan.sop_instance_uid)));
    for key in keys.into_iter().flatten() {
        change.put(ERASED_PATIENTS, key, &ErasedPatient { at, patient_key })?;
    }
    Ok(())
}

/// Erasing a failure must not get a plan cleared that is sent anew. So an order to measure takes its
/// place, under each of `keys`.
pub fn leave_order(
    change: &mut Change,
    keys: impl IntoIterator<Item = Digest>,
    now: Moment,
) -> Result<()> {
    for key in keys {
        if change.get(ORDERS, key)?.is_none() {
            let order = Order {
                signature: by_node(ORDER_REASON, now),
                place: change.committed().next_place()?,
            };
            change.put(ORDERS, key, &order)?;
        }
    }
    Ok(())
}

/// False once it has been sent anew.
pub fn is_plan(records: &Records, plan: PlanId) -> Result<bool> {
    Ok(records.get(ERASED_PLANS, plan)?.is_some() && records.get(PLANS, plan)?.is_none())
}

pub fn has_any(records: &Records) -> bool {
    records.entries(ERASED_PATIENTS).next().is_some()
}

/// None too if a stored plan has the id. A spreadsheet may have dropped its leading zeros.
pub fn with_id(records: &Records, id: &str) -> Result<Option<ErasedPatient>> {
    let Some(key) = PlanRecord::key_of_patient(id.strip_suffix(".0").unwrap_or(id)) else {
        return Ok(None);
    };
    let erased = records.get(ERASED_PATIENTS, key)?;
    Ok(erased.filter(|_| search::count_plans_with(records, &Term::patient(key), 1) == 0))
}

/// None too if a stored plan has the UID.
pub fn with_uid(records: &Records, uid: &str) -> Result<Option<ErasedPatient>> {
    let Some(key) = awaited_uid(uid) else {
        return Ok(None);
    };
    let erased = records.get(ERASED_PATIENTS, key)?;
    Ok(erased.filter(|_| search::count_plans_with(records, &Term::uid(uid), 1) == 0))
}

/// Such as the name of a file.
pub fn named_in(records: &Records, text: &str) -> Result<Option<ErasedPatient>> {
    if !has_any(records) {
        return Ok(None);
    }
    for span in spans(text) {
        if let Some(patient) = with_id(records, span)? {
            return Ok(Some(patient));
        }
    }
    Ok(None)
}

/// Takes out the rows of erased patients, and gives how many they were.
pub fn drop_rows(app: &App, rows: &mut Vec<Row>, now: Moment) -> Result<usize> {
    let all = rows.len();
    let criteria = &app.settings().clinic.criteria;
    for row in std::mem::take(rows) {
        let Some(patient) = patient_of(&app.store, &row, now)? else {
            rows.push(row);
            continue;
        };
        if row.might_fail(criteria) {
            let mut change = app.store.change();
            // Their plan may have been sent anew this very moment.
            match patient_of(&app.store, &row, now)? {
                Some(_) => leave_order(&mut change, patient.patient_key, now)?,
                None => rows.push(row),
            }
            app.commit(change)?;
        }
    }
    Ok(all - rows.len())
}

fn patient_of(records: &Records, row: &Row, now: Moment) -> Result<Option<ErasedPatient>> {
    let mut erased = with_id(records, &row.patient_id)?;
    if row.patient_id.is_empty() {
        erased = with_uid(records, &row.sop_instance_uid)?;
        let start = row.psqa_id.to_lowercase();
        let mut plans = records.entries_starting_with(ERASED_PLANS, &start);
        if erased.is_none() && !start.is_empty() && plans.next().is_some() {
            let patient_key = None;
            erased = Some(ErasedPatient {
                at: now,
                patient_key,
            });
        }
    }
    if erased.is_none() {
        return Ok(None);
    }
    // It may as well be of a patient who stays, such as 0123 where 123 was erased.
    let is_meant = |plan: &PlanRecord| {
        row.patient_id.is_empty() || is_written_as(&plan.patient_id, &row.patient_id)
    };
    let stored = plans_named_by(records, row)?;
    Ok(erased.filter(|_| !stored.iter().any(is_meant)))
}
