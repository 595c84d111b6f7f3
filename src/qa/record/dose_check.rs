//! The independent dose calculation. Another program makes it, and a person records its outcome.

use serde::{Deserialize, Serialize};

use crate::domain::time::Place;
use crate::qa::clearance::Signature;

/// A calculation that differs by more passes only with a note. Our choice: it catches a slip of
/// the hand, and leaves the clinic's own tolerance to the clinic.
pub const UNEXPLAINED_PERCENT: f64 = 5.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DoseCheck {
    pub outcome: DoseOutcome,
    /// Such as `RadCalc`. It may be empty.
    pub program: String,
    /// How far the calculated dose lies above the planned one.
    pub difference_percent: Option<f64>,
    #[serde(flatten)]
    pub signature: Signature,
    pub place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum DoseOutcome {
    #[value(alias = "pass")]
    Passed,
    #[value(alias = "fail")]
    Failed,
}

impl DoseCheck {
    pub fn has_failed(&self) -> bool {
        self.outcome == DoseOutcome::Failed
    }

    /// Whether it is recorded as passed, although its difference is large.
    pub fn passes_a_large_difference(&self) -> bool {
        let is_large = |percent: f64| percent.abs() > UNEXPLAINED_PERCENT;
        !self.has_failed() && self.difference_percent.is_some_and(is_large)
    }
}

/// Reads a difference in percent as people type it, such as `-1,2 %`.
pub fn parse_dose_difference(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%');
    let number = number.replace(',', ".").replace(['−', '–'], "-");
    let number = number.trim().replace("- ", "-").replace("+ ", "+");
    match number.parse::<f64>() {
        Ok(percent) if percent.abs() <= 100.0 => Ok(percent),
        _ => Err(format!(
            "{text:?} is no dose difference; give a percentage from -100 to 100, such as -1.2"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_read_as_people_type_it() {
        for (text, percent) in [("-1,2 %", -1.2), (" +0.8", 0.8), ("− 3%", -3.0)] {
            assert_eq!(parse_dose_difference(text), Ok(percent));
        }
        for text in ["", "%", "NaN", "inf", "101", "1.2 Gy", "1,2,3"] {
            assert!(parse_dose_difference(text).is_err(), "{text}");
        }
    }
}
