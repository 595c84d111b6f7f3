//! The button of going live, the monthly check and revalidation: what it will do, and doing it.

use maud::{Markup, html};
use serde::Serialize;

use super::paths;
use crate::app::models::{
    Activate, CheckPreview, Checked, MachinePreview, MonthlyCheck, PreviewCheck, Revalidate,
};
use crate::domain::names::MachineName;
use crate::qa::clearance::checks::{Outcome, Shortfall};
use crate::qa::clearance::{CheckKind, Stage, WayBack};
use crate::web::parts::{Fields, Question, check_seen, model_link};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

/// What would come of judging a check now.
#[derive(Clone, Copy, PartialEq)]
pub enum Prospect {
    Passes,
    PassesWithAReason,
    /// Nothing would be decided.
    Incomplete,
    Fails,
}

impl Prospect {
    pub fn of(machine: &MachinePreview) -> Self {
        let shortfalls = &machine.findings.shortfalls;
        let takes_a_reason = |shortfall: &Shortfall| {
            matches!(
                shortfall,
                Shortfall::MissNeedsReason | Shortfall::DeviationsNeedReason
            )
        };
        let outcome = if machine.going_live.earlier_test_holds {
            Outcome::Passed
        } else {
            machine.findings.outcome()
        };
        match outcome {
            Outcome::Passed if machine.going_live.passes_over.is_empty() => Self::Passes,
            Outcome::Passed => Self::PassesWithAReason,
            Outcome::Failed => Self::Fails,
            Outcome::Incomplete if shortfalls.iter().all(takes_a_reason) => Self::PassesWithAReason,
            Outcome::Incomplete => Self::Incomplete,
        }
    }
}

/// What the person who presses the button has looked at.
fn as_seen(machine: &MachinePreview) -> impl Serialize {
    (&machine.standing, &machine.findings, &machine.going_live)
}

fn button_words(machine: &MachinePreview) -> &'static str {
    match (Prospect::of(machine), machine.findings.kind) {
        (Prospect::Fails, _) => "Record the failure",
        (_, CheckKind::EndToEnd) => "Go live",
        (_, CheckKind::Monthly) => "Pass the monthly check",
        (_, CheckKind::Revalidation) => "Revalidate",
    }
}

/// The button is there from the start, but works only once the check is complete.
pub fn form(visit: &Visit, preview: &CheckPreview, machine: &MachinePreview) -> Markup {
    let action = paths::check(preview.model.record.id, machine.findings.kind);
    let fields = Fields::of_row(visit, &action, machine.standing.machine.as_str());
    let prospect = Prospect::of(machine);
    fields.form(html! {
        (fields.seen(&as_seen(machine)))
        @if prospect == Prospect::PassesWithAReason {
            (fields.text("Your reason to accept this", "why", "").wide().required())
        } @else if prospect != Prospect::Incomplete || fields.is_back() {
            (fields.text("Remark, if any", "why", "").wide())
        }
        button.primary #judge disabled[prospect == Prospect::Incomplete] { (button_words(machine)) }
    })
}

/// What the button does; while the check is incomplete, what it will do once that passes.
pub fn consequences(visit: &Visit, machine: &MachinePreview) -> Markup {
    let name = &machine.standing.machine;
    let kind = machine.findings.kind;
    html! {
        ul {
            @if Prospect::of(machine) == Prospect::Fails {
                li { "The " (kind) " on " (name) " is recorded as failed, for good." }
                li { "The model clears no plan there until it passes on newly measured plans." }
                @if machine.standing.may_clear() {
                    li { "The plans that it cleared since its last good check are listed for review." }
                }
            } @else {
                @match kind {
                    CheckKind::EndToEnd => (after_going_live(visit, machine)),
                    CheckKind::Monthly => (after_monthly_check(machine)),
                    CheckKind::Revalidation => (after_revalidation(machine)),
                }
            }
            @if !machine.going_live.earlier_test_holds {
                li { "A page to sign is stored, with your name and what you write here." }
            }
        }
    }
}

fn after_going_live(visit: &Visit, machine: &MachinePreview) -> Markup {
    let going_live = &machine.going_live;
    let sampled = 100.0 * visit.settings().clinic.sample_share;
    html! {
        li {
            "The model starts to clear plans on " (machine.standing.machine) ": their reports say \
             low risk, and ask for no measurement. A random " (format!("{sampled:.0}%"))
            " of them is still measured."
        }
        @if going_live.earlier_test_holds {
            li { "Its earlier end-to-end test still holds, so it needs no new one." }
        } @else {
            li { "The plans of this test become the reference plans. The first monthly check is due in a month." }
        }
        @for &old in &going_live.retires {
            li { "Model " (model_link(old)) " is retired there. It can be put back." }
        }
        @for (other, hold) in &going_live.passes_over {
            li {
                "Model " (model_link(*other)) " is suspended there: " (hold.in_full())
                ". This one clears plans all the same. If the doubt is about the machine, "
                a href="/qa/event" { "record that" } " instead."
            }
        }
    }
}

fn after_monthly_check(machine: &MachinePreview) -> Markup {
    let standing = &machine.standing;
    html! {
        li { "The check on " (standing.machine) " is recorded as passed, and the next is due in a month." }
        @if standing.stage == Stage::Live && standing.ways_back() == [WayBack::MonthlyCheck] {
            li { "The suspension is lifted, and the model clears plans again." }
        }
    }
}

fn after_revalidation(machine: &MachinePreview) -> Markup {
    let standing = &machine.standing;
    let is_lifted = |way: &WayBack| !matches!(way, WayBack::MendSettings | WayBack::Commission);
    html! {
        @if standing.stage != Stage::Live {
            li { "The model is not live on " (standing.machine) ", and going live stays a step of its own." }
        } @else if standing.may_clear() {
            li { "The model goes on clearing plans on " (standing.machine) "." }
        } @else if standing.ways_back().iter().all(is_lifted) {
            li { "The suspension is lifted, and the model clears plans on " (standing.machine) " again." }
        } @else {
            li { "The model still clears no plan on " (standing.machine) ", for the other causes on its page." }
        }
        li { "A new year starts, and so do the drift charts. These plans become the reference plans." }
    }
}

pub fn judge(visit: &Visit, kind: CheckKind) -> Answer {
    let id = visit.id.clone();
    let preview = visit.run(PreviewCheck { id, kind })?;
    let model = preview.model.record.id;
    let name = MachineName::from(visit.form.text("row"));
    let Some(machine) = preview
        .machines
        .iter()
        .find(|it| it.standing.machine == name)
    else {
        let refusal = Problem::bad_request("the model has no such machine");
        return visit.then_show(&paths::check(model, kind), Err(refusal));
    };
    let back = paths::check_on(model, kind, &name);
    if let Err(refusal) = check_form(visit, machine) {
        return visit.then_show(&back, Err(refusal));
    }

    let question = Question {
        title: &format!("{} on {name}?", button_words(machine)),
        consequences: html! {
            p { "This is for model " (model_link(model)) "." }
            (consequences(visit, machine))
        },
        button: button_words(machine),
        back: &back,
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }

    match run(visit, kind, name) {
        Ok(checked) if checked.passed => visit.then_tell(&paths::model(model), Ok(checked.news)),
        Ok(checked) => visit.then_warn(&paths::model(model), words::console::news(&checked.news)),
        Err(refusal) => visit.then_show(&back, Err(refusal)),
    }
}

fn check_form(visit: &Visit, machine: &MachinePreview) -> Result<(), Problem> {
    check_seen(visit, &as_seen(machine))?;
    match Prospect::of(machine) {
        Prospect::Incomplete => Err(Problem::bad_request("the check is not complete")),
        Prospect::PassesWithAReason if visit.form.optional("why").is_none() => {
            Err(Problem::bad_request("give your reason to accept this"))
        }
        _ => Ok(()),
    }
}

fn run(visit: &Visit, kind: CheckKind, machine: MachineName) -> Result<Checked, Problem> {
    let id = visit.id.clone();
    let machines = vec![machine];
    let by = visit.by();
    let why = visit.form.text("why");
    match kind {
        CheckKind::EndToEnd => visit.run(Activate {
            id,
            machines,
            shadow: false,
            by,
            why,
        }),
        CheckKind::Monthly => visit.run(MonthlyCheck {
            model: Some(id),
            machines,
            by,
            why,
        }),
        CheckKind::Revalidation => visit.run(Revalidate {
            id,
            machines,
            by,
            why,
        }),
    }
}
