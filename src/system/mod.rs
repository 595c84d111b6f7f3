//! What the operating system gives us: the settings file, the clock, TLS, and all that differs by
//! platform.

pub mod clock;
pub mod platform;
pub mod settings;
pub mod stop;
pub mod tls;
