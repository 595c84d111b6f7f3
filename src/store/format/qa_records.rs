//! Plans' QA records, and their independent dose calculations.

use serde::{Deserialize, Serialize};

use super::declaring::{NamedObject, tables};
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::formats::report::Issue;
use crate::learn::model::ModelId;
use crate::qa::record::{DoseCheck, Outdating, Seen};

tables! {
    DOSE_CHECKS: (PlanId, Place) => DoseCheck = "dose_checks";
    QA_RECORDS: PlanId => IssuedRecords = "qa_records" naming objects_of_records;
    /// The plans that have changed since they were signed off, and whose records may be outdated.
    RECORDS_DUE: PlanId => PlanId = "records_due";
    /// A hash of the model's suspensions, as they were when the records of the plans that it has
    /// cleared were last looked at.
    DOUBTS_FOLLOWED: ModelId => Digest = "doubts_followed";
}

/// A plan's, oldest first. They are only ever added to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct IssuedRecords {
    pub issues: Vec<IssuedRecord>,
}

/// A signed record, or the notice that the one before it is outdated.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IssuedRecord {
    pub issue: Issue,
    /// The plan's earlier records and notices, newest first.
    pub predecessors: Vec<Issue>,
    /// The object that holds the signed `QaRecord`.
    pub content: Digest,
    /// The report that was signed off, and the sign-off's place.
    pub signed: Seen,
    /// Set if this is a notice.
    pub outdating: Option<Outdating>,
}

impl IssuedRecord {
    pub fn is_notice(&self) -> bool {
        self.outdating.is_some()
    }
}

fn objects_of_records(records: &IssuedRecords) -> Vec<NamedObject> {
    let named = |issued: &IssuedRecord| NamedObject {
        object: issued.content,
        what: format!("the QA record {}", issued.issue.uuid),
    };
    records.issues.iter().map(named).collect()
}
