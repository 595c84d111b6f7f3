//! One job's page: how far it is, its outcome, and what to do next.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use crate::app::jobs::{PROBLEMS_KEPT_DAYS, cancel_job, find_job, job_ahead_of, open_jobs};
use crate::app::models::ListModels;
use crate::domain::time::to_the_minute;
use crate::store::format::background::{BackgroundJob, Ending, JobEnd, Task};
use crate::web::frame;
use crate::web::pages::models::next_step;
use crate::web::parts::{Fields, Question, Tone, linked_text, refreshing, status};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::count;
use crate::words::jobs::{title, what_stays};

/// The one that the path names.
fn job(visit: &Visit) -> Result<BackgroundJob, Problem> {
    let job = find_job(visit.store(), &visit.id)?;
    job.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "there is no such job"))
}

pub fn page(visit: &Visit) -> Answer {
    let job = job(visit)?;
    let state = how_it_stands(visit, &job)?;
    let content = html! {
        h1 { (title(&job.task)) }
        p.quiet { "Queued by " (job.by) " on " (to_the_minute(job.queued_at)) "." }
        @if job.is_open() { (refreshing(&format!("/jobs/{}/state", job.id), state)) } @else { (state) }
        p.apart { a href="/jobs" { "All jobs" } " · " a href="/setup" { "Checklist" } }
    };
    frame::page(visit, "/jobs", "Job", content)
}

pub fn state(visit: &Visit) -> Answer {
    Ok(Html(how_it_stands(visit, &job(visit)?)?.into_string()).into_response())
}

/// The job's state in a few words.
pub fn headline(job: &BackgroundJob) -> (Tone, &'static str) {
    match job.end.as_ref().map(|end| end.outcome.ending) {
        None if job.cancelled_by.is_some() => (Tone::Neutral, "Cancelling"),
        None if job.is_running() => (Tone::Neutral, "Running"),
        None => (Tone::Neutral, "Waiting"),
        Some(Ending::Done) => (Tone::Good, "Done"),
        Some(Ending::NeedsAPerson) => (Tone::Attention, "Done, but needs a look"),
        Some(Ending::NotPassed) => (Tone::Attention, "Not passed"),
        Some(Ending::Failed) => (Tone::Alarm, "Failed"),
        Some(Ending::Cancelled) => (Tone::Neutral, "Cancelled"),
        Some(Ending::CutOff) => (Tone::Attention, "Cut off"),
    }
}

/// Without a value until the job knows how many steps it takes.
pub fn progress_bar(job: &BackgroundJob) -> Markup {
    let steps = job.steps;
    html! {
        span.bar {
            @match (100 * steps.done).checked_div(steps.in_all) {
                Some(percent) => { progress value=(percent) max="100" aria-hidden="true" {} " " (percent) "%" }
                None => { progress aria-hidden="true" {} " Getting ready" }
            }
        }
    }
}

fn how_it_stands(visit: &Visit, job: &BackgroundJob) -> Result<Markup, Problem> {
    let (tone, headline) = headline(job);
    let Some(end) = &job.end else {
        return Ok(html! {
            (status(tone, headline, while_open(visit, job)?))
            @if visit.may_act() && job.cancelled_by.is_none() {
                @let fields = Fields::new(visit, &format!("/jobs/{}/cancel", job.id));
                (fields.form(html! { button #cancel { "Cancel the job" } }))
            }
        });
    };

    let outcome = &end.outcome;
    let (first, others) = match outcome.lines.split_first() {
        Some((first, others)) => (Some(first), others),
        None => (None, &[][..]),
    };
    let detail = html! {
        (why_it_stopped(job, end))
        @if let Some(first) = first { p.lines { (linked_text(visit, first)) } }
    };
    Ok(html! {
        (status(tone, headline, detail))
        @if !others.is_empty() { ul { @for line in others { li { (linked_text(visit, line)) } } } }
        (what_next(visit, job, end)?)
        @if !outcome.problems.is_empty() {
            h2 { "What it could not take" }
            ul.problems { @for problem in &outcome.problems { li { (problem) } } }
            p.small { "This list may name patients, so it is kept for " (PROBLEMS_KEPT_DAYS) " days." }
        }
        p.small { "It ended on " (to_the_minute(end.at)) (time_taken(job, end)) "." }
    })
}

fn while_open(visit: &Visit, job: &BackgroundJob) -> Result<Markup, Problem> {
    let open = open_jobs(visit.store())?;
    Ok(html! {
        @if job.is_running() {
            p { (progress_bar(job)) }
        } @else if let Some(ahead) = job_ahead_of(job, &open) {
            p { "It starts after " a href={"/jobs/" (ahead.id)} { (title(&ahead.task)) } "." }
        }
        @if job.cancelled_by.is_some() {
            p { "It ends after the step that it is on." }
        } @else {
            p { "You may leave this page. Plans are received and reported as usual meanwhile." }
        }
    })
}

/// Nothing if it ran to its end, or if its first line says why.
fn why_it_stopped(job: &BackgroundJob, end: &JobEnd) -> Markup {
    let left = match job.started_at {
        Some(_) => what_stays(&job.task),
        None => "It had not started.",
    };
    html! {
        @match end.outcome.ending {
            Ending::Cancelled => p { (job.cancelled_by.as_deref().unwrap_or("Somebody")) " cancelled it. " (left) },
            Ending::CutOff => p {
                "psqa was stopped, or crashed, while it ran. It is not started again by itself. " (left)
            },
            _ => {}
        }
    }
}

fn time_taken(job: &BackgroundJob, end: &JobEnd) -> String {
    // A job that was cut off gets its end only at the next start.
    let started = job
        .started_at
        .filter(|_| end.outcome.ending != Ending::CutOff);
    let seconds = started.and_then(|start| usize::try_from((end.at - start).num_seconds()).ok());
    match seconds {
        None | Some(0) => String::new(),
        Some(seconds @ ..120) => format!(", after {}", count(seconds, "second", "seconds")),
        Some(seconds) => format!(", after {} minutes", seconds / 60),
    }
}

fn what_next(visit: &Visit, job: &BackgroundJob, end: &JobEnd) -> Result<Markup, Problem> {
    if let Some(id) = end.outcome.model {
        let models = visit.run(ListModels)?;
        let model = models.iter().find(|model| model.record.id == id);
        return Ok(html! {
            @if let Some(model) = model { (next_step(visit, model)?) }
            p { a #model href={"/models/" (id)} { "The model's page" } }
        });
    }

    let has_run_through = matches!(end.outcome.ending, Ending::Done | Ending::NeedsAPerson);
    let (path, words) = match &job.task {
        Task::ImportResults { .. } if end.outcome.ending == Ending::NeedsAPerson => {
            ("/results/waiting".into(), "See whether results wait")
        }
        _ if has_run_through => ("/setup#history".into(), "See what the history holds"),
        Task::Fetch { .. } => ("/jobs/fetch".into(), "Fetch again"),
        Task::ImportPlans { .. } => ("/jobs/import".into(), "Upload again"),
        Task::ImportResults { .. } => ("/upload".into(), "Upload again"),
        Task::Train(_) => (format!("/jobs/train?like={}", job.id), "Train again"),
        Task::Commission(model) => (
            format!("/jobs/commission?model={model}"),
            "Commission again",
        ),
    };
    Ok(html! { @if visit.may_act() { p { a.button href=(path) { (words) } } } })
}

pub fn cancel(visit: &Visit) -> Answer {
    let job = job(visit)?;
    let back = format!("/jobs/{}", job.id);
    let question = Question {
        title: "Cancel this job?",
        consequences: html! { p { (title(&job.task)) ". " (what_stays(&job.task)) } },
        button: "Cancel the job",
        back: &back,
    };
    if job.is_open()
        && let Some(page) = question.unless_confirmed(visit)?
    {
        return Ok(page);
    }
    let cancelled = cancel_job(&visit.console.app, job.id, &visit.by(), visit.now);
    visit.then_show(&back, cancelled.map(|()| Vec::new()).map_err(Problem::from))
}
