//! `plans list`.

use anyhow::Result;
use clap::Args;

use super::show;
use crate::app::plans::ListPlans;
use crate::cli::context::Context;
use crate::cli::days::DayOptions;
use crate::cli::exit::Exit;
use crate::cli::output::Listing;
use crate::qa::verdict::Verdict;

#[derive(Args)]
pub struct List {
    /// Part of a patient's id or name, or of a plan's label; or the start of a plan's id
    #[arg(long)]
    search: Option<String>,
    #[arg(long, value_enum)]
    verdict: Option<Verdict>,
    #[command(flatten)]
    days: DayOptions,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    listing: Listing,
}

impl List {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let request = ListPlans {
            search: self.search,
            verdict: self.verdict,
            days: self.days.days()?,
            limit: self.limit,
        };
        show::list(self.listing, &context.call(request)?)?;
        Ok(Exit::Done)
    }
}
