//! The task that assesses the queued plans, oldest first.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::work::{blocking, pause_after};
use crate::app::models::check_records;
use crate::app::plans::{assess_next, gives_way_to_reception};
use crate::app::{self, App, OpError};
use crate::domain::time::Moment;
use crate::store::StoreError;
use crate::system::stop::Stop;

/// How often to look whether a burst of plans has ended.
const BURST_POLL: Duration = Duration::from_millis(8);

/// What came of one look at the queue.
enum Turn {
    /// Plans are pouring in, and receiving them goes first.
    GaveWay,
    Worked,
    QueueEmpty,
}

pub async fn assess_queue(app: Arc<App>, stop: Stop) {
    let mut changes = app.changes();
    while !stop.is_requested() {
        // Before looking at the queue, so that a plan that arrives meanwhile ends the wait below.
        changes.mark_unchanged();
        match blocking(&app, take_turn).await {
            Ok(Turn::GaveWay) => sleep(BURST_POLL).await,
            Ok(Turn::Worked) => {}
            Ok(Turn::QueueEmpty) => {
                stop.unless_stopped(changes.changed()).await;
            }
            Err(error) => pause_after(error, "assess the next plan", &stop).await,
        }
    }
}

fn take_turn(app: &App, now: Moment) -> app::Result<Turn> {
    if gives_way_to_reception(app, now)? {
        return Ok(Turn::GaveWay);
    }
    match assess_next(app, now) {
        Ok(true) => Ok(Turn::Worked),
        Ok(false) => Ok(Turn::QueueEmpty),
        Err(OpError::Store(StoreError::RecordsInDoubt)) => {
            // If any is lost, this suspends the models, and the next turn says to measure.
            check_records(app, now)?;
            Ok(Turn::Worked)
        }
        Err(error) => Err(error),
    }
}
