//! The commands of `measurements` that take files, and the options that they share.

mod import;
mod read;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};

use super::Analysis;
use crate::cli::files::{self, TableForm};
use crate::cli::output::remark;
use crate::cli::{Context, Exit};
use crate::domain::digest::Digest;
use crate::domain::gamma::Tolerance;
use crate::formats::sheets::{
    DateOrder, Field, MAX_TABLE_BYTES, Mapping, Options, Sheet, column_mapping,
};
use crate::system::clock;

const TABLE_EXTENSIONS: [&str; 5] = ["csv", "tsv", "txt", "xlsx", "xlsm"];

#[derive(Subcommand)]
pub enum Sheets {
    /// Show what CSV or XLSX tables say, in our own columns; stores nothing, and needs no settings
    Read(read::Read),
    /// Import CSV or XLSX tables; rows that match no plan or several wait, and are never guessed
    Import(import::Import),
}

impl Sheets {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Read(read) => read.run(),
            Self::Import(import) => import.run(context),
        }
    }
}

/// Which sheets to read, and how.
#[derive(Args)]
struct Input {
    /// Files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Name a column, as in gpr="Pass rate"; repeat for others
    #[arg(long = "column", value_name = "FIELD=HEADER", value_parser = column_mapping)]
    columns: Vec<(Field, String)>,
    /// Leave a column out; repeat for others
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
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
}

impl Input {
    /// The files, and whether every path could be searched and gave some.
    fn files(&self) -> (Vec<PathBuf>, bool) {
        let (found, unreadable) = files::walk(&self.paths);
        let mut tables = Vec::new();
        for path in found {
            if self.paths.contains(&path) || is_table(&path) {
                tables.push(path);
            } else {
                remark(format!(
                    "{} is passed over; name it to have it read.",
                    path.display()
                ));
            }
        }
        if tables.is_empty() && unreadable == 0 {
            remark("There is no CSV or XLSX file to read.");
        }
        let is_complete = unreadable == 0 && !tables.is_empty();
        (tables, is_complete)
    }

    /// The sheet, and the hash of its file.
    fn read(&self, path: &Path, remembered: Vec<Mapping>) -> Result<(Sheet, Digest)> {
        let options = Options {
            columns: self.columns.clone(),
            ignored: self.ignore.clone(),
            remembered,
            device: self.device.clone(),
            tolerance: self.criterion,
            normalisation: self.analysis.normalisation,
            dose_threshold: self.analysis.dose_threshold,
            date_order: self.date_order,
            today: Some(clock::now().date_naive()),
        };
        let bytes = files::read(path, MAX_TABLE_BYTES)?;
        let sheet = Sheet::read(&self.form.source(&bytes), &options)
            .map_err(|problem| anyhow!("cannot use {}: {problem}", path.display()))?;
        Ok((sheet, Digest::of(&bytes)))
    }
}

/// A list of problems may be half mended, and `~$` marks Excel's lock files, so a search takes neither.
fn is_table(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let has_extension = name
        .rsplit_once('.')
        .is_some_and(|(_, extension)| TABLE_EXTENSIONS.contains(&extension));
    has_extension && !name.contains(".problems") && !name.starts_with("~$")
}

/// Says why the sheet cannot be imported, and whether that is so.
fn tell_stops(path: &Path, sheet: &Sheet) -> bool {
    for stop in &sheet.stops {
        remark(format!("cannot import {}: {stop}", path.display()));
    }
    !sheet.stops.is_empty()
}
