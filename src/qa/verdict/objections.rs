//! Reasons to measure a plan whatever any model predicts.

use super::{Basis, Candidate, Reason};
use crate::domain::clinic::Purpose;
use crate::qa::clearance::results::{BadResult, Fault};

pub(super) fn of_the_plan(candidate: &Candidate, basis: &Basis) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if basis.purpose != Purpose::Clinic && !candidate.plan.is_simulated() {
        let text = "This node works with simulated data, which says nothing about a real plan.";
        reasons.push(Reason::new("simulated_model", text));
    }
    if let Some(omitted) = candidate
        .plan
        .omitted
        .iter()
        .find(|beam| beam.may_deliver_dose())
    {
        reasons.push(Reason::new("beam_left_out", omitted.to_string()));
    }
    if candidate.group.beams.iter().any(|beam| {
        !beam
            .machine_name
            .eq_ignore_ascii_case(candidate.name_in_plan)
    }) {
        let text = "The plan's beams name the machine in different ways, and each name has a clearance of its own.";
        reasons.push(Reason::new("several_machines", text));
    }
    for why in &candidate.plan.setup.never_cleared {
        reasons.push(Reason::new(
            "never_cleared",
            format!("{why}, and such a plan is never cleared."),
        ));
    }
    for rule in &basis.clinic.always_measure {
        if rule.applies(
            candidate.machine_name,
            &candidate.identity.plan_label,
            candidate.group,
        ) {
            let text = format!(
                "The clinic's rule {:?} says to measure such plans always.",
                rule.name
            );
            reasons.push(Reason::new("always_measure", text));
        }
    }
    reasons
}

/// These are given even where there is no prediction, since a reader should know of them.
pub(super) fn of_orders_and_results(basis: &Basis) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if let Some(why) = &basis.ordered {
        reasons.push(Reason::new(
            "ordered",
            format!("A physicist ordered a measurement: {why}"),
        ));
    }
    reasons.extend(of_results(basis));
    if basis.has_waiting_failure {
        let text = "A failing result of this patient has not been matched to a plan yet, and may be this plan's.";
        reasons.push(Reason::new("failure_waiting", text));
    }
    reasons
}

/// One reason speaks for all results: the gravest, and the plan's own if two are as grave.
pub(super) fn of_results(basis: &Basis) -> Option<Reason> {
    match (basis.bad_results.first(), basis.related_bad_results.first()) {
        (Some(own), Some(related)) if related.fault < own.fault => Some(of_related_result(related)),
        (Some(own), _) => Some(of_own_result(own)),
        (None, related) => related.map(of_related_result),
    }
}

fn of_own_result(result: &BadResult) -> Reason {
    let rate = format!("{}% at {}", result.gpr, result.criterion);
    match result.fault {
        Fault::Failed => Reason::new(
            "measurement_failed",
            format!("A measurement of this plan has failed: {rate}."),
        ),
        Fault::UnderModelLimit => Reason::new(
            "measurement_failed",
            format!(
                "This plan measured {rate}: above the action limit, but under the model's stricter limit."
            ),
        ),
        Fault::VoidedFailure => Reason::new(
            "measurement_voided",
            format!(
                "A failing result of this plan ({rate}) was voided, and no other has taken its place."
            ),
        ),
        Fault::Unjudged => Reason::new(
            "measurement_unjudged",
            format!("This plan measured {rate}, for which the settings have no action limit."),
        ),
    }
}

fn of_related_result(result: &BadResult) -> Reason {
    let rate = format!("{}% at {}", result.gpr, result.criterion);
    let what = match result.fault {
        Fault::Failed => format!("has failed its measurement: {rate}"),
        Fault::UnderModelLimit => format!("measured {rate}, under the model's stricter limit"),
        Fault::VoidedFailure => {
            format!("had a failing result ({rate}) that was voided with no other in its place")
        }
        Fault::Unjudged => format!("measured {rate}, for which the settings have no action limit"),
    };
    Reason::new(
        "related_plan_failed",
        format!("Another revision of this plan, or a plan that shares a beam with it, {what}."),
    )
}
