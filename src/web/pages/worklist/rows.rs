//! The worklist's table.

use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use super::query::{filters, query, view_on_page};
use crate::app::plans::{PlanSummary, Situation, Status, Worklist, WorklistPage};
use crate::domain::time::to_the_minute;
use crate::formats::report::numbers::rank_percent;
use crate::formats::report::readable_name;
use crate::qa::complexity::Complexity;
use crate::qa::verdict::sentence;
use crate::store::format::{DeliveryState, View};
use crate::web::parts::situation::situation_badge;
use crate::web::parts::{Tone, badge, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::console::plain;

pub const PATH: &str = "/worklist/rows";

pub fn refresh(visit: &Visit) -> Answer {
    Ok(Html(list(visit)?.into_string()).into_response())
}

pub fn list(visit: &Visit) -> Result<Markup, Problem> {
    let view = view_on_page(visit)?;
    let query = match query(visit) {
        Ok(query) => Worklist { view, ..query },
        // The form stays, with what was typed.
        Err(problem) => return Ok(html! { p.message.refusal { (sentence(&problem.why)) } }),
    };
    let page = visit.run(query.clone())?;

    Ok(html! {
        @if page.queued > 0 { p.message { (page.queued) " more being assessed." } }
        @if page.too_broad {
            p.message { "Many words start like this, and not all were searched. Type more of it." }
        }
        @if page.plans.is_empty() {
            p { (why_empty(visit, &query, &page)) }
        } @else {
            (plan_table(&page.plans))
        }
        (filters(visit).paging("plans", page.older.as_deref()))
    })
}

fn why_empty(visit: &Visit, query: &Worklist, page: &WorklistPage) -> Markup {
    html! {
        @if page.older.is_some() {
            "None so far. There may be some among the older plans."
        } @else if query.before.is_some() {
            "There are no older plans."
        } @else if query.is_filtered() {
            "No plan matches. "
            @if query.view != View::All {
                a href=(filters(visit).link_with("view", "all")) { "Search all plans." }
            }
        } @else {
            @match query.view {
                View::ToMeasure => "Nothing is waiting to be measured.",
                View::ToReview => "No cleared plan is in doubt.",
                View::Failed => "No plan has a result under its action limit.",
                View::Imported => "No past plans have been imported or fetched.",
                View::Received | View::All => "No plan has arrived.",
            }
        }
    }
}

/// Until the clinic has enough plans for a rank, the reasons get that column's room.
fn plan_table(plans: &[PlanSummary]) -> Markup {
    let has_ranks = plans.iter().any(|plan| plan.finding.complexity.is_some());
    let mut header = vec!["State", "Patient", "Plan", "Verdict"];
    if has_ranks {
        header.push("Complexity");
    }
    header.push("Received");
    table(
        &header,
        html! { @for plan in plans { (row(plan, has_ranks)) } },
    )
}

fn row(plan: &PlanSummary, has_ranks: bool) -> Markup {
    html! {
        tr.superseded[plan.superseded] {
            td.state { (situation_badge(Situation::of(plan))) }
            td.patient {
                strong { (plan.patient_id) }
                div { (readable_name(&plan.patient_name)) }
            }
            td.label {
                a href={"/plans/" (plan.id)} {
                    @if plan.plan_label.trim().is_empty() { "(no label)" }
                    @else { (plan.plan_label) }
                }
                div.small { (machine_and_site(plan)) }
            }
            td.verdict { (verdict(plan)) }
            @if has_ranks {
                td.rank {
                    @if let Some(complexity) = &plan.finding.complexity { (rank(complexity)) }
                }
            }
            td.received {
                time { (to_the_minute(plan.received_at)) }
                div.small { (delivery_state(plan)) }
            }
        }
    }
}

fn machine_and_site(plan: &PlanSummary) -> String {
    let machine = plan.machine.as_ref().map(|machine| machine.as_str());
    let site = plan.treatment_site.as_ref().map(|site| site.as_str());
    Vec::from_iter(machine.into_iter().chain(site)).join(" · ")
}

/// The share of the comparable plans that are simpler.
fn rank(complexity: &Complexity) -> Markup {
    html! {
        meter.high[complexity.is_high()] value=(complexity.rank) aria-hidden="true" {}
        div.small { "above " (rank_percent(complexity.rank)) " of " (complexity.among) }
    }
}

/// With its first reason. The plan's page has them all.
fn verdict(plan: &PlanSummary) -> Markup {
    let Some(verdict) = plan.finding.verdict else {
        return html! { span.small { "No report" } };
    };
    html! {
        (verdict.in_words())
        @if let Some((first, others)) = plan.finding.reasons.split_first() {
            div.small {
                (plain(&first.text))
                @if !others.is_empty() { " " span.nowrap { "(and " (others.len()) " more)" } }
            }
        }
    }
}

/// The worst state among the deliveries of a current report.
fn delivery_state(plan: &PlanSummary) -> Markup {
    if plan.status == Status::Imported {
        return html! { "Imported" };
    }
    if plan.superseded {
        return html! {};
    }
    let any_is = |state| {
        plan.deliveries
            .iter()
            .any(|delivery| delivery.state == state)
    };
    html! {
        @if any_is(DeliveryState::Failed) {
            (badge(Tone::Alarm, "Not delivered"))
        } @else if any_is(DeliveryState::Pending) {
            "Sending the report"
        } @else if any_is(DeliveryState::Delivered) {
            "Report delivered"
        } @else {
            "Report not sent"
        }
    }
}
