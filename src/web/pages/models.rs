//! Models and their routine QA.

use axum::{
    http::header,
    response::{Html, IntoResponse},
};
use maud::{Markup, html};

use crate::{
    describe::{self, ListedModel},
    model::Stage,
    monitor::Chart,
    ops::{
        alerts::Acknowledge,
        lifecycle::{Activate, Revalidate},
        models::{FetchObject, ListModels, ShowModel},
        routine::{MonthlyCheck, RecordEvent, Suspend},
        status::{ModelStatus, QaStatus},
    },
    report::{
        article::Block,
        html::blocks,
        plot::{Mark, Plot},
    },
    store::ModelRecord,
    time::to_the_minute,
    web::{
        frame,
        visit::{Answer, Problem, Visit},
    },
};

pub fn overview(visit: &Visit) -> Answer {
    let (status, settings) = (visit.run(QaStatus)?, visit.app.ops.settings());
    let alerts = html! { @for alert in &status.alerts { tr {
        td.nowrap { (to_the_minute(alert.at)) } td { (alert.text) }
        td { @if visit.may_act() { (visit.form("/qa/acknowledge", html! { button name="alert" value=(alert.id) { "Acknowledge" } })) } }
    } } };
    let models = html! { @for ListedModel { state, deciding_criteria, record } in visit.run(ListModels)?.into_iter().rev().map(ListedModel::from) { tr {
        td { a href={"/models/" (record.id)} { code { (record.id.short()) } } } td { (state) } td.nowrap { (to_the_minute(record.added_at)) } td { (record.algorithm) }
        td { (record.scope.machine_names().join(", ")) } td { (record.scope.device) } td { (deciding_criteria.join(", ")) } td { (report_link(&record)) }
    } } };
    let event = html! {
        (frame::select("Machine", "machine", "", settings.clinic.machines.iter().map(|machine| (machine.name.as_str(), machine.name.as_str()))))
        label { "What changed" input.wide name="why" required; }
        button { "Record it, and suspend the machine's models" }
    };
    let content = html! {
        h1 { "Models and QA" }
        p.message.refusal[status.needs_a_person] { @if status.needs_a_person { "Something needs a person." } @else { "Nothing is due." } }
        @if !status.alerts.is_empty() { h2 #alerts { "Alerts" } (frame::table(&["Raised", "Alert", ""], alerts)) }
        @for model in &status.models { (in_use(model)?) }
        @if status.models.is_empty() { p { "No model is live or in shadow, so every plan is measured as usual." } }
        h2 { "All models" }
        (frame::table(&["Model", "State", "Added", "Algorithm", "Machines", "QA device", "Deciding criteria", "Commissioning"], models))
        p.small { "Models are trained and commissioned on the server, with " code { "psqa train" } " and " code { "psqa models commission" } "." }
        @if visit.may_act() {
            h2 { "Record an upgrade or repair" }
            p { "Of a linac, a QA device or the planning system. Every plan is then measured until the model is revalidated." }
            (visit.form("/qa/event", event))
        }
    };
    visit.show("/models", "Models and QA", content)
}

fn report_link(record: &ModelRecord) -> Markup {
    html! { @if let Some(approval) = &record.state.commissioning {
        a href={"/models/" (record.id) "/commissioning"} { @if approval.deciding.is_empty() { "Fell short" } @else { "Passed" } ", " (approval.at.date_naive()) }
    } }
}

fn chart((finding, chart): (&str, &Chart)) -> Plot {
    let sums = [0.0].into_iter().chain(chart.points.iter().map(|point| point.sum));
    Plot::new(format!("{finding}? Only if the line reaches the dashes."), "Plans since validation", "Cumulative sum")
        .with(Mark::Guide, [(0.0, chart.limit), (chart.points.len().max(10) as f64, chart.limit)])
        .with(Mark::Line, (0..).map(f64::from).zip(sums))
}

fn in_use(model: &ModelStatus) -> Result<Markup, Problem> {
    let cleared = html! { @for plan in &model.cleared_since_last_good_check { tr {
        td { (frame::plan_link(plan.id)) } td { (to_the_minute(plan.cleared_at)) } td { (plan.patient_id) } td { (plan.plan_label) } td { @if plan.measured { "Yes" } @else { "No" } }
    } } };
    Ok(html! {
        h2 { "Model " a href={"/models/" (model.record.id)} { (model.record.id.short()) } " is " (model.state) }
        @for due in &model.due { p.message.refusal { (due) } }
        (blocks(&[Block::Facts(describe::standing(model))])?)
        @if let Some(progress) = &model.progress {
            @if !progress.missed.is_empty() { p.links { strong { "Missed failures:" } @for &plan in &progress.missed { (frame::plan_link(plan)) } } }
            (blocks(&[Block::Plots(progress.charts.named().map(chart).into())])?)
        }
        @if !model.cleared_since_last_good_check.is_empty() {
            p { strong { "Cleared since its last good check, and so to review:" } }
            (frame::table(&["Plan", "Cleared", "Patient id", "Label", "Measured"], cleared))
        }
    })
}

pub fn page(visit: &Visit) -> Answer {
    let details = visit.run(ShowModel(visit.id.clone()))?;
    let (record, state) = (&details.record, &details.record.state);
    let path = format!("/models/{}/state", record.id);
    let button =
        |action: &str, words: &str| visit.form(&path, html! { button name="action" value=(action) { (words) } });
    let with_reason = |action: &str, label: &str, words: &str| {
        visit.form(&path, html! { label { (label) input.wide name="why" required[action == "suspend"]; } button name="action" value=(action) { (words) } })
    };
    let content = html! {
        h1 { "Model " (record.id.short()) span.quiet { " · " (state.word()) } }
        @if let Some(suspension) = &state.suspension { p.message.refusal { "Suspended by " (suspension.by) " on " (to_the_minute(suspension.at)) ": " (suspension.why) } }
        p { "Commissioning: " @if state.commissioning.is_some() { (report_link(record)) } @else { "not yet" } }
        @if visit.may_act() {
            div.buttons {
                @if state.stage != Stage::Shadow { (button("shadow", "Run in shadow")) }
                @if state.validation.is_some() { (button("monthly", "Judge the monthly check")) }
                @if state.validation.is_some() || state.suspension.is_some() { (button("revalidate", "Revalidate")) }
            }
            @if state.stage != Stage::Live { (with_reason("activate", "Reason to accept end-to-end deviations, if any", "Go live")) }
            @if state.suspension.is_none() && state.is_predicting() { (with_reason("suspend", "Reason", "Suspend")) }
        }
        @if let Some(validation) = &state.validation {
            h2 { "Reference plans" }
            p { "Each month, measure three of these again and three new plans, enter the results, and judge the check." }
            p.links { @for &plan in &validation.reference_set { (frame::plan_link(plan)) } }
        }
        h2 { "Card" }
        (blocks(&[vec![Block::facts([("Model (SHA-256)", record.id.to_string())])], describe::card(&details.card), describe::to_review(&details.to_review).into_iter().collect(), vec![Block::Heading("History".into()), describe::audit_table(&details.audit)]].concat())?)
    };
    visit.show("/models", "Model", content)
}

/// The report as it was signed. It has its own styles and no script.
pub fn commissioning(visit: &Visit) -> Answer {
    let approval = visit
        .run(ShowModel(visit.id.clone()))?
        .record
        .state
        .commissioning
        .ok_or("this model has not been commissioned".to_string())?;
    let policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], Html(visit.run(FetchObject(approval.report))?.0)).into_response())
}

pub fn change_state(visit: &Visit) -> Answer {
    let (id, by, why) = (visit.id.clone(), visit.by(), visit.field("why"));
    let outcome = match visit.raw("action") {
        action @ ("shadow" | "activate") => visit.run(Activate { id, shadow: action == "shadow", by, why }),
        "suspend" => visit.run(Suspend { id, by, why }),
        "revalidate" => visit.run(Revalidate { id, by }),
        "monthly" => visit
            .run(MonthlyCheck { model: Some(id), by })
            .and_then(|checked| if checked.passed { Ok(checked.said) } else { Err(checked.said.join("\n").into()) }),
        _ => Err("the form names no action".to_string().into()),
    };
    visit.then_show(&format!("/models/{}", visit.id), outcome)
}

pub fn event(visit: &Visit) -> Answer {
    visit.then_show(
        "/models",
        visit.run(RecordEvent { machine: visit.field("machine"), by: visit.by(), why: visit.field("why") }),
    )
}

pub fn acknowledge(visit: &Visit) -> Answer {
    let closed = visit.run(Acknowledge { ids: vec![visit.field("alert")], by: visit.by(), why: String::new() });
    visit.then_show("/models", closed.map(|_| vec!["The alert is acknowledged.".into()]))
}
