//! Warning of what a result will undo, and telling afterwards that it has.

use axum::response::Response;
use maud::{Markup, html};

use crate::app::News;
use crate::app::results::{Consequences, ModelOnMachine};
use crate::domain::plan::PlanId;
use crate::web::parts::{Question, linked_text, model_link, plan_link};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::console;
use crate::words::count;
use crate::words::results::what_it_undoes;

const PLANS_LISTED: usize = 50;

/// Empty if there are none.
pub fn list(visit: &Visit, consequences: &Consequences) -> Markup {
    let Consequences {
        withdrawn,
        cleared,
        suspended,
        resumed,
    } = consequences;
    html! {
        @if !withdrawn.is_empty() {
            p {
                strong {
                    (count(withdrawn.len(), "low-risk report", "low-risk reports"))
                    " will be withdrawn."
                }
                " A new report takes the place of each, also in the patient's chart."
            }
            (plans(visit, withdrawn))
        }
        @for model in suspended {
            p {
                strong { (on_machine(model)) " will be suspended" }
                @for (index, cause) in model.causes.iter().enumerate() {
                    @if index == 0 { ": " } @else { "; " }
                    (linked_text(visit, &cause.to_string()))
                }
                ". Meanwhile it clears no plan there, and its low-risk reports that have not yet \
                 gone out are replaced."
            }
        }
        @if !cleared.is_empty() {
            p {
                strong { (count(cleared.len(), "plan", "plans")) " will be reported as low risk." }
            }
            (plans(visit, cleared))
        }
        @for model in resumed {
            p { strong { (on_machine(model)) " will clear plans again." } }
        }
    }
}

fn on_machine(model: &ModelOnMachine) -> Markup {
    html! { "Model " (model_link(model.model)) " on " (model.machine) }
}

fn plans(visit: &Visit, plans: &[PlanId]) -> Markup {
    html! {
        ul {
            @for &plan in plans.iter().take(PLANS_LISTED) { li { (plan_link(visit, plan)) } }
            @if plans.len() > PLANS_LISTED { li { "and " (plans.len() - PLANS_LISTED) " more" } }
        }
    }
}

/// The page that asks, if there is something to warn of. A question that was asked stays open even
/// if its cause has gone meanwhile, or "Go back" would carry the action out.
pub fn ask_if(
    is_needed: bool,
    visit: &Visit,
    question: Question,
) -> Result<Option<Response>, Problem> {
    let was_asked = visit.form.optional("confirmed").is_some();
    if is_needed || was_asked {
        question.unless_confirmed(visit)
    } else {
        Ok(None)
    }
}

/// Goes to `path` and tells what was `done`. It is a warning if anything grave has followed.
pub fn announce(
    visit: &Visit,
    path: &str,
    done: String,
    consequences: &Consequences,
    news: &[News],
) -> Answer {
    let undone = what_it_undoes(consequences, ["withdrawn", "suspended"]);
    let is_grave = undone.is_some() || news.iter().any(console::is_grave);

    let mut lines = vec![done];
    lines.extend(undone.map(|undone| format!("That has {undone}.")));
    lines.extend(console::news(news));
    if is_grave {
        visit.then_warn(path, lines)
    } else {
        visit.then_show(path, Ok(lines))
    }
}
