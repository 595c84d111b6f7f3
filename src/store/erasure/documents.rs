//! Blanking erased patients' names in the stored documents that stay: other plans' assessments and QA
//! records, and the models' checks. They quote the reasons that people gave.
//!
//! A file never changes, so each gets a blanked copy, and its record then names that. What was
//! rendered from it is forgotten, and is rendered anew if it has to be sent again.

use serde_json::Value;

use super::names::Names;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::qa::clearance::{Act, Page};
use crate::store::change::Change;
use crate::store::error::{Result, StoreError};
use crate::store::format::qa_records::QA_RECORDS;
use crate::store::format::{AUDIT, DECISIONS, DELIVERIES, PLANS, SUMMARIES};
use crate::store::records::Records;
use crate::store::writer::Store;

/// The fields of the documents' JSON that hold what a person has typed.
const TYPED: [&str; 6] = [
    "why",
    "ordered",
    "holds",
    "recorded",
    "background",
    "program",
];
/// The field of a verdict's reason, which may quote one of those.
const QUOTING: &str = "text";

/// A text as it was, and as it is blanked.
struct Blanked {
    before: String,
    after: String,
}

pub(super) fn blank_all(store: &Store, names: &Names) -> Result<()> {
    // Every reason that a document quotes is in the audit log too, which is far quicker to read.
    if !is_in_the_audit_log(store, names)? {
        return Ok(());
    }
    for entry in store.entries(PLANS) {
        let (id, plan) = entry?;
        let mut documents = Vec::from_iter(plan.reports.iter().map(|report| report.assessment));
        let issued = store.get(QA_RECORDS, id)?.unwrap_or_default();
        documents.extend(issued.issues.iter().map(|issued| issued.content));
        for document in documents {
            if blanked_json(store, names, document)?.is_some() {
                blank_plan(store.change(), names, id)?;
                break;
            }
        }
    }
    blank_pages(store.change(), names)
}

fn is_in_the_audit_log(records: &Records, names: &Names) -> Result<bool> {
    for entry in records.entries(AUDIT) {
        let (_, entry) = entry?;
        if entry.may_hold_free_text() && names.are_in(&entry.detail) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn blank_plan(mut change: Change, names: &Names, id: PlanId) -> Result<()> {
    let records = change.committed();
    let Some(mut plan) = change.get(PLANS, id)? else {
        return Ok(());
    };
    for report in &mut plan.reports {
        if let Some((json, _)) = blanked_json(records, names, report.assessment)? {
            report.assessment = records.objects.put_json(&json)?;
        }
    }
    change.put(PLANS, id, &plan)?;
    if let Some(mut issued) = change.get(QA_RECORDS, id)? {
        for issue in &mut issued.issues {
            if let Some((json, _)) = blanked_json(records, names, issue.content)? {
                issue.content = records.objects.put_json(&json)?;
            }
        }
        change.put(QA_RECORDS, id, &issued)?;
    }
    // A QA record shows its report's reasons, so all of the plan's renderings go.
    for entry in records.entries_starting_with(DELIVERIES, &format!("{id}/")) {
        let (key, mut delivery) = entry?;
        if delivery.object.take().is_some() {
            // It may have arrived, which a correction has to know.
            delivery.attempts = delivery.attempts.max(1);
            change.put(DELIVERIES, key, &delivery)?;
        }
    }
    change.commit()
}

fn blank_pages(mut change: Change, names: &Names) -> Result<()> {
    let records = change.committed();
    for entry in records.entries(DECISIONS) {
        let (key, mut decision) = entry?;
        let page = match &mut decision.act {
            Act::Commissioned { approval, .. } => Some(&mut approval.page),
            Act::Checked(check) => check.page.as_mut(),
            _ => None,
        };
        if let Some(page) = page
            && blank_page(records, names, page)?
        {
            change.put(DECISIONS, key, &decision)?;
            if let Some(model) = decision.model {
                change.remove(SUMMARIES, model);
            }
        }
    }
    change.commit()
}

fn blank_page(records: &Records, names: &Names, page: &mut Page) -> Result<bool> {
    let Some((json, texts)) = blanked_json(records, names, page.evidence)? else {
        return Ok(false);
    };
    page.evidence = records.objects.put_json(&json)?;
    if let Some(html) = unless_damaged(records.objects.get(page.report))? {
        let mut html = String::from_utf8_lossy(&html).into_owned();
        let escaped = |text: &str| maud::html! { (text) }.into_string();
        for text in texts {
            html = html.replace(&escaped(&text.before), &escaped(&text.after));
        }
        page.report = records.objects.put(html.as_bytes())?;
    }
    Ok(true)
}

/// None if there is nothing to blank. The texts come longest first, since one may hold another.
fn blanked_json(
    records: &Records,
    names: &Names,
    document: Digest,
) -> Result<Option<(Value, Vec<Blanked>)>> {
    let Some(mut json) = unless_damaged(records.objects.get_json(document))? else {
        return Ok(None);
    };
    let mut texts = Vec::new();
    each_text(&mut json, "", &mut |field, text| {
        if TYPED.contains(&field) && names.are_in(text) {
            let before = text.clone();
            names.blank(text);
            let after = text.clone();
            texts.push(Blanked { before, after });
        }
    });
    if texts.is_empty() {
        return Ok(None);
    }
    texts.sort_by_key(|text| std::cmp::Reverse(text.before.len()));
    each_text(&mut json, "", &mut |field, quoting| {
        for text in texts.iter().filter(|_| field == QUOTING) {
            *quoting = quoting.replace(&text.before, &text.after);
        }
    });
    Ok(Some((json, texts)))
}

/// With the name of the field that it is, or is listed in.
fn each_text(json: &mut Value, field: &str, visit: &mut impl FnMut(&str, &mut String)) {
    match json {
        Value::String(text) => visit(field, text),
        Value::Array(items) => {
            for item in items {
                each_text(item, field, visit);
            }
        }
        Value::Object(fields) => {
            for (field, value) in fields {
                each_text(value, field, visit);
            }
        }
        _ => {}
    }
}

/// `verify` names a damaged file. It must not keep an erasure from finishing.
fn unless_damaged<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(StoreError::Damaged(_)) => Ok(None),
        read => read.map(Some),
    }
}
