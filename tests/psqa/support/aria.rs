//! A stand-in for ARIA's FHIR service, on loopback with a private certificate authority.
//!
//! It refuses what Varian's ARIA API Implementation Guide 1.0.0 says that ARIA refuses, with the
//! guide's error codes.

use std::collections::HashMap;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, TimeDelta};
use psqa::system::{clock, tls};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::certificates::Certificates;
use super::install::Install;

pub const SECRET: &str = "s3cret&more";
pub const ID1: &str = "http://varian.com/fhir/identifier/Patient/ARIAID1";
pub const ID2: &str = "http://varian.com/fhir/identifier/Patient/ARIAID2";
const DOCUMENT_ID: &str = "http://varian.com/fhir/identifier/DocumentReference/Id";
const CODE_SYSTEM: &str = "http://varian.com/fhir/CodeSystem/DocumentReference/documentreference";
const LOCATION: &str =
    "http://varian.com/fhir/v1/StructureDefinition/documentreference-documentLocation";

/// What the server holds, and how a test wants it to misbehave.
#[derive(Default)]
pub struct Chart {
    pub patients: Vec<Value>,
    pub documents: Vec<Value>,
    /// The next document is filed, and answered, only after this long.
    pub delay: Duration,
    pub posts: usize,
    /// The answer to every request for this kind of resource, or to every post for this subject,
    /// while it is here.
    pub faults: HashMap<String, (StatusCode, Value)>,
    /// Searches for a patient match the start of any identifier, whatever system is asked for.
    pub matches_loosely: bool,
}

type Shared = Arc<Mutex<Chart>>;

pub struct Aria {
    pub chart: Shared,
    pub port: u16,
    authority: String,
    _runtime: Runtime,
}

pub fn patient(id: &str, identifier: &str) -> Value {
    json!({
        "resourceType": "Patient",
        "id": id,
        "identifier": [{"system": ID1, "value": identifier}],
    })
}

/// A refusal with this code. Its text stands for whatever a server may add about the patient.
pub fn outcome(code: &str) -> Value {
    let issue = json!({
        "severity": "error",
        "code": "processing",
        "details": {"coding": [{"code": code}]},
        "diagnostics": "for Jane Confidential",
    });
    json!({"resourceType": "OperationOutcome", "issue": [issue]})
}

impl Aria {
    pub fn start(patients: Vec<Value>) -> Self {
        Self::start_with(patients, Certificates::new())
    }

    pub fn start_with(patients: Vec<Value>, certificates: Certificates) -> Self {
        tls::install_provider();
        let Certificates {
            authority,
            certificate,
            key,
        } = certificates;
        let chart = Arc::new(Mutex::new(Chart {
            patients,
            ..Chart::default()
        }));
        let routes = Router::new()
            .route("/tokenservice/connect/token", post(token))
            .route("/fhir/r4/{*kind}", get(search).post(create))
            .with_state(chart.clone());

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        listener.set_nonblocking(true).unwrap();
        let runtime = Runtime::new().unwrap();
        runtime.spawn(async move {
            let tls = RustlsConfig::from_pem(certificate.into(), key.into())
                .await
                .unwrap();
            axum_server::from_tcp_rustls(listener, tls)
                .unwrap()
                .serve(routes.into_make_service())
                .await
        });
        Self {
            chart,
            port,
            authority,
            _runtime: runtime,
        }
    }

    /// Writes the secret and the authority beside the settings, and gives the destination.
    pub fn destination(&self, install: &Install) -> String {
        install.write("secret.txt", format!("{SECRET}\r\n"));
        install.write("ca.pem", &self.authority);
        let root = format!("https://127.0.0.1:{}", self.port);
        format!(
            "[[destinations]]\n\
             name = 'aria'\n\
             kind = 'aria-fhir'\n\
             fhir_url = '{root}/fhir/r4'\n\
             token_url = '{root}/tokenservice/connect/token'\n\
             client_id = 'psqa'\n\
             client_secret_file = 'secret.txt'\n\
             ca_file = 'ca.pem'\n\
             document_type = 'physics'\n"
        )
    }

    /// Each document's subject and PDF.
    pub fn filed(&self) -> Vec<(String, Vec<u8>)> {
        let mut filed = Vec::new();
        for document in &self.chart.lock().unwrap().documents {
            let subject = document["subject"]["reference"].as_str().unwrap();
            let data = document["content"][0]["attachment"]["data"].as_str();
            filed.push((
                subject.into(),
                BASE64_STANDARD.decode(data.unwrap()).unwrap(),
            ));
        }
        filed
    }
}

fn refusal(code: &str) -> Response {
    (StatusCode::BAD_REQUEST, Json(outcome(code))).into_response()
}

impl Chart {
    fn fault(&self, name: &str) -> Option<Response> {
        let (status, body) = self.faults.get(name)?.clone();
        Some((status, Json(body)).into_response())
    }

    /// Without a system, FHIR matches the value in any of the patient's identifiers.
    fn patients_with(&self, token: &str) -> Vec<Value> {
        let (system, value) = match token.split_once('|') {
            Some((system, value)) => (Some(system), value),
            None => (None, token),
        };
        let matches = |identifier: &Value| {
            if self.matches_loosely {
                return identifier["value"].as_str().unwrap().starts_with(value);
            }
            identifier["value"] == value
                && system.is_none_or(|system| identifier["system"] == system)
        };
        let has_identifier = |patient: &&Value| {
            patient["identifier"]
                .as_array()
                .unwrap()
                .iter()
                .any(matches)
        };
        self.patients
            .iter()
            .filter(has_identifier)
            .cloned()
            .collect()
    }

    /// The code of the first rule that the document breaks.
    fn objection(&self, document: &Value) -> Option<&'static str> {
        let attachment = &document["content"][0]["attachment"];
        let kind = &document["type"]["coding"][0];
        let class = &document["category"][0]["coding"][0];
        let id = &document["masterIdentifier"];
        let is_subject = |patient: &Value| {
            document["subject"]["reference"]
                == format!("Patient/{}", patient["id"].as_str().unwrap())
        };
        // This server's clock is two minutes slow.
        let is_past = |date: &Value| {
            let date = DateTime::parse_from_rfc3339(date.as_str().unwrap_or_default());
            date.is_ok_and(|date| date < clock::now() - TimeDelta::minutes(2))
        };
        let forbidden = [
            "identifier",
            "relatesTo",
            "securityLabel",
            "text",
            "language",
            "implicitRules",
        ];
        let data = BASE64_STANDARD.decode(attachment["data"].as_str().unwrap_or_default());
        let rules = [
            (
                "RESOURCE_TYPE_INVALID",
                document["resourceType"] == "DocumentReference",
            ),
            (
                "CREATE_FAILED",
                forbidden.iter().all(|name| document[name].is_null()),
            ),
            ("PATIENT_NOT_PRESENT", self.patients.iter().any(is_subject)),
            // ARIA would take "final" too, and show the report as approved.
            (
                "RESOURCE_STATUS_INVALID",
                document["status"] == "current" && document["docStatus"] == "preliminary",
            ),
            ("DOCUMENT_TYPE_NOT_PRESENT", kind.is_object()),
            (
                "DOCUMENT_TYPE_INVALID",
                kind["system"] == format!("{CODE_SYSTEM}-type") && kind["code"] == "12",
            ),
            ("DOCUMENT_CLASS_NOT_PRESENT", class.is_object()),
            (
                "DOCUMENT_CLASS_INVALID",
                class["system"] == format!("{CODE_SYSTEM}-class") && class["code"] == "PDF",
            ),
            (
                "DOCUMENT_LOCATION_NOT_PRESENT",
                document["extension"] == json!([{"url": LOCATION, "valueString": "file-server"}]),
            ),
            (
                "DOCUMENT_CONTENT_NOT_PRESENT",
                attachment["title"].is_string(),
            ),
            (
                "DOCUMENT_CONTENT_TYPE_UNSUPPORTED",
                attachment["contentType"] == "application/pdf",
            ),
            (
                "DOCUMENT_DATA_NOT_PRESENT",
                data.is_ok_and(|pdf| pdf.starts_with(b"%PDF")),
            ),
            ("DATE_NOT_PRESENT", document["date"].is_string()),
            (
                "FUTURE_DATE_TIME",
                is_past(&document["date"]) && is_past(&attachment["creation"]),
            ),
            (
                "DOCUMENT_ID_MAX_LENGTH",
                id["value"]
                    .as_str()
                    .is_some_and(|id| id.chars().count() <= 20),
            ),
            ("CREATE_FAILED", id["system"] == DOCUMENT_ID),
            (
                "DOCUMENT_ID_NOT_UNIQUE",
                self.documents
                    .iter()
                    .all(|filed| filed["masterIdentifier"] != *id),
            ),
        ];
        rules
            .into_iter()
            .find(|(_, holds)| !holds)
            .map(|(code, _)| code)
    }
}

async fn token(Form(form): Form<HashMap<String, String>>) -> Response {
    let scope = "system/DocumentReference.cruds system/Patient.rs system/Organization.rs \
                 system/ValueSet.rs";
    let rules = [
        ("grant_type", "client_credentials", "unsupported_grant_type"),
        ("client_id", "psqa", "invalid_client"),
        ("client_secret", SECRET, "invalid_client"),
        ("scope", scope, "invalid_scope"),
    ];
    for (field, expected, error) in rules {
        if form.get(field).is_none_or(|value| value != expected) {
            return (StatusCode::BAD_REQUEST, Json(json!({"error": error}))).into_response();
        }
    }
    Json(json!({"access_token": "token-1", "token_type": "Bearer"})).into_response()
}

async fn search(
    State(chart): State<Shared>,
    Path(kind): Path<String>,
    headers: HeaderMap,
    Query(query): Query<Vec<(String, String)>>,
) -> Response {
    if headers["authorization"] != "Bearer token-1" {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let chart = chart.lock().unwrap();
    if let Some(fault) = chart.fault(&kind) {
        return fault;
    }
    let query: Vec<(&str, &str)> = query
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()))
        .collect();
    let found: Vec<Value> = match (kind.as_str(), &query[..]) {
        ("Patient", [("identifier", token)]) => chart.patients_with(token),
        ("Organization", [("type", "prov"), ("active", "true")]) => {
            vec![json!({"resourceType": "Organization", "id": "Org-1", "name": "Radiotherapy"})]
        }
        (
            "ValueSet/$expand",
            [
                ("url", "http://varian.com/fhir/ValueSet/documentreference-type"),
                ("publisher", "Org-1"),
            ],
        ) => {
            let types =
                json!([{"code": "7", "display": "Letter"}, {"code": "12", "display": "Physics"}]);
            vec![json!({"resourceType": "ValueSet", "expansion": {"contains": types}})]
        }
        ("DocumentReference", [("patient", id)]) => {
            let is_theirs =
                |document: &&Value| document["subject"]["reference"] == format!("Patient/{id}");
            chart.documents.iter().filter(is_theirs).cloned().collect()
        }
        _ => return refusal("INVALID_SEARCH_PARAM_VALUE"),
    };
    let entries: Vec<Value> = found
        .iter()
        .map(|resource| json!({"resource": resource}))
        .collect();
    Json(json!({"resourceType": "Bundle", "total": found.len(), "entry": entries})).into_response()
}

async fn create(
    State(chart): State<Shared>,
    Path(kind): Path<String>,
    headers: HeaderMap,
    Json(document): Json<Value>,
) -> Response {
    if headers["authorization"] != "Bearer token-1" {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    if headers["content-type"] != "application/fhir+json" || kind != "DocumentReference" {
        return refusal("RESOURCE_TYPE_INVALID");
    }
    let delay = {
        let mut chart = chart.lock().unwrap();
        chart.posts += 1;
        let subject = document["subject"]["reference"].as_str();
        if let Some(fault) = chart.fault(subject.unwrap_or_default()) {
            return fault;
        }
        if let Some(code) = chart.objection(&document) {
            return refusal(code);
        }
        std::mem::take(&mut chart.delay)
    };
    // In a task of its own, so that the filing goes on when the client has given up.
    let filing = tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        chart.lock().unwrap().documents.push(document.clone());
        document
    });
    (StatusCode::CREATED, Json(filing.await.unwrap())).into_response()
}
