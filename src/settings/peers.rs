//! Who may send, and where reports go.

use std::{fmt, net::IpAddr, path::Path};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::clinic::known_machines;
use crate::assess::{Clinic, Verdict};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct AeTitle(pub(super) String);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Subnet(pub IpNet);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sender {
    pub ae_title: AeTitle,
    pub from: Vec<Subnet>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Peer {
    pub ae_title: AeTitle,
    /// A host name or address, and a port.
    pub address: String,
}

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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Sr,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum RouteKind {
    Dicom,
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
}

impl WrittenDestination {
    pub(super) fn check(self, clinic: &Clinic, folder: &Path) -> Result<Destination, String> {
        let name = self.name.clone();
        self.checked(clinic, folder).map_err(|problem| format!("the destination {name:?}: {problem}"))
    }

    fn checked(self, clinic: &Clinic, _folder: &Path) -> Result<Destination, String> {
        if self.name.is_empty() || self.name.contains(|c: char| c == '/' || c.is_control()) {
            return Err("its name must not be empty or hold a slash".into());
        }
        let (route, offered) = match self.kind {
            RouteKind::Dicom => (
                Route::Dicom(Peer::new(required(self.ae_title, "ae_title")?, required(self.address, "address")?)?),
                [Format::Sr],
            ),
        };
        let mut formats = self.formats.unwrap_or(vec![offered[0]]);
        formats.sort();
        formats.dedup();
        if formats.is_empty() || !formats.iter().all(|format| offered.contains(format)) {
            return Err(format!(
                "its formats must be among {}",
                offered.iter().map(Format::to_string).collect::<Vec<_>>().join(", ")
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
}

fn required<T>(value: Option<T>, key: &str) -> Result<T, String> {
    value.ok_or(format!("`{key}` is missing"))
}

impl Destination {
    pub fn wants(&self, machine: Option<&str>, verdict: Verdict) -> bool {
        (self.machines.is_empty() || self.machines.iter().any(|own| Some(own.as_str()) == machine))
            && (self.verdicts.is_empty() || self.verdicts.contains(&verdict))
    }
}

impl Peer {
    pub fn new(ae_title: AeTitle, address: String) -> Result<Self, String> {
        match address.rsplit_once(':') {
            Some((host, port)) if !host.is_empty() && port.parse::<std::num::NonZeroU16>().is_ok() => {
                Ok(Self { ae_title, address })
            }
            _ => Err(format!("the address {address:?} must be a host and a port, as in pacs.example.org:104")),
        }
    }
}

impl std::str::FromStr for Peer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (title, address) = text.rsplit_once('@').ok_or("write it as AE@HOST:PORT")?;
        Self::new(title.to_string().try_into()?, address.into())
    }
}

impl Sender {
    pub fn admits(&self, ae_title: &str, address: IpAddr) -> bool {
        self.ae_title.0 == ae_title && self.from.iter().any(|subnet| subnet.0.contains(&address.to_canonical()))
    }
}

impl AeTitle {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for AeTitle {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let title = text.trim();
        if (1..=16).contains(&title.len()) && title.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'\\') {
            return Ok(Self(title.into()));
        }
        Err(format!("the AE title {text:?} must be 1 to 16 ASCII characters, without a backslash"))
    }
}

impl TryFrom<String> for Subnet {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let subnet = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        subnet.map(Self).map_err(|_| format!("{text:?} is not an IP address or a subnet such as 192.0.2.0/24"))
    }
}

impl fmt::Display for AeTitle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Format {
    pub const ALL: [Self; 1] = [Self::Sr];
}
