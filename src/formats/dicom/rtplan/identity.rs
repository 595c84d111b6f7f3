//! Reads whose plan it is. This never fails, so that even a declined plan is listed under its
//! patient.

use chrono::NaiveDate;
use dicom_dictionary_std::tags;

use super::attributes::{declared_charset, text};
use crate::domain::plan::Identity;
use crate::formats::dicom::charset::Charset;
use crate::formats::dicom::dataset::Item;
use crate::formats::dicom::file::Envelope;

const MAX_PLAN_REFERENCES: usize = 100;

pub fn read(envelope: &Envelope, top: &Item) -> Identity {
    let charset = declared_charset(top);
    let text_of = |tag| text(top, tag, charset);

    let mut sop_class_uid = text_of(tags::SOP_CLASS_UID);
    if sop_class_uid.is_empty() {
        sop_class_uid = envelope.sop_class_uid.clone();
    }
    let mut sop_instance_uid = text_of(tags::SOP_INSTANCE_UID);
    if sop_instance_uid.is_empty() {
        sop_instance_uid = envelope.sop_instance_uid.clone();
    }

    let mut references: Vec<Item> = top
        .items(tags::REFERENCED_RT_PLAN_SEQUENCE)
        .flatten()
        .take(MAX_PLAN_REFERENCES)
        .collect();
    let names_a_verified_plan = references.iter().any(is_verified_plan);
    let verification = names_a_verified_plan || top.code(tags::PLAN_INTENT) == "VERIFICATION";
    // A plan made for verification may name its clinical plan under another relationship. So if it
    // marks none of its references as the verified plan, they all count.
    if names_a_verified_plan || !verification {
        references.retain(is_verified_plan);
    }

    Identity {
        patient_id: text_of(tags::PATIENT_ID),
        issuer_of_patient_id: text_of(tags::ISSUER_OF_PATIENT_ID),
        patient_name: text_of(tags::PATIENT_NAME),
        patient_birth_date: text_of(tags::PATIENT_BIRTH_DATE),
        patient_sex: text_of(tags::PATIENT_SEX),
        study_instance_uid: text_of(tags::STUDY_INSTANCE_UID),
        study_date: text_of(tags::STUDY_DATE),
        study_time: text_of(tags::STUDY_TIME),
        study_id: text_of(tags::STUDY_ID),
        study_description: text_of(tags::STUDY_DESCRIPTION),
        accession_number: text_of(tags::ACCESSION_NUMBER),
        referring_physician: text_of(tags::REFERRING_PHYSICIAN_NAME),
        series_instance_uid: text_of(tags::SERIES_INSTANCE_UID),
        sop_class_uid,
        sop_instance_uid,
        plan_label: text_of(tags::RT_PLAN_LABEL),
        plan_name: text_of(tags::RT_PLAN_NAME),
        treatment_machine: first_machine_name(top, charset).into(),
        // Not the instance's creation date: that is the day of the export, perhaps years later.
        plan_date: NaiveDate::parse_from_str(&text_of(tags::RT_PLAN_DATE), "%Y%m%d").ok(),
        verification,
        verified_plans: referenced_uids(&references, charset),
    }
}

/// Empty if no beam names its machine.
fn first_machine_name(top: &Item, charset: Charset) -> String {
    let beams = top.items(tags::BEAM_SEQUENCE);
    let ion_beams = top.items(tags::ION_BEAM_SEQUENCE);
    for beam in beams.chain(ion_beams).flatten() {
        let name = text(&beam, tags::TREATMENT_MACHINE_NAME, charset);
        if !name.is_empty() {
            return name;
        }
    }
    String::new()
}

fn is_verified_plan(reference: &Item) -> bool {
    reference.code(tags::RT_PLAN_RELATIONSHIP) == "VERIFIED_PLAN"
}

fn referenced_uids(references: &[Item], charset: Charset) -> Vec<String> {
    let mut plan_uids = Vec::new();
    for reference in references {
        let uid = text(reference, tags::REFERENCED_SOP_INSTANCE_UID, charset);
        // An empty UID would match every plan that has none.
        if !uid.is_empty() && !plan_uids.contains(&uid) {
            plan_uids.push(uid);
        }
    }
    plan_uids
}
