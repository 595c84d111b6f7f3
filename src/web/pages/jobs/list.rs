//! All jobs, newest first.

use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use super::job::{headline, progress_bar};
use super::starting::page_with_tabs;
use crate::app::jobs::{find_job, list_jobs, open_jobs};
use crate::domain::time::to_the_minute;
use crate::store::format::background::{BackgroundJob, JobId};
use crate::web::parts::{Tone, badge, linked_text, refreshing, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::count;
use crate::words::jobs::title;

pub fn page(visit: &Visit) -> Answer {
    let content = match find_job(visit.store(), &visit.form.text("before"))? {
        Some(job) => listing(visit, Some(job.id))?,
        None => refreshing("/jobs/rows", listing(visit, None)?),
    };
    page_with_tabs(visit, "/jobs", "Jobs", content)
}

pub fn rows(visit: &Visit) -> Answer {
    Ok(Html(listing(visit, None)?.into_string()).into_response())
}

fn listing(visit: &Visit, before: Option<JobId>) -> Result<Markup, Problem> {
    let list = list_jobs(visit.store(), before)?;
    let open = open_jobs(visit.store())?;
    let running = open.iter().filter(|job| job.is_running()).count();
    let summary = match (running, open.len() - running) {
        (0, 0) => "No job is running".into(),
        (_, 0) => format!("{} running", count(running, "job", "jobs")),
        (_, waiting) => format!(
            "{} running, {waiting} waiting",
            count(running, "job", "jobs")
        ),
    };
    let detail = html! {
        p { "Fetching, importing, training and commissioning run in the background, in the order in which they were queued." }
    };
    let rows = html! { @for job in &list.jobs { (row(visit, job)) } };
    Ok(html! {
        (status(Tone::Neutral, &summary, detail))
        @if !list.jobs.is_empty() { (table(&["Job", "State", "Outcome", "Queued"], rows)) }
        @if let Some(oldest) = list.jobs.last().filter(|_| list.has_older) {
            p { a href={"/jobs?before=" (oldest.id)} { "Older jobs" } }
        }
    })
}

fn row(visit: &Visit, job: &BackgroundJob) -> Markup {
    let (tone, words) = headline(job);
    let first_line = job
        .end
        .as_ref()
        .and_then(|end| end.outcome.lines.first()?.lines().next());
    html! {
        tr {
            td { a href={"/jobs/" (job.id)} { (title(&job.task)) } }
            td { (badge(tone, words)) }
            td {
                @if job.is_running() { (progress_bar(job)) }
                @if let Some(line) = first_line { (linked_text(visit, line)) }
            }
            td { span.nowrap { (to_the_minute(job.queued_at)) } " by " (job.by) }
        }
    }
}
