//! A certificate for a console that has none from the hospital's authority.

use chrono::{Datelike, Days, NaiveDate};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair, date_time_ymd};

use crate::domain::digest::Digest;

/// Apple's systems refuse a server's certificate that is valid for over 825 days.
const DAYS_VALID: u64 = 820;

pub struct SelfSigned {
    pub certificate_pem: String,
    pub key_pem: String,
    /// Its SHA-256, which browsers show.
    pub fingerprint: Digest,
    pub last_day: NaiveDate,
}

impl SelfSigned {
    /// For these host names and IP addresses. The first is its subject.
    pub fn new(hosts: &[String], today: NaiveDate) -> Result<Self, rcgen::Error> {
        let midnight =
            |day: NaiveDate| date_time_ymd(day.year(), day.month() as u8, day.day() as u8);
        let last_day = today + Days::new(DAYS_VALID);

        let mut terms = CertificateParams::new(hosts)?;
        // From yesterday, since it is not today yet in every time zone.
        terms.not_before = midnight(today - Days::new(1));
        terms.not_after = midnight(last_day);
        terms.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let subject = hosts.first().map_or("psqa", String::as_str);
        terms.distinguished_name.push(DnType::CommonName, subject);

        let key = KeyPair::generate()?;
        let certificate = terms.self_signed(&key)?;
        Ok(Self {
            certificate_pem: certificate.pem(),
            key_pem: key.serialize_pem(),
            fingerprint: Digest::of(certificate.der()),
            last_day,
        })
    }
}
