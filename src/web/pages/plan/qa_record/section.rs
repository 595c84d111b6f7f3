//! The QA record's part of a plan's page.

use maud::{Markup, html};

use super::{dose_check, record, review};
use crate::app::plans::{PlanDetails, Status};
use crate::formats::report::html::blocks;
use crate::formats::report::record::{dose_checks, treatment, wording};
use crate::web::problem::Problem;
use crate::web::visit::Visit;

/// With its own heading.
pub fn section(visit: &Visit, plan: &PlanDetails) -> Result<Markup, Problem> {
    let content = if plan.summary.status == Status::Queued {
        html! { p { "It begins once the plan is assessed." } }
    } else {
        // A damaged record must not hide the rest of the plan's page.
        content(visit, plan).unwrap_or_else(|problem| {
            html! { p.message.refusal { "The QA record cannot be shown: " (problem.why) } }
        })
    };
    Ok(html! { h2 #record { "QA record" } (content) })
}

fn content(visit: &Visit, plan: &PlanDetails) -> Result<Markup, Problem> {
    let details = record::details(visit)?;
    let qa_record = &details.document.record;
    let may_review = visit.may_act() && plan.report.is_some() && !plan.summary.superseded;
    Ok(html! {
        (record::standing(&details))
        (blocks(&[treatment(qa_record)])?)
        (record::deliveries(visit, &details))
        (record::outdated_records(&details))

        h3 #dose-check { "Independent dose calculation" }
        (blocks(&dose_checks(qa_record))?)
        @if may_review { (dose_check::form(visit, &details)) }

        @if may_review || qa_record.order.is_some() {
            h3 #review { "Physicist's review" }
        }
        @if let Some(order) = &qa_record.order { p { (wording::order(order)) } }
        @if may_review { (review::form(visit, &details)) }
    })
}
