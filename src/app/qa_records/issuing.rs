//! Freezing a signed record, and issuing the notice that one is outdated.

use uuid::Uuid;

use super::addressing::queue_record;
use super::gathering::PlanHistory;
use crate::app::base::{App, OpError, Result, audit, by_node};
use crate::app::facts::Outlook;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::report::Issue;
use crate::qa::record::{Outdating, QaRecord, Seen};
use crate::store::format::qa_records::{IssuedRecord, IssuedRecords, QA_RECORDS, RECORDS_DUE};
use crate::store::format::{PLANS, PlanRecord, Report};
use crate::store::{Change, Records, StoreError};
use crate::system::settings::Settings;

/// The plan's signed records and notices, oldest first.
pub fn issued_records(records: &Records, plan: PlanId) -> Result<Vec<IssuedRecord>> {
    Ok(records.get(QA_RECORDS, plan)?.unwrap_or_default().issues)
}

/// Whether the plan has a signed record that nothing has outdated.
pub fn has_standing_record(
    records: &Records,
    outlook: &Outlook,
    plan: &PlanRecord,
) -> Result<bool> {
    match issued_records(records, plan.id)?.pop() {
        Some(last) if !last.is_notice() => {
            let latest = PlanHistory::of(records, outlook, plan)?.latest()?;
            Ok(latest.since(last.signed).is_none())
        }
        _ => Ok(false),
    }
}

/// The report that a sign-off was given on.
pub fn signed_report(plan: &PlanRecord, signed: Seen) -> Result<&Report> {
    let index = signed.report.checked_sub(1);
    match index.and_then(|index| plan.reports.get(index)) {
        Some(report) => Ok(report),
        None => Err(StoreError::Damaged("a QA record has no report".into()).into()),
    }
}

/// Stores the signed record, and queues it in the place of any earlier one.
pub(super) fn freeze(
    change: &mut Change,
    settings: &Settings,
    plan: &PlanRecord,
    record: &QaRecord,
    signed: Seen,
) -> Result<()> {
    let statement = Statement {
        content: change.committed().objects.put_json(record)?,
        signed,
        outdating: None,
    };
    issue(change, settings, plan, statement, record.as_of)
}

/// Looks again at the records of all plans that have changed since they were signed off.
pub fn note_outdated_records(app: &App, now: Moment) -> Result<()> {
    for plan in app.store.all(RECORDS_DUE)? {
        match note_if_outdated(app, plan, now) {
            // One plan's damaged records must not hold up every destination. It stays due.
            Err(OpError::Store(StoreError::Damaged(_))) => {}
            outcome => outcome?,
        }
    }
    Ok(())
}

/// If a later fact has outdated the plan's signed record, the record leaves every queue, and a
/// notice goes wherever it has arrived.
pub fn note_if_outdated(app: &App, plan: PlanId, now: Moment) -> Result<()> {
    let mut change = app.store.change();
    if change.get(RECORDS_DUE, plan)?.is_some() {
        change.remove(RECORDS_DUE, plan);
    }
    if let Some(record) = change.get(PLANS, plan)?
        && let Some(standing) = issued_records(&app.store, plan)?.pop()
        && !standing.is_notice()
    {
        let outlook = Outlook::of(app)?;
        let latest = PlanHistory::of(&app.store, &outlook, &record)?.latest()?;
        if let Some(cause) = latest.since(standing.signed) {
            let notice = Statement {
                content: standing.content,
                signed: standing.signed,
                outdating: Some(cause),
            };
            issue(&mut change, &outlook.settings, &record, notice, now)?;
            let action = "marked a QA record outdated";
            audit(&mut change, &by_node("", now), action, plan, cause)?;
        }
    }
    app.commit(change)
}

/// What an issue says, as in [`IssuedRecord`].
struct Statement {
    content: Digest,
    signed: Seen,
    outdating: Option<Outdating>,
}

fn issue(
    change: &mut Change,
    settings: &Settings,
    plan: &PlanRecord,
    statement: Statement,
    now: Moment,
) -> Result<()> {
    let mut issued = issued_records(change.committed(), plan.id)?;
    let report = signed_report(plan, statement.signed)?;
    let new = IssuedRecord {
        issue: Issue {
            uuid: Uuid::new_v4(),
            at: now,
            study_instance_uid: report.issue.study_instance_uid.clone(),
        },
        predecessors: issued.iter().rev().map(|old| old.issue.clone()).collect(),
        content: statement.content,
        signed: statement.signed,
        outdating: statement.outdating,
    };
    queue_record(change, settings, plan, &issued, &new)?;
    issued.push(new);
    Ok(change.put(QA_RECORDS, plan.id, &IssuedRecords { issues: issued })?)
}
