//! The tasks that empty each destination's queue.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::work::{BackOff, blocking, pause_after};
use crate::app::outbox::{
    SUSPECT_REPORT_DELAY, next_is_untried, next_parcel, record_outcome, render_ahead,
};
use crate::app::{self, App};
use crate::net::destinations::{Courier, Outcome};
use crate::system::settings::{AeTitle, Destination, Settings};
use crate::system::stop::Stop;

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(15);

/// Keeps one sender running for each destination in the settings. A sender ends when its settings
/// change, and a new one then takes its place.
pub async fn send_outboxes(app: Arc<App>, stop: Stop) {
    let mut senders = JoinSet::new();
    let mut names_served = HashSet::new();
    let mut changes = app.changes();
    loop {
        changes.mark_unchanged();
        for destination in &app.settings().destinations {
            let has_no_sender = names_served.insert(destination.name.clone());
            if has_no_sender {
                senders.spawn(send_outbox(app.clone(), destination.clone(), stop.clone()));
            }
        }

        tokio::select! {
            biased;
            () = stop.requested() => break,
            Some(ended) = senders.join_next() => {
                // A sender that panicked ends this task, and so the node.
                let Ok(name) = ended else { return };
                names_served.remove(&name);
            }
            _ = changes.changed() => {}
        }
    }
    senders.join_all().await;
}

/// Sends one destination's reports until the node stops or the destination's settings change.
/// Returns its name.
async fn send_outbox(app: Arc<App>, destination: Destination, stop: Stop) -> String {
    let name = &destination.name;
    let our_title = app.settings().node.ae_title.clone();
    let mut courier = Courier::new(&our_title, &destination);
    let mut changes = app.changes();
    let mut back_off = BackOff::new(FIRST_BACK_OFF, LONGEST_BACK_OFF);
    let mut rendering = JoinSet::new();
    loop {
        changes.mark_unchanged();
        if stop.is_requested() || !is_still_set(&app.settings(), &our_title, &destination) {
            break;
        }

        match send_next(&app, name, &mut courier).await {
            Ok(Some(Outcome::Retry(_))) => {
                courier.disconnect().await;
                stop.unless_stopped(sleep(back_off.after_failure())).await;
            }
            Ok(Some(Outcome::StepAside(_))) => {
                courier.disconnect().await;
                let wait = wait_for_untried_report(&app, name, back_off.after_failure());
                stop.unless_stopped(wait).await;
            }
            Ok(Some(_settled)) => {
                back_off.reset();
                keep_rendering_ahead(&mut rendering, &app, name);
            }
            Ok(None) => {
                courier.disconnect().await;
                // A report may be waiting for `SUSPECT_REPORT_DELAY` to pass, and that wakes no task.
                let wait = timeout(SUSPECT_REPORT_DELAY, changes.changed());
                stop.unless_stopped(wait).await;
            }
            Err(error) => pause_after(error, &format!("deliver to {name}"), &stop).await,
        }
    }

    while rendering.join_next().await.is_some() {}
    // No next parcel will share its sync with the last one's outcome.
    if let Err(error) = blocking(&app, |app, _| Ok(app.store.sync()?)).await {
        pause_after(error, &format!("deliver to {name}"), &stop).await;
    }
    courier.disconnect().await;
    destination.name
}

/// Starts on the next reports, unless that is under way, so that the wait for the destination is
/// put to use.
fn keep_rendering_ahead(rendering: &mut JoinSet<()>, app: &Arc<App>, destination: &str) {
    rendering.try_join_next();
    if rendering.is_empty() {
        let (app, destination) = (app.clone(), destination.to_string());
        // An error comes again in the report's own turn, and is recorded then.
        rendering.spawn_blocking(move || drop(render_ahead(&app, &destination)));
    }
}

/// Whether the settings still hold all that a courier was made from.
fn is_still_set(settings: &Settings, our_title: &AeTitle, destination: &Destination) -> bool {
    settings.node.ae_title == *our_title
        && settings.destination(&destination.name) == Some(destination)
}

/// Tries one delivery, and records what came of it. None if nothing may go now.
async fn send_next(
    app: &Arc<App>,
    destination: &str,
    courier: &mut Courier,
) -> app::Result<Option<Outcome>> {
    let destination = destination.to_string();
    let next = blocking(app, move |app, now| next_parcel(app, &destination, now)).await?;
    let Some(parcel) = next else {
        return Ok(None);
    };

    let outcome = courier.deliver(&parcel).await;

    let to_record = outcome.clone();
    blocking(app, move |app, now| {
        record_outcome(app, &parcel.key, to_record, now)
    })
    .await?;
    Ok(Some(outcome))
}

/// Backs off from a report that failed, but ends the wait for one that has not had its turn.
async fn wait_for_untried_report(app: &Arc<App>, destination: &str, at_most: Duration) {
    let deadline = Instant::now() + at_most;
    let mut changes = app.changes();
    while Instant::now() < deadline {
        changes.mark_unchanged();
        let destination = destination.to_string();
        if let Ok(true) = blocking(app, move |app, _| next_is_untried(app, &destination)).await {
            return;
        }
        let _ = timeout_at(deadline, changes.changed()).await;
    }
}
