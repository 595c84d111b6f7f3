//! One model's page: its standing on each machine, the buttons that change it, and its reports.

use axum::http::header;
use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use crate::app::Blob;
use crate::app::models::{
    Activate, ClearedPlan, MachineView, ModelDetails, ModelView, MonthlyCheck, Revalidate,
    ShowModel, Suspend,
};
use crate::app::plans::FetchObject;
use crate::domain::names::MachineName;
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::html::blocks;
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::clearance::{Page, Stage, Standing, WayBack};
use crate::web::frame;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::{Outcome, Visit};
use crate::words;

/// A stored report has its styles inside it, and no script.
const REPORT_CONTENT_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";

/// Of the model that the path names.
fn details(visit: &Visit) -> Result<ModelDetails, Problem> {
    visit.run(ShowModel(visit.id.clone()))
}

pub fn page(visit: &Visit) -> Answer {
    let details = details(visit)?;
    let model = &details.model;

    let mut card = vec![Block::facts([(
        "Model (SHA-256)",
        model.record.id.to_string(),
    )])];
    card.extend(words::card(&details.card));
    card.push(Block::Heading("History".into()));
    card.push(words::audit_table(&details.audit));

    let content = html! {
        h1 { "Model " (model.record.id.short()) span.quiet { " · " (model.state) } }
        p {
            "Commissioning: "
            @if model.commissioning.is_some() { (commissioning_link(model)) } @else { "not yet" }
        }
        @for machine in &model.machines { (on_machine(visit, model, machine)) }
        (past_checks(&details))
        (plans_to_review(details.to_review.iter().collect()))
        h2 { "Card" }
        (blocks(&card)?)
    };
    frame::page(visit, "/models", "Model", content)
}

/// Nothing if the model has not been commissioned.
pub(super) fn commissioning_link(model: &ModelView) -> Markup {
    html! {
        @if let Some(approval) = &model.commissioning {
            a href={"/models/" (model.record.id) "/commissioning"} {
                @if approval.deciding.is_empty() { "Fell short" } @else { "Passed" }
                ", " (approval.at.date_naive())
            }
        }
    }
}

fn on_machine(visit: &Visit, model: &ModelView, machine: &MachineView) -> Markup {
    let standing = &machine.standing;
    let advice = words::ways_back(model.record.id, standing);
    let must_revalidate = machine.ways_back.contains(&WayBack::Revalidate);
    html! {
        h2 { (standing.machine) span.quiet { " · " (machine.state) } }
        @for hold in &standing.holds {
            p.message.refusal { "It may not clear plans here: " (hold.in_full()) "." }
        }
        @if !advice.is_empty() { p { (advice) } }
        @if let Some(validation) = &standing.validation {
            @if !must_revalidate {
                p {
                    "Each month, measure three of these reference plans again and three new \
                     plans, enter the results, and judge the check."
                }
                p.links { @for &plan in &validation.reference_set { (frame::plan_link(plan)) } }
            }
        }
        @if visit.may_act() { (state_forms(visit, model, standing)) }
    }
}

/// The buttons that make sense in the model's present standing on one machine.
fn state_forms(visit: &Visit, model: &ModelView, standing: &Standing) -> Markup {
    let is_live = standing.stage == Stage::Live;
    let is_in_shadow = standing.stage == Stage::Shadow;
    let is_validated = standing.validation.is_some();
    let is_suspended = standing.is_suspended();

    let path = format!("/models/{}/state", model.record.id);
    let form = |fields: Markup| {
        let machine = html! { input type="hidden" name="machine" value=(standing.machine); };
        frame::form(visit, &path, html! { (machine) (fields) })
    };
    html! {
        (form(html! {
            label { "Reason to accept a miss or deviations, if any" input.wide name="why"; }
            @if is_live { (action_button("monthly", "Judge the monthly check")) }
            @if !is_live || !is_validated { (action_button("activate", "Go live")) }
            @if is_validated || is_suspended { (action_button("revalidate", "Revalidate")) }
        }))
        @if (is_live || is_in_shadow) && !is_suspended {
            (form(html! {
                label { "Reason" input.wide name="why" required; }
                (action_button("suspend", "Suspend"))
            }))
        }
        @if !is_in_shadow { (form(action_button("shadow", "Run in shadow"))) }
    }
}

fn action_button(action: &str, label: &str) -> Markup {
    html! { button name="action" value=(action) { (label) } }
}

/// Newest first.
fn past_checks(details: &ModelDetails) -> Markup {
    if details.checks.is_empty() {
        return html! {};
    }
    let id = details.model.record.id;
    let rows = html! {
        @for (index, check) in details.checks.iter().enumerate().rev() {
            tr {
                td.nowrap { (to_the_minute(check.at)) }
                td { (check.kind) }
                td { (check.machine) }
                td { @if check.passed { "Passed" } @else { span.badge.measure { "Failed" } } }
                td { (check.by) }
                td { (check.why) }
                td {
                    @if check.page.is_some() {
                        a href={"/models/" (id) "/check?number=" (index + 1)} { "Page to sign" }
                    }
                }
            }
        }
    };
    html! {
        h2 { "Checks" }
        (frame::table(&["At", "Kind", "Machine", "Outcome", "By", "Reason", ""], rows))
    }
}

/// A table of cleared plans that a suspension has put in doubt. Nothing if there are none.
pub(super) fn plans_to_review(mut plans: Vec<&ClearedPlan>) -> Markup {
    if plans.is_empty() {
        return html! {};
    }
    // Those that still await their review come first.
    plans.sort_by_key(|plan| plan.state != PlanState::ToReview);

    let rows = html! {
        @for plan in plans {
            tr {
                td { (frame::plan_link(plan.id)) }
                td.nowrap { (to_the_minute(plan.cleared_at)) }
                td { (plan.machine) }
                td { (plan.patient_id) }
                td { (plan.plan_label) }
                td { (plan.state.in_words()) }
            }
        }
    };
    html! {
        p { strong { "Cleared between a last good check and a suspension, and so to review:" } }
        (frame::table(&["Plan", "Cleared", "Machine", "Patient id", "Label", "Now"], rows))
    }
}

/// The report of the latest commissioning.
pub fn commissioning(visit: &Visit) -> Answer {
    match details(visit)?.model.commissioning {
        Some(approval) => stored_report(visit, approval.page),
        None => Err(Problem::bad_request("this model has not been commissioned")),
    }
}

/// The page to sign of the check whose number is in the query.
pub fn check(visit: &Visit) -> Answer {
    match check_page(&details(visit)?, visit.form.as_typed("number")) {
        Some(page) => stored_report(visit, page),
        None => Err(Problem::bad_request("this model has no such check")),
    }
}

/// Checks are numbered from 1.
fn check_page(details: &ModelDetails, number: &str) -> Option<Page> {
    let number: usize = number.parse().ok()?;
    let index = number.checked_sub(1)?;
    details.checks.get(index)?.page
}

/// A report exactly as it was signed.
fn stored_report(visit: &Visit, page: Page) -> Answer {
    let Blob(report) = visit.run(FetchObject(page.report))?;
    let headers = [(header::CONTENT_SECURITY_POLICY, REPORT_CONTENT_POLICY)];
    Ok((headers, Html(report)).into_response())
}

pub fn change_state(visit: &Visit) -> Answer {
    visit.then_show(&format!("/models/{}", visit.id), run_chosen_action(visit))
}

/// A check that does not pass is shown as a refusal.
fn run_chosen_action(visit: &Visit) -> Outcome {
    let id = visit.id.clone();
    let machines = Vec::from_iter(visit.form.optional("machine").map(MachineName::from));
    let by = visit.by();
    let why = visit.form.text("why");

    let action = visit.form.as_typed("action");
    let checked = match action {
        "shadow" | "activate" => visit.run(Activate {
            id,
            machines,
            shadow: action == "shadow",
            by,
            why,
        })?,
        "revalidate" => visit.run(Revalidate {
            id,
            machines,
            by,
            why,
        })?,
        "monthly" => visit.run(MonthlyCheck {
            model: Some(id),
            machines,
            by,
            why,
        })?,
        "suspend" => {
            let news = visit.run(Suspend {
                id,
                machines,
                by,
                why,
            })?;
            return Ok(words::news(&news));
        }
        _ => return Err(Problem::bad_request("the form names no action")),
    };

    let lines = words::news(&checked.news);
    if checked.passed {
        Ok(lines)
    } else {
        Err(Problem::bad_request(lines.join("\n")))
    }
}
