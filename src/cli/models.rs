//! `models`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Subcommand;

use super::{
    Author, Context, Exit, files,
    output::{self, Format, Listing, remark, say, say_blocks, say_json, say_lines},
    qa,
};
use crate::{
    commission::{self, Commissioning},
    control,
    describe::{self, ListedModel},
    model::{MAX_FILE_BYTES, Model, ModelCard},
    ops::{
        Blob,
        history::FetchHistory,
        lifecycle::{Activate, FetchObserved, RecordCommissioning, Revalidate},
        models::*,
        rendering,
        routine::Suspend,
    },
    platform,
    report::{article::Block, commissioning, pages},
    settings::Settings,
    store::ModelRecord,
    time::to_the_minute,
};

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
    /// Put a model in shadow, make it live, or put an earlier one back
    Activate {
        id: String,
        #[arg(long, value_name = "NAME")]
        by: String,
        /// Predict, and clear nothing
        #[arg(long)]
        shadow: bool,
        /// Your reason to accept deviations in the end-to-end test
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
    },
    /// Stop a model from clearing plans until it is revalidated
    Suspend {
        id: String,
        #[arg(long, value_name = "NAME")]
        by: String,
        #[arg(long, value_name = "TEXT")]
        why: String,
    },
    /// Lift a suspension or start a new year, on 20 newly measured plans
    Revalidate {
        id: String,
        #[arg(long, value_name = "NAME")]
        by: String,
    },
}

impl Models {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let settings = context.settings()?;
        match self {
            Self::List(listing) => list(listing, context.call(ListModels)?)?,
            Self::Show { id, report, listing } => {
                let details = context.call(ShowModel(id))?;
                show(listing, &details)?;
                report.map(|path| write_report(&settings, &details, &path)).transpose()?;
            }
            Self::Export { id, file } => {
                let id = context.call(ShowModel(id))?.record.id;
                files::write(&file, &context.call(FetchObject(id.0))?.0)?;
                say(format!("Wrote model {} to {}.", id.short(), file.display()))?;
            }
            Self::Import { file, author } => say(context.call(AddModel {
                file: Blob(files::read(&file, MAX_FILE_BYTES)?),
                imported: true,
                by: author.name(),
            })?)?,
            Self::Commission { id, by, report } => return commission(&settings, id, by, report),
            Self::Activate { id, by, shadow, why } => {
                say_lines(&context.call(Activate { id, shadow, by, why: why.unwrap_or_default() })?)?
            }
            Self::Suspend { id, by, why } => {
                say_lines(&context.call(Suspend { id, by, why })?)?;
                qa::list_cleared_plans(context)?;
            }
            Self::Revalidate { id, by } => say_lines(&context.call(Revalidate { id, by })?)?,
        }
        Ok(Exit::Done)
    }
}

fn list(listing: Listing, records: Vec<ModelRecord>) -> Result<()> {
    let header = ["id", "added", "state", "algorithm", "machines", "device", "level", "deciding_criteria", "simulated"];
    listing.print(
        &records.into_iter().map(ListedModel::from).collect::<Vec<_>>(),
        header,
        |ListedModel { state, deciding_criteria, record }| {
            let ModelRecord { id, added_at, algorithm, scope, level, simulated, .. } = record;
            [
                id.short(),
                to_the_minute(*added_at),
                state.to_string(),
                algorithm.clone(),
                scope.machine_names().join(", "),
                scope.device.clone(),
                level.to_string(),
                deciding_criteria.join(", "),
                simulated.to_string(),
            ]
        },
    )
}

fn show(listing: Listing, details: &ModelDetails) -> Result<()> {
    let listed = ListedModel::from(details.record.clone());
    match listing.format {
        Format::Csv => list(listing, vec![listed.record]),
        Format::Json => say_json(&describe::model_json(details)),
        Format::Table => {
            let state = &listed.record.state;
            let or_none = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
            let facts = Block::facts([
                ("Model", listed.record.id.to_string()),
                (
                    "State",
                    state
                        .suspension
                        .as_ref()
                        .map_or(listed.state.into(), |suspension| format!("suspended: {}", suspension.why)),
                ),
                ("Deciding criteria", or_none(listed.deciding_criteria)),
                ("Versions added", or_none(state.added_systems.iter().map(ToString::to_string).collect())),
                (
                    "Reference plans",
                    or_none(
                        state
                            .validation
                            .iter()
                            .flat_map(|validation| &validation.reference_set)
                            .map(|plan| plan.short())
                            .collect(),
                    ),
                ),
            ]);
            say_blocks(
                &[
                    vec![facts],
                    describe::card(&details.card),
                    describe::to_review(&details.to_review)
                        .into_iter()
                        .chain([describe::audit_table(&details.audit)])
                        .collect(),
                ]
                .concat(),
            )
        }
    }
}

fn write_report(settings: &Settings, details: &ModelDetails, path: &Path) -> Result<()> {
    let Some(approval) = &details.record.state.commissioning else {
        bail!(
            "this model has no commissioning report; run `psqa models commission {} --by NAME`",
            details.record.id.short()
        );
    };
    let bytes = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdf")) {
        let commissioning = serde_json::from_slice(&control::call(settings, FetchObject(approval.evidence))?.0)?;
        let signed = commissioning::Signed {
            commissioning: &commissioning,
            card: &details.card,
            by: &approval.by,
            at: approval.at,
        };
        pages::pdf(&commissioning::article(&signed), &rendering::fonts(settings)?)?
    } else {
        control::call(settings, FetchObject(approval.report))?.0
    };
    files::write(path, &bytes)?;
    remark(format!("The commissioning report is in {}", path.display()));
    Ok(())
}

/// Gathers the evidence in this process, records it, and writes the report.
pub fn judge(
    settings: &Settings,
    id: String,
    by: String,
    report: Option<PathBuf>,
) -> Result<(Commissioning, ModelCard)> {
    let (record, observed) = control::call(settings, FetchObserved(id))?;
    let model = Model::from_bytes(&control::call(settings, FetchObject(record.id.0))?.0)?;
    let history = control::call(settings, FetchHistory { machines: Vec::new() })?.history;
    let bar = output::progress("Commissioning", commission::ticks(&model.card));
    let commissioning = Commissioning::of(record.id, &model, &history, &observed, &|| bar.inc(1));
    bar.finish();
    control::call(settings, RecordCommissioning { commissioning: commissioning.clone(), by })?;
    let path =
        report.unwrap_or_else(|| settings.path.with_file_name(format!("commissioning-{}.html", record.id.short())));
    write_report(settings, &control::call(settings, ShowModel(record.id.to_string()))?, &path)?;
    Ok((commissioning, model.card))
}

fn commission(settings: &Settings, id: String, by: String, report: Option<PathBuf>) -> Result<Exit> {
    platform::lower_priority();
    let (commissioning, card) = judge(settings, id, by, report)?;
    let scenarios =
        if commissioning.scenarios.is_empty() { Vec::new() } else { commissioning::scenarios(&commissioning, &card) };
    say_blocks(&[commissioning::summary(&commissioning, &card), scenarios].concat())?;
    Ok(Exit::failed_if(!commissioning.has_passed()))
}
