//! Asks one model about one plan: whether it should predict the plan, whether it can, and whether
//! its prediction may clear the plan.

use super::advice::Advice;
use super::basis::{Basis, ModelInUse, Role};
use super::candidate::Candidate;
use super::reason::{Reason, ReasonCode};
use super::scope::Fit;
use crate::domain::clinic::Purpose;
use crate::domain::gamma::Criterion;
use crate::learn::model::{Model, ModelCard};
use crate::qa::clearance::terms::{Breach, Terms};

pub enum Answer {
    /// The model is for another machine or QA device, or is a simulated one in a real clinic.
    NotConcerned,
    /// The model was not trained on such plans. Another model may still clear this one.
    OutOfScope(Reason),
    /// The model should have predicted the plan, and could not.
    Unusable(Reason),
    Advice(Box<Advice>),
}

/// `model` is None if its file could not be read.
pub fn consult(
    candidate: &Candidate,
    in_use: &ModelInUse,
    model: Option<&Model>,
    basis: &Basis,
) -> Answer {
    let id = in_use.model.short();
    let Some(model) = model else {
        let text = format!("The file of model {id} is missing or damaged.");
        return Answer::Unusable(Reason::new(ReasonCode::ModelUnreadable, text));
    };
    let consultation = Consultation {
        candidate,
        in_use,
        card: &model.card,
        basis,
        id: &id,
    };

    if !consultation.is_concerned() {
        return Answer::NotConcerned;
    }
    let fit = Fit::of(candidate, &model.card, in_use);
    if let Fit::Outside(what) = &fit
        && !consultation.is_demonstration()
    {
        return Answer::OutOfScope(consultation.not_trained_on(what));
    }
    if let Some(reason) = consultation.speed_limits_changed() {
        return Answer::Unusable(reason);
    }

    let mut advice = match Advice::of(candidate, model, in_use.model, &basis.clinic) {
        Ok(advice) => advice,
        Err(reason) => return Answer::Unusable(reason),
    };
    advice.opinion.in_scope = matches!(fit, Fit::InScope);
    advice.opinion.other_version = matches!(fit, Fit::OtherVersion(_));
    consultation.apply_role(&mut advice, &fit);
    Answer::Advice(Box::new(advice))
}

/// One plan before one model. Each method is a rule.
struct Consultation<'a> {
    candidate: &'a Candidate<'a>,
    in_use: &'a ModelInUse,
    card: &'a ModelCard,
    basis: &'a Basis,
    /// The model's id, shortened for messages.
    id: &'a str,
}

impl Consultation<'_> {
    fn is_concerned(&self) -> bool {
        if self.card.simulated && self.basis.purpose == Purpose::Clinic {
            return false;
        }
        self.is_demonstration() || (self.is_for_the_machine() && self.is_for_the_qa_device())
    }

    /// The demo's simulated model predicts any plan of arcs, even outside its scope, so that people
    /// can try the program on their own plans. It clears no plan outside its scope.
    fn is_demonstration(&self) -> bool {
        let beams = &self.candidate.group.beams;
        self.basis.purpose == Purpose::Demo
            && self.card.simulated
            && beams.iter().all(|beam| beam.technique().is_arc())
    }

    fn is_for_the_machine(&self) -> bool {
        let machine_name = self.candidate.machine_name;
        self.card.scope.machine(machine_name).is_some()
    }

    /// Any device will do if the settings name none for the machine.
    fn is_for_the_qa_device(&self) -> bool {
        let machine = self.candidate.machine;
        match machine.and_then(|machine| machine.qa_device.as_ref()) {
            Some(device) => self.card.scope.has_device(device),
            None => true,
        }
    }

    /// Some metrics depend on the machine's speed limits. Under other limits, they are not the
    /// metrics that the model learnt from.
    fn speed_limits_changed(&self) -> Option<Reason> {
        let machine = self.candidate.machine_name;
        let at_training = &self.card.scope.machine(machine)?.profile;
        let beams = &self.candidate.metrics.beams;
        if beams.iter().all(|beam| beam.profile == *at_training) {
            return None;
        }
        let text = format!(
            "The speed limits of {machine} have changed since model {} was trained. Restore them, \
             or train again.",
            self.id
        );
        Some(Reason::new(ReasonCode::MachineLimitsChanged, text))
    }

    /// Only a live model may clear a plan, and only from a planning system that it is validated
    /// for. All other advice goes into shadow, with a reason that says why.
    fn apply_role(&self, advice: &mut Advice, fit: &Fit) {
        match (&self.in_use.role, fit) {
            (Role::Shadow, _) => advice.keep_out_of_chart(self.runs_in_shadow()),
            (Role::Suspended, _) => advice.keep_out_of_chart(self.suspended()),
            (Role::Live { .. }, Fit::OtherVersion(system)) => {
                advice.keep_out_of_chart(self.not_validated_for(system));
            }
            (Role::Live { deciding }, Fit::InScope | Fit::Outside(_)) => {
                advice.opinion.deciding_criteria = deciding.iter().map(Criterion::name).collect();
                advice.reasons.extend(self.outside_scope(fit));
                advice.reasons.extend(self.unknown_setups());
                advice.reasons.extend(self.no_deciding_criterion(deciding));
                advice.reasons.extend(self.changed_settings());
            }
        }
    }

    /// Only a demonstration gets as far as a prediction outside the scope.
    fn outside_scope(&self, fit: &Fit) -> Option<Reason> {
        let Fit::Outside(what) = fit else {
            return None;
        };
        Some(self.not_trained_on(what))
    }

    /// Without the set-ups of the training plans, nobody can tell whether this plan's is new.
    fn unknown_setups(&self) -> Option<Reason> {
        if self.in_use.setup_traits.is_some() {
            return None;
        }
        let text = format!(
            "It is not known what set-ups model {} was trained on. Commission it again.",
            self.id
        );
        Some(Reason::new(ReasonCode::OutOfScope, text))
    }

    /// A model needs a deciding criterion, and a threshold for each one that it has.
    fn no_deciding_criterion(&self, deciding: &[Criterion]) -> Option<Reason> {
        let calibrated = self.card.calibrated();
        let all_are_calibrated = deciding
            .iter()
            .all(|criterion| calibrated.contains(criterion));
        if !deciding.is_empty() && all_are_calibrated {
            return None;
        }
        let text = format!(
            "Model {} has no criterion that is both calibrated and commissioned.",
            self.id
        );
        Some(Reason::new(ReasonCode::NoDecidingCriterion, text))
    }

    /// A model clears plans only under the settings that it was trained for.
    fn changed_settings(&self) -> Vec<Reason> {
        let machine = self.candidate.machine_name;
        let terms = Terms::of(self.card);

        let mut reasons = Vec::new();
        for breach in terms.breaches(machine, &self.basis.clinic, self.basis.purpose) {
            match breach {
                // Outside the demo, `consult` has already turned such a plan away.
                Breach::MachineChanged | Breach::OtherQaDevice => {}
                Breach::ActionLimitChanged(criterion) => {
                    let text = format!(
                        "The settings for {} have changed since model {} was trained. Restore \
                         them, or train again.",
                        criterion.name(),
                        self.id
                    );
                    reasons.push(Reason::new(ReasonCode::ActionLimitChanged, text));
                }
                Breach::SampleTooSmall => {
                    let text = format!("No plan is cleared while {breach}.");
                    reasons.push(Reason::new(ReasonCode::SampleTooSmall, text));
                }
            }
        }
        reasons
    }

    fn not_trained_on(&self, what: &str) -> Reason {
        let text = format!("Model {} was not trained on {what}.", self.id);
        Reason::new(ReasonCode::OutOfScope, text)
    }

    fn runs_in_shadow(&self) -> Reason {
        let text = format!(
            "Model {} runs in shadow on {}, and clears no plan there.",
            self.id, self.candidate.name_in_plan
        );
        Reason::new(ReasonCode::ModelInShadow, text)
    }

    fn suspended(&self) -> Reason {
        let holds = &self.in_use.holds;
        let why = if holds.is_empty() {
            String::new()
        } else {
            format!(": {}", holds.join("; "))
        };
        let text = format!(
            "Model {} is suspended on {}{why}.",
            self.id, self.candidate.name_in_plan
        );
        Reason::new(ReasonCode::ModelSuspended, text)
    }

    fn not_validated_for(&self, system: &str) -> Reason {
        let text = format!(
            "Model {} has not been validated for {system}; it predicts in shadow until it is \
             revalidated.",
            self.id
        );
        Reason::new(ReasonCode::PlanningSystemChanged, text)
    }
}
