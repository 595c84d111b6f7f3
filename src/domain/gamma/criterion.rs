//! What counts as agreement between a measured and a planned dose, and how people write that.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::limits::ActionLimit;

/// The settings of a gamma analysis.
///
/// Rates under different criteria are different quantities, and are never pooled.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    #[serde(rename = "criterion")]
    pub tolerance: Tolerance,
    pub normalisation: Normalisation,
    /// Points below this percentage of the maximum dose are not counted.
    pub dose_threshold: f64,
}

impl Criterion {
    pub const USUAL_DOSE_THRESHOLD: f64 = 10.0;

    /// The ACLR paper's three criteria and action limits.
    pub fn defaults() -> [(Self, ActionLimit); 3] {
        let global = |dose_permille, distance_tenths_mm| Self {
            tolerance: Tolerance {
                dose_permille,
                distance_tenths_mm,
            },
            normalisation: Normalisation::Global,
            dose_threshold: Self::USUAL_DOSE_THRESHOLD,
        };
        [
            (global(30, 30), ActionLimit(90.0)),
            (global(30, 20), ActionLimit(90.0)),
            (global(20, 20), ActionLimit(80.0)),
        ]
    }

    /// Whether this is at least as strict as `other` in tolerance, threshold and normalisation.
    pub fn is_as_strict_as(&self, other: &Self) -> bool {
        let normalisation_is_as_strict =
            self.normalisation == other.normalisation || self.normalisation == Normalisation::Local;
        self.tolerance.is_within(other.tolerance)
            && self.dose_threshold <= other.dose_threshold
            && normalisation_is_as_strict
    }

    /// The criterion as a name for people and scripts, without its dose threshold.
    pub fn name(&self) -> String {
        let with_usual_threshold = Self {
            dose_threshold: Self::USUAL_DOSE_THRESHOLD,
            ..*self
        };
        with_usual_threshold.to_string()
    }

    /// Every part spelt out: `3%/2mm global, 10% threshold`. A measurement's id hashes this text.
    pub fn in_full(&self) -> String {
        format!(
            "{} {}, {}% threshold",
            self.tolerance, self.normalisation, self.dose_threshold
        )
    }
}

/// Says only what departs from the usual: `3%/2mm`, or `2%/2mm local, 20% threshold`.
impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.dose_threshold != Self::USUAL_DOSE_THRESHOLD {
            return f.write_str(&self.in_full());
        }
        match self.normalisation {
            Normalisation::Global => write!(f, "{}", self.tolerance),
            Normalisation::Local => write!(f, "{} local", self.tolerance),
        }
    }
}

/// Dose difference and distance to agreement, as in `3%/2mm`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Tolerance {
    dose_permille: u16,
    distance_tenths_mm: u16,
}

impl Tolerance {
    /// None if either value lies outside 0.1 to 20, or is finer than tenths.
    pub fn new(dose_percent: f64, distance_mm: f64) -> Option<Self> {
        Some(Self {
            dose_permille: in_tenths(dose_percent)?,
            distance_tenths_mm: in_tenths(distance_mm)?,
        })
    }

    /// Whether neither the dose difference nor the distance is larger than in `looser`.
    pub fn is_within(self, looser: Self) -> bool {
        self.dose_permille <= looser.dose_permille
            && self.distance_tenths_mm <= looser.distance_tenths_mm
    }

    pub fn dose_percent(self) -> f64 {
        f64::from(self.dose_permille) / 10.0
    }

    pub fn distance_mm(self) -> f64 {
        f64::from(self.distance_tenths_mm) / 10.0
    }
}

fn in_tenths(value: f64) -> Option<u16> {
    let tenths = (value * 10.0).round();
    let is_in_range = (1.0..=200.0).contains(&tenths);
    let is_whole = (tenths - value * 10.0).abs() < 1e-4;
    if is_in_range && is_whole {
        Some(tenths as u16)
    } else {
        None
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%/{}mm", self.dose_percent(), self.distance_mm())
    }
}

impl FromStr for Tolerance {
    type Err = String;

    /// Takes `3%/2mm`, `3 % / 2 mm`, `2mm, 3%` and `3/2`.
    fn from_str(text: &str) -> Result<Self, String> {
        parse_tolerance(text)
            .ok_or_else(|| format!("{text:?} is not a gamma criterion such as 3%/2mm"))
    }
}

fn parse_tolerance(text: &str) -> Option<Tolerance> {
    let compact: String = text.to_lowercase().split_whitespace().collect();
    let (dose, distance) = if let Some(rest) = compact.strip_suffix("mm") {
        rest.split_once('%')?
    } else if let Some(rest) = compact.strip_suffix('%') {
        let (distance, dose) = rest.split_once("mm")?;
        (dose, distance)
    } else if compact.contains(['%', 'm']) {
        return None;
    } else {
        // Without units, convention puts the dose first.
        compact.split_once('/')?
    };
    Tolerance::new(parse_number(dose)?, parse_number(distance)?)
}

/// Drops the separators around a number, and takes a decimal comma.
fn parse_number(text: &str) -> Option<f64> {
    let number = text.trim_matches(['/', ',', ';', '-', '_']);
    number.replace(',', ".").parse().ok()
}

impl TryFrom<String> for Tolerance {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Tolerance> for String {
    fn from(tolerance: Tolerance) -> Self {
        tolerance.to_string()
    }
}

/// What the dose difference is a percentage of: one dose for the whole field, or each point's dose.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Normalisation {
    #[default]
    Global,
    Local,
}

impl fmt::Display for Normalisation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Local => "local",
        })
    }
}

impl FromStr for Normalisation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Global, Self::Local]
            .into_iter()
            .find(|normalisation| normalisation.to_string().eq_ignore_ascii_case(text))
            .ok_or_else(|| format!("{text:?} is neither global nor local"))
    }
}

impl TryFrom<String> for Normalisation {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_criterion_is_read_as_people_type_it() {
        for text in [
            "3%/2mm",
            "3 % / 2 MM",
            "3%, 2mm",
            "3%2mm",
            "2mm/3%",
            "3/2",
            "3,0%/2,0 mm",
        ] {
            assert_eq!(
                text.parse::<Tolerance>().unwrap().to_string(),
                "3%/2mm",
                "{text}"
            );
        }
        for text in ["3%", "3mm/2mm", "0%/2mm", "300%/2mm", "nan/2", "3%/2cm"] {
            assert!(text.parse::<Tolerance>().is_err(), "{text}");
        }
    }
}
