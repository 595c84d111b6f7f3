//! Linacs and their nominal speed limits. A plan holds no times, so every speed rests on these.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Beam, ControlPoint};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ProfileName {
    Halcyon,
    TrueBeam,
    Clinac,
    Agility,
    Generic,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: ProfileName,
    pub gantry_speed_deg_per_s: f64,
    pub leaf_speed_mm_per_s: f64,
    pub dose_rate_mu_per_min: f64,
    pub fff_dose_rate_mu_per_min: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    pub aliases: Vec<String>,
    pub profile: Profile,
    pub qa_device: Option<String>,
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
        let (gantry, leaf, flattened, fff) = match self {
            Self::Halcyon => (12.0, 50.0, 800.0, 800.0),
            Self::TrueBeam | Self::Generic => (6.0, 25.0, 600.0, 1400.0),
            Self::Clinac => (4.8, 25.0, 600.0, 1400.0),
            Self::Agility => (6.0, 35.0, 600.0, 1400.0),
        };
        Profile {
            name: self,
            gantry_speed_deg_per_s: gantry,
            leaf_speed_mm_per_s: leaf,
            dose_rate_mu_per_min: flattened,
            fff_dose_rate_mu_per_min: fff,
        }
    }

    /// The profile that the beam's model name or leaf layout suggests.
    pub fn matching(beam: &Beam) -> Self {
        let model = beam.machine_model.to_uppercase();
        let pairs: Vec<usize> = beam.layers.iter().map(|layer| layer.pairs()).collect();
        if model == "RDS" || pairs == [28, 29] || pairs == [29, 28] {
            Self::Halcyon
        } else if model == "TDS" {
            Self::TrueBeam
        } else if ["21", "23", "600"]
            .iter()
            .any(|start| model.starts_with(start))
            || ["CLINAC", "TRILOGY", "UNIQUE"]
                .iter()
                .any(|word| model.contains(word))
        {
            Self::Clinac
        } else if pairs == [80] {
            Self::Agility
        } else {
            Self::Generic
        }
    }
}

impl Profile {
    /// The highest dose rate in any of the beam's intervals.
    pub fn dose_rate_for(&self, beam: &Beam) -> f64 {
        beam.control_points
            .windows(2)
            .map(|pair| self.dose_rate_from(beam, &pair[0]))
            .fold(0.0, f64::max)
    }

    /// The dose rate in the interval that starts at `point`.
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
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.names().any(|own| own.eq_ignore_ascii_case(name))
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
