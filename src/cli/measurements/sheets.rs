//! The commands of `measurements` that take files.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use clap::{Args, Subcommand};

use super::Analysis;
use crate::{
    cli::{
        Author, Context, Exit,
        files::{self, TableForm},
        output::{remark, say_lines},
    },
    control,
    describe::ImportSummary,
    digest::Digest,
    gamma::Tolerance,
    import::{self, DateOrder, Field, MAX_TABLE_BYTES, Options, Sheet},
    ops::measurements::AddMeasurements,
};

const PROBLEMS_SHOWN: usize = 20;

#[derive(Subcommand)]
pub enum Sheets {
    /// Import a CSV or XLSX table; rows that match no plan or several are listed, never guessed
    Import(Import),
}

impl Sheets {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Import(import) => import.run(context),
        }
    }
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

impl Import {
    pub fn run(self, context: &Context) -> Result<Exit> {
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
