//! `measurements`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use chrono::{NaiveDateTime, Timelike};
use clap::{ArgGroup, Args, Subcommand, ValueEnum};

use super::{
    Author, Context, Exit,
    files::{self, TableForm},
    output::{Listing, remark, say, say_lines},
};
use crate::{
    clock, control,
    digest::Digest,
    gamma::{Normalisation, Tolerance},
    import::{self, DateOrder, Entry, Field, MAX_TABLE_BYTES, Options, Sheet},
    ops::measurements::*,
    report::article::Block,
    store::MeasurementRecord,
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
    Void {
        id: String,
        #[arg(long, value_name = "NAME")]
        by: String,
        #[arg(long, value_name = "TEXT")]
        why: String,
    },
}

#[derive(Args)]
pub struct Import {
    file: PathBuf,
    /// Show what would happen, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Name a column, as in gpr="Pass rate"; repeat for others
    #[arg(long = "column", value_name = "FIELD=HEADER", value_parser = column)]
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

fn column(text: &str) -> Result<(Field, String), String> {
    let fields: Vec<String> =
        Field::value_variants().iter().filter_map(|field| Some(field.to_possible_value()?.get_name().into())).collect();
    let pair = text
        .split_once('=')
        .and_then(|(field, header)| Some((Field::from_str(field.trim(), true).ok()?, header.trim().to_string())));
    pair.ok_or(format!("write FIELD=HEADER, where FIELD is one of {}", fields.join(", ")))
}

impl Measurements {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Import(import) => return import.run(context),
            Self::Add(add) => add.run(context)?,
            Self::List { plan, listing } => list(listing, &context.call(ListMeasurements { plan })?)?,
            Self::Void { id, by, why } => say_lines(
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

pub fn table(records: &[MeasurementRecord]) -> Block {
    let row = |record: &MeasurementRecord| {
        let (own, voided) =
            (&record.measurement, record.voided.as_ref().map(|void| format!("void by {}: {}", void.by, void.why)));
        [
            record.id.short(),
            own.date_text(),
            own.subject.to_string(),
            own.device.clone(),
            own.criterion.to_string(),
            format!("{}%", own.gpr),
            voided.unwrap_or_default(),
        ]
    };
    Block::table(["Measurement", "Date", "Of", "Device", "Criterion", "Rate", ""], records.iter().map(row))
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
        let rows = || sheet.entries.iter().map(|(_, entry)| entry).enumerate();
        let mut problems: BTreeMap<usize, String> =
            rows().filter_map(|(index, entry)| Some((index, entry.clone().err()?))).collect();
        let (indices, entries): (Vec<usize>, Vec<Entry>) =
            rows().filter_map(|(index, entry)| Some((index, entry.clone().ok()?))).unzip();
        // A file's name may hold a patient's, so the audit log gets its hash.
        let source = format!("from the file with SHA-256 {}", Digest::of(&bytes));
        let added = control::call(
            &settings,
            AddMeasurements { entries, dry_run: self.dry_run, by: self.author.name(), source },
        )?;
        let (mut kinds, mut known) = (BTreeMap::<String, Vec<f64>>::new(), 0);
        for (index, outcome) in indices.into_iter().zip(added.outcomes) {
            match outcome {
                Entered::New(record) => {
                    let own = record.measurement;
                    let level = if Option::<i32>::from(own.subject).is_some() { "beams" } else { "whole plans" };
                    let unlisted = if settings.clinic.criteria.iter().any(|listed| listed.criterion == own.criterion) {
                        ""
                    } else {
                        " (not a criterion in the settings)"
                    };
                    kinds
                        .entry(format!("{level} on {} at {}{unlisted}", own.device, own.criterion.in_full()))
                        .or_default()
                        .push(own.gpr);
                }
                Entered::AlreadyStored => known += 1,
                Entered::Problem(problem) => drop(problems.insert(index, problem)),
            }
        }
        let (new, verb) =
            (kinds.values().map(Vec::len).sum::<usize>(), if self.dry_run { "would be imported" } else { "imported" });
        let range = |rates: &[f64]| {
            format!(
                "{} to {}%",
                rates.iter().copied().fold(f64::MAX, f64::min),
                rates.iter().copied().fold(f64::MIN, f64::max)
            )
        };
        say(format!(
            "{} rows in the {} layout: {new} {verb}, {known} already stored, {} with problems.",
            sheet.entries.len(),
            sheet.layout,
            problems.len()
        ))?;
        say_lines(
            &kinds
                .iter()
                .map(|(kind, rates)| format!("  {} of {kind}: {}", rates.len(), range(rates)))
                .collect::<Vec<_>>(),
        )?;
        if let Some(order) = sheet.inferred_order {
            remark(format!(
                "Dates are read {} first, since some fit no other order.",
                if order == DateOrder::Dmy { "day" } else { "month" }
            ));
        }
        say_lines(&added.consequences)?;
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
