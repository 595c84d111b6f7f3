//! The tables and their records. This folder is the stored format: a change here needs a migration.

mod alerts;
mod deliveries;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Table;
use crate::{
    assess::Verdict,
    digest::Digest,
    gamma::{Measurement, MeasurementId},
    model::{Level, ModelId, ModelState, Scope},
    monitor::{Frozen, Selection},
    plan::PlanId,
    report::Issue,
    time::Moment,
};

pub use alerts::*;
pub use deliveries::*;

/// By arrival.
pub const JOBS: Table<Job> = Table::new("jobs");
/// By plan id.
pub const PLANS: Table<PlanRecord> = Table::new("plans");
/// By lineage: the revision that was last reported.
pub const CURRENT: Table<PlanId> = Table::new("current");
/// By plan id and measurement id.
pub const MEASUREMENTS: Table<MeasurementRecord> = Table::new("measurements");
/// By [`PlanRecord::kin`] and plan id: the plans that have ever had a result.
pub const MEASURED_KIN: Table<PlanId> = Table::new("measured_kin");
/// By [`PlanRecord::kin`]: the latest order to measure. Nothing lifts one.
pub const ORDERS: Table<Signature> = Table::new("orders");
/// By arrival: the plans with a new result or order whose consequences have yet to be drawn.
pub const UNFOLLOWED: Table<PlanId> = Table::new("unfollowed");
/// By model id.
pub const MODELS: Table<ModelRecord> = Table::new("models");
/// By model id and plan id.
pub const FROZEN: Table<Frozen> = Table::new("frozen");
/// By model id and plan id: when the model last cleared the plan.
pub const CLEARED: Table<Moment> = Table::new("cleared");
/// By arrival. It is only ever appended to.
pub const AUDIT: Table<AuditEntry> = Table::new("audit");
/// By the id of a plan or model, and arrival: keys of the audit log.
pub const AUDIT_KEYS: Table<String> = Table::new("audit_keys");
/// By search term and [`PlanRecord::order`].
pub const TERMS: Table<PlanId> = Table::new("terms");
/// By name in lower case.
pub const USERS: Table<User> = Table::new("users");

/// Each may do all that those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Physicist,
    Admin,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub role: Role,
    pub password_hash: String,
    pub token_hash: Option<Digest>,
    pub added_at: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub object: Digest,
    pub sender: String,
    pub received_at: Moment,
    /// Counted before starting, so that a plan that kills the process is found out.
    pub attempts: u32,
}

/// One revision of a plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanRecord {
    pub id: PlanId,
    pub lineage: Digest,
    /// Shared by the patient's copies of it.
    pub likeness: Option<Digest>,
    /// Sorts as the plans arrived.
    pub order: String,
    /// The bytes that were last reported on, or imported.
    pub object: Digest,
    /// None if it was only imported.
    pub sender: Option<String>,
    pub received_at: Moment,
    pub patient_id: String,
    pub patient_name: String,
    pub plan_label: String,
    pub plan_name: String,
    pub plan_date: Option<NaiveDate>,
    pub sop_instance_uid: String,
    pub verification: bool,
    /// As the plan names it.
    pub machine: Option<String>,
    /// Each treatment beam's number and name.
    pub beams: Vec<(i32, String)>,
    pub selection: Selection,
    /// Oldest first.
    pub reports: Vec<Report>,
    pub review: Option<Review>,
    /// As a whole, or in every beam.
    pub measured: bool,
    /// It was reported, and a later revision has been since.
    pub superseded: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub issue: Issue,
    pub predecessors: Vec<Issue>,
    pub verdict: Verdict,
    pub assessment: Digest,
    /// The bytes that were assessed.
    pub object: Digest,
}

/// A physicist's word on a plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    /// Otherwise it is a sign-off.
    pub orders_measurement: bool,
    #[serde(flatten)]
    pub signature: Signature,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub by: String,
    pub at: Moment,
    pub why: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MeasurementRecord {
    pub id: MeasurementId,
    #[serde(flatten)]
    pub measurement: Measurement,
    /// Sorts as the measurements were entered.
    pub order: String,
    pub recorded_at: Moment,
    pub recorded_by: String,
    pub voided: Option<Signature>,
}

/// Enough of the card to list models and route plans without reading their files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelRecord {
    pub id: ModelId,
    pub algorithm: String,
    pub level: Level,
    pub simulated: bool,
    pub scope: Scope,
    pub added_at: Moment,
    #[serde(flatten)]
    pub state: ModelState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AuditEntry {
    pub at: Moment,
    pub by: String,
    pub action: String,
    /// The id of a model, plan, measurement or alert, or a machine's name.
    pub subject: String,
    pub detail: String,
}

impl PlanRecord {
    /// What it shares with its revisions, and with its copies.
    pub fn kin(&self) -> impl Iterator<Item = Digest> + use<> {
        [self.lineage].into_iter().chain(self.likeness)
    }
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Physicist => "physicist",
            Self::Admin => "admin",
        }
    }
}

impl MeasurementRecord {
    pub fn key(&self) -> String {
        format!("{}/{}", self.measurement.plan, self.id)
    }
}
