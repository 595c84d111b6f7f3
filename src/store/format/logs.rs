//! What trajectory logs have shown, and the logs that wait for their plans.

use serde::{Deserialize, Serialize};

use super::declaring::{NamedObject, tables};
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place};
use crate::formats::trajectory::LogFile;
use crate::qa::logs::{BeamHistory, Outcome, Stated};

tables! {
    /// By plan and beam number.
    LOGGED_BEAMS: (PlanId, String) => BeamHistory = "logged_beams" naming objects_of_beam;
    /// By `PlanRecord::kin`: the plan whose log deviated. Nothing lifts one.
    DEVIATED_KIN: Digest => PlanId = "deviated_kin";
    /// Each plan that has deviated, at the place of its first deviation.
    DEVIATED_PLANS: Place => PlanId = "deviated_plans";
    /// By a hash of the machine's name as plans spell it.
    LOGGING_MACHINES: Digest => LoggingMachine = "logging_machines";
    /// By a hash of the log's file.
    WAITING_LOGS: Digest => WaitingLog = "waiting_logs" naming objects_of_waiting_log;
    /// The waiting logs, by each of their [`WaitingLog::awaits`].
    AWAITED_BY_LOGS: (Digest, Digest) => Digest = "awaited_by_logs";
    /// The latest logs that could not be read, or have no plan.
    UNMATCHED_LOGS: Place => UnmatchedLog = "unmatched_logs";
}

/// A machine whose logs do arrive.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoggingMachine {
    pub name: MachineName,
    pub first_log_at: Moment,
    pub last_log_at: Moment,
}

/// A log that has no plan yet. Its file's name and notes name a patient.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WaitingLog {
    pub log: Digest,
    pub file: LogFile,
    pub stated: Stated,
    pub received_at: Moment,
    /// The keys of the patients and the UID whose plans it may be of, and that of its own name.
    pub awaits: Vec<Digest>,
    /// The plans that it has been tried against. It is read again only when there are others.
    pub tried: Vec<PlanId>,
    /// By its own account it holds whole beams, and the machine did what it meant to.
    pub is_uneventful: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnmatchedLog {
    pub log: Digest,
    pub received_at: Moment,
    /// Its name, which names a patient.
    pub file: String,
    pub outcome: Outcome,
    pub reasons: Vec<String>,
    /// It deviates or is damaged, so the many ordinary logs do not push it off the list.
    pub is_grave: bool,
}

fn objects_of_beam(beam: &BeamHistory) -> Vec<NamedObject> {
    let kept = beam.parts().filter(|part| part.is_kept);
    kept.map(|part| named(part.log)).collect()
}

fn objects_of_waiting_log(waiting: &WaitingLog) -> Vec<NamedObject> {
    vec![named(waiting.log)]
}

fn named(log: Digest) -> NamedObject {
    NamedObject {
        object: log,
        what: format!("the trajectory log {}", log.short()),
    }
}
