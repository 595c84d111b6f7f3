//! `qa`.

use std::path::PathBuf;

use anyhow::Result;
use chrono::NaiveDate;
use clap::{ArgGroup, Subcommand};

use super::checks::{CheckOptions, write_pages};
use super::context::{Author, Context};
use super::exit::Exit;
use super::output::{Listing, say, say_news, say_printable};
use super::pages::write_period_report;
use super::status::{self, list_cleared_plans};
use crate::app::alerts::Acknowledge;
use crate::app::models::{Checked, DailyCheck, MonthlyCheck, RecordEvent};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::time::parse_day;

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
    /// Write a period's report, for a QA committee or an auditor
    Report {
        /// It ends in .pdf or .html
        file: PathBuf,
        /// The first day, as in 2026-01-01
        #[arg(long, value_name = "DATE", value_parser = parse_day)]
        from: NaiveDate,
        /// The last day, which is included
        #[arg(long, value_name = "DATE", value_parser = parse_day)]
        to: NaiveDate,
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
    #[command(group(
        ArgGroup::new("changed")
            .required(true)
            .multiple(true)
            .args(["machines", "device", "planning_system"])
    ))]
    Event {
        /// A linac; may be repeated
        #[arg(long = "machine", value_name = "NAME")]
        machines: Vec<MachineName>,
        /// A QA device, on every machine
        #[arg(long, value_name = "NAME")]
        device: Option<DeviceName>,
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
            Self::Status(listing) => status::run(context, listing),
            Self::Daily => conclude(context, &context.call(DailyCheck)?),
            Self::Monthly {
                model,
                options,
                author,
            } => {
                let checked = context.call(MonthlyCheck {
                    model,
                    machines: options.machines.clone(),
                    by: author.name(),
                    why: options.why(),
                })?;
                write_pages(&context.settings()?, &checked, &options);
                conclude(context, &checked)
            }
            Self::Report { file, from, to } => write_period_report(context, &file, from, to),
            Self::Acknowledge { ids, by, why } => {
                let why = why.unwrap_or_default();
                acknowledge(context, Acknowledge { ids, by, why })
            }
            Self::Event {
                machines,
                device,
                planning_system,
                by,
                why,
            } => {
                let event = RecordEvent {
                    machines,
                    device,
                    planning_system,
                    by,
                    why,
                };
                say_news(&context.call(event)?)?;
                list_cleared_plans(context)?;
                Ok(Exit::Done)
            }
        }
    }
}

/// Tells the outcome of a daily or monthly check.
fn conclude(context: &Context, checked: &Checked) -> Result<Exit> {
    say_news(&checked.news)?;
    if checked.news.is_empty() {
        say("No model is live, so there is nothing to check.")?;
    } else if !checked.passed {
        list_cleared_plans(context)?;
    }
    Ok(Exit::failed_if(!checked.passed))
}

fn acknowledge(context: &Context, request: Acknowledge) -> Result<Exit> {
    let alerts = context.call(request)?;
    for alert in &alerts {
        say_printable(&format!(
            "Acknowledged {}: {}",
            alert.id.short(),
            alert.text
        ))?;
    }
    if alerts.is_empty() {
        say("No alert is open.")?;
    }
    Ok(Exit::Done)
}
