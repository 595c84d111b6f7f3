//! The page on which an upload starts, and finding one that is held.

use std::sync::Arc;

use axum::http::StatusCode;
use maud::{Markup, html};

use crate::domain::time::to_the_minute;
use crate::web::form::MAX_UPLOAD_BYTES;
use crate::web::frame;
use crate::web::pages::results::section_tabs::{UPLOAD_PATH, section_tabs};
use crate::web::parts::{Fields, Tone, status};
use crate::web::problem::{Answer, Problem};
use crate::web::uploads::{HELD_FOR, Upload};
use crate::web::visit::Visit;
use crate::words::count;

pub const TITLE: &str = "Upload results";

pub fn page(visit: &Visit) -> Answer {
    let fields = Fields::new(visit, UPLOAD_PATH);
    let unfinished = visit.console.uploads.of_user(&visit.user.name, visit.now);
    let detail = html! { p { "Nothing is stored until you have seen what will happen." } };
    let content = html! {
        h1 { (TITLE) }
        (section_tabs(visit, UPLOAD_PATH))
        (status(Tone::Neutral, "Choose your sheets and QA reports", detail))
        div.results {
            (fields.form_with_files(html! {
                div.drop.full { (file_input("Files", true)) }
                button.primary { "Read the files" }
            }))
        }
        @if !unfinished.is_empty() {
            h2 { "Not yet imported" }
            ul { @for upload in unfinished.iter().rev() { li { (link(upload)) } } }
        }
        h2 { "What can be read" }
        ul {
            li { "Your own sheet, as XLSX or CSV, with any headings." }
            li { "The PDF reports of Delta4, SNC Patient and VeriSoft." }
            li { "The exports of these, and of Portal Dosimetry and myQA." }
        }
    };
    frame::page(visit, UPLOAD_PATH, TITLE, content)
}

pub fn file_input(label: &str, is_required: bool) -> Markup {
    html! {
        label {
            (label)
            input type="file" name="file" accept=".csv,.tsv,.txt,.xlsx,.xlsm,.pdf" multiple
                required[is_required];
            span.hint { "Several at once, of up to " (MAX_UPLOAD_BYTES >> 20) " MiB together" }
        }
    }
}

fn link(upload: &Upload) -> Markup {
    html! {
        a.file-name href=(path_of(upload)) {
            @match &upload.files[..] {
                [only] => (only.name),
                files => (count(files.len(), "file", "files")),
            }
        }
        span.small { " " (to_the_minute(upload.changed_at)) }
    }
}

pub fn path_of(upload: &Upload) -> String {
    format!("{UPLOAD_PATH}/{}", upload.id)
}

/// The user's own upload that the path names.
pub fn held_upload(visit: &Visit) -> Result<Arc<Upload>, Problem> {
    let uploads = visit.console.uploads.of_user(&visit.user.name, visit.now);
    let found = uploads.into_iter().find(|it| it.id.to_string() == visit.id);
    found.ok_or_else(|| {
        let why = format!(
            "that upload is no longer held. It was imported or cancelled, or lay for over {} \
             hours. If need be, choose its files again",
            HELD_FOR.num_hours()
        );
        Problem::new(StatusCode::GONE, why)
    })
}
