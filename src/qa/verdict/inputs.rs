//! Picks from a plan's metrics the values that a model takes as its features.

use super::candidate::Candidate;
use super::reason::{Reason, ReasonCode};
use crate::domain::gamma::Subject;
use crate::learn::model::{Feature, Level, ModelCard, ModelId};
use crate::metrics::{catalogue, features};

/// The plan, or one of its beams, as the model's features.
pub struct Input {
    pub subject: Subject,
    /// In the order of the card's features.
    pub features: Vec<f64>,
}

/// One input for the plan or one for each beam, as the model was trained. A missing value is never
/// guessed: it gives an error.
pub fn of(candidate: &Candidate, card: &ModelCard, id: ModelId) -> Result<Vec<Input>, Reason> {
    if let Some(feature) = card.outdated_feature() {
        return Err(metric_revised(feature, id));
    }

    let mut inputs = Vec::new();
    for subject in subjects(candidate, card.level) {
        let mut values = Vec::with_capacity(card.features.len());
        for feature in &card.features {
            let Some(value) = features::value(candidate.metrics, subject, &feature.id) else {
                return Err(metric_undefined(feature, subject, id));
            };
            values.push(value);
        }
        inputs.push(Input {
            subject,
            features: values,
        });
    }
    Ok(inputs)
}

fn subjects(candidate: &Candidate, level: Level) -> Vec<Subject> {
    let beams = candidate.group.beams.iter();
    match level {
        Level::Plan => vec![Subject::Plan],
        Level::Beam => beams.map(|beam| Subject::Beam(beam.number)).collect(),
    }
}

fn metric_revised(feature: &Feature, id: ModelId) -> Reason {
    let text = format!(
        "The metric {} has been revised since model {} was trained. Train again.",
        feature.id,
        id.short()
    );
    Reason::new(ReasonCode::MetricRevised, text)
}

fn metric_undefined(feature: &Feature, subject: Subject, id: ModelId) -> Reason {
    let needs = catalogue::find(&feature.id).map_or("", |metric| metric.needs);
    let text = format!(
        "Model {} uses the metric {}, which {subject} lacks: it takes {needs}.",
        id.short(),
        feature.id
    );
    Reason::new(ReasonCode::MetricUndefined, text)
}
