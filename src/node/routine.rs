//! The task that does the housekeeping and, when the date changes, the models' daily check, the
//! retention period and the sweep.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tracing::error;

use super::work::blocking;
use crate::app::admin::keep_house;
use crate::app::erasure::{apply_retention, sweep_leftovers};
use crate::app::models::DailyCheck;
use crate::app::{self, App, Op, OpError};
use crate::domain::time::Moment;
use crate::system::clock;
use crate::system::stop::Stop;
use crate::words;

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(30);

pub async fn keep_routine(app: Arc<App>, stop: Stop) {
    // The node has checked its models as it started.
    let mut checked_on = clock::now().date_naive();
    let mut retention_applied = None;
    let mut swept_on = None;
    while !stop.is_requested() {
        let today = clock::now().date_naive();
        if today != checked_on {
            match blocking(&app, |app, now| DailyCheck.run(app, now)).await {
                Ok(_) => checked_on = today,
                Err(error) => log_failure("the daily check", &error),
            }
        }
        // Even if the daily check fails, since a full disk may be why, and this raises its alert.
        if let Err(error) = blocking(&app, keep_house).await {
            log_failure("the routine checks", &error);
        }
        let retention = Some((today, app.settings().retention_years));
        if retention != retention_applied && is_over(&app, "erase by age", apply_retention).await {
            retention_applied = retention;
        }
        stop.unless_stopped(sleep(HOUSEKEEPING_INTERVAL)).await;
        // After the pause, so that it does not slow the start.
        let is_due = swept_on != Some(today) && !stop.is_requested();
        if is_due && is_over(&app, "sweep leftover files", sweep_leftovers).await {
            swept_on = Some(today);
        }
    }
}

/// False if the chore was put off. These read every record, so one that fails waits for tomorrow.
async fn is_over(
    app: &Arc<App>,
    doing: &str,
    chore: fn(&App, Moment) -> app::Result<bool>,
) -> bool {
    blocking(app, chore).await.unwrap_or_else(|error| {
        let error = words::op_error(&error);
        error!("cannot {doing}, and will try again tomorrow: {error}");
        true
    })
}

fn log_failure(what: &str, error: &OpError) {
    let error = words::op_error(error);
    error!("cannot do {what}, and will try again: {error}");
}
