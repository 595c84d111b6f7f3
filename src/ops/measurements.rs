//! Entering, listing and voiding measured passing rates.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use serde::{Deserialize, Serialize};

use super::{IfNoStore, Op, Ops, Result, audit, only_one, refused, sign, sign_with_reason, worklist::put_plan};
use crate::{
    digest::Digest,
    gamma::Subject,
    import::{Entry, KnownPlan, Matcher, Sheet},
    model::Level,
    monitor::{self, Attempt},
    plan::PlanId,
    store::{Change, MEASURED_KIN, MEASUREMENTS, MODELS, MeasurementRecord, PLANS, PlanRecord, Signature, UNFOLLOWED},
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

    /// Takes the records that this change adds, voids or restores.
    fn update_measured(&self, change: &mut Change, plan: PlanId, changed: &[MeasurementRecord]) -> Result<()> {
        let stored = self.measurement_records(format!("{plan}/"))?;
        let all = stored.iter().filter(|old| changed.iter().all(|new| new.id != old.id)).chain(changed);
        let subjects: BTreeSet<Subject> =
            all.filter(|record| record.voided.is_none()).map(|record| record.measurement.subject).collect();
        let Some(record) = change.get(PLANS, plan)? else { return Ok(()) };
        record.kin().try_for_each(|kin| change.put(MEASURED_KIN, format!("{kin}/{plan}"), &plan))?;
        change.push(UNFOLLOWED, &plan)?;
        let in_every_beam =
            !subjects.is_empty() && record.beams.iter().all(|beam| subjects.contains(&Subject::Beam(beam.0)));
        put_plan(change, &PlanRecord { measured: in_every_beam || subjects.contains(&Subject::Plan), ..record })
    }

    /// A mistyped device name would otherwise leave a model unwatched in silence.
    fn unwatched<'a>(&self, records: impl Iterator<Item = &'a MeasurementRecord>) -> Result<Vec<String>> {
        let mut models = self.store.all(MODELS, "")?;
        models.retain(|model| model.state.is_predicting());
        let kinds: BTreeSet<(String, String)> = records
            .map(|record| (&record.measurement.device, Level::of(record.measurement.subject)))
            .filter(|(device, level)| {
                !models.is_empty()
                    && !models.iter().any(|model| model.level == *level && model.scope.has_device(device))
            })
            .map(|(device, level)| (device.clone(), level.to_string()))
            .collect();
        let in_use: BTreeSet<String> =
            models.iter().map(|model| format!("{} results on {:?}", model.level, model.scope.device)).collect();
        let in_use = Vec::from_iter(in_use).join(", ");
        Ok(kinds
            .iter()
            .map(|(device, level)| {
                format!("The {level} results on {device:?} test no model in use; those take {in_use}.")
            })
            .collect())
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

impl AddMeasurements {
    /// A file's name may hold a patient's, so the audit log gets its hash.
    pub fn from_sheet(sheet: &Sheet, file: Digest, dry_run: bool, by: String) -> Self {
        Self {
            entries: sheet.entries.iter().filter_map(|(_, entry)| entry.clone().ok()).collect(),
            dry_run,
            by,
            source: format!("from the file with SHA-256 {file}"),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Entered {
    New(Box<MeasurementRecord>),
    AlreadyStored,
    /// It is stored, and does not count. With how to restore it.
    Void(String),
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

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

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
        let (mut outcomes, mut touched, mut count) = (Vec::new(), BTreeMap::<PlanId, Vec<MeasurementRecord>>::new(), 0);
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
            if let Some(stored) = change.get(MEASUREMENTS, record.key())? {
                let advice = |void: Signature| {
                    format!(
                        "{} voided it on {}; `psqa measurements restore {}` makes it count again",
                        void.by,
                        void.at.date_naive(),
                        stored.id.short()
                    )
                };
                outcomes.push(stored.voided.map_or(Entered::AlreadyStored, |void| Entered::Void(advice(void))));
                continue;
            }
            change.put(MEASUREMENTS, record.key(), &record)?;
            touched.entry(record.measurement.plan).or_default().push(record.clone());
            count += 1;
            outcomes.push(Entered::New(Box::new(record)));
        }
        let warnings = ops.unwatched(touched.values().flatten())?;
        if self.dry_run || touched.is_empty() {
            return Ok(Added { outcomes, consequences: warnings });
        }
        touched.iter().try_for_each(|(&plan, records)| ops.update_measured(&mut change, plan, records))?;
        let touched: BTreeSet<PlanId> = touched.into_keys().collect();
        let subject = touched.first().filter(|_| touched.len() == 1).map(ToString::to_string).unwrap_or_default();
        audit(&mut change, &signature, "imported measurements", subject, format!("{count} new, {}", self.source))?;
        ops.commit(change)?;
        Ok(Added { outcomes, consequences: [warnings, ops.follow_up(now)?].concat() })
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
        ops.set_void(&self.id, true, sign_with_reason(&self.by, &self.why, now)?)
    }
}

/// Takes a voiding back.
#[derive(Serialize, Deserialize)]
pub struct RestoreMeasurement(pub VoidMeasurement);

impl Op for RestoreMeasurement {
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        ops.set_void(&self.0.id, false, sign_with_reason(&self.0.by, &self.0.why, now)?)
    }
}

impl Ops {
    fn set_void(&self, id: &str, void: bool, signature: Signature) -> Result<Vec<String>> {
        let (prefix, now) = (id.to_lowercase(), signature.at);
        let found =
            self.store.all(MEASUREMENTS, "")?.into_iter().filter(|record| record.id.to_string().starts_with(&prefix));
        let key = only_one(found.collect(), "measurement", id)?.key();
        let mut change = self.store.change();
        let Some(mut record) = change.get(MEASUREMENTS, &key)?.filter(|record| record.voided.is_some() != void) else {
            return Err(refused(if void {
                "this measurement is void already"
            } else {
                "this measurement is not void"
            }));
        };
        let (plan, what) = (
            record.measurement.plan,
            format!("{} ({}% at {})", record.id.short(), record.measurement.gpr, record.measurement.criterion),
        );
        audit(&mut change, &signature, if void { "voided measurement" } else { "restored measurement" }, plan, what)?;
        record.voided = void.then_some(signature);
        change.put(MEASUREMENTS, key, &record)?;
        self.update_measured(&mut change, plan, &[record])?;
        self.commit(change)?;
        self.follow_up(now)
    }
}
