//! `plans list`.

use anyhow::Result;
use clap::Args;

use super::show;
use crate::app::plans::ListPlans;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::Listing;
use crate::qa::verdict::Verdict;

#[derive(Args)]
pub struct List {
    /// Part of a patient's id or name, or of a plan's label
    #[arg(long)]
    search: Option<String>,
    #[arg(long, value_enum)]
    verdict: Option<Verdict>,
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
            limit: self.limit,
        };
        show::list(self.listing, &context.call(request)?)?;
        Ok(Exit::Done)
    }
}
