//! The task that puts an edited settings file into force.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tracing::error;

use super::work::blocking;
use crate::app::{App, admin};
use crate::system::stop::Stop;
use crate::words;

const SETTINGS_INTERVAL: Duration = Duration::from_millis(500);

pub async fn follow_settings(app: Arc<App>, stop: Stop) {
    loop {
        stop.unless_stopped(sleep(SETTINGS_INTERVAL)).await;
        if stop.is_requested() {
            return;
        }
        if let Err(error) = blocking(&app, admin::follow_settings).await {
            let error = words::op_error(&error);
            error!("cannot reload the settings: {error}");
        }
    }
}
