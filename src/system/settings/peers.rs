//! DICOM peers: their titles and addresses, and who may send.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct AeTitle(pub(super) String);

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Subnet(pub IpNet);

#[derive(Debug, Clone, PartialEq, Deserialize)]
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
    pub tls: Option<crate::system::tls::TlsFiles>,
}

impl Peer {
    pub fn new(ae_title: AeTitle, address: String) -> Result<Self, String> {
        match address.rsplit_once(':') {
            Some((host, port))
                if !host.is_empty() && port.parse::<std::num::NonZeroU16>().is_ok() =>
            {
                Ok(Self {
                    ae_title,
                    address,
                    tls: None,
                })
            }
            _ => Err(format!(
                "the address {address:?} must be a host and a port, as in pacs.example.org:104"
            )),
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
        self.ae_title.0 == ae_title
            && self
                .from
                .iter()
                .any(|subnet| subnet.0.contains(&address.to_canonical()))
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
        if (1..=16).contains(&title.len())
            && title
                .bytes()
                .all(|byte| (b' '..=b'~').contains(&byte) && byte != b'\\')
        {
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
        let subnet = text
            .trim()
            .parse()
            .or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        subnet
            .map(Self)
            .map_err(|_| format!("{text:?} is not an IP address or a subnet such as 192.0.2.0/24"))
    }
}

impl fmt::Display for AeTitle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
