//! Which metrics lowered a prediction: each is set to the clinic's median in turn.

use super::consult::Input;
use super::{Driver, Prediction};
use crate::learn::model::Model;

const MOST_DRIVERS: usize = 4;
/// Less than this many points would read as 0.0.
const SMALLEST_EFFECT: f64 = 0.05;

/// Explains the prediction that comes closest to deciding. `predictions` has each input's targets in turn.
pub fn drivers(inputs: &[Input], predictions: &[Prediction], model: &Model) -> Vec<Driver> {
    let margin = |prediction: &Prediction| {
        prediction.gpr
            - prediction
                .threshold
                .map_or(prediction.action_limit.0, |threshold| threshold.0)
    };
    let Some((index, worst)) = predictions
        .iter()
        .enumerate()
        .min_by(|a, b| margin(a.1).total_cmp(&margin(b.1)))
    else {
        return Vec::new();
    };
    let (input, target) = (
        &inputs[index / model.card.targets.len()],
        index % model.card.targets.len(),
    );
    let features = &model.card.features;
    let mut varied = vec![input.features.clone(); features.len()];
    (0..features.len()).for_each(|column| varied[column][column] = features[column].median());
    let rates = model
        .predictor
        .rates(&varied.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let driver =
        |((feature, &value), rates): ((&crate::learn::model::Feature, &f64), Vec<f64>)| Driver {
            metric: feature.id.clone(),
            subject: input.subject,
            value,
            criterion: worst.criterion.name(),
            lowered_by: rates[target] - worst.gpr,
            percentile: feature.percentile(value),
            usual_range: feature.usual_range(),
        };
    let mut drivers: Vec<Driver> = features
        .iter()
        .zip(&input.features)
        .zip(rates)
        .map(driver)
        .filter(|driver| driver.lowered_by >= SMALLEST_EFFECT)
        .collect();
    drivers.sort_by(|a, b| b.lowered_by.total_cmp(&a.lowered_by));
    drivers.truncate(MOST_DRIVERS);
    drivers
}
