//! The tables and their records. This folder is the stored format: a change here needs a migration.

mod alerts;
mod deliveries;
mod waiting;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Table;
use crate::domain::clinic::{Clinic, MachineName};
use crate::domain::digest::Digest;
use crate::domain::gamma::{Measurement, MeasurementId};
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place, Stamp};
use crate::formats::report::Issue;
use crate::learn::model::{Level, ModelId, Scope};
use crate::qa::clearance::{Attempt, Decision, Frozen, Limits, Selection, Summary, Void};
use crate::qa::verdict::Verdict;

pub use crate::qa::clearance::Signature;
pub use alerts::*;
pub use deliveries::*;
pub use waiting::*;

/// By arrival.
pub const JOBS: Table<Job> = Table::new("jobs");
/// By plan id.
pub const PLANS: Table<PlanRecord> = Table::new("plans");
/// By lineage: the revision that was last reported.
pub const CURRENT: Table<PlanId> = Table::new("current");
/// By plan id and measurement id.
pub const MEASUREMENTS: Table<MeasurementRecord> = Table::new("measurements");
/// By [`PlanRecord::kin`] or [`PlanRecord::patient_key`], and plan id: the plans that have ever had a result.
pub const MEASURED_KIN: Table<PlanId> = Table::new("measured_kin");
/// By [`PlanRecord::kin_and_replans`]: the latest order to measure. Nothing lifts one.
pub const ORDERS: Table<Order> = Table::new("orders");
/// By [`PlanRecord::kin_and_replans`]: the draw for the random sample.
pub const DRAWS: Table<f64> = Table::new("draws");
/// By [`PlanRecord::label_key`]: the plan that the next one with this patient and label replaces.
pub const LABELS: Table<PlanId> = Table::new("labels");
/// By arrival: the plans with a new result or order whose consequences have yet to be drawn.
pub const UNFOLLOWED: Table<PlanId> = Table::new("unfollowed");
/// By model id.
pub const MODELS: Table<ModelRecord> = Table::new("models");
/// By model id and plan id.
pub const PREDICTIONS: Table<Frozen> = Table::new("predictions");
/// By model id and plan id: when the model last cleared the plan.
pub const CLEARANCES: Table<Clearance> = Table::new("clearances");
/// By place. It is only ever appended to.
pub const DECISIONS: Table<Decision> = Table::new("decisions");
/// By model id. It is a cache: whatever changes a model's facts removes its summary in the same change.
pub const SUMMARIES: Table<Summary> = Table::new("summaries");
/// One record, with an empty key.
pub const TAKEN_SETTINGS: Table<TakenSettings> = Table::new("taken_settings");
/// By arrival. It is only ever appended to.
pub const AUDIT: Table<AuditEntry> = Table::new("audit");
/// By the id of a plan or model, and arrival: keys of the audit log.
pub const AUDIT_KEYS: Table<String> = Table::new("audit_keys");
/// By search term and [`PlanRecord::order`].
pub const TERMS: Table<PlanId> = Table::new("terms");
/// By name in lower case.
pub const USERS: Table<User> = Table::new("users");

/// Each may do all that those before it may.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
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
    /// What the plan's state said when it last changed, for the index of the list to measure.
    #[serde(default)]
    pub awaits_measurement: bool,
    /// It was reported, and a later revision or a replan has been since.
    pub superseded: bool,
    #[serde(default)]
    pub replaced_by: Option<PlanId>,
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
    #[serde(default)]
    pub place: Place,
    /// The report that it was given on, counted from 1.
    #[serde(default)]
    pub report: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
    #[serde(flatten)]
    pub signature: Signature,
    #[serde(default)]
    pub place: Place,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Clearance {
    pub machine: MachineName,
    #[serde(flatten)]
    pub stamp: Stamp,
}

/// The settings as they were last in force, to tell what a changed file changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TakenSettings {
    pub text: String,
    pub clinic: Clinic,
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
    /// Those that judged it when it was entered, or when its plan was predicted.
    #[serde(default)]
    pub limits: Limits,
    pub voided: Option<Void>,
    /// When it came to count, if that was after its entry: its void was taken back, or it had been waiting.
    #[serde(default)]
    pub restored: Option<Place>,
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
    /// When it last passed the daily check.
    #[serde(default)]
    pub last_daily: Option<Stamp>,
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

    pub fn kin_and_replans(&self) -> impl Iterator<Item = Digest> + use<> {
        self.kin().chain(self.label_key())
    }

    /// What it shares with the patient's other plans. It is used only to find failures, so it may be generous.
    pub fn patient_key(&self) -> Option<Digest> {
        let id = self.patient_id.trim().to_lowercase();
        (!id.is_empty()).then(|| Digest::of_parts(["patient", &id]))
    }

    /// What it shares with its replans. A verification plan often has its clinical plan's label, and is none.
    pub fn label_key(&self) -> Option<Digest> {
        let label = self.plan_label.trim().to_lowercase();
        // The lineage is the plan's own id when the patient id or the UID cannot be relied on.
        let is_identified = self.lineage != self.id.0;
        (is_identified && !self.verification && !label.is_empty())
            .then(|| Digest::of_parts(["label", &self.patient_id, &label]))
    }

    pub fn name_in_plan(&self) -> MachineName {
        MachineName::new(self.machine.as_deref().unwrap_or_default())
    }

    /// The latest review, unless it is a sign-off that a later report has ended.
    pub fn current_review(&self) -> Option<&Review> {
        self.review
            .as_ref()
            .filter(|review| review.orders_measurement || review.report == self.reports.len())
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
    pub fn attempt(&self) -> Attempt {
        Attempt {
            id: self.id,
            measurement: self.measurement.clone(),
            entered: Stamp {
                place: Place::of_key(&self.order),
                at: self.recorded_at,
            },
            limits: self.limits,
            void: self.voided.clone(),
            restored: self.restored,
            is_unexcused: false,
        }
    }

    pub fn key(&self) -> String {
        format!("{}/{}", self.measurement.plan, self.id)
    }
}
