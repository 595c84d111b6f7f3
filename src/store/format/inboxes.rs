//! What the node remembers of the folders that it watches.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;

/// A file that has been dealt with, for good or ill.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SeenFile {
    /// A hash of its size and times.
    pub version: Digest,
    /// A hash of the options that it was read with, if others might read it better.
    pub lacked_options: Option<Digest>,
    /// It could not be opened, and is tried again even if it does not change.
    pub is_provisional: bool,
}

/// A file or a subfolder whose results are not imported. Both texts may name a patient.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnusableFile {
    /// From the inbox's folder on.
    pub path: String,
    pub problem: String,
}

/// A row that an inbox has brought.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SeenRow {
    /// Its content id, as it was read then.
    pub id: Digest,
    pub has_waited: bool,
    /// The result that it was stored as, unless it waited first or was stored already.
    pub result: Option<(PlanId, MeasurementId)>,
}

/// A time in which an inbox cannot be read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outage {
    pub since: Moment,
    pub cause: OutageCause,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutageCause {
    /// With the system's words for it.
    Unreadable(String),
    Emptied,
    NoAnswer,
    TooManyFiles {
        limit: usize,
    },
}

impl fmt::Display for OutageCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => f.write_str(error),
            Self::Emptied => f.write_str("all its files are gone, as when a share is not mounted"),
            Self::NoAnswer => f.write_str("it does not answer"),
            Self::TooManyFiles { limit } => write!(f, "it has over {limit} files and folders"),
        }
    }
}
