//! `measurements`.

mod sheets;
mod waiting;

use anyhow::{Result, bail};
use chrono::{NaiveDateTime, Timelike};
use clap::{ArgGroup, Args, Subcommand};

use super::output::{Listing, say, say_lines};
use super::{Author, Context, Exit};
use crate::app::measurements::*;
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::domain::voids::VoidKind;
use crate::formats::sheets::{Entry, parse_date, rate};
use crate::system::clock;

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
        listing: Listing,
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

#[derive(Args)]
struct Analysis {
    /// global or local [default: the criterion's in the settings]
    #[arg(long)]
    normalisation: Option<Normalisation>,
    /// In percent [default: the criterion's in the settings]
    #[arg(long, value_name = "PERCENT")]
    dose_threshold: Option<f64>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true).args(["id", "patient_id", "sop_instance_uid"])))]
pub struct Add {
    /// The plan's id
    id: Option<String>,
    #[arg(long, requires = "plan_label")]
    patient_id: Option<String>,
    #[arg(long)]
    plan_label: Option<String>,
    #[arg(long)]
    sop_instance_uid: Option<String>,
    /// The beam's name or number [default: the whole plan]
    #[arg(long)]
    beam: Option<String>,
    #[arg(long, value_name = "NAME")]
    device: String,
    /// Such as 3%/2mm
    #[arg(long)]
    criterion: Tolerance,
    /// The passing rate in percent
    #[arg(long, value_parser = |text: &str| rate(text, false))]
    gpr: f64,
    /// Such as 2024-12-31 [default: now]
    #[arg(long, value_parser = |text: &str| parse_date(text, None))]
    date: Option<NaiveDateTime>,
    #[command(flatten)]
    analysis: Analysis,
    #[command(flatten)]
    author: Author,
}

impl Measurements {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Sheets(sheets) => return sheets.run(context),
            Self::Waiting(waiting) => waiting.run(context)?,
            Self::Add(add) => add.run(context)?,
            Self::List { plan, listing } => {
                list(listing, &context.call(ListMeasurements { plan })?)?
            }
            Self::Restore(Correction { id, by, why }) => say_lines(
                &[
                    vec!["The measurement counts again.".into()],
                    context.call(RestoreMeasurement { id, by, why })?,
                ]
                .concat(),
            )?,
            Self::Void {
                correction: Correction { id, by, why },
                kind,
            } => say_lines(
                &[
                    vec!["The measurement is void.".into()],
                    context.call(VoidMeasurement { id, kind, by, why })?,
                ]
                .concat(),
            )?,
        }
        Ok(Exit::Done)
    }
}

fn list(listing: Listing, measurements: &[MeasurementSummary]) -> Result<()> {
    let header = [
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
    ];
    listing.print(measurements, header, |summary| {
        let own = &summary.record.measurement;
        let counting = if summary.first_attempt {
            "first attempt"
        } else {
            "repeat"
        };
        [
            summary.record.id.short(),
            own.plan.short(),
            summary.patient_id.clone(),
            summary.plan_label.clone(),
            Option::<i32>::from(own.subject)
                .map(|number| format!("#{number}"))
                .unwrap_or_default(),
            own.date_text(),
            own.device.clone(),
            own.criterion.tolerance.to_string(),
            own.criterion.normalisation.to_string(),
            own.criterion.dose_threshold.to_string(),
            own.gpr.to_string(),
            if summary.record.voided.is_some() {
                "void"
            } else {
                counting
            }
            .into(),
        ]
    })
}

impl Add {
    fn run(self, context: &Context) -> Result<()> {
        let now = clock::now().naive_local();
        let entry = Entry {
            psqa_id: self.id.unwrap_or_default(),
            sop_instance_uid: self.sop_instance_uid.unwrap_or_default(),
            patient_id: self.patient_id.unwrap_or_default(),
            plan_label: self.plan_label.unwrap_or_default(),
            beam: self.beam.unwrap_or_default(),
            date: self.date.or(now.with_nanosecond(0)).unwrap_or(now),
            device: self.device,
            tolerance: self.criterion,
            normalisation: self.analysis.normalisation,
            dose_threshold: self.analysis.dose_threshold,
            gpr: self.gpr,
        };
        let added = context.call(AddMeasurements {
            entries: vec![entry],
            dry_run: false,
            by: self.author.name(),
            source: Source::Typed,
        })?;
        for outcome in added.outcomes {
            match outcome {
                Entered::New(record) => say(format!(
                    "Measurement {} of plan {} is stored.",
                    record.id.short(),
                    record.measurement.plan.short()
                ))?,
                Entered::AlreadyStored => say("This very measurement is stored already.")?,
                Entered::Void(advice) => {
                    bail!("this very measurement is stored, and does not count: {advice}")
                }
                Entered::Problem(problem) => bail!("the measurement is not stored: {problem}"),
            }
        }
        say_lines(&added.consequences)
    }
}
