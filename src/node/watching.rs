//! The task that watches the inboxes. Each has its own, so one that hangs delays no other.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tracing::info;

use super::work::{blocking, pause_after};
use crate::app::inboxes::{Pulse, Watcher, begin_outage};
use crate::app::logs::MatchWaitingLogs;
use crate::app::{self, App, Op};
use crate::store::format::OutageCause;
use crate::system::settings::Inbox;
use crate::system::stop::Stop;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const MATCH_INTERVAL: Duration = Duration::from_secs(30);
/// A share hangs if one call takes this many times its `poll`, and at least [`SHORTEST_HANG`].
const HANG_POLLS: u32 = 12;
const SHORTEST_HANG: Duration = Duration::from_secs(10);

/// Follows the settings. A round that hangs is not waited for when the node stops: it has no change
/// open, and its files are found again at the next start.
pub async fn watch_inboxes(app: Arc<App>, stop: Stop) {
    let mut tasks = JoinSet::new();
    tasks.spawn(match_waiting_logs(app.clone(), stop.clone()));
    let mut task_of: HashMap<PathBuf, AbortHandle> = HashMap::new();
    while !stop.is_requested() {
        while tasks.try_join_next().is_some() {}
        task_of.retain(|_, task| !task.is_finished());
        for Inbox { path, .. } in &app.settings().inboxes {
            task_of
                .entry(path.clone())
                .or_insert_with(|| tasks.spawn(watch(app.clone(), path.clone(), stop.clone())));
        }
        stop.unless_stopped(sleep(LOOK_INTERVAL)).await;
    }
}

/// For plans that are imported or fetched. One that is received takes its logs as it is assessed.
async fn match_waiting_logs(app: Arc<App>, stop: Stop) {
    while !stop.is_requested() {
        if let Err(error) = blocking(&app, |app, now| MatchWaitingLogs.run(app, now)).await {
            pause_after(error, "match the waiting logs", &stop).await;
        }
        stop.unless_stopped(sleep(MATCH_INTERVAL)).await;
    }
}

/// Ends when the inbox leaves the settings.
async fn watch(app: Arc<App>, folder: PathBuf, stop: Stop) {
    info!("watching the inbox {}", folder.display());
    let watcher = Arc::new(Mutex::new(Watcher::default()));
    while let Some(inbox) = inbox_at(&app, &folder) {
        match do_round(&app, &watcher, &inbox, &stop).await {
            Ok(pause) => {
                let _ = timeout(pause, wait_for_other_settings(&app, &inbox)).await;
            }
            Err(error) => pause_after(error, "import from an inbox", &stop).await,
        }
    }
}

fn inbox_at(app: &App, folder: &Path) -> Option<Inbox> {
    let settings = app.settings();
    let mut inboxes = settings.inboxes.iter();
    inboxes.find(|inbox| inbox.path == folder).cloned()
}

async fn wait_for_other_settings(app: &App, inbox: &Inbox) {
    while app.settings().inboxes.contains(inbox) {
        sleep(LOOK_INTERVAL).await;
    }
}

/// Gives the pause before the next round. Meanwhile it raises an alert if the share hangs.
async fn do_round(
    app: &Arc<App>,
    watcher: &Arc<Mutex<Watcher>>,
    inbox: &Inbox,
    stop: &Stop,
) -> app::Result<Duration> {
    let pulse = Pulse::default();
    let mut round = pin!(blocking(app, {
        let (watcher, inbox) = (watcher.clone(), inbox.clone());
        let (pulse, stop) = (pulse.clone(), stop.clone());
        move |app, now| {
            let should_stop = || stop.is_requested() || !app.settings().inboxes.contains(&inbox);
            let mut watcher = watcher.lock().unwrap_or_else(PoisonError::into_inner);
            watcher.do_round(app, &inbox, &pulse, &should_stop, now)
        }
    }));

    while pulse.waiting_for() < SHORTEST_HANG.max(HANG_POLLS * inbox.poll) {
        if let Ok(outcome) = timeout(LOOK_INTERVAL, &mut round).await {
            return outcome;
        }
    }
    let folder = inbox.path.clone();
    let alerted = blocking(app, move |app, now| {
        begin_outage(app, &folder, OutageCause::NoAnswer, now)
    })
    .await;
    alerted.and(round.await)
}
