//! `qa` and `audit`.

use anyhow::Result;
use clap::Subcommand;

use super::{
    Author, Context, Exit,
    output::{Format, Listing, say, say_blocks, say_json, say_lines},
};
use crate::{
    describe::{self, audit_row},
    ops::{
        ListAudit,
        alerts::Acknowledge,
        routine::{Checked, DailyCheck, MonthlyCheck, RecordEvent},
        status::{ModelStatus, Overview, QaStatus},
    },
    report::{article::Block, text},
    time::to_the_minute,
};

#[derive(Subcommand)]
pub enum Qa {
    /// What is due, failed or drifting; exit 1 when something needs a person
    Status(Listing),
    /// Assess the reference plans again; the node does this by itself
    Daily,
    /// Judge the reference and new plans measured since the last monthly check
    Monthly {
        /// Only this model [default: every live one]
        #[arg(long, value_name = "ID")]
        model: Option<String>,
        #[command(flatten)]
        author: Author,
    },
    /// Close alerts, by name
    Acknowledge {
        /// The alerts' ids [default: all that are open]
        ids: Vec<String>,
        #[arg(long, value_name = "NAME")]
        by: String,
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
    },
    /// Record an upgrade or repair of linac, QA device or planning system; it suspends the machine's models
    Event {
        #[arg(long, value_name = "NAME")]
        machine: String,
        #[arg(long, value_name = "NAME")]
        by: String,
        #[arg(long, value_name = "TEXT")]
        why: String,
    },
}

impl Qa {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Status(listing) => {
                let overview = context.call(QaStatus)?;
                status(listing, &overview)?;
                return Ok(Exit::failed_if(overview.needs_a_person));
            }
            Self::Daily => return checked(context, context.call(DailyCheck)?),
            Self::Monthly { model, author } => {
                return checked(context, context.call(MonthlyCheck { model, by: author.name() })?);
            }
            Self::Acknowledge { ids, by, why } => {
                let alerts = context.call(Acknowledge { ids, by, why: why.unwrap_or_default() })?;
                say_lines(
                    &alerts
                        .iter()
                        .map(|alert| format!("Acknowledged {}: {}", alert.id.short(), alert.text))
                        .collect::<Vec<_>>(),
                )?;
                alerts.is_empty().then(|| say("No alert is open.")).transpose()?;
            }
            Self::Event { machine, by, why } => {
                say_lines(&context.call(RecordEvent { machine, by, why })?)?;
                list_cleared_plans(context)?;
            }
        }
        Ok(Exit::Done)
    }
}

fn checked(context: &Context, checked: Checked) -> Result<Exit> {
    say_lines(&checked.said)?;
    if checked.said.is_empty() {
        say("No model is live, so there is nothing to check.")?;
    } else if !checked.passed {
        list_cleared_plans(context)?;
    }
    Ok(Exit::failed_if(!checked.passed))
}

pub fn list_cleared_plans(context: &Context) -> Result<()> {
    context
        .call(QaStatus)?
        .models
        .iter()
        .filter_map(cleared_plans)
        .try_for_each(|blocks| say(format!("\n{}", text::blocks(&blocks))))
}

fn cleared_plans(model: &ModelStatus) -> Option<Vec<Block>> {
    let since = model.record.state.suspension.as_ref()?.last_good_check?;
    let plans = &model.cleared_since_last_good_check;
    let title = format!(
        "Model {} cleared {} plans since its last good check, on {}.",
        model.record.id.short(),
        plans.len(),
        to_the_minute(since)
    );
    Some([Block::Paragraph(title)].into_iter().chain(describe::to_review(plans)).collect())
}

fn status(listing: Listing, overview: &Overview) -> Result<()> {
    match listing.format {
        Format::Json => say_json(overview),
        Format::Csv => {
            let due = overview
                .models
                .iter()
                .flat_map(|model| model.due.iter().map(|text| ["due".into(), model.record.id.short(), text.clone()]));
            let alerts = overview.alerts.iter().map(|alert| [alert.kind.clone(), alert.id.short(), alert.text.clone()]);
            listing.print(&due.chain(alerts).collect::<Vec<_>>(), ["kind", "id", "text"], Clone::clone)
        }
        Format::Table => {
            let mut blocks: Vec<Block> = overview.models.iter().flat_map(model_blocks).collect();
            blocks.extend(overview.models.is_empty().then(|| {
                Block::Paragraph("No model is live or in shadow, so every plan is measured as usual.".into())
            }));
            let alerts =
                overview.alerts.iter().map(|alert| [alert.id.short(), to_the_minute(alert.at), alert.text.clone()]);
            blocks.extend(
                (!overview.alerts.is_empty()).then(|| {
                    Block::table(["Alert", "Raised", "Close with `psqa qa acknowledge ID --by NAME`"], alerts)
                }),
            );
            let ending = if overview.needs_a_person { "Something needs a person." } else { "Nothing needs a person." };
            blocks.push(Block::Paragraph(format!(
                "{} plans are queued and {} deliveries pending. {ending}",
                overview.queued_plans, overview.pending_deliveries
            )));
            say_blocks(&blocks)
        }
    }
}

fn model_blocks(model: &ModelStatus) -> Vec<Block> {
    [
        vec![Block::Facts(describe::standing(model)), Block::Bullets(model.due.clone())],
        cleared_plans(model).unwrap_or_default(),
    ]
    .concat()
}

pub fn audit(context: &Context, listing: Listing) -> Result<Exit> {
    listing.print(&context.call(ListAudit)?, ["at", "by", "action", "subject", "detail"], audit_row)?;
    Ok(Exit::Done)
}
