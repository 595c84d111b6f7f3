//! The jobs that the node does in the background, and how each has ended.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::declaring::tables;
use super::fetching::Period;
use super::keys::{Key, wrapped_keys};
use crate::domain::time::{Moment, Place};
use crate::learn::model::ModelId;
use crate::learn::train::TrainingChoice;

/// The folder in `run` with the uploads and patient ids of the jobs that are open.
pub const JOB_INPUTS: &str = "job-inputs";

tables! {
    BACKGROUND_JOBS: JobId => BackgroundJob = "background_jobs";
    /// Those that wait or run.
    OPEN_BACKGROUND_JOBS: JobId => JobId = "open_background_jobs";
}

/// Jobs sort in the order in which they were queued.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct JobId(pub Place);

wrapped_keys!(JobId);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", self.0.0)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BackgroundJob {
    pub id: JobId,
    pub task: Task,
    pub by: String,
    pub queued_at: Moment,
    /// Stored before the work begins, so that a job that ends the node is not begun again.
    pub started_at: Option<Moment>,
    pub steps: Steps,
    pub cancelled_by: Option<String>,
    /// None while it waits or runs.
    pub end: Option<JobEnd>,
}

/// What a job is to do. Whatever names a patient is not here, but in its input, which is removed
/// when the job ends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Fetch {
        archive: String,
        patients: WhichPatients,
        period: Period,
    },
    ImportPlans {
        files: usize,
    },
    ImportResults {
        files: usize,
    },
    Train(TrainingChoice),
    Commission(ModelId),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhichPatients {
    /// So many, whose ids are in the job's input.
    Named(usize),
    Waiting,
    Everyone,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Steps {
    pub done: usize,
    /// 0 until the job knows how many it takes.
    pub in_all: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobEnd {
    pub at: Moment,
    #[serde(flatten)]
    pub outcome: JobOutcome,
}

/// What came of a job, in the words that its page shows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobOutcome {
    pub ending: Ending,
    /// The first sums it up. None names a patient.
    pub lines: Vec<String>,
    /// One for each file or patient that it could not take. They may name patients, so they are
    /// kept only for a time.
    pub problems: Vec<String>,
    /// The one that was trained or commissioned.
    pub model: Option<ModelId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    /// It ran to its end, and something in its outcome needs a person.
    NeedsAPerson,
    /// Commissioning ran to its end, and the model did not pass.
    NotPassed,
    Failed,
    Cancelled,
    /// The node was stopped, or crashed, while it ran.
    CutOff,
}

impl JobOutcome {
    pub fn new(ending: Ending, lines: Vec<String>) -> Self {
        Self {
            ending,
            lines,
            problems: Vec::new(),
            model: None,
        }
    }
}

impl BackgroundJob {
    pub fn is_open(&self) -> bool {
        self.end.is_none()
    }

    pub fn is_running(&self) -> bool {
        self.is_open() && self.started_at.is_some()
    }
}
