//! Finding and reading the sheets, for `measurements read` and `measurements import` alike.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::NaiveDateTime;
use clap::Args;
use indicatif::ProgressBar;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use crate::cli::exit::describe;
use crate::cli::files::{self, TableForm};
use crate::cli::measurements::analysis::Analysis;
use crate::cli::output::remark;
use crate::cli::progress;
use crate::domain::digest::Digest;
use crate::domain::gamma::Tolerance;
use crate::domain::names::DeviceName;
use crate::formats::results_file;
use crate::formats::sheets::{
    DateOrder, DateProofs, Field, Mapping, Options, Sheet, column_mapping,
};
use crate::system::clock;

/// A share of reports often has the measured files beside them, in their thousands.
const PASSED_OVER_SHOWN: usize = 10;

/// Which sheets to read, and how.
#[derive(Args)]
pub struct Input {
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
    device: Option<DeviceName>,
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

/// The files to read.
#[derive(Default)]
pub struct FoundFiles {
    pub tables: Vec<PathBuf>,
    /// Those that could be read, oldest first. That keeps a day's attempts in their order where the
    /// reports have no time.
    pub reports: Vec<PathBuf>,
    /// What all the reports prove of their dates.
    pub date_proofs: DateProofs,
    /// False if a path could not be searched, if a report is refused, or if there is no file.
    pub is_complete: bool,
}

/// What a first look at a file shows.
enum Kind {
    Table,
    Report {
        created: Option<NaiveDateTime>,
        date_proofs: DateProofs,
    },
}

pub struct SheetFile {
    pub sheet: Sheet,
    /// Of the file's bytes.
    pub hash: Digest,
}

impl Input {
    pub fn find_files(&self) -> FoundFiles {
        let (paths, is_complete) = self.find_paths();
        let mut found = FoundFiles {
            is_complete,
            ..FoundFiles::default()
        };
        let bar = progress::quiet_bar("Looking at the files", paths.len());
        let kinds: Vec<Result<Kind>> = paths
            .par_iter()
            .map(|path| self.kind_of(path, &bar))
            .collect();
        bar.finish_and_clear();

        let mut reports = Vec::new();
        for (path, kind) in paths.into_iter().zip(kinds) {
            match kind {
                Ok(Kind::Table) => found.tables.push(path),
                Ok(Kind::Report {
                    created,
                    date_proofs,
                }) => {
                    found.date_proofs.add(date_proofs);
                    reports.push((created, path));
                }
                Err(error) => {
                    remark(describe(&error));
                    found.is_complete = false;
                }
            }
        }
        reports.sort_by_key(|(created, _)| *created);
        found.reports = reports.into_iter().map(|(_, path)| path).collect();
        found
    }

    /// The paths, and whether the search was complete. A file that the user named is taken whatever
    /// its name.
    fn find_paths(&self) -> (Vec<PathBuf>, bool) {
        let found = files::walk(&self.paths);
        let named: HashSet<&PathBuf> = self.paths.iter().collect();
        let (paths, others): (Vec<PathBuf>, Vec<PathBuf>) = found
            .files
            .into_iter()
            .partition(|path| named.contains(path) || results_file::is_named_like_one(path));

        for path in others.iter().take(PASSED_OVER_SHOWN) {
            remark(format!(
                "{} is passed over; name it to have it read.",
                path.display()
            ));
        }
        if others.len() > PASSED_OVER_SHOWN {
            let more = others.len() - PASSED_OVER_SHOWN;
            remark(format!(
                "{more} more files are passed over, since they are not CSV, XLSX or PDF."
            ));
        }
        if paths.is_empty() && found.unreadable == 0 {
            remark("There is no CSV, XLSX or PDF file to read.");
        }
        let is_complete = found.unreadable == 0 && !paths.is_empty();
        (paths, is_complete)
    }

    /// Only a file that is named like a report is opened. Any other is read in its turn, as what
    /// it proves to be.
    fn kind_of(&self, path: &Path, bar: &ProgressBar) -> Result<Kind> {
        bar.inc(1);
        if !results_file::is_named_like_a_report(path) {
            return Ok(Kind::Table);
        }
        let file = self.read(path, Vec::new(), &DateProofs::default())?;
        Ok(file.sheet.pdf.map_or(Kind::Table, |pdf| Kind::Report {
            created: pdf.created,
            date_proofs: pdf.date_proofs,
        }))
    }

    /// `remembered` holds what the columns of earlier imports meant.
    pub fn read(
        &self,
        path: &Path,
        remembered: Vec<Mapping>,
        date_proofs: &DateProofs,
    ) -> Result<SheetFile> {
        let options = Options {
            columns: self.columns.clone(),
            ignored: self.ignore.clone(),
            remembered,
            device: self.device.clone(),
            tolerance: self.criterion,
            normalisation: self.analysis.normalisation,
            dose_threshold: self.analysis.dose_threshold,
            date_order: self.date_order,
            date_proofs: date_proofs.clone(),
            today: Some(clock::now().date_naive()),
            most_results: None,
        };
        self.form.read(path, |source| {
            Ok(SheetFile {
                sheet: results_file::read(source, &options)?,
                hash: Digest::of(source.bytes),
            })
        })
    }
}

pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

/// Says why the sheet cannot be imported, if it cannot.
pub fn tell_stops(path: &Path, sheet: &Sheet) {
    for stop in &sheet.stops {
        remark(format!("cannot import {}: {stop}", path.display()));
    }
}
