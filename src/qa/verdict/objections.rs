//! Reasons to measure a plan whatever any model predicts. Each rule is one function, which gives
//! nothing if it has no objection.

use super::basis::Basis;
use super::candidate::Candidate;
use super::reason::{Reason, ReasonCode};
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::plan::{Identity, Plan};
use crate::qa::clearance::results::{BadResult, Fault};

/// Objections to what the plan holds. They are given only beside a prediction.
pub fn from_the_plan(candidate: &Candidate, basis: &Basis) -> Vec<Reason> {
    let mut reasons = Vec::new();
    reasons.extend(real_plan_on_a_practice_node(candidate.plan, basis.purpose));
    reasons.extend(beam_left_out(candidate.plan));
    reasons.extend(several_names_for_the_machine(candidate));
    reasons.extend(never_cleared(candidate.plan));
    reasons.extend(always_measure(candidate, &basis.clinic));
    reasons
}

/// Objections from orders, results and the patient's id. They are given even for a plan that has
/// no prediction, since a reader should know of them.
pub fn from_the_records(identity: &Identity, basis: &Basis) -> Vec<Reason> {
    let mut reasons = Vec::new();
    reasons.extend(ordered(basis));
    reasons.extend(gravest_result(basis));
    reasons.extend(failure_waiting(basis));
    reasons.extend(no_patient_id(identity));
    reasons
}

/// Only for a plan that has no other reason to be measured.
pub fn random_sample(basis: &Basis) -> Option<Reason> {
    let is_drawn = basis.draw < basis.clinic.sample_share;
    if !is_drawn {
        return None;
    }
    let text = "The predicted risk is low, but the plan is drawn for the random sample that keeps \
                the model under watch.";
    Some(Reason::new(ReasonCode::RandomSample, text))
}

fn real_plan_on_a_practice_node(plan: &Plan, purpose: Purpose) -> Option<Reason> {
    if purpose == Purpose::Clinic || plan.is_simulated() {
        return None;
    }
    let text = "This node works with simulated data, which says nothing about a real plan.";
    Some(Reason::new(ReasonCode::SimulatedModel, text))
}

/// If a beam that may deliver dose is in no metric, the prediction is not of the whole treatment.
fn beam_left_out(plan: &Plan) -> Option<Reason> {
    let omitted = plan.omitted.iter().find(|beam| beam.may_deliver_dose())?;
    Some(Reason::new(ReasonCode::BeamLeftOut, omitted.to_string()))
}

/// An alias may be another linac, and the basis holds the models' roles for the first beam's only.
fn several_names_for_the_machine(candidate: &Candidate) -> Option<Reason> {
    let first_name = candidate.name_in_plan;
    let mut beams = candidate.group.beams.iter();
    if beams.all(|beam| beam.machine_name == *first_name) {
        return None;
    }
    let text = "The plan's beams name the machine in different ways, and each name has a \
                clearance of its own.";
    Some(Reason::new(ReasonCode::SeveralMachines, text))
}

fn never_cleared(plan: &Plan) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for why in &plan.setup.never_cleared {
        let text = format!("{why}, and such a plan is never cleared.");
        reasons.push(Reason::new(ReasonCode::NeverCleared, text));
    }
    reasons
}

fn always_measure(candidate: &Candidate, clinic: &Clinic) -> Vec<Reason> {
    let label = &candidate.identity.plan_label;
    let mut reasons = Vec::new();
    for rule in &clinic.always_measure {
        if rule.applies(candidate.machine_name, label, candidate.group) {
            let text = format!(
                "The clinic's rule {:?} says to measure such plans always.",
                rule.name
            );
            reasons.push(Reason::new(ReasonCode::AlwaysMeasure, text));
        }
    }
    reasons
}

fn ordered(basis: &Basis) -> Option<Reason> {
    let why = basis.ordered.as_ref()?;
    let text = format!("A physicist ordered a measurement: {why}");
    Some(Reason::new(ReasonCode::Ordered, text))
}

fn failure_waiting(basis: &Basis) -> Option<Reason> {
    if !basis.has_waiting_failure {
        return None;
    }
    let text = "A failing result of this patient has not been matched to a plan yet, and may be \
                this plan's.";
    Some(Reason::new(ReasonCode::FailureWaiting, text))
}

fn no_patient_id(identity: &Identity) -> Option<Reason> {
    if identity.has_readable_patient_id() {
        return None;
    }
    let text = "The plan has no readable patient id, so its report is sent nowhere: it could be \
                misfiled.";
    Some(Reason::new(ReasonCode::NoPatientId, text))
}

/// Any bad result, of the plan or of a related plan, gives a reason. It names only the gravest,
/// and prefers the plan's own if two are as grave. A deviating log is named if no result is.
pub fn gravest_result(basis: &Basis) -> Option<Reason> {
    match (basis.bad_results.first(), basis.related_bad_results.first()) {
        (None, None) => delivery_deviated(basis),
        (Some(result), None) => Some(result_of_this_plan(result)),
        (None, Some(related)) => Some(result_of_related_plan(related)),
        (Some(result), Some(related)) => {
            // Faults sort with the gravest first.
            let related_is_graver = related.fault < result.fault;
            if related_is_graver {
                Some(result_of_related_plan(related))
            } else {
                Some(result_of_this_plan(result))
            }
        }
    }
}

fn delivery_deviated(basis: &Basis) -> Option<Reason> {
    if !basis.delivery_deviated {
        return None;
    }
    let text = "By the machine's trajectory log, this plan or a copy of it was not delivered as \
                planned.";
    Some(Reason::new(ReasonCode::DeliveryDeviated, text))
}

fn result_of_this_plan(result: &BadResult) -> Reason {
    let rate = rate_in_words(result);
    match result.fault {
        Fault::Failed => {
            let text = format!("A measurement of this plan has failed: {rate}.");
            Reason::new(ReasonCode::MeasurementFailed, text)
        }
        Fault::UnderModelLimit => {
            let text = format!(
                "This plan measured {rate}: above the action limit, but under the model's \
                 stricter limit."
            );
            Reason::new(ReasonCode::MeasurementFailed, text)
        }
        Fault::VoidedFailure => {
            let text = format!(
                "A failing result of this plan ({rate}) was voided, and no other has taken its \
                 place."
            );
            Reason::new(ReasonCode::MeasurementVoided, text)
        }
        Fault::Unjudged => {
            let text =
                format!("This plan measured {rate}, for which the settings have no action limit.");
            Reason::new(ReasonCode::MeasurementUnjudged, text)
        }
    }
}

fn result_of_related_plan(result: &BadResult) -> Reason {
    let rate = rate_in_words(result);
    let what = match result.fault {
        Fault::Failed => format!("has failed its measurement: {rate}"),
        Fault::UnderModelLimit => format!("measured {rate}, under the model's stricter limit"),
        Fault::VoidedFailure => {
            format!("had a failing result ({rate}) that was voided with no other in its place")
        }
        Fault::Unjudged => format!("measured {rate}, for which the settings have no action limit"),
    };
    let text =
        format!("Another revision of this plan, or a plan that shares a beam with it, {what}.");
    Reason::new(ReasonCode::RelatedPlanFailed, text)
}

fn rate_in_words(result: &BadResult) -> String {
    format!("{}% at {}", result.gpr, result.criterion)
}
