//! The predictions and metrics of the plan, and of each beam.

use std::collections::BTreeSet;

use super::names::beam_title;
use super::numbers::{fixed, significant};
use super::predictions::PredictionRow;
use super::row::{Code, Row};
use crate::domain::gamma::Subject;
use crate::metrics::MetricValues;
use crate::metrics::catalogue::{self, Metric};
use crate::qa::verdict::Assessment;

/// The metrics that a summary shows: each one's id, a short heading for it, and its decimals.
const HIGHLIGHTS: [(&str, &str, usize); 5] = [
    ("mu", "MU", 1),
    ("mcs", "MCS", 3),
    ("sas_10mm", "SAS 10 mm", 2),
    ("gap_mean_mm", "Mean gap", 1),
    ("leaf_travel_mm", "Leaf travel", 0),
];

/// The numbers of the plan, or of one beam.
#[derive(Debug, Clone, Default)]
pub struct Section {
    pub title: String,
    /// The title without the beam's name.
    pub short_title: String,
    pub is_beam: bool,
    pub predictions: Vec<PredictionRow>,
    pub metrics: Vec<Row>,
    /// The few metrics that a summary shows.
    pub highlights: Vec<Row>,
    /// Explains the metrics that are left out.
    pub absent: Option<String>,
}

impl Section {
    /// Its value for a column that is headed by another section's highlight. A beam may lack a
    /// metric that others have.
    pub fn highlight_under(&self, heading: &Row) -> String {
        match self.highlights.iter().find(|row| row.code == heading.code) {
            Some(row) => row.with_unit(),
            None => "-".into(),
        }
    }
}

/// For each fraction group, the plan and then its beams. A plan without metrics gets one empty
/// section, so there is always a first.
pub fn sections(assessment: &Assessment) -> Vec<Section> {
    let mut sections = Vec::new();
    for group in &assessment.metrics {
        let of_group = if assessment.metrics.len() > 1 {
            format!(", fraction group {}", group.fraction_group)
        } else {
            String::new()
        };
        sections.push(Section {
            title: format!("Plan{of_group}"),
            short_title: format!("Plan{of_group}"),
            ..untitled_section(assessment, Subject::Plan, &group.plan)
        });

        for beam in &group.beams {
            let title = beam_title(beam.beam_number, &beam.beam_name);
            sections.push(Section {
                title: format!("{title}{of_group}"),
                short_title: format!("Beam {}", beam.beam_number),
                ..untitled_section(assessment, Subject::Beam(beam.beam_number), &beam.values)
            });
        }
    }

    if sections.is_empty() {
        sections.push(Section {
            title: "Plan".into(),
            ..Section::default()
        });
    }
    sections
}

fn untitled_section(assessment: &Assessment, subject: Subject, values: &MetricValues) -> Section {
    let predictions = assessment
        .charted_predictions()
        .filter(|prediction| prediction.subject == subject)
        .filter_map(|prediction| PredictionRow::new(prediction, assessment));
    let metrics = values
        .iter()
        .filter_map(|(metric, value)| Some(metric_row(metric, value?)));
    Section {
        is_beam: subject != Subject::Plan,
        predictions: predictions.collect(),
        metrics: metrics.collect(),
        highlights: highlights(values),
        absent: why_metrics_are_absent(values, subject),
        ..Section::default()
    }
}

fn highlights(values: &MetricValues) -> Vec<Row> {
    let mut rows = Vec::new();
    for (id, heading, decimals) in HIGHLIGHTS {
        if let Some(metric) = catalogue::find(id)
            && let Some(value) = values.get(id)
        {
            let mut row = metric_row(metric, value);
            row.code.meaning = heading.into();
            row.display = fixed(value, decimals);
            rows.push(row);
        }
    }
    rows
}

fn metric_row(metric: &Metric, value: f64) -> Row {
    let code = if metric.id == "mu" {
        Code::dcm("130797", "Meterset")
    } else {
        Code::psqa(metric.code, metric.label)
    };
    Row {
        code,
        value,
        unit: metric.unit,
        display: significant(value),
    }
}

fn why_metrics_are_absent(values: &MetricValues, subject: Subject) -> Option<String> {
    let mut needs = BTreeSet::new();
    for (metric, value) in values.iter() {
        let applies = subject == Subject::Plan || !metric.is_plan_only();
        if applies && value.is_none() {
            needs.insert(metric.needs);
        }
    }
    if needs.is_empty() {
        return None;
    }
    let needs = Vec::from_iter(needs).join("; ");
    Some(format!("Left out are the metrics that need: {needs}."))
}
