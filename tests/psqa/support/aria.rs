//! A strict stand-in for ARIA's FHIR service, on loopback with a private certificate authority.
//!
//! It does not refuse a repeated master identifier, so only the node can prevent a double filing.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Form, Json, Router,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode},
    routing::{get, post},
};
use base64::prelude::*;
use serde_json::{Value, json};

use super::Install;

pub const SECRET: &str = "s3cret&more";

#[derive(Default)]
pub struct Chart {
    pub patients: Vec<Value>,
    pub documents: Vec<Value>,
    /// The next document is filed, and answered, only after this long.
    pub delay: Duration,
    pub posts: usize,
}

type Shared = Arc<Mutex<Chart>>;

pub struct Aria {
    pub chart: Shared,
    pub port: u16,
    authority: String,
    _runtime: tokio::runtime::Runtime,
}

pub fn patient(id: &str, identifier: &str) -> Value {
    json!({"resourceType": "Patient", "id": id, "identifier": [{"value": identifier}]})
}

/// A private authority's certificate, and a certificate for 127.0.0.1 with its key, all in PEM.
pub fn certificates() -> [String; 3] {
    let mut parameters = rcgen::CertificateParams::default();
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "Test authority");
    let authority = rcgen::CertifiedIssuer::self_signed(parameters, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let own = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    [authority.pem(), own.pem(), key.serialize_pem()]
}

impl Aria {
    pub fn start(patients: Vec<Value>) -> Self {
        psqa::tls::install_provider();
        let (chart, runtime) =
            (Arc::new(Mutex::new(Chart { patients, ..Chart::default() })), tokio::runtime::Runtime::new().unwrap());
        let routes = Router::new()
            .route("/tokenservice/connect/token", post(token))
            .route("/fhir/r4/{*kind}", get(search).post(create))
            .with_state(chart.clone());
        let ([authority, own, key], listener) = (certificates(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let port = listener.local_addr().unwrap().port();
        listener.set_nonblocking(true).unwrap();
        runtime.spawn(async move {
            let tls = axum_server::tls_rustls::RustlsConfig::from_pem(own.into(), key.into()).await.unwrap();
            axum_server::from_tcp_rustls(listener, tls).unwrap().serve(routes.into_make_service()).await
        });
        Self { chart, port, authority, _runtime: runtime }
    }

    /// Writes the secret and the authority beside the settings, and gives the destination.
    pub fn destination(&self, install: &Install) -> String {
        install.write("secret.txt", format!("{SECRET}\r\n"));
        install.write("ca.pem", &self.authority);
        let root = format!("https://127.0.0.1:{}", self.port);
        format!(
            "[[destinations]]\nname = 'aria'\nkind = 'aria-fhir'\nfhir_url = '{root}/fhir/r4'\ntoken_url = '{root}/tokenservice/connect/token'\n\
             client_id = 'psqa'\nclient_secret_file = 'secret.txt'\nca_file = 'ca.pem'\ndocument_type = 'physics'\n"
        )
    }

    /// Each document's subject and PDF.
    pub fn filed(&self) -> Vec<(String, Vec<u8>)> {
        let pdf = |document: &Value| {
            BASE64_STANDARD.decode(document["content"][0]["attachment"]["data"].as_str().unwrap()).unwrap()
        };
        self.chart
            .lock()
            .unwrap()
            .documents
            .iter()
            .map(|document| (document["subject"]["reference"].as_str().unwrap().into(), pdf(document)))
            .collect()
    }
}

fn require(holds: bool, otherwise: StatusCode) -> Result<(), StatusCode> {
    holds.then_some(()).ok_or(otherwise)
}

async fn token(Form(form): Form<HashMap<String, String>>) -> Result<Json<Value>, StatusCode> {
    let scope = "system/DocumentReference.cruds system/Patient.rs system/Organization.rs system/ValueSet.rs";
    let expected =
        [("grant_type", "client_credentials"), ("client_id", "psqa"), ("client_secret", SECRET), ("scope", scope)];
    require(form == expected.map(|(key, value)| (key.into(), value.into())).into(), StatusCode::BAD_REQUEST)?;
    Ok(Json(json!({"access_token": "token-1", "token_type": "Bearer"})))
}

async fn search(
    State(chart): State<Shared>,
    Path(kind): Path<String>,
    headers: HeaderMap,
    Query(query): Query<Vec<(String, String)>>,
) -> Result<Json<Value>, StatusCode> {
    require(headers["authorization"] == "Bearer token-1", StatusCode::UNAUTHORIZED)?;
    let chart = chart.lock().unwrap();
    let found: Vec<Value> = match (
        kind.as_str(),
        &query.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect::<Vec<_>>()[..],
    ) {
        // Loose, as some servers are.
        ("Patient", [("identifier", id)]) => chart
            .patients
            .iter()
            .filter(|own| own["identifier"][0]["value"].as_str().unwrap().starts_with(id))
            .cloned()
            .collect(),
        ("Organization", [("type", "prov"), ("active", "true")]) => {
            vec![json!({"resourceType": "Organization", "id": "Org-1", "name": "Radiotherapy"})]
        }
        (
            "ValueSet/$expand",
            [("url", "http://varian.com/fhir/ValueSet/documentreference-type"), ("publisher", "Org-1")],
        ) => {
            vec![
                json!({"resourceType": "ValueSet", "expansion": {"contains": [{"code": "7", "display": "Letter"}, {"code": "12", "display": "Physics"}]}}),
            ]
        }
        ("DocumentReference", [("patient", id)]) => chart
            .documents
            .iter()
            .filter(|own| own["subject"]["reference"] == format!("Patient/{id}"))
            .cloned()
            .collect(),
        _ => return Err(StatusCode::BAD_REQUEST),
    };
    Ok(Json(
        json!({"resourceType": "Bundle", "total": found.len(), "entry": found.iter().map(|resource| json!({"resource": resource})).collect::<Vec<_>>()}),
    ))
}

async fn create(
    State(chart): State<Shared>,
    Path(kind): Path<String>,
    headers: HeaderMap,
    Json(document): Json<Value>,
) -> Result<StatusCode, StatusCode> {
    require(
        headers["authorization"] == "Bearer token-1"
            && headers["content-type"] == "application/fhir+json"
            && kind == "DocumentReference",
        StatusCode::BAD_REQUEST,
    )?;
    let (system, attachment) = (
        "http://varian.com/fhir/CodeSystem/DocumentReference/documentreference",
        &document["content"][0]["attachment"],
    );
    let in_the_past = |date: &Value| {
        date.as_str()
            .and_then(|date| chrono::DateTime::parse_from_rfc3339(date).ok())
            .is_some_and(|date| date < psqa::clock::now() - chrono::TimeDelta::minutes(2))
    };
    let conforms = [&document["status"], &document["docStatus"], &attachment["contentType"]]
        == ["current", "preliminary", "application/pdf"]
        && document["type"]["coding"]
            == json!([{"system": format!("{system}-type"), "code": "12", "display": "Physics"}])
        && document["category"] == json!([{"coding": [{"system": format!("{system}-class"), "code": "PDF"}]}])
        && document["extension"]
            == json!([{"url": "http://varian.com/fhir/v1/StructureDefinition/documentreference-documentLocation", "valueString": "file-server"}])
        && in_the_past(&document["date"])
        && in_the_past(&attachment["creation"])
        && attachment["title"].is_string()
        && document["masterIdentifier"]["value"].is_string()
        && document["identifier"].is_null()
        && document["relatesTo"].is_null();
    require(conforms, StatusCode::UNPROCESSABLE_ENTITY)?;
    let delay = {
        let mut chart = chart.lock().unwrap();
        chart.posts += 1;
        std::mem::take(&mut chart.delay)
    };
    // It goes on when the client has given up.
    let filing = tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        chart.lock().unwrap().documents.push(document);
    });
    filing.await.map(|()| StatusCode::CREATED).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}
