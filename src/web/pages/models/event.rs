//! Recording an upgrade or repair.

use std::collections::BTreeSet;
use std::sync::Arc;

use maud::{Markup, html};

use super::stopping::after_any_suspension;
use crate::app::OpError;
use crate::app::models::{ListModels, RecordEvent};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::time::{Place, to_the_minute};
use crate::qa::clearance::{Act, Decision};
use crate::web::frame;
use crate::web::parts::{
    Fields, Question, Tone, check_seen, linked_text, model_link, status, table,
};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

const PATH: &str = "/qa/event";
const EVENTS_SHOWN: usize = 20;

pub fn page(visit: &Visit) -> Answer {
    let settings = visit.settings();
    let models = visit.run(ListModels)?;
    let decisions = decisions(visit)?;

    let mut devices = BTreeSet::new();
    let mut planning_systems = BTreeSet::new();
    for machine in &settings.clinic.machines {
        devices.extend(machine.qa_device.as_ref().map(DeviceName::as_str));
    }
    for model in &models {
        let scope = &model.record.scope;
        devices.insert(scope.device.as_str());
        planning_systems.extend(scope.planning_systems.iter().map(|it| it.name.as_str()));
    }

    let fields = Fields::new(visit, PATH);
    let changed = |label: &str, name: &str, names: BTreeSet<&str>| {
        let names = names.into_iter().map(|name| (name, name));
        fields.select(
            label,
            name,
            "",
            [("", "Unchanged")].into_iter().chain(names),
        )
    };
    let form = fields.form(html! {
        (fields.seen(&latest(&decisions)))
        fieldset.full {
            legend { "Machines that changed" }
            @for machine in &settings.clinic.machines {
                (fields.tick_box(machine.name.as_str(), "machine", machine.name.as_str(), false))
            }
        }
        (changed("QA device", "device", devices))
        (changed("Planning system", "planning_system", planning_systems))
        (fields.text("What changed", "why", "").wide().required())
        button.primary #record { "Record it" }
    });
    let detail = html! {
        p { "Choose what changed. Every plan that it concerns is then measured until the model is revalidated." }
    };
    let content = html! {
        h1 { "Record an upgrade or repair" }
        (status(Tone::Neutral, "A change that plans do not show stops the models", detail))
        (form)
        (past_events(visit, &decisions))
    };
    frame::page(visit, "/models", "Record an upgrade or repair", content)
}

fn decisions(visit: &Visit) -> Result<Arc<[Decision]>, Problem> {
    Ok(visit.store().decisions().map_err(OpError::from)?)
}

/// A colleague may have recorded the same event meanwhile, and a second would discard the plans
/// that were measured since.
fn latest(decisions: &[Decision]) -> Option<Place> {
    decisions.last().map(|decision| decision.place)
}

/// Newest first.
fn past_events(visit: &Visit, decisions: &[Decision]) -> Markup {
    let mut events = Vec::new();
    for decision in decisions.iter().rev() {
        if let Act::Event(changed) = &decision.act {
            events.push((changed, &decision.signature));
        }
    }
    let rows = html! {
        @for (changed, signature) in events.iter().take(EVENTS_SHOWN) {
            tr {
                td.nowrap { (to_the_minute(signature.at)) }
                td { (changed) }
                td { (linked_text(visit, &signature.why)) }
                td { (signature.by) }
            }
        }
    };
    html! {
        @if !events.is_empty() {
            h2 { "Recorded before" }
            (table(&["When", "Of", "What changed", "By"], rows))
            @if events.len() > EVENTS_SHOWN {
                p.small { "These are the latest " (EVENTS_SHOWN) " of " (events.len()) "." }
            }
        }
    }
}

pub fn record(visit: &Visit) -> Answer {
    let form = &visit.form;
    let event = RecordEvent {
        machines: form
            .all("machine")
            .into_iter()
            .map(MachineName::from)
            .collect(),
        device: form.optional("device").map(DeviceName::from),
        planning_system: form.optional("planning_system"),
        by: visit.by(),
        why: form.text("why"),
    };
    let checked = check_seen(visit, &latest(&decisions(visit)?))
        .and_then(|()| Ok(event.would_suspend(&visit.console.app, visit.now)?));
    let suspended = match checked {
        Ok(suspended) => suspended,
        Err(refusal) => return visit.then_show(PATH, Err(refusal)),
    };

    let mut changed: Vec<&str> = event.machines.iter().map(MachineName::as_str).collect();
    changed.extend(event.device.as_ref().map(DeviceName::as_str));
    changed.extend(event.planning_system.as_deref());
    let question = Question {
        title: "Record this upgrade or repair?",
        consequences: html! {
            p { (changed.join(", ")) ": " (event.why) }
            ul {
                @for (model, machine) in &suspended {
                    li { "Model " (model_link(*model)) " will be suspended on " (machine) "." }
                }
                @if suspended.is_empty() {
                    li { "It concerns no model that is live or in shadow. It cannot be taken back." }
                } @else {
                    (after_any_suspension())
                }
                li { "Only plans that are sent from now on count as evidence, for later models too." }
            }
        },
        button: "Record it",
        back: PATH,
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }
    match visit.run(event) {
        Ok(news) => visit.then_tell("/models", Ok(news)),
        Err(refusal) => visit.then_show(PATH, Err(refusal)),
    }
}
