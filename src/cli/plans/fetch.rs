//! `plans fetch`: getting past plans from an archive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use chrono::NaiveDate;
use clap::{ArgGroup, Args};
use tokio::runtime::Runtime;

use crate::app::control::Client;
use crate::app::jobs::Progress;
use crate::app::jobs::fetch::{FetchChoice, Fetched, Whose, fetch, find_archive};
use crate::cli::context::{Author, Context};
use crate::cli::exit::{Exit, UsageError};
use crate::cli::output::{Format, Listing, remark, say_json, say_printable};
use crate::cli::progress::{Afterwards, JobBar};
use crate::learn::train::Cancelled;
use crate::node::StandIn;
use crate::store::format::Period;
use crate::system::heap::Thrift;
use crate::system::platform;
use crate::system::settings::{Archive, Settings};
use crate::words;

#[derive(Args)]
#[command(group = ArgGroup::new("which").required(true).multiple(true))]
pub struct Fetch {
    /// Its name under [[archives]]
    #[arg(long, value_name = "NAME")]
    archive: String,
    /// These patients, by their ids exactly as the archive has them
    #[arg(long, value_name = "ID", num_args = 1.., group = "which")]
    patient: Vec<String>,
    /// The patients whose results wait
    #[arg(long, group = "which", conflicts_with = "patient")]
    waiting: bool,
    /// Only plans of this day or later, as in 2024-01-31
    #[arg(long, value_name = "DATE", group = "which", value_parser = day)]
    since: Option<NaiveDate>,
    /// Only plans of this day or earlier
    #[arg(long, value_name = "DATE", group = "which", value_parser = day)]
    until: Option<NaiveDate>,
    #[command(flatten)]
    author: Author,
    #[command(flatten)]
    listing: Listing,
}

/// chrono alone would read 01-02-24 as a day of the year 1.
fn day(text: &str) -> Result<NaiveDate, &'static str> {
    let starts_with_a_year = text.find('-') == Some(4);
    let date = text.parse().ok().filter(|_| starts_with_a_year);
    date.ok_or("write the year, month and day, as in 2024-01-31")
}

impl Fetch {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let settings = context.settings()?;
        let archive = find_archive(&settings, &self.archive)
            .map_err(|error| UsageError(words::op_error(&error)))?;
        let choice = self.choice()?;

        let runtime = Runtime::new()?;
        let fetched = listen_and_fetch(&runtime, &settings, &choice);
        // A connection that is stuck must not keep the process alive.
        runtime.shutdown_background();
        let fetched = fetched?;
        print(self.listing, &fetched, archive)?;
        Ok(Exit::failed_if(!fetched.is_complete()))
    }

    fn choice(&self) -> Result<FetchChoice, UsageError> {
        if let (Some(since), Some(until)) = (self.since, self.until)
            && since > until
        {
            return Err(UsageError("--since is after --until".into()));
        }
        let whose = if self.waiting {
            Whose::Waiting
        } else if self.patient.is_empty() {
            Whose::Everyone
        } else {
            Whose::Patients(self.patient.clone())
        };
        Ok(FetchChoice {
            archive: self.archive.clone(),
            whose,
            period: Period {
                since: self.since,
                until: self.until,
            },
            by: self.author.name(),
        })
    }
}

fn listen_and_fetch(
    runtime: &Runtime,
    settings: &Settings,
    choice: &FetchChoice,
) -> Result<Fetched> {
    let _thrift = Thrift::begin();
    let progress = CancellableBar::new(runtime)?;
    let Some(stand_in) = runtime.block_on(StandIn::unless_a_node_runs(settings.clone()))? else {
        return Ok(fetch(
            Client::Command(settings),
            settings,
            choice,
            &progress,
        )?);
    };
    let fetched = fetch(Client::Node(&stand_in.app), settings, choice, &progress);
    runtime.block_on(stand_in.stop())?;
    Ok(fetched?)
}

/// CSV lists what was not fetched, and leaves the rest to standard error.
fn print(listing: Listing, fetched: &Fetched, archive: &Archive) -> Result<()> {
    let summary = words::fetch::Summary::of(fetched, archive);
    match listing.format {
        Format::Json => say_json(&summary),
        Format::Csv => {
            remark(summary.counts());
            summary.next_step.iter().for_each(remark);
            listing.print(
                &summary.not_fetched,
                ["patient_id", "kind", "uid", "problem"],
                |miss| {
                    [
                        miss.patient_id.clone(),
                        miss.kind.into(),
                        miss.uid.clone(),
                        miss.problem.clone(),
                    ]
                },
            )
        }
        Format::Table => summary
            .lines()
            .iter()
            .try_for_each(|line| say_printable(line)),
    }
}

/// Ctrl-C ends the fetch in good order, so that nothing is left in doubt.
struct CancellableBar {
    bar: JobBar,
    is_cancelled: Arc<AtomicBool>,
}

impl CancellableBar {
    fn new(runtime: &Runtime) -> Result<Self> {
        let _within_runtime = runtime.enter();
        let signal = platform::stop_signal()?;
        let is_cancelled = Arc::new(AtomicBool::new(false));
        let flag = is_cancelled.clone();
        runtime.spawn(async move {
            signal.await;
            flag.store(true, Ordering::Relaxed);
        });
        Ok(Self {
            bar: JobBar::new("Fetching plans", Afterwards::Vanishes),
            is_cancelled,
        })
    }
}

impl Progress for CancellableBar {
    fn start(&self, steps: usize) {
        self.bar.start(steps);
    }

    fn step(&self) -> Result<(), Cancelled> {
        self.bar.step()?;
        self.go_on()
    }

    fn go_on(&self) -> Result<(), Cancelled> {
        if self.is_cancelled.load(Ordering::Relaxed) {
            return Err(Cancelled);
        }
        Ok(())
    }

    fn finish(&self) {
        self.bar.finish();
    }
}
