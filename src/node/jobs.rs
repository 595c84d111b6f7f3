//! The task that runs the background jobs.

use std::sync::Arc;

use crate::app::App;
use crate::system::stop::Stop;

pub async fn run_jobs(_app: Arc<App>, stop: Stop) {
    stop.unless_stopped(std::future::pending::<()>()).await;
}
