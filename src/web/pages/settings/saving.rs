//! What adding, changing and removing share: saying first what will follow, and wording a refusal.

use maud::{Markup, html};

use super::field::Field;
use super::page::Kind;
use crate::app::admin::settings::{ChangeSettings, Edit, Preview, PreviewSettings, Saved};
use crate::app::refusals::settings::SettingsRefusal;
use crate::app::results::ModelOnMachine;
use crate::app::{Op, OpError, Refusal};
use crate::qa::clearance::Cause;
use crate::web::pages::results::consequences::list;
use crate::web::problem::Problem;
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
    let is_mendable = |stopped: &ModelOnMachine| {
        let mut causes = stopped.causes.iter();
        causes.all(|cause| matches!(cause, Cause::Settings(_)))
    };
    html! {
        (list(visit, consequences))
        @if consequences.suspended.iter().any(is_mendable) {
            p { "That lasts until this change is undone, or a newly trained model goes live." }
        }
        @if !preview.has_live_model {
            p { "No model is live." }
        } @else if consequences.suspended.is_empty() && consequences.resumed.is_empty() {
            p { "No live model is stopped. New plans are judged by the new settings." }
        }
        @if consequences.withdrawn.is_empty() {
            p { "No low-risk report that has gone out is withdrawn." }
        }
    }
}
