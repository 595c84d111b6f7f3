//! The top of the worklist: what waits for a physicist, and the views.

use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use super::query::{filters, view_on_page};
use crate::app::plans::{CountWork, MOST_COUNTED, RECENT, Workload};
use crate::store::format::View;
use crate::web::parts::filters::address;
use crate::web::parts::{Tone, status, tabs};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

pub const PATH: &str = "/worklist/status";

pub fn refresh(visit: &Visit) -> Answer {
    Ok(Html(status_and_views(visit)?.into_string()).into_response())
}

pub fn status_and_views(visit: &Visit) -> Result<Markup, Problem> {
    let work = visit.run(CountWork)?;
    Ok(html! { (work_status(visit, &work)) (views(visit, &work)?) })
}

fn work_status(visit: &Visit, work: &Workload) -> Markup {
    let counts = [
        (work.open_failures, "failed"),
        (work.to_review, "to review"),
        (work.to_measure, "to measure"),
    ];
    let mut parts = Vec::new();
    for (count, what) in counts.into_iter().filter(|(count, _)| *count > 0) {
        let noun = match count {
            _ if !parts.is_empty() => "",
            1 => "plan ",
            _ => "plans ",
        };
        parts.push(format!("{} {noun}{what}", number(count)));
    }

    if work.open_failures + work.to_review > 0 {
        status(Tone::Alarm, &parts.join(", "), what_to_do(visit, work))
    } else if work.to_measure > 0 {
        status(Tone::Attention, &parts.join(", "), what_to_do(visit, work))
    } else if work.has_received_plans {
        status(Tone::Good, "Nothing is waiting to be measured", html! {})
    } else {
        let detail = html! {
            "Plans that a planning system sends appear here by themselves. "
            @if visit.may_act() { a href="/setup" { "The checklist" } " leads through the set-up." }
        };
        status(Tone::Neutral, "No plans yet", detail)
    }
}

fn what_to_do(visit: &Visit, work: &Workload) -> Markup {
    let link = |view: View| address("/", [("view", view.as_str())]);
    html! {
        @if work.open_failures > 0 {
            a href=(link(View::Failed)) { "Failed plans" } " of the last " (RECENT.num_days())
            " days count until they are replaced or signed off. "
        }
        @if work.to_review > 0 {
            a href=(link(View::ToReview)) { "Review" }
            " what a model cleared shortly before it was suspended. "
        }
        @if let Some(since) = work.waiting_since {
            "The oldest plan " a href=(link(View::ToMeasure)) { "to measure" } " came "
            @match (visit.now.date_naive() - since.date_naive()).num_days() {
                ..=0 => "today.",
                1 => "yesterday.",
                days => { (days) " days ago." }
            }
        }
    }
}

fn number(count: usize) -> String {
    if count < MOST_COUNTED {
        count.to_string()
    } else {
        format!("{MOST_COUNTED}+")
    }
}

fn views(visit: &Visit, work: &Workload) -> Result<Markup, Problem> {
    let counted = |name: &str, count| match count {
        0 => name.to_string(),
        _ => format!("{name} ({})", number(count)),
    };
    let link = |view: View| filters(visit).link_with("view", view.as_str());
    let views = [
        (View::Received, "Arrived".into()),
        (View::ToMeasure, counted("To measure", work.to_measure)),
        (View::ToReview, counted("To review", work.to_review)),
        (View::Failed, "Failed".into()),
        (View::Imported, "History".into()),
        (View::All, "All".into()),
    ]
    .map(|(view, name)| (link(view), name));

    let links = views.each_ref().map(|(path, name)| (&**path, &**name));
    Ok(tabs("Views", &link(view_on_page(visit)?), &links))
}
