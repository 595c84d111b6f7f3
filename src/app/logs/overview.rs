//! What the logs say of one plan, and of the whole clinic. Nothing here writes.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::finding::stored_beams;
use crate::app::base::{App, IfNoStore, Op, Result, find_plan};
use crate::app::facts::is_superseded;
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::trajectory::{self, LogFile};
use crate::qa::logs::{BeamContent, BeamHistory, Part, PlanDeliveries, Traces};
use crate::qa::verdict::Verdict;
use crate::store::format::logs::{
    DEVIATED_KIN, DEVIATED_PLANS, LOGGED_BEAMS, LOGGING_MACHINES, LoggingMachine, UNMATCHED_LOGS,
    UnmatchedLog,
};
use crate::store::format::{PLANS, PlanRecord, TERMS, Term};
use crate::store::{Records, StoreError};

/// For so long a cleared plan is expected to start, and a log waits for its plan.
pub const WATCHED_DAYS: i64 = 90;
/// A plan that was cleared longer than this before its machine's first log has surely started.
const DAYS_TO_START: i64 = 30;
const MOST_DEVIATED_PLANS: usize = 100;

pub fn deliveries_of(records: &Records, record: &PlanRecord) -> Result<PlanDeliveries> {
    let mut beams = records.all_under(LOGGED_BEAMS, &record.id)?;
    for (number, name) in &record.beams {
        if beams.iter().all(|beam| beam.number != Some(*number)) {
            beams.push(BeamHistory::new(Some(*number), name));
        }
    }
    beams.sort_by_key(|beam| (beam.number.is_none(), beam.number));

    let mut kin_deviates = false;
    for kin in record.kin() {
        let deviated = records.get(DEVIATED_KIN, kin)?;
        kin_deviates |= deviated.is_some_and(|plan| plan != record.id);
    }
    Ok(PlanDeliveries {
        beams,
        kin_deviates,
    })
}

/// For drawing a part of this beam's history. None if its log is not kept or is damaged, or if the
/// beam cannot be read.
pub fn traces_of(
    records: &Records,
    record: &PlanRecord,
    history: &BeamHistory,
    part: &Part,
) -> Result<Option<Traces>> {
    if !part.is_kept {
        return Ok(None);
    }
    let bytes = match records.objects.get(part.log) {
        Ok(bytes) => bytes,
        Err(StoreError::Damaged(_)) => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let beams = stored_beams(records, record)?.unwrap_or_default();
    let beam = beams
        .iter()
        .find(|beam| Some(beam.number) == history.number);
    if let Ok(log) = trajectory::read(&bytes, &LogFile::default())
        && let Some(field) = log.fields.get(part.field)
        && let Some(BeamContent::Treatment(treatment)) = beam.map(|beam| &beam.content)
    {
        return Ok(Some(Traces::of(field, treatment, &part.check)));
    }
    Ok(None)
}

#[derive(Serialize, Deserialize)]
pub struct ShowLogs {
    /// A plan's id, or the start of it.
    pub id: String,
}

impl Op for ShowLogs {
    type Reply = PlanDeliveries;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        deliveries_of(&app.store, &find_plan(&app.store, &self.id)?)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ListLogs;

#[derive(Debug, Serialize, Deserialize)]
pub struct LogsOverview {
    /// Those whose logs do arrive, as the settings name them.
    pub machines: Vec<LoggingMachine>,
    /// The latest plans to deviate, newest first.
    pub deviations: Vec<LoggedPlan>,
    /// The cleared plans of those machines whose first fraction has not been seen, oldest first.
    pub unseen: Vec<LoggedPlan>,
    /// The grave ones and then the others, each newest first.
    pub unmatched: Vec<UnmatchedLog>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LoggedPlan {
    pub id: PlanId,
    pub patient_id: String,
    pub plan_label: String,
    pub machine: MachineName,
    pub received_at: Moment,
    pub deliveries: PlanDeliveries,
}

impl Op for ListLogs {
    type Reply = LogsOverview;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let (records, settings) = (&app.store, app.settings());
        let clinic = &settings.clinic;
        let machines = machines(records, clinic)?;

        let mut deviations = Vec::new();
        for entry in records
            .entries(DEVIATED_PLANS)
            .rev()
            .take(MOST_DEVIATED_PLANS)
        {
            if let Some(record) = records.get(PLANS, entry?.1)? {
                deviations.push(LoggedPlan::of(records, clinic, record)?);
            }
        }
        let mut unmatched = records.all(UNMATCHED_LOGS)?;
        unmatched.sort_by_key(|log| log.is_grave);
        unmatched.reverse();
        Ok(LogsOverview {
            unseen: unseen(records, clinic, &machines, now)?,
            machines,
            deviations,
            unmatched,
        })
    }
}

impl LoggedPlan {
    fn of(records: &Records, clinic: &Clinic, record: PlanRecord) -> Result<Self> {
        Ok(Self {
            deliveries: deliveries_of(records, &record)?,
            machine: clinic.machine_name(&record.name_in_plan()).clone(),
            id: record.id,
            patient_id: record.patient_id,
            plan_label: record.plan_label,
            received_at: record.received_at,
        })
    }
}

/// A machine's aliases count as one.
fn machines(records: &Records, clinic: &Clinic) -> Result<Vec<LoggingMachine>> {
    let mut machines: Vec<LoggingMachine> = Vec::new();
    for mut machine in records.all(LOGGING_MACHINES)? {
        machine.name = clinic.machine_name(&machine.name).clone();
        match machines.iter_mut().find(|known| known.name == machine.name) {
            Some(known) => {
                known.first_log_at = known.first_log_at.min(machine.first_log_at);
                known.last_log_at = known.last_log_at.max(machine.last_log_at);
            }
            None => machines.push(machine),
        }
    }
    machines.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(machines)
}

/// It reads the index of low-risk plans from its newest end, and only the last few months of it.
fn unseen(
    records: &Records,
    clinic: &Clinic,
    machines: &[LoggingMachine],
    now: Moment,
) -> Result<Vec<LoggedPlan>> {
    let mut plans = Vec::new();
    if machines.is_empty() {
        return Ok(plans);
    }
    let cleared = records.entries_under(TERMS, &Term::verdict(Verdict::LowRisk));
    for entry in cleared.rev() {
        let Some(record) = records.get(PLANS, entry?.1)? else {
            continue;
        };
        if now - record.received_at > TimeDelta::days(WATCHED_DAYS) {
            break;
        }
        let name = record.name_in_plan();
        let is_watched = machines.iter().any(|machine| {
            machine.name == *clinic.machine_name(&name)
                && machine.first_log_at - record.received_at <= TimeDelta::days(DAYS_TO_START)
        });
        if is_watched && !is_superseded(records, &record)? {
            let plan = LoggedPlan::of(records, clinic, record)?;
            if !plan.deliveries.has_first_fraction() {
                plans.push(plan);
            }
        }
    }
    plans.reverse();
    Ok(plans)
}
