//! The two reasons for which a model flags a plan: a low prediction, or an unfamiliar plan.
//!
//! Each reason names one beam and counts the others, so that nine flagged beams do not bury the
//! report's other reasons.

use super::inputs::Input;
use super::prediction::Prediction;
use super::reason::{Reason, ReasonCode};
use crate::domain::gamma::{Subject, decimals_to_tell_apart};
use crate::learn::model::{Model, ModelCard, Unfamiliar};
use crate::metrics::catalogue;

/// Of the metrics that are out of range, this many are named, farthest first.
const MOST_METRICS_NAMED: usize = 3;

/// One reason for each criterion that has a flagged prediction. It names the lowest of them.
pub fn low_predictions(predictions: &[Prediction], card: &ModelCard) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for goal in card.goals() {
        let flagged: Vec<&Prediction> = predictions
            .iter()
            .filter(|prediction| prediction.flagged && prediction.criterion == goal.criterion)
            .collect();
        if let Some(lowest) = flagged.iter().min_by(|a, b| a.gpr.total_cmp(&b.gpr)) {
            let reason = why_flagged(lowest, goal.limit.0);
            reasons.push(with_other_beams(reason, flagged.len() - 1));
        }
    }
    reasons
}

/// A reason if the plan, or any of its beams, is unlike the training plans. It names the first.
pub fn unfamiliar(inputs: &[Input], model: &Model) -> Option<Reason> {
    let mut reasons = Vec::new();
    for input in inputs {
        if let Some(how) = model.familiarity.check(&input.features) {
            reasons.push(why_unfamiliar(input.subject, &how, &model.card));
        }
    }
    let count = reasons.len();
    let first = reasons.into_iter().next()?;
    Some(with_other_beams(first, count - 1))
}

/// Names the gravest limit that a flagged prediction misses. This only words the flag:
/// [`Goal::flags`](crate::learn::model::Goal::flags) has set it.
fn why_flagged(prediction: &Prediction, model_limit: f64) -> Reason {
    let gpr = prediction.gpr;
    let action_limit = prediction.action_limit.0;
    let threshold_or_limit = prediction
        .threshold
        .map_or(model_limit, |threshold| threshold.0);
    let decimals = decimals_to_tell_apart(&[gpr, model_limit, action_limit, threshold_or_limit]);
    let predicted = format!(
        "At {}, {} is predicted at {gpr:.decimals$}%",
        prediction.criterion.name(),
        prediction.subject
    );

    if prediction.action_limit.is_failed_by(gpr) {
        let text = format!("{predicted}, below the action limit of {action_limit}%.");
        return Reason::new(ReasonCode::BelowActionLimit, text);
    }
    if let Some(threshold) = prediction.threshold
        && threshold.flags(gpr)
    {
        let text = format!(
            "{predicted}, not above the model's threshold of {:.decimals$}%.",
            threshold.0
        );
        return Reason::new(ReasonCode::BelowThreshold, text);
    }
    if gpr < model_limit {
        let text = format!("{predicted}, below the model's limit of {model_limit}%.");
        return Reason::new(ReasonCode::BelowThreshold, text);
    }

    let lower = prediction.lower;
    let decimals = decimals_to_tell_apart(&[lower, action_limit]);
    let text = format!(
        "{predicted}, but its lower bound of {lower:.decimals$}% is below the action limit of \
         {action_limit}%."
    );
    Reason::new(ReasonCode::LowerBoundFails, text)
}

fn why_unfamiliar(subject: Subject, how: &Unfamiliar, card: &ModelCard) -> Reason {
    let how = match how {
        Unfamiliar::Range(features) => {
            let labels: Vec<&str> = features
                .iter()
                .take(MOST_METRICS_NAMED)
                .filter_map(|&index| catalogue::find(&card.features[index].id))
                .map(|metric| metric.label)
                .collect();
            format!("Out of range: {}", labels.join("; "))
        }
        Unfamiliar::Combination => "Its metrics combine in an unusual way".into(),
    };
    let text = format!("The model has seen nothing like {subject}. {how}.");
    Reason::new(ReasonCode::Unfamiliar, text)
}

fn with_other_beams(mut reason: Reason, others: usize) -> Reason {
    match others {
        0 => {}
        1 => reason.text += " One more beam is flagged too.",
        _ => reason.text += &format!(" {others} more beams are flagged too."),
    }
    reason
}
