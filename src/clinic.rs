//! The part of the settings that a verdict depends on.

use serde::{Deserialize, Serialize};

use crate::{
    gamma::{ActionLimit, Criterion},
    plan::{Beam, FractionGroup, Machine, Profile, ProfileName, Technique},
};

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
        self.machines.iter().find(|machine| machine.answers_to(name))
    }

    /// The settings' name for the machine that a plan names so.
    pub fn machine_name<'a>(&'a self, in_plan: &'a str) -> &'a str {
        self.machine(in_plan).map_or(in_plan, |machine| &machine.name)
    }

    pub fn profile_for(&self, beam: &Beam) -> Profile {
        self.machine(&beam.machine_name).map_or_else(|| ProfileName::matching(beam).limits(), |machine| machine.profile)
    }

    pub fn criteria_for<'a>(&'a self, machine: &'a str) -> impl Iterator<Item = &'a ClinicCriterion> {
        self.criteria.iter().filter(move |criterion| criterion.applies_to(machine))
    }

    pub fn action_limit(&self, machine: &str, criterion: &Criterion) -> Option<ActionLimit> {
        self.criteria_for(machine).find(|own| own.criterion == *criterion).map(|own| own.action_limit)
    }

    /// A rate under a criterion that the settings lack is held to the limit of one with the same tolerance, or else
    /// to those of stricter ones, which it could only fail by more.
    pub fn limit_to_judge(&self, machine: &str, criterion: &Criterion) -> Option<ActionLimit> {
        let alike = || self.criteria_for(machine).find(|own| own.criterion.tolerance == criterion.tolerance);
        let stricter = self.criteria_for(machine).filter(|own| own.criterion.tolerance.is_within(criterion.tolerance));
        let highest = || stricter.max_by(|a, b| a.action_limit.0.total_cmp(&b.action_limit.0));
        self.action_limit(machine, criterion).or_else(|| alike().or_else(highest).map(|own| own.action_limit))
    }
}

impl ClinicCriterion {
    pub fn applies_to(&self, machine: &str) -> bool {
        self.machines.is_empty() || self.machines.iter().any(|own| own.eq_ignore_ascii_case(machine))
    }
}

impl Rule {
    /// A plan that states no dose per fraction could have any, so that condition holds for it.
    pub fn applies(&self, machine: &str, label: &str, group: &FractionGroup) -> bool {
        fn any<T>(options: &[T], holds: impl Fn(&T) -> bool) -> bool {
            options.is_empty() || options.iter().any(holds)
        }
        any(&self.machines, |own| own.eq_ignore_ascii_case(machine))
            && any(&self.techniques, |&technique| group.beams.iter().any(|beam| beam.technique() == technique))
            && any(&self.label_contains, |part| label.to_lowercase().contains(&part.to_lowercase()))
            && self
                .min_dose_per_fraction_gy
                .zip(group.dose_per_fraction_gy)
                .is_none_or(|(least, gy)| gy >= least - 1e-6)
    }
}
