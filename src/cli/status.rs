//! `qa status`, and the list of plans that a suspension puts in doubt.

use anyhow::Result;

use super::context::Context;
use super::exit::Exit;
use super::output::{self, Format, Listing, say, say_blocks, say_json};
use crate::app::models::{ModelStatus, Overview, QaStatus};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::text;
use crate::store::format::Alert;
use crate::words;

pub fn run(context: &Context, listing: Listing) -> Result<Exit> {
    let overview = context.call(QaStatus)?;
    match listing.format {
        Format::Json => say_json(&words::json::overview(&overview)?)?,
        Format::Csv => output::write(&due_and_alerts_csv(&overview)?)?,
        Format::Table => say_blocks(&overview_blocks(&overview))?,
    }
    Ok(Exit::failed_if(overview.needs_a_person))
}

/// Lists the plans that each suspended model has cleared since its last good check.
pub fn list_cleared_plans(context: &Context) -> Result<()> {
    for status in &context.call(QaStatus)?.models {
        if let Some(blocks) = cleared_plans(status) {
            say(format!("\n{}", text::blocks(&blocks)))?;
        }
    }
    Ok(())
}

fn cleared_plans(status: &ModelStatus) -> Option<Vec<Block>> {
    let plans = &status.cleared_since_last_good_check;
    let table = words::to_review(plans)?;
    let title = format!(
        "Model {} cleared {} plans since its last good check.",
        status.model.record.id.short(),
        plans.len()
    );
    Some(vec![Block::Paragraph(title), table])
}

fn due_and_alerts_csv(overview: &Overview) -> Result<Vec<u8>> {
    let mut rows = Vec::new();
    for status in &overview.models {
        for due in words::due(status) {
            rows.push(vec!["due".into(), status.model.record.id.short(), due]);
        }
    }
    for alert in &overview.alerts {
        rows.push(vec![
            alert.kind.clone(),
            alert.id.short(),
            alert.text.clone(),
        ]);
    }
    output::csv_with_header(&["kind", "id", "text"], rows)
}

fn overview_blocks(overview: &Overview) -> Vec<Block> {
    let mut blocks: Vec<Block> = overview.models.iter().flat_map(model_blocks).collect();
    if overview.models.is_empty() {
        let no_model = "No model is live or in shadow, so every plan is measured as usual.";
        blocks.push(Block::Paragraph(no_model.into()));
    }
    if !overview.alerts.is_empty() {
        blocks.push(alerts_table(&overview.alerts));
    }
    if overview.waiting_results > 0 {
        blocks.push(Block::Paragraph(format!(
            "{} results wait for a plan; see `psqa measurements waiting`.",
            overview.waiting_results
        )));
    }
    let troubles = words::inboxes::troubles(&overview.inboxes);
    blocks.extend(troubles.into_iter().map(Block::Paragraph));
    blocks.extend(words::waiting_failures(overview).map(Block::Paragraph));

    let ending = if overview.needs_a_person {
        "Something needs a person."
    } else {
        "Nothing needs a person."
    };
    blocks.push(Block::Paragraph(format!(
        "{} plans are queued and {} deliveries pending. {ending}",
        overview.queued_plans, overview.pending_deliveries
    )));
    blocks
}

fn alerts_table(alerts: &[Alert]) -> Block {
    let header = [
        "Alert",
        "Raised",
        "Close with `psqa qa acknowledge ID --by NAME`",
    ];
    let row = |alert: &Alert| {
        [
            alert.id.short(),
            to_the_minute(alert.at),
            alert.text.clone(),
        ]
    };
    Block::table(header, alerts.iter().map(row))
}

fn model_blocks(status: &ModelStatus) -> Vec<Block> {
    let mut blocks = vec![
        Block::Paragraph(words::headline(&status.model)),
        words::machines(&status.model),
    ];
    for machine in &status.machine_statuses {
        blocks.push(Block::Heading(words::machine_heading(machine)));
        blocks.push(words::machine_progress(machine));
    }
    blocks.push(Block::Bullets(words::due(status)));
    blocks.extend(cleared_plans(status).unwrap_or_default());

    let mut from_earlier = status.to_review.clone();
    from_earlier.retain(|plan| !plan.is_suspension_open);
    if let Some(table) = words::to_review(&from_earlier) {
        let title = "From earlier suspensions; measure them or sign them off:";
        blocks.push(Block::Paragraph(title.into()));
        blocks.push(table);
    }
    blocks
}
