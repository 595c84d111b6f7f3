//! `plans sign-off` and `plans dose-check`.

use anyhow::Result;
use clap::Args;

use crate::app::qa_records::{RecordDetails, RecordDoseCheck, ReviewPlan, ShowRecord};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::{say_lines, say_news};
use crate::qa::record::{DoseOutcome, parse_dose_difference};
use crate::words::qa_records::{after_dose_check, after_sign_off};

#[derive(Args)]
pub struct DoseCheck {
    id: String,
    /// A failure also orders a measurement, and supersedes a low-risk report
    #[arg(long, value_enum, ignore_case = true)]
    result: DoseOutcome,
    /// The program that calculated the dose
    #[arg(long, value_name = "NAME")]
    program: Option<String>,
    /// How far its dose lies above the planned one
    #[arg(
        long,
        value_name = "PERCENT",
        value_parser = parse_dose_difference,
        allow_hyphen_values = true
    )]
    difference: Option<f64>,
    #[arg(long, value_name = "NAME")]
    by: String,
    /// A note, for the QA record
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
}

impl DoseCheck {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let news = context.call(RecordDoseCheck {
            id: self.id.clone(),
            outcome: self.result,
            program: self.program.unwrap_or_default(),
            difference_percent: self.difference,
            by: self.by,
            why: self.why.unwrap_or_default(),
            seen: None,
        })?;
        say_lines(&after_dose_check(&record_of(context, self.id)?))?;
        say_news(&news)?;
        Ok(Exit::Done)
    }
}

pub fn sign_off(context: &Context, request: ReviewPlan) -> Result<()> {
    let id = request.id.clone();
    say_news(&context.call(request)?)?;
    say_lines(&after_sign_off(&record_of(context, id)?))
}

fn record_of(context: &Context, id: String) -> Result<RecordDetails> {
    context.call(ShowRecord { id, number: None })
}
