//! The fields of a result, and the user's choice of a column for each.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::table::{Heading, key};
use crate::domain::digest::Digest;

/// What a column can be read as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[value(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Field {
    PatientId,
    PlanLabel,
    SopInstanceUid,
    /// The id that `psqa plans list` shows.
    PsqaId,
    Beam,
    Date,
    /// The time of day, where it is not in the date's cell.
    Time,
    /// The number of the attempt, which orders those of one day.
    Attempt,
    Device,
    Criterion,
    DoseDifference,
    Distance,
    Normalisation,
    DoseThreshold,
    Gpr,
    /// The kind of analysis; rows that are not gamma are refused.
    Analysis,
}

impl std::fmt::Display for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_possible_value()
            .map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

/// Reads `FIELD=HEADER`.
pub fn column_mapping(text: &str) -> Result<(Field, String), String> {
    if let Some((field, heading)) = text.split_once('=')
        && let Ok(field) = Field::from_str(field.trim(), true)
    {
        return Ok((field, heading.trim().into()));
    }

    let fields: Vec<String> = Field::value_variants()
        .iter()
        .map(Field::to_string)
        .collect();
    Err(format!(
        "write FIELD=HEADER, where FIELD is one of {}",
        fields.join(", ")
    ))
}

/// The columns that a user has named or ignored in one header.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    /// A hash of the headings in their order. Case, spaces and punctuation do not change it.
    pub header_key: Digest,
    pub columns: Vec<(Field, String)>,
    pub ignored: Vec<String>,
}

impl Mapping {
    /// For this header, with nothing named or ignored yet.
    pub(super) fn empty(header: &[Heading]) -> Self {
        let mut keys: Vec<String> = header.iter().map(|heading| key(&heading.full())).collect();
        while keys.last().is_some_and(String::is_empty) {
            keys.pop();
        }
        Self {
            header_key: Digest::of_parts(keys),
            columns: Vec::new(),
            ignored: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty() && self.ignored.is_empty()
    }
}
