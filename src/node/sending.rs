//! The tasks that empty each destination's queue.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{blocking, pause_after};
use crate::app::outbox::HEAD_START;
use crate::app::{self, Ops};
use crate::net::destinations::{Courier, Outcome};
use crate::system::settings::{Destination, Settings};
use crate::system::stop::Stop;

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(15);

/// One sender for each destination in the settings. A sender ends when its settings change, and a new one follows.
pub(super) async fn send_outboxes(ops: Arc<Ops>, stop: Stop) {
    let (mut senders, mut served, mut changes) = (JoinSet::new(), HashSet::new(), ops.changes());
    loop {
        changes.mark_unchanged();
        for destination in ops
            .settings()
            .destinations
            .iter()
            .filter(|destination| served.insert(destination.name.clone()))
        {
            senders.spawn(send_outbox(ops.clone(), destination.clone(), stop.clone()));
        }
        tokio::select! {
         biased;
         () = stop.requested() => break,
         Some(ended) = senders.join_next() => match ended {
          Ok(name) => _ = served.remove(&name),
          Err(_) => return,
         },
         _ = changes.changed() => {}
        }
    }
    senders.join_all().await;
}

/// Gives the destination's name when it ends.
async fn send_outbox(ops: Arc<Ops>, destination: Destination, stop: Stop) -> String {
    let own_title = ops.settings().node.ae_title.clone();
    let mut courier = Courier::new(&own_title, &destination);
    let mut changes = ops.changes();
    let mut back_off = FIRST_BACK_OFF;
    let is_unchanged = |settings: &Settings| {
        settings.node.ae_title == own_title
            && settings.destination(&destination.name) == Some(&destination)
    };
    loop {
        changes.mark_unchanged();
        if stop.is_requested() || !is_unchanged(&ops.settings()) {
            break;
        }
        match send_next(&ops, &destination.name, &mut courier).await {
            Ok(Some(Outcome::Retry(_))) => {
                courier.rest().await;
                stop.unless_stopped(sleep(back_off)).await;
                back_off = LONGEST_BACK_OFF.min(2 * back_off);
            }
            Ok(Some(Outcome::StepAside(_))) => {
                courier.rest().await;
                stop.unless_stopped(wait_for_untried_report(&ops, &destination.name, back_off))
                    .await;
                back_off = LONGEST_BACK_OFF.min(2 * back_off);
            }
            Ok(Some(_)) => back_off = FIRST_BACK_OFF,
            Ok(None) => {
                courier.rest().await;
                // No change marks the end of the head start.
                stop.unless_stopped(timeout(HEAD_START, changes.changed()))
                    .await;
            }
            Err(error) => {
                pause_after(error, &format!("deliver to {}", destination.name), &stop).await
            }
        }
    }
    courier.rest().await;
    destination.name
}

async fn send_next(
    ops: &Arc<Ops>,
    destination: &str,
    courier: &mut Courier,
) -> app::Result<Option<Outcome>> {
    let destination = destination.to_string();
    let Some(parcel) = blocking(ops, move |ops, now| ops.next_parcel(&destination, now)).await?
    else {
        return Ok(None);
    };
    let outcome = courier.deliver(&parcel).await;
    blocking(ops, move |ops, now| {
        ops.record_outcome(&parcel.key, outcome.clone(), now)
            .map(|()| Some(outcome))
    })
    .await
}

/// Backing off from one report must not delay another that has not had its turn.
async fn wait_for_untried_report(ops: &Arc<Ops>, destination: &str, at_most: Duration) {
    let deadline = Instant::now() + at_most;
    let mut changes = ops.changes();
    while Instant::now() < deadline {
        changes.mark_unchanged();
        let destination = destination.to_string();
        if let Ok(true) = blocking(ops, move |ops, _| ops.next_is_untried(&destination)).await {
            return;
        }
        let _ = timeout_at(deadline, changes.changed()).await;
    }
}
