//! `measurements waiting`, `assign` and `discard`.

use anyhow::Result;
use chrono::NaiveDateTime;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Map, Value};

use super::analysis::Analysis;
use crate::app::results::{AssignWaiting, DiscardWaiting, ListWaiting};
use crate::cli::context::{Author, Context};
use crate::cli::days::DayOptions;
use crate::cli::output::{Listing, date_cell, or_empty, say_news};
use crate::domain::digest::Digest;
use crate::domain::gamma::Tolerance;
use crate::domain::names::DeviceName;
use crate::domain::time::{Days, Moment};
use crate::formats::sheets::{self, Row};
use crate::store::format::WaitingResult;

#[derive(Subcommand)]
pub enum Waiting {
    /// Results that have no plan yet, or a problem
    #[command(name = "waiting")]
    List {
        #[command(flatten)]
        days: DayOptions,
        #[command(flatten)]
        listing: Listing,
    },
    /// Store a waiting result as a result of this plan
    Assign(Assign),
    /// Drop waiting results; importing their sheet again does not bring them back
    Discard {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
        #[command(flatten)]
        author: Author,
    },
}

#[derive(Args)]
pub struct Assign {
    /// The waiting result's id
    id: String,
    /// The plan's id
    plan: String,
    /// In place of the row's beam; "" is the whole plan
    #[arg(long)]
    beam: Option<String>,
    /// In place of the row's date, such as 2024-12-31
    #[arg(long, value_parser = |text: &str| sheets::parse_date(text, None))]
    date: Option<NaiveDateTime>,
    /// In place of the row's QA device
    #[arg(long, value_name = "NAME")]
    device: Option<DeviceName>,
    /// In place of the row's criterion, such as 3%/2mm
    #[arg(long)]
    criterion: Option<Tolerance>,
    #[command(flatten)]
    analysis: Analysis,
    /// In place of the row's passing rate
    #[arg(long, value_parser = |text: &str| sheets::rate(text, false))]
    gpr: Option<f64>,
    #[command(flatten)]
    author: Author,
}

impl Waiting {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::List { days, listing } => list(context, days.days()?, listing),
            Self::Assign(assign) => assign.run(context),
            Self::Discard { ids, why, author } => {
                let news = context.call(DiscardWaiting {
                    ids,
                    by: author.name(),
                    why: why.unwrap_or_default(),
                })?;
                say_news(&news)
            }
        }
    }
}

impl Assign {
    fn run(self, context: &Context) -> Result<()> {
        let news = context.call(AssignWaiting {
            id: self.id,
            plan: self.plan,
            beam: self.beam,
            date: self.date,
            device: self.device,
            tolerance: self.criterion,
            normalisation: self.analysis.normalisation,
            dose_threshold: self.analysis.dose_threshold,
            gpr: self.gpr,
            by: self.author.name(),
        })?;
        say_news(&news)
    }
}

fn list(context: &Context, days: Days, listing: Listing) -> Result<()> {
    let mut items = Vec::new();
    for waiting in context.call(ListWaiting)? {
        if days.contains(waiting.day()) {
            items.push(Listed::of(waiting)?);
        }
    }
    listing.print(&items, HEADER, Listed::cells)
}

const HEADER: [&str; 11] = [
    "id",
    "patient_id",
    "plan_label",
    "beam",
    "date",
    "device",
    "criterion",
    "gpr",
    "file",
    "line",
    "problem",
];

/// A waiting result, as JSON shows it.
#[derive(Serialize)]
struct Listed {
    id: Digest,
    file: String,
    entered_at: Moment,
    entered_by: String,
    /// Why it waits.
    problem: String,
    /// The row's fields, apart from its `problem`, which would clash with the one above.
    #[serde(flatten)]
    fields: Map<String, Value>,
    #[serde(skip)]
    row: Row,
}

impl Listed {
    fn of(waiting: WaitingResult) -> Result<Self> {
        let mut fields: Map<_, _> = serde_json::from_value(serde_json::to_value(&waiting.row)?)?;
        fields.shift_remove("problem");
        Ok(Self {
            id: waiting.id,
            file: waiting.source,
            entered_at: waiting.entered.at,
            entered_by: waiting.entered_by,
            problem: waiting.problem,
            fields,
            row: waiting.row,
        })
    }

    fn cells(&self) -> [String; HEADER.len()] {
        let row = &self.row;
        let line = match row.line {
            0 => String::new(),
            line => line.to_string(),
        };
        [
            self.id.short(),
            row.patient_id.clone(),
            row.plan_label.clone(),
            row.beam.clone(),
            date_cell(row.date),
            row.device.to_string(),
            or_empty(row.tolerance),
            or_empty(row.gpr),
            self.file.clone(),
            line,
            self.problem.clone(),
        ]
    }
}
