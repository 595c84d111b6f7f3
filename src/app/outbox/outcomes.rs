//! Records what came of an attempt to deliver.

use tracing::{info, warn};

use crate::app::alerts::catalogue::{self, Obstacle, delivery_in_words};
use crate::app::alerts::raise;
use crate::app::base::{App, Result};
use crate::app::facts::is_of_current_report;
use crate::app::reporting::{corrections, queue};
use crate::domain::time::Moment;
use crate::net::destinations::Outcome;
use crate::store::Change;
use crate::store::format::{
    DELIVERIES, Delivery, DeliveryKey, DeliveryState, FAILED, Form, OUTBOX,
};

/// A success is on disk only after the next sync, which [`next_parcel`](super::next_parcel) makes.
pub fn record_outcome(app: &App, key: &DeliveryKey, outcome: Outcome, now: Moment) -> Result<()> {
    let mut change = app.store.change();
    let Some(mut delivery) = change.get(DELIVERIES, key)? else {
        // Its plan was erased meanwhile.
        return Ok(());
    };
    delivery.attempts += 1;
    match outcome {
        Outcome::Delivered(receipt) => {
            info!("delivered the {}", delivery_in_words(&delivery));
            // It may have been withdrawn while in flight; its replacement is next in line.
            delivery.withdrawn = false;
            finish(
                &mut change,
                &mut delivery,
                DeliveryState::Delivered,
                receipt,
                now,
            );
            corrections::alert_if_sent_elsewhere(&mut change, &delivery, now)?;
            change.put(DELIVERIES, key, &delivery)?;
            change.commit_unsynced()?;
            app.wake_tasks();
            return Ok(());
        }
        _ if delivery.withdrawn => {}
        Outcome::WantsComprehensiveSr => {
            delivery.form = Form::ComprehensiveSr;
            delivery.object = None;
        }
        Outcome::Retry(problem) => note_delay(&mut change, &mut delivery, problem, now)?,
        Outcome::StepAside(problem) => {
            note_delay(&mut change, &mut delivery, problem, now)?;
            queue::step_aside(&mut change, delivery)?;
            return app.commit(change);
        }
        Outcome::Failed(problem) => {
            // A damaged record must not keep the failure from being recorded.
            let is_current = is_of_current_report(&app.store, &delivery).unwrap_or(true);
            raise(
                &mut change,
                catalogue::delivery_failed(&delivery, &problem, is_current, now),
            )?;
            change.put(FAILED, key, key)?;
            finish(
                &mut change,
                &mut delivery,
                DeliveryState::Failed,
                problem,
                now,
            );
        }
    }
    change.put(DELIVERIES, key, &delivery)?;
    app.commit(change)
}

fn note_delay(
    change: &mut Change,
    delivery: &mut Delivery,
    problem: String,
    now: Moment,
) -> Result<()> {
    if problem != delivery.detail {
        warn!(
            "will try the {} again: {problem}",
            delivery_in_words(delivery)
        );
    }
    corrections::alert(
        change,
        delivery,
        Obstacle::Delayed { problem: &problem },
        now,
    )?;
    delivery.detail = problem;
    Ok(())
}

fn finish(
    change: &mut Change,
    delivery: &mut Delivery,
    state: DeliveryState,
    detail: String,
    now: Moment,
) {
    change.remove(OUTBOX, &delivery.outbox_key);
    delivery.state = state;
    delivery.detail = detail;
    delivery.finished_at = Some(now);
}
