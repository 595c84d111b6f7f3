//! One model's page: how it stands, what to do next, its commissioning, its checks and its card.

use maud::{Markup, html};

use super::doubts::plans_to_review;
use super::due::due_with_link;
use super::files::commissioning_evidence;
use super::next_step::{commission_button, next_step};
use super::state::State;
use super::stopping::{shadow_button, suspend_form};
use super::{charts, on_machine, paths};
use crate::app::models::{ModelDetails, ModelStatus, ModelView, QaStatus, ShowModel};
use crate::domain::names::MachineName;
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::commissioning;
use crate::formats::report::html::blocks;
use crate::qa::clearance::{Approval, Stage};
use crate::qa::routine::is_predicting;
use crate::qa::verdict::sentence;
use crate::web::frame;
use crate::web::parts::{Tone, badge, linked_text, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

pub fn page(visit: &Visit) -> Answer {
    // First, since it also does what has fallen due.
    let overview = visit.run(QaStatus)?;
    let details = visit.run(ShowModel(visit.id.clone()))?;
    let model = &details.model;
    let record = &model.record;
    let in_use = overview
        .models
        .iter()
        .find(|it| it.model.record.id == record.id);
    let statuses = in_use.map_or(&[][..], |it| &it.machine_statuses);
    let running = model
        .machines
        .iter()
        .filter(|it| is_predicting(&it.standing) && !it.standing.is_suspended());

    let content = html! {
        h1 { "Model " (record.id.short()) }
        p.quiet {
            "Made by " (record.algorithm) ", for " (MachineName::join(&record.scope.machine_names()))
            " on " (record.scope.device) ". Added on " (record.added_at.date_naive()) "."
        }
        (model_status(visit, model, in_use)?)
        (plans_to_review(visit, details.to_review.iter().collect()))
        @if model.stage != Stage::Trained {
            @for machine in &model.machines {
                @let standing = &machine.standing;
                @let status = statuses.iter().find(|it| it.machine == standing.machine);
                (on_machine::section(visit, &details, standing, status)?)
            }
        }
        @if visit.may_act() && running.count() > 1 { (suspend_form(visit, model, None)) }
        (past_checks(visit, &details))
        @if let Some(approval) = &model.commissioning { (commissioning(visit, &details, approval)?) }
        (more(visit, &details)?)
    };
    frame::page(visit, "/models", "Model", content)
}

fn model_status(
    visit: &Visit,
    model: &ModelView,
    in_use: Option<&ModelStatus>,
) -> Result<Markup, Problem> {
    let state = State::of(model);
    let mut machines = Vec::new();
    for machine in &model.machines {
        if State::on_machine(model, &machine.standing) == state {
            machines.push(machine.standing.machine.clone());
        }
    }
    let mut headline = state.in_words().to_string();
    if matches!(model.stage, Stage::Shadow | Stage::Live) {
        headline += &format!(" on {}", MachineName::join(&machines));
    }

    let due = in_use.map_or(&[][..], |it| &it.due);
    let tone = match due {
        [] => state.tone(),
        _ => state.tone().max(Tone::Attention),
    };
    let detail = html! {
        @if let Some(in_use) = in_use { @for due in due { p { (due_with_link(visit, in_use, due)) } } }
        @if state == State::Live && due.is_empty() { p { "It clears low-risk plans, and nothing is due." } }
        @if state == State::Retired { p { "Another model has taken its place. Going live puts it back." } }
        @if state != State::Suspended || model.stage == Stage::Trained { (next_step(visit, model)?) }
    };
    Ok(status(tone, &headline, detail))
}

/// Newest first.
fn past_checks(visit: &Visit, details: &ModelDetails) -> Markup {
    if details.checks.is_empty() {
        return html! {};
    }
    let path = paths::model(details.model.record.id);
    let rows = html! {
        @for (index, check) in details.checks.iter().enumerate().rev() {
            tr {
                td.nowrap { (to_the_minute(check.at)) }
                td { (sentence(&check.kind.to_string()).trim_end_matches('.')) }
                td { (check.machine) }
                td { @if check.passed { (badge(Tone::Good, "Passed")) } @else { (badge(Tone::Alarm, "Failed")) } }
                td { (check.by) @if !check.why.is_empty() { ": " (linked_text(visit, &check.why)) } }
                td {
                    @if check.page.is_some() {
                        a href={(path) "/check?number=" (index + 1)} { "Page to sign" } " · "
                        a href={(path) "/check.pdf?number=" (index + 1)} { "PDF" }
                    }
                }
            }
        }
    };
    html! {
        h2 { "Checks" }
        (table(&["When", "Check", "Machine", "Outcome", "By", "Record"], rows))
    }
}

fn commissioning(
    visit: &Visit,
    details: &ModelDetails,
    approval: &Approval,
) -> Result<Markup, Problem> {
    let path = paths::model(details.model.record.id);
    let mut summary = Vec::new();
    // A damaged file must not keep a physicist from the buttons that stop the model.
    match commissioning_evidence(visit, approval) {
        Ok(evidence) => {
            summary = commissioning::outcome(&evidence, &details.card);
            summary.retain(|block| !matches!(block, Block::Banner { .. }));
            let mut accounts = Vec::new();
            let mut plots = Vec::new();
            for (target, judgement) in details.card.targets.iter().zip(&evidence.judgements) {
                accounts.push(format!(
                    "{}: {}",
                    judgement.criterion.name(),
                    judgement.account
                ));
                let trials = judgement.trials.iter();
                let points: Vec<_> = trials.map(|it| (it.predicted, it.measured)).collect();
                plots.push(charts::against_action_limit(
                    "Unseen plans",
                    target,
                    &points,
                ));
            }
            summary.extend([Block::Bullets(accounts), Block::Plots(plots)]);
        }
        Err(problem) => summary.push(Block::Notice(sentence(&problem.why))),
    }
    Ok(html! {
        h2 {
            "Commissioning "
            @if approval.deciding.is_empty() { (badge(Tone::Attention, "Not passed")) } @else { (badge(Tone::Good, "Passed")) }
        }
        p {
            "By " (approval.by) " on " (approval.at.date_naive()) ". "
            a href={(path) "/commissioning"} { "Report to sign" } " · "
            a href={(path) "/commissioning.pdf"} { "PDF" }
        }
        (blocks(&summary)?)
    })
}

/// What is seldom looked at or done.
fn more(visit: &Visit, details: &ModelDetails) -> Result<Markup, Problem> {
    let model = &details.model;
    let id = model.record.id;
    let mut card = vec![Block::facts([("Model (SHA-256)", id.to_string())])];
    card.extend(words::card(&details.card));
    let history = html! {
        @for entry in details.audit.iter().rev() {
            tr {
                td.nowrap { (to_the_minute(entry.at)) }
                td { (entry.by) }
                td { (entry.action) }
                td { (linked_text(visit, &entry.detail)) }
            }
        }
    };
    Ok(html! {
        h2 { "About the model" }
        details open[model.commissioning.is_none()] {
            summary { "Its card: what it was trained on, and how it did" }
            (blocks(&card)?)
        }
        details {
            summary { "Its history" }
            (table(&["When", "By", "Action", "Detail"], history))
        }
        @if visit.may_act() {
            details {
                summary { "More to do with it" }
                p { a href={(paths::model(id)) "/file"} download { "Download its file" } ", which holds no patient's name or id." }
                @if model.commissioning.is_some() {
                    p { "Commissioning it again takes the plans that were measured since into account." }
                    (commission_button(visit, id)?)
                }
                @if model.stage == Stage::Trained && model.deciding_criteria.is_empty() {
                    p { "A model may run in shadow without having passed commissioning." }
                    (shadow_button(visit, model, None))
                }
            }
        }
    })
}
