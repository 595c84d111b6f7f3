//! `measurements waiting`, `assign` and `discard`.

use anyhow::Result;
use chrono::{NaiveDateTime, NaiveTime};
use clap::{Args, Subcommand};
use serde::Serialize;

use crate::app::waiting::{AssignWaiting, DiscardWaiting, ListWaiting};
use crate::cli::output::{Listing, say_lines};
use crate::cli::{Author, Context};
use crate::domain::digest::Digest;
use crate::domain::gamma::Tolerance;
use crate::domain::time::Moment;
use crate::formats::sheets::{self, Row};
use crate::store::WaitingResult;

#[derive(Subcommand)]
pub enum Waiting {
    /// Results that have no plan yet, or a problem
    #[command(name = "waiting")]
    List(Listing),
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
    device: Option<String>,
    /// In place of the row's criterion, such as 3%/2mm
    #[arg(long)]
    criterion: Option<Tolerance>,
    /// In place of the row's passing rate
    #[arg(long, value_parser = |text: &str| sheets::rate(text, false))]
    gpr: Option<f64>,
    #[command(flatten)]
    author: Author,
}

/// The row's own fields, with why it waits as its `problem`.
#[derive(Serialize)]
struct Listed {
    id: Digest,
    file: String,
    entered_at: Moment,
    entered_by: String,
    problem: String,
    #[serde(flatten)]
    fields: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    row: Row,
}

impl Waiting {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::List(listing) => list(listing, context.call(ListWaiting)?),
            Self::Assign(Assign {
                id,
                plan,
                beam,
                date,
                device,
                criterion,
                gpr,
                author,
            }) => {
                let assign = AssignWaiting {
                    id,
                    plan,
                    beam,
                    date,
                    device,
                    tolerance: criterion,
                    gpr,
                    by: author.name(),
                };
                say_lines(&context.call(assign)?)
            }
            Self::Discard { ids, why, author } => say_lines(&context.call(DiscardWaiting {
                ids,
                by: author.name(),
                why: why.unwrap_or_default(),
            })?),
        }
    }
}

fn list(listing: Listing, waiting: Vec<WaitingResult>) -> Result<()> {
    let mut items = Vec::new();
    for WaitingResult {
        id,
        row,
        problem,
        entered,
        entered_by,
        source,
        ..
    } in waiting
    {
        let mut fields: serde_json::Map<_, _> =
            serde_json::from_value(serde_json::to_value(&row)?)?;
        fields.shift_remove("problem");
        items.push(Listed {
            id,
            file: source,
            entered_at: entered.at,
            entered_by,
            problem,
            fields,
            row,
        });
    }
    let header = [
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
    listing.print(
        &items,
        header,
        |Listed {
             id,
             file,
             problem,
             row,
             ..
         }| {
            let date = |date: NaiveDateTime| {
                if date.time() == NaiveTime::MIN {
                    date.date().to_string()
                } else {
                    date.to_string()
                }
            };
            [
                id.short(),
                row.patient_id.clone(),
                row.plan_label.clone(),
                row.beam.clone(),
                row.date.map(date).unwrap_or_default(),
                row.device.clone(),
                row.tolerance
                    .map(|tolerance| tolerance.to_string())
                    .unwrap_or_default(),
                row.gpr.map(|gpr| gpr.to_string()).unwrap_or_default(),
                file.clone(),
                if row.line == 0 {
                    String::new()
                } else {
                    row.line.to_string()
                },
                problem.clone(),
            ]
        },
    )
}
