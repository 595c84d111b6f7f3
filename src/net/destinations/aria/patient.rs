//! Finds a plan's patient in ARIA. It never guesses: any doubt is left to a person.

use serde_json::Value;

use super::errors::Trouble;
use super::json::list;
use super::session::{Session, escaped};
use crate::formats::report::Document;

/// Of a patient's identifiers, only this one is the DICOM Patient ID. Another patient's ID2 may
/// have the same value.
const PATIENT_ID_SYSTEM: &str = "http://varian.com/fhir/identifier/Patient/ARIAID1";

/// The id of the patient's FHIR resource, which is not the DICOM Patient ID.
pub async fn resource_id(session: &Session<'_>, document: &Document) -> Result<String, Trouble> {
    let patient_id = &document.identity.patient_id;
    let found = search(session, patient_id).await?;
    let patient = only_exact_match(&found, patient_id)?;

    if birth_dates_differ(patient, &document.birth_date) {
        return Err(Trouble::needs_person(
            "the patient that ARIA found has another date of birth than the plan states",
        ));
    }
    match patient["id"].as_str() {
        Some(id) => Ok(id.into()),
        None => Err(Trouble::needs_person("ARIA's patient has no id")),
    }
}

pub async fn search(session: &Session<'_>, patient_id: &str) -> Result<Vec<Value>, Trouble> {
    let identifier = format!("{PATIENT_ID_SYSTEM}|{}", escaped(patient_id));
    session
        .search("Patient", "Patient", &[("identifier", &identifier)])
        .await
}

/// A server may match loosely, so what it returns is checked again.
fn only_exact_match<'a>(found: &'a [Value], patient_id: &str) -> Result<&'a Value, Trouble> {
    let exact: Vec<&Value> = found
        .iter()
        .filter(|patient| has_patient_id(patient, patient_id))
        .collect();
    match exact[..] {
        [patient] => Ok(patient),
        [] if !found.is_empty() => Err(Trouble::needs_person(
            "the patient that ARIA found does not have exactly this plan's patient id as ID1",
        )),
        _ => {
            let count = exact.len();
            Err(Trouble::needs_person(format!(
                "ARIA has {count} patients with this plan's patient id, where it takes exactly one"
            )))
        }
    }
}

fn has_patient_id(patient: &Value, patient_id: &str) -> bool {
    list(&patient["identifier"]).iter().any(|identifier| {
        identifier["system"] == PATIENT_ID_SYSTEM && identifier["value"] == patient_id
    })
}

/// Compares only as much as both state: either may have no date, and FHIR allows a year alone, or
/// a year and a month.
fn birth_dates_differ(patient: &Value, in_plan: &str) -> bool {
    let in_aria = patient["birthDate"].as_str().unwrap_or_default();
    let without_time = in_aria.get(..10).unwrap_or(in_aria);
    !in_plan.is_empty() && !in_plan.starts_with(without_time)
}
