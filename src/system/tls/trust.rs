//! Whom we trust: a peer whose certificate an authority in our file has signed, or whose own
//! certificate is in that file.
//!
//! `openssl req -x509` marks a self-signed certificate as an authority's and names no host in it.
//! webpki refuses both, though holding the very certificate is stronger proof than a signature. So
//! we forgive those two faults in a certificate that is in our file. The peer must still prove that
//! it has the key.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};

/// webpki's verifier, with the exception for certificates that are in our file.
#[derive(Debug)]
pub struct Trust<V: ?Sized> {
    pub by_authority: Arc<V>,
    pub listed: Vec<CertificateDer<'static>>,
}

/// Whether webpki refused a certificate for being an authority's. It checks the dates first, so
/// such a certificate has not expired. rustls has no variant for this error, so we match its text.
pub fn is_marked_as_authority(error: &CertificateError) -> bool {
    matches!(error, CertificateError::Other(cause) if cause.to_string() == "CaUsedAsEndEntity")
}

fn names_no_host(error: &CertificateError) -> bool {
    match error {
        CertificateError::NotValidForNameContext { presented, .. } => presented.is_empty(),
        _ => false,
    }
}

impl ServerCertVerifier for Trust<WebPkiServerVerifier> {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verdict = self.by_authority.verify_server_cert(
            certificate,
            intermediates,
            host,
            ocsp_response,
            now,
        );
        let Err(Error::InvalidCertificate(error)) = &verdict else {
            return verdict;
        };
        let is_forgivable = is_marked_as_authority(error) || names_no_host(error);
        if !is_forgivable || !self.listed.contains(certificate) {
            return verdict;
        }

        // If the certificate does name hosts, this host must be one of them.
        match verify_server_name(&ParsedCertificate::try_from(certificate)?, host) {
            Ok(()) => Ok(ServerCertVerified::assertion()),
            Err(Error::InvalidCertificate(error)) if names_no_host(&error) => {
                Ok(ServerCertVerified::assertion())
            }
            Err(error) => Err(error),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_authority
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_authority
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_authority.supported_verify_schemes()
    }
}

impl ClientCertVerifier for Trust<dyn ClientCertVerifier> {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.by_authority.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        match self
            .by_authority
            .verify_client_cert(certificate, intermediates, now)
        {
            Err(Error::InvalidCertificate(error))
                if is_marked_as_authority(&error) && self.listed.contains(certificate) =>
            {
                Ok(ClientCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_authority
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_authority
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_authority.supported_verify_schemes()
    }
}
