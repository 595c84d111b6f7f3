//! Machines, criteria and rules, as written and as checked.

use serde::Deserialize;

use super::names::repeated;
use crate::domain::clinic::{Clinic, ClinicCriterion, Rule};
use crate::domain::gamma::{ActionLimit, Criterion, Normalisation, Tolerance, ToleranceLimit};
use crate::domain::names::MachineName;
use crate::domain::plan::{Machine, ProfileName};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenMachine {
    name: String,
    #[serde(default)]
    aliases: Vec<String>,
    profile: ProfileName,
    gantry_speed_deg_per_s: Option<f64>,
    leaf_speed_mm_per_s: Option<f64>,
    dose_rate_mu_per_min: Option<f64>,
    fff_dose_rate_mu_per_min: Option<f64>,
    qa_device: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenCriterion {
    name: Tolerance,
    action_limit: f64,
    tolerance_limit: Option<f64>,
    #[serde(default)]
    normalisation: Normalisation,
    dose_threshold: Option<f64>,
    #[serde(default)]
    machines: Vec<MachineName>,
}

pub fn check(
    machines: Vec<WrittenMachine>,
    criteria: Vec<WrittenCriterion>,
    rules: Vec<Rule>,
    sample_share: f64,
) -> Result<Clinic, String> {
    if !(0.0..=1.0).contains(&sample_share) {
        return Err(format!(
            "qa.sample_share is {sample_share}; write a share from 0 to 1, such as 0.1"
        ));
    }

    let machines = machines
        .into_iter()
        .map(check_machine)
        .collect::<Result<Vec<_>, _>>()?;
    if let Some(name) = repeated(machines.iter().flat_map(Machine::names)) {
        return Err(format!("two [[machines]] or aliases are called {name:?}"));
    }
    let mut clinic = Clinic {
        machines,
        criteria: Vec::new(),
        always_measure: Vec::new(),
        sample_share,
    };

    for written in criteria {
        let criterion = check_criterion(written, &clinic)?;
        clinic.criteria.push(criterion);
    }
    if clinic.criteria.is_empty() {
        clinic.criteria = default_criteria();
    }
    check_no_criterion_applies_twice(&clinic)?;

    for written in rules {
        let rule = check_rule(written, &clinic)?;
        clinic.always_measure.push(rule);
    }
    Ok(clinic)
}

fn default_criteria() -> Vec<ClinicCriterion> {
    Criterion::defaults()
        .map(|(criterion, action_limit)| ClinicCriterion {
            criterion,
            action_limit,
            tolerance_limit: None,
            machines: Vec::new(),
        })
        .into()
}

fn check_no_criterion_applies_twice(clinic: &Clinic) -> Result<(), String> {
    // No machine has an empty name, so that one gets only the criteria that apply to all. It finds
    // a repeat among them even if no machine is set up.
    let machines = clinic.machines.iter().map(|machine| &machine.name);
    for machine in machines.chain([&MachineName::default()]) {
        let names = clinic
            .criteria_for(machine)
            .map(|entry| entry.criterion.name());
        if let Some(name) = repeated(names) {
            return Err(format!(
                "the criterion {name} applies twice to one machine; give each its own `machines`"
            ));
        }
    }
    Ok(())
}

fn check_rule(rule: Rule, clinic: &Clinic) -> Result<Rule, String> {
    if let Some(dose_gy) = rule.min_dose_per_fraction_gy
        && !(0.0..=100.0).contains(&dose_gy)
    {
        return Err(format!(
            "the rule {:?}: min_dose_per_fraction_gy must be in gray, from 0 to 100",
            rule.name
        ));
    }
    Ok(Rule {
        machines: known_machines(&rule.machines, clinic)?,
        ..rule
    })
}

/// Turns names or aliases into the machines' own names. An unknown one is an error, because a
/// misspelt name would silently switch a rule off.
pub fn known_machines(names: &[MachineName], clinic: &Clinic) -> Result<Vec<MachineName>, String> {
    let mut known = Vec::new();
    for name in names {
        let Some(machine) = clinic.machine(name) else {
            return Err(format!("the machine {name:?} is not under [[machines]]"));
        };
        known.push(machine.name.clone());
    }
    Ok(known)
}

fn check_machine(written: WrittenMachine) -> Result<Machine, String> {
    // A limit that is written replaces the profile's.
    let mut profile = written.profile.limits();
    for (key, limit, written_limit) in [
        (
            "gantry_speed_deg_per_s",
            &mut profile.gantry_speed_deg_per_s,
            written.gantry_speed_deg_per_s,
        ),
        (
            "leaf_speed_mm_per_s",
            &mut profile.leaf_speed_mm_per_s,
            written.leaf_speed_mm_per_s,
        ),
        (
            "dose_rate_mu_per_min",
            &mut profile.dose_rate_mu_per_min,
            written.dose_rate_mu_per_min,
        ),
        (
            "fff_dose_rate_mu_per_min",
            &mut profile.fff_dose_rate_mu_per_min,
            written.fff_dose_rate_mu_per_min,
        ),
    ] {
        *limit = written_limit.unwrap_or(*limit);
        if !(0.1..=100_000.0).contains(limit) {
            return Err(format!(
                "the machine {:?}: {key} must be from 0.1 to 100000",
                written.name
            ));
        }
    }

    let machine = Machine {
        name: written.name.trim().into(),
        aliases: written
            .aliases
            .iter()
            .map(|alias| alias.trim().into())
            .collect(),
        profile,
        qa_device: written.qa_device.map(|device| device.trim().into()),
    };
    if machine.names().any(MachineName::is_empty) {
        Err("a machine has an empty name or alias".into())
    } else {
        Ok(machine)
    }
}

fn check_criterion(written: WrittenCriterion, clinic: &Clinic) -> Result<ClinicCriterion, String> {
    let dose_threshold = written
        .dose_threshold
        .unwrap_or(Criterion::USUAL_DOSE_THRESHOLD);
    // A limit of 0.9 is a fraction typed by mistake, and no plan would ever fail it.
    if !(10.0..=100.0).contains(&written.action_limit) {
        return Err(format!(
            "the criterion {}: action_limit must be a percentage from 10 to 100",
            written.name
        ));
    }
    if let Some(limit) = written.tolerance_limit
        && !(written.action_limit..=100.0).contains(&limit)
    {
        return Err(format!(
            "the criterion {}: tolerance_limit is the stricter of the two limits, \
             so it must be from action_limit to 100",
            written.name
        ));
    }
    if !(0.0..100.0).contains(&dose_threshold) || dose_threshold.fract() != 0.0 {
        return Err(format!(
            "the criterion {}: dose_threshold must be a whole percentage under 100",
            written.name
        ));
    }

    Ok(ClinicCriterion {
        criterion: Criterion {
            tolerance: written.name,
            normalisation: written.normalisation,
            dose_threshold,
        },
        action_limit: ActionLimit(written.action_limit),
        tolerance_limit: written.tolerance_limit.map(ToleranceLimit),
        machines: known_machines(&written.machines, clinic)?,
    })
}
