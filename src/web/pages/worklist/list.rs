//! The worklist's page, and its form for searching.

use maud::{Markup, html};

use super::query::filters;
use super::{rows, workload};
use crate::app::plans::ListUnknownMachines;
use crate::qa::verdict::Verdict;
use crate::web::frame;
use crate::web::parts::filters::address;
use crate::web::parts::refreshing;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

/// The fields that are folded away until one of them is used.
const FOLDED: [&str; 4] = ["verdict", "machine", "from", "to"];

pub fn page(visit: &Visit) -> Answer {
    let filters = filters(visit);
    // The form lies between the two parts that refresh, so that typing holds up neither.
    let content = html! {
        h1 { "Worklist" }
        (refreshing(&filters.same_at(workload::PATH), workload::status_and_views(visit)?))
        (search_form(visit)?)
        div #worklist { (refreshing(&filters.same_at(rows::PATH), rows::list(visit)?)) }
    };
    frame::page(visit, "/", "Worklist", content)
}

fn search_form(visit: &Visit) -> Result<Markup, Problem> {
    let form = &visit.form;
    let filters = filters(visit);
    let verdicts = Verdict::ALL.map(|verdict| (verdict.as_str().into(), verdict.in_words().into()));
    let has_filter = FOLDED.iter().any(|name| form.optional(name).is_some());
    let view = form.as_typed("view");

    Ok(html! {
        form.filters method="get" action="/" role="search" {
            input type="hidden" name="view" value=(view);
            label.search {
                "Patient's name or id, plan's label or id"
                input #search type="search" name="search" value=(form.as_typed("search"))
                    placeholder="Press / to search" autocomplete="off";
            }
            button { "Search" }
            @if has_filter || form.optional("search").is_some() {
                a href=(address("/", [("view", view)])) { "Clear" }
            }
            details open[has_filter] {
                summary { "Verdict, machine and dates" }
                div.fields {
                    (filters.choice("Verdict", "verdict", verdicts.into()))
                    (filters.choice("Machine", "machine", machines(visit)?))
                    (filters.days())
                    button { "Filter" }
                }
            }
        }
    })
}

fn machines(visit: &Visit) -> Result<Vec<(String, String)>, Problem> {
    let mut options = Vec::new();
    for machine in &visit.settings().clinic.machines {
        options.push((machine.name.to_string(), machine.name.to_string()));
    }
    for name in visit.run(ListUnknownMachines)? {
        options.push((name.to_string(), format!("{name} (not set up)")));
    }
    Ok(options)
}
