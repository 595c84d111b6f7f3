//! `measurements import`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;

use super::{Input, tell_stops};
use crate::app::control;
use crate::app::sheets::{FetchMappings, ImportSheet};
use crate::cli::output::{remark, say_lines};
use crate::cli::{Author, Context, Exit, UsageError, files};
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
        let (paths, mut all_stored) = self.input.files();
        if paths.len() > 1 && self.problems.is_some() {
            return Err(UsageError(
                "--problems takes the problems of one file; leave it out".into(),
            )
            .into());
        }
        for path in &paths {
            if paths.len() > 1 {
                say_lines(&[format!("{}:", path.display())])?;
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
        let (sheet, hash) = match self.input.read(path, remembered) {
            Ok(read) => read,
            Err(error) => {
                remark(format!("{error:#}"));
                return Ok(false);
            }
        };
        if !sheet.stops.is_empty() {
            say_lines(&ImportSummary::columns(&sheet))?;
            tell_stops(path, &sheet);
            return Ok(false);
        }
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let added = control::call(
            settings,
            ImportSheet::new(&sheet, name, hash, self.dry_run, self.author.name()),
        )?;
        let ImportSummary {
            lines, problems, ..
        } = ImportSummary::of(&sheet, added, &settings.clinic, self.dry_run);
        say_lines(&lines)?;
        say_lines(&ImportSummary::columns(&sheet))?;
        if !problems.is_empty() {
            self.list_problems(path, &sheet, &problems)?;
        }
        Ok(problems.is_empty() && !sheet.rows.is_empty())
    }

    fn list_problems(
        &self,
        input: &Path,
        sheet: &Sheet,
        problems: &BTreeMap<usize, String>,
    ) -> Result<()> {
        for (&index, problem) in problems.iter().take(PROBLEMS_SHOWN) {
            say_lines(&[format!("line {}: {problem}", sheet.rows[index].line)])?;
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
            "All {} rows with problems are in {}. Correct them there, and import that file; it needs no options. Or see `psqa measurements waiting`.",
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
    path.canonicalize()
        .is_ok_and(|path| other.canonicalize().is_ok_and(|other| other == path))
}
