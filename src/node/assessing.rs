//! The task that assesses the queued plans, oldest first.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::work::{blocking, pause_after};
use crate::app::plans::{assess_next, gives_way_to_reception};
use crate::app::{self, App};
use crate::domain::time::Moment;
use crate::system::stop::Stop;

/// How often to look whether a burst of plans has ended.
const BURST_POLL: Duration = Duration::from_millis(8);

/// What came of one look at the queue.
enum Turn {
    /// Plans are pouring in, and receiving them goes first.
    GaveWay,
    Assessed,
    QueueEmpty,
}

pub async fn assess_queue(app: Arc<App>, stop: Stop) {
    let mut changes = app.changes();
    while !stop.is_requested() {
        // Before looking at the queue, so that a plan that arrives meanwhile ends the wait below.
        changes.mark_unchanged();
        match blocking(&app, take_turn).await {
            Ok(Turn::GaveWay) => sleep(BURST_POLL).await,
            Ok(Turn::Assessed) => {}
            Ok(Turn::QueueEmpty) => {
                stop.unless_stopped(changes.changed()).await;
            }
            Err(error) => pause_after(error, "assess the next plan", &stop).await,
        }
    }
}

fn take_turn(app: &App, now: Moment) -> app::Result<Turn> {
    if gives_way_to_reception(app, now)? {
        Ok(Turn::GaveWay)
    } else if assess_next(app, now)? {
        Ok(Turn::Assessed)
    } else {
        Ok(Turn::QueueEmpty)
    }
}
