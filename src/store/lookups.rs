//! Alerts, results and a model's plans, with the small indexes that find and count them without
//! reading a whole table. An entry of an index may outlast its record.

use std::collections::BTreeSet;
use std::ops::Range;

use chrono::{Datelike, NaiveDate};

use super::change::Change;
use super::error::Result;
use super::format::indexes::{
    JOURNAL, MODEL_ALERTS, OPEN_ALERTS, RESULT_DAYS, RESULT_PLANS, STOCK,
};
use super::format::stock::{Heading, PlanCount};
use super::format::{
    ALERTS, Alert, CLEARANCES, Clearance, MEASUREMENTS, MeasurementRecord, PLANS, PlanRecord,
};
use super::records::Records;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::{Days, Place};
use crate::learn::model::ModelId;

/// Each is the one way to write its record, so that the indexes never fall behind.
impl Change<'_> {
    pub fn put_alert(&mut self, alert: &Alert) -> Result<()> {
        self.index_alert(alert)?;
        self.put(ALERTS, alert.id, alert)
    }

    pub fn remove_alert(&mut self, alert: &Alert) {
        self.remove(OPEN_ALERTS, alert.id);
        if let Some(model) = alert.model {
            self.remove(MODEL_ALERTS, (model, alert.id));
        }
        self.remove(ALERTS, alert.id);
    }

    pub fn put_result(&mut self, result: &MeasurementRecord) -> Result<()> {
        self.index_result(result)?;
        self.put(MEASUREMENTS, result.key(), result)
    }

    /// Only together with all other results of its plan, since they share the entries of their days.
    pub fn remove_result(&mut self, result: &MeasurementRecord) {
        for day in days_of(result) {
            self.remove(RESULT_DAYS, (spell(day), result.measurement.plan));
        }
        self.remove(RESULT_PLANS, result.id);
        self.remove(MEASUREMENTS, result.key());
    }

    pub fn put_clearance(
        &mut self,
        model: ModelId,
        plan: PlanId,
        clearance: &Clearance,
    ) -> Result<()> {
        self.put(JOURNAL, (model, clearance.stamp.place), &plan)?;
        self.put(CLEARANCES, (model, plan), clearance)
    }

    /// Counts a plan under the headings of its new record, in place of those of its old one.
    pub(super) fn recount(
        &mut self,
        old: Option<&PlanRecord>,
        new: Option<&PlanRecord>,
    ) -> Result<()> {
        let [old, new] = [old, new].map(|record| record.map_or(Vec::new(), PlanRecord::headings));
        if old == new {
            return Ok(());
        }
        for heading in old {
            self.add_to_count(heading, -1)?;
        }
        for heading in new {
            self.add_to_count(heading, 1)?;
        }
        Ok(())
    }

    fn add_to_count(&mut self, heading: Heading, step: isize) -> Result<()> {
        let key = Digest::of(&serde_json::to_vec(&heading)?);
        let so_far = self.get(STOCK, key)?.map_or(0, |count| count.plans);
        match so_far.saturating_add_signed(step) {
            0 => self.remove(STOCK, key),
            plans => self.put(STOCK, key, &PlanCount { heading, plans })?,
        }
        Ok(())
    }

    pub(super) fn index_alert(&mut self, alert: &Alert) -> Result<()> {
        match alert.acknowledged {
            None => self.put(OPEN_ALERTS, alert.id, &())?,
            Some(_) => self.remove(OPEN_ALERTS, alert.id),
        }
        match alert.model {
            Some(model) => self.put(MODEL_ALERTS, (model, alert.id), &()),
            None => Ok(()),
        }
    }

    pub(super) fn index_result(&mut self, result: &MeasurementRecord) -> Result<()> {
        let plan = result.measurement.plan;
        for day in days_of(result) {
            self.put(RESULT_DAYS, (spell(day), plan), &())?;
        }
        self.put(RESULT_PLANS, result.id, &plan)
    }
}

/// The day on which it was measured, and that on which it was voided.
fn days_of(result: &MeasurementRecord) -> Vec<NaiveDate> {
    let mut days = vec![result.measurement.date.date()];
    if let Some(void) = &result.voided {
        days.push(void.signature.at.date_naive());
    }
    days
}

/// So that days sort by their spelling, which holds only for years of four digits.
fn spell(day: NaiveDate) -> String {
    match day.year() {
        ..0 => "0000-00-00".into(),
        10_000.. => "9999-99-99".into(),
        _ => day.to_string(),
    }
}

impl Records {
    /// In no particular order.
    pub fn unacknowledged_alerts(&self) -> Result<Vec<Alert>> {
        let mut alerts = Vec::new();
        for entry in self.entries(OPEN_ALERTS) {
            alerts.extend(self.get(ALERTS, entry?.0)?);
        }
        Ok(alerts)
    }

    /// The results whose ids start so, in lower case. Those of erased plans are passed over.
    pub fn results_starting_with(&self, start: &str) -> Result<Vec<MeasurementRecord>> {
        let mut results = Vec::new();
        for entry in self.entries_starting_with(RESULT_PLANS, start) {
            let (id, plan) = entry?;
            if self.get(PLANS, plan)?.is_some() {
                results.extend(self.get(MEASUREMENTS, (plan, id))?);
            }
        }
        Ok(results)
    }

    /// The plans with a result that was measured or voided on these days, and any whose void of
    /// those days has been taken back.
    pub fn plans_with_results_in(&self, days: Days) -> Result<BTreeSet<PlanId>> {
        let first = spell(days.from.unwrap_or(NaiveDate::MIN));
        let last = spell(days.to.unwrap_or(NaiveDate::MAX));
        let mut plans = BTreeSet::new();
        if first <= last {
            // A plan's id is spelled in hexadecimal, so "g" sorts after all of them.
            for entry in self.between(RESULT_DAYS, &first, &format!("{last}/g")) {
                let ((_, plan), ()) = entry?;
                plans.insert(plan);
            }
        }
        Ok(plans)
    }

    /// The plans that the model's [`JOURNAL`] names at these places.
    pub fn journal(&self, model: ModelId, places: Range<Place>) -> Result<BTreeSet<PlanId>> {
        if places.is_empty() {
            return Ok(BTreeSet::new());
        }
        let [from, to] = [places.start, places.end].map(|place| format!("{model}/{place}"));
        let entries = self.between(JOURNAL, &from, &to);
        entries.map(|entry| Ok(entry?.1)).collect()
    }
}
