//! The page "Models and QA": the alerts, how the models in use are doing, and a list of all models.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::model::{commissioning_link, plans_to_review};
use crate::app::models::{
    ClearedPlan, ListModels, MachineStatus, ModelStatus, ModelView, QaStatus, RecordEvent,
};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::html::blocks;
use crate::formats::report::plot::{Mark, Plot};
use crate::qa::clearance::Chart;
use crate::web::frame;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

/// A drift chart has room for this many plans even if it has fewer.
const LEAST_PLANS_CHARTED: usize = 10;

pub fn page(visit: &Visit) -> Answer {
    let overview = visit.run(QaStatus)?;
    let models = visit.run(ListModels)?;

    let content = html! {
        h1 { "Models and QA" }
        @if overview.needs_a_person {
            p.message.refusal { "Something needs a person." }
        } @else {
            p.message { "Nothing is due." }
        }
        @if let Some(text) = words::waiting_failures(&overview) { p.message.refusal { (text) } }

        @for status in &overview.models { (model_in_use(status)?) }
        @if overview.models.is_empty() {
            p { "No model is live or in shadow, so every plan is measured as usual." }
        }

        h2 { "All models" }
        (model_table(&models))
        p.small {
            "Models are trained and commissioned on the server, with " code { "psqa train" }
            " and " code { "psqa models commission" } "."
        }

        @if visit.may_act() {
            h2 { "Record an upgrade or repair" }
            p {
                "Choose what changed. Every plan that it concerns is then measured until the \
                 model is revalidated."
            }
            (event_form(visit, &models))
        }
    };
    frame::page(visit, "/models", "Models and QA", content)
}

fn model_in_use(status: &ModelStatus) -> Result<Markup, Problem> {
    let model = &status.model;
    let id = model.record.id;
    Ok(html! {
        h2 {
            "Model " a href={"/models/" (id)} { (id.short()) }
            " is " @if model.state == "shadow" { "in " } (model.state)
        }
        @for due in words::due(status) { p.message.refusal { (due) } }
        (blocks(&[Block::Paragraph(words::headline(model)), words::machines(model)])?)
        (plans_to_review(plans_in_doubt(status)))
        @for machine in &status.machine_statuses { (progress_on_machine(machine)?) }
    })
}

/// What is still to review from suspensions that have ended, and then all that the open
/// suspensions put in doubt.
fn plans_in_doubt(status: &ModelStatus) -> Vec<&ClearedPlan> {
    let mut plans: Vec<&ClearedPlan> = status.to_review.iter().collect();
    plans.retain(|plan| !plan.is_suspension_open);
    plans.extend(&status.cleared_since_last_good_check);
    plans
}

fn progress_on_machine(machine: &MachineStatus) -> Result<Markup, Problem> {
    let missed = &machine.progress.missed;
    let charts = machine.charts.named();
    let plots = charts.map(|(finding, chart)| drift_plot(&finding, chart));
    Ok(html! {
        h3 { (words::machine_heading(machine)) }
        (blocks(&[words::machine_progress(machine)])?)
        @if !missed.is_empty() {
            p.links {
                strong { "Missed failures:" }
                @for &plan in missed { (frame::plan_link(plan)) }
            }
        }
        (blocks(&[Block::Plots(plots.into())])?)
    })
}

/// `finding` says what an alarm of this chart would mean.
fn drift_plot(finding: &str, chart: &Chart) -> Plot {
    let mut sums = vec![(0.0, 0.0)];
    for (index, point) in chart.points.iter().enumerate() {
        sums.push(((index + 1) as f64, point.sum));
    }
    let plans = chart.points.len().max(LEAST_PLANS_CHARTED) as f64;

    let caption = format!("If the line reaches the dashes, {finding}.");
    Plot::new(caption, "Plans since validation", "Cumulative sum")
        .with(Mark::Guide, [(0.0, chart.limit), (plans, chart.limit)])
        .with(Mark::Line, sums)
}

fn model_table(models: &[ModelView]) -> Markup {
    let header = [
        "Model",
        "State",
        "Added",
        "Algorithm",
        "Machines",
        "QA device",
        "Deciding criteria",
        "Commissioning",
    ];
    let rows = html! {
        @for model in models.iter().rev() {
            @let record = &model.record;
            tr {
                td { a href={"/models/" (record.id)} { code { (record.id.short()) } } }
                td { (model.state) }
                td.nowrap { (to_the_minute(record.added_at)) }
                td { (record.algorithm) }
                td { (MachineName::join(&record.scope.machine_names())) }
                td { (record.scope.device) }
                td { (model.deciding_criteria.join(", ")) }
                td { (commissioning_link(model)) }
            }
        }
    };
    frame::table(&header, rows)
}

fn event_form(visit: &Visit, models: &[ModelView]) -> Markup {
    let settings = visit.settings();
    let machines = settings.clinic.machines.iter();
    let machines = machines.map(|machine| machine.name.as_str()).collect();

    let mut devices = BTreeSet::new();
    let mut planning_systems = BTreeSet::new();
    for model in models {
        let scope = &model.record.scope;
        devices.insert(scope.device.as_str());
        for system in &scope.planning_systems {
            planning_systems.insert(system.name.as_str());
        }
    }

    let fields = html! {
        (select_changed("Machine", "machine", machines))
        (select_changed("QA device", "device", devices))
        (select_changed("Planning system", "planning_system", planning_systems))
        label { "What changed" input.wide name="why" required; }
        button { "Record it, and suspend the models" }
    };
    frame::form(visit, "/qa/event", fields)
}

fn select_changed(label: &str, field: &str, names: BTreeSet<&str>) -> Markup {
    let mut options = vec![("", "Unchanged")];
    options.extend(names.into_iter().map(|name| (name, name)));
    frame::select(label, field, "", options)
}

pub fn event(visit: &Visit) -> Answer {
    let form = &visit.form;
    let recorded = visit.run(RecordEvent {
        machines: Vec::from_iter(form.optional("machine").map(MachineName::from)),
        device: form.optional("device").map(DeviceName::from),
        planning_system: form.optional("planning_system"),
        by: visit.by(),
        why: form.text("why"),
    });
    visit.then_show("/models", recorded.map(|news| words::news(&news)))
}
