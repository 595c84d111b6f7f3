//! What the tasks share: calling a use case, and waiting before they try again.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::sleep;
use tracing::error;

use crate::app::{self, App, OpError};
use crate::domain::time::Moment;
use crate::system::clock;
use crate::system::stop::Stop;
use crate::words;

const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(5);

/// Runs a use case on a thread that may block, with the present time. A panic becomes an error.
pub async fn blocking<T: Send + 'static>(
    app: &Arc<App>,
    use_case: impl FnOnce(&App, Moment) -> app::Result<T> + Send + 'static,
) -> app::Result<T> {
    let app = app.clone();
    match spawn_blocking(move || use_case(&app, clock::now())).await {
        Ok(outcome) => outcome,
        Err(_panic) => Err(OpError::Failed(
            "the program failed; please report it".into(),
        )),
    }
}

/// Logs the error and waits. `doing` follows the word "cannot".
pub async fn pause_after(error: OpError, doing: &str, stop: &Stop) {
    let error = words::op_error(&error);
    error!("cannot {doing}, and will try again: {error}");
    stop.unless_stopped(sleep(PAUSE_AFTER_ERROR)).await;
}

/// A wait that doubles with each failure in a row, up to a limit.
pub struct BackOff {
    first: Duration,
    longest: Duration,
    next: Duration,
}

impl BackOff {
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self {
            first,
            longest,
            next: first,
        }
    }

    /// Counts a failure, and says how long to wait after it.
    pub fn after_failure(&mut self) -> Duration {
        let wait = self.next;
        self.next = self.longest.min(2 * wait);
        wait
    }

    pub fn reset(&mut self) {
        self.next = self.first;
    }
}
