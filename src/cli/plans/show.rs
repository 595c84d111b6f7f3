//! What `plans list` and `plans show` print.

use std::path::Path;

use anyhow::{Result, bail};

use crate::app::Blob;
use crate::app::outbox::rendering;
use crate::app::plans::{FetchObject, PlanDetails, PlanSummary, ShowPlan, Status};
use crate::app::qa_records::{RecordDetails, ShowRecord};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::files;
use crate::cli::output::{self, Format, Listing, or_empty, remark, say, say_blocks, say_json};
use crate::domain::digest::Digest;
use crate::domain::time::to_the_minute;
use crate::formats::report::text;
use crate::qa::verdict::Assessment;
use crate::words;

pub fn list(listing: Listing, plans: &[PlanSummary]) -> Result<()> {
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
        [
            plan.id.short(),
            to_the_minute(plan.received_at),
            plan.patient_id.clone(),
            plan.plan_label.clone(),
            plan.machine.clone().unwrap_or_default().to_string(),
            verdict_cell(plan, listing.format).into(),
            reason_codes(plan),
            plan.superseded.to_string(),
            plan.measured.to_string(),
            deliveries(plan),
            plan.state.as_str().into(),
        ]
    })
}

/// A table says why a plan has no verdict. CSV is for programs, so there the cell is empty.
fn verdict_cell(plan: &PlanSummary, format: Format) -> &'static str {
    match plan.finding.verdict {
        Some(verdict) => verdict.as_str(),
        None if format == Format::Csv => "",
        None if plan.status == Status::Imported => "(imported)",
        None => "(queued)",
    }
}

fn reason_codes(plan: &PlanSummary) -> String {
    let reasons = &plan.finding.reasons;
    let mut codes: Vec<&str> = reasons.iter().map(|reason| reason.code.as_str()).collect();
    codes.dedup();
    codes.join(" ")
}

/// The state of each of the plan's deliveries, in one line.
pub fn deliveries(plan: &PlanSummary) -> String {
    let mut states = Vec::new();
    for delivery in &plan.deliveries {
        states.push(format!(
            "{} {}: {}",
            delivery.destination,
            delivery.format,
            delivery.state.as_str()
        ));
    }
    states.join(", ")
}

/// `plans show`. `record_number` asks for one of the plan's signed QA records.
pub fn run(
    context: &Context,
    request: ShowPlan,
    record_number: Option<usize>,
    pdf: Option<&Path>,
    listing: Listing,
) -> Result<Exit> {
    let asks_for_a_report = request.report.is_some();
    let details = context.call(request)?;
    let mut record = None;
    if !asks_for_a_report && details.summary.status != Status::Queued {
        let found = context.call(ShowRecord {
            id: details.record.id.to_string(),
            number: record_number,
        })?;
        record = Some(found).filter(|found| found.document.says_more_than_the_report());
    }

    if let Some(path) = pdf {
        let bytes = match &record {
            Some(record) => record_pdf(context, record)?,
            None => report_pdf(context, &details)?,
        };
        files::write(path, &bytes)?;
    }

    print_details(listing, &details, record.as_ref())?;
    if details.summary.in_doubt && !details.summary.superseded {
        remark(words::IN_DOUBT);
    }
    Ok(Exit::failed_if(details.reproduced == Some(false)))
}

fn record_pdf(context: &Context, record: &RecordDetails) -> Result<Vec<u8>> {
    let file = file_to_draw(context, record.plan_file);
    Ok(rendering::record_pdf(
        &record.document,
        &file,
        &context.settings()?,
    )?)
}

fn report_pdf(context: &Context, details: &PlanDetails) -> Result<Vec<u8>> {
    let (Some(report), Some(document)) = (&details.report, details.document()) else {
        bail!("this plan has no report, so there is no PDF");
    };
    let document = rendering::with_pictures_of(&file_to_draw(context, report.object), document);
    Ok(rendering::pdf(&document, &context.settings()?)?)
}

/// Empty if the plan's file cannot be had. The PDF then has no pictures.
fn file_to_draw(context: &Context, object: Digest) -> Vec<u8> {
    match context.call(FetchObject(object)) {
        Ok(Blob(file)) => file,
        Err(_) => Vec::new(),
    }
}

fn print_details(
    listing: Listing,
    details: &PlanDetails,
    record: Option<&RecordDetails>,
) -> Result<()> {
    match listing.format {
        Format::Json => say_json(&words::qa_records::plan_with_record(details, record)),
        Format::Csv => match &details.assessment {
            Some(assessment) => output::write(&predictions_csv(assessment)?),
            None => list(listing, std::slice::from_ref(&details.summary)),
        },
        Format::Table => {
            let report = match details.document() {
                Some(document) => text::full(&document),
                None => why_no_report(details),
            };
            say(format!("{report}\n"))?;
            let mut blocks = record.map(words::qa_records::in_brief).unwrap_or_default();
            blocks.extend(words::trail(details));
            say_blocks(&blocks)
        }
    }
}

fn why_no_report(details: &PlanDetails) -> String {
    let why = if details.summary.status == Status::Queued {
        "It is in the queue."
    } else {
        "It was only imported, so it has no verdict and no report."
    };
    let record = &details.record;
    text::printable(&format!(
        "Plan {:?}, patient {} [{}]. {why}",
        record.plan_label,
        record.patient_id,
        record.id.short()
    ))
}

/// One row for each prediction. A plan without any still gets a row, for its verdict.
pub fn predictions_csv(assessment: &Assessment) -> Result<Vec<u8>> {
    let header = [
        "id",
        "plan_label",
        "verdict",
        "beam_number",
        "criterion",
        "gpr",
        "lower",
        "model",
        "shadow",
    ];
    let plan_cells = vec![
        assessment.id.to_string(),
        assessment.identity.plan_label.clone(),
        assessment.verdict.as_str().into(),
    ];

    let mut rows = Vec::new();
    for prediction in &assessment.predictions {
        let mut row = plan_cells.clone();
        row.extend([
            or_empty(Option::<i32>::from(prediction.subject)),
            prediction.criterion.name(),
            prediction.gpr.to_string(),
            prediction.lower.to_string(),
            prediction.model.to_string(),
            prediction.shadow.to_string(),
        ]);
        rows.push(row);
    }
    if rows.is_empty() {
        let mut row = plan_cells;
        row.resize(header.len(), String::new());
        rows.push(row);
    }
    output::csv_with_header(&header, rows)
}
