//! Entering and listing measured passing rates.

use serde::{Deserialize, Serialize};

use super::entering::Entering;
pub use super::entering::{Added, Entered, Source};
pub use super::voids::{RestoreMeasurement, VoidMeasurement};
use super::{IfNoStore, Op, Ops, Result, sign};
use crate::domain::time::Moment;
use crate::formats::sheets::Entry;
use crate::qa::clearance::results;
use crate::store::{MEASUREMENTS, MeasurementRecord};

/// Results whose plans are stored. One that matches no plan is refused, so that whoever typed it can mend it at once.
#[derive(Serialize, Deserialize)]
pub struct AddMeasurements {
    pub entries: Vec<Entry>,
    pub dry_run: bool,
    pub by: String,
    pub source: Source,
}

impl Op for AddMeasurements {
    type Reply = Added;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let settings = ops.settings();
        let mut entering = Entering::start(ops, sign(&self.by, "", now)?, self.source)?;
        // Entries that name their plans need no look at all the others.
        let names_ids = self.entries.iter().all(|entry| !entry.psqa_id.is_empty());
        let prefixes = self.entries.iter().map(|entry| {
            if names_ids {
                entry.psqa_id.as_str()
            } else {
                ""
            }
        });
        let matcher = ops.matcher(prefixes, &settings.clinic, now)?;
        let mut outcomes = Vec::new();
        for entry in &self.entries {
            outcomes.push(entering.enter(&matcher, entry, None)?);
        }
        Ok(Added {
            outcomes,
            consequences: entering.finish(self.dry_run)?,
        })
    }
}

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
    type Reply = Vec<MeasurementSummary>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let prefix = self
            .plan
            .map(|plan| ops.plan(&plan).map(|record| record.id.to_string()))
            .transpose()?
            .unwrap_or_default();
        let (outlook, mut summaries) = (ops.outlook()?, Vec::new());
        for records in ops
            .store
            .all(MEASUREMENTS, prefix)?
            .chunk_by(|a, b| a.measurement.plan == b.measurement.plan)
        {
            let plan = ops.plan(&records[0].measurement.plan.to_string())?;
            let attempts = ops.attempts(&outlook, &plan)?;
            let attempts = results::in_order_made(&attempts);
            for record in records {
                let own = &record.measurement;
                let first = attempts
                    .iter()
                    .find(|attempt| attempt.is_of(&own.device, own.subject, &own.criterion));
                summaries.push(MeasurementSummary {
                    first_attempt: first.is_some_and(|first| first.measurement == *own),
                    record: record.clone(),
                    patient_id: plan.patient_id.clone(),
                    plan_label: plan.plan_label.clone(),
                    sop_instance_uid: plan.sop_instance_uid.clone(),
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
