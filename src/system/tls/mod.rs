//! The cryptography behind every TLS connection, and the certificates of peers.

mod advice;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub use advice::advice;
use trust::Trust;

/// In PEM.
#[derive(Debug, Clone, PartialEq)]
pub struct TlsFiles {
    /// Our own certificate chain and its key. A listener needs them.
    pub own: Option<[PathBuf; 2]>,
    /// Who signs the other side's certificate. A sender needs it; with it, a listener asks for one.
    pub authority: Option<PathBuf>,
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but aws-lc needs a large C build"
)]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// reqwest panics without a provider. Calling this again does nothing.
pub fn install_provider() {
    let _ = provider().install_default();
}

fn unusable(path: &Path, why: impl ToString) -> String {
    format!("cannot use {}: {}", path.display(), why.to_string())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|error| unusable(path, error))?;
    if all.is_empty() {
        Err(unusable(path, "it holds no certificate in PEM"))
    } else {
        Ok(all)
    }
}

fn key(path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_file(path).map_err(|error| unusable(path, error))
}

fn roots(path: &Path) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    certificates(path)?
        .into_iter()
        .try_for_each(|certificate| roots.add(certificate))
        .map_err(|error| unusable(path, error))?;
    Ok(roots)
}

impl TlsFiles {
    /// From the keys `tls_certificate`, `tls_key` and `tls_ca_file`; None if there is none of them.
    pub fn of(written: [Option<PathBuf>; 3], folder: &Path) -> Result<Option<Self>, String> {
        match written.map(|file| file.map(|file| folder.join(file))) {
            [None, None, None] => Ok(None),
            [None, None, authority] => Ok(Some(Self {
                own: None,
                authority,
            })),
            [Some(certificate), Some(key), authority] => Ok(Some(Self {
                own: Some([certificate, key]),
                authority,
            })),
            _ => Err("name both tls_certificate and tls_key, or neither".into()),
        }
    }

    pub fn for_listening(&self) -> Result<Arc<ServerConfig>, String> {
        let [own, own_key] = self
            .own
            .as_ref()
            .ok_or("listening with TLS takes tls_certificate and tls_key")?;
        let verifier = match &self.authority {
            Some(path) => {
                let by_authority = WebPkiClientVerifier::builder_with_provider(
                    roots(path)?.into(),
                    provider().into(),
                )
                .build()
                .map_err(|error| unusable(path, error))?;
                Arc::new(Trust {
                    by_authority,
                    listed: certificates(path)?,
                })
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let config = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_client_cert_verifier(verifier)
            .with_single_cert(certificates(own)?, key(own_key)?);
        config
            .map(Arc::new)
            .map_err(|error| unusable(own_key, error))
    }

    pub fn for_sending(&self) -> Result<ClientConfig, String> {
        let path = self
            .authority
            .as_ref()
            .ok_or("sending with TLS takes tls_ca_file")?;
        let by_authority =
            WebPkiServerVerifier::builder_with_provider(roots(path)?.into(), provider().into())
                .build()
                .map_err(|error| unusable(path, error))?;
        let config = ClientConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Trust {
                by_authority,
                listed: certificates(path)?,
            }));
        match &self.own {
            Some([own, own_key]) => config
                .with_client_auth_cert(certificates(own)?, key(own_key)?)
                .map_err(|error| unusable(own_key, error)),
            None => Ok(config.with_no_client_auth()),
        }
    }
}
