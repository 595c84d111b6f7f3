//! `[node]`: the DICOM listener's title and address.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::Deserialize;

use super::peers::AeTitle;
use crate::system::tls::WrittenTls;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    pub ae_title: AeTitle,
    pub listen: SocketAddr,
    pub idle_timeout_s: NonZeroU16,
    // These three are empty once the file is checked: they become `Settings::node_tls`.
    tls_certificate: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    tls_ca_file: Option<PathBuf>,
}

impl Default for Node {
    fn default() -> Self {
        Self {
            ae_title: AeTitle("PSQA".into()),
            listen: ([127, 0, 0, 1], 11112).into(),
            idle_timeout_s: const { NonZeroU16::new(120).unwrap() },
            tls_certificate: None,
            tls_key: None,
            tls_ca_file: None,
        }
    }
}

impl Node {
    pub(super) fn take_tls(&mut self) -> WrittenTls {
        WrittenTls {
            certificate: self.tls_certificate.take(),
            key: self.tls_key.take(),
            ca_file: self.tls_ca_file.take(),
        }
    }
}
