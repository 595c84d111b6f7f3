//! Uploading a measurement file: a dry run first, and then the very same rows.

use std::sync::Arc;

use axum::http::header;
use axum::response::IntoResponse;
use clap::ValueEnum;
use encoding_rs::Encoding;
use maud::{Markup, html};

use crate::app::sheets::{FetchMappings, ImportSheet};
use crate::domain::digest::Digest;
use crate::formats::sheets::{DateOrder, Header, Options, Sheet, Source, column_mapping};
use crate::web::frame;
use crate::web::visit::{Answer, Problem, Visit};
use crate::words::ImportSummary;

const PROBLEMS_SHOWN: usize = 100;

/// Held in memory with the login, until it is replaced.
pub struct Upload {
    sheet: Sheet,
    file: Digest,
    /// Ties the import button to the dry run beside it, whatever another tab has uploaded since.
    ticket: String,
}

fn held(visit: &Visit) -> Option<Arc<Upload>> {
    visit
        .app
        .logins
        .update(visit.login.as_ref()?.0, |login| login.upload.clone())?
}

fn run(visit: &Visit, upload: &Upload, dry_run: bool) -> Result<ImportSummary, Problem> {
    if let Some(stop) = upload.sheet.stops.first() {
        return Err(format!("the file cannot be imported: {stop}").into());
    }
    let added = visit.run(ImportSheet::new(
        &upload.sheet,
        "an upload".into(),
        upload.file,
        dry_run,
        visit.by(),
    ))?;
    Ok(ImportSummary::of(
        &upload.sheet,
        added,
        &visit.app.ops.settings().clinic,
        dry_run,
    ))
}

fn read(visit: &Visit) -> Result<Upload, String> {
    let lines = |name: &str| {
        visit
            .raw(name)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let options = Options {
        columns: lines("columns")
            .iter()
            .map(|line| column_mapping(line))
            .collect::<Result<_, _>>()?,
        ignored: lines("ignore"),
        remembered: visit.run(FetchMappings).map_err(|Problem(_, why)| why)?,
        today: Some(visit.now.date_naive()),
        device: visit.filled("device"),
        tolerance: visit
            .filled("criterion")
            .map(|text| text.parse())
            .transpose()?,
        normalisation: visit
            .filled("normalisation")
            .map(|text| text.parse())
            .transpose()?,
        dose_threshold: visit
            .filled("dose_threshold")
            .map(|text| {
                text.parse()
                    .map_err(|_| "the dose threshold is not a number")
            })
            .transpose()?,
        date_order: visit
            .filled("date_order")
            .map(|text| DateOrder::from_str(&text, true))
            .transpose()?,
    };
    let encoding = visit
        .filled("encoding")
        .map(|label| Encoding::for_label(label.as_bytes()).ok_or("that encoding is not known"))
        .transpose()?;
    let sheet = Sheet::read(
        &Source {
            bytes: &visit.file,
            encoding,
            sheet: visit.filled("sheet").as_deref(),
        },
        &options,
    );
    let sheet = sheet.map_err(|problem| {
        format!("the file cannot be imported: {problem}. The options are the fields below.")
    })?;
    Ok(Upload {
        sheet,
        file: Digest::of(&visit.file),
        ticket: crate::app::users::random_secret(16),
    })
}

pub fn hold(visit: &Visit) -> Answer {
    let upload = read(visit).map(Arc::new);
    visit.login.iter().for_each(|(key, _)| {
        _ = visit
            .app
            .logins
            .update(*key, |login| login.upload = upload.clone().ok())
    });
    visit.then_show("/upload", upload.map(|_| Vec::new()).map_err(Problem::from))
}

pub fn import(visit: &Visit) -> Answer {
    let upload = held(visit)
        .filter(|upload| upload.ticket == visit.raw("ticket"))
        .ok_or(Problem::from("upload the file again".to_string()));
    visit.then_show(
        "/upload",
        upload
            .and_then(|upload| run(visit, &upload, false))
            .map(|summary| summary.lines),
    )
}

pub fn problems(visit: &Visit) -> Answer {
    let upload = held(visit).ok_or("upload the file again".to_string())?;
    let file = upload
        .sheet
        .problem_file(&run(visit, &upload, true)?.problems)?;
    Ok((
        [
            (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
            (
                header::CONTENT_DISPOSITION,
                "attachment; filename=\"problems.csv\"",
            ),
        ],
        file,
    )
        .into_response())
}

fn columns(header: &Header) -> Markup {
    let rows = html! {
        @for column in &header.columns { tr { td { (column.name) } td { (ImportSummary::role(&column.role)) } } }
    };
    frame::table(
        &[&format!("Column on line {}", header.line), "Read as"],
        rows,
    )
}

fn stopped(sheet: &Sheet) -> Markup {
    html! {
        h2 { "This file cannot be imported yet" }
        ul { @for stop in &sheet.stops { li { (stop) } } }
        p { "The options are the fields below. Fill them in, and choose the file again." }
        @for header in &sheet.headers { (columns(header)) }
    }
}

fn dry_run(visit: &Visit, upload: &Upload) -> Result<Markup, Problem> {
    if !upload.sheet.stops.is_empty() {
        return Ok(stopped(&upload.sheet));
    }
    let summary = run(visit, upload, true)?;
    let problems = html! { @for (&index, problem) in summary.problems.iter().take(PROBLEMS_SHOWN) { tr { td { (upload.sheet.entries[index].0) } td { (problem) } } } };
    Ok(html! {
        h2 { "Dry run" }
        p.lines { (summary.lines.join("\n")) }
        @for header in &upload.sheet.headers { (columns(header)) }
        @if summary.new > 0 { (visit.form("/upload/import", html! { button.primary name="ticket" value=(upload.ticket) { "Import " (summary.new) " results" } })) }
        @else if !summary.problems.is_empty() { (visit.form("/upload/import", html! { button name="ticket" value=(upload.ticket) { "Keep the rows as waiting results" } })) }
        @if !summary.problems.is_empty() {
            (frame::table(&["Line", "Why it is not imported"], problems))
            p { a href="/upload/problems.csv" { "Download all " (summary.problems.len()) " rows with problems" } ", correct them, and upload that file." }
        }
        h2 { "Another file" }
    })
}

pub fn page(visit: &Visit) -> Answer {
    let content = html! {
        h1 { "Upload results" }
        @if let Some(upload) = held(visit) { (dry_run(visit, &upload)?) }
        p { "CSV or XLSX: an export of Delta4, SNC Patient, VeriSoft, Portal Dosimetry or myQA, or a table with the columns " code { "patient_id, plan_label, date, device, criterion, gpr" } ". Nothing is stored until you have seen the dry run." }
        form method="post" action="/upload" enctype="multipart/form-data" {
            (visit.form_token())
            label.full { "File" input type="file" name="file" accept=".csv,.tsv,.txt,.xlsx" required; }
            fieldset.full {
                legend { "Only where the file does not say" }
                label { "QA device" input name="device"; }
                label { "Criterion" input name="criterion" placeholder="3%/2mm"; }
                (frame::select("Normalisation", "normalisation", "", [("", "As in the settings"), ("global", "Global"), ("local", "Local")]))
                label { "Dose threshold (%)" input.rate name="dose_threshold" inputmode="decimal"; }
                (frame::select("Date order", "date_order", "", [("", "As the dates show"), ("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first")]))
                label { "Encoding" input name="encoding" placeholder="utf-8"; }
                label { "Sheet" input name="sheet"; }
                label { "Other column names, one on each line" textarea.wide name="columns" rows="2" placeholder="gpr=Pass rate" {} }
                label { "Columns to ignore, one on each line" textarea.wide name="ignore" rows="2" {} }
            }
            button.primary { "Dry run" }
        }
    };
    visit.show("/upload", "Upload results", content)
}
