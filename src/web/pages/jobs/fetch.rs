//! The forms that fetch past plans from an archive.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::starting::{page_with_tabs, then_watch};
use crate::app::jobs::fetch::{FetchChoice, Whose};
use crate::app::jobs::queue_fetch;
use crate::store::format::background::JobId;
use crate::store::format::{Period, Role, WAITING};
use crate::web::parts::{Fields, Tone, status};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::count;

const PATH: &str = "/jobs/fetch";
const TITLE: &str = "Fetch past plans";

pub fn page(visit: &Visit) -> Answer {
    if visit.settings().archives.is_empty() {
        let detail = html! {
            p {
                @if visit.user.role >= Role::Admin { a href="/settings/archives" { "Add one" } } @else { "An admin can add one" }
                ". Or export the plans as files, and " a href="/jobs/import" { "import them" } "."
            }
        };
        let content = status(Tone::Attention, "No archive is set up", detail);
        return page_with_tabs(visit, PATH, TITLE, content);
    }

    let waiting = visit.store().count(WAITING);
    let detail = html! {
        p { "Models learn from them, and no report is sent to any chart. Plans that are stored already are not moved again." }
    };
    let content = html! {
        (status(Tone::Neutral, "Fetched plans are only history", detail))
        h2 { "For the results that wait" }
        @if waiting == 0 {
            p { "No result is waiting. " a href="/upload" { "Upload your results" } " first, and only their patients' plans need fetching." }
        } @else {
            p { "This looks up the patients of " (count(waiting, "waiting result", "waiting results")) "." }
            (form(visit, "waiting", |_| html! {}))
        }
        h2 { "For named patients" }
        (form(visit, "named", |fields| html! {
            label.full {
                "Patient ids, one on each line, exactly as the archive has them"
                textarea.wide name="patients" rows="4" required { (fields.value("patients", "")) }
            }
        }))
        h2 { "For everyone, by the plans' dates" }
        (form(visit, "everyone", |_| html! {}))
    };
    page_with_tabs(visit, PATH, TITLE, content)
}

fn form(visit: &Visit, whose: &str, own_fields: impl Fn(&Fields) -> Markup) -> Markup {
    let fields = Fields::of_row(visit, PATH, whose);
    let archives = &visit.settings().archives;
    let names = archives
        .iter()
        .map(|archive| (&archive.name, &archive.name));
    fields.form(html! {
        (own_fields(&fields))
        (fields.select("Archive", "archive", "", names))
        (fields.date("Plans from", "from", ""))
        (fields.date("Until", "to", ""))
        button.primary id={"fetch-" (whose)} { "Fetch" }
    })
}

pub fn start(visit: &Visit) -> Answer {
    then_watch(visit, queue(visit))
}

fn queue(visit: &Visit) -> Result<JobId, Problem> {
    let form = &visit.form;
    let days = form.days()?;
    let whose = match form.as_typed("row") {
        "waiting" => Whose::Waiting,
        "named" => Whose::Patients(patient_ids(form.as_typed("patients"))?),
        _ if days.from.is_none() && days.to.is_none() => {
            return Err(Problem::bad_request(
                "give the first day, the last, or both",
            ));
        }
        _ => Whose::Everyone,
    };
    let choice = FetchChoice {
        archive: form.text("archive"),
        whose,
        period: Period {
            since: days.from,
            until: days.to,
        },
        by: visit.by(),
    };
    Ok(queue_fetch(&visit.console.app, &choice, visit.now)?)
}

/// As pasted from a column or a row of a spreadsheet. An id may hold a space, so that parts none.
fn patient_ids(text: &str) -> Result<Vec<String>, Problem> {
    let ids = text.split(['\n', '\r', '\t', ',', ';']).map(str::trim);
    let ids: BTreeSet<&str> = ids.filter(|id| !id.is_empty()).collect();
    if ids.is_empty() {
        return Err(Problem::bad_request("give at least one patient id"));
    }
    Ok(ids.into_iter().map(String::from).collect())
}
