//! Records what came of an attempt to deliver.

use tracing::{info, warn};

use super::{corrections, shell_word};
use crate::app::{Ops, Result, alerts};
use crate::domain::time::Moment;
use crate::net::destinations::Outcome;
use crate::store::{Change, DELIVERIES, Delivery, DeliveryState, FAILED, Form, OUTBOX};

fn in_words(delivery: &Delivery) -> String {
    format!(
        "{} report of plan {} to {}",
        delivery.format,
        delivery.plan.short(),
        delivery.destination
    )
}

impl Ops {
    pub fn record_outcome(&self, key: &str, outcome: Outcome, now: Moment) -> Result<()> {
        let mut change = self.store.change();
        let mut delivery = self.delivery(key)?;
        delivery.attempts += 1;
        match outcome {
            // It may have been withdrawn while in flight; its replacement is next in line.
            Outcome::Delivered(receipt) => {
                info!("delivered the {}", in_words(&delivery));
                delivery.withdrawn = false;
                finish(
                    &mut change,
                    &mut delivery,
                    DeliveryState::Delivered,
                    receipt,
                    now,
                );
                corrections::alert_if_sent_elsewhere(&mut change, &delivery, now)?;
            }
            _ if delivery.withdrawn => {}
            Outcome::WantsComprehensiveSr => {
                delivery.form = Form::ComprehensiveSr;
                delivery.object = None;
            }
            Outcome::Retry(problem) => note_delay(&mut change, &mut delivery, problem, now)?,
            Outcome::StepAside(problem) => {
                note_delay(&mut change, &mut delivery, problem, now)?;
                self.step_aside(&mut change, delivery)?;
                return self.commit(change);
            }
            Outcome::Failed(problem) => {
                let text = self.failure_alert(&delivery, &problem);
                alerts::raise(
                    &mut change,
                    "delivery_failed",
                    &delivery.outbox_key,
                    text,
                    now,
                )?;
                change.put(FAILED, key, &key.to_string())?;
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
        self.commit(change)
    }

    fn failure_alert(&self, delivery: &Delivery, problem: &str) -> String {
        let mut text = format!("The {} failed: {problem}.", in_words(delivery));
        if delivery.is_correction {
            text += " The plan must be measured, but may still be shown there as low risk.";
        }
        // A damaged record must not keep the failure from being recorded.
        if self.is_of_current_report(delivery).unwrap_or(true) {
            let (plan, destination) = (delivery.plan.short(), shell_word(&delivery.destination));
            text += &format!(
                " Mend the cause, then run `psqa plans resend {plan} --destination {destination}`."
            );
        } else {
            text += " A newer report replaces it, so it need not be sent again.";
        }
        text
    }
}

fn note_delay(
    change: &mut Change,
    delivery: &mut Delivery,
    problem: String,
    now: Moment,
) -> Result<()> {
    if problem != delivery.detail {
        warn!("will try the {} again: {problem}", in_words(delivery));
    }
    corrections::alert_on_delay(change, delivery, &problem, now)?;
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
