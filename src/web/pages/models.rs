//! Models and their routine QA.

use axum::http::header;
use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use crate::app::alerts::Acknowledge;
use crate::app::lifecycle::{Activate, Checked, Revalidate};
use crate::app::models::{FetchObject, ListModels, ModelDetails, ShowModel};
use crate::app::routine::{MonthlyCheck, RecordEvent, Suspend};
use crate::app::status::{ClearedPlan, MachineView, ModelStatus, ModelView, QaStatus};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::html::blocks;
use crate::formats::report::plot::{Mark, Plot};
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::clearance::{Chart, Page, Stage, WayBack};
use crate::web::frame;
use crate::web::visit::{Answer, Problem, Visit};
use crate::words;

pub fn overview(visit: &Visit) -> Answer {
    let (status, models) = (visit.run(QaStatus)?, visit.run(ListModels)?);
    let alerts = html! { @for alert in &status.alerts { tr {
        td.nowrap { (to_the_minute(alert.at)) } td { (alert.text) }
        td { @if visit.may_act() { (visit.form("/qa/acknowledge", html! { button name="alert" value=(alert.id) { "Acknowledge" } })) } }
    } } };
    let rows = html! { @for model in models.iter().rev() { tr {
        @let record = &model.record;
        td { a href={"/models/" (record.id)} { code { (record.id.short()) } } }
        td { (model.state) } td.nowrap { (to_the_minute(record.added_at)) } td { (record.algorithm) }
        td { (record.scope.machine_names().join(", ")) } td { (record.scope.device) }
        td { (model.deciding_criteria.join(", ")) } td { (report_link(model)) }
    } } };
    let content = html! {
        h1 { "Models and QA" }
        p.message.refusal[status.needs_a_person] { @if status.needs_a_person { "Something needs a person." } @else { "Nothing is due." } }
        @if let Some(text) = words::waiting_failures(&status) { p.message.refusal { (text) } }
        @if !status.alerts.is_empty() { h2 #alerts { "Alerts" } (frame::table(&["Raised", "Alert", ""], alerts)) }
        @for model in &status.models { (in_use(model)?) }
        @if status.models.is_empty() { p { "No model is live or in shadow, so every plan is measured as usual." } }
        h2 { "All models" }
        (frame::table(&["Model", "State", "Added", "Algorithm", "Machines", "QA device", "Deciding criteria", "Commissioning"], rows))
        p.small { "Models are trained and commissioned on the server, with " code { "psqa train" } " and " code { "psqa models commission" } "." }
        @if visit.may_act() {
            h2 { "Record an upgrade or repair" }
            p { "Choose what changed. Every plan that it concerns is then measured until the model is revalidated." }
            (event_form(visit, &models))
        }
    };
    visit.show("/models", "Models and QA", content)
}

fn event_form(visit: &Visit, models: &[ModelView]) -> Markup {
    let settings = visit.app.ops.settings();
    let scopes = || models.iter().map(|model| &model.record.scope);
    let choice = |label: &str, field: &str, mut names: Vec<&str>| {
        names.sort();
        names.dedup();
        frame::select(
            label,
            field,
            "",
            [("", "Unchanged")]
                .into_iter()
                .chain(names.into_iter().map(|name| (name, name))),
        )
    };
    let systems = scopes()
        .flat_map(|scope| &scope.planning_systems)
        .map(|system| system.name.as_str());
    let fields = html! {
        (choice("Machine", "machine", settings.clinic.machines.iter().map(|machine| machine.name.as_str()).collect()))
        (choice("QA device", "device", scopes().map(|scope| scope.device.as_str()).collect()))
        (choice("Planning system", "planning_system", systems.collect()))
        label { "What changed" input.wide name="why" required; }
        button { "Record it, and suspend the models" }
    };
    visit.form("/qa/event", fields)
}

fn report_link(model: &ModelView) -> Markup {
    html! { @if let Some(approval) = &model.commissioning {
        a href={"/models/" (model.record.id) "/commissioning"} {
            @if approval.deciding.is_empty() { "Fell short" } @else { "Passed" } ", " (approval.at.date_naive())
        }
    } }
}

fn chart((finding, chart): (String, &Chart)) -> Plot {
    let sums = [0.0]
        .into_iter()
        .chain(chart.points.iter().map(|point| point.sum));
    Plot::new(
        format!("If the line reaches the dashes, {finding}."),
        "Plans since validation",
        "Cumulative sum",
    )
    .with(
        Mark::Guide,
        [
            (0.0, chart.limit),
            (chart.points.len().max(10) as f64, chart.limit),
        ],
    )
    .with(Mark::Line, (0..).map(f64::from).zip(sums))
}

fn plans_to_review(plans: &[&ClearedPlan]) -> Markup {
    let mut plans = plans.to_vec();
    plans.sort_by_key(|plan| plan.state != PlanState::ToReview);
    let rows = html! { @for plan in &plans { tr {
        td { (frame::plan_link(plan.id)) } td.nowrap { (to_the_minute(plan.cleared_at)) } td { (plan.machine) }
        td { (plan.patient_id) } td { (plan.plan_label) } td { (plan.state.in_words()) }
    } } };
    html! { @if !plans.is_empty() {
        p { strong { "Cleared between a last good check and a suspension, and so to review:" } }
        (frame::table(&["Plan", "Cleared", "Machine", "Patient id", "Label", "Now"], rows))
    } }
}

fn in_use(status: &ModelStatus) -> Result<Markup, Problem> {
    let model = &status.model;
    let from_earlier = status
        .to_review
        .iter()
        .filter(|plan| !plan.is_suspension_open);
    let in_doubt: Vec<&ClearedPlan> = from_earlier
        .chain(&status.cleared_since_last_good_check)
        .collect();
    Ok(html! {
        h2 { "Model " a href={"/models/" (model.record.id)} { (model.record.id.short()) } " is " @if model.state == "shadow" { "in " } (model.state) }
        @for due in &status.due { p.message.refusal { (due) } }
        (blocks(&[Block::Paragraph(words::headline(model)), words::machines(model)])?)
        (plans_to_review(&in_doubt))
        @for watch in &status.watch {
            h3 { (words::watch_heading(watch)) }
            (blocks(&[words::watch(watch)])?)
            @if !watch.progress.missed.is_empty() {
                p.links { strong { "Missed failures:" } @for &plan in &watch.progress.missed { (frame::plan_link(plan)) } }
            }
            (blocks(&[Block::Plots(watch.charts.named().map(chart).into())])?)
        }
    })
}

pub fn page(visit: &Visit) -> Answer {
    let details = visit.run(ShowModel(visit.id.clone()))?;
    let model = &details.model;
    let mut card = vec![Block::facts([(
        "Model (SHA-256)",
        model.record.id.to_string(),
    )])];
    card.extend(words::card(&details.card));
    card.extend([
        Block::Heading("History".into()),
        words::audit_table(&details.audit),
    ]);
    let content = html! {
        h1 { "Model " (model.record.id.short()) span.quiet { " · " (model.state) } }
        p { "Commissioning: " @if model.commissioning.is_some() { (report_link(model)) } @else { "not yet" } }
        @for machine in &model.machines { (on_machine(visit, model, machine)) }
        (checks(&details))
        (plans_to_review(&details.to_review.iter().collect::<Vec<_>>()))
        h2 { "Card" }
        (blocks(&card)?)
    };
    visit.show("/models", "Model", content)
}

fn on_machine(visit: &Visit, model: &ModelView, machine: &MachineView) -> Markup {
    let standing = &machine.standing;
    let form = |fields: Markup| {
        let content =
            html! { input type="hidden" name="machine" value=(standing.machine); (fields) };
        visit.form(&format!("/models/{}/state", model.record.id), content)
    };
    let is_tested = standing.validation.is_some();
    let checks = html! {
        label { "Reason to accept a miss or deviations, if any" input.wide name="why"; }
        @if standing.stage == Stage::Live { button name="action" value="monthly" { "Judge the monthly check" } }
        @if standing.stage != Stage::Live || !is_tested { button name="action" value="activate" { "Go live" } }
        @if is_tested || standing.is_suspended() { button name="action" value="revalidate" { "Revalidate" } }
    };
    let suspend = html! {
        label { "Reason" input.wide name="why" required; }
        button name="action" value="suspend" { "Suspend" }
    };
    html! {
        h2 { (standing.machine) span.quiet { " · " (machine.state) } }
        @for hold in &standing.holds { p.message.refusal { "It may not clear plans here: " (hold.in_full()) "." } }
        @if !machine.advice.is_empty() { p { (machine.advice) } }
        @if let Some(validation) = standing.validation.as_ref().filter(|_| !machine.ways_back.contains(&WayBack::Revalidate)) {
            p { "Each month, measure three of these reference plans again and three new plans, enter the results, and judge the check." }
            p.links { @for &plan in &validation.reference_set { (frame::plan_link(plan)) } }
        }
        @if visit.may_act() {
            (form(checks))
            @if matches!(standing.stage, Stage::Live | Stage::Shadow) && !standing.is_suspended() { (form(suspend)) }
            @if standing.stage != Stage::Shadow { (form(html! { button name="action" value="shadow" { "Run in shadow" } })) }
        }
    }
}

fn checks(details: &ModelDetails) -> Markup {
    let rows = html! { @for (index, check) in details.checks.iter().enumerate().rev() { tr {
        td.nowrap { (to_the_minute(check.at)) } td { (check.kind) } td { (check.machine) }
        td { @if check.passed { "Passed" } @else { span.badge.measure { "Failed" } } } td { (check.by) } td { (check.why) }
        td { @if check.page.is_some() { a href={"/models/" (details.model.record.id) "/check?number=" (index + 1)} { "Page to sign" } } }
    } } };
    html! { @if !details.checks.is_empty() {
        h2 { "Checks" }
        (frame::table(&["At", "Kind", "Machine", "Outcome", "By", "Reason", ""], rows))
    } }
}

pub fn commissioning(visit: &Visit) -> Answer {
    let approval = visit.run(ShowModel(visit.id.clone()))?.model.commissioning;
    stored_page(
        visit,
        approval
            .ok_or("this model has not been commissioned".to_string())?
            .page,
    )
}

pub fn check(visit: &Visit) -> Answer {
    let checks = visit.run(ShowModel(visit.id.clone()))?.checks;
    let index = visit
        .raw("number")
        .parse::<usize>()
        .ok()
        .and_then(|number| number.checked_sub(1));
    let page = index.and_then(|index| checks.get(index)?.page);
    stored_page(
        visit,
        page.ok_or("this model has no such check".to_string())?,
    )
}

/// A report as it was signed. It has its own styles and no script.
fn stored_page(visit: &Visit, page: Page) -> Answer {
    let policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
    Ok((
        [(header::CONTENT_SECURITY_POLICY, policy)],
        Html(visit.run(FetchObject(page.report))?.0),
    )
        .into_response())
}

pub fn change_state(visit: &Visit) -> Answer {
    let (id, by, why) = (visit.id.clone(), visit.by(), visit.field("why"));
    let machines: Vec<String> = visit.filled("machine").into_iter().collect();
    let outcome = match visit.raw("action") {
        "shadow" => visit
            .run(Activate {
                id,
                machines,
                shadow: true,
                by,
                why,
            })
            .and_then(passed),
        "activate" => visit
            .run(Activate {
                id,
                machines,
                shadow: false,
                by,
                why,
            })
            .and_then(passed),
        "suspend" => visit.run(Suspend {
            id,
            machines,
            by,
            why,
        }),
        "revalidate" => visit
            .run(Revalidate {
                id,
                machines,
                by,
                why,
            })
            .and_then(passed),
        "monthly" => visit
            .run(MonthlyCheck {
                model: Some(id),
                machines,
                by,
                why,
            })
            .and_then(passed),
        _ => Err("the form names no action".to_string().into()),
    };
    visit.then_show(&format!("/models/{}", visit.id), outcome)
}

fn passed(checked: Checked) -> Result<Vec<String>, Problem> {
    if checked.passed {
        Ok(checked.said)
    } else {
        Err(checked.said.join("\n").into())
    }
}

pub fn event(visit: &Visit) -> Answer {
    let event = RecordEvent {
        machines: visit.filled("machine").into_iter().collect(),
        device: visit.filled("device"),
        planning_system: visit.filled("planning_system"),
        by: visit.by(),
        why: visit.field("why"),
    };
    visit.then_show("/models", visit.run(event))
}

pub fn acknowledge(visit: &Visit) -> Answer {
    let closed = visit.run(Acknowledge {
        ids: vec![visit.field("alert")],
        by: visit.by(),
        why: String::new(),
    });
    visit.then_show(
        "/models",
        closed.map(|_| vec!["The alert is acknowledged.".into()]),
    )
}
