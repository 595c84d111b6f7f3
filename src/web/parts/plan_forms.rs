//! What the forms on a plan's page share.

use maud::Markup;

use crate::store::format::PlanRecord;
use crate::web::frame;
use crate::web::problem::Answer;
use crate::web::visit::{Outcome, Visit};

/// Ends an action on a plan by showing its outcome on the plan's page.
pub fn back_to_plan(visit: &Visit, outcome: Outcome) -> Answer {
    visit.then_show(&format!("/plans/{}", visit.id), outcome)
}

/// A form that posts to one of the plan's actions.
pub fn plan_form(visit: &Visit, plan: &PlanRecord, action: &str, fields: Markup) -> Markup {
    frame::form(visit, &format!("/plans/{}/{action}", plan.id), fields)
}
