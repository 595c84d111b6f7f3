//! A document, and tables in general, for a terminal.

use comfy_table::{Table, presets};

use super::article::Block;
use super::{Document, PREDICTION_NOTICE, Row, Section};

/// Text from a plan or a file must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}

pub fn table<H: AsRef<str>>(
    header: impl IntoIterator<Item = H>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header.into_iter().map(|title| printable(title.as_ref())));
    table.add_rows(
        rows.into_iter()
            .map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()),
    );
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines
        .into_iter()
        .map(|line| printable(&line))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The verdict, the predictions and their reasons.
pub fn summary(document: &Document) -> String {
    let identity = &document.identity;
    let on_machine = if document.machine.is_empty() {
        String::new()
    } else {
        format!(" on {}", document.machine_in_words)
    };
    let mut head = vec![
        format!(
            "Plan {:?}{on_machine}, patient {} {} [{}]",
            identity.plan_label,
            identity.patient_id,
            identity.patient_name,
            document.plan.short()
        ),
        document.headline.clone(),
    ];
    head.extend(
        document
            .reasons
            .iter()
            .map(|reason| format!("  - {reason}")),
    );
    head.push(document.next_step.into());
    head.extend(document.supersedes.iter().chain(&document.notes).cloned());
    let mut blocks = vec![lines(head)];
    if !document.models.is_empty() {
        blocks.push(predictions(document));
        blocks.push(lines(
            document
                .models
                .iter()
                .map(|model| model.description.clone())
                .chain([PREDICTION_NOTICE.into()]),
        ));
    }
    if !document.drivers.is_empty() {
        let drivers = document
            .drivers
            .iter()
            .map(|driver| format!("  - {}", driver.sentence()));
        blocks.push(lines(
            std::iter::once("What lowered the prediction most:".into()).chain(drivers),
        ));
    }
    blocks.join("\n\n")
}

fn predictions(document: &Document) -> String {
    let rows = document.sections.iter().flat_map(|section| {
        section.predictions.iter().map(|row| {
            let threshold = row.threshold.as_ref().map_or("-".into(), Row::with_unit);
            vec![
                section.title.clone(),
                row.criterion.clone(),
                row.predicted.with_unit(),
                row.lower.with_unit(),
                threshold,
                row.tolerance_limit
                    .as_ref()
                    .map_or("-".into(), Row::with_unit),
                row.action_limit.with_unit(),
            ]
        })
    });
    table(
        [
            "",
            "Criterion",
            "Predicted",
            "95% lower bound",
            "Threshold",
            "Tolerance limit",
            "Action limit",
        ],
        rows,
    )
}

/// The summary, and the main metrics of the plan and each beam.
pub fn full(document: &Document) -> String {
    let row = |section: &Section| {
        std::iter::once(section.title.clone())
            .chain(section.highlights.iter().map(Row::with_unit))
            .collect()
    };
    match document
        .sections
        .first()
        .filter(|section| !section.highlights.is_empty())
    {
        Some(first) => {
            let header = std::iter::once("")
                .chain(first.highlights.iter().map(|row| row.code.meaning.as_str()));
            format!(
                "{}\n\n{}",
                summary(document),
                table(header, document.sections.iter().map(row))
            )
        }
        None => summary(document),
    }
}

/// Blocks without their pictures.
pub fn blocks(blocks: &[Block]) -> String {
    let block = |block: &Block| match block {
        Block::Heading(text)
        | Block::Paragraph(text)
        | Block::Notice(text)
        | Block::SmallPrint(text) => Some(printable(text)),
        Block::Bullets(items) => Some(lines(items.iter().map(|item| format!("- {item}")))),
        Block::Facts(facts) => {
            let width = facts
                .iter()
                .map(|(label, _)| label.chars().count())
                .max()
                .unwrap_or(0);
            Some(lines(
                facts
                    .iter()
                    .map(|(label, value)| format!("{label:width$}  {value}")),
            ))
        }
        Block::Banner {
            headline, detail, ..
        } => Some(lines([headline.clone(), detail.clone()])),
        Block::Table(own) => Some(table(
            &own.header,
            own.rows
                .iter()
                .map(|row| row.iter().map(|cell| cell.text.clone()).collect()),
        )),
        Block::FactColumns(columns) => Some(self::blocks(&[Block::Facts(columns.concat())])),
        Block::Plots(_) | Block::Signatures(_) | Block::NewPage => None,
    };
    blocks
        .iter()
        .filter_map(block)
        .filter(|text| !text.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}
