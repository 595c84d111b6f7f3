//! The task that does the housekeeping, and the models' daily check when the date changes.

use std::sync::Arc;
use std::time::Duration;

use chrono::NaiveDate;
use tokio::time::sleep;
use tracing::error;

use super::work::blocking;
use crate::app::admin::keep_house;
use crate::app::models::DailyCheck;
use crate::app::{self, App, Op};
use crate::domain::time::Moment;
use crate::system::clock;
use crate::system::stop::Stop;
use crate::words;

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(30);

pub async fn keep_routine(app: Arc<App>, stop: Stop) {
    // The node has checked its models as it started.
    let mut checked_on = clock::now().date_naive();
    while !stop.is_requested() {
        match blocking(&app, move |app, now| do_round(app, checked_on, now)).await {
            Ok(today) => checked_on = today,
            Err(error) => {
                let error = words::op_error(&error);
                error!("cannot do the routine checks, and will try again: {error}");
            }
        }
        stop.unless_stopped(sleep(HOUSEKEEPING_INTERVAL)).await;
    }
}

/// Returns the day for which the daily check is now done.
fn do_round(app: &App, checked_on: NaiveDate, now: Moment) -> app::Result<NaiveDate> {
    let today = now.date_naive();
    if today != checked_on {
        DailyCheck.run(app, now)?;
    }
    keep_house(app, now)?;
    Ok(today)
}
