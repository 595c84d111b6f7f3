//! `plans compare`: two plans, side by side.

use anyhow::Result;
use clap::Args;

use crate::app::plans::compare::{ComparePlans, PlanProfile};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::{self, Format, Listing, or_empty, say_blocks, say_json};
use crate::formats::report::complexity::changes::table;
use crate::metrics::catalogue;
use crate::words::complexity as words;

#[derive(Args)]
pub struct Compare {
    /// A plan's id, or its first digits
    #[arg(value_name = "ID")]
    first: String,
    /// The plan to set beside it. Changes are from the first to this one
    #[arg(value_name = "ID")]
    second: String,
    /// Add every metric to the table, as CSV and JSON always do
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    listing: Listing,
}

impl Compare {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let plans = context.call(ComparePlans([self.first, self.second]))?;
        match self.listing.format {
            Format::Json => say_json(&plans)?,
            Format::Csv => output::write(&csv(&plans)?)?,
            Format::Table => {
                let ids = plans.each_ref().map(|plan| plan.summary.id.short());
                let titles = ids.each_ref().map(String::as_str);
                let overview = [words::names(&plans), words::overview(&plans)].concat();
                let mut tables = vec![table(titles, overview)];
                if self.all {
                    tables.push(table(titles, words::all_metrics(&plans)));
                }
                say_blocks(&tables)?;
            }
        }
        Ok(Exit::Done)
    }
}

/// A row for the id, the verdict, the rank and each metric, unrounded.
fn csv(plans: &[PlanProfile; 2]) -> Result<Vec<u8>> {
    let row = |name: &str, [first, second]: [String; 2]| vec![name.into(), first, second];
    let both = |cell: fn(&PlanProfile) -> String| plans.each_ref().map(cell);
    let verdict =
        |plan: &PlanProfile| or_empty(plan.summary.finding.verdict.map(|verdict| verdict.as_str()));

    let mut rows = vec![
        row("id", both(|plan| plan.summary.id.to_string())),
        row("verdict", both(verdict)),
        row("rank", both(|plan| or_empty(plan.key_figures().rank))),
    ];
    for metric in catalogue::all() {
        let values = words::metric_values(plans, metric.id);
        rows.push(row(metric.id, values.map(or_empty)));
    }
    output::csv_with_header(&["figure", "first", "second"], rows)
}
