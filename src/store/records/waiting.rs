//! Results that have no plan yet, or have a problem, and what users have said of their sheets.

use serde::{Deserialize, Serialize};

use super::Signature;
use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::plan::PlanId;
use crate::domain::time::Stamp;
use crate::formats::sheets::{Mapping, Row};
use crate::store::Table;

/// By id.
pub const WAITING: Table<WaitingResult> = Table::new("waiting");
/// By each of [`WaitingResult::awaits`], and its id.
pub const AWAITED: Table<Digest> = Table::new("awaited");
/// By the id that it had while waiting. Importing its sheet again then does not bring it back.
pub const SETTLED: Table<Settled> = Table::new("settled");
/// By [`Mapping::header_key`].
pub const MAPPINGS: Table<Mapping> = Table::new("mappings");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WaitingResult {
    pub id: Digest,
    pub row: Row,
    /// Why it waits, as of the last try.
    pub problem: String,
    /// It keeps this place when it is stored, so that a first attempt stays the first.
    pub entered: Stamp,
    pub entered_by: String,
    /// The file's name, or how else it came.
    pub source: String,
    /// The plan under which it was voided as another plan's. Only a person assigns such a result.
    pub voided_from: Option<PlanId>,
    /// Keys of the patients and UIDs whose plans it might be of.
    pub awaits: Vec<Digest>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Settled {
    Stored {
        plan: PlanId,
        result: MeasurementId,
    },
    /// A mended row waits in its place.
    Mended,
    Discarded(Signature),
}
