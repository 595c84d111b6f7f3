//! Delivery to ARIA's documents over FHIR R4. It never guesses a patient, and never posts a report that may be there already.

mod errors;
mod session;

use std::collections::HashMap;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{SecondsFormat, TimeDelta};
use reqwest::StatusCode;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Outcome, Parcel, Probe};
use crate::domain::digest::Digest;
use crate::system::settings::{Aria, Format};
use errors::Trouble;
use session::{Session, escaped};

const TYPE_VALUE_SET: &str = "http://varian.com/fhir/ValueSet/documentreference-type";
const TYPE_SYSTEM: &str =
    "http://varian.com/fhir/CodeSystem/DocumentReference/documentreference-type";
const CLASS_SYSTEM: &str =
    "http://varian.com/fhir/CodeSystem/DocumentReference/documentreference-class";
const LOCATION_EXTENSION: &str =
    "http://varian.com/fhir/v1/StructureDefinition/documentreference-documentLocation";
/// Of a patient's identifiers, only this one is the DICOM Patient ID. Another patient's ID2 may have the same value.
const PATIENT_ID_SYSTEM: &str = "http://varian.com/fhir/identifier/Patient/ARIAID1";
const DOCUMENT_ID_SYSTEM: &str = "http://varian.com/fhir/identifier/DocumentReference/Id";
const DOCUMENT_ID_CHARS: usize = 20;
/// A post that got no clear answer may still be filed for this many times `timeout_s`.
const TIMEOUTS_OF_DOUBT: u32 = 3;
/// ARIA refuses a date that is ahead of its own clock.
const CLOCK_MARGIN: TimeDelta = TimeDelta::minutes(10);

pub struct Courier {
    aria: Aria,
    /// By report: those that this courier has tried, and that are not known to be filed.
    unfiled: HashMap<Uuid, Posted>,
}

#[derive(Clone, Copy)]
enum Posted {
    No,
    /// ARIA did not say whether it took the document.
    Perhaps(Instant),
}

fn failed(problem: impl Into<String>) -> Trouble {
    Trouble::NeedsPerson(problem.into())
}

/// The same for every attempt, so that ARIA can be asked for it.
fn document_id(report: Uuid) -> String {
    let mut id = format!("psqa{}", Digest::of(report.as_bytes()));
    id.truncate(DOCUMENT_ID_CHARS);
    id
}

impl Courier {
    pub fn new(aria: &Aria) -> Self {
        Self {
            aria: aria.clone(),
            unfiled: HashMap::new(),
        }
    }

    pub async fn deliver(&mut self, parcel: &Parcel) -> Outcome {
        // After a restart or a resend, nothing is known of earlier attempts.
        let assumed = if parcel.is_repeat {
            Posted::Perhaps(Instant::now())
        } else {
            Posted::No
        };
        self.unfiled.entry(parcel.issue.uuid).or_insert(assumed);
        match self.file(parcel).await {
            Ok(receipt) => {
                self.unfiled.remove(&parcel.issue.uuid);
                Outcome::Delivered(receipt)
            }
            Err(Trouble::Unavailable(problem)) => Outcome::Retry(problem),
            Err(Trouble::MayPass(problem)) => Outcome::StepAside(problem),
            Err(Trouble::NeedsPerson(problem)) => Outcome::Failed(problem),
        }
    }

    async fn file(&mut self, parcel: &Parcel) -> Result<String, Trouble> {
        let report = parcel.issue.uuid;
        let id = document_id(report);
        let found = format!("found in ARIA as {id}");
        let session = Session::open(&self.aria).await?;
        let patient = patient(&session, parcel).await?;
        if self.was_filed_after_all(&session, &patient, report).await? {
            return Ok(found);
        }
        // An older report must not land after this one.
        for &older in &parcel.supersedes {
            if self.may_still_be_filed(older)
                && !is_filed(&session, &patient, &document_id(older)).await?
            {
                return Err(Trouble::MayPass(
                    "ARIA may still be filing the report that this one replaces".into(),
                ));
            }
        }
        let resource = document_reference(
            parcel,
            &patient,
            &id,
            &document_type(&session, &self.aria).await?,
        );
        let before = self.unfiled.insert(report, Posted::Perhaps(Instant::now()));
        match session.create("DocumentReference", &resource).await {
            Ok(reply)
                if reply.status == StatusCode::CREATED
                    || reply.body["resourceType"] == "DocumentReference" =>
            {
                Ok(format!("filed in ARIA as {id}"))
            }
            // A proxy's login page comes with status 200 too.
            Ok(_) if is_filed(&session, &patient, &id).await? => Ok(found),
            Ok(reply) => Err(Trouble::MayPass(format!(
                "filing the document: ARIA answered {}, but does not list the document",
                reply.status
            ))),
            Err(Trouble::NeedsPerson(problem)) if problem.contains("DOCUMENT_ID_NOT_UNIQUE") => {
                if is_filed(&session, &patient, &id).await? {
                    Ok(found)
                } else {
                    Err(failed(problem))
                }
            }
            Err(in_doubt @ Trouble::MayPass(_)) => Err(in_doubt),
            Err(not_taken) => {
                self.unfiled.insert(report, before.unwrap_or(Posted::No));
                Err(not_taken)
            }
        }
    }

    /// Settles the doubt about an earlier post of this report, or says that it is too early to.
    async fn was_filed_after_all(
        &self,
        session: &Session<'_>,
        patient: &str,
        report: Uuid,
    ) -> Result<bool, Trouble> {
        if !matches!(self.unfiled.get(&report), Some(Posted::Perhaps(_))) {
            return Ok(false);
        }
        if is_filed(session, patient, &document_id(report)).await? {
            return Ok(true);
        }
        if self.may_still_be_filed(report) {
            return Err(Trouble::MayPass(
                "ARIA may still be filing an earlier attempt".into(),
            ));
        }
        Ok(false)
    }

    fn may_still_be_filed(&self, report: Uuid) -> bool {
        let patience = TIMEOUTS_OF_DOUBT * self.aria.timeout;
        matches!(self.unfiled.get(&report), Some(Posted::Perhaps(at)) if at.elapsed() < patience)
    }

    /// Takes every step of a delivery but the last.
    pub async fn probe(&self) -> Probe {
        let session = Session::open(&self.aria)
            .await
            .map_err(|trouble| trouble.to_string())?;
        let rehearsal = async {
            let found = document_type(&session, &self.aria).await?;
            // No patient has this id. The search shows whether we may look for patients at all.
            patients_with_id(&session, "psqa-check").await?;
            Ok(format!("would be filed as {}", found["display"]))
        };
        Ok(vec![(
            Format::Pdf,
            rehearsal
                .await
                .map_err(|trouble: Trouble| trouble.to_string()),
        )])
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

async fn patients_with_id(session: &Session<'_>, patient_id: &str) -> Result<Vec<Value>, Trouble> {
    let identifier = format!("{PATIENT_ID_SYSTEM}|{}", escaped(patient_id));
    session
        .search("Patient", "Patient", &[("identifier", &identifier)])
        .await
}

fn has_patient_id(patient: &Value, patient_id: &str) -> bool {
    let identifiers = list(&patient["identifier"]);
    identifiers.iter().any(|identifier| {
        identifier["system"] == PATIENT_ID_SYSTEM && identifier["value"] == patient_id
    })
}

/// ARIA's own id for the plan's patient. A server may match loosely, so what it returns is checked again.
async fn patient(session: &Session<'_>, parcel: &Parcel) -> Result<String, Trouble> {
    let document = &parcel.document;
    let found = patients_with_id(session, &document.identity.patient_id).await?;
    let exact: Vec<&Value> = found
        .iter()
        .filter(|patient| has_patient_id(patient, &document.identity.patient_id))
        .collect();
    if exact.is_empty() && !found.is_empty() {
        return Err(failed(
            "the patient that ARIA found does not have exactly this plan's patient id as ID1",
        ));
    }
    let [patient] = exact[..] else {
        let count = exact.len();
        return Err(failed(format!(
            "ARIA has {count} patients with this plan's patient id, where it takes exactly one"
        )));
    };
    // FHIR allows a year alone, or a year and a month.
    let born = patient["birthDate"].as_str().unwrap_or_default();
    if !document.birth_date.is_empty()
        && !document
            .birth_date
            .starts_with(born.get(..10).unwrap_or(born))
    {
        return Err(failed(
            "the patient that ARIA found has another date of birth than the plan states",
        ));
    }
    patient["id"]
        .as_str()
        .map(String::from)
        .ok_or(failed("ARIA's patient has no id"))
}

/// The guide offers no search by a document's id, so the patient's documents are looked through.
async fn is_filed(session: &Session<'_>, patient: &str, id: &str) -> Result<bool, Trouble> {
    let documents = session
        .search(
            "DocumentReference",
            "DocumentReference",
            &[("patient", patient)],
        )
        .await?;
    let is_ours = |document: &Value| {
        let subject = document["subject"]["reference"]
            .as_str()
            .unwrap_or_default();
        document["masterIdentifier"]["value"] == id && subject.rsplit('/').next() == Some(patient)
    };
    Ok(documents.iter().any(is_ours))
}

async fn document_type(session: &Session<'_>, aria: &Aria) -> Result<Value, Trouble> {
    let is_called = |item: &Value, keys: [&str; 2], name: &str| {
        keys.iter().any(|key| {
            item[key]
                .as_str()
                .is_some_and(|own| own.to_lowercase() == name.to_lowercase())
        })
    };
    let names = |items: &[&Value], key: &str| {
        items
            .iter()
            .map(|item| item[key].to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let providers = session
        .search(
            "Organization",
            "Organization",
            &[("type", "prov"), ("active", "true")],
        )
        .await?;
    let providers: Vec<&Value> = providers.iter().collect();
    let named: Vec<&&Value> = providers
        .iter()
        .filter(|provider| {
            aria.organization
                .as_ref()
                .is_none_or(|name| is_called(provider, ["id", "name"], name))
        })
        .collect();
    let [provider] = named[..] else {
        return Err(failed(format!(
            "set `organization` to one of ARIA's: {}",
            names(&providers, "name")
        )));
    };
    let sets = session
        .search(
            "ValueSet/$expand",
            "ValueSet",
            &[
                ("url", TYPE_VALUE_SET),
                ("publisher", provider["id"].as_str().unwrap_or_default()),
            ],
        )
        .await?;
    let types: Vec<&Value> = sets
        .iter()
        .flat_map(|set| list(&set["expansion"]["contains"]))
        .collect();
    match types
        .iter()
        .filter(|own| is_called(own, ["code", "display"], &aria.document_type))
        .collect::<Vec<_>>()[..]
    {
        [only] => {
            Ok(json!({"system": TYPE_SYSTEM, "code": only["code"], "display": only["display"]}))
        }
        _ => Err(failed(format!(
            "set `document_type` to one of ARIA's: {}",
            names(&types, "display")
        ))),
    }
}

fn document_reference(
    parcel: &Parcel,
    patient: &str,
    identifier: &str,
    document_type: &Value,
) -> Value {
    let date = (parcel.issue.at - CLOCK_MARGIN).to_rfc3339_opts(SecondsFormat::Secs, true);
    let attachment = json!({"contentType": "application/pdf", "data": BASE64_STANDARD.encode(&parcel.bytes), "title": format!("psqa-{}.pdf", parcel.issue.uuid), "creation": date});
    json!({
        "resourceType": "DocumentReference",
        "extension": [{"url": LOCATION_EXTENSION, "valueString": "file-server"}],
        "masterIdentifier": {"system": DOCUMENT_ID_SYSTEM, "value": identifier},
        "status": "current",
        // "final" would mean that a person has approved it.
        "docStatus": "preliminary",
        "type": {"coding": [document_type]},
        "category": [{"coding": [{"system": CLASS_SYSTEM, "code": "PDF"}]}],
        "subject": {"reference": format!("Patient/{patient}")},
        "date": date,
        "description": format!("{}: {}", parcel.document.identity.plan_label, parcel.document.headline),
        "content": [{"attachment": attachment}],
    })
}
