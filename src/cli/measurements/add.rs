//! `measurements add`: one result, typed in.

use anyhow::{Result, bail};
use chrono::{NaiveDateTime, Timelike};
use clap::{ArgGroup, Args};

use super::analysis::Analysis;
use crate::app::results::{AddMeasurements, Entered, Source};
use crate::cli::context::{Author, Context};
use crate::cli::output::{say, say_news};
use crate::domain::gamma::Tolerance;
use crate::domain::names::DeviceName;
use crate::formats::sheets::{Entry, parse_date, rate};
use crate::system::clock;
use crate::words;

#[derive(Args)]
#[command(group(
    ArgGroup::new("which")
        .required(true)
        .multiple(true)
        .args(["id", "patient_id", "sop_instance_uid"])
))]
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
    device: DeviceName,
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

impl Add {
    pub fn run(self, context: &Context) -> Result<()> {
        let entry = Entry {
            psqa_id: self.id.unwrap_or_default(),
            sop_instance_uid: self.sop_instance_uid.unwrap_or_default(),
            patient_id: self.patient_id.unwrap_or_default(),
            plan_label: self.plan_label.unwrap_or_default(),
            beam: self.beam.unwrap_or_default(),
            date: self.date.unwrap_or(now_to_the_second()),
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
                Entered::Void(void) => {
                    let advice = words::struck_out(&void);
                    bail!("this very measurement is stored, and does not count: {advice}")
                }
                Entered::Problem(problem) => bail!("the measurement is not stored: {problem}"),
            }
        }
        say_news(&added.news)
    }
}

fn now_to_the_second() -> NaiveDateTime {
    let now = clock::now().naive_local();
    now.with_nanosecond(0).unwrap_or(now)
}
