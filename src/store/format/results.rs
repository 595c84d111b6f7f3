//! Measured results: those that have their plan, and those that wait.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;
use crate::domain::gamma::{Measurement, MeasurementId};
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place, Stamp};
use crate::formats::sheets::Row;
use crate::qa::clearance::{Attempt, Limits, Signature, Void};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MeasurementRecord {
    pub id: MeasurementId,
    #[serde(flatten)]
    pub measurement: Measurement,
    /// Sorts as the measurements were entered.
    pub order: String,
    pub recorded_at: Moment,
    pub recorded_by: String,
    /// Those that judged it when it was entered, or when its plan was predicted.
    #[serde(default)]
    pub limits: Limits,
    pub voided: Option<Void>,
    /// When it came to count, if that was after its entry: its void was taken back, or it had been waiting.
    #[serde(default)]
    pub restored: Option<Place>,
    /// The object that holds the QA program's report, if the result came with one.
    #[serde(default)]
    pub pdf: Option<Digest>,
}

impl MeasurementRecord {
    pub fn attempt(&self) -> Attempt {
        Attempt {
            id: self.id,
            measurement: self.measurement.clone(),
            entered: Stamp {
                place: Place::of_key(&self.order),
                at: self.recorded_at,
            },
            limits: self.limits,
            void: self.voided.clone(),
            restored: self.restored,
            is_unexcused: false,
        }
    }

    pub fn key(&self) -> (PlanId, MeasurementId) {
        (self.measurement.plan, self.id)
    }
}

/// A result that has no plan yet, or has a problem.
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

impl WaitingResult {
    /// That of the measurement or, if that cannot be read, that of its entry.
    pub fn day(&self) -> NaiveDate {
        self.row.day().unwrap_or(self.entered.at.date_naive())
    }
}

/// What became of a result that waited.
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
