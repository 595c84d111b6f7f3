//! Finds the metrics that lowered a prediction, by setting each to the clinic's median in turn and
//! predicting again. This informs the reader, and has no effect on the verdict.

use super::inputs::Input;
use super::prediction::{Driver, Prediction};
use crate::learn::model::Model;

const MOST_DRIVERS: usize = 4;
/// A smaller effect would be printed as 0.0.
const SMALLEST_EFFECT_POINTS: f64 = 0.05;

/// Explains the prediction with the smallest margin, strongest driver first. `predictions` holds
/// each input's targets in turn.
pub fn drivers(inputs: &[Input], predictions: &[Prediction], model: &Model) -> Vec<Driver> {
    let Some((index, worst)) = predictions
        .iter()
        .enumerate()
        .min_by(|(_, a), (_, b)| margin_points(a).total_cmp(&margin_points(b)))
    else {
        return Vec::new();
    };
    let input = &inputs[index / model.card.targets.len()];
    let target = index % model.card.targets.len();

    let rates_at_median = rates_with_each_feature_at_its_median(input, model);
    let mut drivers = Vec::new();
    for (column, feature) in model.card.features.iter().enumerate() {
        let lowered_by = rates_at_median[column][target] - worst.gpr;
        if lowered_by >= SMALLEST_EFFECT_POINTS {
            let value = input.features[column];
            drivers.push(Driver {
                metric: feature.id.clone(),
                subject: input.subject,
                value,
                criterion: worst.criterion.name(),
                lowered_by,
                percentile: feature.percentile(value),
                usual_range: feature.usual_range(),
            });
        }
    }

    drivers.sort_by(|a, b| b.lowered_by.total_cmp(&a.lowered_by));
    drivers.truncate(MOST_DRIVERS);
    drivers
}

/// How far a prediction is above its threshold or, if it has none, above its action limit.
fn margin_points(prediction: &Prediction) -> f64 {
    match prediction.threshold {
        Some(threshold) => prediction.gpr - threshold.0,
        None => prediction.gpr - prediction.action_limit.0,
    }
}

/// For each feature, every target's rate with that one feature changed.
fn rates_with_each_feature_at_its_median(input: &Input, model: &Model) -> Vec<Vec<f64>> {
    let mut varied_inputs = Vec::new();
    for (column, feature) in model.card.features.iter().enumerate() {
        let mut varied = input.features.clone();
        varied[column] = feature.median();
        varied_inputs.push(varied);
    }
    let rows: Vec<&[f64]> = varied_inputs.iter().map(Vec::as_slice).collect();
    model.predictor.rates(&rows)
}
