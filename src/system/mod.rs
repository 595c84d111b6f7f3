//! What the operating system gives us: the settings file, the clock, TLS, open files and memory
//! to share out, and all that differs by platform.

pub mod clock;
pub mod heap;
pub mod large_inputs;
pub mod open_files;
pub mod platform;
pub mod settings;
pub mod spool;
pub mod stop;
pub mod tls;
