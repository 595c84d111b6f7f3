//! One plan in full, and what the node would answer for a file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::summary::{PlanSummary, record_to_be};
use crate::app::base::{App, Blob, IfNoStore, Noun, Op, Refusal, Result, audit_of, only_one};
use crate::app::facts::{Outlook, assessment_in};
use crate::app::reporting::Assessor;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::dicom::rtplan;
use crate::formats::report::Document;
use crate::qa::verdict::{self, Assessment};
use crate::store::Records;
use crate::store::format::{AuditEntry, JOBS, MeasurementRecord, PLANS, PlanRecord, Report};

#[derive(Default, Serialize, Deserialize)]
pub struct ShowPlan {
    pub id: String,
    /// An earlier report of this revision, counted from 1.
    pub report: Option<usize>,
    pub recompute: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PlanDetails {
    pub summary: PlanSummary,
    pub record: PlanRecord,
    /// The one shown.
    pub report: Option<Report>,
    pub assessment: Option<Assessment>,
    pub stored_file: PathBuf,
    pub measurements: Vec<MeasurementRecord>,
    /// What had been done to the plan's models by then, and what has been done to the plan.
    pub audit: Vec<AuditEntry>,
    /// Whether the stored bytes, under the settings and models of the time, give the same
    /// assessment again.
    pub reproduced: Option<bool>,
}

impl PlanDetails {
    /// As it was issued, and marked if a later report has replaced it.
    pub fn document(&self) -> Option<Document> {
        let report = self.report.as_ref()?;
        let mut document = Document::new(self.assessment.as_ref()?, report.predecessors.first());
        if self.summary.superseded {
            document.mark_superseded();
        }
        Some(document)
    }
}

impl Op for ShowPlan {
    type Reply = PlanDetails;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let records = &app.store;
        let record = find_stored_or_queued(records, &self.id)?;
        let report = match self.report {
            Some(number) => Some(numbered_report(&record, number)?),
            None => record.reports.last().cloned(),
        };
        let mut object = record.object;
        let mut assessment = None;
        if let Some(report) = &report {
            object = report.object;
            assessment = Some(assessment_in(records, report)?);
        }

        let mut summary = PlanSummary::of(records, &Outlook::of(app)?, &record, report.as_ref())?;
        if self
            .report
            .is_some_and(|number| number < record.reports.len())
        {
            summary.superseded = true;
        }
        let reproduced = match &assessment {
            Some(stored) if self.recompute => Some(is_reproduced(app, stored, object)?),
            _ => None,
        };
        Ok(PlanDetails {
            summary,
            stored_file: records.objects.path(object),
            measurements: records.results_of(record.id)?,
            audit: audit_trail(records, &record, assessment.as_ref())?,
            reproduced,
            report,
            assessment,
            record,
        })
    }
}

fn find_stored_or_queued(records: &Records, start: &str) -> Result<PlanRecord> {
    let in_lower_case = start.to_lowercase();
    // The queue is read first, so that a plan that leaves it meanwhile is found as stored.
    let jobs = records.all(JOBS)?;
    let mut found = Vec::new();
    for entry in records.entries_starting_with(PLANS, &in_lower_case).take(2) {
        found.push(entry?.1);
    }
    if found.is_empty() {
        found = jobs.iter().map(|job| record_to_be(records, job)).collect();
        found.retain(|record| record.id.to_string().starts_with(&in_lower_case));
        found.dedup_by_key(|record| record.id);
    }
    only_one(found, Noun::Plan, start)
}

fn numbered_report(record: &PlanRecord, number: usize) -> Result<Report> {
    let reports = record.reports.len();
    if !(1..=reports).contains(&number) {
        return Err(Refusal::NoSuchReport { reports }.into());
    }
    Ok(record.reports[number - 1].clone())
}

fn is_reproduced(app: &App, stored: &Assessment, object: Digest) -> Result<bool> {
    let reading = rtplan::read(&app.store.objects.get(object)?);
    let models = app.loaded_models.for_basis(&app.store, &stored.basis);
    let again = verdict::assess(&reading, stored.basis.clone(), &models, stored.assessed_at);
    Ok(stored.is_reproduced_by(again))
}

fn audit_trail(
    records: &Records,
    record: &PlanRecord,
    assessment: Option<&Assessment>,
) -> Result<Vec<AuditEntry>> {
    let Some(assessment) = assessment else {
        return audit_of(records, [record.id.0]);
    };
    let models = assessment.models.iter().map(|opinion| opinion.model.0);
    let mut entries = audit_of(records, models.chain([record.id.0]))?;
    let plan = record.id.to_string();
    entries.retain(|entry| entry.subject == plan || entry.at <= assessment.assessed_at);
    Ok(entries)
}

/// What the node would answer for this file. It stores and sends nothing.
#[derive(Serialize, Deserialize)]
pub struct AssessFile(pub Blob);

impl Op for AssessFile {
    type Reply = Assessment;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let Self(Blob(file)) = self;
        let reading = rtplan::read(&file);
        let never_committed = app.store.change();
        Assessor::new(app, now)?.preview(&never_committed, &reading)
    }
}

/// A stored plan, report or model, byte for byte.
#[derive(Serialize, Deserialize)]
pub struct FetchObject(pub Digest);

impl Op for FetchObject {
    type Reply = Blob;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        Ok(Blob(app.store.objects.get(self.0)?))
    }
}
