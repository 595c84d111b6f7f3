//! Uploading a file of results. It is held with the login, shown as a dry run, and then imported,
//! so that what is stored is exactly what was seen.

use std::sync::Arc;

use axum::http::header;
use axum::response::IntoResponse;
use clap::ValueEnum;
use encoding_rs::Encoding;
use maud::{Markup, html};

use crate::app::admin::users::random_secret;
use crate::app::results::{FetchMappings, ImportSheet};
use crate::domain::digest::Digest;
use crate::domain::names::DeviceName;
use crate::formats::results_file;
use crate::formats::sheets::{DateOrder, Header, Options, Sheet, Source, column_mapping};
use crate::web::form::Form;
use crate::web::frame;
use crate::web::problem::{Answer, Problem};
use crate::web::uploads::Upload;
use crate::web::visit::{Outcome, Visit};
use crate::words::ImportSummary;

const PROBLEMS_SHOWN: usize = 100;
const TICKET_CHARS: usize = 16;

const NORMALISATIONS: [(&str, &str); 3] = [
    ("", "As in the settings"),
    ("global", "Global"),
    ("local", "Local"),
];
const DATE_ORDERS: [(&str, &str); 4] = [
    ("", "As the dates show"),
    ("dmy", "Day first"),
    ("mdy", "Month first"),
    ("ymd", "Year first"),
];

#[derive(PartialEq)]
enum Mode {
    DryRun,
    Store,
}

pub fn page(visit: &Visit) -> Answer {
    let content = html! {
        h1 { "Upload results" }
        @if let Some(upload) = held_upload(visit) { (dry_run(visit, &upload)?) }
        p {
            "A PDF report of Delta4, SNC Patient or VeriSoft. "
            "Or CSV or XLSX: an export of Delta4, SNC Patient, VeriSoft, Portal Dosimetry or myQA, \
             or a table with the columns "
            code { "patient_id, plan_label, date, device, criterion, gpr" }
            ". Nothing is stored until you have seen the dry run."
        }
        form method="post" action="/upload" enctype="multipart/form-data" {
            (frame::form_token(visit))
            label.full {
                "File"
                input type="file" name="file" accept=".csv,.tsv,.txt,.xlsx,.pdf" required;
            }
            (option_fields())
            button.primary { "Dry run" }
        }
    };
    frame::page(visit, "/upload", "Upload results", content)
}

fn option_fields() -> Markup {
    html! {
        fieldset.full {
            legend { "Only where the file does not say" }
            label { "QA device" input name="device"; }
            label { "Criterion" input name="criterion" placeholder="3%/2mm"; }
            (frame::select("Normalisation", "normalisation", "", NORMALISATIONS))
            label { "Dose threshold (%)" input.rate name="dose_threshold" inputmode="decimal"; }
            (frame::select("Date order", "date_order", "", DATE_ORDERS))
            label { "Encoding" input name="encoding" placeholder="utf-8"; }
            label { "Sheet" input name="sheet"; }
            label {
                "Other column names, one on each line"
                textarea.wide name="columns" rows="2" placeholder="gpr=Pass rate" {}
            }
            label {
                "Columns to ignore, one on each line"
                textarea.wide name="ignore" rows="2" {}
            }
        }
    }
}

fn dry_run(visit: &Visit, upload: &Upload) -> Result<Markup, Problem> {
    let sheet = &upload.sheet;
    if !sheet.stops.is_empty() {
        return Ok(why_it_cannot_be_imported(sheet));
    }

    let summary = import_sheet(visit, upload, Mode::DryRun)?;
    let has_problems = !summary.problems.is_empty();
    let import_form = |button| frame::form(visit, "/upload/import", button);
    Ok(html! {
        h2 { "Dry run" }
        p.lines { (summary.lines.join("\n")) }
        @for header in &sheet.headers { (column_table(header)) }
        @if summary.new > 0 {
            (import_form(html! {
                button.primary name="ticket" value=(upload.ticket) {
                    "Import " (summary.new) " results"
                }
            }))
        } @else if has_problems {
            (import_form(html! {
                button name="ticket" value=(upload.ticket) { "Keep the rows as waiting results" }
            }))
        }
        @if has_problems { (problem_table(sheet, &summary)) }
        h2 { "Another file" }
    })
}

fn why_it_cannot_be_imported(sheet: &Sheet) -> Markup {
    html! {
        h2 { "This file cannot be imported yet" }
        ul { @for stop in &sheet.stops { li { (stop) } } }
        p { "The options are the fields below. Fill them in, and choose the file again." }
        @for header in &sheet.headers { (column_table(header)) }
    }
}

fn column_table(header: &Header) -> Markup {
    let rows = html! {
        @for column in &header.columns {
            tr {
                td { (column.name) }
                td { (ImportSummary::role(&column.role)) }
            }
        }
    };
    let title = format!("Column on line {}", header.line);
    frame::table(&[&title, "Read as"], rows)
}

fn problem_table(sheet: &Sheet, summary: &ImportSummary) -> Markup {
    let rows = html! {
        @for (&index, problem) in summary.problems.iter().take(PROBLEMS_SHOWN) {
            @let (line, _entry) = &sheet.entries[index];
            tr {
                td { (line) }
                td { (problem) }
            }
        }
    };
    html! {
        (frame::table(&["Line", "Why it is not imported"], rows))
        p {
            a href="/upload/problems.csv" {
                "Download all " (summary.problems.len()) " rows with problems"
            }
            ", correct them, and upload that file."
        }
    }
}

/// Reads the uploaded file, and holds it for the dry run. The earlier upload goes in any case.
pub fn hold(visit: &Visit) -> Answer {
    match read_upload(visit) {
        Ok(upload) => {
            *visit.console.uploads.0.lock().unwrap() = Some(Arc::new(upload));
            visit.then_show("/upload", Ok(Vec::new()))
        }
        Err(why) => {
            *visit.console.uploads.0.lock().unwrap() = None;
            visit.then_show("/upload", Err(Problem::bad_request(why)))
        }
    }
}

fn read_upload(visit: &Visit) -> Result<Upload, String> {
    let form = &visit.form;
    let options = read_options(visit)?;
    let sheet_name = form.optional("sheet");
    let source = Source {
        bytes: &form
            .files
            .first()
            .map(|file| file.bytes.to_vec())
            .unwrap_or_default(),
        encoding: read_encoding(form)?,
        sheet: sheet_name.as_deref(),
    };

    let sheet = results_file::read(&source, &options).map_err(|problem| {
        format!("the file cannot be imported: {problem}. The options are the fields below.")
    })?;
    Ok(Upload {
        sheet,
        file: Digest::of(
            &form
                .files
                .first()
                .map(|file| file.bytes.to_vec())
                .unwrap_or_default(),
        ),
        ticket: random_secret(TICKET_CHARS),
    })
}

fn read_options(visit: &Visit) -> Result<Options, String> {
    let form = &visit.form;
    let mut columns = Vec::new();
    for line in filled_lines(form, "columns") {
        columns.push(column_mapping(line)?);
    }

    let mut options = Options {
        columns,
        ignored: filled_lines(form, "ignore").map(String::from).collect(),
        remembered: visit.run(FetchMappings).map_err(|problem| problem.why)?,
        today: Some(visit.now.date_naive()),
        device: form.optional("device").map(DeviceName::from),
        ..Options::default()
    };
    if let Some(text) = form.optional("criterion") {
        options.tolerance = Some(text.parse()?);
    }
    if let Some(text) = form.optional("normalisation") {
        options.normalisation = Some(text.parse()?);
    }
    if let Some(text) = form.optional("dose_threshold") {
        let Ok(threshold) = text.parse() else {
            return Err("the dose threshold is not a number".into());
        };
        options.dose_threshold = Some(threshold);
    }
    if let Some(text) = form.optional("date_order") {
        let ignore_case = true;
        options.date_order = Some(DateOrder::from_str(&text, ignore_case)?);
    }
    Ok(options)
}

fn read_encoding(form: &Form) -> Result<Option<&'static Encoding>, String> {
    let Some(label) = form.optional("encoding") else {
        return Ok(None);
    };
    match Encoding::for_label(label.as_bytes()) {
        Some(encoding) => Ok(Some(encoding)),
        None => Err("that encoding is not known".into()),
    }
}

fn filled_lines<'a>(form: &'a Form, name: &str) -> impl Iterator<Item = &'a str> {
    let lines = form.as_typed(name).lines();
    lines.map(str::trim).filter(|line| !line.is_empty())
}

pub fn import(visit: &Visit) -> Answer {
    visit.then_show("/upload", import_held_upload(visit))
}

fn import_held_upload(visit: &Visit) -> Outcome {
    let upload = held_upload(visit).ok_or_else(upload_is_gone)?;
    if upload.ticket != visit.form.as_typed("ticket") {
        return Err(upload_is_gone());
    }
    Ok(import_sheet(visit, &upload, Mode::Store)?.lines)
}

/// The rows with problems, as a file to correct and upload again.
pub fn problems(visit: &Visit) -> Answer {
    let upload = held_upload(visit).ok_or_else(upload_is_gone)?;
    let summary = import_sheet(visit, &upload, Mode::DryRun)?;
    let file = upload.sheet.problem_file(&summary.problems);
    let file = file.map_err(Problem::bad_request)?;

    let disposition = "attachment; filename=\"problems.csv\"";
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, file).into_response())
}

fn held_upload(visit: &Visit) -> Option<Arc<Upload>> {
    visit.console.uploads.0.lock().unwrap().clone()
}

fn upload_is_gone() -> Problem {
    Problem::bad_request("upload the file again")
}

fn import_sheet(visit: &Visit, upload: &Upload, mode: Mode) -> Result<ImportSummary, Problem> {
    let sheet = &upload.sheet;
    if let Some(stop) = sheet.stops.first() {
        let why = format!("the file cannot be imported: {stop}");
        return Err(Problem::bad_request(why));
    }

    let dry_run = mode == Mode::DryRun;
    let request = ImportSheet::new(sheet, "an upload".into(), upload.file, dry_run, visit.by());
    let added = visit.run(request)?;
    let clinic = &visit.settings().clinic;
    Ok(ImportSummary::of(sheet, added, clinic, dry_run))
}
