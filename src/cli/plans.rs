//! `assess` and `plans`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::output::{self, Format, Listing, remark, say, say_blocks, say_json};
use super::{Author, Context, Exit, files};
use crate::app::history::{ImportPlans, Imported};
use crate::app::outbox::Resend;
use crate::app::plans::*;
use crate::app::review::ReviewPlan;
use crate::app::waiting::MatchWaiting;
use crate::app::{Blob, control, rendering};
use crate::domain::plan::Declined;
use crate::domain::time::to_the_minute;
use crate::formats::dicom::file::MAX_OBJECT_BYTES;
use crate::formats::report::{Document, text};
use crate::qa::verdict::{Assessment, Prediction, Verdict};
use crate::words::{self, merged, shadow_predictions, trail};

/// Plans are handed to the store in requests of about this size.
const IMPORT_BATCH_BYTES: usize = 16 << 20;

#[derive(Args)]
pub struct Assess {
    file: PathBuf,
    /// Also write the report as a PDF
    #[arg(long, value_name = "FILE")]
    pdf: Option<PathBuf>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Subcommand)]
pub enum Plans {
    /// What was received or imported, oldest first
    List {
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
    },
    /// A plan's result, why it was or was not measured, and its deliveries
    Show {
        id: String,
        /// Show this revision's Nth report instead of its latest
        #[arg(long, value_name = "N")]
        report: Option<usize>,
        /// Compute the assessment again from the stored bytes; exit 1 if it differs
        #[arg(long)]
        recompute: bool,
        /// Also write the report as a PDF
        #[arg(long, value_name = "FILE")]
        pdf: Option<PathBuf>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Send the current report again, with the same UIDs
    Resend {
        id: String,
        /// Only to this destination
        #[arg(long, value_name = "NAME")]
        destination: Option<String>,
        #[command(flatten)]
        author: Author,
    },
    /// Assess again under today's settings and models; another result supersedes the report
    Reassess {
        id: String,
        #[command(flatten)]
        author: Author,
    },
    /// Take a plan off the list to measure, with a reason; its verdict stays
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
    fn run(self, context: &Context, orders_measurement: bool, report: Option<usize>) -> Result<()> {
        output::say_lines(&context.call(ReviewPlan {
            id: self.id,
            orders_measurement,
            report,
            by: self.by,
            why: self.why,
        })?)
    }
}

impl Assess {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let settings = context.settings()?;
        let assessment = control::call(
            &settings,
            AssessFile(Blob(files::read(&self.file, MAX_OBJECT_BYTES)?)),
        )?;
        if let Some(path) = &self.pdf {
            files::write(
                path,
                &rendering::pdf(&Document::new(&assessment, None), &settings)?,
            )?;
        }
        match self.listing.format {
            Format::Json => say_json(&merged([
                serde_json::to_value(&assessment)?,
                json!({"superseded": false, "deliveries": []}),
            ]))?,
            Format::Csv => predictions_csv(self.listing, &assessment)?,
            Format::Table => {
                say(text::full(&Document::new(&assessment, None)))?;
                shadow_predictions(&assessment)
                    .map(|table| say(format!("\n{}", text::blocks(&[table]))))
                    .transpose()?;
            }
        }
        Ok(Exit::failed_if(
            assessment
                .reasons
                .iter()
                .any(|reason| reason.code == "not_a_plan"),
        ))
    }
}

impl Plans {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::List {
                search,
                verdict,
                limit,
                listing,
            } => list(
                listing,
                &context.call(ListPlans {
                    search,
                    verdict,
                    limit,
                })?,
            )?,
            Self::Show {
                id,
                report,
                recompute,
                pdf,
                listing,
            } => {
                let details = context.call(ShowPlan {
                    id,
                    report,
                    recompute,
                })?;
                if let Some(path) = &pdf {
                    let document = details
                        .document()
                        .context("this plan has no report, so there is no PDF")?;
                    files::write(path, &rendering::pdf(&document, &context.settings()?)?)?;
                }
                show(listing, &details)?;
                if details.summary.in_doubt && !details.summary.superseded {
                    remark(words::IN_DOUBT);
                }
                return Ok(Exit::failed_if(details.reproduced == Some(false)));
            }
            Self::Resend {
                id,
                destination,
                author,
            } => {
                let plan = context.call(Resend {
                    id,
                    destination,
                    by: author.name(),
                })?;
                say(format!(
                    "The report of plan {} is queued; the running node sends it. {}",
                    plan.id.short(),
                    deliveries(&plan)
                ))?;
            }
            Self::Reassess { id, author } => {
                let (plan, changed) = context.call(Reassess {
                    id,
                    by: author.name(),
                })?;
                say(words::reassessment(&plan, changed))?;
            }
            Self::SignOff { review, report } => review.run(context, false, report)?,
            Self::Order(review) => review.run(context, true, None)?,
            Self::Import { paths, author } => return import(context, &paths, &author),
        }
        Ok(Exit::Done)
    }
}

fn deliveries(plan: &PlanSummary) -> String {
    plan.deliveries
        .iter()
        .map(|delivery| {
            format!(
                "{} {}: {}",
                delivery.destination,
                delivery.format,
                delivery.state.as_str()
            )
        })
        .collect::<Vec<_>>()
        .join(", ")
}

fn list(listing: Listing, plans: &[PlanSummary]) -> Result<()> {
    let header = [
        "id",
        "received",
        "patient_id",
        "plan_label",
        "machine",
        "verdict",
        "reasons",
        "superseded",
        "measured",
        "deliveries",
        "state",
    ];
    listing.print(plans, header, |plan| {
        let mut codes: Vec<&str> = plan
            .finding
            .reasons
            .iter()
            .map(|reason| reason.code.as_str())
            .collect();
        codes.dedup();
        let without_verdict = match plan.status {
            _ if listing.format == Format::Csv => "",
            Status::Imported => "(imported)",
            _ => "(queued)",
        };
        [
            plan.id.short(),
            to_the_minute(plan.received_at),
            plan.patient_id.clone(),
            plan.plan_label.clone(),
            plan.machine.clone().unwrap_or_default(),
            plan.finding
                .verdict
                .map_or(without_verdict, Verdict::as_str)
                .into(),
            codes.join(" "),
            plan.superseded.to_string(),
            plan.measured.to_string(),
            deliveries(plan),
            plan.state.as_str().into(),
        ]
    })
}

fn predictions_csv(listing: Listing, assessment: &Assessment) -> Result<()> {
    let rows: Vec<Option<&Prediction>> = if assessment.predictions.is_empty() {
        vec![None]
    } else {
        assessment.predictions.iter().map(Some).collect()
    };
    listing.print(
        &rows,
        [
            "id",
            "plan_label",
            "verdict",
            "beam_number",
            "criterion",
            "gpr",
            "lower",
            "model",
            "shadow",
        ],
        |row| {
            let cell = |of: fn(&Prediction) -> String| row.map(of).unwrap_or_default();
            [
                assessment.id.to_string(),
                assessment.identity.plan_label.clone(),
                assessment.verdict.as_str().into(),
                cell(|own| {
                    Option::<i32>::from(own.subject)
                        .map(|number| number.to_string())
                        .unwrap_or_default()
                }),
                cell(|own| own.criterion.name()),
                cell(|own| own.gpr.to_string()),
                cell(|own| own.lower.to_string()),
                cell(|own| own.model.to_string()),
                cell(|own| own.shadow.to_string()),
            ]
        },
    )
}

fn show(listing: Listing, details: &PlanDetails) -> Result<()> {
    let PlanDetails {
        summary,
        record,
        assessment,
        ..
    } = details;
    match (listing.format, assessment) {
        (Format::Json, _) => say_json(&words::plan_json(details)),
        (Format::Csv, Some(assessment)) => predictions_csv(listing, assessment),
        (Format::Csv, None) => list(listing, std::slice::from_ref(summary)),
        (Format::Table, _) => {
            let waiting = if summary.status == Status::Queued {
                "It is in the queue."
            } else {
                "It was only imported, so it has no verdict and no report."
            };
            let without = || {
                text::printable(&format!(
                    "Plan {:?}, patient {} [{}]. {waiting}",
                    record.plan_label,
                    record.patient_id,
                    record.id.short()
                ))
            };
            say(format!(
                "{}\n",
                details.document().as_ref().map_or_else(without, text::full)
            ))?;
            say_blocks(&trail(details))
        }
    }
}

#[derive(Default)]
struct Tally {
    new: usize,
    known: usize,
    failed: usize,
    passed_over: usize,
    unusable: BTreeMap<String, usize>,
}

fn import(context: &Context, named: &[PathBuf], author: &Author) -> Result<Exit> {
    let settings = context.settings()?;
    let (paths, failed) = files::walk(named);
    let bar = output::quiet_progress("Importing plans", paths.len());
    let mut tally = Tally {
        failed,
        ..Tally::default()
    };
    let mut unread = paths.iter().inspect(|_| bar.inc(1)).peekable();
    while unread.peek().is_some() {
        let (mut names, mut files, mut bytes, mut problems) =
            (Vec::new(), Vec::new(), 0, Vec::new());
        while let Some(path) = unread.next_if(|_| bytes < IMPORT_BATCH_BYTES) {
            match files::read_if_plan(path) {
                Ok(Some(file)) => {
                    bytes += file.len();
                    names.push(path);
                    files.push(Blob(file));
                }
                Ok(None) => {
                    tally.passed_over += 1;
                    if named.contains(path) {
                        bar.suspend(|| {
                            remark(format!(
                                "{}: passed over: {}",
                                path.display(),
                                Declined::NotAPlan
                            ))
                        });
                    }
                }
                Err(error) => problems.push((path, error.to_string())),
            }
        }
        for (path, outcome) in names.into_iter().zip(control::call(
            &settings,
            ImportPlans {
                files,
                by: author.name(),
            },
        )?) {
            match outcome {
                Imported::New(unusable) => {
                    tally.new += 1;
                    unusable
                        .into_iter()
                        .for_each(|reason| *tally.unusable.entry(reason).or_default() += 1);
                }
                Imported::AlreadyStored => tally.known += 1,
                Imported::Refused(problem) => problems.push((path, problem)),
            }
        }
        tally.failed += problems.len();
        bar.suspend(|| {
            problems.iter().for_each(|(path, problem)| {
                remark(format!("{}: not imported: {problem}", path.display()))
            })
        });
    }
    bar.finish_and_clear();
    let Tally {
        new,
        known,
        failed,
        passed_over,
        unusable,
    } = tally;
    say(format!(
        "{new} plans imported, {known} already stored, {failed} not imported, {passed_over} other files passed over. Nothing is sent for them."
    ))?;
    output::say_lines(
        &unusable
            .iter()
            .map(|(reason, count)| format!("{count} of them cannot be trained on: {reason}"))
            .collect::<Vec<_>>(),
    )?;
    if new + known > 0 {
        output::say_lines(&control::call(&settings, MatchWaiting)?)?;
    }
    Ok(Exit::failed_if(failed > 0 || new + known == 0))
}
