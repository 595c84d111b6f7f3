//! Entering and listing measured passing rates.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use super::voids::{RestoreMeasurement, VoidMeasurement};
use super::{IfNoStore, Op, Ops, Result, audit, sign, standing::Outlook};
use crate::{
    clinic::limit_to_judge,
    digest::Digest,
    gamma::{Measurement, device_key},
    import::{Entry, KnownPlan, Matcher, Sheet},
    model::Level,
    plan::PlanId,
    qa::{Limits, Void, results},
    store::{
        Change, MEASURED_KIN, MEASUREMENTS, MODELS, MeasurementRecord, PLANS, PREDICTIONS, PlanRecord, SUMMARIES,
        UNFOLLOWED,
    },
    time::Moment,
};

impl Ops {
    /// For a plan whose results this change adds, voids or restores. After the commit, follow it up.
    pub(super) fn note_changed_results(&self, change: &mut Change, plan: PlanId) -> Result<()> {
        let Some(record) = change.get(PLANS, plan)? else { return Ok(()) };
        for key in record.kin().chain(record.patient_key()) {
            change.put(MEASURED_KIN, format!("{key}/{plan}"), &plan)?;
        }
        for model in self.store.all(MODELS, "")? {
            if self.store.get(PREDICTIONS, format!("{}/{plan}", model.id))?.is_some() {
                change.remove(SUMMARIES, model.id);
            }
        }
        change.push(UNFOLLOWED, &plan)?;
        Ok(())
    }

    /// Today's limits, or those of the plan's predictions if they were stricter.
    fn limits_for(&self, outlook: &Outlook, plan: &PlanRecord, measurement: &Measurement) -> Result<Limits> {
        let mut limits = outlook.limits(&plan.name_in_plan(), &measurement.criterion);
        for (model, summary) in &outlook.models {
            let Some(frozen) = self.store.get(PREDICTIONS, format!("{}/{}", model.id, plan.id))? else { continue };
            let goal = summary.terms.goals.iter().find(|goal| goal.criterion == measurement.criterion);
            limits = limits.strictest(Limits {
                action: limit_to_judge(&frozen.criteria, &measurement.criterion),
                model: goal.filter(|_| frozen.selection.left_to_chance).map(|goal| goal.limit),
            });
        }
        Ok(limits)
    }

    /// A mistyped device name would otherwise leave a model unwatched in silence.
    fn unwatched(outlook: &Outlook, records: &[MeasurementRecord]) -> Vec<String> {
        let in_use = outlook.models.iter().filter(|(_, summary)| summary.is_predicting());
        let models: Vec<_> = in_use.map(|(record, _)| record).collect();
        let taken: BTreeSet<String> =
            models.iter().map(|model| format!("{} results on {:?}", model.level, model.scope.device)).collect();
        let taken = Vec::from_iter(taken).join(", ");
        let mut warnings = BTreeMap::new();
        for Measurement { device, subject, .. } in records.iter().map(|record| &record.measurement) {
            let level = Level::of(*subject);
            if !models.is_empty() && !models.iter().any(|model| model.level == level && model.scope.has_device(device))
            {
                let warning = format!("The {level} results on {device:?} test no model in use; those take {taken}.");
                warnings.entry((device_key(device), level.to_string())).or_insert(warning);
            }
        }
        warnings.into_values().collect()
    }

    /// How many of the new results fail, and how many pass under a tolerance limit.
    fn against_limits(&self, outlook: &Outlook, records: &[MeasurementRecord]) -> Result<Vec<String>> {
        let clinic = &outlook.settings.clinic;
        let (mut failing, mut outside_tolerance) = (0, 0);
        for record in records {
            let Measurement { plan, criterion, gpr, .. } = &record.measurement;
            let machine = self.store.get(PLANS, plan)?.and_then(|plan| plan.machine).unwrap_or_default();
            let tolerance = clinic.tolerance_limit(clinic.machine_name(&machine), criterion);
            if record.attempt().fails_action_limit() {
                failing += 1;
            } else if tolerance.is_some_and(|limit| limit.is_missed_by(*gpr)) {
                outside_tolerance += 1;
            }
        }
        let mut lines = Vec::new();
        if failing > 0 {
            lines.push(format!("Under the action limit: {failing} of {}.", records.len()));
        }
        if outside_tolerance > 0 {
            lines.push(format!("Passing, but under the tolerance limit: {outside_tolerance} of {}.", records.len()));
        }
        Ok(lines)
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
                    is_reported: !record.reports.is_empty(),
                    machine: record.machine.unwrap_or_default(),
                    beams: record.beams,
                });
            }
        }
        let matcher = Matcher::new(plans, &settings.clinic, now.date_naive());
        let mut matched = Vec::new();
        for entry in &self.entries {
            matched.push(match matcher.measurement(entry) {
                Ok(measurement) => ops.on_the_clinical_plan(measurement)?,
                Err(problem) => Err(problem),
            });
        }
        let (mut change, outlook) = (ops.store.change(), ops.outlook()?);
        let (mut outcomes, mut new_records) = (Vec::new(), Vec::new());
        for measurement in matched {
            let record = match measurement {
                Ok(measurement) => MeasurementRecord {
                    id: measurement.id(),
                    limits: ops.limits_for(&outlook, &ops.plan(&measurement.plan.to_string())?, &measurement)?,
                    measurement,
                    order: ops.store.next_key()?,
                    recorded_at: now,
                    recorded_by: signature.by.clone(),
                    voided: None,
                    restored: None,
                },
                Err(problem) => {
                    outcomes.push(Entered::Problem(problem));
                    continue;
                }
            };
            if let Some(stored) = change.get(MEASUREMENTS, record.key())? {
                let advice = |void: Void| {
                    format!(
                        "{} voided it on {}; `psqa measurements restore {}` makes it count again",
                        void.signature.by,
                        void.signature.at.date_naive(),
                        stored.id.short()
                    )
                };
                outcomes.push(stored.voided.map_or(Entered::AlreadyStored, |void| Entered::Void(advice(void))));
                continue;
            }
            change.put(MEASUREMENTS, record.key(), &record)?;
            new_records.push(record.clone());
            outcomes.push(Entered::New(Box::new(record)));
        }
        let warnings = [ops.against_limits(&outlook, &new_records)?, Ops::unwatched(&outlook, &new_records)].concat();
        if self.dry_run || new_records.is_empty() {
            return Ok(Added { outcomes, consequences: warnings });
        }
        let touched: BTreeSet<PlanId> = new_records.iter().map(|record| record.measurement.plan).collect();
        for &plan in &touched {
            ops.note_changed_results(&mut change, plan)?;
        }
        let count = new_records.len();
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
        let (outlook, mut summaries) = (ops.outlook()?, Vec::new());
        for records in ops.store.all(MEASUREMENTS, prefix)?.chunk_by(|a, b| a.measurement.plan == b.measurement.plan) {
            let plan = ops.plan(&records[0].measurement.plan.to_string())?;
            let attempts = ops.attempts(&outlook, &plan)?;
            let attempts = results::in_order_made(&attempts);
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
