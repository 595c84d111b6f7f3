//! DICOM peers: their titles and addresses, and who may send.

use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::str::FromStr;

use ipnet::IpNet;
use serde::Deserialize;

use crate::system::tls::TlsFiles;

/// The name of a DICOM application.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct AeTitle(pub(super) String);

/// A range of IP addresses, or a single one.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Subnet(pub IpNet);

/// A peer that may send to us.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sender {
    pub ae_title: AeTitle,
    pub from: Vec<Subnet>,
}

/// A peer that we call.
#[derive(Debug, Clone, PartialEq)]
pub struct Peer {
    pub ae_title: AeTitle,
    /// A host name or address, and a port.
    pub address: String,
    pub tls: Option<TlsFiles>,
}

impl Peer {
    pub fn new(ae_title: AeTitle, address: String) -> Result<Self, String> {
        check_host_and_port(&address)?;
        Ok(Self {
            ae_title,
            address,
            tls: None,
        })
    }
}

pub fn check_host_and_port(address: &str) -> Result<(), String> {
    match address.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<NonZeroU16>().is_ok() => Ok(()),
        _ => Err(format!(
            "the address {address:?} must be a host and a port, as in pacs.example.org:104"
        )),
    }
}

impl FromStr for Peer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (title, address) = text.rsplit_once('@').ok_or("write it as AE@HOST:PORT")?;
        Self::new(title.to_string().try_into()?, address.into())
    }
}

impl Sender {
    pub fn admits(&self, ae_title: &str, address: IpAddr) -> bool {
        // An IPv4 caller of an IPv6 socket shows as `::ffff:a.b.c.d`.
        let address = address.to_canonical();
        self.ae_title.0 == ae_title && self.from.iter().any(|subnet| subnet.0.contains(&address))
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
        let is_allowed = |byte: u8| (b' '..=b'~').contains(&byte) && byte != b'\\';
        if (1..=16).contains(&title.len()) && title.bytes().all(is_allowed) {
            return Ok(Self(title.into()));
        }
        Err(format!(
            "the AE title {text:?} must be 1 to 16 ASCII characters, without a backslash"
        ))
    }
}

impl TryFrom<String> for Subnet {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Ok(subnet) = text.trim().parse::<IpNet>() {
            Ok(Self(subnet))
        } else if let Ok(address) = text.trim().parse::<IpAddr>() {
            Ok(Self(address.into()))
        } else {
            Err(format!(
                "{text:?} is not an IP address or a subnet such as 192.0.2.0/24"
            ))
        }
    }
}

impl fmt::Display for AeTitle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
