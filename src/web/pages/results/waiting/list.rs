//! The page of waiting results, with the files of inboxes that could not be imported.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use axum::http::header;
use axum::response::IntoResponse;
use maud::{Markup, html};

use super::filter::Filter;
use super::item;
use crate::app::inboxes::{UnusableInInbox, unusable_files};
use crate::app::results::{LikelyPlans, ListWaiting};
use crate::formats::sheets;
use crate::store::format::WaitingResult;
use crate::web::frame;
use crate::web::pages::results::section_tabs::{WAITING_PATH, section_tabs};
use crate::web::parts::{Fields, Tone, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::count;
use crate::words::results::{MendedIn, problem};

const TITLE: &str = "Waiting results";
const PER_PAGE: usize = 20;
const FILES_NAMED: usize = 200;

pub fn page(visit: &Visit) -> Answer {
    let settings = visit.settings();
    let might_fail = |result: &WaitingResult| result.row.might_fail(&settings.clinic.criteria);
    let mut waiting = visit.run(ListWaiting)?;
    let unusable = unusable_files(visit.store(), &settings.inboxes)?;
    let failures = waiting.iter().filter(|result| might_fail(result)).count();
    let headline = headline(waiting.len(), failures, unusable.len());
    let has_any = !waiting.is_empty();

    let filter = Filter::of(visit);
    let days = visit.form.days();
    filter.apply(days.as_ref().copied().unwrap_or_default(), &mut waiting);
    // The rows of one import were entered at one time, and so stay in their order.
    waiting.sort_by_cached_key(|result| (!might_fail(result), Reverse(result.entered.at)));

    let content = html! {
        h1 { (TITLE) }
        (section_tabs(visit, WAITING_PATH))
        (headline)
        div.results {
            @if has_any { (filter.form()) }
            @if let Err(wrong) = &days {
                p.message.refusal { "The dates are not used: " (wrong.why) }
            }
            @if !waiting.is_empty() {
                (one_page(visit, &filter, &waiting)?)
                @if visit.may_act() { (for_all_found(visit, &filter, waiting.len())) }
            } @else if has_any {
                p { "No waiting result fits this search." }
            }
            (unusable_section(&unusable))
        }
    };
    frame::page(visit, WAITING_PATH, TITLE, content)
}

fn headline(waiting: usize, failures: usize, unusable: usize) -> Markup {
    let (tone, words) = match (waiting, failures) {
        (0, _) if unusable > 0 => (Tone::Attention, "No result is waiting".into()),
        (0, _) => (Tone::Good, "No result is waiting".into()),
        (1, 0) => (Tone::Attention, "1 result is waiting".into()),
        (1, _) => (
            Tone::Alarm,
            "1 result is waiting, and it may be a failure".into(),
        ),
        (_, 0) => (Tone::Attention, format!("{waiting} results are waiting")),
        (_, _) => (
            Tone::Alarm,
            format!("{waiting} results are waiting, and {failures} may have failed"),
        ),
    };
    let detail = html! {
        @if waiting > 0 {
            p {
                "They count for no plan yet. One that lacks only its plan is matched when that \
                 comes."
                @if failures > 0 {
                    " While a failure waits, no new plan of its patient is cleared."
                }
            }
        }
        @if unusable > 0 {
            p {
                a href="#files" {
                    (count(unusable, "file", "files")) " in the inboxes cannot be imported"
                }
                "."
            }
        }
    };
    status(tone, &words, detail)
}

fn one_page(visit: &Visit, filter: &Filter, found: &[WaitingResult]) -> Result<Markup, Problem> {
    let pages = found.len().div_ceil(PER_PAGE);
    let page = filter.page().min(pages);
    let likely = LikelyPlans::new(visit.store())?;
    Ok(html! {
        @for result in found.iter().skip((page - 1) * PER_PAGE).take(PER_PAGE) {
            (item::show(visit, filter, &likely, result, found.len() == 1)?)
        }
        @if pages > 1 {
            p.links {
                @if page > 1 { a href=(filter.link(page - 1)) { "Previous" } }
                span { "Page " (page) " of " (pages) }
                @if page < pages { a href=(filter.link(page + 1)) { "Next" } }
            }
        }
    })
}

fn for_all_found(visit: &Visit, filter: &Filter, count: usize) -> Markup {
    let fields = Fields::new(visit, WAITING_PATH);
    let download = filter.same_at(&format!("{WAITING_PATH}/problems.csv"));
    html! {
        @if count > 1 {
            h2 { "All " (count) " at once" }
            p { a href=(download) { "Download them as a sheet" } ", mend it, and upload it. Or:" }
            (fields.form(html! {
                (filter.hidden_fields())
                (fields.text("Reason to discard", "why", "").wide())
                button #discard-all { "Discard all " (count) "…" }
            }))
        }
    }
}

fn unusable_section(files: &[UnusableInInbox]) -> Markup {
    let rows = html! {
        @for UnusableInInbox { inbox, file } in files.iter().take(FILES_NAMED) {
            tr {
                td.file-name { (file.path) div.small { "In " (inbox) } }
                td { (problem(&file.problem, MendedIn::Inbox)) }
            }
        }
    };
    html! {
        @if !files.is_empty() {
            h2 #files { "Files in the inboxes that cannot be imported" }
            p.small { "A file leaves this list when it is mended, or taken out of its folder." }
            div.stacked { (table(&["File", "Why"], rows)) }
            @if files.len() > FILES_NAMED { p { "And " (files.len() - FILES_NAMED) " more." } }
        }
    }
}

/// The results that were found, as a file to mend and upload.
pub fn problem_file(visit: &Visit) -> Answer {
    let mut rows = Vec::new();
    let mut problems = BTreeMap::new();
    for result in Filter::of(visit).found()? {
        // A result that was voided as another plan's is only ever assigned by hand.
        if result.voided_from.is_none() {
            problems.insert(rows.len(), problem(&result.problem, MendedIn::Result));
            rows.push(result.row);
        }
    }
    let file = sheets::problem_file(&rows, &problems).map_err(Problem::internal)?;
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (
            header::CONTENT_DISPOSITION,
            "attachment; filename=\"waiting.problems.csv\"",
        ),
    ];
    Ok((headers, file).into_response())
}
