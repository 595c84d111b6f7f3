//! Looking up deliveries.

use crate::app::base::Result;
use crate::store::format::deliveries::DocumentKind;
use crate::store::format::qa_records::QA_RECORDS;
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

/// Those of reports and QA records that are still current, and so could be sent again.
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
    if delivery.kind == DocumentKind::Record {
        let issued = records.get(QA_RECORDS, delivery.plan)?.unwrap_or_default();
        return Ok(issued.issues.last().map(|last| last.issue.uuid) == Some(delivery.report));
    }
    let Some(plan) = records.get(PLANS, delivery.plan)? else {
        return Ok(false);
    };
    let latest = plan.reports.last().map(|report| report.issue.uuid);
    Ok(!plan.superseded && latest == Some(delivery.report))
}

/// Not for a QA record's delivery.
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
