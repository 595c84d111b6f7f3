//! What is on its way out: each destination's queue of reports, and the alerts for the alert command.

mod addressing;
mod announcing;
mod corrections;
mod folders;
mod moving;
mod order;
mod outcomes;
mod parcels;
mod resending;
mod stuck;

use super::{Ops, Result};
use crate::domain::plan::PlanId;
use crate::store::{DELIVERIES, Delivery, FAILED, OUTBOX, PLANS, Report, StoreError};

pub(super) use addressing::Succession;
pub use announcing::{TestAlert, UnstoredAlert};
pub use folders::WasFolderUsed;
pub use moving::{DropQueue, MoveQueue};
pub use order::HEAD_START;
pub use resending::Resend;

impl Ops {
    pub(super) fn delivery(&self, key: &str) -> Result<Delivery> {
        let delivery = self.store.get(DELIVERIES, key)?;
        Ok(delivery.ok_or(StoreError::Damaged(
            "the outbox names a delivery that is missing".into(),
        ))?)
    }

    pub(super) fn deliveries_of(&self, plan: PlanId, report: &Report) -> Result<Vec<Delivery>> {
        Ok(self
            .store
            .all(DELIVERIES, format!("{plan}/{}/", report.issue.uuid))?)
    }

    /// By destination, each in the order of its queue.
    pub(super) fn pending_deliveries(&self) -> Result<Vec<Delivery>> {
        self.store
            .all(OUTBOX, "")?
            .iter()
            .map(|key| self.delivery(key))
            .collect()
    }

    /// Those of reports that are still current, and so could be sent again.
    pub(super) fn failed_deliveries(&self) -> Result<Vec<Delivery>> {
        let mut failed = Vec::new();
        for key in self.store.all(FAILED, "")? {
            let delivery = self.delivery(&key)?;
            if self.is_of_current_report(&delivery)? {
                failed.push(delivery);
            }
        }
        Ok(failed)
    }

    fn is_of_current_report(&self, delivery: &Delivery) -> Result<bool> {
        let Some(record) = self.store.get(PLANS, delivery.plan)? else {
            return Ok(false);
        };
        Ok(!record.superseded
            && record
                .reports
                .last()
                .is_some_and(|report| report.issue.uuid == delivery.report))
    }

    fn report_of(&self, delivery: &Delivery) -> Result<Report> {
        let reports = self
            .store
            .get(PLANS, delivery.plan)?
            .map(|record| record.reports)
            .unwrap_or_default();
        let report = reports
            .into_iter()
            .find(|report| report.issue.uuid == delivery.report);
        Ok(report.ok_or(StoreError::Damaged("a delivery has no report".into()))?)
    }
}

/// A destination's name as one word of a command that a person will paste into a shell.
pub fn shell_word(name: &str) -> String {
    if name
        .chars()
        .all(|c| c.is_alphanumeric() || "-_.".contains(c))
    {
        name.into()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}

pub fn advice_for_removed(destination: &str) -> String {
    format!(
        "If it was renamed or replaced, run `psqa deliveries move {0} NEW`; otherwise `psqa deliveries drop {0} --why TEXT`",
        shell_word(destination)
    )
}
