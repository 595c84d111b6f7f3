//! A plan as a listing shows it.

use serde::{Deserialize, Serialize};

use crate::app::base::Result;
use crate::app::facts::{Outlook, doubt_on, is_superseded, latest_order, plan_facts};
use crate::domain::clinic::Clinic;
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::domain::treatment_site::TreatmentSite;
use crate::formats::dicom::rtplan;
use crate::qa::clearance::Attempt;
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::complexity::Complexity;
use crate::qa::verdict::{Prediction, Reason, ReasonCode, Verdict};
use crate::store::Records;
use crate::store::format::{Delivery, DeliveryState, Job, PlanRecord, Report};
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
    pub machine: Option<MachineName>,
    pub treatment_site: Option<TreatmentSite>,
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
    /// It was cleared between a last good check of its model and the suspension that followed, and
    /// has not been measured.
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
    #[serde(default)]
    pub complexity: Option<Complexity>,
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

impl PlanSummary {
    /// With the finding and the deliveries of `report`.
    pub(in crate::app) fn of(
        records: &Records,
        outlook: &Outlook,
        record: &PlanRecord,
        report: Option<&Report>,
    ) -> Result<Self> {
        let clinic = outlook.clinic();
        let machine = record
            .machine
            .as_ref()
            .map(|name| clinic.machine_name(name));
        let status = match (report, &record.sender) {
            (Some(_), _) => Status::Reported,
            (None, Some(_)) => Status::Queued,
            (None, None) => Status::Imported,
        };

        let attempts = outlook.attempts(records, record)?;
        let order = latest_order(records, record)?;
        let doubted = doubt_on(records, outlook, record)?;
        let facts = plan_facts(outlook, record, &attempts, order.as_ref(), doubted);
        let state = facts.state();
        let has_failed = state == PlanState::Failed;

        let mut finding = Finding::default();
        let mut deliveries = Vec::new();
        if let Some(report) = report {
            finding = Finding::of(records, report);
            deliveries = records.deliveries_of(record.id, report)?;
        }

        Ok(Self {
            id: record.id,
            sop_instance_uid: record.sop_instance_uid.clone(),
            patient_id: record.patient_id.clone(),
            patient_name: record.patient_name.clone(),
            plan_label: record.plan_label.clone(),
            machine: machine.cloned(),
            treatment_site: record.treatment_site(&outlook.settings.treatment_sites),
            status,
            received_at: record.received_at,
            state,
            // A queued plan is about to become the current revision.
            superseded: status != Status::Queued && is_superseded(records, record)?,
            replaced_by: record.replaced_by,
            measured: facts.is_measured(),
            measurement_failed: has_failed,
            outside_tolerance: !has_failed
                && is_outside_tolerance(clinic, &machine.cloned().unwrap_or_default(), &attempts),
            signed_off: facts.is_signed_off(),
            awaits_measurement: facts.awaits_measurement(),
            in_doubt: state == PlanState::ToReview,
            finding,
            deliveries: deliveries.into_iter().map(DeliverySummary::from).collect(),
        })
    }
}

fn is_outside_tolerance(clinic: &Clinic, machine: &MachineName, attempts: &[Attempt]) -> bool {
    for attempt in attempts.iter().filter(|attempt| attempt.counts()) {
        if let Some(limit) = clinic.tolerance_limit(machine, &attempt.measurement.criterion)
            && limit.is_missed_by(attempt.measurement.gpr)
        {
            return true;
        }
    }
    false
}

impl Finding {
    /// One damaged assessment must not hide the whole listing.
    fn of(records: &Records, report: &Report) -> Self {
        match records.objects.get_json(report.assessment) {
            Ok(finding) => finding,
            Err(error) => Self {
                verdict: Some(report.verdict),
                reasons: vec![Reason::new(ReasonCode::DamagedRecord, error.to_string())],
                ..Self::default()
            },
        }
    }
}

impl From<Delivery> for DeliverySummary {
    fn from(delivery: Delivery) -> Self {
        Self {
            destination: delivery.destination,
            format: delivery.format,
            state: delivery.state,
            detail: delivery.detail,
            attempts: delivery.attempts,
            finished_at: delivery.finished_at,
            object: delivery.object,
        }
    }
}

/// The record that a queued plan will become.
pub(super) fn record_to_be(records: &Records, job: &Job) -> PlanRecord {
    let file = records.objects.get(job.object).unwrap_or_default();
    PlanRecord::new(&rtplan::read(&file), &job.arrival())
}
