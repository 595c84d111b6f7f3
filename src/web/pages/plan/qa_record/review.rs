//! The physicist's review.

use crate::app::plans::PlanDetails;
use crate::app::plans::ReviewPlan;
use crate::domain::time::to_the_minute;
use crate::store::format::PlanRecord;
use crate::web::parts::plan_forms::{back_to_plan, plan_form};
use crate::web::problem::Answer;
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use crate::words;
use maud::{Markup, html};

/// For a plan's page, with its own heading.
pub fn section(visit: &Visit, details: &PlanDetails) -> Result<Markup, Problem> {
    let may_review = visit.may_act() && details.report.is_some() && !details.summary.superseded;
    Ok(html! {
        (current_review(&details.record))
        @if may_review { (review_form(visit, &details.record)) }
    })
}

fn current_review(record: &PlanRecord) -> Markup {
    let Some(review) = record.current_review() else {
        return html! {};
    };
    let decision = if review.orders_measurement {
        "Measurement ordered"
    } else {
        "Signed off"
    };
    let signature = &review.signature;
    html! {
        p {
            strong { (decision) }
            " by " (signature.by) " on " (to_the_minute(signature.at)) ": " (signature.why)
        }
    }
}

pub(super) fn review_form(visit: &Visit, plan: &PlanRecord) -> Markup {
    let fields = html! {
        // The number of the report on this page, so that a stale page cannot sign off a later one.
        input type="hidden" name="report" value=(plan.reports.len());
        label { "Reason" input.wide name="why" required; }
        // The first button is the one that Enter presses, so it is the safe one.
        button name="decision" value="order" { "Order a measurement" }
        button name="decision" value="sign_off" { "Sign off" }
        p.small.full {
            "A sign-off takes the plan off the list to measure, and leaves its verdict as it is. \
             An order goes into a new report."
        }
    };
    html! {
        h2 #review { "Physicist's review" }
        (plan_form(visit, plan, "review", fields))
    }
}

pub fn review(visit: &Visit) -> Answer {
    let form = &visit.form;
    let reviewed = visit.run(ReviewPlan {
        id: visit.id.clone(),
        // Anything but a clear sign-off errs on the safe side.
        orders_measurement: form.as_typed("decision") != "sign_off",
        report: form.as_typed("report").parse().ok(),
        by: visit.by(),
        why: form.text("why"),
    });
    back_to_plan(visit, reviewed.map(|news| words::news(&news)))
}
