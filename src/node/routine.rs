//! The tasks that run by the clock: following the settings file, and the routine checks.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tracing::error;

use super::blocking;
use crate::app::routine::DailyCheck;
use crate::app::{Op, Ops};
use crate::domain::time::Moment;
use crate::system::clock;
use crate::system::stop::Stop;

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(30);
const SETTINGS_INTERVAL: Duration = Duration::from_millis(500);

pub(super) async fn follow_settings(ops: Arc<Ops>, stop: Stop) {
    while stop
        .unless_stopped(sleep(SETTINGS_INTERVAL))
        .await
        .is_some()
    {
        if let Err(error) = blocking(&ops, Ops::follow_settings).await {
            error!("cannot reload the settings: {error}");
        }
    }
}

pub(super) async fn keep_routine(ops: Arc<Ops>, stop: Stop) {
    let mut checked_on = clock::now().date_naive();
    while !stop.is_requested() {
        let round = move |ops: &Ops, now: Moment| {
            if now.date_naive() != checked_on {
                DailyCheck.run(ops, now)?;
            }
            ops.keep_house(now).map(|()| now.date_naive())
        };
        match blocking(&ops, round).await {
            Ok(today) => checked_on = today,
            Err(error) => error!("cannot do the routine checks, and will try again: {error}"),
        }
        stop.unless_stopped(sleep(HOUSEKEEPING_INTERVAL)).await;
    }
}
