//! Notices a failure of the store, so that the node stops and takes no plan that it would lose.

use std::thread;
use std::time::Duration;

use tokio::task::block_in_place;
use tokio::time::sleep;
use tracing::warn;

use crate::app::App;
use crate::app::alerts::run_alert_command;
use crate::store::StoreError;
use crate::store::format::AlertKind;

const SOUNDNESS_INTERVAL: Duration = Duration::from_millis(250);
const ALERT_TRIES: usize = 3;
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_secs(1);

/// It polls, because a failed write can leave the task that made it waiting for ever inside sled.
pub async fn wait_for_store_failure(app: &App) -> StoreError {
    loop {
        sleep(SOUNDNESS_INTERVAL).await;
        if let Err(failure) = app.store.check_sound() {
            block_in_place(|| announce_failure(app, &failure));
            return failure;
        }
    }
}

/// Runs the alert command here and now: the alert cannot be stored, and no task will be left to
/// try again later.
fn announce_failure(app: &App, failure: &StoreError) {
    let text = format!("The node stops: {failure}.");
    warn!("alert: {text}");

    for _ in 0..ALERT_TRIES {
        if run_alert_command(&app.settings(), AlertKind::StoreFailed.as_str(), &text).is_ok() {
            return;
        }
        thread::sleep(PAUSE_BETWEEN_TRIES);
    }
}
