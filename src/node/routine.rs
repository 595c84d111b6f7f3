//! The tasks that run by the clock: following the settings file, and the routine checks.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;
use tracing::error;

use super::blocking;
use crate::{
    clock,
    ops::{Op, Ops, routine::DailyCheck},
    stop::Stop,
    time::Moment,
};

const HOUSEKEEPING_INTERVAL: Duration = Duration::from_secs(30);
const SETTINGS_INTERVAL: Duration = Duration::from_secs(1);

/// Waits until the file has stopped changing, so that half of a saved file is never taken for all of it.
pub(super) async fn follow_settings(ops: Arc<Ops>, stop: Stop) {
    let mut seen = None;
    while stop.unless_stopped(sleep(SETTINGS_INTERVAL)).await.is_some() {
        let look = move |ops: &Ops, now| {
            let file = Some(ops.settings_file_digest());
            if file == seen {
                ops.reload_settings(now)?;
            }
            Ok(file)
        };
        match blocking(&ops, look).await {
            Ok(file) => seen = file,
            Err(error) => error!("cannot reload the settings: {error}"),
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
