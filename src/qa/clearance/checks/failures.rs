//! The failures of a check's period, and whether the model missed too many of them.
//!
//! A miss is a failure of the action limit on a plan that the model had not flagged. Neither a
//! void nor a change of model may hide one, nor may a result that still waits for its plan.

use std::collections::BTreeSet;

use super::findings::{Findings, Shortfall};
use super::period::Period;
use super::request::Request;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::domain::voids::{VoidKind, VoidedResult};
use crate::qa::clearance::dossier::Dossier;
use crate::qa::clearance::observation::Followed;
use crate::qa::clearance::results;
use crate::qa::clearance::standing::Standing;
use crate::qa::clearance::tally::Tally;

/// Counts the plans that an earlier model cleared, and that have failed since the last check.
pub(super) fn count_misses_of_other_models(
    findings: &mut Findings,
    dossier: &Dossier,
    standing: &Standing,
) {
    let Some(validation) = &standing.validation else {
        return;
    };
    for &(plan, failure) in &standing.other_models.misses {
        if failure.stamp.place > validation.last_check.place
            && !counts_against_this_model(dossier, plan)
            && !findings.has_miss_of(plan)
        {
            findings.tally.missed += 1;
            findings.misses.push((plan, failure));
        }
    }
}

/// Whether the plan failed after this model had predicted it, so that [`weigh`] deals with it.
///
/// That the model has predicted the plan is not enough. A failure has its plan assessed again,
/// and a model does not answer for a prediction that it made after the failure.
fn counts_against_this_model(dossier: &Dossier, id: PlanId) -> bool {
    dossier
        .observed
        .iter()
        .any(|plan| plan.frozen.plan == id && plan.action_failure.is_some())
}

/// Counts this model's failures, and judges them together with any misses counted before.
pub(super) fn weigh(
    findings: &mut Findings,
    dossier: &Dossier,
    period: &Period,
    request: &Request,
) {
    count_failures(findings, dossier, period.failures_after);
    findings.voids = voids_after(dossier, period.failures_after);

    let voided_misses = voided_misses(findings, dossier, period.failures_after);
    if findings.tally.has_too_many_misses() {
        findings.shortfalls.push(Shortfall::TooManyMisses);
    } else if voids_hide_too_many_misses(findings.tally, &voided_misses) {
        findings
            .shortfalls
            .push(Shortfall::VoidedMisses(voided_misses));
    } else if findings.tally.missed > 0 && !request.has_reason {
        findings.shortfalls.push(Shortfall::MissNeedsReason);
    }

    let waiting = waiting_results_that_may_be_misses(dossier, request);
    if !waiting.is_empty() {
        findings
            .shortfalls
            .push(Shortfall::WaitingFailures(waiting));
    }
}

/// Also counts the plans that passed, but under a tolerance limit.
fn count_failures(findings: &mut Findings, dossier: &Dossier, after: Place) {
    for plan in &dossier.observed {
        if let Some(failure) = plan.action_failure {
            if failure.stamp.place > after {
                findings.tally.add(plan.frozen.flagged);
                if !plan.frozen.flagged {
                    findings.misses.push((plan.frozen.plan, failure));
                }
            }
        } else if plan.entered.place > after && plan.is_outside_tolerance(dossier.card) {
            findings.outside_tolerance += 1;
        }
    }
}

/// The results that were voided in the period, whenever they were entered.
fn voids_after(dossier: &Dossier, after: Place) -> Vec<VoidedResult> {
    let mut voids = Vec::new();
    for attempt in dossier.plans.iter().flat_map(|plan| &plan.attempts) {
        if attempt.void.as_ref().is_some_and(|void| void.place > after) {
            voids.extend(attempt.as_voided());
        }
    }
    voids
}

/// The plans that would be misses, had their failures not been voided with nothing in their place.
fn voided_misses(findings: &Findings, dossier: &Dossier, after: Place) -> Vec<PlanId> {
    let mut voided_misses = Vec::new();
    for plan in &dossier.plans {
        if !plan.frozen.flagged
            && has_failure_voided_as_typo(plan, after)
            && !findings.has_miss_of(plan.frozen.plan)
        {
            voided_misses.push(plan.frozen.plan);
        }
    }
    voided_misses
}

/// Whether a failure of the period was voided as a typo, and the right rate was never entered.
fn has_failure_voided_as_typo(plan: &Followed, after: Place) -> bool {
    let unreplaced = results::unreplaced_failures(&plan.attempts);
    unreplaced.iter().any(|attempt| {
        attempt.fails_action_limit()
            && attempt.entered.place > after
            && attempt.is_voided_as(VoidKind::Typo)
    })
}

/// Whether two or more misses were voided, and the check would fail if they counted.
fn voids_hide_too_many_misses(tally: Tally, voided_misses: &[PlanId]) -> bool {
    let with_voided = Tally {
        missed: tally.missed + voided_misses.len(),
        ..tally
    };
    voided_misses.len() >= 2 && with_voided.has_too_many_misses()
}

/// The waiting failures that might be of an unflagged plan, sorted and each once.
fn waiting_results_that_may_be_misses(dossier: &Dossier, request: &Request) -> Vec<Digest> {
    let mut waiting = BTreeSet::new();
    for &(result, plan) in &request.waiting_failures {
        if is_unflagged(dossier, plan) {
            waiting.insert(result);
        }
    }
    waiting.into_iter().collect()
}

fn is_unflagged(dossier: &Dossier, id: PlanId) -> bool {
    dossier
        .plans
        .iter()
        .any(|plan| plan.frozen.plan == id && !plan.frozen.flagged)
}
