//! Each destination's queue of reports, oldest first, so that a report never overtakes the one that it supersedes.

mod addressing;
mod announcing;
mod resending;
mod stuck;

use tracing::{info, warn};

use super::{OpError, Ops, Result, alerts, refused};
use crate::{
    assess::Verdict,
    deliver::{Outcome, Parcel},
    report::Document,
    store::*,
    time::Moment,
};

pub(super) use addressing::Succession;
pub use resending::Resend;

impl Ops {
    pub fn next_parcel(&self, destination: &str, now: Moment) -> Result<Option<Parcel>> {
        while let Some((_, key)) = self.store.entries(OUTBOX, format!("{destination}/")).next().transpose()? {
            match self.prepare(&key, now) {
                Ok(Some(parcel)) => return Ok(Some(parcel)),
                Ok(None) => {}
                // One report that cannot be made must not hold up the others.
                Err(error @ (OpError::Refused(_) | OpError::Store(StoreError::Damaged(_)))) => {
                    self.record_outcome(&key, Outcome::Failed(error.to_string()), now)?
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// None if the report had to be replaced.
    fn prepare(&self, key: &str, now: Moment) -> Result<Option<Parcel>> {
        let delivery = self.delivery(key)?;
        let record = self.store.get(PLANS, delivery.plan)?;
        let report =
            record.iter().flat_map(|record| &record.reports).find(|report| report.issue.uuid == delivery.report);
        let report = report.ok_or(StoreError::Damaged("a delivery has no report".into()))?;
        let assessment = self.assessment_in(report)?;
        // The last gate: this holds even if the node died between a suspension and replacing its reports.
        if report.verdict == Verdict::LowRisk && !self.still_clears(&assessment, now)? {
            self.correct_report(delivery.plan, now)?;
            let replaced = self.delivery(key)?.state != DeliveryState::Pending;
            return if replaced {
                Ok(None)
            } else {
                Err(refused("the low-risk verdict no longer holds; reassess the plan"))
            };
        }
        if self
            .settings()
            .destination(&delivery.destination)
            .is_some_and(|destination| !delivery.form.fits(&destination.route))
        {
            return Err(refused("the destination is now of another kind"));
        }
        let document = Document::new(&assessment, report.predecessors.first());
        let bytes = match delivery.object {
            Some(object) => self.store.objects.get(object)?,
            None => {
                let bytes = self.render(&assessment, &document, report, delivery.form)?;
                let object = Some(self.store.objects.put(&bytes)?);
                let mut change = self.store.change();
                let delivery = Delivery { object, ..self.delivery(key)? };
                change.put(DELIVERIES, key, &delivery)?;
                change.commit()?;
                if delivery.state != DeliveryState::Pending {
                    return Ok(None);
                }
                bytes
            }
        };
        Ok(Some(Parcel {
            key: key.into(),
            format: delivery.format,
            bytes,
            document,
            is_repeat: delivery.object.is_some(),
            issue: report.issue.clone(),
        }))
    }

    pub(super) fn delivery(&self, key: &str) -> Result<Delivery> {
        Ok(self
            .store
            .get(DELIVERIES, key)?
            .ok_or(StoreError::Damaged("the outbox names a delivery that is missing".into()))?)
    }

    pub fn record_outcome(&self, key: &str, outcome: Outcome, now: Moment) -> Result<()> {
        let mut change = self.store.change();
        let mut delivery = self.delivery(key)?;
        let what = format!("{} report of plan {} to {}", delivery.format, delivery.plan.short(), delivery.destination);
        delivery.attempts += 1;
        match outcome {
            // It may have been withdrawn while in flight; its replacement is next in line.
            Outcome::Delivered(receipt) => {
                info!("delivered the {what}");
                (delivery.state, delivery.detail, delivery.withdrawn) = (DeliveryState::Delivered, receipt, false);
            }
            _ if delivery.withdrawn => {}
            Outcome::WantsComprehensiveSr => (delivery.form, delivery.object) = (Form::ComprehensiveSr, None),
            Outcome::Retry(problem) => {
                if problem != delivery.detail {
                    warn!("will try the {what} again: {problem}");
                }
                delivery.detail = problem;
            }
            Outcome::Failed(problem) => {
                let text = format!(
                    "The {what} failed: {problem}. Mend the cause, then run `psqa plans resend {}`.",
                    delivery.plan.short()
                );
                alerts::raise(&mut change, "delivery_failed", &delivery.outbox_key, text, now)?;
                change.put(FAILED, key, &key.to_string())?;
                (delivery.state, delivery.detail) = (DeliveryState::Failed, problem);
            }
        }
        if delivery.state != DeliveryState::Pending {
            delivery.finished_at = Some(now);
            change.remove(OUTBOX, &delivery.outbox_key);
        }
        change.put(DELIVERIES, key, &delivery)?;
        self.commit(change)
    }

    pub(super) fn pending_deliveries(&self) -> Result<Vec<Delivery>> {
        self.store.all(OUTBOX, "")?.iter().map(|key| self.delivery(key)).collect()
    }
}
