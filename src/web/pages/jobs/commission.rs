//! The form that commissions a model.

use maud::html;

use super::starting::{page_with_tabs, then_watch};
use crate::app::jobs::queue_commissioning;
use crate::app::models::{ListModels, ModelView};
use crate::domain::names::MachineName;
use crate::qa::clearance::Stage;
use crate::web::parts::{Fields, Question, Tone, model_link, status};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

const PATH: &str = "/jobs/commission";
const TITLE: &str = "Commission a model";

pub fn page(visit: &Visit) -> Answer {
    let mut models = visit.run(ListModels)?;
    if models.is_empty() {
        let detail = html! { p { a href="/jobs/train" { "Train one" } " first." } };
        let content = status(Tone::Attention, "There is no model yet", detail);
        return page_with_tabs(visit, PATH, TITLE, content);
    }
    // The newest that awaits its commissioning comes first.
    models.reverse();
    models.sort_by_key(|model| model.commissioning.is_some());

    let fields = Fields::new(visit, PATH);
    let options = models
        .iter()
        .map(|model| (model.record.id.to_string(), describe(model)));
    let detail = html! {
        p {
            "The model is judged on plans that it never saw, and a report is stored under your \
             name, whether it passes or not. Later reports list this attempt."
        }
    };
    let content = html! {
        (status(Tone::Neutral, "How many failures would it have missed?", detail))
        (fields.form(html! {
            (fields.select("Model", "model", &visit.form.text("model"), options))
            button.primary #start { "Commission the model" }
        }))
    };
    page_with_tabs(visit, PATH, TITLE, content)
}

fn describe(model: &ModelView) -> String {
    let record = &model.record;
    let tried = match &model.commissioning {
        None => "not yet commissioned",
        Some(approval) if approval.deciding.is_empty() => "did not pass",
        Some(_) => "passed",
    };
    format!(
        "{}: {} on {}, {tried}",
        record.id.short(),
        MachineName::join(&record.scope.machine_names()),
        record.scope.device
    )
}

pub fn start(visit: &Visit) -> Answer {
    let id = visit.form.text("model");
    let models = visit.run(ListModels)?;
    let Some(model) = models
        .iter()
        .find(|model| model.record.id.to_string() == id)
    else {
        return then_watch(visit, Err(Problem::bad_request("choose a model")));
    };
    let question = Question {
        title: "Commission this model again?",
        consequences: html! {
            p {
                "Model " (model_link(model.record.id)) " has been commissioned before, and the new \
                 outcome takes the place of that one."
            }
            @if model.stage == Stage::Live {
                p { strong { "It is live." } " If it does not pass this time, it stops clearing plans." }
            }
        },
        button: "Commission again",
        back: PATH,
    };
    if model.commissioning.is_some()
        && let Some(page) = question.unless_confirmed(visit)?
    {
        return Ok(page);
    }
    let queued = queue_commissioning(&visit.console.app, &id, &visit.by(), visit.now);
    then_watch(visit, queued.map_err(Problem::from))
}
