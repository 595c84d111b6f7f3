//! The first page: which plans have arrived, and which still have to be measured.

use axum::response::{Html, IntoResponse};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::app::plans::{PlanSummary, Status, Worklist};
use crate::domain::time::to_the_minute;
use crate::formats::report::readable_name;
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::verdict::Verdict;
use crate::store::format::{DeliveryState, View};
use crate::web::frame;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

/// The fields of the query that the page's links keep.
const FILTERS: [&str; 4] = ["view", "search", "verdict", "machine"];
const COLUMNS: [&str; 8] = [
    "Received",
    "Patient",
    "Plan",
    "Machine",
    "Verdict",
    "Why",
    "Measurement",
    "Report",
];

/// Which plans the visit asks for.
pub fn query(visit: &Visit) -> Result<Worklist, Problem> {
    let form = &visit.form;
    Ok(Worklist {
        view: form.choice("view")?.unwrap_or_default(),
        search: form.text("search"),
        verdict: form.choice("verdict")?,
        machine: form.optional("machine"),
        before: form.optional("before"),
    })
}

pub fn page(visit: &Visit) -> Answer {
    let content = html! {
        h1 { "Worklist" }
        (view_tabs(visit, query(visit)?.view))
        (search_form(visit))
        p #stale.message.refusal hidden role="alert" {
            "The node does not answer, so this list may be out of date."
        }
        div #worklist { (list(visit)?) }
    };
    frame::page(visit, "/", "Worklist", content)
}

/// The list alone, which the open page fetches to keep itself up to date.
pub fn rows(visit: &Visit) -> Answer {
    Ok(Html(list(visit)?.into_string()).into_response())
}

fn view_tabs(visit: &Visit, shown: View) -> Markup {
    let tab = |view: View, in_query: &str, name: &str| {
        frame::tab_link(&link_with(visit, "view", in_query), name, view == shown)
    };
    html! {
        nav.tabs aria-label="Views" {
            (tab(View::Received, "received", "Arrived"))
            (tab(View::ToMeasure, "to_measure", "To measure"))
            (tab(View::Imported, "imported", "History"))
            (tab(View::All, "all", "All"))
        }
    }
}

/// The worklist's address with the present filters, and one field set to a new value.
fn link_with(visit: &Visit, changed_field: &str, new_value: &str) -> String {
    let mut fields = Vec::new();
    for name in FILTERS {
        if name != changed_field {
            fields.push((name, visit.form.as_typed(name)));
        }
    }
    fields.push((changed_field, new_value));

    let mut pairs = Vec::new();
    for (name, value) in fields {
        if !value.is_empty() {
            let value = utf8_percent_encode(value, NON_ALPHANUMERIC);
            pairs.push(format!("{name}={value}"));
        }
    }
    format!("/?{}", pairs.join("&"))
}

fn search_form(visit: &Visit) -> Markup {
    let mut verdicts = vec![("", "Any")];
    for verdict in Verdict::ALL {
        verdicts.push((verdict.as_str(), verdict.in_words()));
    }
    let settings = visit.settings();
    let mut machines = vec![("", "Any")];
    for machine in &settings.clinic.machines {
        machines.push((machine.name.as_str(), machine.name.as_str()));
    }

    let form = &visit.form;
    html! {
        form method="get" action="/" role="search" {
            input type="hidden" name="view" value=(form.as_typed("view"));
            label {
                "Patient id, name or plan label"
                input #search.wide type="search" name="search" value=(form.as_typed("search"))
                    placeholder="Press / to search" autocomplete="off";
            }
            (frame::select("Verdict", "verdict", form.as_typed("verdict"), verdicts))
            (frame::select("Machine", "machine", form.as_typed("machine"), machines))
            button { "Search" }
        }
    }
}

fn list(visit: &Visit) -> Result<Markup, Problem> {
    let query = query(visit)?;
    let view = query.view;
    let is_filtered =
        !query.search.is_empty() || query.verdict.is_some() || query.machine.is_some();
    let page = visit.run(query)?;

    Ok(html! {
        @if page.queued > 0 { p.message { (page.queued) " more being assessed." } }
        @if page.too_broad {
            p.message { "Many words start like this, and not all were searched. Type more of it." }
        }

        @if !page.plans.is_empty() {
            (frame::table(&COLUMNS, html! { @for plan in &page.plans { (row(plan)) } }))
        } @else if page.older.is_some() {
            p { "None among the newest plans." }
        } @else if is_filtered {
            p {
                "No plan matches. "
                @if view != View::All {
                    a href=(link_with(visit, "view", "all")) { "Search all plans." }
                }
            }
        } @else if view == View::ToMeasure {
            p { "Nothing is waiting to be measured." }
        } @else {
            p { "No plans yet. New ones appear here by themselves." }
        }

        @if let Some(older) = &page.older {
            p { a href=(link_with(visit, "before", older)) { "Older plans" } }
        }
    })
}

fn row(plan: &PlanSummary) -> Markup {
    html! {
        tr.superseded[plan.superseded] {
            td.nowrap { (to_the_minute(plan.received_at)) }
            td { strong { (plan.patient_id) } br; (readable_name(&plan.patient_name)) }
            td {
                a href={"/plans/" (plan.id)} {
                    @if plan.plan_label.is_empty() { "(no label)" } @else { (plan.plan_label) }
                }
            }
            td { (plan.machine.clone().unwrap_or_default()) }
            td {
                @if plan.superseded {
                    span.badge { "Superseded" }
                } @else {
                    (frame::verdict_badge(plan.finding.verdict))
                }
            }
            td.small { @if let Some(reason) = plan.finding.reasons.first() { (reason.text) } }
            td.nowrap { (measurement_state(plan)) }
            td.nowrap { (delivery_state(plan)) }
        }
    }
}

/// The more it needs a person, the more it stands out.
fn measurement_state(plan: &PlanSummary) -> Markup {
    let state = plan.state.in_words();
    html! {
        @match plan.state {
            PlanState::Idle | PlanState::Cleared => {}
            PlanState::Failed | PlanState::ToReview => span.badge.measure { (state) },
            PlanState::ToMeasure | PlanState::PartlyMeasured => strong { (state) },
            PlanState::Passed | PlanState::SignedOff => (state),
        }
        @if plan.outside_tolerance { br; span.small { "under tolerance" } }
    }
}

/// The worst state among the deliveries of a current report.
fn delivery_state(plan: &PlanSummary) -> Markup {
    if plan.superseded || plan.status != Status::Reported {
        return html! {};
    }
    let any_is = |state| {
        plan.deliveries
            .iter()
            .any(|delivery| delivery.state == state)
    };
    html! {
        @if any_is(DeliveryState::Failed) {
            span.badge.measure { "Failed" }
        } @else if any_is(DeliveryState::Pending) {
            "Sending"
        } @else if any_is(DeliveryState::Delivered) {
            "Delivered"
        } @else {
            "Not sent"
        }
    }
}
