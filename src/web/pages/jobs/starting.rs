//! What the forms that start a job share.

use maud::{Markup, html};

use crate::store::format::background::JobId;
use crate::web::frame;
use crate::web::parts::tabs;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

/// A page under the row of links to all jobs and to each form. `path` is its own.
pub fn page_with_tabs(visit: &Visit, path: &str, title: &str, content: Markup) -> Answer {
    let links = [
        ("/jobs", "All jobs"),
        ("/jobs/fetch", "Fetch plans"),
        ("/jobs/import", "Import plans"),
        ("/jobs/train", "Train"),
        ("/jobs/commission", "Commission"),
    ];
    let content = html! {
        h1 { (title) }
        @if visit.may_act() { (tabs("Jobs", path, &links)) }
        (content)
    };
    frame::page(visit, "/jobs", title, content)
}

/// Goes on to the job's page, or back to the form as it was sent.
pub fn then_watch(visit: &Visit, queued: Result<JobId, Problem>) -> Answer {
    match queued {
        Ok(id) => visit.then_show(&format!("/jobs/{id}"), Ok(Vec::new())),
        Err(refusal) => visit.then_show(&visit.path, Err(refusal)),
    }
}
