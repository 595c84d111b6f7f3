//! What a physicist can do with a plan's report: send it again, and assess again.

use maud::{Markup, html};

use crate::app::outbox::Resend;
use crate::app::plans::Reassess;
use crate::store::format::PlanRecord;
use crate::web::parts::plan_forms::{back_to_plan, plan_form};
use crate::web::problem::Answer;
use crate::web::visit::Visit;
use crate::words;

pub(super) fn report_buttons(visit: &Visit, plan: &PlanRecord) -> Markup {
    html! {
        div.buttons {
            (plan_form(visit, plan, "resend", html! { button { "Send the report again" } }))
            (plan_form(visit, plan, "reassess", html! { button { "Assess again" } }))
        }
    }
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
