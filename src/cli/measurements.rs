//! `measurements`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use chrono::{NaiveDateTime, Timelike};
use clap::{ArgGroup, Args, Subcommand};

use super::{
    Author, Context, Exit,
    files::{self, TableForm},
    output::{Listing, remark, say, say_lines},
};
use crate::{
    clock, control,
    describe::ImportSummary,
    digest::Digest,
    gamma::{Normalisation, Tolerance},
    import::{self, DateOrder, Entry, Field, MAX_TABLE_BYTES, Options, Sheet},
    ops::measurements::*,
};

const PROBLEMS_SHOWN: usize = 20;

#[derive(Subcommand)]
pub enum Measurements {
    /// Import a CSV or XLSX table; rows that match no plan or several are listed, never guessed
    Import(Import),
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
    Void(Correction),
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
pub struct Import {
    file: PathBuf,
    /// Show what would happen, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Name a column, as in gpr="Pass rate"; repeat for others
    #[arg(long = "column", value_name = "FIELD=HEADER", value_parser = import::column_mapping)]
    columns: Vec<(Field, String)>,
    /// The QA device, where the file does not say
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Such as 3%/2mm, where the file does not say
    #[arg(long)]
    criterion: Option<Tolerance>,
    #[command(flatten)]
    analysis: Analysis,
    /// Needed if no date in the file shows the order
    #[arg(long, value_enum)]
    date_order: Option<DateOrder>,
    #[command(flatten)]
    form: TableForm,
    /// Where to write the rows with problems [default: a new NAME.problems.csv in this folder]
    #[arg(long, value_name = "FILE")]
    problems: Option<PathBuf>,
    #[command(flatten)]
    author: Author,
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
    #[arg(long, value_parser = |text: &str| import::rate(text, false))]
    gpr: f64,
    /// Such as 2024-12-31 [default: now]
    #[arg(long, value_parser = |text: &str| import::parse_date(text, None))]
    date: Option<NaiveDateTime>,
    #[command(flatten)]
    analysis: Analysis,
    #[command(flatten)]
    author: Author,
}

impl Measurements {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Import(import) => return import.run(context),
            Self::Add(add) => add.run(context)?,
            Self::List { plan, listing } => list(listing, &context.call(ListMeasurements { plan })?)?,
            Self::Restore(Correction { id, by, why }) => say_lines(
                &[
                    vec!["The measurement counts again.".into()],
                    context.call(RestoreMeasurement(VoidMeasurement { id, by, why }))?,
                ]
                .concat(),
            )?,
            Self::Void(Correction { id, by, why }) => say_lines(
                &[vec!["The measurement is void.".into()], context.call(VoidMeasurement { id, by, why })?].concat(),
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
        let counting = if summary.first_attempt { "first attempt" } else { "repeat" };
        [
            summary.record.id.short(),
            own.plan.short(),
            summary.patient_id.clone(),
            summary.plan_label.clone(),
            Option::<i32>::from(own.subject).map(|number| format!("#{number}")).unwrap_or_default(),
            own.date_text(),
            own.device.clone(),
            own.criterion.tolerance.to_string(),
            own.criterion.normalisation.to_string(),
            own.criterion.dose_threshold.to_string(),
            own.gpr.to_string(),
            if summary.record.voided.is_some() { "void" } else { counting }.into(),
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
            source: "typed in".into(),
        })?;
        for outcome in added.outcomes {
            match outcome {
                Entered::New(record) => say(format!(
                    "Measurement {} of plan {} is stored.",
                    record.id.short(),
                    record.measurement.plan.short()
                ))?,
                Entered::AlreadyStored => say("This very measurement is stored already.")?,
                Entered::Void(advice) => bail!("this very measurement is stored, and does not count: {advice}"),
                Entered::Problem(problem) => bail!("the measurement is not stored: {problem}"),
            }
        }
        say_lines(&added.consequences)
    }
}

impl Import {
    fn run(self, context: &Context) -> Result<Exit> {
        let settings = context.settings()?;
        let bytes = files::read(&self.file, MAX_TABLE_BYTES)?;
        let Analysis { normalisation, dose_threshold } = self.analysis;
        let options = Options {
            columns: self.columns.clone(),
            device: self.device.clone(),
            tolerance: self.criterion,
            normalisation,
            dose_threshold,
            date_order: self.date_order,
        };
        let sheet = Sheet::read(&self.form.source(&bytes), &options)
            .map_err(|problem| anyhow!("cannot import {}: {problem}", self.file.display()))?;
        let added = control::call(
            &settings,
            AddMeasurements::from_sheet(&sheet, Digest::of(&bytes), self.dry_run, self.author.name()),
        )?;
        let ImportSummary { lines, problems, .. } = ImportSummary::of(&sheet, added, &settings.clinic, self.dry_run);
        say_lines(&lines)?;
        if !problems.is_empty() {
            self.list_problems(&sheet, &problems)?;
        }
        Ok(Exit::failed_if(!problems.is_empty() || sheet.entries.is_empty()))
    }

    fn list_problems(&self, sheet: &Sheet, problems: &BTreeMap<usize, String>) -> Result<()> {
        say_lines(
            &problems
                .iter()
                .take(PROBLEMS_SHOWN)
                .map(|(&index, problem)| format!("line {}: {problem}", sheet.entries[index].0))
                .collect::<Vec<_>>(),
        )?;
        let content = sheet.problem_file(problems).map_err(anyhow::Error::msg)?;
        let path = self.problems.clone().unwrap_or_else(|| unused_name(&self.file, &content));
        if path.canonicalize().is_ok_and(|path| self.file.canonicalize().is_ok_and(|input| input == path)) {
            bail!("--problems names the file being imported; choose another");
        }
        files::write(&path, &content)?;
        remark(format!(
            "All {} rows with problems are in {}. Correct them there, and import that file with the same options.",
            problems.len(),
            path.display()
        ));
        Ok(())
    }
}

/// An earlier list may hold someone's corrections, so it is never written over.
fn unused_name(input: &Path, content: &[u8]) -> PathBuf {
    let stem = input.file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.split(".problems").next().unwrap_or_default();
    let mut names = (1..).map(|number| {
        PathBuf::from(if number == 1 {
            format!("{stem}.problems.csv")
        } else {
            format!("{stem}.problems-{number}.csv")
        })
    });
    names.find(|path| !path.exists() || std::fs::read(path).is_ok_and(|old| old == content)).unwrap_or_default()
}
