//! The part of a model's page about one machine: its standing, its checks, and how it does there.

use maud::{Markup, html};

use super::state::{State, check_title, has_check};
use super::stopping::{shadow_button, suspend_form};
use super::{charts, paths};
use crate::app::models::{MachineStatus, ModelDetails};
use crate::formats::report::article::Block;
use crate::formats::report::html::blocks;
use crate::formats::report::results;
use crate::qa::clearance::{CheckKind, Stage, Standing};
use crate::qa::routine::{Progress, is_predicting};
use crate::qa::verdict::sentence;
use crate::web::parts::{linked_text, plan_link};
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use crate::words::console::plain;
use crate::words::count;
use crate::words::ways_back;

/// `status` is None if the model does not predict there.
pub fn section(
    visit: &Visit,
    details: &ModelDetails,
    standing: &Standing,
    status: Option<&MachineStatus>,
) -> Result<Markup, Problem> {
    let model = &details.model;
    let machine = Some(&standing.machine);
    Ok(html! {
        h2 { (standing.machine) " " (State::on_machine(model, standing).badge()) }
        @if !standing.holds.is_empty() && standing.stage != Stage::Trained {
            div.holds {
                @for hold in &standing.holds { p { (linked_text(visit, &sentence(&hold.in_full()))) } }
                p { (plain(&ways_back(model.record.id, standing))) }
            }
        }
        (checks(details, standing, status))
        @if let Some(status) = status {
            (figures(&status.progress))
            (missed(visit, &status.progress))
            (plots(details, status)?)
        }
        @if visit.may_act() {
            @if is_predicting(standing) && !standing.is_suspended() { (suspend_form(visit, model, machine)) }
            @if standing.stage != Stage::Shadow { (shadow_button(visit, model, machine)) }
        }
    })
}

/// A link to each check, with when it is due. The next one also shows how far it is.
fn checks(details: &ModelDetails, standing: &Standing, status: Option<&MachineStatus>) -> Markup {
    let id = details.model.record.id;
    let kinds = [
        CheckKind::EndToEnd,
        CheckKind::Monthly,
        CheckKind::Revalidation,
    ];
    html! {
        div.cards.tiles {
            @for kind in kinds.into_iter().filter(|&kind| has_check(kind, standing)) {
                div.card {
                    a href=(paths::check_on(id, kind, &standing.machine)) { (check_title(kind)) }
                    @if let Some(validation) = standing.validation.as_ref().filter(|_| standing.may_clear()) {
                        @let due = if kind == CheckKind::Monthly { validation.monthly_due() } else { validation.yearly_due() };
                        span { "Due on " (due.date_naive()) }
                    }
                    @if let Some(status) = status.filter(|status| status.next_check.kind == kind) {
                        (charts::check_bars(&status.next_check))
                    }
                }
            }
        }
    }
}

fn figures(progress: &Progress) -> Markup {
    let failures = progress.action_limit.failures();
    let caught = format!("{} of {failures}", progress.action_limit.caught);
    let tile =
        |figure: String, words: &str| html! { div.card { strong { (figure) } span { (words) } } };
    html! {
        div.cards.tiles {
            (tile(count(progress.predicted, "plan", "plans"), &format!("predicted, and {} then measured", progress.measured)))
            (tile(count(progress.measurements_saved, "measurement", "measurements"), "saved"))
            @if failures == 0 {
                (tile("No failure".into(), "of the action limit"))
            } @else {
                (tile(caught, "failures of the action limit caught"))
            }
            @if progress.triage.sensitivity.is_some() {
                (tile(results::sensitivity(&progress.triage), "sensitivity at the model's own limits"))
            }
        }
        p.small { "Counted since its last validation, or else since it began to predict." }
    }
}

fn missed(visit: &Visit, progress: &Progress) -> Markup {
    html! {
        @if !progress.missed.is_empty() {
            h3 { "Failures that it missed" }
            ul.plans { @for &plan in &progress.missed { li { (plan_link(visit, plan)) } } }
        }
    }
}

/// A drift chart is left out until it has a point.
fn plots(details: &ModelDetails, status: &MachineStatus) -> Result<Markup, Problem> {
    let mut plots = Vec::new();
    for (index, target) in details.card.targets.iter().enumerate() {
        let pairs = status
            .latest_pairs
            .iter()
            .filter(|pair| pair.target == index);
        let points: Vec<(f64, f64)> = pairs.map(|pair| (pair.predicted, pair.measured)).collect();
        if !points.is_empty() {
            plots.push(charts::against_action_limit(
                "The latest plans",
                target,
                &points,
            ));
        }
    }
    for (finding, chart) in status.charts.named() {
        if !chart.points.is_empty() {
            plots.push(charts::drift(&finding, chart));
        }
    }
    Ok(blocks(&[Block::Plots(plots)])?)
}
