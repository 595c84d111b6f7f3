//! What a physicist can do with a plan's report: review it, send it again, and assess again.

use maud::{Markup, html};

use crate::app::outbox::Resend;
use crate::app::plans::{Reassess, ReviewPlan};
use crate::store::format::PlanRecord;
use crate::web::frame;
use crate::web::problem::Answer;
use crate::web::visit::{Outcome, Visit};
use crate::words;

/// Ends an action on a plan by showing its outcome on the plan's page.
pub(super) fn back_to_plan(visit: &Visit, outcome: Outcome) -> Answer {
    visit.then_show(&format!("/plans/{}", visit.id), outcome)
}

/// A form that posts to one of the plan's actions.
pub(super) fn plan_form(visit: &Visit, plan: &PlanRecord, action: &str, fields: Markup) -> Markup {
    frame::form(visit, &format!("/plans/{}/{action}", plan.id), fields)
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

pub(super) fn report_buttons(visit: &Visit, plan: &PlanRecord) -> Markup {
    html! {
        div.buttons {
            (plan_form(visit, plan, "resend", html! { button { "Send the report again" } }))
            (plan_form(visit, plan, "reassess", html! { button { "Assess again" } }))
        }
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

pub fn resend(visit: &Visit) -> Answer {
    let queued = visit.run(Resend {
        id: visit.id.clone(),
        destination: visit.form.optional("destination"),
        by: visit.by(),
    });
    back_to_plan(visit, queued.map(|_| vec!["The report is queued.".into()]))
}

pub fn reassess(visit: &Visit) -> Answer {
    let reply = visit.run(Reassess {
        id: visit.id.clone(),
        by: visit.by(),
    });
    let outcome = reply.map(|reply| vec![words::reassessment(&reply.plan, reply.has_new_report)]);
    back_to_plan(visit, outcome)
}
