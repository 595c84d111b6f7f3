//! The form that trains a model, with its choices offered from the history.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use maud::{Markup, html};

use super::starting::{page_with_tabs, then_watch};
use crate::app::jobs::{TrainingChoice, find_job, queue_training};
use crate::app::survey::{MachineHistory, SurveyHistory};
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{ActionLimit, Tolerance};
use crate::domain::names::{DeviceName, MachineName};
use crate::formats::report::numbers::significant;
use crate::formats::sheets::rate;
use crate::learn::model::{Kind, Recipe};
use crate::store::format::background::{JobId, Task};
use crate::web::form::Form;
use crate::web::parts::{Fields, Tone, badge, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::survey as words;

const PATH: &str = "/jobs/train";
const TITLE: &str = "Train a model";
const KINDS: [(Kind, &str, &str); 5] = [
    (Kind::Auto, "auto", "Whichever does best (slowest)"),
    (Kind::Aclr, "aclr", "ACLR neural network"),
    (Kind::Forest, "forest", "Random forest"),
    (Kind::Ridge, "ridge", "Ridge regression (quickest)"),
    (Kind::Median, "median", "Always the median, as a baseline"),
];
const LEVELS: [(&str, &str); 3] = [
    ("", "Whichever more plans have"),
    ("plan", "Results of whole plans"),
    ("beam", "Results of single beams"),
];
const WEIGHTS: [(&str, &str); 3] = [("", "The search decides"), ("yes", "Yes"), ("no", "No")];

pub fn page(visit: &Visit) -> Answer {
    let mut histories = visit.run(SurveyHistory)?.machines;
    histories.retain(|history| history.in_settings && history.measured_plans > 0);
    if histories.is_empty() {
        let detail = html! {
            p {
                "A model learns from measured plans of a machine that is in the settings. The "
                a href="/setup" { "checklist" } " says what is missing."
            }
        };
        let content = status(Tone::Attention, "There is nothing to train on yet", detail);
        return page_with_tabs(visit, PATH, TITLE, content);
    }

    let (tone, headline) = if histories.iter().any(|history| history.needs.has_enough) {
        (Tone::Good, "There is enough history to train on")
    } else {
        (
            Tone::Attention,
            "The history is too short for a model to pass commissioning",
        )
    };
    let detail = html! { p { "Training changes nothing for your plans. A new model is used only once you put it in shadow." } };
    let content = html! {
        (status(tone, headline, detail))
        (form(visit, &histories, &offered(visit, &histories)?))
        h2 { "What there is to learn from" }
        (history_table(&histories))
    };
    page_with_tabs(visit, PATH, TITLE, content)
}

/// An earlier job's choices, or those in the query, or else the longest history that has no model.
fn offered(visit: &Visit, histories: &[MachineHistory]) -> Result<TrainingChoice, Problem> {
    let earlier = find_job(visit.store(), &visit.form.text("like"))?;
    if let Some(Task::Train(choice)) = earlier.map(|job| job.task) {
        return Ok(choice);
    }
    let mut choice = TrainingChoice {
        machines: machines_in(&visit.form),
        device: visit.form.optional("device").map(DeviceName::from),
        ..TrainingChoice::default()
    };
    let promise =
        |it: &&MachineHistory| (it.needs.has_enough, it.model.is_none(), it.measured_plans);
    if choice.machines.is_empty()
        && let Some(best) = histories.iter().max_by_key(promise)
    {
        choice.machines = vec![best.machine.clone()];
        choice.device = best.device.clone();
    }
    Ok(choice)
}

fn machines_in(form: &Form) -> Vec<MachineName> {
    form.all("machine")
        .into_iter()
        .map(MachineName::from)
        .collect()
}

fn form(visit: &Visit, histories: &[MachineHistory], choice: &TrainingChoice) -> Markup {
    let fields = Fields::new(visit, PATH);
    let machines: BTreeSet<&MachineName> = histories.iter().map(|it| &it.machine).collect();
    let devices: BTreeSet<&DeviceName> = histories.iter().flat_map(|it| &it.device).collect();
    let device = devices
        .iter()
        .find(|&&device| Some(device) == choice.device.as_ref());
    let device_options = devices
        .iter()
        .map(|device| (device.as_str(), device.as_str()));
    let kind = KINDS.iter().find(|(kind, ..)| *kind == choice.recipe.kind);
    let kind_options = KINDS.map(|(_, value, words)| (value, words));

    fields.form(html! {
        fieldset.full {
            legend { "Machine; tick several only if they are matched linacs" }
            @for machine in machines {
                @let name = machine.as_str();
                (fields.tick_box(name, "machine", name, choice.machines.contains(machine)))
            }
        }
        (fields.select("QA device", "device", device.map_or("", |it| it.as_str()), device_options))
        (fields.select("Kind of model", "kind", kind.map_or("", |(_, value, _)| value), kind_options))
        details.full open[fields.is_back() || visit.form.optional("like").is_some()] {
            summary { "More" }
            (more_fields(&fields, &visit.settings().clinic, choice))
        }
        button.primary #start { "Train the model" }
    })
}

fn more_fields(fields: &Fields, clinic: &Clinic, choice: &TrainingChoice) -> Markup {
    let recipe = &choice.recipe;
    let level = choice
        .level
        .map(|level| level.to_string())
        .unwrap_or_default();
    let mut sensitivity = String::new();
    if choice.has_named_sensitivity {
        sensitivity = significant(100.0 * recipe.sensitivity);
    }
    let weights = match recipe.forest_weights {
        None => "",
        Some(true) => "yes",
        Some(false) => "no",
    };
    html! {
        fieldset {
            legend { "Only these criteria; with none ticked, all" }
            @for tolerance in tolerances(clinic) {
                @let name = tolerance.to_string();
                (fields.tick_box(&name, "criterion", &name, choice.criteria.contains(&tolerance)))
            }
        }
        fieldset {
            legend { "Count failures by a stricter limit (%); if empty, only where too few plans fail" }
            @for tolerance in tolerances(clinic) {
                @let limit = choice.limits.iter().find(|(named, _)| *named == tolerance);
                @let limit = limit.map(|(_, limit)| limit.0.to_string()).unwrap_or_default();
                (fields.number(&tolerance.to_string(), &limit_field(tolerance), &limit))
            }
        }
        div.fields {
            (fields.select("Learn from", "level", &level, LEVELS))
            (fields.number("Failing plans to catch (%)", "sensitivity", &sensitivity).hint("Usually 95"))
            (fields.number("Seed", "seed", &recipe.seed.to_string()))
            (fields.number("Rounds of the forest's search", "rounds", &recipe.rounds.to_string()))
            (fields.select("The forest favours low rates", "weights", weights, WEIGHTS))
        }
    }
}

fn tolerances(clinic: &Clinic) -> BTreeSet<Tolerance> {
    clinic
        .criteria
        .iter()
        .map(|listed| listed.criterion.tolerance)
        .collect()
}

fn limit_field(tolerance: Tolerance) -> String {
    format!("limit {tolerance}")
}

fn history_table(histories: &[MachineHistory]) -> Markup {
    let rows = html! {
        @for history in histories {
            tr {
                td { (words::heading(history)) }
                td { (history.measured_plans) }
                td {
                    @if history.needs.has_enough { (badge(Tone::Good, "Enough")) } @else { (words::needs(history)) }
                }
            }
        }
    };
    table(
        &[
            "Machine and QA device",
            "Measured plans",
            "For commissioning",
        ],
        rows,
    )
}

pub fn start(visit: &Visit) -> Answer {
    then_watch(visit, queue(visit))
}

fn queue(visit: &Visit) -> Result<JobId, Problem> {
    let choice = chosen(&visit.form, &visit.settings().clinic)?;
    Ok(queue_training(
        &visit.console.app,
        choice,
        &visit.by(),
        visit.now,
    )?)
}

fn chosen(form: &Form, clinic: &Clinic) -> Result<TrainingChoice, Problem> {
    let machines = machines_in(form);
    if machines.is_empty() {
        return Err(Problem::bad_request("tick a machine"));
    }
    let mut criteria = Vec::new();
    for text in form.all("criterion") {
        let unknown = |_| Problem::bad_request(format!("{text:?} is no criterion"));
        criteria.push(text.parse().map_err(unknown)?);
    }
    let mut limits = Vec::new();
    for tolerance in tolerances(clinic) {
        let what = format!("the limit for {tolerance}");
        if let Some(limit) = percentage(form, &limit_field(tolerance), &what, 10.0..=100.0)? {
            limits.push((tolerance, ActionLimit(limit)));
        }
    }

    let usual = Recipe::default();
    let sensitivity = percentage(form, "sensitivity", "the share to catch", 50.0..=100.0)?;
    let rounds = whole_number(form, "rounds", 1..=10_000)?;
    let recipe = Recipe {
        kind: form.choice("kind")?.unwrap_or(usual.kind),
        seed: whole_number(form, "seed", 0..=u64::MAX)?.unwrap_or(usual.seed),
        sensitivity: sensitivity.map_or(usual.sensitivity, |percent| percent / 100.0),
        rounds: rounds.map_or(usual.rounds, |rounds| rounds as usize),
        forest_weights: form.optional("weights").map(|answer| answer == "yes"),
    };
    Ok(TrainingChoice {
        machines,
        device: form.optional("device").map(DeviceName::from),
        level: form.choice("level")?,
        criteria,
        limits,
        recipe,
        has_named_sensitivity: sensitivity.is_some(),
    })
}

/// `95`, `95,0 %` and `0.95` are all the same. None if the field is empty.
fn percentage(
    form: &Form,
    name: &str,
    what: &str,
    allowed: RangeInclusive<f64>,
) -> Result<Option<f64>, Problem> {
    let Some(text) = form.optional(name) else {
        return Ok(None);
    };
    match rate(&text, true) {
        Ok(percent) if allowed.contains(&percent) => Ok(Some(percent)),
        _ => Err(Problem::bad_request(format!(
            "{what} must be a percentage from {} to {}, and not {text:?}",
            allowed.start(),
            allowed.end()
        ))),
    }
}

/// None if the field is empty.
fn whole_number(
    form: &Form,
    name: &str,
    allowed: RangeInclusive<u64>,
) -> Result<Option<u64>, Problem> {
    let Some(text) = form.optional(name) else {
        return Ok(None);
    };
    match text.parse() {
        Ok(number) if allowed.contains(&number) => Ok(Some(number)),
        _ => Err(Problem::bad_request(format!(
            "the {name} must be a whole number from {} to {}, and not {text:?}",
            allowed.start(),
            allowed.end()
        ))),
    }
}
