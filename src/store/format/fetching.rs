//! What a fetch has asked an archive for, and what has come.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::plans::PlanRecord;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;

/// The days whose plans are wanted, both ends included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub since: Option<NaiveDate>,
    pub until: Option<NaiveDate>,
}

/// A plan that an archive may be about to send.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asked {
    /// When it was last asked for.
    pub at: Moment,
    pub period: Period,
    /// The fetch has yet to say what the archive replied.
    pub is_open: bool,
    /// How many earlier requests may still bring a copy.
    pub owed: usize,
}

/// A plan that came while it was asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FetchedCopy {
    /// Its [`Asked::key`].
    pub asked: Digest,
    pub archive: String,
    pub plan: PlanId,
    pub content: Content,
    /// None if its bytes are not needed.
    pub object: Option<Digest>,
    pub received_at: Moment,
    /// The sender's AE title, if the copy could as well be somebody's export.
    pub possible_exporter: Option<String>,
    pub names_us_as_originator: bool,
}

/// What a copy would add to the history.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    New(Box<PlanRecord>),
    StoredAlready,
    OutsidePeriod(NaiveDate),
    Unreadable(String),
}

impl Period {
    pub fn contains(self, date: NaiveDate) -> bool {
        self.since.is_none_or(|since| since <= date) && self.until.is_none_or(|until| date <= until)
    }
}

impl Asked {
    pub fn key(archive: &str, sop_instance_uid: &str) -> Digest {
        Digest::of_parts([archive, sop_instance_uid])
    }
}
