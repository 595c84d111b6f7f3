//! What was received: listing, showing, sending again and assessing again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::reporting::Arrival;
use super::standing::Outlook;
use super::{Blob, IfNoStore, Op, Ops, Result, audit, only_one, refused, sign};
use crate::domain::digest::Digest;
use crate::domain::plan::{PlanId, Reading};
use crate::domain::time::{Moment, Place};
use crate::formats::dicom::rtplan;
use crate::formats::report::Document;
use crate::qa::clearance::Attempt;
use crate::qa::clearance::plan_state::{Demand, PlanFacts, PlanState};
use crate::qa::verdict::{self, Assessment, Prediction, Reason, Verdict};
use crate::store::*;
use crate::system::settings::Format;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Reported,
    /// From the archive: it has no verdict, and is never reported.
    Imported,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanSummary {
    pub id: PlanId,
    pub sop_instance_uid: String,
    pub patient_id: String,
    pub patient_name: String,
    pub plan_label: String,
    pub machine: Option<String>,
    pub status: Status,
    pub received_at: Moment,
    pub state: PlanState,
    pub superseded: bool,
    /// The later revision, or the replan, whose report took the place of this plan's.
    pub replaced_by: Option<PlanId>,
    /// As a whole, or in every beam.
    pub measured: bool,
    pub measurement_failed: bool,
    /// It has not failed, but a result is under its tolerance limit.
    pub outside_tolerance: bool,
    pub signed_off: bool,
    pub awaits_measurement: bool,
    /// Cleared between a last good check of its model and the suspension that followed, and not measured.
    pub in_doubt: bool,
    #[serde(flatten)]
    pub finding: Finding,
    pub deliveries: Vec<DeliverySummary>,
}

/// The part of a stored assessment that a listing shows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Finding {
    pub verdict: Option<Verdict>,
    pub reasons: Vec<Reason>,
    pub predictions: Vec<Prediction>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeliverySummary {
    pub destination: String,
    pub format: Format,
    pub state: DeliveryState,
    pub detail: String,
    pub attempts: u32,
    pub finished_at: Option<Moment>,
    /// The stored bytes that are sent.
    pub object: Option<Digest>,
}

impl Ops {
    /// Stores the record with what its results and orders now make of it, for the index. Gives the record.
    pub(super) fn put_with_its_state(
        &self,
        change: &mut Change,
        outlook: &Outlook,
        record: PlanRecord,
        order: Option<&Order>,
    ) -> Result<PlanRecord> {
        let attempts = self.attempts(outlook, &record)?;
        let facts = plan_facts(outlook, &record, &attempts, order, None);
        let record = PlanRecord {
            measured: facts.is_measured(),
            awaits_measurement: facts.awaits_measurement(),
            ..record
        };
        terms::put_plan(change, &record)?;
        Ok(record)
    }

    /// When doubt was last cast on a model that cleared the plan.
    fn doubt_on(&self, outlook: &Outlook, record: &PlanRecord) -> Result<Option<Place>> {
        let mut latest = None;
        if record
            .reports
            .last()
            .is_some_and(|report| report.verdict == Verdict::LowRisk)
        {
            for (model, summary) in &outlook.models {
                if let Some(clearance) = self
                    .store
                    .get(CLEARANCES, format!("{}/{}", model.id, record.id))?
                {
                    latest = latest.max(
                        summary
                            .doubt(&clearance.machine, clearance.stamp.place)
                            .map(|hold| hold.since.place),
                    );
                }
            }
        }
        Ok(latest)
    }

    pub(super) fn state_of(&self, outlook: &Outlook, record: &PlanRecord) -> Result<PlanState> {
        let (attempts, order) = (
            self.attempts(outlook, record)?,
            self.order_of(None, record)?,
        );
        Ok(plan_facts(
            outlook,
            record,
            &attempts,
            order.as_ref(),
            self.doubt_on(outlook, record)?,
        )
        .state())
    }

    pub(super) fn summary(
        &self,
        record: &PlanRecord,
        report: Option<&Report>,
    ) -> Result<PlanSummary> {
        self.summary_under(&self.outlook()?, record, report)
    }

    pub(super) fn summary_under(
        &self,
        outlook: &Outlook,
        record: &PlanRecord,
        report: Option<&Report>,
    ) -> Result<PlanSummary> {
        let deliveries = report
            .map(|report| self.deliveries_of(record.id, report))
            .transpose()?
            .unwrap_or_default();
        let summary = |Delivery {
                           destination,
                           format,
                           state,
                           detail,
                           attempts,
                           finished_at,
                           object,
                           ..
                       }| {
            DeliverySummary {
                destination,
                format,
                state,
                detail,
                attempts,
                finished_at,
                object,
            }
        };
        let finding = |report: &Report| {
            let damaged = |error: StoreError| Finding {
                verdict: Some(report.verdict),
                reasons: vec![Reason::new("damaged_record", error.to_string())],
                predictions: Vec::new(),
            };
            self.store
                .objects
                .get_json(report.assessment)
                .unwrap_or_else(damaged)
        };
        let clinic = &outlook.settings.clinic;
        let machine = record
            .machine
            .as_ref()
            .map(|name| clinic.machine_name(name));
        let (attempts, order) = (
            self.attempts(outlook, record)?,
            self.order_of(None, record)?,
        );
        let facts = plan_facts(
            outlook,
            record,
            &attempts,
            order.as_ref(),
            self.doubt_on(outlook, record)?,
        );
        let state = facts.state();
        let is_outside_tolerance = |attempt: &Attempt| {
            let limit =
                clinic.tolerance_limit(machine.unwrap_or_default(), &attempt.measurement.criterion);
            attempt.counts()
                && limit.is_some_and(|limit| limit.is_missed_by(attempt.measurement.gpr))
        };
        Ok(PlanSummary {
            id: record.id,
            sop_instance_uid: record.sop_instance_uid.clone(),
            patient_id: record.patient_id.clone(),
            patient_name: record.patient_name.clone(),
            plan_label: record.plan_label.clone(),
            machine: machine.map(String::from),
            status: match (report, &record.sender) {
                (Some(_), _) => Status::Reported,
                (None, Some(_)) => Status::Queued,
                (None, None) => Status::Imported,
            },
            received_at: record.received_at,
            superseded: self.is_superseded(record)?
                && (report.is_some() || record.sender.is_none()),
            state,
            replaced_by: record.replaced_by,
            measured: facts.is_measured(),
            measurement_failed: state == PlanState::Failed,
            outside_tolerance: state != PlanState::Failed
                && attempts.iter().any(is_outside_tolerance),
            signed_off: facts.is_signed_off(),
            awaits_measurement: facts.awaits_measurement(),
            in_doubt: state == PlanState::ToReview,
            finding: report.map(finding).unwrap_or_default(),
            deliveries: deliveries.into_iter().map(summary).collect(),
        })
    }

    /// Each as the record that it will become.
    fn queued(&self, jobs: Vec<Job>) -> Vec<PlanRecord> {
        let record = |job: Job| {
            let reading = rtplan::read(&self.store.objects.get(job.object).unwrap_or_default());
            PlanRecord::new(
                &reading,
                &Arrival {
                    object: job.object,
                    sender: Some(job.sender),
                    received_at: job.received_at,
                },
            )
        };
        jobs.into_iter().map(record).collect()
    }

    pub(super) fn plan(&self, prefix: &str) -> Result<PlanRecord> {
        self.by_prefix(PLANS, "plan", prefix)
    }

    /// The plan, if a report of it may be sent.
    pub(super) fn current_plan(&self, prefix: &str) -> Result<(PlanRecord, Report)> {
        let record = self.plan(prefix)?;
        let Some(report) = record.reports.last().cloned() else {
            return Err(refused(
                "this plan was only imported, and imported plans are never reported. For a report, send it over DICOM",
            ));
        };
        let current = self
            .store
            .get(CURRENT, record.lineage)?
            .filter(|&current| current != record.id);
        match current.or(record.replaced_by) {
            Some(later) => Err(refused(format!(
                "this revision is superseded; the current one is {}",
                later.short()
            ))),
            None => Ok((record, report)),
        }
    }
}

fn plan_facts<'a>(
    outlook: &Outlook,
    record: &PlanRecord,
    attempts: &'a [Attempt],
    order: Option<&Order>,
    doubted: Option<Place>,
) -> PlanFacts<'a> {
    let demand = match record.reports.last().map(|report| report.verdict) {
        _ if record.superseded || record.verification => Demand::Nothing,
        None => Demand::Nothing,
        Some(Verdict::LowRisk) => Demand::NoMeasurement,
        Some(Verdict::Measure | Verdict::NotAssessed) => Demand::Measurement,
    };
    PlanFacts {
        demand,
        beams: record.beams.iter().map(|(number, _)| *number).collect(),
        attempts,
        highest_limit: outlook.highest_limit(&record.name_in_plan()),
        // An order asks nothing of a plan that is not going to be treated.
        ordered: order
            .filter(|_| demand != Demand::Nothing)
            .map(|order| order.place),
        signed_off: record
            .current_review()
            .filter(|review| !review.orders_measurement)
            .map(|review| review.place),
        doubted,
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct ListPlans {
    /// Part of a patient's id or name, or of a plan's label.
    pub search: Option<String>,
    pub verdict: Option<Verdict>,
    /// Only the newest so many.
    pub limit: Option<usize>,
}

impl Op for ListPlans {
    /// Oldest first.
    type Reply = Vec<PlanSummary>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let (search, limit) = (
            self.search.unwrap_or_default().to_lowercase(),
            self.limit.unwrap_or(usize::MAX),
        );
        let is_wanted = |record: &PlanRecord| {
            [&record.patient_id, &record.patient_name, &record.plan_label]
                .iter()
                .any(|text| text.to_lowercase().contains(&search))
                && self.verdict.is_none_or(|verdict| {
                    record
                        .reports
                        .last()
                        .is_some_and(|report| report.verdict == verdict)
                })
        };
        let mut newest = BTreeMap::new();
        let mut consider = |record: PlanRecord, place: usize| {
            if is_wanted(&record) {
                newest.insert((record.received_at, record.plan_date, place), record);
            }
            if newest.len() > limit {
                newest.pop_first();
            }
        };
        // Under the lock, so that a plan that is just being assessed shows exactly once.
        let (turn, mut places) = (ops.store.change(), 0..);
        let jobs = ops.store.all(JOBS, "")?;
        for (entry, place) in ops.store.entries(PLANS, "").zip(&mut places) {
            consider(entry?.1, place);
        }
        drop(turn);
        ops.queued(jobs)
            .into_iter()
            .zip(places)
            .for_each(|(record, place)| consider(record, place));
        let outlook = ops.outlook()?;
        newest
            .into_values()
            .map(|record| ops.summary_under(&outlook, &record, record.reports.last()))
            .collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct ShowPlan {
    pub id: String,
    /// An earlier report of this revision, counted from 1.
    pub report: Option<usize>,
    pub recompute: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PlanDetails {
    pub summary: PlanSummary,
    pub record: PlanRecord,
    /// The one shown.
    pub report: Option<Report>,
    pub assessment: Option<Assessment>,
    pub stored_file: std::path::PathBuf,
    pub measurements: Vec<MeasurementRecord>,
    /// What had been done to the plan's models by then, and what has been done to the plan.
    pub audit: Vec<AuditEntry>,
    /// Whether the stored bytes, under the settings and models of the time, give the same assessment again.
    pub reproduced: Option<bool>,
}

impl PlanDetails {
    /// As it was issued, and marked if a later report has replaced it.
    pub fn document(&self) -> Option<Document> {
        let mut document = Document::new(
            self.assessment.as_ref()?,
            self.report.as_ref()?.predecessors.first(),
        );
        if self.summary.superseded {
            document.mark_superseded();
        }
        Some(document)
    }
}

impl Op for ShowPlan {
    type Reply = PlanDetails;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let jobs = ops.store.all(JOBS, "")?;
        let mut found: Vec<PlanRecord> = ops
            .store
            .entries(PLANS, self.id.to_lowercase())
            .take(2)
            .map(|entry| Ok(entry?.1))
            .collect::<Result<_>>()?;
        if found.is_empty() {
            found = ops
                .queued(jobs)
                .into_iter()
                .filter(|record| record.id.to_string().starts_with(&self.id.to_lowercase()))
                .collect();
            found.dedup_by_key(|record| record.id);
        }
        let record = only_one(found, "plan", &self.id)?;
        let numbered = |number: usize| {
            record.reports.get(number.wrapping_sub(1)).ok_or_else(|| {
                refused(format!(
                    "this revision has {} reports",
                    record.reports.len()
                ))
            })
        };
        let report = self
            .report
            .map(numbered)
            .transpose()?
            .or(record.reports.last())
            .cloned();
        let assessment = report
            .as_ref()
            .map(|report| ops.assessment_in(report))
            .transpose()?;
        let object = report
            .as_ref()
            .map_or(record.object, |report| report.object);
        let reproduce = |stored: &Assessment| -> Result<bool> {
            let reading: Reading = rtplan::read(&ops.store.objects.get(object)?);
            let again = verdict::assess(
                &reading,
                stored.basis.clone(),
                &ops.models_for(&stored.basis),
                stored.assessed_at,
            );
            Ok(stored.is_reproduced_by(again))
        };
        let models = assessment
            .iter()
            .flat_map(|assessment| &assessment.models)
            .map(|opinion| opinion.model.0);
        let mut audit = ops.audit_of(models.chain([record.id.0]))?;
        audit.retain(|entry| {
            entry.subject == record.id.to_string()
                || assessment
                    .as_ref()
                    .is_some_and(|assessment| entry.at <= assessment.assessed_at)
        });
        let mut summary = ops.summary(&record, report.as_ref())?;
        summary.superseded |= self
            .report
            .is_some_and(|number| number < record.reports.len());
        Ok(PlanDetails {
            summary,
            stored_file: ops.store.objects.path(object),
            measurements: ops.store.results_of(record.id)?,
            audit,
            reproduced: assessment
                .as_ref()
                .filter(|_| self.recompute)
                .map(reproduce)
                .transpose()?,
            report,
            assessment,
            record,
        })
    }
}

/// What the node would answer for this file. It stores and sends nothing.
#[derive(Serialize, Deserialize)]
pub struct AssessFile(pub Blob);

impl Op for AssessFile {
    type Reply = Assessment;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        ops.assessment_of(&rtplan::read(&self.0.0), now)
    }
}

/// Under today's settings and models. Only another result gives another report.
#[derive(Serialize, Deserialize)]
pub struct Reassess {
    pub id: String,
    pub by: String,
}

impl Op for Reassess {
    /// The plan, and whether it has a new report.
    type Reply = (PlanSummary, bool);

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let mut change = ops.store.change();
        let (record, old) = ops.current_plan(&self.id)?;
        let new = ops.report_again(&mut change, &record, now)?;
        audit(
            &mut change,
            &signature,
            "reassessed",
            record.id,
            new.as_ref()
                .map_or("unchanged", |report| report.verdict.as_str()),
        )?;
        ops.commit(change)?;
        let record = ops.plan(&record.id.to_string())?;
        Ok((
            ops.summary(&record, Some(new.as_ref().unwrap_or(&old)))?,
            new.is_some(),
        ))
    }
}
