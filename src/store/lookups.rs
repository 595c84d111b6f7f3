//! Finding alerts, results and a model's plans without reading a whole table. An entry of an index
//! may outlast its record.

use std::collections::BTreeSet;
use std::ops::Range;

use chrono::{Datelike, NaiveDate};

use super::error::Result;
use super::format::indexes::{JOURNAL, OPEN_ALERTS, RESULT_DAYS, RESULT_PLANS};
use super::format::{ALERTS, Alert, MEASUREMENTS, MeasurementRecord, PLANS};
use super::records::Records;
use crate::domain::plan::PlanId;
use crate::domain::time::{Days, Place};
use crate::learn::model::ModelId;

/// In no particular order.
pub fn unacknowledged_alerts(records: &Records) -> Result<Vec<Alert>> {
    let mut alerts = Vec::new();
    for entry in records.entries(OPEN_ALERTS) {
        alerts.extend(records.get(ALERTS, entry?.0)?);
    }
    Ok(alerts)
}

/// The results whose ids start so, in lower case. Those of erased plans are passed over.
pub fn results_starting_with(records: &Records, start: &str) -> Result<Vec<MeasurementRecord>> {
    let mut results = Vec::new();
    for entry in records.entries_starting_with(RESULT_PLANS, start) {
        let (id, plan) = entry?;
        if records.get(PLANS, plan)?.is_some() {
            results.extend(records.get(MEASUREMENTS, (plan, id))?);
        }
    }
    Ok(results)
}

/// The plans with a result that was measured or voided on these days, and any whose void of
/// those days has been taken back.
pub fn plans_with_results_in(records: &Records, days: Days) -> Result<BTreeSet<PlanId>> {
    let first = spell(days.from.unwrap_or(NaiveDate::MIN));
    let last = spell(days.to.unwrap_or(NaiveDate::MAX));
    let mut plans = BTreeSet::new();
    if first <= last {
        // A plan's id is spelled in hexadecimal, so "g" sorts after all of them.
        for entry in records.between(RESULT_DAYS, &first, &format!("{last}/g")) {
            let ((_, plan), ()) = entry?;
            plans.insert(plan);
        }
    }
    Ok(plans)
}

/// The plans that the model's [`JOURNAL`] names at these places.
pub fn journal(
    records: &Records,
    model: ModelId,
    places: Range<Place>,
) -> Result<BTreeSet<PlanId>> {
    if places.is_empty() {
        return Ok(BTreeSet::new());
    }
    let [from, to] = [places.start, places.end].map(|place| format!("{model}/{place}"));
    let entries = records.between(JOURNAL, &from, &to);
    entries.map(|entry| Ok(entry?.1)).collect()
}

/// The day on which it was measured, and that on which it was voided.
pub(super) fn days_of(result: &MeasurementRecord) -> Vec<NaiveDate> {
    let mut days = vec![result.measurement.date.date()];
    if let Some(void) = &result.voided {
        days.push(void.signature.at.date_naive());
    }
    days
}

/// So that days sort by their spelling, which holds only for years of four digits.
pub(super) fn spell(day: NaiveDate) -> String {
    match day.year() {
        ..0 => "0000-00-00".into(),
        10_000.. => "9999-99-99".into(),
        _ => day.to_string(),
    }
}
