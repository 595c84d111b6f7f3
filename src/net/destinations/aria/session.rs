//! HTTPS to ARIA. Errors name only the step, the status and codes: addresses and replies may hold patient data or the secret.

use reqwest::{Client, RequestBuilder, StatusCode, Url, header};
use serde_json::Value;

use super::errors::{Trouble, check_reply};
use super::list;
use crate::system::settings::Aria;
use crate::system::tls::{self, TlsFiles};

const SCOPE: &str =
    "system/DocumentReference.cruds system/Patient.rs system/Organization.rs system/ValueSet.rs";
const FHIR_JSON: &str = "application/fhir+json";
const MAX_REPLY_BYTES: usize = 64 << 20;
const MAX_PAGES: usize = 100;

pub struct Reply {
    pub status: StatusCode,
    /// Null if it is not JSON.
    pub body: Value,
}

pub struct Session<'a> {
    aria: &'a Aria,
    client: Client,
    token: String,
}

/// In a FHIR search these characters separate values.
pub fn escaped(value: &str) -> String {
    value
        .chars()
        .flat_map(|c| "\\,|$".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

fn network(step: &str, error: reqwest::Error) -> Trouble {
    let error = error.without_url();
    let root_cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    })
    .last();
    let cause = tls::advice(&error, "ca_file")
        .or(root_cause.map(ToString::to_string))
        .unwrap_or_default();
    let problem = format!("{step}: {cause}");
    if error.is_connect() {
        Trouble::Unavailable(problem)
    } else {
        Trouble::MayPass(problem)
    }
}

/// The files are read for each delivery, so that a renewed secret or certificate needs no restart.
fn client(aria: &Aria) -> Result<Client, Trouble> {
    tls::install_provider();
    let mut builder = Client::builder()
        .https_only(true)
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .timeout(aria.timeout);
    if let Some(path) = &aria.ca_file {
        let files = TlsFiles {
            own: None,
            authority: Some(path.clone()),
        };
        builder =
            builder.tls_backend_preconfigured(files.for_sending().map_err(Trouble::Unavailable)?);
    }
    builder
        .build()
        .map_err(|error| Trouble::Unavailable(network("setting up TLS", error).to_string()))
}

async fn send(step: &str, request: RequestBuilder) -> Result<Reply, Trouble> {
    let mut response = request.send().await.map_err(|error| network(step, error))?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|error| network(step, error))?
    {
        bytes.extend(chunk);
        if bytes.len() > MAX_REPLY_BYTES {
            return Err(Trouble::MayPass(format!(
                "{step}: the reply is over {} MiB",
                MAX_REPLY_BYTES >> 20
            )));
        }
    }
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let reply = Reply {
        status: response.status(),
        body: serde_json::from_slice(json).unwrap_or_default(),
    };
    check_reply(step, reply.status, &reply.body)?;
    Ok(reply)
}

async fn fetch(step: &str, request: RequestBuilder) -> Result<Value, Trouble> {
    match send(step, request).await?.body {
        Value::Null => Err(Trouble::MayPass(format!("{step}: the reply is not JSON"))),
        body => Ok(body),
    }
}

impl<'a> Session<'a> {
    /// Any trouble here is no fault of the report, which waits until it is mended.
    pub async fn open(aria: &'a Aria) -> Result<Self, Trouble> {
        let secret = std::fs::read_to_string(&aria.client_secret_file).map_err(|error| {
            Trouble::Unavailable(format!("cannot read client_secret_file: {error}"))
        })?;
        let client = client(aria)?;
        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &aria.client_id),
            (
                "client_secret",
                secret.trim_start_matches('\u{feff}').trim(),
            ),
            ("scope", SCOPE),
        ];
        let reply = fetch(
            "asking for a token",
            client.post(aria.token_url.clone()).form(&form),
        )
        .await
        .map_err(|trouble| Trouble::Unavailable(trouble.to_string()))?;
        let token = reply["access_token"]
            .as_str()
            .ok_or(Trouble::Unavailable(
                "asking for a token: the reply has none".into(),
            ))?
            .into();
        Ok(Self {
            aria,
            client,
            token,
        })
    }

    fn url(&self, path: &str) -> String {
        format!(
            "{}/{path}",
            self.aria.fhir_url.as_str().trim_end_matches('/')
        )
    }

    /// The resources of this kind on every page of the result.
    pub async fn search(
        &self,
        path: &str,
        kind: &str,
        query: &[(&str, &str)],
    ) -> Result<Vec<Value>, Trouble> {
        let step = format!("searching for {kind}");
        let (mut request, mut found) = (self.client.get(self.url(path)).query(query), Vec::new());
        for _ in 0..MAX_PAGES {
            let reply = fetch(
                &step,
                request
                    .bearer_auth(&self.token)
                    .header(header::ACCEPT, FHIR_JSON),
            )
            .await?;
            if reply["resourceType"] != "Bundle" && reply["resourceType"] != kind {
                return Err(Trouble::MayPass(format!(
                    "{step}: the reply is not a FHIR bundle"
                )));
            }
            let resources = list(&reply["entry"])
                .iter()
                .map(|entry| &entry["resource"])
                .chain([&reply]);
            found.extend(
                resources
                    .filter(|resource| resource["resourceType"] == kind)
                    .cloned(),
            );
            let Some(next) = list(&reply["link"])
                .iter()
                .find(|link| link["relation"] == "next")
            else {
                let is_whole = reply["total"]
                    .as_u64()
                    .is_none_or(|total| total <= found.len() as u64);
                return if is_whole {
                    Ok(found)
                } else {
                    Err(Trouble::NeedsPerson(format!(
                        "{step}: ARIA found more than it returned"
                    )))
                };
            };
            // The token goes to no other server.
            let url = next["url"]
                .as_str()
                .and_then(|url| Url::parse(url).ok())
                .filter(|url| url.origin() == self.aria.fhir_url.origin());
            request = self.client.get(url.ok_or(Trouble::NeedsPerson(format!(
                "{step}: the next page is not on the server of fhir_url"
            )))?);
        }
        Err(Trouble::NeedsPerson(format!(
            "{step}: there are over {MAX_PAGES} pages"
        )))
    }

    pub async fn create(&self, kind: &str, resource: &Value) -> Result<Reply, Trouble> {
        let request = self
            .client
            .post(self.url(kind))
            .bearer_auth(&self.token)
            .header(header::CONTENT_TYPE, FHIR_JSON)
            .header(header::ACCEPT, FHIR_JSON);
        send("filing the document", request.body(resource.to_string())).await
    }
}
