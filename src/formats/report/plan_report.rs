//! A plan's report as an article. Its first page is all that a busy person needs.

use super::article::{Article, Block, Cell, Table, Tone};
use super::complexity::changes::{self, Changes};
use super::complexity::help::{self, Help};
use super::complexity::{beam_pictures, rank};
use super::document::Document;
use super::explanation::DRIVERS_HEADING;
use super::fields::OnPage;
use super::gauge::Gauge;
use super::notices::marked_foot;
use super::predictions::{PredictionRow, RATE_COLUMNS};
use super::row::Row;
use super::sections::Section;

/// How many sections (the plan and its beams) fit across one table of metrics.
const COLUMNS_PER_TABLE: usize = 5;
const LEGEND: &str = "Dot: predicted passing rate. Whisker: its 95% lower bound. \
    Solid bar: the action limit, with failing rates shaded. \
    Dashed bar: the threshold; a prediction at or below it means measure. \
    A rate under the tolerance limit passes, but should be looked into.";

pub fn article(document: &Document) -> Article {
    let mut blocks = vec![Block::FactColumns([
        fact_column(document, OnPage::PatientColumn),
        fact_column(document, OnPage::PlanColumn),
    ])];
    blocks.extend(first_page(document));

    let metrics = metric_blocks(document);
    if !metrics.is_empty() {
        blocks.push(Block::EndOfFirstPage);
    }
    blocks.push(Block::Heading("Identity".into()));
    blocks.push(identity_facts(document));
    blocks.extend(metrics);

    let identity = &document.identity;
    let foot = format!(
        "{} Version {}, plan {}.",
        document.fields.values_on_page(OnPage::Foot).join(" "),
        document.software_version,
        document.plan.short()
    );
    Article {
        title: "Patient-specific QA prediction".into(),
        running_head: format!(
            "Patient ID: {}   {}   Plan: {}",
            identity.patient_id, document.patient_name, identity.plan_label
        ),
        running_foot: marked_foot(foot, document.simulated),
        blocks,
    }
}

fn fact_column(document: &Document, column: OnPage) -> Vec<(String, String)> {
    let mut facts = Vec::new();
    for field in document.fields.on_page(column) {
        let value = if field.values.is_empty() {
            "not stated".into()
        } else {
            field.values.join(", ")
        };
        facts.push((field.label.into(), value));
    }
    facts
}

/// The pictures come last, and take the room that is left.
fn first_page(document: &Document) -> Vec<Block> {
    let is_to_be_improved = document.help.is_some() || document.changes.is_some();
    if is_to_be_improved && !document.deciding_rows.is_empty() {
        return crowded_first_page(document);
    }
    let help = document.help.iter().flat_map(Help::blocks).collect();
    [
        findings(document),
        under_heading(rank::HEADING, document.rank.blocks()),
        what_changed(document),
        under_heading(help::HEADING, help),
        pictures(document),
    ]
    .concat()
}

/// With both predictions and advice, the pictures fit only if the lesser tables wait for page two.
fn crowded_first_page(document: &Document) -> Vec<Block> {
    let mut blocks = verdict_and_predictions(document);
    let mut lesser_tables = what_changed(document);
    let mut beam_sections = document.sections.iter().filter(|section| section.is_beam);
    if beam_sections.any(|beam| !beam.predictions.is_empty()) {
        blocks.extend(beams(document));
    } else {
        lesser_tables.extend(beams(document));
    }

    blocks.extend(under_heading(rank::HEADING, document.rank.blocks()));
    if let Some(replan) = &document.changes {
        blocks.push(Block::Paragraph(replan.in_short()));
    }
    match &document.help {
        Some(help) => {
            blocks.extend(under_heading(help::HEADING, help.blocks()));
            blocks.extend(document.pictures.blocks());
        }
        None => blocks.extend(pictures(document)),
    }
    if !lesser_tables.is_empty() {
        blocks.push(Block::EndOfFirstPage);
    }
    blocks.extend(lesser_tables);
    blocks
}

fn what_changed(document: &Document) -> Vec<Block> {
    let blocks = document.changes.iter().flat_map(Changes::blocks);
    under_heading(changes::HEADING, blocks.collect())
}

/// The verdict and all that supports it.
pub fn findings(document: &Document) -> Vec<Block> {
    [verdict_and_predictions(document), beams(document)].concat()
}

fn verdict_and_predictions(document: &Document) -> Vec<Block> {
    let mut blocks = verdict(document);

    if !document.deciding_rows.is_empty() {
        blocks.push(Block::Heading("Predicted gamma passing rates".into()));
        blocks.push(prediction_table(document));
        blocks.push(Block::SmallPrint(LEGEND.into()));
        let remarks = document.fields.values_on_page(OnPage::UnderPredictions);
        blocks.extend(remarks.into_iter().map(Block::SmallPrint));
    }

    if !document.drivers.is_empty() {
        blocks.push(Block::Heading(DRIVERS_HEADING.into()));
        blocks.push(driver_table(document));
    } else if !document.models.is_empty() {
        let text =
            "No single metric lowers the prediction, compared with the clinic's median plan.";
        blocks.push(Block::SmallPrint(text.into()));
    }
    blocks
}

fn beams(document: &Document) -> Vec<Block> {
    let beams: Vec<&Section> = document
        .sections
        .iter()
        .filter(|section| section.is_beam)
        .collect();
    if beams.is_empty() {
        return Vec::new();
    }
    vec![Block::Heading("Beams".into()), beam_table(document, &beams)]
}

/// Empty unless the document has its pictures.
pub fn pictures(document: &Document) -> Vec<Block> {
    under_heading(beam_pictures::HEADING, document.pictures.blocks())
}

/// Nothing if there are no blocks.
pub(super) fn under_heading(heading: &str, mut blocks: Vec<Block>) -> Vec<Block> {
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading(heading.into()));
    }
    blocks
}

/// The banner, and the fields under it.
fn verdict(document: &Document) -> Vec<Block> {
    let values = |place| document.fields.values_on_page(place);
    let tone = if document.asks_for_measurement {
        Tone::Urgent
    } else {
        Tone::Calm
    };
    let mut blocks = vec![Block::Banner {
        tone,
        headline: document.headline.clone(),
        detail: values(OnPage::Banner).join(" "),
    }];

    blocks.extend(values(OnPage::Notice).into_iter().map(Block::Notice));
    let bullets = values(OnPage::Bullets);
    if !bullets.is_empty() {
        blocks.push(Block::Bullets(bullets));
    }
    blocks.extend(
        values(OnPage::SmallPrint)
            .into_iter()
            .map(Block::SmallPrint),
    );
    blocks
}

fn rate_gauge(row: &PredictionRow, document: &Document) -> Gauge {
    Gauge {
        scale: [document.lowest_rate_drawn, 100.0],
        band: [document.lowest_rate_drawn, row.action_limit.value],
        limit: Some(row.action_limit.value),
        threshold: row.threshold.as_ref().map(|threshold| threshold.value),
        lower: Some(row.lower.value),
        value: row.predicted.value,
    }
}

/// The predicted rate, with an exclamation mark if it is flagged.
fn predicted_text(row: &PredictionRow) -> String {
    let mark = if row.flagged { " !" } else { "" };
    format!("{}{mark}", row.predicted.with_unit())
}

pub(super) fn prediction_table(document: &Document) -> Block {
    let mut header = vec!["Criterion".to_string(), "Predicted".into()];
    header.extend(RATE_COLUMNS.iter().map(|column| column.page_heading.into()));
    header.push(format!("{} to 100%", document.lowest_rate_drawn));

    let mut rows = Vec::new();
    for (name, row) in &document.deciding_rows {
        let predicted = Cell {
            text: predicted_text(row),
            strong: row.flagged,
            gauge: None,
        };
        let mut cells = vec![Cell::from(name), predicted];
        cells.extend(row.rate_cells().map(Cell::from));
        cells.push(Cell::of_gauge(rate_gauge(row, document), 120.0));
        rows.push(cells);
    }
    Block::Table(Table { header, rows })
}

fn driver_table(document: &Document) -> Block {
    let header = [
        "Metric",
        "This plan",
        "Usual here",
        "Usual is shaded",
        "Effect",
    ];
    let rows = document.drivers.iter().map(|driver| {
        vec![
            Cell::from(&driver.label),
            Cell::from(&driver.value),
            Cell::from(&driver.usual_range),
            Cell::of_gauge(driver.gauge.clone(), 90.0),
            Cell::from(&driver.effect),
        ]
    });
    Block::Table(Table {
        header: header.map(String::from).into(),
        rows: rows.collect(),
    })
}

/// A row for each beam: its main metrics, then its predictions. Several predictions leave room for
/// only the first metric.
fn beam_table(document: &Document, beams: &[&Section]) -> Block {
    let first_beam = beams[0];
    let prediction_columns = first_beam.predictions.len();
    let metrics_shown = if prediction_columns > 1 {
        1
    } else {
        usize::MAX
    };
    let gauge_width_pt = (150.0 / prediction_columns.max(1) as f64).clamp(24.0, 80.0);

    let mut header = vec![String::new()];
    for metric in first_beam.highlights.iter().take(metrics_shown) {
        header.push(metric.code.meaning.clone());
    }
    for row in &first_beam.predictions {
        header.push(format!("{} (lower bound)", row.criterion));
    }

    let mut rows = Vec::new();
    for beam in beams {
        let mut cells = vec![Cell::from(&beam.title)];
        for heading in first_beam.highlights.iter().take(metrics_shown) {
            cells.push(Cell::from(beam.highlight_under(heading)));
        }
        for row in &beam.predictions {
            cells.push(Cell {
                text: format!("{} ({})", predicted_text(row), row.lower.display),
                strong: row.flagged,
                gauge: Some((rate_gauge(row, document), gauge_width_pt)),
            });
        }
        rows.push(cells);
    }
    Block::Table(Table { header, rows })
}

/// The ids of the plan and of each model, in full.
fn identity_facts(document: &Document) -> Block {
    let mut facts = Vec::new();
    for field in document.fields.on_page(OnPage::Identity) {
        for value in &field.values {
            facts.push((field.label.into(), value.clone()));
        }
    }
    for model in &document.models {
        facts.push(("Model (SHA-256)".into(), model.id.to_string()));
        facts.push((String::new(), model.description.clone()));
    }
    Block::Facts(facts)
}

/// The tables of metrics under their heading; nothing if the plan has no metrics.
fn metric_blocks(document: &Document) -> Vec<Block> {
    let tables = metric_tables(document);
    if tables.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![
        Block::Heading("Complexity metrics".into()),
        Block::SmallPrint(format!(
            "Times and speeds are estimates from the machine's limits ({}). \
             A dash marks a metric that is not defined.",
            document.profiles
        )),
    ];
    blocks.extend(tables);
    blocks
}

/// All metrics, with a column for the plan and for each beam.
pub fn metric_tables(document: &Document) -> Vec<Block> {
    document
        .sections
        .chunks(COLUMNS_PER_TABLE)
        .filter_map(metric_table)
        .collect()
}

/// A row for each metric that any of the sections has. None if they have no metrics.
fn metric_table(sections: &[Section]) -> Option<Block> {
    let mut metrics: Vec<&Row> = Vec::new();
    for row in sections.iter().flat_map(|section| &section.metrics) {
        if !metrics.iter().any(|listed| listed.code == row.code) {
            metrics.push(row);
        }
    }
    if metrics.is_empty() {
        return None;
    }

    let mut header = vec!["Metric".to_string(), "Unit".into()];
    header.extend(sections.iter().map(|section| section.short_title.clone()));

    let mut rows = Vec::new();
    for metric in metrics {
        let mut cells = vec![
            Cell::from(&metric.code.meaning),
            Cell::from(metric.unit.symbol),
        ];
        for section in sections {
            let found = section.metrics.iter().find(|row| row.code == metric.code);
            cells.push(Cell::from(found.map_or("-", |row| &row.display)));
        }
        rows.push(cells);
    }
    Some(Block::Table(Table { header, rows }))
}
