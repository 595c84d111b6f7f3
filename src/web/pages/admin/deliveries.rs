//! Sending failed deliveries again, and moving or dropping a queue.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::frame::{STATUS, or_back};
use crate::app::outbox::{DropQueue, ListUndelivered, MoveQueue, Resend};
use crate::domain::plan::PlanId;
use crate::store::format::{Delivery, DeliveryState};
use crate::web::parts::{Fields, Question, plan_link};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::count;

pub const RESEND: &str = "/admin/deliveries/resend";
pub const MOVE: &str = "/admin/deliveries/move";
pub const DROP: &str = "/admin/deliveries/drop";

/// A question names no more plans than this, apart from those with a correction.
const PLANS_NAMED: usize = 20;

/// A form about a destination's deliveries, or only those of one plan. `content` makes its fields.
pub fn form(
    visit: &Visit,
    action: &str,
    destination: &str,
    plan: Option<PlanId>,
    content: impl FnOnce(&Fields) -> Markup,
) -> Markup {
    let plan = plan.map(|plan| plan.to_string()).unwrap_or_default();
    let fields = Fields::of_row(visit, action, &format!("{destination}/{plan}"));
    fields.form(html! {
        input type="hidden" name="destination" value=(destination);
        input type="hidden" name="plan" value=(plan);
        (content(&fields))
    })
}

/// The pending and failed deliveries that the form is about.
fn concerned(visit: &Visit) -> Result<Vec<Delivery>, Problem> {
    let destination = visit.form.as_typed("destination");
    let plan = visit.form.optional("plan");
    let mut deliveries = visit.run(ListUndelivered)?;
    deliveries.retain(|delivery| {
        let is_of_plan = |plan: &String| *plan == delivery.plan.to_string();
        delivery.destination == destination && plan.as_ref().is_none_or(is_of_plan)
    });
    if deliveries.is_empty() {
        return Err(Problem::bad_request("nothing of that is waiting any more"));
    }
    Ok(deliveries)
}

fn plans_of<'a>(deliveries: impl IntoIterator<Item = &'a Delivery>) -> BTreeSet<PlanId> {
    deliveries.into_iter().map(|each| each.plan).collect()
}

pub fn resend(visit: &Visit) -> Answer {
    or_back(visit, STATUS, try_to_resend(visit))
}

/// Only what is still failed is sent, or an old page would have a report filed twice.
fn try_to_resend(visit: &Visit) -> Answer {
    let destination = visit.form.as_typed("destination");
    let deliveries = concerned(visit)?;
    let has_failed = |delivery: &&Delivery| delivery.state == DeliveryState::Failed;
    let plans = plans_of(deliveries.iter().filter(has_failed));
    if plans.is_empty() {
        return Err(Problem::bad_request("that is being sent again already"));
    }

    let mut refusals = Vec::new();
    for plan in &plans {
        let resend = Resend {
            id: plan.to_string(),
            destination: Some(destination.into()),
            by: visit.by(),
        };
        if let Err(problem) = visit.run(resend) {
            refusals.push(format!("Not for plan {}: {}.", plan.short(), problem.why));
        }
    }
    let sent = count(plans.len() - refusals.len(), "plan", "plans");
    let line = format!("Queued again for {destination}: the documents of {sent}.");
    if refusals.is_empty() {
        return visit.then_show(STATUS, Ok(vec![line]));
    }
    visit.then_warn(STATUS, [vec![line], refusals].concat())
}

pub fn move_queue(visit: &Visit) -> Answer {
    or_back(visit, STATUS, try_to_move(visit))
}

fn try_to_move(visit: &Visit) -> Answer {
    let from = visit.form.as_typed("destination");
    let Some(to) = visit.form.optional("to") else {
        return Err(Problem::bad_request(
            "choose the destination that takes over",
        ));
    };
    let question = Question {
        title: "Move this queue?",
        consequences: html! {
            p { strong { (to) } " gets what waits for " (from) " of these plans:" }
            (plan_list(visit, &plans_of(&concerned(visit)?)))
            p { "From now on it also gets the corrections of what " (from) " was sent." }
        },
        button: "Move the queue",
        back: STATUS,
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }

    let plans = visit.run(MoveQueue {
        from: from.into(),
        to: to.clone(),
        by: visit.by(),
        why: String::new(),
    })?;
    let line = format!(
        "Moved {} from {from} to {to}.",
        count(plans.len(), "plan", "plans")
    );
    visit.then_show(STATUS, Ok(vec![line]))
}

pub fn drop_queue(visit: &Visit) -> Answer {
    or_back(visit, STATUS, try_to_drop(visit))
}

fn try_to_drop(visit: &Visit) -> Answer {
    let destination = visit.form.as_typed("destination");
    let Some(why) = visit.form.optional("why") else {
        return Err(Problem::bad_request("give a reason"));
    };
    let deliveries = concerned(visit)?;
    let corrected = plans_of(deliveries.iter().filter(|delivery| delivery.is_correction));
    let warning = format!("{destination} may go on showing an all-clear that no longer holds, of:");
    let question = Question {
        title: "Drop these deliveries?",
        consequences: html! {
            p { strong { (destination) } " will not get what waits for it of these plans:" }
            (plan_list(visit, &plans_of(&deliveries)))
            @if !corrected.is_empty() {
                p.message.refusal { (warning) }
                ul { @for &plan in &corrected { li { (plan_link(visit, plan)) } } }
            }
            p { "The reports stay stored here." }
        },
        button: "Drop the deliveries",
        back: STATUS,
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }

    let dropped = visit.run(DropQueue {
        destination: destination.into(),
        plan: visit.form.optional("plan"),
        by: visit.by(),
        why,
    })?;
    let plans = count(plans_of(&dropped).len(), "plan", "plans");
    let line = format!("Dropped what waited for {destination} of {plans}.");
    if corrected.is_empty() {
        return visit.then_show(STATUS, Ok(vec![line]));
    }
    let mut lines = vec![line, warning];
    lines.extend(corrected.iter().map(|plan| plan.short()));
    visit.then_warn(STATUS, lines)
}

fn plan_list(visit: &Visit, plans: &BTreeSet<PlanId>) -> Markup {
    html! {
        ul {
            @for &plan in plans.iter().take(PLANS_NAMED) { li { (plan_link(visit, plan)) } }
            @if plans.len() > PLANS_NAMED { li { "and " (plans.len() - PLANS_NAMED) " more" } }
        }
    }
}
