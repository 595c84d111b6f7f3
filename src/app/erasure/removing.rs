//! The one change that takes a patient's own records out, and keeps the nameless facts.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;

use super::holdings::Holdings;
use crate::app::base::{App, Result, failed};
use crate::app::facts::{Outlook, latest_order};
use crate::app::{erased, logs, models, results};
use crate::domain::digest::Digest;
use crate::qa::clearance::{Signature, results::bad_results};
use crate::store::format::background::JOB_INPUTS;
use crate::store::format::erasure::{DueErasure, ERASED_PLANS, ERASURES_DUE, ErasedPlan};
use crate::store::format::logs::UNMATCHED_LOGS;
use crate::store::format::{FETCHED, JOBS, PlanRecord, Settled};
use crate::store::{Change, RUN, Records, erasure};

/// The caller holds `Store::without_new_files`, so that no plan is being assessed or imported.
pub fn remove(
    change: &mut Change,
    outlook: &Outlook,
    holdings: &Holdings,
    signature: &Signature,
) -> Result<()> {
    let records = change.committed();
    let now = signature.at;
    let mut due = DueErasure {
        ids: BTreeSet::from([holdings.id.clone()]),
        names: holdings.names.clone(),
        pdfs: BTreeSet::new(),
    };

    for plan in &holdings.plans {
        let results = records.results_of(plan.id)?;
        due.pdfs
            .extend(results.iter().filter_map(|result| result.pdf));
        keep_nameless_facts(change, outlook, holdings, plan)?;
        erasure::remove_plan(change, plan)?;
    }
    for place in &holdings.queued {
        change.remove(JOBS, place);
    }
    for place in &holdings.fetched {
        change.remove(FETCHED, place);
    }
    for waiting in &holdings.waiting_results {
        due.pdfs.extend(waiting.row.pdf);
        let why = erasure::ERASED.into();
        let discarded = Settled::Discarded(Signature {
            why,
            ..signature.clone()
        });
        results::settle_waiting(change, waiting, discarded)?;
    }
    for waiting in &holdings.waiting_logs {
        logs::stop_waiting(change, waiting.log)?;
    }
    for (place, _) in &holdings.listed_logs {
        change.remove(UNMATCHED_LOGS, place);
    }

    if speaks_against_a_plan(records, outlook, holdings)? {
        let kin = holdings.plans.iter().flat_map(PlanRecord::kin);
        let patient = PlanRecord::key_of_patient(&holdings.id);
        erased::leave_order(change, kin.chain(patient), now)?;
    }
    erased::remember(change, &holdings.id, &holdings.plans, now)?;
    change.push(ERASURES_DUE, &due)?;
    Ok(())
}

fn keep_nameless_facts(
    change: &mut Change,
    outlook: &Outlook,
    holdings: &Holdings,
    plan: &PlanRecord,
) -> Result<()> {
    let records = change.committed();
    let models = Vec::from_iter(outlook.models.iter().map(|model| model.record.id));
    // It was erased once before, and has been sent anew.
    let earlier = change.get(ERASED_PLANS, plan.id)?;
    let mut history = earlier.and_then(|earlier| earlier.history);
    if !models.is_empty() {
        // Their plans stay together in a split, under a key that does not follow from their id.
        let patient = Digest::of_parts(holdings.plans.iter().map(|plan| plan.id.to_string()));
        if let Some(numbers) = models::nameless_history(records, outlook, plan, patient)? {
            history = Some(records.objects.put_json(&numbers)?);
        }
    }
    let is_reported = !plan.reports.is_empty();
    let erased = ErasedPlan {
        machine: plan.name_in_plan(),
        received_on: is_reported.then(|| plan.received_at.date_naive()),
        has_failed: plan.has_failed,
        selection: plan.selection,
        models,
        history,
    };
    Ok(change.put(ERASED_PLANS, plan.id, &erased)?)
}

/// A deviating log of a stored plan is left out, since its mark stays as it is.
fn speaks_against_a_plan(
    records: &Records,
    outlook: &Outlook,
    holdings: &Holdings,
) -> Result<bool> {
    for plan in &holdings.plans {
        let attempts = outlook.attempts(records, plan)?;
        let highest_limit = outlook.highest_limit(&plan.name_in_plan());
        if !bad_results(&attempts, highest_limit).is_empty()
            || latest_order(records, plan)?.is_some()
        {
            return Ok(true);
        }
    }
    let criteria = &outlook.clinic().criteria;
    let mut results = holdings.waiting_results.iter();
    Ok(results.any(|waiting| waiting.row.might_fail(criteria))
        || holdings.waiting_logs.iter().any(|log| !log.is_uneventful))
}

/// No job with an input is open, so all that is there was left by a kill.
pub fn remove_job_inputs(app: &App) -> Result<()> {
    let folder = app.settings().data_dir.join(RUN).join(JOB_INPUTS);
    match fs::remove_dir_all(&folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(failed(format!(
            "cannot remove {}: {error}",
            folder.display()
        ))),
        _ => Ok(()),
    }
}
