//! The part of the settings that a verdict depends on.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::gamma::{ActionLimit, Criterion, ToleranceLimit};
use crate::domain::plan::{Beam, FractionGroup, Machine, Profile, ProfileName, Technique};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clinic {
    pub machines: Vec<Machine>,
    pub criteria: Vec<ClinicCriterion>,
    pub always_measure: Vec<Rule>,
    /// The share of low-risk plans that are measured all the same.
    pub sample_share: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClinicCriterion {
    pub criterion: Criterion,
    pub action_limit: ActionLimit,
    /// None if the settings leave it to its default.
    #[serde(default)]
    pub tolerance_limit: Option<ToleranceLimit>,
    /// Empty for all.
    pub machines: Vec<String>,
}

/// Applies when every condition that it states holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    #[serde(default)]
    pub machines: Vec<String>,
    #[serde(default)]
    pub techniques: Vec<Technique>,
    pub min_dose_per_fraction_gy: Option<f64>,
    #[serde(default)]
    pub label_contains: Vec<String>,
}

/// What a data directory is for. Simulated models work only outside the clinic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Clinic,
    /// Made by `simulate`.
    Practice,
    /// Made by `demo`; it alone takes any machine and predicts for any VMAT plan.
    Demo,
}

impl Clinic {
    pub fn machine(&self, name: &str) -> Option<&Machine> {
        self.machines
            .iter()
            .find(|machine| machine.answers_to(name))
    }

    /// The settings' name for the machine that a plan names so.
    pub fn machine_name<'a>(&'a self, in_plan: &'a str) -> &'a str {
        self.machine(in_plan)
            .map_or(in_plan, |machine| &machine.name)
    }

    pub fn profile_for(&self, beam: &Beam) -> Profile {
        self.machine(&beam.machine_name).map_or_else(
            || ProfileName::matching(beam).limits(),
            |machine| machine.profile,
        )
    }

    pub fn criteria_for<'a>(
        &'a self,
        machine: &'a str,
    ) -> impl Iterator<Item = &'a ClinicCriterion> {
        self.criteria
            .iter()
            .filter(move |criterion| criterion.applies_to(machine))
    }

    pub fn action_limit(&self, machine: &str, criterion: &Criterion) -> Option<ActionLimit> {
        self.criteria_for(machine)
            .find(|own| own.criterion == *criterion)
            .map(|own| own.action_limit)
    }

    pub fn tolerance_limit(&self, machine: &str, criterion: &Criterion) -> Option<ToleranceLimit> {
        self.criteria_for(machine)
            .find(|listed| listed.criterion == *criterion)
            .map(ClinicCriterion::tolerance_limit)
    }

    pub fn limit_to_judge(&self, machine: &str, criterion: &Criterion) -> Option<ActionLimit> {
        limit_to_judge(self.criteria_for(machine), criterion)
    }
}

/// A rate under a criterion that is not listed is held to the limit of one with the same tolerance, or else
/// to those of stricter ones, which it could only fail by more.
pub fn limit_to_judge<'a>(
    criteria: impl IntoIterator<Item = &'a ClinicCriterion>,
    criterion: &Criterion,
) -> Option<ActionLimit> {
    let mut of_same_tolerance = None;
    let mut highest_of_stricter: Option<ActionLimit> = None;
    for listed in criteria {
        if listed.criterion == *criterion {
            return Some(listed.action_limit);
        } else if listed.criterion.tolerance == criterion.tolerance {
            of_same_tolerance = of_same_tolerance.or(Some(listed.action_limit));
        } else if listed.criterion.tolerance.is_within(criterion.tolerance)
            && Some(listed.action_limit) > highest_of_stricter
        {
            highest_of_stricter = Some(listed.action_limit);
        }
    }
    of_same_tolerance.or(highest_of_stricter)
}

/// A Treatment Machine Name, as plans give it. Letter case does not count.
///
/// An alias in the settings may well be another linac, so each name earns its own clearance.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MachineName(String);

impl MachineName {
    pub fn new(name: &str) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn in_lower_case(&self) -> impl Iterator<Item = u8> {
        self.0.bytes().map(|byte| byte.to_ascii_lowercase())
    }
}

impl Ord for MachineName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.in_lower_case().cmp(other.in_lower_case())
    }
}

impl PartialOrd for MachineName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for MachineName {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for MachineName {}

impl fmt::Display for MachineName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl ClinicCriterion {
    pub fn tolerance_limit(&self) -> ToleranceLimit {
        self.tolerance_limit
            .unwrap_or(ToleranceLimit::usual_for(self.action_limit))
    }

    pub fn applies_to(&self, machine: &str) -> bool {
        self.machines.is_empty()
            || self
                .machines
                .iter()
                .any(|own| own.eq_ignore_ascii_case(machine))
    }
}

impl Rule {
    /// A plan that states no dose per fraction could have any, so that condition holds for it.
    pub fn applies(&self, machine: &str, label: &str, group: &FractionGroup) -> bool {
        fn any<T>(options: &[T], holds: impl Fn(&T) -> bool) -> bool {
            options.is_empty() || options.iter().any(holds)
        }
        any(&self.machines, |own| own.eq_ignore_ascii_case(machine))
            && any(&self.techniques, |&technique| {
                group.beams.iter().any(|beam| beam.technique() == technique)
            })
            && any(&self.label_contains, |part| {
                label.to_lowercase().contains(&part.to_lowercase())
            })
            && self
                .min_dose_per_fraction_gy
                .zip(group.dose_per_fraction_gy)
                .is_none_or(|(least, gy)| gy >= least - 1e-6)
    }
}
