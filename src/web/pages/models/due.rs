//! What is due, with a link to the page on which it is done.

use maud::{Markup, html};

use super::paths;
use super::state::check_title;
use crate::app::models::{ModelDue, ModelStatus};
use crate::qa::clearance::CheckKind;
use crate::qa::routine::Due;
use crate::web::visit::Visit;
use crate::words;

pub fn due_with_link(visit: &Visit, status: &ModelStatus, due: &ModelDue) -> Markup {
    let words = words::console::plain(&words::advice::due_in_short(due));
    let ModelDue::OnMachine(machine, due) = due else {
        return html! { (words) };
    };
    let id = status.model.record.id;
    let check = |kind| (paths::check_on(id, kind, machine), check_title(kind));
    let mut statuses = status.machine_statuses.iter();
    let next_check = statuses
        .find(|it| it.machine == *machine)
        .map(|it| it.next_check.kind);
    let link = match due {
        Due::Held => next_check.map(check),
        Due::Reopened(kind) => Some(check(*kind)),
        Due::MonthlyCheck { .. } | Due::MonthlyCheckWouldFail => Some(check(CheckKind::Monthly)),
        Due::Revalidation { .. } => Some(check(CheckKind::Revalidation)),
        Due::WaitingFailure | Due::NewPlanningSystem(_) if !visit.may_act() => None,
        Due::WaitingFailure => Some(("/results/waiting".into(), "Waiting results")),
        Due::NewPlanningSystem(_) => Some(("/qa/event".into(), "Record the upgrade")),
    };
    html! {
        (machine) ": " (words)
        @if let Some((path, name)) = link { " " a href=(path) { (name) } }
    }
}
