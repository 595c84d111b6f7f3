//! The verdict on one plan. Whatever is unknown means "measure".

mod assessment;
mod consult;
mod explain;
mod objections;
mod tightening;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use assessment::*;
use consult::{Advice, Consulted};
pub use tightening::is_reached_by;

use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::plan::{Declined, FractionGroup, Identity, Machine, Plan, Reading};
use crate::domain::time::Moment;
use crate::learn::model::{Model, ModelId};
use crate::metrics::{self, GroupMetrics};

/// The files of the basis's models. One that is missing here could not be read.
pub type Models = BTreeMap<ModelId, Arc<Model>>;

/// A plan that a model can be asked about.
struct Candidate<'a> {
    identity: &'a Identity,
    plan: &'a Plan,
    group: &'a FractionGroup,
    metrics: &'a GroupMetrics,
    /// As the settings name it.
    machine_name: &'a str,
    name_in_plan: &'a str,
    /// None only in the demo.
    machine: Option<&'a Machine>,
}

pub fn assess(reading: &Reading, basis: Basis, models: &Models, now: Moment) -> Assessment {
    let plan = reading.plan.as_ref().ok();
    let metrics = reading
        .plan
        .as_ref()
        .map_err(Declined::clone)
        .and_then(|plan| metrics::of_plan(plan, |beam| basis.clinic.profile_for(beam)));
    let candidate = match (&reading.plan, &metrics) {
        (Ok(plan), Ok(metrics)) => candidate(&reading.identity, plan, metrics, &basis),
        (Err(declined), _) | (_, Err(declined)) => Err(Reason::new(
            declined.code(),
            sentence(&declined.to_string()),
        )),
    };
    let mut outcome = candidate.map_or_else(
        |reason| Outcome::not_assessed(vec![reason]),
        |candidate| decide(&candidate, &basis, models),
    );
    outcome
        .reasons
        .extend(objections::of_orders_and_results(&basis));
    if !reading.identity.has_readable_patient_id() {
        outcome.reasons.push(Reason::new(
            "no_patient_id",
            "The plan has no readable patient id, so its report is sent nowhere: it could be misfiled.",
        ));
    }
    let drawable = outcome.reasons.is_empty();
    if drawable && basis.draw < basis.clinic.sample_share {
        let text = "The predicted risk is low, but the plan is drawn for the random sample that keeps the model under watch.";
        outcome.reasons.push(Reason::new("random_sample", text));
    }
    Assessment {
        id: reading.id,
        identity: reading.identity.clone(),
        machine: reading
            .machine_name()
            .map(|name| basis.clinic.machine_name(name).into()),
        planning_system: plan.map(|plan| plan.planning_system.clone()),
        simulated: basis.purpose != Purpose::Clinic || plan.is_some_and(Plan::is_simulated),
        verdict: match (outcome.advice.is_empty(), outcome.reasons.is_empty()) {
            (true, _) => Verdict::NotAssessed,
            (false, false) => Verdict::Measure,
            (false, true) => Verdict::LowRisk,
        },
        reasons: outcome.reasons,
        notes: plan
            .iter()
            .flat_map(|plan| &plan.omitted)
            .map(ToString::to_string)
            .collect(),
        predictions: outcome
            .advice
            .iter()
            .flat_map(|advice| advice.predictions.clone())
            .collect(),
        models: outcome
            .advice
            .into_iter()
            .map(|advice| advice.opinion)
            .collect(),
        chance_of_measurement: if drawable {
            basis.clinic.sample_share
        } else {
            1.0
        },
        metrics: metrics.unwrap_or_default(),
        basis,
        software_version: env!("CARGO_PKG_VERSION").into(),
        assessed_at: now,
    }
}

struct Outcome {
    advice: Vec<Advice>,
    reasons: Vec<Reason>,
}

impl Outcome {
    fn not_assessed(reasons: Vec<Reason>) -> Self {
        Self {
            advice: Vec::new(),
            reasons,
        }
    }
}

pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .chain(['.'])
        .collect()
}

/// The plan's one fraction group and one machine, or why no model may speak for it or learn from it.
pub fn single_course<'a>(
    identity: &Identity,
    plan: &'a Plan,
    clinic: &'a Clinic,
) -> Result<(&'a FractionGroup, &'a str), Reason> {
    let [group] = plan.groups.as_slice() else {
        return Err(Reason::new(
            "several_fraction_groups",
            "The plan has several fraction groups. Each has its metrics, but there is no prediction.",
        ));
    };
    let mut names = group
        .beams
        .iter()
        .map(|beam| clinic.machine_name(&beam.machine_name));
    let name = names.next().unwrap_or_default();
    if names.any(|other| other != name) {
        Err(Reason::new(
            "several_machines",
            "The plan's beams are on different machines.",
        ))
    } else if identity.verification {
        Err(Reason::new(
            "verification_plan",
            "This is a verification plan. Send the clinical plan instead.",
        ))
    } else {
        Ok((group, name))
    }
}

fn candidate<'a>(
    identity: &'a Identity,
    plan: &'a Plan,
    metrics: &'a [GroupMetrics],
    basis: &'a Basis,
) -> Result<Candidate<'a>, Reason> {
    let (group, machine_name) = single_course(identity, plan, &basis.clinic)?;
    let machine = basis.clinic.machine(machine_name);
    if machine.is_none() && basis.purpose != Purpose::Demo {
        let text = format!(
            "The machine {machine_name:?} is not in the settings, so its speed limits are unknown. Add it under [[machines]]."
        );
        return Err(Reason::new("unknown_machine", text));
    }
    Ok(Candidate {
        identity,
        plan,
        group,
        metrics: &metrics[0],
        machine_name,
        name_in_plan: &group.beams[0].machine_name,
        machine,
    })
}

fn decide(candidate: &Candidate, basis: &Basis, models: &Models) -> Outcome {
    let (mut advice, mut reasons, mut passed_over, mut in_shadow) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for in_use in &basis.models {
        match consult::consult(
            candidate,
            in_use,
            models.get(&in_use.model).map(Arc::as_ref),
            basis,
        ) {
            Consulted::Advice(given) => {
                // A suspended model keeps its say, or suspending it would clear the plans that it flags.
                if in_use.role == Role::Shadow {
                    &mut in_shadow
                } else {
                    &mut reasons
                }
                .extend(given.reasons.clone());
                advice.push(*given);
            }
            Consulted::NotConcerned => {}
            // A live model that should have spoken and could not is an unknown, whatever the others say.
            Consulted::Unusable(reason) if in_use.role != Role::Shadow => reasons.push(reason),
            Consulted::Unusable(reason) | Consulted::OutOfScope(reason) => passed_over.push(reason),
        }
    }
    if advice.is_empty() {
        reasons.extend(passed_over);
        if reasons.is_empty() {
            reasons.push(Reason::new(
                "no_model",
                format!(
                    "No model is in use for the machine {}.",
                    candidate.machine_name
                ),
            ));
        }
        return Outcome::not_assessed(reasons);
    }
    // A model in shadow does not stop a live one from clearing. Its reason shows only where no model is live.
    if advice.iter().all(|advice| advice.opinion.shadow) {
        reasons.extend(in_shadow);
    }
    reasons.extend(objections::of_the_plan(candidate, basis));
    reasons.dedup();
    Outcome { advice, reasons }
}
