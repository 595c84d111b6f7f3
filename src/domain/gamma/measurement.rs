//! A measured passing rate, and what it was measured on.

use std::fmt;

use chrono::{NaiveDateTime, NaiveTime};
use serde::{Deserialize, Serialize};

use super::criterion::Criterion;
use crate::domain::digest::{Digest, digest_id};
use crate::domain::names::DeviceName;
use crate::domain::plan::PlanId;

digest_id! {
    /// A hash of the measurement, so that importing it again changes nothing.
    MeasurementId
}

/// The passing rate of one plan or beam, on one QA device, under one criterion.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub plan: PlanId,
    #[serde(rename = "beam_number")]
    pub subject: Subject,
    pub device: DeviceName,
    #[serde(flatten)]
    pub criterion: Criterion,
    /// On the clinic's clock; midnight if only the day is known.
    pub date: NaiveDateTime,
    /// The gamma passing rate, in percent.
    pub gpr: f64,
}

impl Measurement {
    /// The date, with the time of day only if that is known.
    pub fn date_text(&self) -> String {
        if self.date.time() == NaiveTime::MIN {
            self.date.date().to_string()
        } else {
            self.date.to_string()
        }
    }

    pub fn id(&self) -> MeasurementId {
        let Self {
            plan,
            subject,
            device,
            criterion,
            date,
            gpr,
        } = self;
        let parts = [
            plan.to_string(),
            subject.to_string(),
            device.as_str().to_lowercase(),
            criterion.in_full(),
            date.to_string(),
            gpr.to_string(),
        ];
        MeasurementId(Digest::of_parts(parts))
    }
}

/// What was measured or predicted: the whole plan, or the beam with this number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "Option<i32>", from = "Option<i32>")]
pub enum Subject {
    Plan,
    Beam(i32),
}

impl Subject {
    /// Whether measuring this subject also measures `other`. A plan covers each of its beams.
    pub fn covers(self, other: Self) -> bool {
        self == Self::Plan || self == other
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plan => f.write_str("the plan"),
            Self::Beam(number) => write!(f, "beam {number}"),
        }
    }
}

impl From<Option<i32>> for Subject {
    fn from(beam_number: Option<i32>) -> Self {
        beam_number.map_or(Self::Plan, Self::Beam)
    }
}

impl From<Subject> for Option<i32> {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Plan => None,
            Subject::Beam(number) => Some(number),
        }
    }
}
