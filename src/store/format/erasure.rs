//! What is remembered of erased patients, none of it in clear, and the erasures that are under way.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::declaring::{NamedObject, tables};
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place};
use crate::learn::model::ModelId;
use crate::qa::clearance::Selection;

tables! {
    /// It tells a plan that was erased from one that is lost.
    ERASED_PLANS: PlanId => ErasedPlan = "erased_plans" naming objects_of_plan;
    /// By a hash of each way in which a sheet or a log may name the patient, or one of their plans.
    ERASED_PATIENTS: Digest => ErasedPatient = "erased_patients";
    /// The patients' own records are gone, and the rest is yet to be done.
    ERASURES_DUE: Place => DueErasure = "erasures_due";
    /// When the retention period was last applied, or until when it is put off.
    RETENTION_CLOCK: () => RetentionClock = "retention_clock";
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ErasedPlan {
    /// As the plan named it.
    pub machine: MachineName,
    /// None if it was only imported.
    pub received_on: Option<NaiveDate>,
    pub has_failed: bool,
    pub selection: Selection,
    /// The models that were stored at the time. Their commissioning still counts the plan.
    pub models: Vec<ModelId>,
    /// The object that holds its metrics and rates as a `History`, if it has any for those models.
    pub history: Option<Digest>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ErasedPatient {
    pub at: Moment,
    /// The `PlanRecord::patient_key` of their plans.
    pub patient_key: Option<Digest>,
}

/// It is emptied before the index is renewed, and removed after.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DueErasure {
    pub ids: BTreeSet<String>,
    pub names: BTreeSet<String>,
    /// The QA reports of their results. Other patients' results may share one.
    pub pdfs: BTreeSet<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RetentionClock {
    pub last_seen: NaiveDate,
    pub paused_until: Option<NaiveDate>,
}

fn objects_of_plan(plan: &ErasedPlan) -> Vec<NamedObject> {
    let named = |object| NamedObject {
        object,
        what: "the numbers of an erased plan".into(),
    };
    Vec::from_iter(plan.history.map(named))
}
