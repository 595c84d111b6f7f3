//! `[[archives]]`: the systems that past plans are fetched from.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::names::repeated;
use super::peers::{AeTitle, Peer, Sender, Subnet};
use crate::system::tls::WrittenTls;

const TIMEOUT_S: u16 = 120;

#[derive(Debug, Clone, PartialEq)]
pub struct Archive {
    pub name: String,
    /// Where we send our queries.
    pub peer: Peer,
    /// The title under which it sends us plans, and its addresses besides that of `peer`.
    pub caller: Sender,
    /// How long it may stay silent.
    pub timeout: Duration,
    /// The rest that it gets before each request.
    pub pause: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenArchive {
    name: String,
    ae_title: AeTitle,
    address: String,
    sends_as: Option<AeTitle>,
    #[serde(default)]
    sends_from: Vec<Subnet>,
    timeout_s: Option<NonZeroU16>,
    #[serde(default)]
    pause_ms: u16,
    tls_certificate: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    tls_ca_file: Option<PathBuf>,
}

pub(super) fn check(written: Vec<WrittenArchive>, folder: &Path) -> Result<Vec<Archive>, String> {
    let mut archives = Vec::new();
    for archive in written {
        let name = archive.name.clone();
        let checked = archive.check(folder);
        archives.push(checked.map_err(|problem| format!("the archive {name:?}: {problem}"))?);
    }
    if let Some(name) = repeated(archives.iter().map(|archive| &archive.name)) {
        return Err(format!("two [[archives]] are called {name:?}"));
    }
    Ok(archives)
}

impl WrittenArchive {
    fn check(self, folder: &Path) -> Result<Archive, String> {
        if self.name.is_empty() || self.name.contains(char::is_control) {
            return Err("its name must be one line, and not empty".into());
        }
        let tls = WrittenTls {
            certificate: self.tls_certificate,
            key: self.tls_key,
            ca_file: self.tls_ca_file,
        };
        let timeout_s = self.timeout_s.map_or(TIMEOUT_S, NonZeroU16::get);
        Ok(Archive {
            name: self.name,
            caller: Sender {
                ae_title: self.sends_as.unwrap_or(self.ae_title.clone()),
                from: self.sends_from,
            },
            peer: Peer {
                tls: tls.check_for_calling(folder)?,
                ..Peer::new(self.ae_title, self.address)?
            },
            timeout: Duration::from_secs(timeout_s.into()),
            pause: Duration::from_millis(self.pause_ms.into()),
        })
    }
}
