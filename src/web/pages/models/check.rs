//! The page of going live, the monthly check or revalidation, for one machine at a time.

use maud::{Markup, html};

use super::judging::{self, Prospect};
use super::state::{State, check_title, has_check};
use super::{charts, evidence, paths};
use crate::app::CheckedMachine;
use crate::app::models::{CheckPreview, MachinePreview, PreviewCheck};
use crate::domain::names::MachineName;
use crate::formats::report::check;
use crate::qa::clearance::CheckKind;
use crate::qa::clearance::checks::Shortfall;
use crate::qa::verdict::sentence;
use crate::web::frame;
use crate::web::parts::{Tone, linked_text, model_link, status, tabs};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::advice::after_shortfall;
use crate::words::console::plain;

pub fn page(visit: &Visit, kind: CheckKind) -> Answer {
    let id = visit.id.clone();
    let preview = visit.run(PreviewCheck { id, kind })?;
    let model = &preview.model;
    let machine = chosen_machine(visit, &preview, kind)?;
    let standing = &machine.standing;

    let content = html! {
        h1 { (check_title(kind)) " on " (standing.machine) }
        p {
            "Model " (model_link(model.record.id)) " on " (model.record.scope.device) " "
            (State::on_machine(model, standing).badge())
        }
        @if preview.machines.len() > 1 { (machine_tabs(&preview, machine)) }
        @if has_check(kind, standing) {
            (check_status(visit, &preview, machine))
            @if !machine.going_live.earlier_test_holds {
                (evidence::still_to_measure(visit, &preview, machine))
            }
            h2 { "What the button will do" }
            (judging::consequences(visit, machine))
            @if visit.may_act() { (judging::form(visit, &preview, machine)) }
            (evidence::done_so_far(visit, &machine.findings)?)
        } @else {
            (no_such_check(&preview, machine))
        }
    };
    frame::page(visit, "/models", check_title(kind), content)
}

/// The one in the query, or else the first that has this check.
fn chosen_machine<'a>(
    visit: &Visit,
    preview: &'a CheckPreview,
    kind: CheckKind,
) -> Result<&'a MachinePreview, Problem> {
    let mut machines = preview.machines.iter();
    let chosen = match visit.form.optional("machine").map(MachineName::from) {
        Some(name) => machines.find(|machine| machine.standing.machine == name),
        None => machines.find(|machine| has_check(kind, &machine.standing)),
    };
    // Once plans come under an alias, the name in the settings has no standing of its own.
    chosen
        .or(preview.machines.first())
        .ok_or_else(Problem::no_such_page)
}

fn machine_tabs(preview: &CheckPreview, shown: &MachinePreview) -> Markup {
    let path_of = |machine: &MachinePreview| {
        let findings = &machine.findings;
        paths::check_on(preview.model.record.id, findings.kind, &findings.machine)
    };
    let all_paths: Vec<String> = preview.machines.iter().map(path_of).collect();
    let mut links = Vec::new();
    for (path, machine) in all_paths.iter().zip(&preview.machines) {
        links.push((path.as_str(), machine.standing.machine.as_str()));
    }
    tabs("Machines", &path_of(shown), &links)
}

fn no_such_check(preview: &CheckPreview, machine: &MachinePreview) -> Markup {
    let id = preview.model.record.id;
    let name = &machine.standing.machine;
    let (headline, instead) = match machine.findings.kind {
        CheckKind::EndToEnd if machine.standing.may_clear() => {
            ("It is live already", CheckKind::Monthly)
        }
        CheckKind::EndToEnd => (
            "It has gone live already, and is now stopped",
            CheckKind::Revalidation,
        ),
        _ => ("It has never been live there", CheckKind::EndToEnd),
    };
    let link =
        html! { p { a href=(paths::check_on(id, instead, name)) { (check_title(instead)) } } };
    status(Tone::Neutral, headline, link)
}

fn check_status(visit: &Visit, preview: &CheckPreview, machine: &MachinePreview) -> Markup {
    let findings = &machine.findings;
    if machine.going_live.earlier_test_holds {
        let detail =
            html! { p { "It has been live here, and nothing has spoken against it since." } };
        return status(Tone::Good, "It can be put back", detail);
    }
    let (tone, headline) = match Prospect::of(machine) {
        Prospect::Passes => (Tone::Good, "Complete, and it passes"),
        Prospect::PassesWithAReason => (Tone::Attention, "Complete, but it takes your reason"),
        Prospect::Incomplete => (Tone::Neutral, "Not complete yet"),
        Prospect::Fails => (Tone::Alarm, "It fails"),
    };
    let due = machine
        .standing
        .validation
        .as_ref()
        .and_then(|validation| match findings.kind {
            CheckKind::EndToEnd => None,
            CheckKind::Monthly => Some(validation.monthly_due()),
            CheckKind::Revalidation => machine
                .standing
                .may_clear()
                .then(|| validation.yearly_due()),
        });
    let record = &preview.model.record;
    let checked = CheckedMachine {
        model: record.id,
        level: record.level,
        device: record.scope.device.clone(),
        standing: machine.standing.clone(),
        findings: findings.clone(),
    };
    let detail = html! {
        p.bars { (charts::check_bars(findings)) }
        @if let Some(due) = due { p { "Due on " (due.date_naive()) "." } }
        @for (shortfall, clause) in findings.shortfalls.iter().zip(check::shortfalls(findings)) {
            @if !is_shown_by_the_bars(shortfall) {
                p {
                    (linked_text(visit, &sentence(&clause))) " "
                    (plain(&after_shortfall(shortfall, &checked)))
                    @if matches!(shortfall, Shortfall::WaitingFailures(_)) && visit.may_act() {
                        " " a href="/results/waiting" { "Waiting results" }
                    }
                }
            }
        }
        @for remark in check::remarks(findings) { p { (linked_text(visit, &remark)) } }
    };
    status(tone, headline, detail)
}

/// A lack of plans needs words only if some were left out.
fn is_shown_by_the_bars(shortfall: &Shortfall) -> bool {
    matches!(
        shortfall,
        Shortfall::TooFewReferencePlans
            | Shortfall::TooFewPlans {
                dated_too_early: 0,
                incomplete: 0,
                copies: 0,
                ..
            }
    )
}
