//! Removing all the records of one plan.

use crate::store::change::Change;
use crate::store::error::Result;
use crate::store::format::complexity::PEERS;
use crate::store::format::logs::LOGGED_BEAMS;
use crate::store::format::qa_records::{DOSE_CHECKS, QA_RECORDS, RECORDS_DUE};
use crate::store::format::{
    CURRENT, DELIVERIES, FAILED, LABELS, MEASURED_KIN, MODELS, ORDERS, OUTBOX, PLANS, PREDICTIONS,
    PlanRecord, TERMS,
};

use super::names::ERASED;

/// A model's standing rests on its predictions, its clearances and the results of those plans. They
/// name nobody, and stay. So does the plan's draw, so that erasing is no way out of the sample.
pub fn remove_plan(change: &mut Change, plan: &PlanRecord) -> Result<()> {
    let records = change.committed();
    change.remove(PLANS, plan.id);
    change.recount(Some(plan), None)?;
    for key in plan.index_keys() {
        change.remove(TERMS, key);
    }
    if let Some((key, _)) = plan.peer_entry() {
        change.remove(PEERS, key);
    }
    change.remove(CURRENT, plan.lineage);
    for key in plan.kin_and_replans() {
        change.remove(LABELS, key);
        change.remove(ORDERS, key);
    }
    for key in plan.kin().chain(plan.patient_key()) {
        change.remove(MEASURED_KIN, (key, plan.id));
    }

    for entry in records.entries_starting_with(DELIVERIES, &format!("{}/", plan.id)) {
        let (key, delivery) = entry?;
        change.remove(OUTBOX, &delivery.outbox_key);
        change.remove(FAILED, &key);
        change.remove(DELIVERIES, key);
    }
    change.remove(QA_RECORDS, plan.id);
    change.remove(RECORDS_DUE, plan.id);
    for entry in records.entries_under(DOSE_CHECKS, &plan.id) {
        change.remove(DOSE_CHECKS, entry?.0);
    }
    for entry in records.entries_under(LOGGED_BEAMS, &plan.id) {
        change.remove(LOGGED_BEAMS, entry?.0);
    }
    remove_or_strip_results(change, plan)
}

fn remove_or_strip_results(change: &mut Change, plan: &PlanRecord) -> Result<()> {
    let records = change.committed();
    let mut is_predicted = false;
    for model in records.all(MODELS)? {
        is_predicted |= records.get(PREDICTIONS, (model.id, plan.id))?.is_some();
    }
    for mut result in records.results_of(plan.id)? {
        if !is_predicted {
            change.remove_result(&result);
            continue;
        }
        result.pdf = None;
        if let Some(void) = &mut result.voided {
            void.signature.why = ERASED.into();
        }
        change.put_result(&result)?;
    }
    Ok(())
}
