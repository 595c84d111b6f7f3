//! The log, which goes to standard error.

use std::io::{self, IsTerminal};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// `PSQA_LOG` can name another level than the usual one.
pub fn start(usual_level: Level) {
    let level = named_level().unwrap_or(usual_level);
    // Only our messages are known to hold no patient data, so those of libraries are left out.
    let our_messages = Targets::new().with_target("psqa", level);

    let to_stderr = tracing_subscriber::fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry()
        .with(to_stderr)
        .with(our_messages)
        .init();
}

fn named_level() -> Option<Level> {
    std::env::var("PSQA_LOG").ok()?.parse().ok()
}
