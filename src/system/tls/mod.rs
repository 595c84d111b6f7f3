//! The cryptography behind every TLS connection, and the certificates of peers.

mod advice;
mod self_signed;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub use advice::advice;
pub use self_signed::SelfSigned;
use trust::Trust;

/// The PEM files of one end of a TLS connection.
#[derive(Debug, Clone, PartialEq)]
pub struct TlsFiles {
    /// Our own certificate chain and its key. A listener needs them.
    pub own: Option<[PathBuf; 2]>,
    /// The certificates that we trust: the peers' own, or their authorities'. Sending needs this
    /// file. A listener that has it asks each caller for a certificate.
    pub authority: Option<PathBuf>,
}

/// The settings' keys `tls_certificate`, `tls_key` and `tls_ca_file`, not yet checked.
pub(super) struct WrittenTls {
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
}

impl WrittenTls {
    /// None if no file is named. Relative paths start from `folder`.
    pub(super) fn check(self, folder: &Path) -> Result<Option<TlsFiles>, String> {
        let own = match (self.certificate, self.key) {
            (Some(certificate), Some(key)) => Some([folder.join(certificate), folder.join(key)]),
            (None, None) => None,
            _ => return Err("name both tls_certificate and tls_key, or neither".into()),
        };
        let authority = self.ca_file.map(|file| folder.join(file));
        if own.is_none() && authority.is_none() {
            return Ok(None);
        }
        Ok(Some(TlsFiles { own, authority }))
    }

    /// The same for a peer that we call, whose certificate we must be able to check.
    pub(super) fn check_for_calling(self, folder: &Path) -> Result<Option<TlsFiles>, String> {
        let tls = self.check(folder)?;
        if tls.as_ref().is_some_and(|tls| tls.authority.is_none()) {
            return Err("with TLS it needs `tls_ca_file`".into());
        }
        Ok(tls)
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but aws-lc needs a large C build"
)]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Makes our cryptography the process's default, since reqwest panics without one. Calling this
/// again does nothing.
pub fn install_provider() {
    let _ = provider().install_default();
}

fn unusable(path: &Path, why: impl ToString) -> String {
    format!("cannot use {}: {}", path.display(), why.to_string())
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let entries = CertificateDer::pem_file_iter(path).map_err(|error| unusable(path, error))?;
    let mut certificates = Vec::new();
    for entry in entries {
        certificates.push(entry.map_err(|error| unusable(path, error))?);
    }
    if certificates.is_empty() {
        return Err(unusable(path, "it holds no certificate in PEM"));
    }
    Ok(certificates)
}

fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_file(path).map_err(|error| unusable(path, error))
}

fn read_roots(path: &Path) -> Result<Arc<RootCertStore>, String> {
    let mut roots = RootCertStore::empty();
    for certificate in read_certificates(path)? {
        roots
            .add(certificate)
            .map_err(|error| unusable(path, error))?;
    }
    Ok(Arc::new(roots))
}

fn client_verifier(ca_file: &Path) -> Result<Arc<dyn ClientCertVerifier>, String> {
    let by_authority =
        WebPkiClientVerifier::builder_with_provider(read_roots(ca_file)?, provider().into())
            .build()
            .map_err(|error| unusable(ca_file, error))?;
    Ok(Arc::new(Trust {
        by_authority,
        listed: read_certificates(ca_file)?,
    }))
}

fn server_verifier(ca_file: &Path) -> Result<Arc<Trust<WebPkiServerVerifier>>, String> {
    let by_authority =
        WebPkiServerVerifier::builder_with_provider(read_roots(ca_file)?, provider().into())
            .build()
            .map_err(|error| unusable(ca_file, error))?;
    Ok(Arc::new(Trust {
        by_authority,
        listed: read_certificates(ca_file)?,
    }))
}

impl TlsFiles {
    pub fn for_listening(&self) -> Result<Arc<ServerConfig>, String> {
        let Some([certificate, key]) = &self.own else {
            return Err("listening with TLS takes tls_certificate and tls_key".into());
        };
        let verifier = match &self.authority {
            Some(ca_file) => client_verifier(ca_file)?,
            None => WebPkiClientVerifier::no_client_auth(),
        };

        let config = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_client_cert_verifier(verifier)
            .with_single_cert(read_certificates(certificate)?, read_key(key)?)
            .map_err(|error| unusable(key, error))?;
        Ok(Arc::new(config))
    }

    pub fn for_sending(&self) -> Result<ClientConfig, String> {
        let Some(ca_file) = &self.authority else {
            return Err("sending with TLS takes tls_ca_file".into());
        };
        let verifier = server_verifier(ca_file)?;

        // rustls calls any verifier but its own dangerous. `trust.rs` says how ours differs.
        let config = ClientConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        match &self.own {
            Some([certificate, key]) => config
                .with_client_auth_cert(read_certificates(certificate)?, read_key(key)?)
                .map_err(|error| unusable(key, error)),
            None => Ok(config.with_no_client_auth()),
        }
    }
}
