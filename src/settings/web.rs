//! Where the console listens.

use std::{
    net::SocketAddr,
    num::NonZeroU16,
    path::{Path, PathBuf},
};

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    pub listen: SocketAddr,
    pub tls_certificate: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub idle_minutes: NonZeroU16,
}

impl Default for Web {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8080).into(),
            tls_certificate: None,
            tls_key: None,
            idle_minutes: const { NonZeroU16::new(60).unwrap() },
        }
    }
}

impl Web {
    pub(super) fn check(self, folder: &Path) -> Result<Self, String> {
        if self.tls_certificate.is_some() != self.tls_key.is_some() {
            return Err("[web] takes both tls_certificate and tls_key, or neither".into());
        } else if self.tls_key.is_none() && !self.listen.ip().is_loopback() {
            return Err(format!(
                "[web] listens on {}, beyond loopback, so it needs TLS: name tls_certificate and tls_key",
                self.listen
            ));
        }
        let [tls_certificate, tls_key] =
            [self.tls_certificate, self.tls_key].map(|file| file.map(|file| folder.join(file)));
        Ok(Self { tls_certificate, tls_key, ..self })
    }
}
