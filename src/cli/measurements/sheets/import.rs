//! `measurements import`: storing the results in sheets, and listing the rows with problems.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;

use super::input::{FoundFiles, Input, SheetFile, file_name, tell_stops};
use super::reports;
use crate::app::control;
use crate::app::results::{FetchMappings, ImportSheet, JointNews, NamedSheet, Part};
use crate::cli::context::{Author, Context};
use crate::cli::exit::{Exit, UsageError, describe};
use crate::cli::files;
use crate::cli::output::{remark, say_lines, say_printable};
use crate::formats::sheets::{DateProofs, Row, problem_file};
use crate::store::Installation;
use crate::system::heap::Thrift;
use crate::system::settings::Settings;
use crate::words::{self, ImportSummary, ImportTally};

const PROBLEMS_SHOWN: usize = 20;

#[derive(Args)]
pub struct Import {
    #[command(flatten)]
    input: Input,
    /// Show what would happen, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Where to write the rows with problems [default: a new NAME.problems.csv in this folder]
    #[arg(long, value_name = "FILE")]
    problems: Option<PathBuf>,
    #[command(flatten)]
    author: Author,
}

impl Import {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let _thrift = Thrift::begin();
        let settings = context.settings()?;
        let found = self.input.find_files();
        let has_reports = !found.reports.is_empty();
        // All reports share one summary and one list of problems.
        let has_several = found.tables.len() + usize::from(has_reports) > 1;
        if has_several && self.problems.is_some() {
            let problem = "--problems takes the problems of one file; leave it out";
            return Err(UsageError(problem.into()).into());
        }

        let mut all_stored = found.is_complete;
        // Reports go first: they have the time of day, which a sheet's row of the same result may
        // lack.
        if has_reports {
            all_stored &= self.import_reports(&found, &settings)?;
        }
        for path in &found.tables {
            if has_several {
                say_printable(&format!("{}:", path.display()))?;
            }
            all_stored &= self.import(path, &settings)?;
        }
        Ok(Exit::failed_if(!all_stored))
    }

    /// Whether every row of every report is stored.
    fn import_reports(&self, found: &FoundFiles, settings: &Settings) -> Result<bool> {
        let new_request = || ImportSheet::for_reports(self.dry_run, self.author.name());
        let imported = reports::import(&self.input, found, settings, new_request)?;
        let paths = &imported.paths;
        let mut summary = ImportSummary::of_reports(
            imported.count,
            paths,
            imported.added,
            &settings.clinic,
            self.dry_run,
        );
        say_lines(&summary.lines)?;

        for (&index, problem) in &mut summary.problems {
            *problem = format!("{}: {problem}", paths[index].display());
        }
        for problem in summary.problems.values().take(PROBLEMS_SHOWN) {
            say_printable(problem)?;
        }
        if let Some(&first) = summary.problems.keys().next() {
            let named_after = match imported.count {
                1 => &paths[first],
                _ => Path::new("reports"),
            };
            self.write_problems(named_after, &imported.rows, &summary.problems)?;
        }
        Ok(summary.problems.is_empty() && imported.refused == 0)
    }

    /// Whether every row is stored. A file that cannot be used does not hold up the others.
    fn import(&self, path: &Path, settings: &Settings) -> Result<bool> {
        let has_store = Installation::read(&settings.data_dir)?.is_some();
        let remembered = if has_store {
            control::call(settings, FetchMappings)?
        } else {
            Vec::new()
        };
        let read = self.input.read(path, remembered, &DateProofs::default());
        let SheetFile { sheet, hash } = match read {
            Ok(file) => file,
            Err(error) => {
                remark(describe(&error));
                return Ok(false);
            }
        };
        if !sheet.stops.is_empty() {
            say_lines(&ImportSummary::columns(&sheet))?;
            tell_stops(path, &sheet);
            return Ok(false);
        }

        let name = file_name(path);
        let file = NamedSheet {
            name: &name,
            hash,
            sheet: &sheet,
        };
        let summary = self.store(file, settings)?;
        say_lines(&summary.lines)?;
        say_lines(&ImportSummary::columns(&sheet))?;
        for (&index, problem) in summary.problems.iter().take(PROBLEMS_SHOWN) {
            say_printable(&format!("{}: {problem}", sheet.rows[index].place()))?;
        }
        if !summary.problems.is_empty() {
            self.write_problems(path, &sheet.rows, &summary.problems)?;
        }
        Ok(summary.problems.is_empty() && !sheet.rows.is_empty())
    }

    fn store(&self, file: NamedSheet, settings: &Settings) -> Result<ImportSummary> {
        let mut tally = ImportTally::default();
        let mut news = JointNews::default();
        let place_of = |index: usize| file.sheet.rows[index].place();
        let by = self.author.name();
        // Without a data directory nothing waits, and the first part makes one.
        let has_store = Installation::read(&settings.data_dir)?.is_some();
        let find_earlier = |find| {
            if has_store {
                control::call(settings, find)
            } else {
                Ok(Vec::new())
            }
        };
        let parts = file.parts(self.dry_run, &by, find_earlier)?;
        for (number, Part { rows, request }) in parts.enumerate() {
            let reply = control::call(settings, request);
            if reply.is_err() && number > 0 && !self.dry_run {
                say_lines(&words::news(&std::mem::take(&mut news).finish()))?;
                remark("A part of the file is imported. Import it again to add the rest.");
            }
            let outcomes = news.take_from(reply?);
            tally.add(rows.into_iter().zip(outcomes), place_of, &settings.clinic);
        }
        Ok(ImportSummary::of(
            file.sheet,
            tally,
            &news.finish(),
            self.dry_run,
        ))
    }

    /// Writes the rows with problems to a file. Each problem is keyed by the index of its row.
    fn write_problems(
        &self,
        input: &Path,
        rows: &[Row],
        problems: &BTreeMap<usize, String>,
    ) -> Result<()> {
        let content = problem_file(rows, problems).map_err(anyhow::Error::msg)?;
        let path = self
            .problems
            .clone()
            .unwrap_or_else(|| unused_name(input, &content));
        if is_same(&path, input) {
            bail!("--problems names the file being imported; choose another");
        }
        files::write(&path, &content)?;
        remark(format!(
            "All {} rows with problems are in {}. Correct them there, and import that file; it \
             needs no options. Or see `psqa measurements waiting`.",
            problems.len(),
            path.display()
        ));
        Ok(())
    }
}

/// A name for the list of problems. An earlier list may hold someone's corrections, so its name is
/// taken again only if the content is the same.
fn unused_name(input: &Path, content: &[u8]) -> PathBuf {
    let stem = input.file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.split(".problems").next().unwrap_or_default();
    let mut path = PathBuf::from(format!("{stem}.problems.csv"));
    let mut number = 1;
    while path.exists() && (is_same(&path, input) || !holds(&path, content)) {
        number += 1;
        path = PathBuf::from(format!("{stem}.problems-{number}.csv"));
    }
    path
}

fn holds(path: &Path, content: &[u8]) -> bool {
    std::fs::read(path).is_ok_and(|old| old == content)
}

fn is_same(path: &Path, other: &Path) -> bool {
    match (path.canonicalize(), other.canonicalize()) {
        (Ok(path), Ok(other)) => path == other,
        _ => false,
    }
}
