//! Why a patient may not be erased yet: it would leave a false all-clear in the chart, take a
//! failure from a model's record, or miss what a job is about to bring.

use std::collections::BTreeSet;

use super::holdings::Holdings;
use crate::app::alerts::open_alerts;
use crate::app::base::Result;
use crate::app::base::refusals::erasure::ErasureRefusal;
use crate::app::facts::{Outlook, matcher_for_rows};
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::store::Records;
use crate::store::format::background::{BACKGROUND_JOBS, OPEN_BACKGROUND_JOBS, Task};
use crate::store::format::{CONSEQUENCES_DUE, DELIVERIES, Delivery, DeliveryState, PREDICTIONS};

/// What was uploaded may be packed, so there is no telling whose it is. A commissioning quotes the
/// reasons that it read at its start. Only training stores nothing that could name a patient.
pub fn has_open_job(records: &Records) -> Result<bool> {
    for id in records.all(OPEN_BACKGROUND_JOBS)? {
        let job = records.get(BACKGROUND_JOBS, id)?;
        if job.is_some_and(|job| !matches!(job.task, Task::Train(_))) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn first_for(
    records: &Records,
    outlook: &Outlook,
    holdings: &Holdings,
    now: Moment,
) -> Result<Option<ErasureRefusal>> {
    for plan in &holdings.plans {
        for delivery in deliveries_of(records, plan.id)? {
            if is_open_correction(records, &delivery)? {
                return Ok(Some(ErasureRefusal::CorrectionUndelivered {
                    plan: plan.id,
                    destination: delivery.destination,
                }));
            }
        }
    }

    let clinic = outlook.clinic();
    for waiting in &holdings.waiting_results {
        if !waiting.row.might_fail(&clinic.criteria) {
            continue;
        }
        let matcher = matcher_for_rows(records, [&waiting.row], clinic, now)?;
        for plan in matcher.plans_in_doubt(&waiting.row) {
            if is_predicted(records, outlook, plan.id)? {
                let (waiting, plan) = (waiting.id, plan.id);
                return Ok(Some(ErasureRefusal::FailureWaits { waiting, plan }));
            }
        }
    }
    Ok(None)
}

/// A result that has only just come may yet bring a correction.
pub fn check_no_consequence_is_due(records: &Records, holdings: &Holdings) -> Result<()> {
    let due = records.all(CONSEQUENCES_DUE)?;
    if holdings.plans.iter().any(|plan| due.contains(&plan.id)) {
        return Err(ErasureRefusal::JustChanged.into());
    }
    Ok(())
}

/// Those of every model that predicts, on every machine.
pub fn reference_plans(outlook: &Outlook) -> BTreeSet<PlanId> {
    let mut plans = BTreeSet::new();
    for model in outlook
        .models
        .iter()
        .filter(|it| it.summary.is_predicting())
    {
        let machines = model.summary.machines.iter();
        for validation in machines.filter_map(|machine| machine.validation.as_ref()) {
            plans.extend(&validation.reference_set);
        }
    }
    plans
}

pub fn deliveries_of(records: &Records, plan: PlanId) -> Result<Vec<Delivery>> {
    let entries = records.entries_starting_with(DELIVERIES, &format!("{plan}/"));
    entries.map(|entry| Ok(entry?.1)).collect()
}

pub fn is_predicted(records: &Records, outlook: &Outlook, plan: PlanId) -> Result<bool> {
    for model in &outlook.models {
        if records.get(PREDICTIONS, (model.record.id, plan))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// One that was refused or dropped is a person's to deal with. Its alert names only the plan, which
/// would tell them nothing once that is erased.
fn is_open_correction(records: &Records, delivery: &Delivery) -> Result<bool> {
    if !delivery.is_correction {
        return Ok(false);
    }
    Ok(match delivery.state {
        DeliveryState::Pending => true,
        DeliveryState::Delivered => false,
        DeliveryState::Failed => open_alerts(records)?.iter().any(|alert| {
            alert.text.contains(&delivery.plan.short())
                && alert.text.contains(&delivery.destination)
        }),
    })
}
