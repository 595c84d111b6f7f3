//! Talks HTTPS to ARIA, with an access token.
//!
//! Errors name only the step, the status and codes, since addresses and replies may hold patient
//! data or the secret.

use std::error::Error;

use reqwest::{Client, RequestBuilder, StatusCode, Url, header};
use serde_json::Value;

use super::errors::{Trouble, check_reply};
use super::json::list;
use crate::system::settings::Aria;
use crate::system::tls::{self, TlsFiles};

const SCOPE: &str =
    "system/DocumentReference.cruds system/Patient.rs system/Organization.rs system/ValueSet.rs";
const FHIR_JSON: &str = "application/fhir+json";
const BYTE_ORDER_MARK: &str = "\u{feff}";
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

/// Escapes the characters that separate values in a FHIR search.
pub fn escaped(value: &str) -> String {
    let mut escaped = String::new();
    for letter in value.chars() {
        if "\\,|$".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

fn network(step: &str, error: reqwest::Error) -> Trouble {
    let error = error.without_url();
    let cause = tls::advice(&error, "ca_file").unwrap_or_else(|| root_cause(&error));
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
        let config = files.for_sending().map_err(Trouble::Unavailable)?;
        builder = builder.tls_backend_preconfigured(config);
    }
    builder
        .build()
        .map_err(|error| Trouble::Unavailable(network("setting up TLS", error).to_string()))
}

/// Sends the request, and turns any error in the reply into [`Trouble`].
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

    let json = bytes
        .strip_prefix(BYTE_ORDER_MARK.as_bytes())
        .unwrap_or(&bytes);
    let reply = Reply {
        status: response.status(),
        body: serde_json::from_slice(json).unwrap_or_default(),
    };
    check_reply(step, reply.status, &reply.body)?;
    Ok(reply)
}

/// Like [`send`], for a request whose reply must be JSON.
async fn fetch(step: &str, request: RequestBuilder) -> Result<Value, Trouble> {
    match send(step, request).await?.body {
        Value::Null => Err(Trouble::MayPass(format!("{step}: the reply is not JSON"))),
        body => Ok(body),
    }
}

impl<'a> Session<'a> {
    /// Asks for a token. Trouble here is never the report's fault, so it is always `Unavailable`,
    /// and the report waits until it is mended.
    pub async fn open(aria: &'a Aria) -> Result<Self, Trouble> {
        let secret = std::fs::read_to_string(&aria.client_secret_file).map_err(|error| {
            Trouble::Unavailable(format!("cannot read client_secret_file: {error}"))
        })?;
        let secret = secret.trim_start_matches(BYTE_ORDER_MARK).trim();
        let client = client(aria)?;

        let form = [
            ("grant_type", "client_credentials"),
            ("client_id", &aria.client_id),
            ("client_secret", secret),
            ("scope", SCOPE),
        ];
        let request = client.post(aria.token_url.clone()).form(&form);
        let reply = fetch("asking for a token", request)
            .await
            .map_err(|trouble| Trouble::Unavailable(trouble.to_string()))?;
        let Some(token) = reply["access_token"].as_str() else {
            let problem = "asking for a token: the reply has none";
            return Err(Trouble::Unavailable(problem.into()));
        };

        Ok(Self {
            aria,
            client,
            token: token.into(),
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
        let mut request = self.client.get(self.url(path)).query(query);
        let mut found = Vec::new();
        for _ in 0..MAX_PAGES {
            request = request
                .bearer_auth(&self.token)
                .header(header::ACCEPT, FHIR_JSON);
            let page = fetch(&step, request).await?;
            if page["resourceType"] != "Bundle" && page["resourceType"] != kind {
                let problem = format!("{step}: the reply is not a FHIR bundle");
                return Err(Trouble::MayPass(problem));
            }
            found.extend(resources_of_kind(&page, kind));

            let links = list(&page["link"]);
            let Some(next_link) = links.iter().find(|link| link["relation"] == "next") else {
                if page["total"]
                    .as_u64()
                    .is_some_and(|total| total > found.len() as u64)
                {
                    let problem = format!("{step}: ARIA found more than it returned");
                    return Err(Trouble::NeedsPerson(problem));
                }
                return Ok(found);
            };
            let Some(next_url) = self.url_on_our_server(next_link) else {
                let problem = format!("{step}: the next page is not on the server of fhir_url");
                return Err(Trouble::NeedsPerson(problem));
            };
            request = self.client.get(next_url);
        }
        let problem = format!("{step}: there are over {MAX_PAGES} pages");
        Err(Trouble::NeedsPerson(problem))
    }

    /// None if the link leads anywhere else, since the token must go to no other server.
    fn url_on_our_server(&self, link: &Value) -> Option<Url> {
        let url = Url::parse(link["url"].as_str()?).ok()?;
        if url.origin() != self.aria.fhir_url.origin() {
            return None;
        }
        Some(url)
    }

    /// Posts a new resource.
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

/// A page is either a bundle of resources, or one resource by itself.
fn resources_of_kind(page: &Value, kind: &str) -> Vec<Value> {
    let entries = list(&page["entry"]).iter().map(|entry| &entry["resource"]);
    entries
        .chain([page])
        .filter(|resource| resource["resourceType"] == kind)
        .cloned()
        .collect()
}
