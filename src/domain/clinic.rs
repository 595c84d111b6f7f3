//! The part of the settings that a verdict depends on.

use serde::{Deserialize, Serialize};

use crate::domain::gamma::{ActionLimit, Criterion, ToleranceLimit};
use crate::domain::names::MachineName;
use crate::domain::plan::{Beam, FractionGroup, Machine, Profile, ProfileName, Technique};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clinic {
    pub machines: Vec<Machine>,
    pub criteria: Vec<ClinicCriterion>,
    pub always_measure: Vec<Rule>,
    /// The share of low-risk plans that are measured all the same.
    pub sample_share: f64,
}

impl Clinic {
    /// The machine with this name or alias.
    pub fn machine(&self, name: &MachineName) -> Option<&Machine> {
        self.machines
            .iter()
            .find(|machine| machine.answers_to(name))
    }

    /// Turns the machine name in a plan into the name in the settings. An unknown name is kept.
    pub fn machine_name<'a>(&'a self, in_plan: &'a MachineName) -> &'a MachineName {
        self.machine(in_plan)
            .map_or(in_plan, |machine| &machine.name)
    }

    /// The speed limits of the beam's machine. If the settings lack it, they are guessed.
    pub fn profile_for(&self, beam: &Beam) -> Profile {
        match self.machine(&beam.machine_name) {
            Some(machine) => machine.profile,
            None => ProfileName::matching(beam).limits(),
        }
    }

    pub fn criteria_for<'a>(
        &'a self,
        machine: &'a MachineName,
    ) -> impl Iterator<Item = &'a ClinicCriterion> {
        self.criteria
            .iter()
            .filter(move |criterion| criterion.applies_to(machine))
    }

    /// The criteria of the machine that a plan calls by this name, which may be an alias.
    pub fn criteria_for_plan<'a>(
        &'a self,
        name_in_plan: &'a MachineName,
    ) -> impl Iterator<Item = &'a ClinicCriterion> {
        self.criteria_for(self.machine_name(name_in_plan))
    }

    /// None unless exactly this criterion is listed for the machine.
    pub fn action_limit(
        &self,
        machine: &MachineName,
        criterion: &Criterion,
    ) -> Option<ActionLimit> {
        self.criteria_for(machine)
            .find(|listed| listed.criterion == *criterion)
            .map(|listed| listed.action_limit)
    }

    pub fn tolerance_limit(
        &self,
        machine: &MachineName,
        criterion: &Criterion,
    ) -> Option<ToleranceLimit> {
        self.criteria_for(machine)
            .find(|listed| listed.criterion == *criterion)
            .map(ClinicCriterion::tolerance_limit)
    }

    /// Like [`Self::action_limit`], but falls back on similar criteria: see [`limit_to_judge`].
    pub fn limit_to_judge(
        &self,
        machine: &MachineName,
        criterion: &Criterion,
    ) -> Option<ActionLimit> {
        limit_to_judge(self.criteria_for(machine), criterion)
    }
}

/// A gamma criterion that the clinic uses, with its limits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClinicCriterion {
    pub criterion: Criterion,
    pub action_limit: ActionLimit,
    /// None if the settings leave it to its default.
    #[serde(default)]
    pub tolerance_limit: Option<ToleranceLimit>,
    /// The machines that it is used on. Empty for all.
    pub machines: Vec<MachineName>,
}

impl ClinicCriterion {
    pub fn tolerance_limit(&self) -> ToleranceLimit {
        self.tolerance_limit
            .unwrap_or(ToleranceLimit::usual_for(self.action_limit))
    }

    pub fn applies_to(&self, machine: &MachineName) -> bool {
        includes_machine(&self.machines, machine)
    }
}

/// The action limit for a rate that was measured under `criterion`, which may not be listed.
///
/// In order of preference, it is:
///
/// 1. the limit of that very criterion;
/// 2. the highest limit among criteria with the same tolerance;
/// 3. the highest limit among criteria with a stricter tolerance. A rate that is below it under
///    the looser tolerance could only fail by more under the stricter one.
pub fn limit_to_judge<'a>(
    criteria: impl IntoIterator<Item = &'a ClinicCriterion>,
    criterion: &Criterion,
) -> Option<ActionLimit> {
    let mut of_same_tolerance = None;
    let mut of_stricter_tolerance = None;
    for listed in criteria {
        let limit = Some(listed.action_limit);
        let highest = if listed.criterion == *criterion {
            return limit;
        } else if listed.criterion.tolerance == criterion.tolerance {
            &mut of_same_tolerance
        } else if listed.criterion.tolerance.is_within(criterion.tolerance) {
            &mut of_stricter_tolerance
        } else {
            continue;
        };
        if limit > *highest {
            *highest = limit;
        }
    }
    of_same_tolerance.or(of_stricter_tolerance)
}

/// Describes plans that are always measured. It applies when every condition that it states holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    #[serde(default)]
    pub machines: Vec<MachineName>,
    #[serde(default)]
    pub techniques: Vec<Technique>,
    pub min_dose_per_fraction_gy: Option<f64>,
    #[serde(default)]
    pub label_contains: Vec<String>,
}

impl Rule {
    pub fn applies(&self, machine: &MachineName, label: &str, group: &FractionGroup) -> bool {
        includes_machine(&self.machines, machine)
            && self.matches_technique(group)
            && self.matches_label(label)
            && self.matches_dose(group)
    }

    fn matches_technique(&self, group: &FractionGroup) -> bool {
        let is_listed = |beam: &Beam| self.techniques.contains(&beam.technique());
        self.techniques.is_empty() || group.beams.iter().any(is_listed)
    }

    fn matches_label(&self, label: &str) -> bool {
        let is_in_label = |part: &String| label.to_lowercase().contains(&part.to_lowercase());
        self.label_contains.is_empty() || self.label_contains.iter().any(is_in_label)
    }

    fn matches_dose(&self, group: &FractionGroup) -> bool {
        const ROUNDING_GY: f64 = 1e-6;
        let Some(least_gy) = self.min_dose_per_fraction_gy else {
            return true;
        };
        match group.dose_per_fraction_gy {
            Some(dose_gy) => dose_gy >= least_gy - ROUNDING_GY,
            // A plan that states no dose per fraction could have any dose.
            None => true,
        }
    }
}

/// In the settings, an empty list of machines stands for all of them.
fn includes_machine(machines: &[MachineName], machine: &MachineName) -> bool {
    machines.is_empty() || machines.contains(machine)
}

/// What a data directory is for. Simulated models work only outside the clinic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Clinic,
    /// Made by `simulate`.
    Practice,
    /// Made by `demo`. Only here is any machine accepted, and any VMAT plan given a prediction.
    Demo,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_the_settings_never_decides_a_limit() {
        use crate::domain::gamma::Normalisation::{Global, Local};
        let criterion = |tolerance: &str, normalisation, dose_threshold| Criterion {
            tolerance: tolerance.parse().unwrap(),
            normalisation,
            dose_threshold,
        };
        let listed = |criterion, limit| ClinicCriterion {
            criterion,
            action_limit: ActionLimit(limit),
            tolerance_limit: None,
            machines: Vec::new(),
        };
        let mut criteria = [
            listed(criterion("3%/2mm", Local, 10.0), 85.0),
            listed(criterion("3%/2mm", Global, 10.0), 90.0),
            listed(criterion("2%/2mm", Global, 10.0), 80.0),
        ];
        for _ in 0..2 {
            for (measured, limit) in [
                (criterion("3%/2mm", Global, 5.0), Some(90.0)),
                (criterion("3%/2mm", Local, 5.0), Some(90.0)),
                (criterion("3%/2mm", Local, 10.0), Some(85.0)),
                (criterion("2%/2mm", Local, 10.0), Some(80.0)),
                (criterion("3%/3mm", Global, 10.0), Some(90.0)),
                (criterion("1%/1mm", Global, 10.0), None),
            ] {
                assert_eq!(limit_to_judge(&criteria, &measured), limit.map(ActionLimit));
            }
            criteria.reverse();
        }
    }
}
