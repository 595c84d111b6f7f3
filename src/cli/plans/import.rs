//! `plans import`: storing past plans from files and folders, a batch at a time.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::ProgressBar;

use crate::app::jobs::PlanTally;
use crate::app::plans::ImportPlans;
use crate::app::results::MatchWaiting;
use crate::app::{Blob, control};
use crate::cli::context::{Author, Context};
use crate::cli::exit::Exit;
use crate::cli::output::{remark, say, say_news, say_printable};
use crate::cli::{files, progress};
use crate::system::settings::Settings;

/// Plans are handed to the store in requests of about this size.
const BATCH_BYTES: usize = 16 << 20;

pub fn run(context: &Context, named: &[PathBuf], author: &Author) -> Result<Exit> {
    let settings = context.settings()?;
    let found = files::walk(named);
    let mut importer = Importer {
        settings: &settings,
        named,
        author,
        bar: progress::quiet_bar("Importing plans", found.files.len()),
        tally: Tally {
            failed: found.unreadable,
            ..Tally::default()
        },
    };

    let mut unread = found.files.into_iter().peekable();
    while unread.peek().is_some() {
        let batch = importer.read_batch(&mut unread);
        importer.store(batch)?;
    }
    importer.bar.finish_and_clear();

    let tally = importer.tally;
    tally.print()?;
    let has_plans = tally.plans.new + tally.plans.known > 0;
    if has_plans {
        say_news(&control::call(&settings, MatchWaiting)?)?;
    }
    Ok(Exit::failed_if(tally.failed > 0 || !has_plans))
}

struct Importer<'a> {
    settings: &'a Settings,
    /// The paths that the user gave.
    named: &'a [PathBuf],
    author: &'a Author,
    bar: ProgressBar,
    tally: Tally,
}

#[derive(Default)]
struct Batch {
    plans: Vec<Blob>,
    /// One for each plan.
    paths: Vec<PathBuf>,
    unreadable: Vec<Failure>,
}

struct Failure {
    path: PathBuf,
    problem: String,
}

impl Importer<'_> {
    fn read_batch(&mut self, unread: &mut impl Iterator<Item = PathBuf>) -> Batch {
        let mut batch = Batch::default();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(path) = unread.next()
        {
            self.bar.inc(1);
            match files::read_if_plan(&path) {
                Ok(Some(plan)) => {
                    bytes += plan.len();
                    batch.plans.push(Blob(plan));
                    batch.paths.push(path);
                }
                Ok(None) => {
                    self.tally.passed_over += 1;
                    if self.named.contains(&path) {
                        self.bar.suspend(|| files::remark_not_a_plan(&path));
                    }
                }
                Err(error) => {
                    let problem = error.to_string();
                    batch.unreadable.push(Failure { path, problem });
                }
            }
        }
        batch
    }

    fn store(&mut self, batch: Batch) -> Result<()> {
        let request = ImportPlans {
            files: batch.plans,
            by: self.author.name(),
        };
        let outcomes = control::call(self.settings, request)?;

        let mut failures = batch.unreadable;
        for (path, outcome) in batch.paths.into_iter().zip(outcomes) {
            if let Some(problem) = self.tally.plans.count(outcome) {
                failures.push(Failure { path, problem });
            }
        }

        self.tally.failed += failures.len();
        self.bar.suspend(|| {
            for Failure { path, problem } in &failures {
                remark(format!("{}: not imported: {problem}", path.display()));
            }
        });
        Ok(())
    }
}

#[derive(Default)]
struct Tally {
    plans: PlanTally,
    failed: usize,
    passed_over: usize,
}

impl Tally {
    fn print(&self) -> Result<()> {
        say(format!(
            "{} plans imported, {} already stored, {} not imported, {} other files passed over. \
             Nothing is sent for them.",
            self.plans.new, self.plans.known, self.failed, self.passed_over
        ))?;
        for (reason, count) in &self.plans.unusable {
            say_printable(&format!("{count} of them cannot be trained on: {reason}"))?;
        }
        Ok(())
    }
}
