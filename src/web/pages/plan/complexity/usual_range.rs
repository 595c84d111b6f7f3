//! A plan's metrics against the clinic's usual range, which is that of the plans that a model was
//! trained on.

use maud::{Markup, html};

use crate::app::models::ShowModel;
use crate::domain::gamma::Subject;
use crate::formats::report::article::{Block, Cell, Table};
use crate::formats::report::gauge::Gauge;
use crate::formats::report::html::blocks;
use crate::formats::report::numbers::Rounding;
use crate::learn::model::{Feature, Level, ModelCard};
use crate::metrics::catalogue::{self, Metric};
use crate::metrics::{GroupMetrics, features};
use crate::qa::verdict::Assessment;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

const GAUGE_WIDTH_POINTS: f64 = 140.0;

/// The value that one of the model's inputs has in this plan, or in one of its beams.
struct Input<'a> {
    feature: &'a Feature,
    metric: &'static Metric,
    subject: Subject,
    value: f64,
}

/// The model's inputs, the least usual first. The assessment must have metrics.
pub(super) fn section(visit: &Visit, assessment: &Assessment) -> Result<Markup, Problem> {
    let Some(card) = model_card(visit, assessment) else {
        return Ok(html! {});
    };

    let metrics = &assessment.metrics[0];
    let subjects = subjects(card.level, metrics);
    let mut inputs: Vec<Input> = card
        .features
        .iter()
        .filter_map(|feature| least_usual(feature, metrics, &subjects))
        .collect();
    inputs.sort_by(|first, second| second.oddness().total_cmp(&first.oddness()));

    Ok(html! {
        details {
            summary { "The model's inputs, beside the plans that it was trained on" }
            (blocks(&[table(&inputs)])?)
        }
    })
}

/// Of the first model that the report charts, or else of the first that was consulted.
fn model_card(visit: &Visit, assessment: &Assessment) -> Option<ModelCard> {
    let charted = assessment.charted_models().next();
    let opinion = charted.or(assessment.models.first())?;
    let details = visit.run(ShowModel(opinion.model.to_string())).ok()?;
    Some(details.card)
}

/// What a model of this level predicts for: the plan, or each beam.
fn subjects(level: Level, metrics: &GroupMetrics) -> Vec<Subject> {
    if level == Level::Plan {
        return vec![Subject::Plan];
    }
    let beams = metrics.beams.iter();
    beams.map(|beam| Subject::Beam(beam.beam_number)).collect()
}

/// The feature's value in the subject in which it is least usual.
fn least_usual<'a>(
    feature: &'a Feature,
    metrics: &GroupMetrics,
    subjects: &[Subject],
) -> Option<Input<'a>> {
    let metric = catalogue::find(&feature.id)?;
    let mut inputs = Vec::new();
    for &subject in subjects {
        if let Some(value) = features::value(metrics, subject, &feature.id) {
            inputs.push(Input {
                feature,
                metric,
                subject,
                value,
            });
        }
    }
    inputs
        .into_iter()
        .max_by(|first, second| first.oddness().total_cmp(&second.oddness()))
}

fn table(inputs: &[Input]) -> Block {
    let header = [
        "Metric, least usual first",
        "This plan",
        "Usual (5th to 95th percentile)",
        "Share of our plans below it",
    ];
    Block::Table(Table {
        header: header.map(String::from).into(),
        rows: inputs.iter().map(Input::row).collect(),
    })
}

impl Input<'_> {
    fn percentile(&self) -> f64 {
        self.feature.percentile(self.value)
    }

    /// How many percentiles it lies from the median.
    fn oddness(&self) -> f64 {
        (self.percentile() - 50.0).abs()
    }

    fn row(&self) -> Vec<Cell> {
        let name = if self.subject == Subject::Plan {
            self.metric.label.to_string()
        } else {
            format!("{} ({})", self.metric.label, self.subject)
        };

        let range @ [low, high] = self.feature.usual_range();
        let rounding = Rounding::beside_range(self.value, range);
        let value = Cell {
            text: format!("{} {}", rounding.of(self.value), self.metric.unit.symbol),
            strong: !(low..=high).contains(&self.value),
            gauge: None,
        };
        let usual = rounding.range(range);
        let share_below = Cell {
            text: format!("{:.0}%", self.percentile()),
            strong: false,
            gauge: Some((self.gauge(), GAUGE_WIDTH_POINTS)),
        };
        vec![name.into(), value, usual.into(), share_below]
    }

    /// Its scale spans the training plans, and this one too if it lies beyond them.
    fn gauge(&self) -> Gauge {
        let lowest = self.feature.quantiles[0];
        let highest = self.feature.quantiles[20];
        Gauge {
            scale: [lowest.min(self.value), highest.max(self.value)],
            band: self.feature.usual_range(),
            value: self.value,
            ..Gauge::default()
        }
    }
}
