//! Whose plan it is: what a report needs in order to be filed beside it.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::domain::digest::{Digest, digest_id};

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
    /// That of the first beam to name one, so that even a declined plan is routed by its machine.
    pub treatment_machine: String,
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
        let unreadable = |c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER || c == '\\';
        !self.patient_id.is_empty() && !self.patient_id.contains(unreadable)
    }

    /// Shared by all revisions of a plan. The patient is part of it, because UIDs do get reused.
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

    pub fn plan_id(&self, delivery: Digest) -> PlanId {
        let names = [
            &self.patient_id,
            &self.issuer_of_patient_id,
            &self.sop_instance_uid,
        ]
        .map(String::as_bytes);
        PlanId(Digest::of_parts(
            names.into_iter().chain([delivery.as_bytes().as_slice()]),
        ))
    }
}

impl Reading {
    /// Shared by a patient's copies of a plan, whatever their UIDs, names and MU.
    pub fn likeness(&self) -> Option<Digest> {
        let beams = self
            .beam_hashes()
            .filter(|_| self.identity.has_readable_patient_id())?;
        Some(Digest::of_parts(
            [&self.identity.patient_id].into_iter().chain(&beams),
        ))
    }

    /// Shared by all copies of a plan, also those under another patient.
    pub fn apertures(&self) -> Option<Digest> {
        self.beam_hashes().map(Digest::of_parts)
    }

    fn beam_hashes(&self) -> Option<std::collections::BTreeSet<String>> {
        let of_beam = |beam: &super::Beam| {
            let mut words = Vec::new();
            for layer in beam
                .control_points
                .iter()
                .flat_map(|point| &point.leaves_mm)
            {
                // In hundredths of a millimetre, which survive another export's rounding.
                words.extend(
                    layer
                        .iter()
                        .map(|mm| ((100.0 * mm).round() as i32).to_le_bytes()),
                );
            }
            Digest::of(words.as_flattened())
        };
        Some(
            self.plan
                .as_ref()
                .ok()?
                .beams()
                .map(|beam| of_beam(beam).to_string())
                .collect(),
        )
    }

    /// As the plan names it.
    pub fn machine_name(&self) -> Option<&str> {
        let first_used = self.plan.as_ref().ok().and_then(|plan| plan.beams().next());
        Some(first_used.map_or(&*self.identity.treatment_machine, |beam| &beam.machine_name))
            .filter(|name| !name.is_empty())
    }
}

/// What could be made of a received object.
#[derive(Debug, Clone)]
pub struct Reading {
    pub id: PlanId,
    pub identity: Identity,
    pub plan: Result<super::Plan, super::Declined>,
}
