//! Where reports and QA records go, as written and as checked.

use std::fmt;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::clinic::known_machines;
use super::peers::{AeTitle, Peer};
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::formats::report::file_name::NameTemplate;
use crate::qa::verdict::Verdict;
use crate::system::tls::WrittenTls;

const ARIA_TIMEOUT_S: u16 = 30;

#[derive(Debug, Clone, PartialEq)]
pub struct Destination {
    pub name: String,
    pub route: Route,
    pub formats: Vec<Format>,
    /// The machines whose reports and records it takes; empty for all.
    pub machines: Vec<MachineName>,
    /// The verdicts whose reports it takes; empty for all.
    pub verdicts: Vec<Verdict>,
    /// Whether it takes reports at all.
    pub reports: bool,
    /// Whether it takes signed QA records, whatever their plans' verdicts.
    pub records: bool,
}

/// How reports reach a destination.
#[derive(Debug, Clone, PartialEq)]
pub enum Route {
    Dicom(Peer),
    Folder(Folder),
    Aria(Box<Aria>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Folder {
    pub path: PathBuf,
    pub name_template: NameTemplate,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Aria {
    pub fhir_url: Url,
    pub token_url: Url,
    pub client_id: String,
    /// A file of its own, so that the secret is in no settings that are shown or copied.
    pub client_secret_file: PathBuf,
    pub ca_file: Option<PathBuf>,
    pub organization: Option<String>,
    pub document_type: String,
    pub timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Sr,
    Pdf,
    Image,
    Json,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum RouteKind {
    Dicom,
    Folder,
    AriaFhir,
}

/// Has the keys of every kind of destination. Checking takes out those of its own kind, so any
/// that is left over is a mistake.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenDestination {
    name: String,
    kind: RouteKind,
    formats: Option<Vec<Format>>,
    #[serde(default)]
    machines: Vec<MachineName>,
    #[serde(default)]
    verdicts: Vec<Verdict>,
    reports: Option<bool>,
    #[serde(default)]
    records: bool,
    ae_title: Option<AeTitle>,
    address: Option<String>,
    tls_certificate: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    tls_ca_file: Option<PathBuf>,
    path: Option<PathBuf>,
    name_template: Option<NameTemplate>,
    fhir_url: Option<String>,
    token_url: Option<String>,
    client_id: Option<String>,
    client_secret_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    organization: Option<String>,
    document_type: Option<String>,
    timeout_s: Option<NonZeroU16>,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dicom(peer) => write!(f, "DICOM, {}@{}", peer.ae_title, peer.address),
            Self::Folder(folder) => write!(f, "Folder, {}", folder.path.display()),
            Self::Aria(aria) => write!(f, "ARIA, {}", aria.fhir_url.origin().ascii_serialization()),
        }
    }
}

impl WrittenDestination {
    pub(super) fn check(self, clinic: &Clinic, folder: &Path) -> Result<Destination, String> {
        let name = self.name.clone();
        self.into_destination(clinic, folder)
            .map_err(|problem| format!("the destination {name:?}: {problem}"))
    }

    fn into_destination(mut self, clinic: &Clinic, folder: &Path) -> Result<Destination, String> {
        if self.name.is_empty() || self.name.contains('/') || self.name.contains(char::is_control) {
            return Err("its name must not be empty or hold a slash".into());
        }

        let route = match self.kind {
            RouteKind::Dicom => Route::Dicom(self.take_peer(folder)?),
            RouteKind::Folder => Route::Folder(self.take_folder(folder)?),
            RouteKind::AriaFhir => Route::Aria(Box::new(self.take_aria(folder)?)),
        };
        if let Some(key) = self.left_over_key() {
            return Err(format!(
                "`{key}` does not belong to this kind of destination"
            ));
        }

        let reports = self.reports.unwrap_or(true);
        if !reports && !self.records {
            return Err("it would get nothing: `reports = false` needs `records = true`".into());
        }

        Ok(Destination {
            formats: check_formats(self.formats, &route)?,
            machines: known_machines(&self.machines, clinic)?,
            name: self.name,
            route,
            verdicts: self.verdicts,
            reports,
            records: self.records,
        })
    }

    fn take_peer(&mut self, folder: &Path) -> Result<Peer, String> {
        let written_tls = WrittenTls {
            certificate: self.tls_certificate.take(),
            key: self.tls_key.take(),
            ca_file: self.tls_ca_file.take(),
        };
        let tls = written_tls.check_for_calling(folder)?;

        let ae_title = take_required(&mut self.ae_title, "ae_title")?;
        let address = take_required(&mut self.address, "address")?;
        Ok(Peer {
            tls,
            ..Peer::new(ae_title, address)?
        })
    }

    fn take_folder(&mut self, folder: &Path) -> Result<Folder, String> {
        Ok(Folder {
            path: folder.join(take_required(&mut self.path, "path")?),
            name_template: self.name_template.take().unwrap_or_default(),
        })
    }

    fn take_aria(&mut self, folder: &Path) -> Result<Aria, String> {
        let timeout_s = self
            .timeout_s
            .take()
            .map_or(ARIA_TIMEOUT_S, NonZeroU16::get);
        Ok(Aria {
            fhir_url: take_https_url(&mut self.fhir_url, "fhir_url")?,
            token_url: take_https_url(&mut self.token_url, "token_url")?,
            client_id: take_required(&mut self.client_id, "client_id")?,
            client_secret_file: folder.join(take_required(
                &mut self.client_secret_file,
                "client_secret_file",
            )?),
            ca_file: self.ca_file.take().map(|path| folder.join(path)),
            organization: self.organization.take(),
            document_type: take_required(&mut self.document_type, "document_type")?,
            timeout: Duration::from_secs(timeout_s.into()),
        })
    }

    /// The first key that the route has not taken.
    fn left_over_key(&self) -> Option<&'static str> {
        let keys = [
            ("ae_title", self.ae_title.is_some()),
            ("address", self.address.is_some()),
            ("tls_certificate", self.tls_certificate.is_some()),
            ("tls_key", self.tls_key.is_some()),
            ("tls_ca_file", self.tls_ca_file.is_some()),
            ("path", self.path.is_some()),
            ("name_template", self.name_template.is_some()),
            ("fhir_url", self.fhir_url.is_some()),
            ("token_url", self.token_url.is_some()),
            ("client_id", self.client_id.is_some()),
            ("client_secret_file", self.client_secret_file.is_some()),
            ("ca_file", self.ca_file.is_some()),
            ("organization", self.organization.is_some()),
            ("document_type", self.document_type.is_some()),
            ("timeout_s", self.timeout_s.is_some()),
        ];
        let (key, _) = keys.into_iter().find(|(_, is_there)| *is_there)?;
        Some(key)
    }
}

fn check_formats(written: Option<Vec<Format>>, route: &Route) -> Result<Vec<Format>, String> {
    let offered = route.formats();
    let mut formats = written.unwrap_or(vec![offered[0]]);
    formats.sort();
    formats.dedup();
    if formats.is_empty() || !formats.iter().all(|format| offered.contains(format)) {
        let names: Vec<String> = offered.iter().map(Format::to_string).collect();
        return Err(format!("its formats must be among {}", names.join(", ")));
    }
    Ok(formats)
}

fn take_required<T>(value: &mut Option<T>, key: &str) -> Result<T, String> {
    value.take().ok_or(format!("`{key}` is missing"))
}

fn take_https_url(value: &mut Option<String>, key: &str) -> Result<Url, String> {
    match Url::parse(&take_required(value, key)?) {
        Ok(url) if is_plain_https(&url) => Ok(url),
        _ => Err(format!(
            "`{key}` must be an https address, without a password or a query"
        )),
    }
}

fn is_plain_https(url: &Url) -> bool {
    url.scheme() == "https"
        && url.username().is_empty()
        && url.password().is_none()
        && url.query().is_none()
}

impl Route {
    /// What it can carry; the first is the default.
    pub fn formats(&self) -> &'static [Format] {
        match self {
            Self::Dicom(_) => &Format::DICOM,
            Self::Folder(_) => &[Format::Pdf, Format::Json],
            Self::Aria(_) => &[Format::Pdf],
        }
    }
}

impl Destination {
    /// Whether a report with this machine and verdict goes here.
    pub fn wants(&self, machine: Option<&MachineName>, verdict: Verdict) -> bool {
        let wants_verdict = self.verdicts.is_empty() || self.verdicts.contains(&verdict);
        self.reports && wants_verdict && self.wants_machine(machine)
    }

    /// Whether the signed QA record of a plan on this machine goes here.
    pub fn wants_records_of(&self, machine: Option<&MachineName>) -> bool {
        self.records && self.wants_machine(machine)
    }

    fn wants_machine(&self, machine: Option<&MachineName>) -> bool {
        let is_listed = |machine: &MachineName| {
            self.machines
                .iter()
                .any(|listed| listed.as_str() == machine.as_str())
        };
        self.machines.is_empty() || machine.is_some_and(is_listed)
    }
}

impl Format {
    pub const DICOM: [Self; 3] = [Self::Sr, Self::Pdf, Self::Image];
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
