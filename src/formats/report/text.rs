//! A plan's report, an article's blocks and plain tables, as text for a terminal.

use std::iter;

use unicode_width::UnicodeWidthStr;

use super::article::Block;
use super::document::Document;
use super::fields::InTerminal;
use super::predictions::RATE_COLUMNS;

/// Replaces control characters, so that text from a plan or a file cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect()
}

/// Aligned columns, without borders.
pub fn table<H: AsRef<str>>(
    header: impl IntoIterator<Item = H>,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    const GAP: usize = 2;
    let header = Vec::from_iter(header.into_iter().map(|title| title.as_ref().to_string()));

    // A line is kept as one text, since a listing may have millions of cells. No printable cell has
    // a tab.
    let mut lines = Vec::new();
    let mut widths = Vec::new();
    for row in iter::once(header).chain(rows) {
        let cells = Vec::from_iter(row.iter().map(|cell| printable(cell)));
        widths.resize(widths.len().max(cells.len()), 1);
        for (width, cell) in widths.iter_mut().zip(&cells) {
            *width = cell.width().max(*width);
        }
        lines.push(cells.join("\t"));
    }

    let mut table = String::new();
    for line in lines {
        let mut aligned = String::new();
        for (cell, width) in line.split('\t').zip(&widths) {
            aligned.push_str(cell);
            aligned.extend(iter::repeat_n(' ', width + GAP - cell.width()));
        }
        table.push_str(aligned.trim_end());
        table.push('\n');
    }
    table.pop();
    table
}

fn paragraph(lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<String> = lines.into_iter().map(|line| printable(&line)).collect();
    lines.join("\n")
}

fn bullet(text: &str) -> String {
    format!("  - {text}")
}

/// The verdict, the predictions and their reasons.
pub fn summary(document: &Document) -> String {
    let mut paragraphs = vec![verdict(document)];

    if !document.models.is_empty() {
        paragraphs.push(prediction_table(document));
        let remarks = document.fields.in_terminal(InTerminal::UnderPredictions);
        paragraphs.push(paragraph(remarks.flat_map(|field| &field.values).cloned()));
    }

    for field in document.fields.in_terminal(InTerminal::ClosingList) {
        if !field.values.is_empty() {
            let mut lines = vec![format!("{}:", field.label)];
            lines.extend(field.values.iter().map(|value| bullet(value)));
            paragraphs.push(paragraph(lines));
        }
    }
    paragraphs.join("\n\n")
}

/// The title line, the verdict and the fields under it.
fn verdict(document: &Document) -> String {
    let mut lines = vec![title(document), document.headline.clone()];
    for field in document.fields.iter() {
        for value in &field.values {
            match field.terminal {
                InTerminal::Lines => lines.push(value.clone()),
                InTerminal::LabelledLines => lines.push(format!("{}: {value}", field.label)),
                InTerminal::Bullets => lines.push(bullet(value)),
                InTerminal::UnderPredictions | InTerminal::ClosingList | InTerminal::Omitted => {}
            }
        }
    }
    paragraph(lines)
}

fn title(document: &Document) -> String {
    let identity = &document.identity;
    let on_machine = if document.machine.is_empty() {
        String::new()
    } else {
        format!(" on {}", document.machine_in_words)
    };
    format!(
        "Plan {:?}{on_machine}, patient {} {} [{}]",
        identity.plan_label,
        identity.patient_id,
        identity.patient_name,
        document.plan.short()
    )
}

fn prediction_table(document: &Document) -> String {
    let mut header = vec!["", "Criterion", "Predicted"];
    header.extend(RATE_COLUMNS.iter().map(|column| column.terminal_heading));

    let mut rows = Vec::new();
    for section in &document.sections {
        for row in &section.predictions {
            let mut cells = vec![
                section.title.clone(),
                row.criterion.clone(),
                row.predicted.with_unit(),
            ];
            cells.extend(row.rate_cells());
            rows.push(cells);
        }
    }
    table(header, rows)
}

/// The summary, and the main metrics of the plan and each beam.
pub fn full(document: &Document) -> String {
    match highlight_table(document) {
        Some(highlights) => format!("{}\n\n{highlights}", summary(document)),
        None => summary(document),
    }
}

/// None if the plan has no metrics.
fn highlight_table(document: &Document) -> Option<String> {
    let plan = document.sections.first()?;
    if plan.highlights.is_empty() {
        return None;
    }
    let mut header = vec![""];
    header.extend(plan.highlights.iter().map(|row| row.code.meaning.as_str()));

    let mut rows = Vec::new();
    for section in &document.sections {
        let mut cells = vec![section.title.clone()];
        for heading in &plan.highlights {
            cells.push(section.highlight_under(heading));
        }
        rows.push(cells);
    }
    Some(table(header, rows))
}

/// Blocks without their pictures.
pub fn blocks(blocks: &[Block]) -> String {
    let paragraphs: Vec<String> = blocks
        .iter()
        .map(block)
        .filter(|text| !text.is_empty())
        .collect();
    paragraphs.join("\n\n")
}

/// Empty if a terminal cannot show the block.
fn block(block: &Block) -> String {
    match block {
        Block::Heading(text)
        | Block::Paragraph(text)
        | Block::Notice(text)
        | Block::SmallPrint(text) => printable(text),
        Block::Bullets(items) => paragraph(items.iter().map(|item| format!("- {item}"))),
        Block::Facts(facts) => aligned_facts(facts),
        Block::FactColumns(columns) => aligned_facts(&columns.concat()),
        Block::Banner {
            headline, detail, ..
        } => paragraph([headline.clone(), detail.clone()]),
        Block::Table(content) => {
            let rows = content
                .rows
                .iter()
                .map(|row| row.iter().map(|cell| cell.text.clone()).collect());
            table(&content.header, rows)
        }
        Block::Plots(_)
        | Block::Pictures(_)
        | Block::Signatures(_)
        | Block::NewPage
        | Block::EndOfFirstPage => String::new(),
    }
}

fn aligned_facts(facts: &[(String, String)]) -> String {
    let label_widths = facts.iter().map(|(label, _)| label.chars().count());
    let width = label_widths.max().unwrap_or(0);
    let lines = facts
        .iter()
        .map(|(label, value)| format!("{label:width$}  {value}"));
    paragraph(lines)
}

#[cfg(test)]
mod tests {
    use super::table;

    /// Each of the Japanese letters takes two places.
    #[test]
    fn columns_line_up_whatever_their_cells_hold() {
        let rows = [["山田", "", "1"], ["a\tb\nc", "", ""]];
        let rows = rows.map(|row| Vec::from(row.map(String::from)));
        let expected = "id        n\n山田      1\na b c";
        assert_eq!(table(["id", "", "n"], rows), expected);
    }
}
