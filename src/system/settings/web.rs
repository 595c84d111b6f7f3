//! `[web]`: where the console listens.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::system::tls::{TlsFiles, WrittenTls};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    pub listen: SocketAddr,
    // These two are empty once the file is checked: they become `tls`.
    tls_certificate: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    #[serde(skip)]
    pub tls: Option<TlsFiles>,
    pub idle_minutes: NonZeroU16,
    /// Empty once the file is checked: it becomes `Settings::folder_roots`, which needs no restart.
    folder_roots: Vec<PathBuf>,
}

impl Default for Web {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8080).into(),
            tls_certificate: None,
            tls_key: None,
            tls: None,
            idle_minutes: const { NonZeroU16::new(60).unwrap() },
            folder_roots: Vec::new(),
        }
    }
}

impl Web {
    pub(super) fn take_roots(&mut self, folder: &Path) -> Result<Vec<PathBuf>, String> {
        let roots = std::mem::take(&mut self.folder_roots);
        if roots.iter().any(|root| root.as_os_str().is_empty()) {
            return Err("[web]: one of the folder_roots is empty".into());
        }
        Ok(roots.iter().map(|root| folder.join(root)).collect())
    }

    pub(super) fn check(mut self, folder: &Path) -> Result<Self, String> {
        let written_tls = WrittenTls {
            certificate: self.tls_certificate.take(),
            key: self.tls_key.take(),
            ca_file: None,
        };
        self.tls = written_tls
            .check(folder)
            .map_err(|problem| format!("[web]: {problem}"))?;

        if self.tls.is_none() && !self.listen.ip().is_loopback() {
            return Err(format!(
                "[web] listens on {}, beyond loopback, so it needs TLS: \
                 name tls_certificate and tls_key",
                self.listen
            ));
        }
        Ok(self)
    }
}
