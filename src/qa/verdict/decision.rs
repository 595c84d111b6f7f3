//! Collects every reason to measure a plan, and gives the verdict.

use std::sync::Arc;

use super::advice::Advice;
use super::assessment::{Assessment, PlanContext, Verdict};
use super::basis::{Basis, Models, Role};
use super::candidate::Candidate;
use super::consult::{Answer, consult};
use super::objections;
use super::plan_metrics::{EarlyMetrics, metrics_of};
use super::reason::{Reason, ReasonCode};
use crate::domain::clinic::Purpose;
use crate::domain::plan::{Plan, Reading};
use crate::domain::time::Moment;

/// What has been found about a plan so far.
struct Findings {
    /// From each model that predicted the plan, in shadow or not.
    advice: Vec<Advice>,
    /// Why the plan must be measured. Never empty unless a live model clears the plan.
    reasons: Vec<Reason>,
}

/// Gives the verdict on one plan. The same arguments always give the same assessment.
pub fn assess(reading: &Reading, basis: Basis, models: &Models, now: Moment) -> Assessment {
    assess_with(reading, None, basis, models, now)
}

/// The same, and sooner if the `early` metrics still hold.
pub fn assess_with(
    reading: &Reading,
    early: Option<&EarlyMetrics>,
    basis: Basis,
    models: &Models,
    now: Moment,
) -> Assessment {
    let metrics = metrics_of(reading, &basis.clinic, early);
    let mut findings = match Candidate::of(reading, &metrics, &basis) {
        Ok(candidate) => judge(&candidate, &basis, models),
        Err(reason) => Findings::without_prediction(vec![reason]),
    };
    let objections = objections::from_the_records(&reading.identity, &basis);
    findings.reasons.extend(objections);

    // The random sample comes last, because it is drawn only from plans that would be cleared.
    let mut chance_of_measurement = 1.0;
    if findings.reasons.is_empty() {
        chance_of_measurement = basis.clinic.sample_share;
        findings.reasons.extend(objections::random_sample(&basis));
    }
    let verdict = findings.verdict();

    let mut predictions = Vec::new();
    let mut opinions = Vec::new();
    for advice in findings.advice {
        predictions.extend(advice.predictions);
        opinions.push(advice.opinion);
    }
    let plan = reading.plan.as_ref().ok();
    Assessment {
        id: reading.id,
        identity: reading.identity.clone(),
        machine: reading
            .machine_name()
            .map(|name| basis.clinic.machine_name(name).clone()),
        planning_system: plan.map(|plan| plan.planning_system.clone()),
        simulated: basis.purpose != Purpose::Clinic || plan.is_some_and(Plan::is_simulated),
        verdict,
        reasons: findings.reasons,
        notes: plan.map(notes_on_omitted_beams).unwrap_or_default(),
        predictions,
        models: opinions,
        chance_of_measurement,
        metrics: metrics.unwrap_or_default(),
        basis,
        software_version: env!("CARGO_PKG_VERSION").into(),
        assessed_at: now,
        context: PlanContext::default(),
    }
}

impl Findings {
    fn without_prediction(reasons: Vec<Reason>) -> Self {
        Self {
            advice: Vec::new(),
            reasons,
        }
    }

    fn verdict(&self) -> Verdict {
        if self.advice.is_empty() {
            Verdict::NotAssessed
        } else if self.reasons.is_empty() {
            Verdict::LowRisk
        } else {
            Verdict::Measure
        }
    }
}

/// Weighs the models' answers, and adds what the plan itself gives as reasons to measure it.
fn judge(candidate: &Candidate, basis: &Basis, models: &Models) -> Findings {
    let answers = Answers::collect(candidate, basis, models);
    let mut reasons = answers.binding;

    if answers.advice.is_empty() {
        reasons.extend(answers.passed_over);
        if reasons.is_empty() {
            reasons.push(no_model(candidate));
        }
        return Findings::without_prediction(reasons);
    }

    // A model in shadow must not stop a live one from clearing the plan. But if no live model
    // predicted the plan, the shadow's reason is what keeps the plan from being cleared.
    let has_live_advice = answers.advice.iter().any(|advice| !advice.opinion.shadow);
    if !has_live_advice {
        reasons.extend(answers.in_shadow);
    }

    reasons.extend(objections::from_the_plan(candidate, basis));
    reasons.dedup();
    Findings {
        advice: answers.advice,
        reasons,
    }
}

/// The answers of all models, with their reasons sorted by when they count.
#[derive(Default)]
struct Answers {
    advice: Vec<Advice>,
    /// From live and suspended models. These always count.
    binding: Vec<Reason>,
    /// From models in shadow that predicted the plan. These count if no live model did.
    in_shadow: Vec<Reason>,
    /// Why the other models gave no prediction. These count if no model gave one.
    passed_over: Vec<Reason>,
}

impl Answers {
    fn collect(candidate: &Candidate, basis: &Basis, models: &Models) -> Self {
        let mut answers = Self::default();
        for in_use in &basis.models {
            let model = models.get(&in_use.model).map(Arc::as_ref);
            answers.add(consult(candidate, in_use, model, basis), &in_use.role);
        }
        answers
    }

    fn add(&mut self, answer: Answer, role: &Role) {
        // A suspended model binds as a live one does. Otherwise, suspending it would let another
        // model clear the plans that it flags.
        let is_binding = *role != Role::Shadow;
        match answer {
            Answer::Advice(advice) => {
                if is_binding {
                    self.binding.extend_from_slice(&advice.reasons);
                } else {
                    self.in_shadow.extend_from_slice(&advice.reasons);
                }
                self.advice.push(*advice);
            }
            // The model might have flagged the plan, so no other model may clear it.
            Answer::Unusable(reason) if is_binding => self.binding.push(reason),
            Answer::Unusable(reason) | Answer::OutOfScope(reason) => self.passed_over.push(reason),
            Answer::NotConcerned => {}
        }
    }
}

fn no_model(candidate: &Candidate) -> Reason {
    let machine = candidate.machine_name;
    let text = format!("No model is in use for the machine {machine}.");
    Reason::new(ReasonCode::NoModel, text)
}

fn notes_on_omitted_beams(plan: &Plan) -> Vec<String> {
    plan.omitted.iter().map(ToString::to_string).collect()
}
