//! The one thing to do next with a model that is not yet live.

use maud::{Markup, html};

use super::paths;
use super::stopping::shadow_button;
use crate::app::jobs::open_jobs;
use crate::app::models::ModelView;
use crate::learn::model::ModelId;
use crate::qa::clearance::{CheckKind, Stage};
use crate::store::format::background::Task;
use crate::web::parts::Fields;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

/// A sentence and its button. Nothing for a model that is live or retired.
pub fn next_step(visit: &Visit, model: &ModelView) -> Result<Markup, Problem> {
    let id = model.record.id;
    let scope = &model.record.scope;
    Ok(html! {
        @if matches!(model.stage, Stage::Live | Stage::Retired) {
        } @else if model.commissioning.is_none() {
            p { "Next, commissioning tests the model on plans that it has not seen." }
            (commission_button(visit, id)?)
        } @else if model.deciding_criteria.is_empty() {
            p { "It may run in shadow, but cannot go live. Add history or choose otherwise, and train again." }
            @if visit.may_act() {
                p { a.button href=(paths::train(&scope.machine_names(), Some(&scope.device))) { "Train again" } }
            }
        } @else if model.stage == Stage::Trained {
            p { "Next, let it predict new plans in shadow, while you go on measuring all of them." }
            (shadow_button(visit, model, None))
        } @else {
            p { "It predicts each new plan and clears none. Measure them as usual, until it has enough to go live." }
            p { a.button #to-go-live href=(paths::check(id, CheckKind::EndToEnd)) { "See what going live still takes" } }
        }
    })
}

/// Or a link to the job, if the model is being commissioned.
pub fn commission_button(visit: &Visit, id: ModelId) -> Result<Markup, Problem> {
    let open = open_jobs(visit.store())?;
    let job = open.iter().find(|job| job.task == Task::Commission(id));
    let button = html! {
        input type="hidden" name="model" value=(id);
        button.primary.commission { "Commission the model" }
    };
    Ok(html! {
        @if let Some(job) = job {
            p { a href={"/jobs/" (job.id)} { "Its commissioning is under way." } }
        } @else if visit.may_act() {
            (Fields::new(visit, "/jobs/commission").form(button))
        }
    })
}
