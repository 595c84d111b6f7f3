//! Partial dependence plots: how the mean prediction moves with one metric.
//!
//! Metrics that move together are called twins. They would all show the same curve, so only the
//! strongest of them is drawn, and its caption names the others.

use crate::formats::report::plot::{Mark, Plot};
use crate::learn::model::{Feature, ModelCard};
use crate::metrics::catalogue;
use crate::qa::commissioning::Commissioning;

const MOST_PLOTS: usize = 4;
const MOST_TWINS_NAMED: usize = 4;

/// A plot for each of the metrics that move one target's prediction most.
pub fn plots(commissioning: &Commissioning, card: &ModelCard, target_index: usize) -> Vec<Plot> {
    let (features, twins_by_feature) = match &commissioning.overview {
        Some(overview) => (&overview.features, &overview.twins[..]),
        None => (&card.features, &[][..]),
    };

    let mut plots = Vec::new();
    let mut shown_by_a_twin = Vec::new();
    for index in strongest_first(features, target_index) {
        if plots.len() == MOST_PLOTS {
            break;
        }
        if shown_by_a_twin.contains(&index) {
            continue;
        }
        let twins = twins_by_feature.get(index).map_or(&[][..], Vec::as_slice);
        let twin_ids: Vec<&str> = twins
            .iter()
            .map(|&twin| features[twin].id.as_str())
            .collect();
        plots.extend(plot(&features[index], target_index, &twin_ids));
        shown_by_a_twin.extend(twins);
    }
    plots
}

/// The indices of the features that have any influence.
fn strongest_first(features: &[Feature], target_index: usize) -> Vec<usize> {
    let influence = |index: usize| features[index].influence(target_index);
    let mut indices: Vec<usize> = (0..features.len())
        .filter(|&index| influence(index) > 0.0)
        .collect();
    indices.sort_by(|&a, &b| influence(b).total_cmp(&influence(a)));
    indices
}

/// None if the catalogue does not have the metric.
fn plot(feature: &Feature, target_index: usize, twins: &[&str]) -> Option<Plot> {
    let metric = catalogue::find(&feature.id)?;
    let mut x_label = metric.id.to_string();
    if !metric.unit.symbol.is_empty() {
        x_label += &format!(" ({})", metric.unit.symbol);
    }

    let mut caption = format!("Partial dependence on: {}.", metric.label);
    if !twins.is_empty() {
        let named = twins[..twins.len().min(MOST_TWINS_NAMED)].join(", ");
        let ending = if twins.len() > MOST_TWINS_NAMED {
            " and more."
        } else {
            "."
        };
        caption += &format!(" Its twins move with it: {named}{ending}");
    }

    let line = feature
        .deciles()
        .into_iter()
        .zip(feature.partial_dependence[target_index]);
    let plot = Plot::new(caption, x_label, "Mean prediction (%)");
    Some(plot.with(Mark::Line, line.clone()).with(Mark::Dots, line))
}
