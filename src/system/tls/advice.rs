//! What to do about a certificate that was refused.

use std::error::Error;
use std::io;

use rustls::{AlertDescription, CertificateError};

use super::trust::is_marked_as_authority;

/// The cause and its remedy; None unless a certificate caused the error. `ca_key` is the setting
/// that names the certificates that we trust.
pub fn advice(error: &(dyn Error + 'static), ca_key: &str) -> Option<String> {
    let cause = tls_cause(error)?;
    let remedy = match cause {
        rustls::Error::InvalidCertificate(fault) => for_peers_certificate(fault, ca_key),
        rustls::Error::NoCertificatesPresented => {
            format!("give the sender a certificate, and put it or its authority's in `{ca_key}`")
        }
        rustls::Error::AlertReceived(
            AlertDescription::UnknownCA
            | AlertDescription::BadCertificate
            | AlertDescription::CertificateUnknown
            | AlertDescription::CertificateRequired,
        ) => "it does not trust us: name `tls_certificate` and `tls_key`, \
              and give it that certificate"
            .into(),
        _ => return None,
    };
    Some(format!("{cause}; {remedy}"))
}

fn for_peers_certificate(fault: &CertificateError, ca_key: &str) -> String {
    let trust_it =
        format!("put its certificate, or that of the authority that signed it, in `{ca_key}`");
    match fault {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => trust_it,
        _ if is_marked_as_authority(fault) => trust_it,
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "reach it by a name that its certificate has, \
             or have one made with this host as a subjectAltName"
                .into()
        }
        CertificateError::Expired
        | CertificateError::ExpiredContext { .. }
        | CertificateError::NotValidYet
        | CertificateError::NotValidYetContext { .. } => {
            "check this server's clock, or have the certificate renewed".into()
        }
        _ => format!(
            "have a version 3 certificate made for it, \
             as with `openssl req -x509 -newkey rsa:2048 -addext subjectAltName=DNS:HOST`, \
             and put that in `{ca_key}`"
        ),
    }
}

/// The TLS error among an error's causes.
fn tls_cause<'a>(mut error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    loop {
        if let Some(cause) = error.downcast_ref() {
            return Some(cause);
        }
        // An io::Error's `source` skips the error that it wraps.
        error = match error.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref()?,
            None => error.source()?,
        };
    }
}
