//! A plan's report as an article. Its first page is all that a busy person needs.

use super::article::{Article, Block, Cell, Table, Tone};
use super::gauge::Gauge;
use super::{DEVICE_NOTICE, Document, PREDICTION_NOTICE, PredictionRow, Row, SIMULATED, Section};
use crate::domain::time::to_the_minute;

/// The plan and its beams, across one table of metrics.
const COLUMNS_PER_TABLE: usize = 5;
const LEGEND: &str = "Dot: predicted passing rate. Whisker: its 95% lower bound. Solid bar: the action limit, with failing rates shaded. \
                      Dashed bar: the threshold; a prediction at or below it means measure. A rate under the tolerance limit passes, but should be looked into.";

pub fn article(document: &Document) -> Article {
    let identity = &document.identity;
    let mark = if document.simulated {
        format!("{SIMULATED}. ")
    } else {
        String::new()
    };
    let page_break = document
        .sections
        .iter()
        .any(|section| !section.metrics.is_empty())
        .then_some(Block::NewPage);
    Article {
        title: "Patient-specific QA prediction".into(),
        running_head: format!(
            "Patient ID: {}   {}   Plan: {}",
            identity.patient_id, document.patient_name, identity.plan_label
        ),
        running_foot: format!(
            "{mark}{PREDICTION_NOTICE} {DEVICE_NOTICE} Version {}, plan {}.",
            document.software_version,
            document.plan.short()
        ),
        blocks: [
            vec![facts(document)],
            findings(document),
            page_break.into_iter().collect(),
            details(document),
        ]
        .concat(),
    }
}

fn facts(document: &Document) -> Block {
    let identity = &document.identity;
    let stated = |text: &str| {
        if text.is_empty() {
            "not stated".into()
        } else {
            text.to_string()
        }
    };
    let left = [
        ("Patient", &document.patient_name),
        ("Patient ID", &identity.patient_id),
        ("Born", &document.birth_date),
    ];
    let right = [
        ("Plan", &identity.plan_label),
        ("Machine", &document.machine_in_words),
        ("Assessed", &to_the_minute(document.assessed_at)),
    ];
    Block::FactColumns([left, right].map(|facts| {
        facts
            .into_iter()
            .map(|(label, value)| (label.into(), stated(value)))
            .collect()
    }))
}

/// The verdict and all that supports it.
pub fn findings(document: &Document) -> Vec<Block> {
    let tone = if document.asks_for_measurement {
        Tone::Urgent
    } else {
        Tone::Calm
    };
    let mut blocks = vec![Block::Banner {
        tone,
        headline: document.headline.clone(),
        detail: document.next_step.into(),
    }];
    blocks.extend(document.supersedes.iter().cloned().map(Block::Notice));
    blocks.extend((!document.reasons.is_empty()).then(|| Block::Bullets(document.reasons.clone())));
    blocks.extend(document.notes.iter().cloned().map(Block::SmallPrint));
    if !document.deciding_rows.is_empty() {
        blocks.extend([
            Block::Heading("Predicted gamma passing rates".into()),
            predictions(document),
            Block::SmallPrint(LEGEND.into()),
        ]);
        blocks.extend(
            document
                .models
                .iter()
                .map(|model| Block::SmallPrint(model.description.clone())),
        );
    }
    if !document.drivers.is_empty() {
        blocks.extend([
            Block::Heading("What lowered the prediction most".into()),
            drivers(document),
        ]);
    } else if !document.models.is_empty() {
        blocks.push(Block::SmallPrint(
            "No single metric lowers the prediction, compared with the clinic's median plan."
                .into(),
        ));
    }
    let beams: Vec<&Section> = document
        .sections
        .iter()
        .filter(|section| section.is_beam)
        .collect();
    if !beams.is_empty() {
        blocks.extend([Block::Heading("Beams".into()), beam_table(document, &beams)]);
    }
    blocks
}

fn gauge(row: &PredictionRow, document: &Document, width: f64) -> Cell {
    let gauge = Gauge {
        scale: [document.lowest_rate_drawn, 100.0],
        band: [document.lowest_rate_drawn, row.action_limit.value],
        limit: Some(row.action_limit.value),
        threshold: row.threshold.as_ref().map(|threshold| threshold.value),
        lower: Some(row.lower.value),
        value: row.predicted.value,
    };
    Cell {
        gauge: Some((gauge, width)),
        ..Cell::default()
    }
}

fn predicted(row: &PredictionRow) -> Cell {
    Cell {
        text: format!(
            "{}{}",
            row.predicted.with_unit(),
            if row.flagged { " !" } else { "" }
        ),
        strong: row.flagged,
        gauge: None,
    }
}

fn predictions(document: &Document) -> Block {
    let row = |(name, row): &(String, PredictionRow)| {
        let threshold = row.threshold.as_ref().map_or("-".into(), Row::with_unit);
        vec![
            name.into(),
            predicted(row),
            row.lower.with_unit().into(),
            threshold.into(),
            row.tolerance_limit
                .as_ref()
                .map_or("-".into(), Row::with_unit)
                .into(),
            row.action_limit.with_unit().into(),
            gauge(row, document, 120.0),
        ]
    };
    let scale = format!("{} to 100%", document.lowest_rate_drawn);
    let header = [
        "Criterion",
        "Predicted",
        "Lower bound",
        "Threshold",
        "Tolerance",
        "Action limit",
        &scale,
    ]
    .map(String::from)
    .into();
    Block::Table(Table {
        header,
        rows: document.deciding_rows.iter().map(row).collect(),
    })
}

fn drivers(document: &Document) -> Block {
    let rows = document.drivers.iter().map(|driver| {
        let gauge = Cell {
            gauge: Some((driver.gauge.clone(), 90.0)),
            ..Cell::default()
        };
        vec![
            (&driver.label).into(),
            (&driver.value).into(),
            (&driver.usual_range).into(),
            gauge,
            (&driver.effect).into(),
        ]
    });
    Block::Table(Table {
        header: [
            "Metric",
            "This plan",
            "Usual here",
            "Usual is shaded",
            "Effect",
        ]
        .map(String::from)
        .into(),
        rows: rows.collect(),
    })
}

/// With predictions for each beam they fill the row; otherwise its main metrics do.
fn beam_table(document: &Document, beams: &[&Section]) -> Block {
    let predicted_columns = beams[0].predictions.len();
    let shown = if predicted_columns > 1 { 1 } else { usize::MAX };
    let gauge_width = (150.0 / predicted_columns.max(1) as f64).clamp(24.0, 80.0);
    let mut header = vec![String::new()];
    header.extend(
        beams[0]
            .highlights
            .iter()
            .take(shown)
            .map(|row| row.code.meaning.clone()),
    );
    header.extend(
        beams[0]
            .predictions
            .iter()
            .map(|row| format!("{} (lower bound)", row.criterion)),
    );
    let row = |beam: &&Section| {
        let with_gauge = |row: &PredictionRow| Cell {
            text: format!("{} ({})", predicted(row).text, row.lower.display),
            strong: row.flagged,
            ..gauge(row, document, gauge_width)
        };
        let highlights = beam
            .highlights
            .iter()
            .take(shown)
            .map(|row| row.with_unit().into());
        [(&beam.title).into()]
            .into_iter()
            .chain(highlights)
            .chain(beam.predictions.iter().map(with_gauge))
            .collect()
    };
    Block::Table(Table {
        header,
        rows: beams.iter().map(row).collect(),
    })
}

/// All metrics, and the model's identity.
pub fn details(document: &Document) -> Vec<Block> {
    let mut facts = vec![
        ("Plan revision".to_string(), document.plan.to_string()),
        (
            "Plan UID".into(),
            document.identity.sop_instance_uid.clone(),
        ),
    ];
    facts.extend(document.models.iter().flat_map(|model| {
        [
            ("Model (SHA-256)".into(), model.id.to_string()),
            (String::new(), model.description.clone()),
        ]
    }));
    let mut blocks = vec![Block::Heading("Identity".into()), Block::Facts(facts)];
    let metrics = metric_tables(document);
    if !metrics.is_empty() {
        blocks.push(Block::Heading("Complexity metrics".into()));
        blocks.push(Block::SmallPrint(format!(
            "Times and speeds are estimates from the machine's limits ({}). A dash marks a metric that is not defined.",
            document.profiles
        )));
    }
    [blocks, metrics].concat()
}

pub fn metric_tables(document: &Document) -> Vec<Block> {
    let table = |sections: &[Section]| {
        let mut metrics: Vec<&Row> = Vec::new();
        for row in sections.iter().flat_map(|section| &section.metrics) {
            metrics.extend(
                metrics
                    .iter()
                    .all(|known| known.code != row.code)
                    .then_some(row),
            );
        }
        let line = |metric: &&Row| {
            let value = |section: &Section| {
                section
                    .metrics
                    .iter()
                    .find(|own| own.code == metric.code)
                    .map_or("-", |own| &own.display)
                    .into()
            };
            [(&metric.code.meaning).into(), metric.unit.symbol.into()]
                .into_iter()
                .chain(sections.iter().map(value))
                .collect()
        };
        let header = ["Metric", "Unit"]
            .map(String::from)
            .into_iter()
            .chain(sections.iter().map(|section| section.short_title.clone()))
            .collect();
        (!metrics.is_empty()).then(|| {
            Block::Table(Table {
                header,
                rows: metrics.iter().map(line).collect(),
            })
        })
    };
    document
        .sections
        .chunks(COLUMNS_PER_TABLE)
        .filter_map(table)
        .collect()
}
