//! The checklist from an empty installation to a live model.

use maud::{Markup, html};

use super::history;
use crate::app::jobs::open_jobs;
use crate::app::models::{ListModels, ModelView};
use crate::app::survey::{SetupStep, Survey, SurveyHistory, checklist};
use crate::domain::names::MachineName;
use crate::qa::clearance::checks::VALIDATION_PLANS;
use crate::qa::clearance::{CheckKind, Stage};
use crate::store::format::Role;
use crate::web::frame;
use crate::web::pages::models::paths;
use crate::web::parts::{Tone, badge, status};
use crate::web::problem::Answer;
use crate::web::visit::Visit;
use crate::words::count;
use crate::words::jobs::title;

struct Link {
    path: String,
    words: &'static str,
    /// The lowest that may follow it.
    role: Role,
}

pub fn page(visit: &Visit) -> Answer {
    let survey = visit.run(SurveyHistory)?;
    let models = visit.run(ListModels)?;
    let steps = checklist(&visit.console.app, &survey)?;
    let done = steps.iter().filter(|(_, is_done)| *is_done).count();
    let next = steps
        .iter()
        .find(|(_, is_done)| !is_done)
        .map(|(step, _)| *step);

    let detail = html! {
        p { span.bar { progress value=(done) max=(steps.len()) aria-hidden="true" {} " " (done) " of " (steps.len()) " steps are done" } }
        @for job in open_jobs(visit.store())? {
            p { "Under way: " a href={"/jobs/" (job.id)} { (title(&job.task)) } }
        }
    };
    let content = html! {
        h1 { "Checklist" }
        @match next {
            Some(step) => (status(Tone::Neutral, &format!("Next: {}", name(step).to_lowercase()), detail)),
            None => (status(Tone::Good, "All is set up, and a model has gone live", detail)),
        }
        ol.steps.checklist {
            @for (step, is_done) in steps {
                @let is_next = Some(step) == next;
                li.done[is_done] {
                    h2 {
                        (name(step)) " "
                        @if is_done { (badge(Tone::Good, "Done")) } @else if is_next { (badge(Tone::Attention, "Next")) }
                    }
                    p { (purpose(step)) " " (what_there_is(visit, step, &survey)) }
                    (link_row(visit, &links(step, &survey, &models)))
                }
            }
        }
        (history::section(visit, &survey, &models)?)
    };
    frame::page(visit, "/models", "Checklist", content)
}

fn name(step: SetupStep) -> &'static str {
    match step {
        SetupStep::Sender => "Let in a sender",
        SetupStep::Machines => "Add your machines",
        SetupStep::Destination => "Add a destination",
        SetupStep::History => "Gather the history",
        SetupStep::Training => "Train a model",
        SetupStep::Commissioning => "Commission it",
        SetupStep::Shadow => "Run it in shadow",
        SetupStep::GoLive => "Go live",
    }
}

fn purpose(step: SetupStep) -> String {
    match step {
        SetupStep::Sender => "The planning system that exports plans to psqa.".into(),
        SetupStep::Machines => "Each linac, by the name that its plans give it.".into(),
        SetupStep::Destination => "Where reports go: the chart, a PACS or a folder.".into(),
        SetupStep::History => "Past plans and their measured results, in either order.".into(),
        SetupStep::Training => "It learns one machine's results on one QA device.".into(),
        SetupStep::Commissioning => {
            "It must catch 90% of the failures among plans that it never saw.".into()
        }
        SetupStep::Shadow => "It predicts each new plan, and you still measure all of them.".into(),
        SetupStep::GoLive => format!(
            "This takes {VALIDATION_PLANS} plans on a machine, predicted first and then measured."
        ),
    }
}

fn what_there_is(visit: &Visit, step: SetupStep, survey: &Survey) -> Markup {
    let settings = visit.settings();
    let names: Vec<&str> = match step {
        SetupStep::Sender => settings
            .senders
            .iter()
            .map(|it| it.ae_title.as_str())
            .collect(),
        SetupStep::Machines => settings
            .clinic
            .machines
            .iter()
            .map(|it| it.name.as_str())
            .collect(),
        SetupStep::Destination => settings
            .destinations
            .iter()
            .map(|it| it.name.as_str())
            .collect(),
        _ => Vec::new(),
    };
    let unknown = survey
        .machines
        .iter()
        .filter(|history| !history.in_settings);
    let mut unknown: Vec<MachineName> = unknown.map(|history| history.machine.clone()).collect();
    unknown.dedup();
    let measured: usize = survey.machines.iter().map(|it| it.measured_plans).sum();
    let waiting: usize = survey.waiting.iter().map(|group| group.results).sum();
    html! {
        @if !names.is_empty() { "You have " (names.join(", ")) ". " }
        @if step == SetupStep::Machines && !unknown.is_empty() {
            strong { "Plans also name " (MachineName::join(&unknown)) ", which the settings lack." }
        }
        @if step == SetupStep::History && measured + waiting > 0 {
            "You have " a href="#history" { (count(measured, "measured plan", "measured plans")) }
            @if waiting > 0 { " and " (count(waiting, "waiting result", "waiting results")) } "."
        }
    }
}

fn links(step: SetupStep, survey: &Survey, models: &[ModelView]) -> Vec<Link> {
    let link = |path: &str, words, role| Link {
        path: path.into(),
        words,
        role,
    };
    // The newest of those that have come furthest.
    let furthest = models
        .iter()
        .filter(|it| it.stage != Stage::Retired)
        .max_by_key(|it| {
            (
                !it.deciding_criteria.is_empty(),
                it.stage == Stage::Live,
                it.stage == Stage::Shadow,
            )
        });
    let furthest = furthest.map(|model| model.record.id);
    match step {
        SetupStep::Sender => vec![link("/settings/senders", "Senders", Role::Admin)],
        SetupStep::Machines => vec![link("/settings/machines", "Machines", Role::Physicist)],
        SetupStep::Destination => vec![link("/settings/destinations", "Destinations", Role::Admin)],
        SetupStep::History => {
            let mut links = vec![
                link("/upload", "Upload results", Role::Physicist),
                link(
                    "/jobs/fetch",
                    "Fetch plans from an archive",
                    Role::Physicist,
                ),
                link("/jobs/import", "Import plan files", Role::Physicist),
            ];
            if !survey.waiting.is_empty() {
                links.push(link("/results/waiting", "Waiting results", Role::Physicist));
            }
            links
        }
        SetupStep::Training => vec![link("/jobs/train", "Train", Role::Physicist)],
        SetupStep::Commissioning => vec![link("/jobs/commission", "Commission", Role::Physicist)],
        SetupStep::Shadow => Vec::from_iter(
            furthest.map(|id| link(&paths::model(id), "The model's page", Role::Viewer)),
        ),
        SetupStep::GoLive => {
            let path = furthest.map(|id| paths::check(id, CheckKind::EndToEnd));
            Vec::from_iter(path.map(|path| link(&path, "Going live", Role::Viewer)))
        }
    }
}

/// Someone who may not follow a step's links is told whose step it is.
fn link_row(visit: &Visit, links: &[Link]) -> Markup {
    html! {
        @match links.iter().find(|link| link.role > visit.user.role) {
            Some(link) if link.role == Role::Admin => p.small { "This is for an admin." },
            Some(_) => p.small { "This is for a physicist." },
            None => p.links { @for link in links { a href=(link.path) { (link.words) } } },
        }
    }
}
