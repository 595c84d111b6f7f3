//! Machines, criteria and rules, as written and as checked.

use serde::Deserialize;

use super::repeated;
use crate::domain::clinic::{Clinic, ClinicCriterion, Rule};
use crate::domain::gamma::{ActionLimit, Criterion, Normalisation, Tolerance, ToleranceLimit};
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
    machines: Vec<String>,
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
        .map(machine)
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
    clinic.criteria = criteria
        .into_iter()
        .map(|written| criterion(written, &clinic))
        .collect::<Result<_, _>>()?;
    if clinic.criteria.is_empty() {
        clinic.criteria = Criterion::defaults()
            .map(|(criterion, action_limit)| ClinicCriterion {
                criterion,
                action_limit,
                tolerance_limit: None,
                machines: Vec::new(),
            })
            .into();
    }
    for machine in clinic
        .machines
        .iter()
        .map(|machine| machine.name.as_str())
        .chain([""])
    {
        if let Some(name) = repeated(clinic.criteria_for(machine).map(|own| own.criterion.name())) {
            return Err(format!(
                "the criterion {name} applies twice to one machine; give each its own `machines`"
            ));
        }
    }
    for rule in rules {
        if rule
            .min_dose_per_fraction_gy
            .is_some_and(|gy| !(0.0..=100.0).contains(&gy))
        {
            return Err(format!(
                "the rule {:?}: min_dose_per_fraction_gy must be in gray, from 0 to 100",
                rule.name
            ));
        }
        clinic.always_measure.push(Rule {
            machines: known_machines(&rule.machines, &clinic)?,
            ..rule
        });
    }
    Ok(clinic)
}

/// A misspelt name would silently switch a rule off.
pub fn known_machines(names: &[String], clinic: &Clinic) -> Result<Vec<String>, String> {
    let known = |name: &String| {
        clinic
            .machine(name)
            .map(|machine| machine.name.clone())
            .ok_or(format!("the machine {name:?} is not under [[machines]]"))
    };
    names.iter().map(known).collect()
}

fn machine(written: WrittenMachine) -> Result<Machine, String> {
    let mut profile = written.profile.limits();
    for (key, limit, value) in [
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
        *limit = value.unwrap_or(*limit);
        if !(0.1..=100_000.0).contains(limit) {
            return Err(format!(
                "the machine {:?}: {key} must be from 0.1 to 100000",
                written.name
            ));
        }
    }
    let trimmed = |name: String| name.trim().to_string();
    let machine = Machine {
        name: trimmed(written.name),
        aliases: written.aliases.into_iter().map(trimmed).collect(),
        profile,
        qa_device: written.qa_device.map(trimmed),
    };
    if machine.names().any(String::is_empty) {
        Err("a machine has an empty name or alias".into())
    } else {
        Ok(machine)
    }
}

fn criterion(written: WrittenCriterion, clinic: &Clinic) -> Result<ClinicCriterion, String> {
    let dose_threshold = written
        .dose_threshold
        .unwrap_or(Criterion::USUAL_DOSE_THRESHOLD);
    // A limit of 0.9 is a fraction typed by mistake, and no plan would ever fail it.
    if !(10.0..=100.0).contains(&written.action_limit) {
        return Err(format!(
            "the criterion {}: action_limit must be a percentage from 10 to 100",
            written.name
        ));
    } else if written
        .tolerance_limit
        .is_some_and(|limit| !(written.action_limit..=100.0).contains(&limit))
    {
        return Err(format!(
            "the criterion {}: tolerance_limit is the stricter of the two limits, so it must be from action_limit to 100",
            written.name
        ));
    } else if !(0.0..100.0).contains(&dose_threshold) || dose_threshold.fract() != 0.0 {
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
