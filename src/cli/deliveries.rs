//! `deliveries` and `test-alert`.

use anyhow::Result;
use clap::Subcommand;

use super::context::{Author, Context};
use super::exit::Exit;
use super::output::{Listing, say};
use crate::app::alerts::TestAlert;
use crate::app::outbox::{DropQueue, ListUndelivered, MoveQueue};
use crate::domain::time::to_the_minute;

#[derive(Subcommand)]
pub enum Deliveries {
    /// The deliveries that have failed, then each destination's queue in order
    List(Listing),
    /// Give the queue of a renamed or removed destination, and its later corrections, to another
    Move {
        /// The name that is no longer in the settings
        from: String,
        /// A destination in the settings
        to: String,
        #[command(flatten)]
        author: Author,
        /// The reason, for the audit log
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
    },
    /// Give up a destination's pending and failed deliveries; the reports stay stored
    Drop {
        destination: String,
        /// Only those of this plan
        #[arg(long, value_name = "ID")]
        plan: Option<String>,
        #[command(flatten)]
        author: Author,
        /// The reason, for the audit log
        #[arg(long, value_name = "TEXT")]
        why: String,
    },
}

impl Deliveries {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::List(listing) => list(context, listing)?,
            Self::Move {
                from,
                to,
                author,
                why,
            } => {
                let plans = context.call(MoveQueue {
                    from: from.clone(),
                    to: to.clone(),
                    by: author.name(),
                    why: why.unwrap_or_default(),
                })?;
                say(format!("Plans moved from {from} to {to}: {}.", plans.len()))?;
                say(format!(
                    "{to} will also get the corrections of what {from} was sent."
                ))?;
            }
            Self::Drop {
                destination,
                plan,
                author,
                why,
            } => {
                let request = DropQueue {
                    destination,
                    plan,
                    by: author.name(),
                    why,
                };
                drop_queue(context, request)?;
            }
        }
        Ok(Exit::Done)
    }
}

fn drop_queue(context: &Context, request: DropQueue) -> Result<()> {
    let dropped = context.call(request)?;
    say(format!("Deliveries dropped: {}.", dropped.len()))?;
    for correction in dropped.iter().filter(|delivery| delivery.is_correction) {
        say(format!(
            "Plan {} must be measured, but {} may still show it as low risk.",
            correction.plan.short(),
            correction.destination
        ))?;
    }
    Ok(())
}

fn list(context: &Context, listing: Listing) -> Result<()> {
    let settings = context.settings()?;
    let columns = [
        "destination",
        "plan",
        "format",
        "state",
        "correction",
        "queued",
        "attempts",
        "detail",
    ];
    listing.print(&context.call(ListUndelivered)?, columns, |delivery| {
        let detail = match settings.destination(&delivery.destination) {
            Some(_) => &delivery.detail,
            None => "the destination is no longer in the settings",
        };
        [
            delivery.destination.clone(),
            delivery.plan.short(),
            delivery.format.to_string(),
            delivery.state.as_str().into(),
            if delivery.is_correction { "yes" } else { "no" }.into(),
            to_the_minute(delivery.queued_at),
            delivery.attempts.to_string(),
            detail.into(),
        ]
    })
}

pub fn test_alert(context: &Context) -> Result<Exit> {
    context.call(TestAlert)?;
    say("The alert command succeeded. See that the test alert has reached you.")?;
    Ok(Exit::Done)
}
