//! Blanking erased patients' names in the free text of the records that stay: reasons, notes, files'
//! names and other systems' error messages. Who signed something is never blanked.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::names::{ERASED, Names};
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::store::change::Change;
use crate::store::error::Result;
use crate::store::format::background::{BACKGROUND_JOBS, BackgroundJob};
use crate::store::format::erasure::ERASED_PLANS;
use crate::store::format::logs::UNMATCHED_LOGS;
use crate::store::format::qa_records::DOSE_CHECKS;
use crate::store::format::{
    ALERTS, AUDIT, Alert, AuditEntry, DECISIONS, DELIVERIES, Key, MEASUREMENTS, MODELS, ORDERS,
    PLANS, SETTLED, SUMMARIES, Settled, Table, UNANNOUNCED, UNUSABLE_FILES, WAITING, WaitingResult,
};
use crate::store::writer::Store;

/// So that plans that arrive meanwhile do not wait for long.
const RECORDS_PER_CHANGE: usize = 200;

/// `pdfs` are taken from every result that has one of them.
pub(super) fn blank_all(store: &Store, names: &Names, pdfs: &BTreeSet<Digest>) -> Result<()> {
    let blank = |text: &mut String| names.blank(text);
    let detach = |pdf: &mut Option<Digest>| pdf.take_if(|pdf| pdfs.contains(pdf)).is_some();

    rewrite(store, PLANS, |plan| {
        let review = plan.review.as_mut();
        review.is_some_and(|review| blank(&mut review.signature.why))
    })?;
    rewrite(store, ORDERS, |order| blank(&mut order.signature.why))?;
    rewrite(store, DOSE_CHECKS, |check| {
        blank(&mut check.signature.why) | blank(&mut check.program)
    })?;
    rewrite(store, DELIVERIES, |delivery| blank(&mut delivery.detail))?;

    rewrite(store, MEASUREMENTS, |result| {
        let void = result.voided.as_mut();
        void.is_some_and(|void| blank(&mut void.signature.why)) | detach(&mut result.pdf)
    })?;
    rewrite(store, WAITING, |waiting| {
        blank_waiting(names, waiting) | detach(&mut waiting.row.pdf)
    })?;
    rewrite(store, SETTLED, |settled| match settled {
        Settled::Discarded(signature) => blank(&mut signature.why),
        Settled::Stored { .. } | Settled::Mended => false,
    })?;
    rewrite(store, UNUSABLE_FILES, |file| {
        blank(&mut file.path) | blank(&mut file.problem)
    })?;
    rewrite(store, UNMATCHED_LOGS, |log| {
        blank(&mut log.file) | blank_each(names, &mut log.reasons)
    })?;
    rewrite(store, BACKGROUND_JOBS, |job| blank_job(names, job))?;

    rewrite_and(
        store,
        DECISIONS,
        |decision| blank(&mut decision.signature.why),
        forget_summaries,
    )?;
    rewrite(store, ALERTS, |alert| blank_alert(names, alert))?;
    rewrite(store, UNANNOUNCED, |alert| blank_alert(names, alert))?;
    rewrite(store, AUDIT, |entry| blank_audit_entry(store, names, entry))
}

fn blank_each<'a>(names: &Names, texts: impl IntoIterator<Item = &'a mut String>) -> bool {
    let mut has_changed = false;
    for text in texts {
        has_changed |= names.blank(text);
    }
    has_changed
}

/// It is another patient's, so its id stays.
fn blank_waiting(names: &Names, waiting: &mut WaitingResult) -> bool {
    let row = &mut waiting.row;
    let mut texts = vec![&mut waiting.problem, &mut waiting.source];
    texts.extend([&mut row.plan_label, &mut row.beam]);
    texts.extend(row.problem.as_mut().map(|problem| &mut problem.message));
    texts.extend(row.unread.values_mut());
    texts.extend(&mut row.possible_labels);
    texts.extend(Arc::make_mut(&mut row.headings));
    let mut cells: Vec<String> = row.cells.iter().map(String::from).collect();
    texts.extend(
        cells
            .iter_mut()
            .filter(|cell| cell.trim() != row.patient_id),
    );
    let has_changed = blank_each(names, texts);
    row.cells = cells.iter().collect();
    has_changed
}

fn blank_job(names: &Names, job: &mut BackgroundJob) -> bool {
    let Some(end) = &mut job.end else {
        return false;
    };
    blank_each(names, &mut end.outcome.lines) | blank_each(names, &mut end.outcome.problems)
}

fn blank_alert(names: &Names, alert: &mut Alert) -> bool {
    let why = alert.acknowledged.as_mut().map(|it| &mut it.why);
    names.blank(&mut alert.text) | blank_each(names, why)
}

fn blank_audit_entry(store: &Store, names: &Names, entry: &mut AuditEntry) -> bool {
    if !entry.may_hold_free_text() || !names.blank(&mut entry.detail) {
        return false;
    }
    // What names the patient under their own plan is all about them.
    if let Some(id) = entry.subject_id()
        && let Ok(Some(_)) = store.get(ERASED_PLANS, PlanId(id))
    {
        entry.detail = ERASED.into();
    }
    true
}

/// They quote the reasons of decisions.
fn forget_summaries(change: &mut Change) -> Result<()> {
    for model in change.committed().all(MODELS)? {
        change.remove(SUMMARIES, model.id);
    }
    Ok(())
}

/// `edit` gives whether it has changed the record.
fn rewrite<K: Key, T: Serialize + DeserializeOwned>(
    store: &Store,
    table: Table<K, T>,
    edit: impl Fn(&mut T) -> bool,
) -> Result<()> {
    rewrite_and(store, table, edit, |_| Ok(()))
}

/// The table is read with no change open, and only the few records to edit are read again in one.
fn rewrite_and<K: Key, T: Serialize + DeserializeOwned>(
    store: &Store,
    table: Table<K, T>,
    edit: impl Fn(&mut T) -> bool,
    in_each_change: impl Fn(&mut Change) -> Result<()>,
) -> Result<()> {
    let mut keys = Vec::new();
    for entry in store.entries(table) {
        let (key, mut record) = entry?;
        if edit(&mut record) {
            keys.push(key);
        }
    }
    for keys in keys.chunks(RECORDS_PER_CHANGE) {
        let mut change = store.change();
        for key in keys {
            if let Some(mut record) = change.get(table, key)?
                && edit(&mut record)
            {
                change.put(table, key, &record)?;
            }
        }
        in_each_change(&mut change)?;
        change.commit()?;
    }
    Ok(())
}
