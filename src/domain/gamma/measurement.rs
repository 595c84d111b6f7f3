//! A measured passing rate, and what it was measured on.

use std::fmt;

use chrono::{NaiveDateTime, NaiveTime};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::criterion::Criterion;
use crate::domain::digest::{Digest, digest_id};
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
    pub device: String,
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
            device.to_lowercase(),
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

/// A QA device's name, reduced so that all its spellings are equal.
///
/// "ArcCHECK", "Arc-Check" and "arc check®" have one key. "ArcCHECK+" has another.
pub fn device_key(name: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || *character == '+';
    // Decomposing (NFKD) splits off the accents, which the second filter drops. The first filter
    // drops symbols beforehand, or ™ would be decomposed into the letters TM.
    name.chars()
        .filter(is_kept)
        .nfkd()
        .flat_map(char::to_lowercase)
        .filter(is_kept)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_the_same_in_any_spelling() {
        for name in [
            "ArcCHECK",
            "Arc-Check.",
            "arc check™",
            "ＡｒｃＣＨＥＣＫ",
            "Arcchéck",
            "Arcche\u{301}ck",
        ] {
            assert_eq!(device_key(name), "arccheck");
        }
        assert_ne!(device_key("Delta4+"), device_key("Delta4"));
    }
}
