//! Why a request was not carried out.

use std::fmt::{self, Display};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::refusals::accounts::AccountRefusal;
use super::refusals::erasure::ErasureRefusal;
use super::refusals::jobs::JobRefusal;
use super::refusals::qa_records::QaRecordRefusal;
use super::refusals::settings::SettingsRefusal;
use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Hold, Standing};
use crate::qa::routine::DailyFault;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum OpError {
    #[error(transparent)]
    Refused(Box<Refusal>),
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The request was in order, but a library or the node failed on it.
    #[error("{0}")]
    Failed(String),
}

pub type Result<T, E = OpError> = std::result::Result<T, E>;

impl<R: Into<Refusal>> From<R> for OpError {
    fn from(refusal: R) -> Self {
        Self::Refused(Box::new(refusal.into()))
    }
}

/// For `map_err`.
pub fn failed(error: impl Display) -> OpError {
    OpError::Failed(error.to_string())
}

/// Its message states the cause. Where the remedy is a command, `words::refusal` adds that.
#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum Refusal {
    // Ids and signatures
    #[error("the {0}'s id is empty")]
    EmptyId(Noun),
    #[error("more than one {noun} has an id that starts with {start:?}; give more of it")]
    AmbiguousId { noun: Noun, start: String },
    #[error("no {noun} has an id that starts with {start:?}")]
    UnknownId { noun: Noun, start: String },
    #[error("give your name, in at most {most_chars} characters")]
    NoName { most_chars: usize },
    #[error("give a reason")]
    NoReason,
    #[error("give the reason in at most {most_chars} characters")]
    LongReason { most_chars: usize },

    // Plans
    #[error(
        "this plan was only imported, and imported plans are never reported. For a report, send \
         it over DICOM"
    )]
    OnlyImported,
    #[error("this revision is superseded; the current one is {}", .by.short())]
    Superseded { by: PlanId },
    #[error("this revision has {reports} reports")]
    NoSuchReport { reports: usize },
    #[error(
        "the plan's current report is number {current}, not {read}. Read that one, and sign it \
         off if you still agree"
    )]
    StaleReport { current: usize, read: usize },

    // Archives
    #[error("there is no archive {name:?} under [[archives]], which has {}", quoted(.known))]
    UnknownArchive { name: String, known: Vec<String> },
    #[error("another fetch is running; wait for it to end")]
    FetchRunning,

    // Deliveries
    #[error(
        "this plan has no readable patient id, so its report could be misfiled. Correct the id \
         and send the plan again"
    )]
    NoPatientId,
    #[error("no such destination takes this report; see [[destinations]] in the settings")]
    NoDestinationTakesIt,
    #[error("there is no destination {0:?} in the settings")]
    UnknownDestination(String),
    #[error("{0:?} is still in the settings; rename or remove it there first")]
    DestinationStillSet(String),
    #[error("no report was ever queued for {0:?}")]
    NeverQueued(String),
    #[error("no such report is waiting for {0:?}")]
    NothingWaiting(String),
    #[error("the low-risk verdict no longer holds; reassess the plan")]
    ClearanceLost,
    #[error("the destination is now of another kind")]
    DestinationChanged,
    #[error(
        "it is set aside, because the node ended {times} times while making it, perhaps for lack \
         of memory"
    )]
    RenderingEndsTheNode { times: u32 },

    // Results
    #[error("this measurement is void already")]
    VoidAlready,
    #[error("this measurement is not void")]
    NotVoid,
    #[error("it has been assigned to plan {} as {}; void that one first", .plan.short(), .result.short())]
    AssignedElsewhere { plan: PlanId, result: MeasurementId },
    #[error("it was voided under this very plan")]
    VoidedUnderThisPlan,
    #[error("this result was not read from a PDF report")]
    NoPdf,
    #[error("that plan has this result, and it is void")]
    StoredAndVoid(StruckOut),
    #[error("it goes on waiting: {0}")]
    StillWaiting(String),
    #[error("{}", .problem.as_deref().unwrap_or("its row lacks a value"))]
    RowLacks {
        missing: Missing,
        problem: Option<String>,
    },

    // Models
    #[error("cannot use the model file: {0}")]
    BadModelFile(String),
    #[error("model {}: {problem}", .model.short())]
    UnreadableModel { model: ModelId, problem: String },
    #[error("there is no model {}", .0.short())]
    NoSuchModel(ModelId),
    #[error("this model was trained on simulated plans")]
    SimulatedModel,
    #[error("the model uses another revision of the metric {0}; train it again with this version")]
    OtherMetricRevision(String),
    #[error("the metric {0} has been revised since this model was trained. Train again")]
    MetricRevised(String),
    #[error(
        "the settings have no machine {:?} with the limits on this model's card. Add or restore \
         it, or train again",
        .0.join(" or ")
    )]
    MachinesChanged(Vec<String>),
    #[error("this model has no machine {name:?}; its machines are {}", MachineName::join(.known))]
    NotTheModelsMachine {
        name: MachineName,
        known: Vec<MachineName>,
    },
    #[error(
        "this model has predicted no plan of {name:?}; its machines are {}",
        MachineName::join(.known)
    )]
    NothingPredictedOn {
        name: MachineName,
        known: Vec<MachineName>,
    },
    #[error("model {} has not passed commissioning", .0.short())]
    NotCommissioned(ModelId),
    #[error("model {} fails its daily check: {fault}", .model.short())]
    FailsDailyCheck {
        model: ModelId,
        fault: DailyFault,
        standing: Standing,
    },
    #[error("model {} is suspended on {machine}: {}", .model.short(), .hold.in_full())]
    OtherModelSuspended {
        model: ModelId,
        machine: MachineName,
        hold: Hold,
    },
    #[error(
        "model {} is retired on {machine}, where model {} is live. Suspend that one, or record an \
         event",
        .model.short(),
        .by.short()
    )]
    Replaced {
        model: ModelId,
        machine: MachineName,
        by: ModelId,
    },

    // Events
    #[error("name the machine, the QA device or the planning system that changed")]
    NothingChanged,
    #[error("the machine {name:?} is not under [[machines]], which has {}", quoted(.known))]
    UnknownMachine { name: String, known: Vec<String> },
    #[error("no model is for the QA device {name:?}; the known devices are {}", quoted(.known))]
    UnknownDevice { name: String, known: Vec<String> },
    #[error("no model is for the planning system {name:?}; the plans name theirs {}", quoted(.known))]
    UnknownPlanningSystem { name: String, known: Vec<String> },
    /// With the settings' own message.
    #[error("{0}")]
    NotInSettings(String),

    // Alerts and accounts
    #[error("{by} has acknowledged alert {} already", .alert.short())]
    AcknowledgedAlready { alert: Digest, by: String },
    #[error("the settings name no `command` under [alerts]")]
    NoAlertCommand,
    #[error("a password takes {fewest_chars} to {most_chars} characters")]
    PasswordLength {
        fewest_chars: usize,
        most_chars: usize,
    },
    #[error("a name takes 1 to {most_chars} characters, and is not {reserved:?}")]
    BadAccountName { most_chars: usize, reserved: String },
    #[error("there is no account {0:?}")]
    NoSuchAccount(String),
    #[error("there is an account {0:?} already")]
    AccountExists(String),

    // Subjects with a file in `refusals`
    #[error(transparent)]
    Account(#[from] AccountRefusal),
    #[error(transparent)]
    Erasure(#[from] ErasureRefusal),
    #[error(transparent)]
    Job(#[from] JobRefusal),
    #[error(transparent)]
    QaRecord(#[from] QaRecordRefusal),
    #[error(transparent)]
    Settings(#[from] SettingsRefusal),
}

/// What an id is of.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Noun {
    Plan,
    Model,
    Measurement,
    WaitingResult,
    Alert,
}

/// What a person has to supply before a waiting result can be stored.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Missing {
    /// The normalisation or the dose threshold.
    Analysis,
    Beam,
    Date,
    Device,
    Criterion,
    Rate,
}

/// Why a result that is entered again still does not count.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum StruckOut {
    Voided {
        result: MeasurementId,
        by: String,
        on: NaiveDate,
    },
    Discarded {
        by: String,
        on: NaiveDate,
    },
}

impl Display for Noun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plan => "plan",
            Self::Model => "model",
            Self::Measurement => "measurement",
            Self::WaitingResult => "waiting result",
            Self::Alert => "alert",
        })
    }
}

fn quoted(names: &[String]) -> String {
    if names.is_empty() {
        return "none".into();
    }
    let names: Vec<String> = names.iter().map(|name| format!("{name:?}")).collect();
    names.join(", ")
}
