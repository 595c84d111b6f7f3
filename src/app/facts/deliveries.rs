//! Looking up deliveries.

use crate::app::base::Result;
use crate::store::format::{DELIVERIES, Delivery, DeliveryKey, FAILED, OUTBOX, PLANS, Report};
use crate::store::{Records, StoreError};

/// For a key that the outbox names.
pub fn delivery(records: &Records, key: &DeliveryKey) -> Result<Delivery> {
    match records.get(DELIVERIES, key)? {
        Some(delivery) => Ok(delivery),
        None => {
            Err(StoreError::Damaged("the outbox names a delivery that is missing".into()).into())
        }
    }
}

/// By destination, each in the order of its queue.
pub fn pending_deliveries(records: &Records) -> Result<Vec<Delivery>> {
    let keys = records.all(OUTBOX)?;
    keys.iter().map(|key| delivery(records, key)).collect()
}

/// Those of reports that are still current, and so could be sent again.
pub fn failed_deliveries(records: &Records) -> Result<Vec<Delivery>> {
    let mut failed = Vec::new();
    for key in records.all(FAILED)? {
        let delivery = delivery(records, &key)?;
        if is_of_current_report(records, &delivery)? {
            failed.push(delivery);
        }
    }
    Ok(failed)
}

pub fn is_of_current_report(records: &Records, delivery: &Delivery) -> Result<bool> {
    let Some(plan) = records.get(PLANS, delivery.plan)? else {
        return Ok(false);
    };
    let latest = plan.reports.last().map(|report| report.issue.uuid);
    Ok(!plan.superseded && latest == Some(delivery.report))
}

pub fn report_of(records: &Records, delivery: &Delivery) -> Result<Report> {
    if let Some(plan) = records.get(PLANS, delivery.plan)? {
        for report in plan.reports {
            if report.issue.uuid == delivery.report {
                return Ok(report);
            }
        }
    }
    Err(StoreError::Damaged("a delivery has no report".into()).into())
}
