//! The page "Models and QA": how each machine stands, what is due, and all models.

use maud::{Markup, html};

use super::doubts::plans_to_review;
use super::due::due_with_link;
use super::state::{State, check_title};
use super::{charts, paths};
use crate::app::models::{
    ClearedPlan, DailyCheck, ListModels, MachineStatus, ModelStatus, ModelView, Overview, QaStatus,
};
use crate::domain::names::MachineName;
use crate::domain::time::to_the_minute;
use crate::formats::report::numbers::percent;
use crate::qa::clearance::Stage;
use crate::qa::clearance::plan_state::PlanState;
use crate::web::frame;
use crate::web::parts::{Fields, Tone, model_link, status, table};
use crate::web::problem::Answer;
use crate::web::visit::Visit;
use crate::words;
use crate::words::count;

pub fn page(visit: &Visit) -> Answer {
    let overview = visit.run(QaStatus)?;
    let models = visit.run(ListModels)?;
    let in_doubt = overview.models.iter().flat_map(plans_in_doubt).collect();

    let content = html! {
        h1 { "Models and QA" }
        (overall_status(visit, &overview))
        p.buttons {
            @if visit.may_act() {
                a.button href="/jobs/train" { "Train a model" }
                a.button href="/qa/event" { "Record an upgrade or repair" }
            }
            a.button href="/period" { "Report on a period" }
            a.button href="/setup" { "Checklist and history" }
        }
        @if !overview.models.is_empty() {
            h2 { "On each machine" }
            (machine_table(visit, &overview))
        }
        (plans_to_review(visit, in_doubt))
        @if !models.is_empty() {
            h2 { "All models" }
            (model_table(&models))
        }
        (daily_checks(visit, &overview))
        @if visit.may_act() { (import_form(visit)) }
    };
    frame::page(visit, "/models", "Models and QA", content)
}

fn overall_status(visit: &Visit, overview: &Overview) -> Markup {
    let in_use = &overview.models;
    let is_any = |state| in_use.iter().any(|it| State::of(&it.model) == state);
    let to_review = in_use.iter().flat_map(|it| &it.to_review);
    let to_review = to_review
        .filter(|plan| plan.state == PlanState::ToReview)
        .count();
    let needs_a_person = overview.needs_a_person || to_review > 0;

    let (tone, headline) = if is_any(State::Suspended) {
        (Tone::Alarm, "A model is suspended")
    } else if is_any(State::Held) {
        (Tone::Alarm, "A live model clears no plan")
    } else if needs_a_person {
        (Tone::Attention, "Something needs a person")
    } else if is_any(State::Live) {
        (Tone::Good, "Nothing is due")
    } else {
        (
            Tone::Neutral,
            "No model is live, so every plan is measured as usual",
        )
    };
    let detail = html! {
        @for status in in_use {
            @for due in &status.due {
                p { "Model " (model_link(status.model.record.id)) ", " (due_with_link(visit, status, due)) }
            }
        }
        @if to_review > 0 { p { (count(to_review, "cleared plan", "cleared plans")) " to review, listed below." } }
        @if let Some(text) = words::waiting_failures(overview) {
            p { (text) @if visit.may_act() { " " a href="/results/waiting" { "Waiting results" } } }
        }
        @if !overview.alerts.is_empty() {
            p { a href="/alerts" { (count(overview.alerts.len(), "open alert", "open alerts")) } }
        }
        @if in_use.iter().all(|it| it.model.stage != Stage::Live) {
            p { "The " a href="/setup" { "checklist" } " leads to a live model." }
        }
    };
    status(tone, headline, detail)
}

/// What is still to review from suspensions that have ended, and then all that the open
/// suspensions put in doubt.
fn plans_in_doubt(status: &ModelStatus) -> Vec<&ClearedPlan> {
    let mut plans: Vec<&ClearedPlan> = status.to_review.iter().collect();
    plans.retain(|plan| !plan.is_suspension_open);
    plans.extend(&status.cleared_since_last_good_check);
    plans
}

fn machine_table(visit: &Visit, overview: &Overview) -> Markup {
    let clinic = &visit.settings().clinic;
    let mut without_model: Vec<&MachineName> = clinic.machines.iter().map(|it| &it.name).collect();
    let mut rows = Vec::new();
    for status in &overview.models {
        for machine in &status.machine_statuses {
            without_model.retain(|name| *name != clinic.machine_name(&machine.machine));
            rows.push((machine, &status.model));
        }
    }
    rows.sort_by_key(|(machine, _)| &machine.machine);

    let header = [
        "Machine",
        "Model",
        "State",
        "Next check",
        "Measurements saved",
        "Failures caught",
        "Drift",
    ];
    html! {
        (table(&header, html! { @for (machine, model) in rows { (machine_row(model, machine)) } }))
        @for name in without_model { p { "On " (name) " no model is in use, so every plan is measured." } }
    }
}

fn machine_row(model: &ModelView, machine: &MachineStatus) -> Markup {
    let id = model.record.id;
    let mut standings = model.machines.iter().map(|view| &view.standing);
    let standing = standings.find(|standing| standing.machine == machine.machine);
    let kind = machine.next_check.kind;
    let tally = &machine.progress.action_limit;
    let levels = machine.charts.named().map(|(_, chart)| chart.level());
    let drift = levels.into_iter().fold(0.0, f64::max).min(1.0);
    html! {
        tr {
            td { strong { (machine.machine) } " on " (model.record.scope.device) }
            td { (model_link(id)) }
            td { @if let Some(standing) = standing { (State::on_machine(model, standing).badge()) } }
            td {
                a href=(paths::check_on(id, kind, &machine.machine)) { (check_title(kind)) }
                @if let Some(validation) = standing.filter(|it| it.may_clear()).and_then(|it| it.validation.as_ref()) {
                    ", due on " span.nowrap { (validation.monthly_due().date_naive()) }
                }
                (charts::check_bars(&machine.next_check))
            }
            td { (machine.progress.measurements_saved) " of " (machine.progress.predicted) }
            td { @if tally.failures() == 0 { "None failed" } @else { (tally.caught) " of " (tally.failures()) } }
            td {
                span.bar {
                    meter value=(drift) low="0.5" high="0.99" optimum="0" aria-hidden="true" {}
                    " " (format!("{:.0}%", (100.0 * drift).floor())) " of an alarm"
                }
            }
        }
    }
}

/// Newest first.
fn model_table(models: &[ModelView]) -> Markup {
    let rows = html! {
        @for model in models.iter().rev() {
            @let record = &model.record;
            tr {
                td { (model_link(record.id)) }
                td { (State::of(model).badge()) }
                td { (MachineName::join(&record.scope.machine_names())) " on " (record.scope.device) }
                td { (record.algorithm) }
                td.nowrap { (record.added_at.date_naive()) }
                td {
                    @if let Some(approval) = model.commissioning.as_ref().filter(|it| !it.deciding.is_empty()) {
                        @let savings: Vec<String> = approval.savings.iter().map(|(_, saving)| percent(*saving)).collect();
                        (savings.join(", "))
                    }
                }
            }
        }
    };
    table(
        &["Model", "State", "For", "Kind", "Added", "Expected saving"],
        rows,
    )
}

/// Nothing while no model is live.
fn daily_checks(visit: &Visit, overview: &Overview) -> Markup {
    let live = overview
        .models
        .iter()
        .filter(|it| it.model.stage == Stage::Live);
    let validations = live.filter_map(|it| it.model.validation.as_ref());
    let Some(last_passed) = validations.map(|validation| validation.last_daily).min() else {
        return html! {};
    };
    html! {
        h2 { "Daily check" }
        p {
            "Each day the reference plans are predicted again by themselves. That last passed on "
            (to_the_minute(last_passed)) "."
        }
        @if visit.may_act() {
            (Fields::new(visit, "/qa/daily").form(html! { button { "Do the daily check now" } }))
        }
    }
}

fn import_form(visit: &Visit) -> Markup {
    let fields = Fields::new(visit, "/models/import");
    html! {
        details.apart open[fields.is_back()] {
            summary { "Import a model from a file" }
            p { "It is commissioned here like any other." }
            (fields.form_with_files(html! {
                label { "Model file" input type="file" name="file" required; }
                button { "Import" }
            }))
        }
    }
}

pub fn daily_check(visit: &Visit) -> Answer {
    match visit.run(DailyCheck) {
        Ok(checked) if checked.news.is_empty() => {
            let nothing = "No model is live, so there is nothing to check.";
            visit.then_show("/models", Ok(vec![nothing.into()]))
        }
        Ok(checked) if !checked.passed => {
            visit.then_warn("/models", words::console::news(&checked.news))
        }
        checked => visit.then_tell("/models", checked.map(|checked| checked.news)),
    }
}
