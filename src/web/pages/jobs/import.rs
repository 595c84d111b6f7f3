//! Uploading plan files as history.

use maud::html;

use super::starting::{page_with_tabs, then_watch};
use crate::app::jobs::queue_plan_files;
use crate::web::parts::{Fields, Tone, status};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

const PATH: &str = "/jobs/import";
/// A few thousand plans, if they come as a ZIP archive.
pub const MAX_BYTES: usize = 128 << 20;

pub fn page(visit: &Visit) -> Answer {
    let detail = html! {
        p {
            "Models learn from them, and no report is sent to any chart. Their results go in by "
            a href="/upload" { "uploading" } " them, before or after."
        }
    };
    let form = Fields::new(visit, PATH).form_with_files(html! {
        label {
            "DICOM RT Plan files, or ZIP archives of them"
            input type="file" name="file" multiple required;
        }
        button.primary #start { "Import the plans" }
    });
    let content = html! {
        (status(Tone::Neutral, "Imported plans are only history", detail))
        (form)
        p.small {
            "Up to " (MAX_BYTES >> 20) " MiB at a time. For a whole folder, make a ZIP archive of \
             it. Images and other files in it are passed over, and no plan is stored twice."
        }
    };
    page_with_tabs(visit, PATH, "Import past plans", content)
}

pub fn start(visit: &Visit) -> Answer {
    let files = &visit.form.files;
    if files.is_empty() {
        return then_watch(visit, Err(Problem::bad_request("choose the files")));
    }
    let queued = queue_plan_files(&visit.console.app, files, &visit.by(), visit.now);
    then_watch(visit, queued.map_err(Problem::from))
}
