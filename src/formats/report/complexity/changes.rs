//! What a replan or a revision has changed against the plan that it replaces.

use super::rank::{plain_label, unit_of};
use crate::domain::plan::PlanId;
use crate::formats::report::article::{Block, Table};
use crate::formats::report::numbers::{Rounding, whole_percent};
use crate::formats::report::row::with_unit;
use crate::qa::complexity::{LowestRate, MainMetrics};
use crate::qa::verdict::{Assessment, KeyFigures};

pub const HEADING: &str = "What changed";
const ABSENT: &str = "-";

/// One figure of two plans. A dash stands for one that a plan lacks.
#[derive(Debug, Clone)]
pub struct FigurePair {
    pub label: String,
    pub values: [String; 2],
    /// From the first to the second, such as "-12%". It may be empty.
    pub change: String,
}

#[derive(Debug, Clone)]
pub struct Changes {
    pub replaced: PlanId,
    /// Names the replaced plan, and its verdict.
    against: String,
    figures: Vec<FigurePair>,
}

impl Changes {
    /// None unless the plan replaces another.
    pub fn new(assessment: &Assessment) -> Option<Self> {
        let earlier = assessment.context.predecessor.as_ref()?;
        Some(Self {
            replaced: earlier.id,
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
        for FigurePair { label, values, .. } in &self.figures {
            sentences.push(match values {
                [before, now] if before == now => format!("{label}: still {now}."),
                [before, now] if before == ABSENT => format!("{label}: now {now}."),
                [before, now] if now == ABSENT => format!("{label}: was {before}."),
                [before, now] => format!("{label}: from {before} to {now}."),
            });
        }
        sentences
    }

    /// Without a heading.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block::Paragraph(self.against.clone())];
        blocks.extend(self.table());
        blocks
    }

    /// The figures run across, to take little room on page one. None if neither plan has any.
    pub fn table(&self) -> Option<Block> {
        if self.figures.is_empty() {
            return None;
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
        Some(Block::Table(Table::of_text(header, [before, now])))
    }
}

/// The predictions, the rank and the main metrics that either plan has.
pub fn side_by_side(plans: [&KeyFigures; 2]) -> Vec<FigurePair> {
    let predictions = plans.map(|plan| plan.lowest_predictions.as_slice());
    let mut figures = rate_pairs("Predicted", predictions);
    let ranks = plans.map(|plan| plan.rank.map(whole_percent));
    figures.extend(FigurePair::of("Rank (share of simpler plans)", ranks));
    for id in MainMetrics::IDS {
        let values = plans.map(|plan| plan.metrics.get(id));
        figures.extend(FigurePair::of_metric(plain_label(id), id, values));
    }
    figures
}

/// One for each criterion of either plan. `kind` starts its label.
pub fn rate_pairs(kind: &str, plans: [&[LowestRate]; 2]) -> Vec<FigurePair> {
    let mut criteria = Vec::new();
    for rate in plans.into_iter().flatten() {
        if !criteria.contains(&rate.criterion) {
            criteria.push(rate.criterion);
        }
    }

    let mut figures = Vec::new();
    for criterion in criteria {
        let rates = plans.map(|rates| {
            let rate = rates.iter().find(|rate| rate.criterion == criterion)?;
            Some(rate.gpr)
        });
        let label = format!("{kind} {}", criterion.name());
        let texts = rates.map(|rate| rate.map(|gpr| format!("{gpr:.1}%")));
        if let Some(mut figure) = FigurePair::of(&label, texts) {
            if let [Some(first), Some(second)] = rates {
                figure.note_change(format!("{:+.1} points", second - first));
            }
            figures.push(figure);
        }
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
            values: values.map(|value| value.unwrap_or(ABSENT.into())),
            change: String::new(),
        })
    }

    /// Both values get the same decimals.
    pub fn of_metric(label: &str, id: &str, values: [Option<f64>; 2]) -> Option<Self> {
        let sizes = values.into_iter().flatten().map(f64::abs);
        let rounding = Rounding::for_value(sizes.reduce(f64::max)?);
        let text = |value: f64| with_unit(&rounding.of(value), unit_of(id));

        let mut figure = Self::of(label, values.map(|value| value.map(text)))?;
        if let [Some(first), Some(second)] = values
            && first > 0.0
        {
            let percent = 100.0 * (second - first) / first;
            let decimals = usize::from(percent.abs() < 1.0);
            figure.note_change(format!("{percent:+.decimals$}%"));
        }
        Some(figure)
    }

    /// A change that is too small to see in the rounded values is left out.
    fn note_change(&mut self, change: String) {
        if self.values[0] != self.values[1] {
            self.change = change;
        }
    }
}
