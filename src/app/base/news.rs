//! What a request did, and what followed from it. `words::news` has the sentence for each.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;
use crate::domain::gamma::{Measurement, MeasurementId};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::PlanId;
use crate::learn::model::{Level, ModelId};
use crate::qa::clearance::checks::Findings;
use crate::qa::clearance::{Cause, Changed, CheckKind, Hold, Standing};
use crate::qa::routine::DailyFault;
use crate::qa::verdict::Verdict;
use crate::store::format::Alert;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum News {
    // Alerts
    AlertRaised(Box<Alert>),
    AlertEnded(Box<Alert>),

    // Plans and their reports
    SignedOff,
    MeasurementOrdered,
    /// Of the plan that the request named.
    ReportSuperseded,
    NewReport {
        plan: PlanId,
        verdict: Verdict,
    },
    UndeliveredClearancesReplaced(usize),

    // New results
    ResultStored {
        result: MeasurementId,
        plan: PlanId,
    },
    UnderActionLimit {
        count: usize,
        of: usize,
    },
    UnderToleranceLimit {
        count: usize,
        of: usize,
    },
    /// No model in use takes results of this level and device; `taken` lists what they do take.
    TestsNoModel {
        level: Level,
        device: DeviceName,
        taken: Vec<(Level, DeviceName)>,
    },
    /// It could also be a corrected cell, whose old value would then go on counting.
    RepeatOfTheSameDay {
        repeat: Measurement,
        earlier: MeasurementId,
        earlier_gpr: f64,
    },
    /// So many more repeats are not named.
    MoreRepeats(usize),

    // Waiting results
    WaitingMatched {
        matched: usize,
        still_waiting: usize,
    },
    WaitingMendedInSheet(usize),
    WaitingRateChanged {
        waiting: Digest,
        was: f64,
        line: usize,
        is: f64,
    },
    WaitingWasStoredAlready,
    AssignedToOtherPatient {
        in_row: String,
        in_plan: String,
    },
    AssignedWithOtherRate {
        in_row: f64,
        stored: f64,
    },
    WaitingDiscarded {
        waiting: Digest,
        gpr: Option<f64>,
    },

    // Voids
    SentToWaiting(MeasurementId),
    SetUpErrorNeedsRepeat,
    NeedsAnotherResult(PlanId),
    SuspensionEnded {
        model: ModelId,
        machine: MachineName,
    },
    CheckReopened {
        model: ModelId,
        machine: MachineName,
        kind: CheckKind,
    },

    // Checks
    Checked(Box<CheckedMachine>),
    JustChecked {
        model: ModelId,
        machine: MachineName,
        on: NaiveDate,
    },
    NeverLive(ModelId),
    SuspensionLifted(MachineName),
    Revalidated {
        model: ModelId,
        standing: Box<Standing>,
    },
    DailyCheckPassed {
        model: ModelId,
        machine: MachineName,
        reference_plans: usize,
    },
    DailyCheckFailed {
        model: ModelId,
        machine: MachineName,
        fault: DailyFault,
    },
    DailyCheckImpossible {
        model: ModelId,
        machine: MachineName,
        cause: Cause,
    },
    RecordsDamaged(String),

    // Putting a model in and out of use
    /// On every machine, if none is named.
    PutInShadow {
        model: ModelId,
        machine: Option<MachineName>,
    },
    StaysInShadow {
        model: ModelId,
        machine: MachineName,
    },
    LiveAlready {
        model: ModelId,
        machine: MachineName,
    },
    EarlierTestHolds {
        model: ModelId,
        machine: MachineName,
    },
    WentLive {
        model: ModelId,
        machine: MachineName,
        device: DeviceName,
    },
    Retired {
        model: ModelId,
        machine: MachineName,
    },
    /// The savings are shares of the measurements.
    SavesLess {
        model: ModelId,
        machine: MachineName,
        saving: f64,
        old_model: ModelId,
        old_saving: f64,
    },
    /// Another model went live on the machine in spite of this one's suspension.
    SuspensionPassedOver {
        model: ModelId,
        machine: MachineName,
        hold: Box<Hold>,
    },
    StillSuspended {
        model: ModelId,
        standing: Box<Standing>,
    },
    Suspended(ModelId),
    EventRecorded(Changed),
    EventStopsNoModel(Changed),
}

/// How an end-to-end test, a monthly check or a revalidation went on one machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckedMachine {
    pub model: ModelId,
    /// With `device`, it says which results count for this model.
    pub level: Level,
    pub device: DeviceName,
    /// As it was before the check.
    pub standing: Standing,
    pub findings: Findings,
}
