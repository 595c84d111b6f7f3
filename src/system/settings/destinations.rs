//! Where reports go, as written and as checked.

use std::fmt;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::{AeTitle, Peer, known_machines};
use crate::domain::clinic::Clinic;
use crate::formats::report::file_name::NameTemplate;
use crate::qa::verdict::Verdict;
use crate::system::tls::TlsFiles;

const ARIA_TIMEOUT_S: u16 = 30;

#[derive(Debug, Clone, PartialEq)]
pub struct Destination {
    pub name: String,
    pub route: Route,
    pub formats: Vec<Format>,
    /// Each empty for all.
    pub machines: Vec<String>,
    pub verdicts: Vec<Verdict>,
}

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenDestination {
    name: String,
    kind: RouteKind,
    formats: Option<Vec<Format>>,
    #[serde(default)]
    machines: Vec<String>,
    #[serde(default)]
    verdicts: Vec<Verdict>,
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
        self.checked(clinic, folder)
            .map_err(|problem| format!("the destination {name:?}: {problem}"))
    }

    fn checked(mut self, clinic: &Clinic, folder: &Path) -> Result<Destination, String> {
        if self.name.is_empty() || self.name.contains(|c: char| c == '/' || c.is_control()) {
            return Err("its name must not be empty or hold a slash".into());
        }
        let route = self.take_route(folder)?;
        let left_over = [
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
        if let Some((key, _)) = left_over.into_iter().find(|(_, is_there)| *is_there) {
            return Err(format!(
                "`{key}` does not belong to this kind of destination"
            ));
        }
        let offered = route.formats();
        let mut formats = self.formats.unwrap_or(vec![offered[0]]);
        formats.sort();
        formats.dedup();
        if formats.is_empty() || !formats.iter().all(|format| offered.contains(format)) {
            return Err(format!(
                "its formats must be among {}",
                offered
                    .iter()
                    .map(Format::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            ));
        }
        Ok(Destination {
            machines: known_machines(&self.machines, clinic)?,
            name: self.name,
            route,
            formats,
            verdicts: self.verdicts,
        })
    }

    fn take_route(&mut self, folder: &Path) -> Result<Route, String> {
        Ok(match self.kind {
            RouteKind::Dicom => {
                let tls = TlsFiles::of(
                    [
                        self.tls_certificate.take(),
                        self.tls_key.take(),
                        self.tls_ca_file.take(),
                    ],
                    folder,
                )?;
                if tls.as_ref().is_some_and(|tls| tls.authority.is_none()) {
                    return Err("with TLS it needs `tls_ca_file`".into());
                }
                Route::Dicom(Peer {
                    tls,
                    ..Peer::new(
                        required(&mut self.ae_title, "ae_title")?,
                        required(&mut self.address, "address")?,
                    )?
                })
            }
            RouteKind::Folder => Route::Folder(Folder {
                path: folder.join(required(&mut self.path, "path")?),
                name_template: self.name_template.take().unwrap_or_default(),
            }),
            RouteKind::AriaFhir => Route::Aria(Box::new(Aria {
                fhir_url: https(&mut self.fhir_url, "fhir_url")?,
                token_url: https(&mut self.token_url, "token_url")?,
                client_id: required(&mut self.client_id, "client_id")?,
                client_secret_file: folder.join(required(
                    &mut self.client_secret_file,
                    "client_secret_file",
                )?),
                ca_file: self.ca_file.take().map(|path| folder.join(path)),
                organization: self.organization.take(),
                document_type: required(&mut self.document_type, "document_type")?,
                timeout: Duration::from_secs(
                    self.timeout_s
                        .take()
                        .map_or(ARIA_TIMEOUT_S, NonZeroU16::get)
                        .into(),
                ),
            })),
        })
    }
}

fn required<T>(value: &mut Option<T>, key: &str) -> Result<T, String> {
    value.take().ok_or(format!("`{key}` is missing"))
}

fn https(value: &mut Option<String>, key: &str) -> Result<Url, String> {
    let is_plain = |url: &Url| {
        url.scheme() == "https"
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
    };
    Url::parse(&required(value, key)?)
        .ok()
        .filter(is_plain)
        .ok_or(format!(
            "`{key}` must be an https address, without a password or a query"
        ))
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
    pub fn wants(&self, machine: Option<&str>, verdict: Verdict) -> bool {
        (self.machines.is_empty()
            || self
                .machines
                .iter()
                .any(|own| Some(own.as_str()) == machine))
            && (self.verdicts.is_empty() || self.verdicts.contains(&verdict))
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
