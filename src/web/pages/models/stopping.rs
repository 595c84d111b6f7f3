//! Putting a model in shadow, and suspending it.

use maud::{Markup, html};

use super::paths;
use super::state::as_seen;
use crate::app::OpError;
use crate::app::Refusal;
use crate::app::models::{Activate, ModelView, ShowModel, Suspend};
use crate::domain::names::MachineName;
use crate::qa::clearance::checks::VALIDATION_PLANS;
use crate::qa::clearance::{Stage, Standing};
use crate::web::parts::{Fields, Question, check_seen};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

/// `machine` is None for all of the model's. The button is the main one only then.
pub fn shadow_button(visit: &Visit, model: &ModelView, machine: Option<&MachineName>) -> Markup {
    let fields = fields(visit, model, "shadow", machine);
    html! {
        @if visit.may_act() {
            (fields.form(html! {
                (fields.seen(&as_seen(model)))
                button.shadow.primary[machine.is_none()] { "Run in shadow" }
            }))
        }
    }
}

/// `machine` is None for all of the model's.
pub fn suspend_form(visit: &Visit, model: &ModelView, machine: Option<&MachineName>) -> Markup {
    let fields = fields(visit, model, "suspend", machine);
    html! {
        details open[fields.is_back()] {
            summary {
                @match machine {
                    Some(name) => { "Suspend it on " (name) }
                    None => "Suspend it on all machines",
                }
            }
            (fields.form(html! {
                (fields.seen(&as_seen(model)))
                (fields.text("Reason", "why", "").wide().required())
                button.suspend.danger { "Suspend" }
            }))
        }
    }
}

fn fields<'a>(
    visit: &'a Visit,
    model: &ModelView,
    action: &str,
    machine: Option<&MachineName>,
) -> Fields<'a> {
    let action = format!("{}/{action}", paths::model(model.record.id));
    Fields::of_row(visit, &action, machine.map_or("", MachineName::as_str))
}

/// What a form of this file is about.
struct Subject {
    model: ModelView,
    /// Empty for all.
    machines: Vec<MachineName>,
    back: String,
}

impl Subject {
    fn of(visit: &Visit) -> Result<Self, Problem> {
        let model = visit.run(ShowModel(visit.id.clone()))?.model;
        Ok(Self {
            back: paths::model(model.record.id),
            machines: Vec::from_iter(visit.form.optional("row").map(MachineName::from)),
            model,
        })
    }

    fn standings(&self) -> impl Iterator<Item = &Standing> {
        let standings = self.model.machines.iter().map(|machine| &machine.standing);
        standings.filter(|it| self.machines.is_empty() || self.machines.contains(&it.machine))
    }
}

pub fn put_in_shadow(visit: &Visit) -> Answer {
    let subject = Subject::of(visit)?;
    if let Err(stale) = check_seen(visit, &as_seen(&subject.model)) {
        return visit.then_show(&subject.back, Err(stale));
    }
    let question = Question {
        title: &format!("Run model {} in shadow?", subject.model.record.id.short()),
        consequences: html! {
            ul {
                @for standing in subject.standings() {
                    li {
                        "On " (standing.machine) " it will predict each new plan, and clear none."
                        @if standing.stage == Stage::Live {
                            " " strong { "It is live there now." }
                            " The plans that it would have cleared are then measured."
                        }
                    }
                }
            }
        },
        button: "Run in shadow",
        back: &subject.back,
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }

    let checked = visit.run(Activate {
        id: visit.id.clone(),
        machines: subject.machines,
        shadow: true,
        by: visit.by(),
        why: String::new(),
    });
    visit.then_tell(&subject.back, checked.map(|checked| checked.news))
}

pub fn suspend(visit: &Visit) -> Answer {
    let subject = Subject::of(visit)?;
    let why = visit.form.text("why");
    if let Err(stale) = check_seen(visit, &as_seen(&subject.model)) {
        return visit.then_show(&subject.back, Err(stale));
    }
    if why.is_empty() {
        let no_reason = OpError::from(Refusal::NoReason);
        return visit.then_show(&subject.back, Err(no_reason.into()));
    }
    let machines: Vec<MachineName> = subject.standings().map(|it| it.machine.clone()).collect();
    let question = Question {
        title: &format!("Suspend model {}?", subject.model.record.id.short()),
        consequences: html! {
            ul {
                li { "It will clear no plan on " (MachineName::join(&machines)) ", so every plan is measured." }
                (after_any_suspension())
                li { "Your reason is recorded: " (why) }
            }
        },
        button: "Suspend the model",
        back: &subject.back,
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }

    let news = visit.run(Suspend {
        id: visit.id.clone(),
        machines: subject.machines,
        by: visit.by(),
        why,
    });
    visit.then_tell(&subject.back, news)
}

/// Items of a list of consequences.
pub fn after_any_suspension() -> Markup {
    html! {
        li { "The plans that were cleared since the last good check are listed for review." }
        li {
            "This cannot be taken back. Lifting it takes a revalidation, on " (VALIDATION_PLANS)
            " newly measured plans of each machine."
        }
    }
}
