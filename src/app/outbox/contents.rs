//! What a delivery carries: a report, or a QA record.

use crate::app::base::{Result, plan_record};
use crate::app::facts::{assessment_in, report_of};
use crate::app::qa_records::{document_of_issue, issued_records, signed_report};
use crate::domain::digest::Digest;
use crate::formats::report::record::RecordDocument;
use crate::formats::report::{Document, Issue};
use crate::qa::verdict::Assessment;
use crate::store::format::Delivery;
use crate::store::format::deliveries::DocumentKind;
use crate::store::{Records, StoreError};

pub(super) struct Contents {
    pub subject: Subject,
    /// The report's, or the record's cover.
    pub document: Document,
    pub issue: Issue,
    /// What it supersedes.
    pub predecessors: Vec<Issue>,
    /// The plan's bytes that were assessed.
    pub plan_file: Digest,
}

pub(super) enum Subject {
    Report(Box<Assessment>),
    Record(Box<RecordDocument>),
}

impl Contents {
    pub fn of(records: &Records, delivery: &Delivery) -> Result<Self> {
        match delivery.kind {
            DocumentKind::Report => Self::of_report(records, delivery),
            DocumentKind::Record => Self::of_record(records, delivery),
        }
    }

    fn of_report(records: &Records, delivery: &Delivery) -> Result<Self> {
        let report = report_of(records, delivery)?;
        let assessment = assessment_in(records, &report)?;
        Ok(Self {
            document: Document::new(&assessment, report.predecessors.first()),
            subject: Subject::Report(Box::new(assessment)),
            issue: report.issue,
            predecessors: report.predecessors,
            plan_file: report.object,
        })
    }

    fn of_record(records: &Records, delivery: &Delivery) -> Result<Self> {
        let missing = || StoreError::Damaged("a delivery has no QA record".into());
        let plan = plan_record(records, delivery.plan)?;
        let mut issues = issued_records(records, plan.id)?.into_iter();
        let issued = issues
            .find(|issued| issued.issue.uuid == delivery.report)
            .ok_or_else(missing)?;
        let record = document_of_issue(records, &plan, &issued)?;
        Ok(Self {
            document: record.cover().ok_or_else(missing)?,
            subject: Subject::Record(Box::new(record)),
            plan_file: signed_report(&plan, issued.signed)?.object,
            issue: issued.issue,
            predecessors: issued.predecessors,
        })
    }

    pub fn is_notice(&self) -> bool {
        matches!(&self.subject, Subject::Record(record) if record.is_notice)
    }
}
