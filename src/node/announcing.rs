//! The task that runs the alert command until it has succeeded for every alert.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::{blocking, pause_after};
use crate::app::{self, Ops};
use crate::system::stop::Stop;

const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
const TRIES_BEFORE_STOPPING: usize = 3;

pub(super) async fn announce_alerts(ops: Arc<Ops>, stop: Stop) {
    let mut changes = ops.changes();
    let mut back_off = FIRST_BACK_OFF;
    while !stop.is_requested() {
        changes.mark_unchanged();
        let announce = |ops: &Ops, _| {
            ops.announce_alerts()?;
            ops.count_unannounced()
        };
        match blocking(&ops, announce).await {
            Ok(0) => {
                back_off = FIRST_BACK_OFF;
                stop.unless_stopped(changes.changed()).await;
            }
            Ok(left) => {
                stop.unless_stopped(wait_for_new_alert(&ops, left, back_off))
                    .await;
                back_off = LONGEST_BACK_OFF.min(2 * back_off);
            }
            Err(error) => pause_after(error, "announce an alert", &stop).await,
        }
    }
}

async fn wait_for_new_alert(ops: &Arc<Ops>, left: usize, at_most: Duration) -> app::Result<()> {
    let deadline = Instant::now() + at_most;
    let mut changes = ops.changes();
    while Instant::now() < deadline
        && blocking(ops, |ops, _| ops.count_unannounced()).await? == left
    {
        let _ = timeout_at(deadline, changes.changed()).await;
    }
    Ok(())
}

/// For why the node stops: no task is left to try again later.
pub(super) fn announce_last_words(ops: &Ops, kind: &str, text: &str) {
    tracing::warn!("alert: {text}");
    for _ in 0..TRIES_BEFORE_STOPPING {
        if ops.run_alert_command(kind, text).is_ok() {
            return;
        }
        std::thread::sleep(FIRST_BACK_OFF);
    }
}
