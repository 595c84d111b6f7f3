//! What explains a prediction: the model that made it, and the metrics that lowered it most.

use super::gauge::Gauge;
use super::numbers::Rounding;
use super::row::with_unit;
use crate::domain::gamma::Subject;
use crate::learn::model::ModelId;
use crate::metrics::catalogue;
use crate::qa::verdict::{Driver, Opinion};

pub const DRIVERS_HEADING: &str = "What lowered the prediction most";

/// A metric that lowered the prediction, set against the clinic's usual plans.
#[derive(Debug, Clone)]
pub struct DriverRow {
    pub label: String,
    pub value: String,
    pub usual_range: String,
    pub gauge: Gauge,
    /// Such as "higher than 97% of our plans".
    pub place: String,
    /// Such as "lowers 3%/2mm by 1.4".
    pub effect: String,
}

#[derive(Debug, Clone)]
pub struct ModelRow {
    pub id: ModelId,
    pub description: String,
}

impl DriverRow {
    /// None if the catalogue does not have the metric.
    pub(super) fn new(driver: &Driver) -> Option<Self> {
        let metric = catalogue::find(&driver.metric)?;
        let label = if driver.subject == Subject::Plan {
            metric.label.into()
        } else {
            format!("{} ({})", metric.label, driver.subject)
        };
        let rounding = Rounding::beside_range(driver.value, driver.usual_range);

        Some(Self {
            label,
            value: with_unit(&rounding.of(driver.value), metric.unit),
            usual_range: rounding.range(driver.usual_range),
            gauge: Gauge::beside_range(driver.value, driver.usual_range),
            place: place_among_our_plans(driver.percentile),
            effect: format!("lowers {} by {:.1}", driver.criterion, driver.lowered_by),
        })
    }

    pub fn sentence(&self) -> String {
        format!(
            "{} is {} (usually {}; {}): {}.",
            self.label, self.value, self.usual_range, self.place, self.effect
        )
    }
}

fn place_among_our_plans(percentile: f64) -> String {
    if percentile >= 100.0 {
        "higher than any of our plans".into()
    } else if percentile <= 0.0 {
        "lower than any of our plans".into()
    } else if percentile < 50.0 {
        format!(
            "lower than {:.0}% of our plans",
            (100.0 - percentile).floor()
        )
    } else {
        format!("higher than {:.0}% of our plans", percentile.floor())
    }
}

impl ModelRow {
    pub(super) fn new(opinion: &Opinion) -> Self {
        Self {
            id: opinion.model,
            description: format!(
                "Model {} ({}) predicts {}. Deciding criteria: {}.",
                opinion.model.short(),
                opinion.algorithm,
                opinion.device,
                opinion.deciding_criteria.join(", ")
            ),
        }
    }
}
