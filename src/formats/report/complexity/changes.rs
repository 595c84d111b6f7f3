//! What a replan or a revision has changed against the plan that it replaces.

use super::rank::{plain_label, unit_of};
use crate::formats::report::article::{Block, Table};
use crate::formats::report::numbers::{Rounding, whole_percent};
use crate::formats::report::row::with_unit;
use crate::qa::complexity::MainMetrics;
use crate::qa::verdict::{Assessment, KeyFigures};

pub const HEADING: &str = "What changed";

/// One figure of two plans. A dash stands for one that a plan lacks.
#[derive(Debug, Clone)]
pub struct FigurePair {
    pub label: String,
    pub values: [String; 2],
}

#[derive(Debug, Clone)]
pub struct Changes {
    /// Names the replaced plan, and its verdict.
    against: String,
    figures: Vec<FigurePair>,
}

impl Changes {
    /// None unless the plan replaces another.
    pub fn new(assessment: &Assessment) -> Option<Self> {
        let earlier = assessment.context.predecessor.as_ref()?;
        Some(Self {
            against: format!(
                "It replaces plan {}, whose verdict was \"{}\".",
                earlier.id.short(),
                earlier.verdict.in_words()
            ),
            figures: side_by_side([&earlier.figures, &KeyFigures::of(assessment)]),
        })
    }

    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = vec![self.against.clone()];
        for FigurePair { label, values } in &self.figures {
            sentences.push(match values {
                [before, now] if before == now => format!("{label}: still {now}."),
                [before, now] if before == "-" => format!("{label}: now {now}."),
                [before, now] if now == "-" => format!("{label}: was {before}."),
                [before, now] => format!("{label}: from {before} to {now}."),
            });
        }
        sentences
    }

    /// Without a heading. The figures run across, to take little room on page one.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block::Paragraph(self.against.clone())];
        if self.figures.is_empty() {
            return blocks;
        }
        let mut header = vec![String::new()];
        let mut before = vec!["Before".to_string()];
        let mut now = vec!["Now".to_string()];
        for figure in &self.figures {
            // What a label explains in brackets has been said further up.
            let short_label = figure.label.split(" (").next().unwrap_or_default();
            header.push(short_label.into());
            before.push(figure.values[0].clone());
            now.push(figure.values[1].clone());
        }
        blocks.push(Block::Table(Table::of_text(header, [before, now])));
        blocks
    }
}

/// The predictions, the rank and the main metrics that either plan has.
pub fn side_by_side(plans: [&KeyFigures; 2]) -> Vec<FigurePair> {
    let mut criteria = Vec::new();
    for rate in plans.iter().flat_map(|plan| &plan.lowest_predictions) {
        if !criteria.contains(&rate.criterion) {
            criteria.push(rate.criterion);
        }
    }

    let mut figures = Vec::new();
    for criterion in criteria {
        let rates = plans.map(|plan| {
            let mut rates = plan.lowest_predictions.iter();
            let rate = rates.find(|rate| rate.criterion == criterion)?;
            Some(format!("{:.1}%", rate.gpr))
        });
        figures.extend(FigurePair::of(
            &format!("Predicted {}", criterion.name()),
            rates,
        ));
    }
    let ranks = plans.map(|plan| plan.rank.map(whole_percent));
    figures.extend(FigurePair::of("Rank (share of simpler plans)", ranks));
    for id in MainMetrics::IDS {
        let values = plans.map(|plan| plan.metrics.get(id));
        figures.extend(FigurePair::of_metric(plain_label(id), id, values));
    }
    figures
}

impl FigurePair {
    /// None if both plans lack it.
    pub fn of(label: &str, values: [Option<String>; 2]) -> Option<Self> {
        if values == [None, None] {
            return None;
        }
        Some(Self {
            label: label.into(),
            values: values.map(|value| value.unwrap_or("-".into())),
        })
    }

    /// Both values get the same decimals.
    pub fn of_metric(label: &str, id: &str, values: [Option<f64>; 2]) -> Option<Self> {
        let largest = values
            .into_iter()
            .flatten()
            .map(f64::abs)
            .reduce(f64::max)?;
        let rounding = Rounding::for_value(largest);
        let text = |value: f64| with_unit(&rounding.of(value), unit_of(id));
        Self::of(label, values.map(|value| value.map(text)))
    }
}
