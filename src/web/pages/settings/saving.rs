//! What adding, changing and removing share: saying first what will follow, and wording a refusal.

use maud::{Markup, html};

use super::field::Field;
use super::page::Kind;
use crate::app::admin::settings::{ChangeSettings, Edit, Preview, PreviewSettings, Saved};
use crate::app::refusals::settings::SettingsRefusal;
use crate::app::results::{Consequences, ModelOnMachine};
use crate::app::{Op, OpError, Refusal};
use crate::qa::clearance::Cause;
use crate::qa::verdict::sentence;
use crate::web::parts::{model_link, plan_link};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

pub fn preview(visit: &Visit, kind: &Kind, edit: &Edit) -> Result<Preview, Problem> {
    run(visit, kind, PreviewSettings(edit.clone()))
}

/// Makes the change, and gives a line for what became of a destination's queue.
pub fn carry_out(
    visit: &Visit,
    kind: &Kind,
    change: ChangeSettings,
) -> Result<Vec<String>, Problem> {
    let saved: Saved = run(visit, kind, change)?;
    let mut lines = Vec::new();
    if saved.moved_plans > 0 {
        let plans = words::count(saved.moved_plans, "plan", "plans");
        lines.push(format!("The waiting reports of {plans} were moved."));
    }
    if saved.dropped_deliveries > 0 {
        let reports = words::count(
            saved.dropped_deliveries,
            "waiting report",
            "waiting reports",
        );
        lines.push(format!("Dropped {reports}."));
    }
    Ok(lines)
}

/// Ends on the list. A change that has stopped a model or withdrawn a report is no plain success.
pub fn announce(
    visit: &Visit,
    path: &str,
    mut lines: Vec<String>,
    consequences: &Consequences,
) -> Answer {
    if consequences.suspended.is_empty() && consequences.withdrawn.is_empty() {
        return visit.then_show(path, Ok(lines));
    }
    for stopped in &consequences.suspended {
        lines.push(format!("No plan is cleared on {} now.", stopped.machine));
    }
    if !consequences.withdrawn.is_empty() {
        let reports = words::count(
            consequences.withdrawn.len(),
            "low-risk report",
            "low-risk reports",
        );
        lines.push(format!(
            "Withdrew {reports}; the worklist shows what to measure."
        ));
    }
    visit.then_warn(path, lines)
}

fn run<O: Op>(visit: &Visit, kind: &Kind, op: O) -> Result<O::Reply, Problem> {
    op.run(&visit.console.app, visit.now).map_err(|error| {
        if let OpError::Refused(refusal) = &error
            && let Refusal::Settings(SettingsRefusal::Invalid(problem)) = &**refusal
        {
            return Problem::bad_request(in_the_forms_words(problem, kind.fields));
        }
        error.into()
    })
}

/// The settings' check speaks of the file's keys and tables.
fn in_the_forms_words(problem: &str, fields: &[Field]) -> String {
    let (problem, _key) = problem.split_once(" for key `").unwrap_or((problem, ""));
    let mut problem = problem.replace("[[", "").replace("]]", "");
    for field in fields {
        let label = format!("“{}”", field.label);
        problem = problem.replace(&format!("`{}`", field.key), &label);
        // Only a key with an underscore cannot be an ordinary word.
        if field.key.contains('_') {
            problem = problem.replace(&format!(" {}", field.key), &format!(" {label}"));
        }
    }
    problem
}

/// What a change does to live models and to cleared plans.
pub fn consequences(visit: &Visit, preview: &Preview) -> Markup {
    let consequences = &preview.consequences;
    html! {
        h2 { "Live models" }
        @for stopped in &consequences.suspended { (stopped_model(stopped)) }
        @for resumed in &consequences.resumed {
            p { "Model " (model_link(resumed.model)) " will clear plans on " (resumed.machine) " again." }
        }
        @if !preview.has_live_model {
            p { "No model is live." }
        } @else if consequences.suspended.is_empty() && consequences.resumed.is_empty() {
            p { "No model stops or starts clearing plans. New plans are judged by the new settings." }
        }

        h2 { "Cleared plans" }
        @if consequences.withdrawn.is_empty() {
            p { "No low-risk report is withdrawn now." }
        } @else {
            p {
                strong { (words::count(consequences.withdrawn.len(), "plan", "plans")) " will have to be measured. " }
                "Each gets a new report, which goes wherever the low-risk one went."
            }
            ul { @for plan in &consequences.withdrawn { li { (plan_link(visit, *plan)) } } }
        }
    }
}

fn stopped_model(stopped: &ModelOnMachine) -> Markup {
    let is_mendable = |cause: &Cause| matches!(cause, Cause::Settings(_));
    html! {
        p {
            strong { "Model " (model_link(stopped.model)) " will stop clearing plans on " (stopped.machine) ". " }
            @for cause in &stopped.causes { (sentence(&cause.to_string())) " " }
            @if stopped.causes.iter().all(is_mendable) {
                "Every plan there is then measured, until you undo this change or another model goes live."
            }
        }
    }
}
