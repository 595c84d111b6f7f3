//! What a QA record holds. It is stored as it was signed, and names its plan only by id.

use serde::{Deserialize, Serialize};

use super::dose_check::DoseCheck;
use super::finding::Finding;
use crate::domain::gamma::{ActionLimit, Measurement, ToleranceLimit};
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::domain::treatment_site::TreatmentSite;
use crate::qa::clearance::{Attempt, Signature, Void};
use crate::qa::logs::PlanDeliveries;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct QaRecord {
    pub plan: PlanId,
    /// The report whose prediction it gives, counted from 1. None for an imported plan.
    pub report: Option<usize>,
    /// When a report last said "low risk", if a later one has taken that back.
    pub cleared_earlier: Option<Moment>,
    pub treatment_site: Option<TreatmentSite>,
    pub particulars: Particulars,
    pub finding: Finding,
    /// In the order of entry, with those that were voided.
    pub results: Vec<RecordedResult>,
    /// The beams that lack a result which can be judged, and which follows any order.
    pub unmeasured_beams: Vec<i32>,
    /// The latest order to measure the plan.
    pub order: Option<Signature>,
    /// The model that cleared the plan has been suspended since.
    pub is_in_doubt: bool,
    /// Another revision, or a plan that shares a beam with it, has a result that speaks against it.
    pub has_related_failure: bool,
    /// Oldest first. The last one counts.
    pub dose_checks: Vec<DoseCheck>,
    pub logs: PlanDeliveries,
    pub sign_off: Option<Signature>,
    /// When these facts were gathered.
    pub as_of: Moment,
}

impl QaRecord {
    /// Whether it says more than the plan's report does.
    pub fn has_more_than_the_report(&self) -> bool {
        self.sign_off.is_some() || !self.results.is_empty() || !self.dose_checks.is_empty()
    }
}

/// What the plan's file says of the treatment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Particulars {
    /// One for each fraction group.
    pub prescriptions: Vec<Prescription>,
    pub beams: Vec<BeamLine>,
    pub approval_status: Option<ApprovalStatus>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Prescription {
    pub dose_per_fraction_gy: Option<f64>,
    pub fractions: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BeamLine {
    pub number: i32,
    pub name: String,
    pub technique: String,
    /// Such as `6 MV FFF`.
    pub energy: String,
    pub mu: f64,
}

/// The plan's own, from the planning system. It says nothing about QA.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalStatus {
    Approved,
    Unapproved,
    Rejected,
}

/// A measured rate, with the limits that judged it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedResult {
    #[serde(flatten)]
    pub measurement: Measurement,
    pub action_limit: Option<ActionLimit>,
    pub tolerance_limit: Option<ToleranceLimit>,
    pub rating: Rating,
    pub void: Option<Void>,
}

/// Where a result lies against TG-218's two limits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rating {
    WithinLimits,
    UnderTolerance,
    Fails,
    /// Its criterion has no action limit.
    Unjudged,
    /// It was voided, and does not count.
    Void,
}

impl RecordedResult {
    pub fn of(attempt: &Attempt, tolerance_limit: Option<ToleranceLimit>) -> Self {
        let gpr = attempt.measurement.gpr;
        let rating = if !attempt.counts() {
            Rating::Void
        } else if attempt.fails_action_limit() {
            Rating::Fails
        } else if attempt.limits.action.is_none() {
            Rating::Unjudged
        } else if tolerance_limit.is_some_and(|limit| limit.is_missed_by(gpr)) {
            Rating::UnderTolerance
        } else {
            Rating::WithinLimits
        };
        Self {
            measurement: attempt.measurement.clone(),
            action_limit: attempt.limits.action,
            tolerance_limit,
            rating,
            void: attempt.void.clone(),
        }
    }
}
