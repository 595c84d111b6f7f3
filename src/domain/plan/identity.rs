//! Whose plan it is: what a report needs in order to be filed beside it.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::domain::digest::{Digest, digest_id};
use crate::domain::names::MachineName;

digest_id! {
    /// One revision of a plan: a hash of the patient, the UID and what would be delivered.
    PlanId
}

/// Values as the plan states them; empty where it does not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub patient_id: String,
    pub issuer_of_patient_id: String,
    pub patient_name: String,
    pub patient_birth_date: String,
    pub patient_sex: String,
    pub study_instance_uid: String,
    pub study_date: String,
    pub study_time: String,
    pub study_id: String,
    pub study_description: String,
    pub accession_number: String,
    pub referring_physician: String,
    pub series_instance_uid: String,
    pub sop_class_uid: String,
    pub sop_instance_uid: String,
    pub plan_label: String,
    pub plan_name: String,
    /// The machine of the first beam that names one. It is kept here so that even a declined plan
    /// can be routed by its machine.
    pub treatment_machine: MachineName,
    pub plan_date: Option<NaiveDate>,
    /// A copy of a clinical plan, made for measuring it.
    pub verification: bool,
    /// The SOP Instance UIDs of the plans that a verification plan refers to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verified_plans: Vec<String>,
}

impl Identity {
    /// Without this, a report could be filed under the wrong patient.
    pub fn has_readable_patient_id(&self) -> bool {
        let unreadable = |character: char| {
            character.is_control() || character == char::REPLACEMENT_CHARACTER || character == '\\'
        };
        !self.patient_id.is_empty() && !self.patient_id.contains(unreadable)
    }

    /// A key that all revisions of a plan share. It includes the patient, because UIDs get reused.
    ///
    /// A plan without a UID or a readable patient id shares it with no other.
    pub fn lineage(&self, id: PlanId) -> Digest {
        if self.sop_instance_uid.is_empty() || !self.has_readable_patient_id() {
            return id.0;
        }
        Digest::of_parts([
            &self.patient_id,
            &self.issuer_of_patient_id,
            &self.sop_instance_uid,
        ])
    }

    /// The id of this plan, given the hash of what it would deliver.
    pub fn plan_id(&self, delivery: Digest) -> PlanId {
        PlanId(Digest::of_parts([
            self.patient_id.as_bytes(),
            self.issuer_of_patient_id.as_bytes(),
            self.sop_instance_uid.as_bytes(),
            delivery.as_bytes().as_slice(),
        ]))
    }
}
