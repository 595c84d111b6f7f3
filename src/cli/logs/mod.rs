//! `logs`: comparing trajectory logs with plans.

mod check;
mod files;
mod import;
mod list;
mod printing;
mod simulated;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::context::{Author, Context};
use crate::cli::exit::Exit;
use crate::cli::output::Listing;
pub use files::read as read_log;
pub use printing::print_for_people;
pub use simulated::simulate_fraction;

#[derive(Subcommand)]
pub enum Logs {
    /// Compare logs with a plan, each with the beam of its name; needs no settings
    Check {
        /// Files, or folders to search for .bin files
        #[arg(required = true, value_name = "LOG")]
        logs: Vec<PathBuf>,
        /// The DICOM RT Plan
        #[arg(long, value_name = "FILE")]
        plan: PathBuf,
        #[command(flatten)]
        listing: Listing,
    },
    /// Compare logs with the stored plans, and keep the outcome
    Import {
        /// Files, or folders to search for .bin files
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        author: Author,
        #[command(flatten)]
        listing: Listing,
    },
    /// Plans that deviated, cleared plans whose first fraction is not seen, and logs with no plan
    List(Listing),
    /// What the logs show of one plan
    Show {
        /// The plan's id, or the start of it
        id: String,
        #[command(flatten)]
        listing: Listing,
    },
}

impl Logs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Check {
                logs,
                plan,
                listing,
            } => check::run(context, &logs, &plan, listing),
            Self::Import {
                paths,
                author,
                listing,
            } => import::run(context, &paths, &author, listing),
            Self::List(listing) => list::all(context, listing),
            Self::Show { id, listing } => list::one_plan(context, id, listing),
        }
    }
}
