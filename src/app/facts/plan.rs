//! A stored plan: its beams, its assessments, and whether it is still the current one.

use crate::app::base::{Refusal, Result, find_plan};
use crate::domain::plan::Plan;
use crate::formats::dicom::rtplan;
use crate::qa::verdict::Assessment;
use crate::store::format::{CURRENT, PlanRecord, Report};
use crate::store::{Records, search};

const MOST_REVISIONS: usize = 6;

/// Read from its stored bytes. None if it was declined.
pub fn stored_plan(records: &Records, record: &PlanRecord) -> Result<Option<Plan>> {
    let file = records.objects.get(record.object)?;
    Ok(rtplan::read_plan(&file).ok().map(|(_, plan)| plan))
}

pub fn assessment_in(records: &Records, report: &Report) -> Result<Assessment> {
    Ok(records.objects.get_json(report.assessment)?)
}

/// The assessments of the plan's latest revisions, oldest first.
pub fn assessed_revisions(records: &Records, record: &PlanRecord) -> Result<Vec<Assessment>> {
    let revisions = search::revisions(records, record.lineage)?;
    let mut assessments = Vec::new();
    for revision in &revisions[revisions.len().saturating_sub(MOST_REVISIONS)..] {
        if let Some(report) = revision.reports.last() {
            assessments.push(assessment_in(records, report)?);
        }
    }
    Ok(assessments)
}

/// An imported plan is superseded too, once another revision of it is reported.
pub fn is_superseded(records: &Records, record: &PlanRecord) -> Result<bool> {
    if record.superseded {
        return Ok(true);
    }
    let current = records.get(CURRENT, record.lineage)?;
    Ok(current.is_some_and(|current| current != record.id))
}

/// The plan whose id starts so, and its latest report. Refused unless that report may be sent.
pub fn current_plan(records: &Records, start: &str) -> Result<(PlanRecord, Report)> {
    let record = find_plan(records, start)?;
    let Some(report) = record.reports.last().cloned() else {
        return Err(Refusal::OnlyImported.into());
    };
    let later_revision = records
        .get(CURRENT, record.lineage)?
        .filter(|&current| current != record.id);
    match later_revision.or(record.replaced_by) {
        Some(later) => Err(Refusal::Superseded { by: later }.into()),
        None => Ok((record, report)),
    }
}
