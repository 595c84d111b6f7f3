//! `qa` and `audit`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{ArgGroup, Args, Subcommand};

use super::output::{Format, Listing, remark, say, say_blocks, say_json, say_lines};
use super::{Author, Context, Exit, files};
use crate::app::alerts::Acknowledge;
use crate::app::lifecycle::Checked;
use crate::app::models::FetchObject;
use crate::app::routine::{DailyCheck, MonthlyCheck, RecordEvent};
use crate::app::status::{ModelStatus, Overview, QaStatus};
use crate::app::{ListAudit, control, rendering};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::{check, pages, text};
use crate::qa::clearance::Page;
use crate::system::clock;
use crate::system::settings::Settings;
use crate::words::{self, audit_row};

// What going live, the monthly check and revalidation all take.
#[derive(Args)]
pub struct CheckOptions {
    /// Only this machine; may be repeated
    #[arg(long = "machine", value_name = "NAME")]
    pub machines: Vec<String>,
    /// Your reason to accept a missed failure, or deviations in the end-to-end test. It is printed on the page
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
    /// The .html or .pdf file for the page to sign [default: an .html file beside the settings]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl CheckOptions {
    pub fn why(&self) -> String {
        self.why.clone().unwrap_or_default()
    }
}

#[derive(Subcommand)]
pub enum Qa {
    /// What is due, failed or drifting; exit 1 when something needs a person
    Status(Listing),
    /// Assess the reference plans again; the node does this by itself
    Daily,
    /// Judge the reference and new plans measured on each machine since its last check; exit 1 unless all pass
    Monthly {
        /// Only this model [default: every live one]
        #[arg(long, value_name = "ID")]
        model: Option<String>,
        #[command(flatten)]
        options: CheckOptions,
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
    /// Record an upgrade or repair; every plan that it concerns is measured until revalidation
    #[command(group(ArgGroup::new("changed").required(true).multiple(true).args(["machines", "device", "planning_system"])))]
    Event {
        /// A linac; may be repeated
        #[arg(long = "machine", value_name = "NAME")]
        machines: Vec<String>,
        /// A QA device, on every machine
        #[arg(long, value_name = "NAME")]
        device: Option<String>,
        /// A planning system, as `models show` names it, on every machine
        #[arg(long, value_name = "NAME")]
        planning_system: Option<String>,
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
            Self::Monthly {
                model,
                options,
                author,
            } => {
                let monthly = MonthlyCheck {
                    model,
                    machines: options.machines.clone(),
                    by: author.name(),
                    why: options.why(),
                };
                let outcome = context.call(monthly)?;
                write_pages(&context.settings()?, &outcome, &options);
                return checked(context, outcome);
            }
            Self::Acknowledge { ids, by, why } => {
                let alerts = context.call(Acknowledge {
                    ids,
                    by,
                    why: why.unwrap_or_default(),
                })?;
                say_lines(
                    &alerts
                        .iter()
                        .map(|alert| format!("Acknowledged {}: {}", alert.id.short(), alert.text))
                        .collect::<Vec<_>>(),
                )?;
                alerts
                    .is_empty()
                    .then(|| say("No alert is open."))
                    .transpose()?;
            }
            Self::Event {
                machines,
                device,
                planning_system,
                by,
                why,
            } => {
                say_lines(&context.call(RecordEvent {
                    machines,
                    device,
                    planning_system,
                    by,
                    why,
                })?)?;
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

/// For going live and revalidating, which are refused if no machine passes.
pub fn conclude_or_refuse(
    settings: &Settings,
    checked: Checked,
    options: &CheckOptions,
) -> Result<()> {
    write_pages(settings, &checked, options);
    if !checked.passed {
        bail!("{}", checked.said.join("\n"));
    }
    say_lines(&checked.said)
}

/// The check is recorded by now, so a page that cannot be written does not change its outcome.
fn write_pages(settings: &Settings, checked: &Checked, options: &CheckOptions) {
    for (index, (model, kind, page)) in checked.pages.iter().enumerate() {
        let name = format!(
            "{}-{}-{}.html",
            kind.to_string().replace(' ', "-"),
            model.short(),
            clock::now().format("%Y%m%d-%H%M%S")
        );
        let named = options.report.clone().filter(|_| index == 0);
        if let Err(problem) = write_page(
            settings,
            *page,
            &named.unwrap_or(settings.path.with_file_name(name)),
        ) {
            remark(format!(
                "{problem:#}. The page is stored: `psqa models show {} --check N --report FILE` writes it.",
                model.short()
            ));
        }
    }
}

pub fn write_page(settings: &Settings, page: Page, path: &Path) -> Result<()> {
    let bytes = if is_pdf(path) {
        let record =
            serde_json::from_slice(&control::call(settings, FetchObject(page.evidence))?.0)?;
        pages::pdf(&check::article(&record), &rendering::fonts(settings)?)?
    } else {
        control::call(settings, FetchObject(page.report))?.0
    };
    files::write(path, &bytes)?;
    remark(format!("The page to sign is in {}", path.display()));
    Ok(())
}

pub fn is_pdf(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"))
}

pub fn list_cleared_plans(context: &Context) -> Result<()> {
    context
        .call(QaStatus)?
        .models
        .iter()
        .filter_map(cleared_plans)
        .try_for_each(|blocks| say(format!("\n{}", text::blocks(&blocks))))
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

fn status(listing: Listing, overview: &Overview) -> Result<()> {
    match listing.format {
        Format::Json => say_json(overview),
        Format::Csv => {
            let due = overview.models.iter().flat_map(|model| {
                model
                    .due
                    .iter()
                    .map(|text| ["due".into(), model.model.record.id.short(), text.clone()])
            });
            let alerts = overview
                .alerts
                .iter()
                .map(|alert| [alert.kind.clone(), alert.id.short(), alert.text.clone()]);
            listing.print(
                &due.chain(alerts).collect::<Vec<_>>(),
                ["kind", "id", "text"],
                Clone::clone,
            )
        }
        Format::Table => {
            let mut blocks: Vec<Block> = overview.models.iter().flat_map(model_blocks).collect();
            blocks.extend(overview.models.is_empty().then(|| {
                Block::Paragraph(
                    "No model is live or in shadow, so every plan is measured as usual.".into(),
                )
            }));
            let alerts = overview.alerts.iter().map(|alert| {
                [
                    alert.id.short(),
                    to_the_minute(alert.at),
                    alert.text.clone(),
                ]
            });
            blocks.extend((!overview.alerts.is_empty()).then(|| {
                Block::table(
                    [
                        "Alert",
                        "Raised",
                        "Close with `psqa qa acknowledge ID --by NAME`",
                    ],
                    alerts,
                )
            }));
            if overview.waiting_results > 0 {
                blocks.push(Block::Paragraph(format!(
                    "{} results wait for a plan; see `psqa measurements waiting`.",
                    overview.waiting_results
                )));
            }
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
            say_blocks(&blocks)
        }
    }
}

fn model_blocks(status: &ModelStatus) -> Vec<Block> {
    let mut blocks = vec![
        Block::Paragraph(words::headline(&status.model)),
        words::machines(&status.model),
    ];
    for watch in &status.watch {
        blocks.extend([
            Block::Heading(words::watch_heading(watch)),
            words::watch(watch),
        ]);
    }
    blocks.push(Block::Bullets(status.due.clone()));
    blocks.extend(cleared_plans(status).unwrap_or_default());
    let from_earlier: Vec<_> = status
        .to_review
        .iter()
        .filter(|plan| !plan.is_suspension_open)
        .cloned()
        .collect();
    if let Some(table) = words::to_review(&from_earlier) {
        blocks.extend([
            Block::Paragraph("From earlier suspensions; measure them or sign them off:".into()),
            table,
        ]);
    }
    blocks
}

pub fn audit(context: &Context, listing: Listing) -> Result<Exit> {
    listing.print(
        &context.call(ListAudit)?,
        ["at", "by", "action", "subject", "detail"],
        audit_row,
    )?;
    Ok(Exit::Done)
}
