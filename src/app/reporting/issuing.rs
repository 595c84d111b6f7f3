//! Issuing a report in the place of the reports of earlier revisions and of a replanned plan.

use uuid::Uuid;

use super::addressing::Succession;
use crate::app::base::Result;
use crate::app::facts::{Outlook, assessment_in, doubt_in, plan_facts};
use crate::domain::digest::Digest;
use crate::domain::plan::{Identity, PlanId};
use crate::domain::time::Moment;
use crate::formats::dicom::object::derived_uid;
use crate::formats::report::Issue;
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::complexity::LowestRate;
use crate::qa::verdict::Assessment;
use crate::store::format::stock::DeviceResults;
use crate::store::format::{CURRENT, LABELS, Order, PLANS, PlanRecord, Report, Table};
use crate::store::{Change, Records};
use crate::system::settings::Settings;

/// The plan's current revision, which may be itself, and the plan of which it is a replan.
pub fn plans_replaced_by(
    change: &Change,
    record: &PlanRecord,
    identity: &Identity,
    may_be_a_replan: bool,
) -> Result<Vec<PlanRecord>> {
    let mut replaced = Vec::new();
    replaced.extend(plan_named_in(change, CURRENT, record.lineage)?);
    if may_be_a_replan
        && let Some(replanned) = replanned_by(change, record, identity)?
        && replaced.iter().all(|revision| revision.id != replanned.id)
    {
        replaced.push(replanned);
    }
    Ok(replaced)
}

fn plan_named_in(
    change: &Change,
    table: Table<Digest, PlanId>,
    key: Digest,
) -> Result<Option<PlanRecord>> {
    match change.get(table, key)? {
        Some(id) => Ok(change.get(PLANS, id)?),
        None => Ok(None),
    }
}

/// The current plan with this patient and label.
fn replanned_by(
    change: &Change,
    record: &PlanRecord,
    identity: &Identity,
) -> Result<Option<PlanRecord>> {
    let Some(key) = record.label_key() else {
        return Ok(None);
    };
    let Some(earlier) = plan_named_in(change, LABELS, key)? else {
        return Ok(None);
    };
    let was_relabelled = earlier.label_key() != Some(key);
    if earlier.superseded
        || was_relabelled
        || has_other_issuer(change.committed(), &earlier, identity)
    {
        return Ok(None);
    }
    Ok(Some(earlier))
}

/// Two hospitals can give one id to two patients. An issuer that is not stated could be either.
fn has_other_issuer(records: &Records, earlier: &PlanRecord, identity: &Identity) -> bool {
    let new = &identity.issuer_of_patient_id;
    if new.is_empty() {
        return false;
    }
    let Some(report) = earlier.reports.last() else {
        return false;
    };
    let Ok(assessment) = assessment_in(records, report) else {
        return false;
    };
    let old = &assessment.identity.issuer_of_patient_id;
    !old.is_empty() && old != new
}

/// Stores the assessment, and queues its report in the place of the replaced plans' reports.
pub fn issue_report(
    change: &mut Change,
    settings: &Settings,
    assessment: &Assessment,
    record: &PlanRecord,
    replaced: &[PlanRecord],
    now: Moment,
) -> Result<Report> {
    let records = change.committed();
    // A report's face names its first predecessor, which should be one that is still current.
    let mut replaced: Vec<&PlanRecord> = replaced.iter().collect();
    replaced.sort_by_key(|plan| plan.superseded);
    let mut succession = Succession::default();
    for plan in replaced {
        if let Some(previous) = plan.reports.last() {
            succession.supersede(change, settings, plan.id, previous, now)?;
        }
    }

    let study_instance_uid = match assessment.identity.study_instance_uid.as_str() {
        "" => derived_uid(
            records.installation.device,
            &format!("study {}", record.lineage),
        ),
        stated => stated.into(),
    };
    let report = Report {
        issue: Issue {
            uuid: Uuid::new_v4(),
            at: now,
            study_instance_uid,
        },
        predecessors: succession.predecessors.clone(),
        verdict: assessment.verdict,
        assessment: records.objects.put_json(assessment)?,
        object: record.object,
    };
    succession.queue_new_report(change, settings, assessment, &report, now)?;
    Ok(report)
}

/// Makes the plan the current one of its lineage, and marks those that it replaces.
pub fn make_current(
    change: &mut Change,
    record: &PlanRecord,
    replaced: Vec<PlanRecord>,
    takes_the_label: bool,
) -> Result<()> {
    change.put(CURRENT, record.lineage, &record.id)?;
    if let Some(key) = record.label_key()
        && (takes_the_label || change.get(LABELS, key)?.is_none())
    {
        change.put(LABELS, key, &record.id)?;
    }
    for mut plan in replaced {
        if plan.id != record.id {
            plan.superseded = true;
            plan.replaced_by = Some(record.id);
            plan.awaits_measurement = false;
            change.put_plan(&plan)?;
        }
    }
    Ok(())
}

/// Brings the record up to date with its results and its order, and stores it. The worklist's views
/// are indexed from it.
pub fn refresh_and_put_plan(
    change: &mut Change,
    outlook: &Outlook,
    record: &mut PlanRecord,
    order: Option<&Order>,
) -> Result<()> {
    let attempts = outlook.attempts(change.committed(), record)?;
    let doubted = doubt_in(change, outlook, record)?;
    let facts = plan_facts(outlook, record, &attempts, order, doubted);
    record.measured = facts.is_measured();
    record.lowest_rates = LowestRate::of(&attempts);
    record.results_by_device = DeviceResults::of(&attempts);
    record.awaits_measurement = facts.awaits_measurement();
    record.has_failed = facts.state() == PlanState::Failed;
    record.awaits_review = facts.state() == PlanState::ToReview;
    Ok(change.put_plan(record)?)
}
