//! Importing many QA reports at once, with one summary and one list of problems for all.

use std::mem;
use std::path::PathBuf;

use anyhow::Result;

use super::input::{FoundFiles, Input, file_name};
use crate::app::control;
use crate::app::results::{Added, ImportSheet};
use crate::cli::exit::describe;
use crate::cli::output::remark;
use crate::cli::progress;
use crate::formats::sheets::Row;
use crate::system::settings::Settings;

#[derive(Default)]
pub struct ImportedReports {
    pub count: usize,
    /// How many files could not be used. Each has had its remark.
    pub refused: usize,
    pub rows: Vec<Row>,
    /// For each row, its file.
    pub paths: Vec<PathBuf>,
    pub added: Added,
}

/// `new_request` gives a request that has no report yet.
pub fn import(
    input: &Input,
    found: &FoundFiles,
    settings: &Settings,
    new_request: impl Fn() -> ImportSheet,
) -> Result<ImportedReports> {
    let mut imported = ImportedReports::default();
    let bar = progress::quiet_bar("Importing reports", found.reports.len());
    let mut request = new_request();
    for path in bar.wrap_iter(found.reports.iter()) {
        match input.read(path, Vec::new(), &found.date_proofs) {
            Ok(file) if file.sheet.pdf.is_some() => {
                request.add(&file.sheet, file_name(path));
                imported.count += 1;
                imported
                    .paths
                    .extend(file.sheet.rows.iter().map(|_| path.clone()));
                imported.rows.extend(file.sheet.rows);
            }
            outcome => {
                let changed = || format!("cannot use {}: it has just changed", path.display());
                let why = outcome.err().map_or_else(changed, |error| describe(&error));
                bar.suspend(|| remark(why));
                imported.refused += 1;
            }
        }
        if request.is_full() {
            imported.send(mem::replace(&mut request, new_request()), settings)?;
        }
    }
    if request.file_count() > 0 {
        imported.send(request, settings)?;
    }
    bar.finish_and_clear();
    Ok(imported)
}

impl ImportedReports {
    fn send(&mut self, request: ImportSheet, settings: &Settings) -> Result<()> {
        let added = control::call(settings, request)?;
        self.added.outcomes.extend(added.outcomes);
        self.added.news.extend(added.news);
        Ok(())
    }
}
