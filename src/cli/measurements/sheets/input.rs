//! Finding and reading the sheets, for `measurements read` and `measurements import` alike.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::cli::files::{self, TableForm};
use crate::cli::measurements::analysis::Analysis;
use crate::cli::output::remark;
use crate::domain::digest::Digest;
use crate::domain::gamma::Tolerance;
use crate::domain::names::DeviceName;
use crate::formats::sheets::{DateOrder, Field, Mapping, Options, Sheet, column_mapping};
use crate::system::clock;

const TABLE_EXTENSIONS: [&str; 5] = ["csv", "tsv", "txt", "xlsx", "xlsm"];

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
pub struct FoundTables {
    pub paths: Vec<PathBuf>,
    /// False if a path could not be searched, or if there is no file at all.
    pub is_complete: bool,
}

pub struct SheetFile {
    pub sheet: Sheet,
    /// Of the file's bytes.
    pub hash: Digest,
}

impl Input {
    /// A file that the user named is taken whatever its name.
    pub fn find_tables(&self) -> FoundTables {
        let found = files::walk(&self.paths);
        let mut paths = Vec::new();
        for path in found.files {
            if self.paths.contains(&path) || is_table(&path) {
                paths.push(path);
            } else {
                remark(format!(
                    "{} is passed over; name it to have it read.",
                    path.display()
                ));
            }
        }

        if paths.is_empty() && found.unreadable == 0 {
            remark("There is no CSV or XLSX file to read.");
        }
        let is_complete = found.unreadable == 0 && !paths.is_empty();
        FoundTables { paths, is_complete }
    }

    /// `remembered` holds what the columns of earlier imports meant.
    pub fn read(&self, path: &Path, remembered: Vec<Mapping>) -> Result<SheetFile> {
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
        self.form.read(path, |source| {
            Ok(SheetFile {
                sheet: Sheet::read(source, &options)?,
                hash: Digest::of(source.bytes),
            })
        })
    }
}

/// Whether a search of a folder takes this file. It leaves our lists of problems, which may be half
/// corrected, and Excel's lock files, which start with `~$`.
fn is_table(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let Some((_, extension)) = name.rsplit_once('.') else {
        return false;
    };
    TABLE_EXTENSIONS.contains(&extension) && !name.contains(".problems") && !name.starts_with("~$")
}

/// Says why the sheet cannot be imported, if it cannot.
pub fn tell_stops(path: &Path, sheet: &Sheet) {
    for stop in &sheet.stops {
        remark(format!("cannot import {}: {stop}", path.display()));
    }
}
