//! What arrived, and what must be measured and has not been.

use axum::response::{Html, IntoResponse};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::app::plans::{PlanSummary, Status};
use crate::app::worklist::{View, Worklist};
use crate::domain::time::to_the_minute;
use crate::formats::report::readable_name;
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::verdict::Verdict;
use crate::store::DeliveryState;
use crate::web::frame;
use crate::web::visit::{Answer, Problem, Visit};

const FILTERS: [&str; 4] = ["view", "search", "verdict", "machine"];
const VIEWS: [(&str, &str, View); 4] = [
    ("received", "Arrived", View::Received),
    ("to_measure", "To measure", View::ToMeasure),
    ("imported", "History", View::Imported),
    ("all", "All", View::All),
];

pub fn query(visit: &Visit) -> Result<Worklist, Problem> {
    Ok(Worklist {
        view: visit.choice("view")?.unwrap_or_default(),
        search: visit.field("search"),
        verdict: visit.choice("verdict")?,
        machine: visit.filled("machine"),
        before: visit.filled("before"),
    })
}

/// The worklist with the present filters, and one field changed.
fn link(visit: &Visit, name: &str, value: &str) -> String {
    let kept = FILTERS
        .into_iter()
        .filter(|own| *own != name)
        .map(|own| (own, visit.raw(own)));
    let pairs = kept
        .chain([(name, value)])
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
    format!("/?{}", pairs.collect::<Vec<_>>().join("&"))
}

pub fn page(visit: &Visit) -> Answer {
    let (settings, view) = (visit.app.ops.settings(), query(visit)?.view);
    let verdicts = [("", "Any")]
        .into_iter()
        .chain(Verdict::ALL.map(|verdict| (verdict.as_str(), verdict.in_words())));
    let machines = [("", "Any")].into_iter().chain(
        settings
            .clinic
            .machines
            .iter()
            .map(|machine| (machine.name.as_str(), machine.name.as_str())),
    );
    let content = html! {
        h1 { "Worklist" }
        nav.tabs aria-label="Views" { @for (value, name, own) in VIEWS { a href=(link(visit, "view", value)) aria-current=[(own == view).then_some("page")] { (name) } } }
        form method="get" action="/" role="search" {
            input type="hidden" name="view" value=(visit.raw("view"));
            label { "Patient id, name or plan label" input #search.wide type="search" name="search" value=(visit.raw("search")) placeholder="Press / to search" autocomplete="off"; }
            (frame::select("Verdict", "verdict", visit.raw("verdict"), verdicts))
            (frame::select("Machine", "machine", visit.raw("machine"), machines))
            button { "Search" }
        }
        p #stale.message.refusal hidden role="alert" { "The node does not answer, so this list may be out of date." }
        div #worklist { (list(visit)?) }
    };
    visit.show("/", "Worklist", content)
}

pub fn rows(visit: &Visit) -> Answer {
    Ok(Html(list(visit)?.into_string()).into_response())
}

fn list(visit: &Visit) -> Result<Markup, Problem> {
    let query = query(visit)?;
    let (is_filtered, view) = (
        !query.search.is_empty() || query.verdict.is_some() || query.machine.is_some(),
        query.view,
    );
    let page = visit.run(query)?;
    let header = [
        "Received",
        "Patient",
        "Plan",
        "Machine",
        "Verdict",
        "Why",
        "Measurement",
        "Report",
    ];
    Ok(html! {
        @if page.queued > 0 { p.message { (page.queued) " more being assessed." } }
        @if page.too_broad { p.message { "Many words start like this, and not all were searched. Type more of it." } }
        @if !page.plans.is_empty() {
            (frame::table(&header, html! { @for plan in &page.plans { (row(plan)) } }))
        } @else if page.older.is_some() {
            p { "None among the newest plans." }
        } @else if is_filtered {
            p { "No plan matches. " @if view != View::All { a href=(link(visit, "view", "all")) { "Search all plans." } } }
        } @else if view == View::ToMeasure {
            p { "Nothing is waiting to be measured." }
        } @else {
            p { "No plans yet. New ones appear here by themselves." }
        }
        @if let Some(older) = &page.older { p { a href=(link(visit, "before", older)) { "Older plans" } } }
    })
}

fn row(plan: &PlanSummary) -> Markup {
    let has = |state| {
        plan.deliveries
            .iter()
            .any(|delivery| delivery.state == state)
    };
    html! {
        tr.superseded[plan.superseded] {
            td.nowrap { (to_the_minute(plan.received_at)) }
            td { strong { (plan.patient_id) } br; (readable_name(&plan.patient_name)) }
            td { a href={"/plans/" (plan.id)} { @if plan.plan_label.is_empty() { "(no label)" } @else { (plan.plan_label) } } }
            td { (plan.machine.as_deref().unwrap_or_default()) }
            td { @if plan.superseded { span.badge { "Superseded" } } @else { (frame::verdict(plan.finding.verdict)) } }
            td.small { @if let Some(reason) = plan.finding.reasons.first() { (reason.text) } }
            td.nowrap {
                @match plan.state {
                    PlanState::Idle | PlanState::Cleared => {}
                    PlanState::Failed | PlanState::ToReview => span.badge.measure { (plan.state.in_words()) },
                    PlanState::ToMeasure | PlanState::PartlyMeasured => strong { (plan.state.in_words()) },
                    PlanState::Passed | PlanState::SignedOff => (plan.state.in_words()),
                }
                @if plan.outside_tolerance { br; span.small { "under tolerance" } }
            }
            td.nowrap {
                @if plan.superseded || plan.status != Status::Reported {}
                @else if has(DeliveryState::Failed) { span.badge.measure { "Failed" } }
                @else if has(DeliveryState::Pending) { "Sending" }
                @else if has(DeliveryState::Delivered) { "Delivered" }
                @else { "Not sent" }
            }
        }
    }
}
