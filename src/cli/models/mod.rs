//! `models`: showing them, commissioning them, and putting them in or out of use.

mod commission;
mod show;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;

use super::checks::{CheckOptions, conclude_or_refuse};
use super::context::{Author, Context};
use super::exit::Exit;
use super::files;
use super::output::{Listing, say, say_news};
use super::pages::write_commissioning_report;
use super::status::list_cleared_plans;
use crate::app::Blob;
use crate::app::models::{Activate, AddModel, ListModels, Revalidate, ShowModel, Suspend};
use crate::app::plans::FetchObject;
use crate::domain::names::MachineName;
use crate::learn::model::MAX_FILE_BYTES;
pub use commission::commission_and_write_report;

#[derive(Subcommand)]
pub enum Models {
    /// Every model and its state
    List(Listing),
    /// A model's card, results and history
    Show {
        id: String,
        /// Also write its latest commissioning report to this .html or .pdf file
        #[arg(long, value_name = "FILE")]
        report: Option<PathBuf>,
        /// Write the page of its Nth check instead
        #[arg(long, value_name = "N", requires = "report")]
        check: Option<usize>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Write a model to a file. It holds no patient's name or id
    Export { id: String, file: PathBuf },
    /// Add a model from a file; it is commissioned here like any other
    Import {
        file: PathBuf,
        #[command(flatten)]
        author: Author,
    },
    /// Judge a model on plans that it never saw; exit 1 if it falls short
    Commission {
        id: String,
        #[arg(long, value_name = "NAME")]
        by: String,
        /// The .html or .pdf file to write the report to [default: commissioning-ID.html beside the settings]
        #[arg(long, value_name = "FILE")]
        report: Option<PathBuf>,
    },
    /// Put a model in shadow, make it live on each machine that has earned that, or put an earlier one back
    Activate {
        id: String,
        #[arg(long, value_name = "NAME")]
        by: String,
        /// Predict, and clear nothing
        #[arg(long)]
        shadow: bool,
        #[command(flatten)]
        options: CheckOptions,
    },
    /// Stop a model from clearing plans until it is revalidated
    Suspend {
        id: String,
        /// Only on this machine; may be repeated [default: on all]
        #[arg(long = "machine", value_name = "NAME")]
        machines: Vec<MachineName>,
        #[arg(long, value_name = "NAME")]
        by: String,
        #[arg(long, value_name = "TEXT")]
        why: String,
    },
    /// Lift a suspension or start a new year, on 20 newly measured plans of each machine
    Revalidate {
        id: String,
        #[arg(long, value_name = "NAME")]
        by: String,
        #[command(flatten)]
        options: CheckOptions,
    },
}

impl Models {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let settings = context.settings()?;
        match self {
            Self::List(listing) => show::list(listing, &context.call(ListModels)?)?,
            Self::Show {
                id,
                report,
                check,
                listing,
            } => {
                let details = context.call(ShowModel(id))?;
                show::details(listing, &details)?;
                if let Some(path) = report {
                    match check {
                        Some(number) => show::write_check(&settings, &details, number, &path)?,
                        None => write_commissioning_report(&settings, &details, &path)?,
                    }
                }
            }
            Self::Export { id, file } => export(context, id, &file)?,
            Self::Import { file, author } => import(context, &file, &author)?,
            Self::Commission { id, by, report } => {
                return commission::run(&settings, &id, &by, report);
            }
            Self::Activate {
                id,
                by,
                shadow,
                options,
            } => {
                let checked = context.call(Activate {
                    id,
                    machines: options.machines.clone(),
                    shadow,
                    by,
                    why: options.why(),
                })?;
                conclude_or_refuse(&settings, &checked, &options)?;
            }
            Self::Suspend {
                id,
                machines,
                by,
                why,
            } => {
                let suspend = Suspend {
                    id,
                    machines,
                    by,
                    why,
                };
                say_news(&context.call(suspend)?)?;
                list_cleared_plans(context)?;
            }
            Self::Revalidate { id, by, options } => {
                let checked = context.call(Revalidate {
                    id,
                    machines: options.machines.clone(),
                    by,
                    why: options.why(),
                })?;
                conclude_or_refuse(&settings, &checked, &options)?;
            }
        }
        Ok(Exit::Done)
    }
}

fn export(context: &Context, start_of_id: String, file: &Path) -> Result<()> {
    let id = context.call(ShowModel(start_of_id))?.model.record.id;
    let Blob(bytes) = context.call(FetchObject(id.0))?;
    files::write(file, &bytes)?;
    say(format!("Wrote model {} to {}.", id.short(), file.display()))
}

fn import(context: &Context, file: &Path, author: &Author) -> Result<()> {
    let id = context.call(AddModel {
        file: Blob(files::read(file, MAX_FILE_BYTES)?),
        imported: true,
        by: author.name(),
    })?;
    say(id)
}
