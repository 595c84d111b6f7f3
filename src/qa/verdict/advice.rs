//! Runs one model on one plan.

use super::candidate::Candidate;
use super::inputs::{self, Input};
use super::prediction::{Opinion, Prediction};
use super::reason::{Reason, ReasonCode};
use super::{explain, flags};
use crate::domain::clinic::Clinic;
use crate::learn::model::{Model, ModelId, from_root};

/// All that one model says about a plan.
pub struct Advice {
    pub opinion: Opinion,
    pub predictions: Vec<Prediction>,
    /// Why this model does not clear the plan. Never empty for advice in shadow.
    pub reasons: Vec<Reason>,
}

impl Advice {
    /// The advice as if the model were live and the plan in its scope; `consult` then sees to
    /// both. The error says why the model cannot predict the plan.
    pub fn of(
        candidate: &Candidate,
        model: &Model,
        id: ModelId,
        clinic: &Clinic,
    ) -> Result<Self, Reason> {
        let inputs = inputs::of(candidate, &model.card, id)?;
        let mut predictions = predict(&inputs, model, id)?;
        for prediction in &mut predictions {
            prediction.tolerance_limit =
                clinic.tolerance_limit(candidate.machine_name, &prediction.criterion);
        }

        let mut reasons = flags::low_predictions(&predictions, &model.card);
        let unfamiliar = flags::unfamiliar(&inputs, model);
        let is_unfamiliar = unfamiliar.is_some();
        reasons.extend(unfamiliar);

        let opinion = Opinion {
            model: id,
            algorithm: model.card.algorithm(),
            device: model.card.scope.device.clone(),
            shadow: false,
            deciding_criteria: Vec::new(),
            in_scope: true,
            other_version: false,
            unfamiliar: is_unfamiliar,
            flagged: !reasons.is_empty(),
            drivers: explain::drivers(&inputs, &predictions, model),
        };
        Ok(Self {
            opinion,
            predictions,
            reasons,
        })
    }

    /// Keeps the predictions out of the chart. `why` replaces the other reasons, since they would
    /// quote those predictions.
    pub fn keep_out_of_chart(&mut self, why: Reason) {
        self.opinion.shadow = true;
        for prediction in &mut self.predictions {
            prediction.shadow = true;
        }
        self.reasons = vec![why];
    }
}

/// For each input in turn, a prediction for each of the model's targets.
fn predict(inputs: &[Input], model: &Model, id: ModelId) -> Result<Vec<Prediction>, Reason> {
    let rows: Vec<&[f64]> = inputs
        .iter()
        .map(|input| input.features.as_slice())
        .collect();
    // Models predict the square root of 100 - GPR.
    let roots_by_input = model.predictor.roots(&rows);
    if !roots_by_input.iter().flatten().all(|root| root.is_finite()) {
        let text = format!(
            "Model {} gave no finite prediction for this plan.",
            id.short()
        );
        return Err(Reason::new(ReasonCode::ModelFailed, text));
    }

    let mut predictions = Vec::new();
    for (input, roots) in inputs.iter().zip(roots_by_input) {
        for (target, root) in model.card.targets.iter().zip(roots) {
            predictions.push(Prediction {
                subject: input.subject,
                criterion: target.goal.criterion,
                gpr: from_root(root),
                lower: target.calibration.lower_bound(root),
                action_limit: target.goal.action_limit,
                tolerance_limit: None,
                threshold: target.calibration.threshold,
                flagged: target.goal.flags(&target.calibration, root),
                model: id,
                shadow: false,
            });
        }
    }
    Ok(predictions)
}
