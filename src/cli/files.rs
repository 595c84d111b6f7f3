//! Reading the files that the user names, and writing those that they ask for.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use encoding_rs::Encoding;
use walkdir::{DirEntry, WalkDir};

use super::output::{or_empty, remark};
pub use crate::app::jobs::read_file_if_plan as read_if_plan;
use crate::domain::plan::Declined;
use crate::formats::sheets::{MAX_TABLE_BYTES, Source, encoding_called};
use crate::store::write_durably;

pub fn read(path: &Path, limit_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit_bytes as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.len() > limit_bytes {
        let limit_mib = limit_bytes >> 20;
        bail!("{} is over the limit of {limit_mib} MiB", path.display());
    }
    Ok(bytes)
}

/// Writes the file whole or not at all. Only its owner can read it, since it may hold patient data.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_file_or_device(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn write_file_or_device(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    match path.metadata() {
        // Such as /dev/stdout.
        Ok(metadata) if !metadata.is_file() => std::fs::write(path, bytes),
        _ => write_durably(path.parent().unwrap_or(&path), &path, bytes),
    }
}

/// For a file that the user named, and so took for a plan. In a folder, other files are expected.
pub fn remark_not_a_plan(path: &Path) {
    let why = Declined::NotAPlan;
    remark(format!("{}: passed over: {why}", path.display()));
}

/// What a search of files and folders gave.
#[derive(Default)]
pub struct Found {
    /// Those of each folder are in order of name.
    pub files: Vec<PathBuf>,
    /// How many paths could not be read. Each has had its remark.
    pub unreadable: usize,
}

/// Finds every file under the paths.
pub fn walk(paths: &[PathBuf]) -> Found {
    let mut found = Found::default();
    for path in paths {
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if is_to_be_read(&entry) => found.files.push(entry.into_path()),
                Ok(_) => {}
                // A link back to a folder that is being searched hides nothing.
                Err(error) if error.loop_ancestor().is_some() => {}
                Err(error) => {
                    let path = error.path().unwrap_or(Path::new(""));
                    let problem = or_empty(error.io_error());
                    remark(format!("{}: {problem}", path.display()));
                    found.unreadable += 1;
                }
            }
        }
    }
    found
}

/// A pipe or a device is read only if the user named it.
fn is_to_be_read(entry: &DirEntry) -> bool {
    let is_named = entry.depth() == 0;
    entry.file_type().is_file() || (is_named && !entry.file_type().is_dir())
}

// How to open a CSV or XLSX file.
#[derive(Args)]
pub struct TableForm {
    /// Of a CSV file without a byte order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_parser = encoding_called)]
    encoding: Option<&'static Encoding>,
    /// The workbook's sheet, if several hold results
    #[arg(long)]
    sheet: Option<String>,
}

impl TableForm {
    /// Reads the file and has `parse` make sense of it. An error names the file.
    pub fn read<T>(
        &self,
        path: &Path,
        parse: impl FnOnce(&Source) -> Result<T, String>,
    ) -> Result<T> {
        let bytes = read(path, MAX_TABLE_BYTES)?;
        let source = Source {
            bytes: &bytes,
            encoding: self.encoding,
            sheet: self.sheet.as_deref(),
        };
        parse(&source).map_err(|problem| anyhow!("cannot use {}: {problem}", path.display()))
    }
}
