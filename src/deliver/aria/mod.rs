//! Delivery to ARIA's documents over FHIR R4. It never guesses a patient, and never posts a report that may be there already.

mod session;

use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{SecondsFormat, TimeDelta};
use serde_json::{Value, json};

use super::{Outcome, Parcel, Probe};
use crate::{
    dicom::object::derived_uid,
    settings::{Aria, Format},
};
use session::{Session, Trouble, escaped};

const TYPE_VALUE_SET: &str = "http://varian.com/fhir/ValueSet/documentreference-type";
const TYPE_SYSTEM: &str = "http://varian.com/fhir/CodeSystem/DocumentReference/documentreference-type";
const CLASS_SYSTEM: &str = "http://varian.com/fhir/CodeSystem/DocumentReference/documentreference-class";
const LOCATION_EXTENSION: &str = "http://varian.com/fhir/v1/StructureDefinition/documentreference-documentLocation";
const UID_SYSTEM: &str = "urn:dicom:uid";
/// ARIA refuses a date that is ahead of its own clock.
const CLOCK_MARGIN: TimeDelta = TimeDelta::minutes(10);

pub struct Courier {
    aria: Aria,
    /// The report in hand, and when it may last have been posted.
    doubt: Option<(String, Option<Instant>)>,
}

fn failed(problem: impl Into<String>) -> Trouble {
    Trouble::NeedsPerson(problem.into())
}

impl Courier {
    pub fn new(aria: &Aria) -> Self {
        Self { aria: aria.clone(), doubt: None }
    }

    pub async fn deliver(&mut self, parcel: &Parcel) -> Outcome {
        // After a restart or a resend, nothing is known of earlier attempts.
        let known = self.doubt.take().filter(|(key, _)| *key == parcel.key);
        let mut posted = known.map_or(parcel.is_repeat.then(Instant::now), |(_, posted)| posted);
        let outcome = self.file(parcel, &mut posted).await;
        self.doubt = Some((parcel.key.clone(), posted));
        match outcome {
            Ok(receipt) => Outcome::Delivered(receipt),
            Err(Trouble::MayPass(problem)) => Outcome::Retry(problem),
            Err(Trouble::NeedsPerson(problem)) => Outcome::Failed(problem),
        }
    }

    async fn file(&self, parcel: &Parcel, posted: &mut Option<Instant>) -> Result<String, Trouble> {
        let session = Session::open(&self.aria).await?;
        let patient = patient(&session, parcel).await?;
        let identifier = format!("urn:oid:{}", derived_uid(parcel.issue.uuid, "document"));
        if let Some(posted) = posted {
            if is_filed(&session, &patient, &identifier).await? {
                return Ok(format!("found in ARIA as {identifier}"));
            } else if posted.elapsed() < 3 * self.aria.timeout {
                return Err(Trouble::MayPass("ARIA may still be filing an earlier attempt".into()));
            }
        }
        let resource = document_reference(parcel, &patient, &identifier, &document_type(&session, &self.aria).await?);
        let before = posted.replace(Instant::now());
        let outcome = session.create("DocumentReference", &resource).await;
        if matches!(outcome, Err(Trouble::NeedsPerson(_))) {
            *posted = before;
        }
        outcome.map(|()| format!("filed in ARIA as {identifier}"))
    }

    pub async fn probe(&self) -> Probe {
        let session = Session::open(&self.aria).await.map_err(|trouble| trouble.to_string())?;
        let found = document_type(&session, &self.aria)
            .await
            .map(|own| format!("would be filed as {}", own["display"]))
            .map_err(|trouble| trouble.to_string());
        Ok(vec![(Format::Pdf, found)])
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Servers may match an identifier loosely, so the one that they return is checked again.
async fn patient(session: &Session<'_>, parcel: &Parcel) -> Result<String, Trouble> {
    let identity = &parcel.document.identity;
    let patients = session.search("Patient", "Patient", &[("identifier", &escaped(&identity.patient_id))]).await?;
    let [patient] = patients.as_slice() else {
        return Err(failed(format!(
            "ARIA has {} patients with this plan's patient id, where it takes exactly one",
            patients.len()
        )));
    };
    let born = patient["birthDate"].as_str().filter(|date| date.len() == 10 && !parcel.document.birth_date.is_empty());
    if !list(&patient["identifier"]).iter().any(|identifier| identifier["value"] == identity.patient_id.as_str()) {
        Err(failed("the patient that ARIA found does not have exactly this plan's patient id"))
    } else if born.is_some_and(|date| date != parcel.document.birth_date) {
        Err(failed("the patient that ARIA found has another date of birth than the plan states"))
    } else {
        patient["id"].as_str().map(String::from).ok_or(failed("ARIA's patient has no id"))
    }
}

async fn is_filed(session: &Session<'_>, patient: &str, identifier: &str) -> Result<bool, Trouble> {
    let (of_patient, with_identifier) = (("patient", patient), ("identifier", &*format!("{UID_SYSTEM}|{identifier}")));
    let documents = match session.search("DocumentReference", "DocumentReference", &[of_patient, with_identifier]).await
    {
        // Not every server searches by identifier.
        Err(Trouble::NeedsPerson(_)) => session.search("DocumentReference", "DocumentReference", &[of_patient]).await?,
        found => found?,
    };
    Ok(documents.iter().any(|document| document["masterIdentifier"]["value"] == identifier))
}

async fn document_type(session: &Session<'_>, aria: &Aria) -> Result<Value, Trouble> {
    let is_called = |item: &Value, keys: [&str; 2], name: &str| {
        keys.iter().any(|key| item[key].as_str().is_some_and(|own| own.to_lowercase() == name.to_lowercase()))
    };
    let names =
        |items: &[&Value], key: &str| items.iter().map(|item| item[key].to_string()).collect::<Vec<_>>().join(", ");
    let providers = session.search("Organization", "Organization", &[("type", "prov"), ("active", "true")]).await?;
    let providers: Vec<&Value> = providers.iter().collect();
    let named: Vec<&&Value> = providers
        .iter()
        .filter(|provider| aria.organization.as_ref().is_none_or(|name| is_called(provider, ["id", "name"], name)))
        .collect();
    let [provider] = named[..] else {
        return Err(failed(format!("set `organization` to one of ARIA's: {}", names(&providers, "name"))));
    };
    let sets = session
        .search(
            "ValueSet/$expand",
            "ValueSet",
            &[("url", TYPE_VALUE_SET), ("publisher", provider["id"].as_str().unwrap_or_default())],
        )
        .await?;
    let types: Vec<&Value> = sets.iter().flat_map(|set| list(&set["expansion"]["contains"])).collect();
    match types.iter().filter(|own| is_called(own, ["code", "display"], &aria.document_type)).collect::<Vec<_>>()[..] {
        [only] => Ok(json!({"system": TYPE_SYSTEM, "code": only["code"], "display": only["display"]})),
        _ => Err(failed(format!("set `document_type` to one of ARIA's: {}", names(&types, "display")))),
    }
}

fn document_reference(parcel: &Parcel, patient: &str, identifier: &str, document_type: &Value) -> Value {
    let date = (parcel.issue.at - CLOCK_MARGIN).to_rfc3339_opts(SecondsFormat::Secs, true);
    let attachment = json!({"contentType": "application/pdf", "data": BASE64_STANDARD.encode(&parcel.bytes), "title": format!("psqa-{}.pdf", parcel.issue.uuid), "creation": date});
    json!({
        "resourceType": "DocumentReference",
        "extension": [{"url": LOCATION_EXTENSION, "valueString": "file-server"}],
        "masterIdentifier": {"system": UID_SYSTEM, "value": identifier},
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
