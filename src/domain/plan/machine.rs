//! Linacs and their nominal speed limits. A plan holds no times, so every speed rests on these.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::beam::Beam;
use super::control_point::{ControlPoint, Layer};
use crate::domain::names::{DeviceName, MachineName};

/// A type of linac whose speed limits are built in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ProfileName {
    Halcyon,
    TrueBeam,
    Clinac,
    Agility,
    Generic,
}

/// How fast a linac can turn, move its leaves and deliver MU.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: ProfileName,
    pub gantry_speed_deg_per_s: f64,
    pub leaf_speed_mm_per_s: f64,
    pub dose_rate_mu_per_min: f64,
    /// For a beam without a flattening filter.
    pub fff_dose_rate_mu_per_min: f64,
}

/// One of the clinic's linacs, as the settings describe it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub name: MachineName,
    pub aliases: Vec<MachineName>,
    pub profile: Profile,
    pub qa_device: Option<DeviceName>,
}

impl ProfileName {
    pub const ALL: [Self; 5] = [
        Self::Halcyon,
        Self::TrueBeam,
        Self::Clinac,
        Self::Agility,
        Self::Generic,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Halcyon => "halcyon",
            Self::TrueBeam => "truebeam",
            Self::Clinac => "clinac",
            Self::Agility => "agility",
            Self::Generic => "generic",
        }
    }

    pub fn limits(self) -> Profile {
        let generic = Profile {
            name: self,
            gantry_speed_deg_per_s: 6.0,
            leaf_speed_mm_per_s: 25.0,
            dose_rate_mu_per_min: 600.0,
            fff_dose_rate_mu_per_min: 1400.0,
        };
        match self {
            Self::TrueBeam | Self::Generic => generic,
            Self::Clinac => Profile {
                gantry_speed_deg_per_s: 4.8,
                ..generic
            },
            Self::Agility => Profile {
                leaf_speed_mm_per_s: 35.0,
                ..generic
            },
            Self::Halcyon => Profile {
                name: self,
                gantry_speed_deg_per_s: 12.0,
                leaf_speed_mm_per_s: 50.0,
                dose_rate_mu_per_min: 800.0,
                fff_dose_rate_mu_per_min: 800.0,
            },
        }
    }

    /// The profile that the beam's model name or leaf layout suggests.
    pub fn matching(beam: &Beam) -> Self {
        let model = beam.machine_model.to_uppercase();
        let pairs: Vec<usize> = beam.layers.iter().map(Layer::pairs).collect();
        if model == "RDS" || pairs == [28, 29] || pairs == [29, 28] {
            Self::Halcyon
        } else if model == "TDS" {
            Self::TrueBeam
        } else if is_clinac(&model) {
            Self::Clinac
        } else if pairs == [80] {
            Self::Agility
        } else {
            Self::Generic
        }
    }
}

/// Takes a model name in capitals, such as `2100CD` or `TRILOGY`.
fn is_clinac(model: &str) -> bool {
    let series = ["21", "23", "600"];
    let brands = ["CLINAC", "TRILOGY", "UNIQUE"];
    series.iter().any(|number| model.starts_with(number))
        || brands.iter().any(|brand| model.contains(brand))
}

impl Profile {
    /// The highest dose rate in any of the beam's intervals.
    pub fn dose_rate_for(&self, beam: &Beam) -> f64 {
        beam.intervals()
            .map(|[from, _]| self.dose_rate_from(beam, from))
            .fold(0.0, f64::max)
    }

    /// The dose rate in the interval that starts at `point`: the plan's, or else the nominal one.
    pub fn dose_rate_from(&self, beam: &Beam, point: &ControlPoint) -> f64 {
        let nominal = if beam.fluence_mode == "FFF" {
            self.fff_dose_rate_mu_per_min
        } else {
            self.dose_rate_mu_per_min
        };
        point.dose_rate_mu_per_min.unwrap_or(nominal)
    }
}

impl Machine {
    pub fn names(&self) -> impl Iterator<Item = &MachineName> {
        std::iter::once(&self.name).chain(&self.aliases)
    }

    /// Whether this is its name or one of its aliases, in any letter case.
    pub fn answers_to(&self, name: &MachineName) -> bool {
        self.names().any(|known| known == name)
    }
}

impl fmt::Display for ProfileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl FromStr for ProfileName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|name| name.as_str().eq_ignore_ascii_case(text))
            .ok_or_else(|| {
                format!(
                    "unknown profile {text:?}; choose one of {}",
                    Self::ALL.map(Self::as_str).join(", ")
                )
            })
    }
}

impl TryFrom<String> for ProfileName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ProfileName> for String {
    fn from(name: ProfileName) -> Self {
        name.to_string()
    }
}
