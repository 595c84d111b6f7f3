//! `measurements`: entering, listing and voiding measured passing rates.

mod add;
mod analysis;
mod sheets;
mod waiting;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::context::Context;
use super::days::DayOptions;
use super::exit::Exit;
use super::files;
use super::output::{Listing, remark, say, say_news};
use crate::app::results::{
    FetchResultPdf, ListMeasurements, MeasurementSummary, RestoreMeasurement, VoidMeasurement,
};
use crate::domain::voids::VoidKind;
use add::Add;

#[derive(Subcommand)]
pub enum Measurements {
    #[command(flatten)]
    Sheets(sheets::Sheets),
    #[command(flatten)]
    Waiting(waiting::Waiting),
    /// Enter one result
    Add(Add),
    /// All results, repeats and voided ones included
    List {
        /// Only this plan's
        #[arg(long, value_name = "ID")]
        plan: Option<String>,
        #[command(flatten)]
        days: DayOptions,
        #[command(flatten)]
        listing: Listing,
    },
    /// Write out the QA program's report that a result was read from
    Pdf {
        /// The result's id; it may be void, or waiting
        id: String,
        /// The file to write
        file: PathBuf,
    },
    /// Strike out a wrong entry; it stays on record
    Void {
        #[command(flatten)]
        correction: Correction,
        /// What was wrong with it
        #[arg(long, value_enum, default_value = "typo")]
        kind: VoidKind,
    },
    /// Take a voiding back
    Restore(Correction),
}

#[derive(Args)]
pub struct Correction {
    id: String,
    #[arg(long, value_name = "NAME")]
    by: String,
    #[arg(long, value_name = "TEXT")]
    why: String,
}

impl Measurements {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Sheets(sheets) => return sheets.run(context),
            Self::Waiting(waiting) => waiting.run(context)?,
            Self::Add(add) => add.run(context)?,
            Self::List {
                plan,
                days,
                listing,
            } => {
                let days = days.days()?;
                let mut measurements = context.call(ListMeasurements { plan })?;
                measurements.retain(|it| days.contains(it.record.measurement.date.date()));
                listing.print(&measurements, HEADER, row)?;
            }
            Self::Pdf { id, file } => {
                files::write(&file, &context.call(FetchResultPdf { id })?.0)?;
                remark(format!("Wrote {}", file.display()));
            }
            Self::Void { correction, kind } => {
                let Correction { id, by, why } = correction;
                let news = context.call(VoidMeasurement { id, kind, by, why })?;
                say("The measurement is void.")?;
                say_news(&news)?;
            }
            Self::Restore(Correction { id, by, why }) => {
                let news = context.call(RestoreMeasurement { id, by, why })?;
                say("The measurement counts again.")?;
                say_news(&news)?;
            }
        }
        Ok(Exit::Done)
    }
}

const HEADER: [&str; 13] = [
    "id",
    "psqa_id",
    "patient_id",
    "plan_label",
    "beam_number",
    "date",
    "device",
    "criterion",
    "normalisation",
    "dose_threshold",
    "gpr",
    "status",
    "pdf",
];

fn row(summary: &MeasurementSummary) -> [String; HEADER.len()] {
    let measurement = &summary.record.measurement;
    let beam = match Option::<i32>::from(measurement.subject) {
        Some(number) => format!("#{number}"),
        None => String::new(),
    };
    let status = if summary.record.voided.is_some() {
        "void"
    } else if summary.first_attempt {
        "first attempt"
    } else {
        "repeat"
    };
    [
        summary.record.id.short(),
        measurement.plan.short(),
        summary.patient_id.clone(),
        summary.plan_label.clone(),
        beam,
        measurement.date_text(),
        measurement.device.to_string(),
        measurement.criterion.tolerance.to_string(),
        measurement.criterion.normalisation.to_string(),
        measurement.criterion.dose_threshold.to_string(),
        measurement.gpr.to_string(),
        status.into(),
        summary.record.pdf.map_or("", |_| "yes").into(),
    ]
}
