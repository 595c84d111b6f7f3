//! `measurements import`: storing the results in sheets, and listing the rows with problems.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;

use super::input::{Input, SheetFile, tell_stops};
use crate::app::control;
use crate::app::results::{FetchMappings, ImportSheet};
use crate::cli::context::{Author, Context};
use crate::cli::exit::{Exit, UsageError, describe};
use crate::cli::files;
use crate::cli::output::{remark, say_lines, say_printable};
use crate::formats::sheets::Sheet;
use crate::store::Installation;
use crate::system::settings::Settings;
use crate::words::ImportSummary;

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
        let settings = context.settings()?;
        let tables = self.input.find_tables();
        let has_several = tables.paths.len() > 1;
        if has_several && self.problems.is_some() {
            let problem = "--problems takes the problems of one file; leave it out";
            return Err(UsageError(problem.into()).into());
        }

        let mut all_stored = tables.is_complete;
        for path in &tables.paths {
            if has_several {
                say_printable(&format!("{}:", path.display()))?;
            }
            all_stored &= self.import(path, &settings)?;
        }
        Ok(Exit::failed_if(!all_stored))
    }

    /// Whether every row is stored. A file that cannot be used does not hold up the others.
    fn import(&self, path: &Path, settings: &Settings) -> Result<bool> {
        let has_store = Installation::read(&settings.data_dir)?.is_some();
        let remembered = if has_store {
            control::call(settings, FetchMappings)?
        } else {
            Vec::new()
        };
        let SheetFile { sheet, hash } = match self.input.read(path, remembered) {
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

        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let request = ImportSheet::new(&sheet, name.into(), hash, self.dry_run, self.author.name());
        let added = control::call(settings, request)?;

        let summary = ImportSummary::of(&sheet, added, &settings.clinic, self.dry_run);
        say_lines(&summary.lines)?;
        say_lines(&ImportSummary::columns(&sheet))?;
        if !summary.problems.is_empty() {
            self.list_problems(path, &sheet, &summary.problems)?;
        }
        Ok(summary.problems.is_empty() && !sheet.rows.is_empty())
    }

    /// Prints the first few problems, and writes all their rows to a file. Each problem is keyed by
    /// the index of its row.
    fn list_problems(
        &self,
        input: &Path,
        sheet: &Sheet,
        problems: &BTreeMap<usize, String>,
    ) -> Result<()> {
        for (&index, problem) in problems.iter().take(PROBLEMS_SHOWN) {
            say_printable(&format!("line {}: {problem}", sheet.rows[index].line))?;
        }

        let content = sheet.problem_file(problems).map_err(anyhow::Error::msg)?;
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
