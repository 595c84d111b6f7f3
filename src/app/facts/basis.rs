//! What a plan's verdict has to heed: its own results and orders, and those of its revisions,
//! copies and replans.

use std::collections::BTreeSet;

use super::matching::has_waiting_failure;
use super::outlook::Outlook;
use super::plan::stored_plan;
use crate::app::base::Result;
use crate::domain::digest::Digest;
use crate::domain::gamma::Criterion;
use crate::domain::plan::Plan;
use crate::qa::clearance::Attempt;
use crate::qa::clearance::related::has_beam_of;
use crate::qa::clearance::results::{self, BadResult, Fault};
use crate::qa::verdict::Basis;
use crate::store::format::logs::DEVIATED_KIN;
use crate::store::format::{DRAWS, MEASURED_KIN, ORDERS, Order, PLANS, PlanRecord};
use crate::store::{Change, Records};

/// The latest order to measure the plan, or a revision, copy or replan of it.
pub fn latest_order(records: &Records, record: &PlanRecord) -> Result<Option<Order>> {
    latest_among_kin(record, |kin| Ok(records.get(ORDERS, kin)?))
}

/// As [`latest_order`], but it sees an order that this change has made.
pub fn latest_order_in(change: &Change, record: &PlanRecord) -> Result<Option<Order>> {
    latest_among_kin(record, |kin| Ok(change.get(ORDERS, kin)?))
}

fn latest_among_kin(
    record: &PlanRecord,
    order_under: impl Fn(Digest) -> Result<Option<Order>>,
) -> Result<Option<Order>> {
    let mut orders = Vec::new();
    // Erasing a patient who had a failure leaves an order under the patient's key.
    for kin in record.kin_and_replans().chain(record.patient_key()) {
        orders.extend(order_under(kin)?);
    }
    Ok(orders.into_iter().max_by_key(|order| order.place))
}

/// A basis with the plan's results, order and draw, and no model yet. If `plan` is not given, it is
/// read from the store when it is needed.
pub fn basis_of(
    records: &Records,
    outlook: &Outlook,
    record: &PlanRecord,
    plan: Option<&Plan>,
    order: Option<Order>,
) -> Result<Basis> {
    let attempts = outlook.attempts(records, record)?;
    let mut basis = Basis {
        measured: rates(&attempts),
        bad_results: bad_results(outlook, record, &attempts),
        has_waiting_failure: has_waiting_failure(records, record, outlook.clinic())?,
        delivery_deviated: has_deviated(records, record)?,
        draw: draw_of(records, record)?,
        ordered_at: order.as_ref().map(|order| order.place),
        ordered: order.map(|order| order.signature.why),
        ..Basis::new(outlook.purpose, outlook.clinic().clone(), Vec::new())
    };

    for other in measured_plans_of_the_patient(records, record)? {
        let attempts = outlook.attempts(records, &other)?;
        let mut bad_results = bad_results(outlook, &other, &attempts);
        if are_kin(record, &other) {
            basis.related_measured.extend(rates(&attempts));
        } else if !bad_results.is_empty() {
            keep_those_on_shared_beams(&mut bad_results, records, &other, record, plan);
        }
        basis.related_bad_results.extend(bad_results);
    }

    // A failure that was voided under another plan is answered by measuring this one.
    if record.measured {
        basis
            .related_bad_results
            .retain(|result| result.fault != Fault::VoidedFailure);
    }
    basis.related_bad_results.sort_by_key(|result| result.fault);
    Ok(basis)
}

/// Whether a trajectory log of the plan, a revision or a copy has deviated.
fn has_deviated(records: &Records, record: &PlanRecord) -> Result<bool> {
    for kin in record.kin() {
        if records.get(DEVIATED_KIN, kin)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A revision, a copy or a replan keeps the earlier draw, so that sending a plan again is no way
/// out of the random sample.
fn draw_of(records: &Records, record: &PlanRecord) -> Result<f64> {
    let mut earlier = Vec::new();
    for kin in record.kin_and_replans() {
        earlier.extend(records.get(DRAWS, kin)?);
    }
    match earlier.into_iter().reduce(f64::min) {
        Some(lowest) => Ok(lowest),
        None => Ok(records.installation.first_draw(record.lineage)),
    }
}

/// Whether the one is a revision or a copy of the other.
fn are_kin(a: &PlanRecord, b: &PlanRecord) -> bool {
    a.kin().any(|key| b.kin().any(|other| other == key))
}

/// Its time does not grow with the number of plans that were never measured.
fn measured_plans_of_the_patient(
    records: &Records,
    record: &PlanRecord,
) -> Result<Vec<PlanRecord>> {
    let mut ids = BTreeSet::new();
    for key in record.kin().chain(record.patient_key()) {
        ids.extend(records.all_under(MEASURED_KIN, &key)?);
    }
    ids.remove(&record.id);
    let mut plans = Vec::new();
    for id in ids {
        // If the store has lost its record, it could be a copy of this plan.
        let lost = || PlanRecord {
            id,
            ..record.clone()
        };
        plans.push(records.get(PLANS, id)?.unwrap_or_else(lost));
    }
    Ok(plans)
}

/// Keeps those bad results of the plan `measured` that are about a beam of the plan `record`.
fn keep_those_on_shared_beams(
    bad_results: &mut Vec<BadResult>,
    records: &Records,
    measured: &PlanRecord,
    record: &PlanRecord,
    plan: Option<&Plan>,
) {
    let mut from_store = None;
    if plan.is_none() {
        from_store = stored_plan(records, record).ok().flatten();
    }
    // A plan that cannot be read is not assessed, and so needs no other reason to be measured.
    let Some(plan) = plan.or(from_store.as_ref()) else {
        return bad_results.clear();
    };
    match stored_plan(records, measured) {
        Ok(Some(measured)) => {
            bad_results.retain(|result| has_beam_of(plan, &measured, result.subject))
        }
        // It has no beams that we can read, such as those of an electron plan.
        Ok(None) => bad_results.clear(),
        // Its file is damaged, so any beam could be the one.
        Err(_) => {}
    }
}

fn bad_results(outlook: &Outlook, record: &PlanRecord, attempts: &[Attempt]) -> Vec<BadResult> {
    results::bad_results(attempts, outlook.highest_limit(&record.name_in_plan()))
}

fn rates(attempts: &[Attempt]) -> Vec<(Criterion, f64)> {
    let in_order = results::in_order_made(attempts);
    in_order
        .iter()
        .map(|attempt| (attempt.measurement.criterion, attempt.measurement.gpr))
        .collect()
}
