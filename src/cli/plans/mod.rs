//! `plans`, and `assess` for a plan that is not stored.

mod assess;
mod compare;
mod erase;
mod fetch;
mod import;
mod list;
mod record;
mod show;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::context::{Author, Context};
use super::exit::Exit;
use super::output::{Listing, say, say_news};
use crate::app::outbox::{Resend, ResendRecord};
use crate::app::plans::{Reassess, ReviewPlan, ShowPlan};
use crate::words;
pub use assess::Assess;
use fetch::Fetch;

#[derive(Subcommand)]
pub enum Plans {
    /// What was received or imported, oldest first
    List(list::List),
    /// A plan's result, why it was or was not measured, and its deliveries
    Show {
        id: String,
        /// Show this revision's Nth report instead of its latest
        #[arg(long, value_name = "N")]
        report: Option<usize>,
        /// Show the Nth QA record that was signed, even if it is outdated
        #[arg(long, value_name = "N", conflicts_with = "report")]
        record: Option<usize>,
        /// Compute the assessment again from the stored bytes; exit 1 if it differs
        #[arg(long)]
        recompute: bool,
        /// Also write a PDF: the QA record once there is a result or a sign-off, else the report
        #[arg(long, value_name = "FILE")]
        pdf: Option<PathBuf>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Two plans, side by side
    Compare(compare::Compare),
    /// Send the current report again, with the same UIDs
    Resend {
        id: String,
        /// Only to this destination
        #[arg(long, value_name = "NAME")]
        destination: Option<String>,
        /// Send the signed QA record instead
        #[arg(long)]
        record: bool,
        #[command(flatten)]
        author: Author,
    },
    /// Assess again under today's settings and models; another result supersedes the report
    Reassess {
        id: String,
        #[command(flatten)]
        author: Author,
    },
    /// Record the plan's independent dose calculation
    DoseCheck(record::DoseCheck),
    /// Sign the plan's QA record, and take it off the list to measure; its verdict stays
    SignOff {
        #[command(flatten)]
        review: Review,
        /// The report that you have read; it is refused if a later one exists [default: the current one]
        #[arg(long, value_name = "N")]
        report: Option<usize>,
    },
    /// Order a measurement; it supersedes a low-risk report
    Order(Review),
    /// Store past plans to learn from; never sends a report
    Import {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        author: Author,
    },
    /// Get past plans from an archive by DICOM query and retrieve; never sends a report
    Fetch(Fetch),
    /// Remove a patient for good: their plans, reports, results and logs, and their id and name
    Erase(erase::Erase),
}

#[derive(Args)]
pub struct Review {
    id: String,
    #[arg(long, value_name = "NAME")]
    by: String,
    #[arg(long, value_name = "TEXT")]
    why: String,
}

impl Review {
    fn sign_off(self, report: Option<usize>) -> ReviewPlan {
        ReviewPlan {
            id: self.id,
            orders_measurement: false,
            report,
            by: self.by,
            why: self.why,
        }
    }

    fn order(self) -> ReviewPlan {
        ReviewPlan {
            id: self.id,
            orders_measurement: true,
            report: None,
            by: self.by,
            why: self.why,
        }
    }
}

impl Plans {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::List(list) => return list.run(context),
            Self::Compare(compare) => return compare.run(context),
            Self::Show {
                id,
                report,
                record,
                recompute,
                pdf,
                listing,
            } => {
                let request = ShowPlan {
                    id,
                    report,
                    recompute,
                };
                return show::run(context, request, record, pdf.as_deref(), listing);
            }
            Self::Resend {
                id,
                destination,
                record: true,
                author,
            } => {
                let by = author.name();
                context.call(ResendRecord {
                    id,
                    destination,
                    by,
                })?;
                say("The QA record is queued; the running node sends it.")?;
            }
            Self::Resend {
                id,
                destination,
                record: false,
                author,
            } => {
                let by = author.name();
                resend(
                    context,
                    Resend {
                        id,
                        destination,
                        by,
                    },
                )?;
            }
            Self::Reassess { id, author } => {
                let by = author.name();
                let outcome = context.call(Reassess { id, by })?;
                say(words::reassessment(&outcome.plan, outcome.has_new_report))?;
            }
            Self::SignOff { review, report } => record::sign_off(context, review.sign_off(report))?,
            Self::DoseCheck(check) => return check.run(context),
            Self::Order(review) => say_news(&context.call(review.order())?)?,
            Self::Erase(erase) => erase.run(context)?,
            Self::Fetch(fetch) => return fetch.run(context),
            Self::Import { paths, author } => return import::run(context, &paths, &author),
        }
        Ok(Exit::Done)
    }
}

fn resend(context: &Context, request: Resend) -> Result<()> {
    let plan = context.call(request)?;
    say(format!(
        "The report of plan {} is queued; the running node sends it. {}",
        plan.id.short(),
        show::deliveries(&plan)
    ))
}
