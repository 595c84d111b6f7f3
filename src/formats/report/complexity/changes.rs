//! What a replan or a revision has changed against the plan that it replaces.

use super::rank::{plain_label, unit_of};
use crate::domain::gamma::Criterion;
use crate::domain::plan::PlanId;
use crate::formats::report::article::Block;
use crate::formats::report::numbers::{Rounding, rank_percent};
use crate::formats::report::row::with_unit;
use crate::qa::complexity::{LowestRate, MainMetrics};
use crate::qa::verdict::{Assessment, KeyFigures};

pub const HEADING: &str = "What changed";
const PREDICTED: &str = "Predicted";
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
    /// The label of the prediction that is lowest now; empty if there is none.
    lowest_prediction: String,
}

impl Changes {
    /// None unless the plan replaces another.
    pub fn new(assessment: &Assessment) -> Option<Self> {
        let earlier = assessment.context.predecessor.as_ref()?;
        let now = KeyFigures::of(assessment);
        let predictions = now.lowest_predictions.iter();
        let lowest = predictions.min_by(|rate, other| rate.gpr.total_cmp(&other.gpr));
        Some(Self {
            lowest_prediction: lowest
                .map_or(String::new(), |rate| rate_label(PREDICTED, rate.criterion)),
            replaced: earlier.id,
            against: format!(
                "It replaces plan {}, whose verdict was \"{}\".",
                earlier.id.short(),
                earlier.verdict.in_words()
            ),
            figures: side_by_side([&earlier.figures, &now]),
        })
    }

    pub fn sentences(&self) -> Vec<String> {
        let figures = self.figures.iter().map(|figure| figure.in_words() + ".");
        [self.against.clone()].into_iter().chain(figures).collect()
    }

    /// For a page that has no room for the table: the lowest prediction and the MU per gray.
    pub fn in_short(&self) -> String {
        let key_figures = self.figures.iter().filter(|figure| {
            let label = figure.label.as_str();
            label == plain_label("mu_per_gy") || label == self.lowest_prediction
        });
        let texts: Vec<String> = key_figures.map(FigurePair::in_words).collect();
        format!("Changed: {}.", texts.join("; "))
    }

    /// Without a heading.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block::Paragraph(self.against.clone())];
        blocks.extend(self.table());
        blocks
    }

    /// None if neither plan has any figures.
    pub fn table(&self) -> Option<Block> {
        if self.figures.is_empty() {
            return None;
        }
        Some(table(["Before", "Now"], self.figures.clone()))
    }
}

/// A row for each figure. `titles` head the two plans' columns.
pub fn table([first, second]: [&str; 2], figures: Vec<FigurePair>) -> Block {
    let row = |figure: FigurePair| {
        let [first, second] = figure.values;
        [figure.label, first, second, figure.change]
    };
    Block::table(["", first, second, "Change"], figures.into_iter().map(row))
}

/// The predictions, the rank and the main metrics that either plan has.
pub fn side_by_side(plans: [&KeyFigures; 2]) -> Vec<FigurePair> {
    let predictions = plans.map(|plan| plan.lowest_predictions.as_slice());
    let mut figures = rate_pairs(PREDICTED, predictions);
    let ranks = plans.map(|plan| plan.rank.map(rank_percent));
    figures.extend(FigurePair::of("Complexity rank", ranks));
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
        let label = rate_label(kind, criterion);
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

fn rate_label(kind: &str, criterion: Criterion) -> String {
    format!("{kind} {}", criterion.name())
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

    fn in_words(&self) -> String {
        let label = &self.label;
        match &self.values {
            [before, now] if before == now => format!("{label} still {now}"),
            [before, now] if before == ABSENT => format!("{label} now {now}"),
            [before, now] if now == ABSENT => format!("{label} was {before}"),
            [before, now] => format!("{label} from {before} to {now}"),
        }
    }

    /// A change that is too small to see in the rounded values is left out.
    fn note_change(&mut self, change: String) {
        if self.values[0] != self.values[1] {
            self.change = change;
        }
    }
}
