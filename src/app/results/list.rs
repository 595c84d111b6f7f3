//! Listing the stored results.

use serde::{Deserialize, Serialize};

use crate::app::base::{App, IfNoStore, Op, Result, find_plan};
use crate::app::facts::Outlook;
use crate::domain::time::Moment;
use crate::qa::clearance::results;
use crate::store::format::{MEASUREMENTS, MeasurementRecord, PLANS};

#[derive(Default, Serialize, Deserialize)]
pub struct ListMeasurements {
    pub plan: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MeasurementSummary {
    #[serde(flatten)]
    pub record: MeasurementRecord,
    pub patient_id: String,
    pub plan_label: String,
    pub sop_instance_uid: String,
    /// Only a first attempt is learnt from.
    pub first_attempt: bool,
}

impl Op for ListMeasurements {
    /// By the date of measurement.
    type Reply = Vec<MeasurementSummary>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let records = &app.store;
        let stored = match &self.plan {
            Some(start) => records.all_under(MEASUREMENTS, &find_plan(records, start)?.id)?,
            None => records.all(MEASUREMENTS)?,
        };
        let outlook = Outlook::of(app)?;
        let mut summaries = Vec::new();
        for of_one_plan in stored.chunk_by(|a, b| a.measurement.plan == b.measurement.plan) {
            // An erased plan's results may stay, without a name, as facts about a model.
            let Some(plan) = records.get(PLANS, of_one_plan[0].measurement.plan)? else {
                continue;
            };
            let attempts = outlook.attempts(records, &plan)?;
            let attempts = results::in_order_made(&attempts);
            for record in of_one_plan {
                let result = &record.measurement;
                let first = attempts.iter().find(|attempt| {
                    attempt.is_of(&result.device, result.subject, &result.criterion)
                });
                summaries.push(MeasurementSummary {
                    record: record.clone(),
                    patient_id: plan.patient_id.clone(),
                    plan_label: plan.plan_label.clone(),
                    sop_instance_uid: plan.sop_instance_uid.clone(),
                    first_attempt: first.is_some_and(|first| {
                        first.measurement == *result
                            && first.measurement.device.as_str() == result.device.as_str()
                    }),
                });
            }
        }
        summaries.sort_by_cached_key(|summary| {
            (
                summary.record.measurement.date,
                summary.record.order.clone(),
            )
        });
        Ok(summaries)
    }
}
