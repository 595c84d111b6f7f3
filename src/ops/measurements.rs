//! Entering, listing and voiding measured passing rates.

use std::{collections::BTreeSet, fmt::Display};

use serde::{Deserialize, Serialize};

use super::{Op, Ops, Result, audit, only_one, refused, sign, sign_with_reason};
use crate::{
    import::{Entry, KnownPlan, Matcher},
    monitor::{self, Attempt},
    plan::PlanId,
    store::{MEASUREMENTS, MeasurementRecord, PLANS},
    time::Moment,
};

impl Ops {
    /// In the order of entry, voided ones included.
    pub(super) fn measurement_records(&self, prefix: impl Display) -> Result<Vec<MeasurementRecord>> {
        let mut records = self.store.all(MEASUREMENTS, prefix)?;
        records.sort_by(|a, b| a.order.cmp(&b.order));
        Ok(records)
    }

    /// The plan's measurements that count, in the order in which they were made.
    pub(super) fn attempts(&self, plan: PlanId) -> Result<Vec<Attempt>> {
        let standing =
            self.measurement_records(format!("{plan}/"))?.into_iter().filter(|record| record.voided.is_none());
        Ok(monitor::in_order_made(
            standing
                .map(|record| Attempt { measurement: record.measurement, recorded_at: record.recorded_at })
                .collect(),
        ))
    }

    /// A result can undo an all-clear and the model behind it. Gives what followed, in words.
    fn follow_results(&self, plans: &BTreeSet<PlanId>, now: Moment) -> Result<Vec<String>> {
        let mut consequences = Vec::new();
        for &plan in plans {
            if let Some(report) = self.correct_report(plan, now)? {
                consequences.push(format!("Plan {} has a new report: {}.", plan.short(), report.verdict.in_words()));
            }
        }
        consequences.extend(self.watch_models(now)?);
        Ok(consequences)
    }
}

#[derive(Serialize, Deserialize)]
pub struct AddMeasurements {
    pub entries: Vec<Entry>,
    pub dry_run: bool,
    pub by: String,
    /// For the audit log: where they came from, without any patient's name.
    pub source: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Entered {
    New(Box<MeasurementRecord>),
    AlreadyStored,
    Problem(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Added {
    /// One for each entry.
    pub outcomes: Vec<Entered>,
    pub consequences: Vec<String>,
}

impl Op for AddMeasurements {
    type Reply = Added;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let settings = ops.settings();
        let ids: Option<Vec<&str>> =
            self.entries.iter().map(|entry| Some(entry.psqa_id.as_str()).filter(|id| !id.is_empty())).collect();
        let mut plans = Vec::new();
        // Entries that name their plans need no look at all the others.
        for prefix in
            ids.map_or(BTreeSet::from([String::new()]), |ids| ids.into_iter().map(str::to_lowercase).collect())
        {
            for entry in ops.store.entries(PLANS, prefix) {
                let (_, record) = entry?;
                plans.push(KnownPlan {
                    id: record.id,
                    sop_instance_uid: record.sop_instance_uid,
                    patient_id: record.patient_id,
                    label: record.plan_label,
                    name: record.plan_name,
                    date: record.plan_date,
                    verification: record.verification,
                    machine: record.machine.unwrap_or_default(),
                    beams: record.beams,
                });
            }
        }
        let matcher = Matcher::new(plans, &settings.clinic, now.date_naive());
        let matched: Vec<_> = self.entries.iter().map(|entry| matcher.measurement(entry)).collect();
        let mut change = ops.store.change();
        let (mut outcomes, mut touched, mut count) = (Vec::new(), BTreeSet::new(), 0);
        for measurement in matched {
            let record = match measurement {
                Ok(measurement) => MeasurementRecord {
                    id: measurement.id(),
                    measurement,
                    order: ops.store.next_key()?,
                    recorded_at: now,
                    recorded_by: signature.by.clone(),
                    voided: None,
                },
                Err(problem) => {
                    outcomes.push(Entered::Problem(problem));
                    continue;
                }
            };
            if change.get(MEASUREMENTS, record.key())?.is_some() {
                outcomes.push(Entered::AlreadyStored);
                continue;
            }
            change.put(MEASUREMENTS, record.key(), &record)?;
            touched.insert(record.measurement.plan);
            count += 1;
            outcomes.push(Entered::New(Box::new(record)));
        }
        if self.dry_run || touched.is_empty() {
            return Ok(Added { outcomes, consequences: Vec::new() });
        }
        let subject = touched.first().filter(|_| touched.len() == 1).map(ToString::to_string).unwrap_or_default();
        audit(&mut change, &signature, "imported measurements", subject, format!("{count} new, {}", self.source))?;
        ops.commit(change)?;
        Ok(Added { outcomes, consequences: ops.follow_results(&touched, now)? })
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

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let prefix =
            self.plan.map(|plan| ops.plan(&plan).map(|record| record.id.to_string())).transpose()?.unwrap_or_default();
        let mut summaries = Vec::new();
        for records in ops.store.all(MEASUREMENTS, prefix)?.chunk_by(|a, b| a.measurement.plan == b.measurement.plan) {
            let plan = ops.plan(&records[0].measurement.plan.to_string())?;
            let attempts = ops.attempts(plan.id)?;
            for record in records {
                let own = &record.measurement;
                let first = attempts.iter().find(|attempt| attempt.is_of(&own.device, own.subject, &own.criterion));
                summaries.push(MeasurementSummary {
                    first_attempt: first.is_some_and(|first| first.measurement == *own),
                    record: record.clone(),
                    patient_id: plan.patient_id.clone(),
                    plan_label: plan.plan_label.clone(),
                    sop_instance_uid: plan.sop_instance_uid.clone(),
                });
            }
        }
        summaries.sort_by_cached_key(|summary| (summary.record.measurement.date, summary.record.order.clone()));
        Ok(summaries)
    }
}

/// The entry stays on record, and no longer counts.
#[derive(Serialize, Deserialize)]
pub struct VoidMeasurement {
    pub id: String,
    pub by: String,
    pub why: String,
}

impl Op for VoidMeasurement {
    /// What followed.
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let prefix = self.id.to_lowercase();
        let found =
            ops.store.all(MEASUREMENTS, "")?.into_iter().filter(|record| record.id.to_string().starts_with(&prefix));
        let key = only_one(found.collect(), "measurement", &self.id)?.key();
        let mut change = ops.store.change();
        let Some(mut record) = change.get(MEASUREMENTS, &key)?.filter(|record| record.voided.is_none()) else {
            return Err(refused("this measurement is void already"));
        };
        let (plan, what) = (
            record.measurement.plan,
            format!("{} ({}% at {})", record.id.short(), record.measurement.gpr, record.measurement.criterion),
        );
        audit(&mut change, &signature, "voided measurement", plan, what)?;
        record.voided = Some(signature);
        change.put(MEASUREMENTS, key, &record)?;
        ops.commit(change)?;
        ops.follow_results(&[plan].into(), now)
    }
}
