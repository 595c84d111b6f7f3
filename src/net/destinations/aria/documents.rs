//! A report as one of ARIA's documents: its id, its type, and its FHIR DocumentReference.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{SecondsFormat, TimeDelta};
use serde_json::{Value, json};
use uuid::Uuid;

use super::errors::Trouble;
use super::json::list;
use super::session::Session;
use crate::domain::digest::Digest;
use crate::net::destinations::parcel::Parcel;
use crate::system::settings::Aria;

const TYPE_VALUE_SET: &str = "http://varian.com/fhir/ValueSet/documentreference-type";
const TYPE_SYSTEM: &str =
    "http://varian.com/fhir/CodeSystem/DocumentReference/documentreference-type";
const CLASS_SYSTEM: &str =
    "http://varian.com/fhir/CodeSystem/DocumentReference/documentreference-class";
const LOCATION_EXTENSION: &str =
    "http://varian.com/fhir/v1/StructureDefinition/documentreference-documentLocation";
const DOCUMENT_ID_SYSTEM: &str = "http://varian.com/fhir/identifier/DocumentReference/Id";
const DOCUMENT_ID_CHARS: usize = 20;
/// Documents are dated this much earlier, since ARIA refuses a date that is ahead of its clock.
const CLOCK_MARGIN: TimeDelta = TimeDelta::minutes(10);

/// The same for every attempt, so that ARIA can be asked whether it has the report.
pub fn document_id(report: Uuid) -> String {
    let mut id = format!("psqa{}", Digest::of(report.as_bytes()));
    id.truncate(DOCUMENT_ID_CHARS);
    id
}

/// Whether the patient has the document with this id. Varian's guide offers no search by a
/// document's id, so all of the patient's documents are looked through.
pub async fn is_filed(session: &Session<'_>, patient: &str, id: &str) -> Result<bool, Trouble> {
    let query = [("patient", patient)];
    let documents = session
        .search("DocumentReference", "DocumentReference", &query)
        .await?;
    Ok(documents
        .iter()
        .any(|document| document["masterIdentifier"]["value"] == id && is_about(document, patient)))
}

fn is_about(document: &Value, patient: &str) -> bool {
    let subject = document["subject"]["reference"].as_str();
    subject.unwrap_or_default().rsplit('/').next() == Some(patient)
}

/// The FHIR coding of the document type that the settings name.
pub async fn document_type(session: &Session<'_>, aria: &Aria) -> Result<Value, Trouble> {
    let publisher = organization_id(session, aria).await?;
    let query = [("url", TYPE_VALUE_SET), ("publisher", &publisher)];
    let value_sets = session
        .search("ValueSet/$expand", "ValueSet", &query)
        .await?;

    let mut types: Vec<&Value> = Vec::new();
    for value_set in &value_sets {
        types.extend(list(&value_set["expansion"]["contains"]));
    }
    let mut matching = types.clone();
    matching.retain(|coding| is_called(coding, ["code", "display"], &aria.document_type));

    let [only] = matching[..] else {
        let choices = names(types, "display");
        let problem = format!("set `document_type` to one of ARIA's: {choices}");
        return Err(Trouble::NeedsPerson(problem));
    };
    Ok(json!({"system": TYPE_SYSTEM, "code": only["code"], "display": only["display"]}))
}

/// The provider that the settings name. They need not name one if ARIA has only one.
async fn organization_id(session: &Session<'_>, aria: &Aria) -> Result<String, Trouble> {
    let query = [("type", "prov"), ("active", "true")];
    let providers = session
        .search("Organization", "Organization", &query)
        .await?;

    let mut matching: Vec<&Value> = providers.iter().collect();
    if let Some(name) = &aria.organization {
        matching.retain(|provider| is_called(provider, ["id", "name"], name));
    }

    let [only] = matching[..] else {
        let choices = names(&providers, "name");
        let problem = format!("set `organization` to one of ARIA's: {choices}");
        return Err(Trouble::NeedsPerson(problem));
    };
    Ok(only["id"].as_str().unwrap_or_default().into())
}

/// Whether either of the item's two fields holds `name`, in capitals or not.
fn is_called(item: &Value, fields: [&str; 2], name: &str) -> bool {
    fields
        .iter()
        .filter_map(|field| item[field].as_str())
        .any(|text| text.to_lowercase() == name.to_lowercase())
}

/// One field of each item, as a list for a message.
fn names<'a>(items: impl IntoIterator<Item = &'a Value>, field: &str) -> String {
    let names: Vec<String> = items
        .into_iter()
        .map(|item| item[field].to_string())
        .collect();
    names.join(", ")
}

/// The resource to post, with the PDF in it.
pub fn document_reference(
    parcel: &Parcel,
    patient: &str,
    id: &str,
    document_type: &Value,
) -> Value {
    let document = &parcel.document;
    let date = (parcel.issue.at - CLOCK_MARGIN).to_rfc3339_opts(SecondsFormat::Secs, true);
    let attachment = json!({
        "contentType": "application/pdf",
        "data": BASE64_STANDARD.encode(&parcel.bytes),
        "title": format!("psqa-{}{}.pdf", parcel.issue.uuid, parcel.name_ending()),
        "creation": date,
    });
    json!({
        "resourceType": "DocumentReference",
        "extension": [{"url": LOCATION_EXTENSION, "valueString": "file-server"}],
        "masterIdentifier": {"system": DOCUMENT_ID_SYSTEM, "value": id},
        "status": "current",
        // "final" would mean that a person has approved it.
        "docStatus": "preliminary",
        "type": {"coding": [document_type]},
        "category": [{"coding": [{"system": CLASS_SYSTEM, "code": "PDF"}]}],
        "subject": {"reference": format!("Patient/{patient}")},
        "date": date,
        "description": format!("{}: {}", document.identity.plan_label, document.headline),
        "content": [{"attachment": attachment}],
    })
}
