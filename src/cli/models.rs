//! `models`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Subcommand;

use super::output::{self, Format, Listing, remark, say, say_blocks, say_json, say_lines};
use super::qa::{self, CheckOptions, is_pdf};
use super::{Author, Context, Exit, files};
use crate::app::history::FetchHistory;
use crate::app::lifecycle::{Activate, FetchObserved, RecordCommissioning, Revalidate};
use crate::app::models::*;
use crate::app::routine::Suspend;
use crate::app::status::ModelView;
use crate::app::{Blob, control, rendering};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::{commissioning, pages};
use crate::learn::model::{MAX_FILE_BYTES, Model, ModelCard};
use crate::qa::commissioning::{Commissioning, ticks};
use crate::system::platform;
use crate::system::settings::Settings;
use crate::words;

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
        machines: Vec<String>,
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
            Self::List(listing) => list(listing, context.call(ListModels)?)?,
            Self::Show {
                id,
                report,
                check,
                listing,
            } => {
                let details = context.call(ShowModel(id))?;
                show(listing, &details)?;
                match (report, check) {
                    (Some(path), Some(number)) => write_check(&settings, &details, number, &path)?,
                    (Some(path), None) => write_report(&settings, &details, &path)?,
                    (None, _) => {}
                }
            }
            Self::Export { id, file } => {
                let id = context.call(ShowModel(id))?.model.record.id;
                files::write(&file, &context.call(FetchObject(id.0))?.0)?;
                say(format!("Wrote model {} to {}.", id.short(), file.display()))?;
            }
            Self::Import { file, author } => say(context.call(AddModel {
                file: Blob(files::read(&file, MAX_FILE_BYTES)?),
                imported: true,
                by: author.name(),
            })?)?,
            Self::Commission { id, by, report } => return commission(&settings, id, by, report),
            Self::Activate {
                id,
                by,
                shadow,
                options,
            } => {
                let activate = Activate {
                    id,
                    machines: options.machines.clone(),
                    shadow,
                    by,
                    why: options.why(),
                };
                qa::conclude_or_refuse(&settings, context.call(activate)?, &options)?;
            }
            Self::Suspend {
                id,
                machines,
                by,
                why,
            } => {
                say_lines(&context.call(Suspend {
                    id,
                    machines,
                    by,
                    why,
                })?)?;
                qa::list_cleared_plans(context)?;
            }
            Self::Revalidate { id, by, options } => {
                let revalidate = Revalidate {
                    id,
                    machines: options.machines.clone(),
                    by,
                    why: options.why(),
                };
                qa::conclude_or_refuse(&settings, context.call(revalidate)?, &options)?;
            }
        }
        Ok(Exit::Done)
    }
}

fn list(listing: Listing, models: Vec<ModelView>) -> Result<()> {
    let header = [
        "id",
        "added",
        "state",
        "algorithm",
        "machines",
        "device",
        "level",
        "deciding_criteria",
        "simulated",
        "clears_on",
    ];
    listing.print(&models, header, |model| {
        let record = &model.record;
        let clearing = model.machines.iter().filter(|machine| machine.may_clear);
        [
            record.id.short(),
            to_the_minute(record.added_at),
            model.state.clone(),
            record.algorithm.clone(),
            record.scope.machine_names().join(", "),
            record.scope.device.clone(),
            record.level.to_string(),
            model.deciding_criteria.join(", "),
            record.simulated.to_string(),
            clearing
                .map(|machine| machine.standing.machine.as_str())
                .collect::<Vec<_>>()
                .join(", "),
        ]
    })
}

fn show(listing: Listing, details: &ModelDetails) -> Result<()> {
    match listing.format {
        Format::Csv => list(listing, vec![details.model.clone()]),
        Format::Json => say_json(details),
        Format::Table => {
            let mut blocks = vec![overview(&details.model), words::machines(&details.model)];
            blocks.extend(words::card(&details.card));
            blocks.extend(words::checks(&details.checks));
            blocks.extend(words::to_review(&details.to_review));
            blocks.push(words::audit_table(&details.audit));
            say_blocks(&blocks)
        }
    }
}

fn overview(model: &ModelView) -> Block {
    let or_none = |items: Vec<String>| {
        if items.is_empty() {
            "none".into()
        } else {
            items.join(", ")
        }
    };
    let mut facts = vec![
        ("Model".to_string(), model.record.id.to_string()),
        ("State".into(), model.state.clone()),
        (
            "Deciding criteria".into(),
            or_none(model.deciding_criteria.clone()),
        ),
        (
            "Versions added".into(),
            or_none(
                model
                    .added_systems
                    .iter()
                    .map(ToString::to_string)
                    .collect(),
            ),
        ),
    ];
    for standing in model.machines.iter().map(|machine| &machine.standing) {
        let plans = standing
            .validation
            .iter()
            .flat_map(|validation| &validation.reference_set);
        facts.push((
            format!("Reference plans, {}", standing.machine),
            or_none(plans.map(|plan| plan.short()).collect()),
        ));
    }
    Block::Facts(facts)
}

fn write_report(settings: &Settings, details: &ModelDetails, path: &Path) -> Result<()> {
    let Some(approval) = &details.model.commissioning else {
        bail!(
            "this model has no commissioning report; run `psqa models commission {} --by NAME`",
            details.model.record.id.short()
        );
    };
    let bytes = if is_pdf(path) {
        let commissioning = serde_json::from_slice(
            &control::call(settings, FetchObject(approval.page.evidence))?.0,
        )?;
        let signed = commissioning::Signed {
            commissioning: &commissioning,
            card: &details.card,
            by: &approval.by,
            at: approval.at,
        };
        pages::pdf(
            &commissioning::article(&signed),
            &rendering::fonts(settings)?,
        )?
    } else {
        control::call(settings, FetchObject(approval.page.report))?.0
    };
    files::write(path, &bytes)?;
    remark(format!("The commissioning report is in {}", path.display()));
    Ok(())
}

fn write_check(
    settings: &Settings,
    details: &ModelDetails,
    number: usize,
    path: &Path,
) -> Result<()> {
    let Some(check) = details.checks.get(number.wrapping_sub(1)) else {
        bail!(
            "this model has {} checks, counted from 1",
            details.checks.len()
        );
    };
    let Some(page) = check.page else {
        bail!("check {number} was made by an earlier version of psqa, which left no page")
    };
    qa::write_page(settings, page, path)
}

/// Gathers the evidence in this process, records it, and writes the report.
pub fn judge(
    settings: &Settings,
    id: String,
    by: String,
    report: Option<PathBuf>,
) -> Result<(Commissioning, ModelCard)> {
    let background = control::call(settings, FetchObserved(id))?;
    let id = background.model;
    let model = Model::from_bytes(&control::call(settings, FetchObject(id.0))?.0)?;
    let history = control::call(
        settings,
        FetchHistory {
            machines: Vec::new(),
        },
    )?
    .history;
    let bar = output::progress("Commissioning", ticks(&model.card));
    let commissioning = Commissioning::of(&model, &history, &background, &|| bar.inc(1));
    bar.finish();
    control::call(
        settings,
        RecordCommissioning {
            commissioning: commissioning.clone(),
            by,
        },
    )?;
    let path = report.unwrap_or_else(|| {
        settings
            .path
            .with_file_name(format!("commissioning-{}.html", id.short()))
    });
    write_report(
        settings,
        &control::call(settings, ShowModel(id.to_string()))?,
        &path,
    )?;
    Ok((commissioning, model.card))
}

fn commission(
    settings: &Settings,
    id: String,
    by: String,
    report: Option<PathBuf>,
) -> Result<Exit> {
    platform::lower_priority();
    let (commissioning, card) = judge(settings, id, by, report)?;
    let scenarios = if commissioning.scenarios.is_empty() {
        Vec::new()
    } else {
        commissioning::scenarios(&commissioning, &card)
    };
    say_blocks(&[commissioning::summary(&commissioning, &card), scenarios].concat())?;
    Ok(Exit::failed_if(!commissioning.has_passed()))
}
