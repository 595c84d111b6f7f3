//! A plan's rank and its main metrics, beside those of comparable plans.

use crate::formats::report::article::{Block, Cell, Table};
use crate::formats::report::gauge::Gauge;
use crate::formats::report::numbers::{Rounding, rank_percent};
use crate::formats::report::row::{Code, Row, with_unit};
use crate::metrics::catalogue::{self, Unit};
use crate::qa::complexity::{Complexity, LEAST_PEERS, MainMetrics, UsualRange};
use crate::qa::verdict::Assessment;

pub const HEADING: &str = "Complexity among our plans";
const GAUGE_WIDTH_PT: f64 = 90.0;

#[derive(Debug, Clone, Default)]
pub struct RankPart {
    /// None if there is no rank.
    pub sentence: Option<String>,
    /// The same in one line of a page, where the table says which plans those are.
    headline: String,
    /// Such as "VMAT, Prostate".
    group: String,
    is_high: bool,
    /// The rank and the number of plans, for the SR.
    pub numbers: Vec<Row>,
    pub metrics: Vec<MetricRow>,
    cleared_or_passed: usize,
}

/// One main metric of the plan.
#[derive(Debug, Clone)]
pub struct MetricRow {
    label: &'static str,
    value: String,
    usual: Option<Usual>,
}

/// What the comparable plans have.
#[derive(Debug, Clone)]
struct Usual {
    range: String,
    is_outside: bool,
    gauge: Gauge,
    /// The median and range of those that were cleared or passed.
    cleared_or_passed: Option<String>,
}

/// A main metric's name in a planner's words.
pub fn plain_label(id: &str) -> &'static str {
    match id {
        "mu" => "MU",
        "mu_per_gy" => "MU per gray",
        "gap_median_mm" => "Median leaf gap",
        "sas_10mm" => "Gaps under 10 mm (SAS)",
        "edge_metric_per_mm" => "Ragged edges (edge metric)",
        "mcs" => "MCS (low is complex)",
        other => catalogue::find(other).map_or("", |metric| metric.label),
    }
}

pub fn unit_of(id: &str) -> Unit {
    catalogue::find(id).map_or(Unit::NONE, |metric| metric.unit)
}

/// Such as "More complex than 93% of 412 comparable plans." `which` follows the plans.
fn sentence(complexity: &Complexity, which: &str) -> String {
    let Complexity { rank, among, .. } = *complexity;
    let place = if rank >= 1.0 {
        "More complex than all".into()
    } else if rank <= 0.0 {
        "No more complex than any of".into()
    } else {
        format!("More complex than {} of", rank_percent(rank))
    };
    let mut sentence = format!("{place} {among} comparable plans{which}.");
    if complexity.is_high() {
        sentence += " Look at this one.";
    }
    sentence
}

impl RankPart {
    pub fn new(assessment: &Assessment) -> Self {
        let metrics = MainMetrics::of_only_group(&assessment.metrics);
        Self::of(&metrics, assessment.context.complexity.as_ref())
    }

    pub fn of(metrics: &MainMetrics, complexity: Option<&Complexity>) -> Self {
        let mut part = Self::default();
        let Some(complexity) = complexity else {
            for id in MainMetrics::IDS.into_iter().filter(|&id| id != "mu") {
                part.metrics
                    .extend(metrics.get(id).map(|value| MetricRow::alone(id, value)));
            }
            return part;
        };
        let group = match &complexity.treatment_site {
            Some(site) => format!("{}, {site}", complexity.technique),
            None => format!("{}, any site", complexity.technique),
        };
        Self {
            sentence: Some(sentence(
                complexity,
                &format!(" (same machine type, {group})"),
            )),
            headline: sentence(complexity, ""),
            group,
            is_high: complexity.is_high(),
            numbers: vec![
                number(
                    "RANK",
                    "Share of comparable plans that are simpler",
                    complexity.rank,
                ),
                number(
                    "RANK_AMONG",
                    "Number of comparable plans",
                    complexity.among as f64,
                ),
            ],
            metrics: complexity.usual.iter().map(MetricRow::beside).collect(),
            cleared_or_passed: complexity.cleared_or_passed,
        }
    }

    /// One for each metric that has a usual range.
    pub fn usual_sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for row in &self.metrics {
            let Some(usual) = &row.usual else {
                continue;
            };
            let mut sentence = format!("{}: {}; usually {}", row.label, row.value, usual.range);
            if let Some(spread) = &usual.cleared_or_passed {
                sentence += &format!("; cleared or passed plans: {spread}");
            }
            sentences.push(sentence + ".");
        }
        sentences
    }

    /// Without a heading. Empty if the plan has no main metrics.
    pub fn blocks(&self) -> Vec<Block> {
        if self.metrics.is_empty() {
            return Vec::new();
        }
        if self.sentence.is_none() {
            let header = self.metrics.iter().map(|row| row.label.into()).collect();
            let values = self.metrics.iter().map(|row| row.value.clone()).collect();
            return vec![
                Block::Table(Table::of_text(header, [values])),
                Block::SmallPrint(format!(
                    "No rank. A clinical plan gets one once {LEAST_PEERS} others of its technique \
                     and machine type are stored; imported plans count."
                )),
            ];
        }
        let rank = if self.is_high {
            Block::Notice(self.headline.clone())
        } else {
            Block::Paragraph(self.headline.clone())
        };
        vec![rank, self.table()]
    }

    fn table(&self) -> Block {
        let header = [
            &self.group,
            "This plan",
            "Usual (9 in 10)",
            "Usual is shaded",
        ];
        let mut header: Vec<String> = header.map(String::from).into();
        let mut usuals = self.metrics.iter().filter_map(|row| row.usual.as_ref());
        let shows_passed = usuals.any(|usual| usual.cleared_or_passed.is_some());
        if shows_passed {
            header.push(format!("Cleared or passed ({})", self.cleared_or_passed));
        }

        let mut rows = Vec::new();
        for row in &self.metrics {
            let Some(usual) = &row.usual else {
                continue;
            };
            let value = Cell {
                strong: usual.is_outside,
                ..Cell::from(&row.value)
            };
            let mut cells = vec![
                Cell::from(row.label),
                value,
                Cell::from(&usual.range),
                Cell::of_gauge(usual.gauge.clone(), GAUGE_WIDTH_PT),
            ];
            if shows_passed {
                cells.push(usual.cleared_or_passed.as_deref().unwrap_or("-").into());
            }
            rows.push(cells);
        }
        Block::Table(Table { header, rows })
    }
}

impl MetricRow {
    fn alone(id: &str, value: f64) -> Self {
        Self {
            label: plain_label(id),
            value: with_unit(&Rounding::for_value(value).of(value), unit_of(id)),
            usual: None,
        }
    }

    fn beside(usual: &UsualRange) -> Self {
        let range @ [low, high] = usual.spread.range;
        let rounding = Rounding::beside_range(usual.value, range);
        let cleared_or_passed = usual.cleared_or_passed.map(|spread| {
            let median = rounding.of(spread.median);
            format!("median {median} ({})", rounding.range(spread.range))
        });
        Self {
            label: plain_label(&usual.metric),
            value: with_unit(&rounding.of(usual.value), unit_of(&usual.metric)),
            usual: Some(Usual {
                range: rounding.range(range),
                is_outside: !(low..=high).contains(&usual.value),
                gauge: Gauge::beside_range(usual.value, range),
                cleared_or_passed,
            }),
        }
    }
}

fn number(code: &str, meaning: &str, value: f64) -> Row {
    Row {
        code: Code::psqa(code, meaning),
        value,
        unit: Unit::NONE,
        display: value.to_string(),
    }
}
