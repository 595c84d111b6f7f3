//! Certificates for TLS on loopback.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// All in PEM.
pub struct Certificates {
    /// The certificate that a client has to trust.
    pub authority: String,
    pub certificate: String,
    pub key: String,
}

impl Certificates {
    /// A certificate for 127.0.0.1 from a new private authority.
    pub fn new() -> Self {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters
            .distinguished_name
            .push(DnType::CommonName, "Test authority");
        let authority_key = KeyPair::generate().unwrap();
        let authority = CertifiedIssuer::self_signed(parameters, authority_key).unwrap();

        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".into()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        Self {
            authority: authority.pem(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
        }
    }

    pub fn self_signed(certificate: String, key: String) -> Self {
        Self {
            authority: certificate.clone(),
            certificate,
            key,
        }
    }
}
