//! The task that does the housekeeping, and the models' daily check when the date changes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tracing::error;

use super::work::blocking;
use crate::app::admin::keep_house;
use crate::app::models::DailyCheck;
use crate::app::{App, Op, OpError};
use crate::system::clock;
use crate::system::stop::Stop;
use crate::words;

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(30);

pub async fn keep_routine(app: Arc<App>, stop: Stop) {
    // The node has checked its models as it started.
    let mut checked_on = clock::now().date_naive();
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
        stop.unless_stopped(sleep(HOUSEKEEPING_INTERVAL)).await;
    }
}

fn log_failure(what: &str, error: &OpError) {
    let error = words::op_error(error);
    error!("cannot do {what}, and will try again: {error}");
}
