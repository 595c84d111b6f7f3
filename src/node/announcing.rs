//! The task that runs the alert command until it has succeeded for every alert.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::work::{BackOff, blocking, pause_after};
use crate::app::{self, App, alerts};
use crate::system::stop::Stop;

const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);

pub async fn announce_alerts(app: Arc<App>, stop: Stop) {
    let mut changes = app.changes();
    let mut back_off = BackOff::new(FIRST_BACK_OFF, LONGEST_BACK_OFF);
    while !stop.is_requested() {
        changes.mark_unchanged();
        match blocking(&app, |app, _| announce_and_count_the_rest(app)).await {
            Ok(0) => {
                back_off.reset();
                stop.unless_stopped(changes.changed()).await;
            }
            Ok(unannounced) => {
                let wait = wait_for_new_alert(&app, unannounced, back_off.after_failure());
                stop.unless_stopped(wait).await;
            }
            Err(error) => pause_after(error, "announce an alert", &stop).await,
        }
    }
}

fn announce_and_count_the_rest(app: &App) -> app::Result<usize> {
    alerts::announce_alerts(app)?;
    Ok(alerts::count_unannounced(app))
}

/// Backs off from the alerts for which the command failed, but a new alert ends the wait.
async fn wait_for_new_alert(app: &Arc<App>, unannounced: usize, at_most: Duration) {
    let deadline = Instant::now() + at_most;
    let mut changes = app.changes();
    while Instant::now() < deadline {
        let count = blocking(app, |app, _| Ok(alerts::count_unannounced(app))).await;
        if count.ok() != Some(unannounced) {
            return;
        }
        let _ = timeout_at(deadline, changes.changed()).await;
    }
}
