//! Gamma criteria, their limits, and measured passing rates.

use std::fmt;

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::domain::digest::{Digest, digest_id};
use crate::domain::plan::PlanId;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Normalisation {
    #[default]
    Global,
    Local,
}

/// Dose difference and distance to agreement, as in `3%/2mm`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Tolerance {
    dose_permille: u16,
    distance_tenths_mm: u16,
}

/// Rates under different criteria are different quantities, and are never pooled.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    #[serde(rename = "criterion")]
    pub tolerance: Tolerance,
    pub normalisation: Normalisation,
    /// Points below this percentage of the maximum dose are not counted.
    pub dose_threshold: f64,
}

/// Judges a measurement: a rate below it fails.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct ActionLimit(pub f64);

/// Warns of a measurement: a rate below it passes, but should be looked into (AAPM TG-218).
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct ToleranceLimit(pub f64);

/// Judges a prediction: a rate at or below it is sent to measurement.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Threshold(pub f64);

/// What a measurement, or a prediction, is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "Option<i32>", from = "Option<i32>")]
pub enum Subject {
    Plan,
    Beam(i32),
}

digest_id! {
    /// A hash of the measurement, so that importing it again changes nothing.
    MeasurementId
}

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
    pub gpr: f64,
}

/// What the spellings of one QA device share: "ArcCHECK", "Arc-Check" and "arc check®", but not "ArcCHECK+".
pub fn device_key(name: &str) -> String {
    let counts = |c: &char| c.is_alphanumeric() || *c == '+';
    // Before decomposing too, or ™ would become letters.
    name.chars()
        .filter(counts)
        .nfkd()
        .flat_map(char::to_lowercase)
        .filter(counts)
        .collect()
}

impl Measurement {
    pub fn date_text(&self) -> String {
        if self.date.time() == chrono::NaiveTime::MIN {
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

/// The fewest decimals, from one up, at which rates that differ still read differently. So none is rounded across a limit.
pub fn decimals_to_tell_apart(rates: &[f64]) -> usize {
    let apart = |&decimals: &usize| {
        rates.iter().all(|a| {
            rates
                .iter()
                .all(|b| a == b || format!("{a:.decimals$}") != format!("{b:.decimals$}"))
        })
    };
    (1..14).find(apart).unwrap_or(14)
}

impl ActionLimit {
    pub fn is_failed_by(self, gpr: f64) -> bool {
        gpr < self.0
    }
}

impl ToleranceLimit {
    /// Half way to 100%, which gives TG-218's 95% for its action limit of 90%.
    pub fn usual_for(action_limit: ActionLimit) -> Self {
        Self((action_limit.0 + 100.0) / 2.0)
    }

    pub fn is_missed_by(self, gpr: f64) -> bool {
        gpr < self.0
    }
}

impl Threshold {
    pub fn flags(self, predicted_gpr: f64) -> bool {
        predicted_gpr <= self.0
    }
}

impl Tolerance {
    /// None outside 0.1 to 20, or finer than tenths.
    pub fn new(dose_percent: f64, distance_mm: f64) -> Option<Self> {
        let tenths = |value: f64| {
            let tenths = (value * 10.0).round();
            ((1.0..=200.0).contains(&tenths) && (tenths - value * 10.0).abs() < 1e-4)
                .then_some(tenths as u16)
        };
        Some(Self {
            dose_permille: tenths(dose_percent)?,
            distance_tenths_mm: tenths(distance_mm)?,
        })
    }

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

impl Criterion {
    pub fn is_as_strict_as(&self, other: &Self) -> bool {
        self.tolerance.is_within(other.tolerance)
            && self.dose_threshold <= other.dose_threshold
            && (self.normalisation == other.normalisation
                || self.normalisation == Normalisation::Local)
    }

    pub const USUAL_DOSE_THRESHOLD: f64 = 10.0;

    /// The ACLR paper's three criteria and action limits.
    pub fn defaults() -> [(Self, ActionLimit); 3] {
        [(30, 30, 90.0), (30, 20, 90.0), (20, 20, 80.0)].map(
            |(dose_permille, distance_tenths_mm, limit)| {
                let tolerance = Tolerance {
                    dose_permille,
                    distance_tenths_mm,
                };
                (
                    Self {
                        tolerance,
                        normalisation: Normalisation::Global,
                        dose_threshold: Self::USUAL_DOSE_THRESHOLD,
                    },
                    ActionLimit(limit),
                )
            },
        )
    }

    /// The criterion as a name for people and scripts, without its dose threshold.
    pub fn name(&self) -> String {
        Self {
            dose_threshold: Self::USUAL_DOSE_THRESHOLD,
            ..*self
        }
        .to_string()
    }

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
        match self.normalisation {
            _ if self.dose_threshold != Self::USUAL_DOSE_THRESHOLD => f.write_str(&self.in_full()),
            Normalisation::Global => write!(f, "{}", self.tolerance),
            Normalisation::Local => write!(f, "{} local", self.tolerance),
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%/{}mm", self.dose_percent(), self.distance_mm())
    }
}

impl std::str::FromStr for Tolerance {
    type Err = String;

    /// Takes `3%/2mm`, `3 % / 2 mm`, `2mm, 3%` and `3/2`, which by convention names the dose first.
    fn from_str(text: &str) -> Result<Self, String> {
        let plain: String = text.to_lowercase().split_whitespace().collect();
        let number = |text: &str| {
            text.trim_matches(['/', ',', ';', '-', '_'])
                .replace(',', ".")
                .parse::<f64>()
                .ok()
        };
        let between = |first: &str, second: &str| plain.strip_suffix(second)?.split_once(first);
        let dose_first = between("%", "mm").or(plain
            .split_once('/')
            .filter(|_| !plain.contains(['%', 'm'])));
        let parts = dose_first.or(between("mm", "%").map(|(distance, dose)| (dose, distance)));
        parts
            .and_then(|(dose, distance)| Self::new(number(dose)?, number(distance)?))
            .ok_or_else(|| format!("{text:?} is not a gamma criterion such as 3%/2mm"))
    }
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

impl fmt::Display for Normalisation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Global {
            "global"
        } else {
            "local"
        })
    }
}

impl std::str::FromStr for Normalisation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = |normalisation: &Self| normalisation.to_string().eq_ignore_ascii_case(text);
        [Self::Global, Self::Local]
            .into_iter()
            .find(named)
            .ok_or_else(|| format!("{text:?} is neither global nor local"))
    }
}

impl TryFrom<String> for Normalisation {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Subject {
    /// Whether a measurement of this includes `other`.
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

    #[test]
    fn a_rate_just_under_its_limit_gets_more_decimals() {
        assert_eq!(
            [91.26, 90.0, 89.96, 89.9996].map(|rate| decimals_to_tell_apart(&[rate, 90.0])),
            [1, 1, 2, 4]
        );
    }

    #[test]
    fn a_rate_on_the_limit_passes_but_one_on_the_threshold_is_flagged() {
        assert!(!ActionLimit(90.0).is_failed_by(90.0) && Threshold(93.0).flags(93.0));
    }
}
