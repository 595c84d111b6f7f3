//! `metrics`: the complexity metrics of plan files and folders. They are computed on all cores,
//! and printed as they are done.

mod computed;
mod printer;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::context::Context;
use super::exit::Exit;
use super::output::{Listing, remark};
use super::{files, progress};
use crate::domain::clinic::Clinic;
use crate::domain::plan::{Beam, Profile, ProfileName};
use crate::formats::dicom::rtplan;
use crate::metrics;
use computed::Computed;
use printer::{Detail, Printer};

/// Files in hand at once, so that memory does not grow with the folder.
const BATCH: usize = 128;

#[derive(Args)]
pub struct Metrics {
    /// Plan files, or folders to search; files that are not plans are passed over
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The machine's limits: halcyon, truebeam, clinac, agility or generic [default: the machine's in --config, or else matched to the plan]
    #[arg(long)]
    profile: Option<ProfileName>,
    /// In a table, show every metric and beam even for several plans
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    listing: Listing,
}

impl Metrics {
    pub fn run(self, context: &Context) -> Result<Exit> {
        // The command needs no settings, so it reads them only if a file is named.
        let clinic = match context.config {
            Some(_) => Some(context.settings()?.clinic),
            None => None,
        };
        let found = files::walk(&self.paths);
        let named: HashSet<&PathBuf> = self.paths.iter().collect();

        let bar = progress::quiet_bar("Computing metrics", found.files.len());
        let detail = if self.all {
            Detail::Full
        } else {
            Detail::FullForOnePlan
        };
        let mut printer = Printer::new(self.listing.format, detail);
        let mut tally = Tally {
            declined: found.unreadable,
            ..Tally::default()
        };
        for batch in found.files.chunks(BATCH) {
            let outcomes: Vec<_> = batch
                .par_iter()
                .map(|path| self.compute(path, clinic.as_ref()))
                .inspect(|_| bar.inc(1))
                .collect();
            bar.suspend(|| print_batch(batch, outcomes, &named, &mut printer, &mut tally))?;
        }
        bar.finish_and_clear();
        printer.finish()?;

        let Tally {
            computed,
            declined,
            passed_over,
        } = tally;
        if computed + declined == 0 {
            remark(format!(
                "No DICOM RT Plan was found among {passed_over} files."
            ));
        } else if found.files.len() > 1 {
            remark(format!(
                "{computed} plans computed, {declined} declined, {passed_over} other files passed \
                 over."
            ));
        }
        Ok(Exit::failed_if(declined > 0 || computed == 0))
    }

    /// None if the file is no plan.
    fn compute(&self, path: &Path, clinic: Option<&Clinic>) -> Result<Option<Computed>> {
        let Some(file) = files::read_if_plan(path)? else {
            return Ok(None);
        };
        let (identity, plan) = rtplan::read_plan(&file)?;
        Ok(Some(Computed {
            file: path.display().to_string(),
            label: identity.plan_label,
            groups: metrics::of_plan(&plan, |beam| self.profile_for(beam, clinic))?,
            notes: plan.omitted.iter().map(ToString::to_string).collect(),
        }))
    }

    fn profile_for(&self, beam: &Beam, clinic: Option<&Clinic>) -> Profile {
        if let Some(named) = self.profile {
            named.limits()
        } else if let Some(clinic) = clinic {
            clinic.profile_for(beam)
        } else {
            ProfileName::matching(beam).limits()
        }
    }
}

#[derive(Default)]
struct Tally {
    computed: usize,
    declined: usize,
    passed_over: usize,
}

/// `named` holds the paths that the user gave.
fn print_batch(
    batch: &[PathBuf],
    outcomes: Vec<Result<Option<Computed>>>,
    named: &HashSet<&PathBuf>,
    printer: &mut Printer,
    tally: &mut Tally,
) -> Result<()> {
    for (path, outcome) in batch.iter().zip(outcomes) {
        match outcome {
            Ok(Some(plan)) => {
                tally.computed += 1;
                printer.add(plan)?;
            }
            Ok(None) => {
                tally.passed_over += 1;
                if named.contains(path) {
                    files::remark_not_a_plan(path);
                }
            }
            Err(problem) => {
                tally.declined += 1;
                remark(format!("{}: declined: {problem}", path.display()));
            }
        }
    }
    Ok(())
}
