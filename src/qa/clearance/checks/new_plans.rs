//! A check's new plans: whether there are enough, and whether they measured as predicted.

use std::collections::BTreeMap;

use super::candidates::{Candidates, evidence_criteria, latest};
use super::findings::{Admission, Findings, Shortfall};
use super::limits::{LARGEST_SHIFT, MONTHLY_PLANS, RECENT, VALIDATION_PLANS};
use super::period::Period;
use super::request::Request;
use crate::domain::plan::PlanningSystem;
use crate::domain::stats;
use crate::domain::time::Moment;
use crate::qa::clearance::decisions::CheckKind;
use crate::qa::clearance::deviation::Deviation;
use crate::qa::clearance::dossier::Dossier;
use crate::qa::clearance::observation::Observed;

/// Takes the period's latest usable plans as evidence, and judges them.
pub(super) fn weigh(
    findings: &mut Findings,
    dossier: &Dossier,
    period: &Period,
    request: &Request,
) {
    let needs = plans_needed(request.kind);
    let candidates = Candidates::of(dossier, &period.evidence_after);
    let evidence = latest(&candidates.usable, needs);
    list_evidence(findings, dossier, evidence);

    if evidence.len() < needs {
        findings.shortfalls.push(Shortfall::TooFewPlans {
            has: evidence.len(),
            needs,
            dated_too_early: candidates.dated_too_early,
            incomplete: candidates.incomplete,
            copies: candidates.copies,
        });
        return;
    }
    if !has_enough_recent_plans(evidence, request.now) {
        findings.shortfalls.push(Shortfall::NothingRecent);
    }
    if request.kind.is_validation() {
        weigh_residuals(findings, dossier, evidence, request);
        admit_new_systems(findings, dossier, &candidates.usable);
    }
}

pub fn plans_needed(kind: CheckKind) -> usize {
    match kind {
        CheckKind::Monthly => MONTHLY_PLANS,
        CheckKind::EndToEnd | CheckKind::Revalidation => VALIDATION_PLANS,
    }
}

fn has_enough_recent_plans(evidence: &[&Observed], now: Moment) -> bool {
    let recent = evidence
        .iter()
        .filter(|plan| now.naive_local() - plan.measured_at <= RECENT);
    recent.count() >= MONTHLY_PLANS
}

/// Notes the plans, the results that the check rests on, and the predictions beside them.
fn list_evidence(findings: &mut Findings, dossier: &Dossier, evidence: &[&Observed]) {
    let criteria = evidence_criteria(dossier);
    for plan in evidence {
        findings.plans.push(plan.frozen.plan);
        findings.rest_on_results_of(plan);
        for pair in &plan.pairs {
            let criterion = dossier.card.targets[pair.target].goal.criterion;
            if criteria.contains(&criterion) {
                findings.predictions.push(Deviation {
                    plan: plan.frozen.plan,
                    subject: pair.subject,
                    criterion,
                    expected: pair.predicted,
                    measured: pair.measured,
                });
            }
        }
    }
}

fn weigh_residuals(
    findings: &mut Findings,
    dossier: &Dossier,
    evidence: &[&Observed],
    request: &Request,
) {
    let shift = mean_residual(dossier, evidence);
    findings.shift = Some(shift);

    if shift_fails_check(shift, request.kind) {
        findings.shortfalls.push(Shortfall::Shifted);
    }
    if deviations_take_a_reason(findings, shift) && !request.has_reason {
        findings.shortfalls.push(Shortfall::DeviationsNeedReason);
    }
}

/// Plans that measure better than predicted do not fail the end-to-end test. A model that predicts
/// too low clears nothing wrongly, so it may go live if a physicist gives a reason.
fn shift_fails_check(shift: f64, kind: CheckKind) -> bool {
    let is_excusable = kind == CheckKind::EndToEnd && shift < 0.0;
    shift.abs() > LARGEST_SHIFT && !is_excusable
}

/// The end-to-end test takes a reason if a single result is far from its prediction, or if the
/// plans as a whole measure much better than predicted.
fn deviations_take_a_reason(findings: &Findings, shift: f64) -> bool {
    let deviates = findings.deviations().next().is_some() || shift < -LARGEST_SHIFT;
    findings.kind == CheckKind::EndToEnd && deviates
}

/// Judges each version of the planning system that is not yet in scope, on its own plans.
fn admit_new_systems(findings: &mut Findings, dossier: &Dossier, usable: &[&Observed]) {
    let known = dossier.known_systems();
    let mut by_system = BTreeMap::<&PlanningSystem, Vec<&Observed>>::new();
    for plan in usable {
        let system = &plan.frozen.planning_system;
        if !known.contains(system) {
            by_system.entry(system).or_default().push(plan);
        }
    }

    for (system, plans) in by_system {
        let evidence = latest(&plans, VALIDATION_PLANS);
        let admission = admission(dossier, evidence);
        if admission == Admission::Joins {
            for plan in evidence {
                findings.rest_on_results_of(plan);
            }
        }
        findings.new_systems.push((system.clone(), admission));
    }
}

fn admission(dossier: &Dossier, evidence: &[&Observed]) -> Admission {
    if evidence.len() < VALIDATION_PLANS {
        Admission::TooFewPlans(evidence.len())
    } else if mean_residual(dossier, evidence).abs() > LARGEST_SHIFT {
        Admission::Shifted
    } else {
        Admission::Joins
    }
}

/// In standard deviations; positive when the plans measure worse than predicted.
fn mean_residual(dossier: &Dossier, plans: &[&Observed]) -> f64 {
    let residuals: Vec<f64> = plans
        .iter()
        .filter_map(|plan| plan.residual(dossier.card))
        .collect();
    stats::mean(&residuals)
}
