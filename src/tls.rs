//! The cryptography behind every TLS connection.

/// reqwest and the console panic without a provider. Calling this again does nothing.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but aws-lc needs a large C build")]
pub fn install_provider() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
