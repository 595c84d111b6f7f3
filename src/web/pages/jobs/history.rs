//! The checklist's part about each machine and QA device: what there is, and what comes next.

use maud::{Markup, html};

use crate::app::models::ModelView;
use crate::app::survey::{MachineHistory, Step, Survey};
use crate::formats::report::html::blocks;
use crate::qa::clearance::CheckKind;
use crate::qa::clearance::checks::VALIDATION_PLANS;
use crate::web::pages::models::{commission_button, paths, shadow_button};
use crate::web::parts::model_link;
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use crate::words::console::plain;
use crate::words::count;
use crate::words::survey as words;
use crate::words::ways_back;

pub fn section(visit: &Visit, survey: &Survey, models: &[ModelView]) -> Result<Markup, Problem> {
    let not_counted = survey.verification_plans + survey.unreadable_plans;
    Ok(html! {
        h2 #history { "Each machine and QA device" }
        @if survey.machines.is_empty() { p { "No machine is in the settings or in a stored plan." } }
        @for history in &survey.machines {
            section.card {
                h3 { (words::heading(history)) }
                p { (words::stock(history)) }
                (blocks(words::criteria_table(history).as_slice())?)
                (how_far(history))
                (next(visit, history, models)?)
            }
        }
        @if not_counted > 0 {
            p.small {
                "Not counted: " (count(survey.verification_plans, "verification plan", "verification plans")) ", and "
                (count(survey.unreadable_plans, "plan", "plans")) " without a readable beam or machine."
            }
        }
        @if !survey.waiting.is_empty() {
            h2 { "Results that wait" }
            (blocks(&[words::waiting_table(survey)])?)
            @if visit.may_act() { p { a href="/results/waiting" { "Mend, assign or discard them" } } }
        }
        @if !survey.unusable_files.is_empty() {
            p { (count(survey.unusable_files.len(), "file", "files")) " in the inboxes cannot be imported." }
        }
    })
}

/// Nothing once a model has passed commissioning.
fn how_far(history: &MachineHistory) -> Markup {
    let model = history.model.as_ref();
    let has_passed = model.is_some_and(|model| model.passed_commissioning == Some(true));
    let lacking = history
        .needs
        .more_plans_to_commission
        .filter(|&plans| plans > 0);
    html! {
        @if history.in_settings && !has_passed {
            p {
                @if let Some(lacking) = lacking {
                    progress value=(history.measured_plans) max=(history.measured_plans + lacking) aria-hidden="true" {} " "
                }
                (words::needs(history))
            }
        }
        @if let Some(model) = model {
            p { "Model " (model_link(model.id)) " " (state_in_words(words::model_state(model))) "." }
        }
    }
}

fn state_in_words(state: &str) -> String {
    match state {
        "shadow" => "runs in shadow".into(),
        "failed commissioning" => "did not pass commissioning".into(),
        other => format!("is {other}"),
    }
}

fn next(visit: &Visit, history: &MachineHistory, models: &[ModelView]) -> Result<Markup, Problem> {
    let step = |advice: &str, path: &str, words: &str| {
        html! {
            p { strong { "Next: " } (advice) }
            @if visit.may_act() && !path.is_empty() { p { a.button href=(path) { (words) } } }
        }
    };
    let train = paths::train(
        std::slice::from_ref(&history.machine),
        history.device.as_ref(),
    );
    let on_machine = history.model.as_ref();
    let model = on_machine.and_then(|it| models.iter().find(|model| model.record.id == it.id));
    let model_page = model
        .map(|it| paths::model(it.record.id))
        .unwrap_or_default();

    Ok(match (history.step, model) {
        (Step::AddMachine, _) => step(
            "No model learns from its plans until it is in the settings, as a machine or as another's alias.",
            "/settings/machines",
            "Add the machine",
        ),
        (Step::AddCriterion, _) => step(
            "Add the criterion that you measure with to the settings, with its normalisation and dose threshold.",
            "/settings/criteria",
            "Add the criterion",
        ),
        (Step::ImportResults, _) => step(
            "Upload sheets or QA reports. Their plans may come later.",
            "/upload",
            "Upload results",
        ),
        (Step::FetchPlans, _) if visit.settings().archives.is_empty() => step(
            "Export the plans that results wait for, and import the files.",
            "/jobs/import",
            "Import plans",
        ),
        (Step::FetchPlans, _) => step(
            "Fetch the plans that results wait for.",
            "/jobs/fetch",
            "Fetch plans",
        ),
        (Step::MendWaiting, _) => step(
            "Mend, assign or discard the results that wait.",
            "/results/waiting",
            "Waiting results",
        ),
        (Step::TrainAgain, _) => step(
            "Add history, or choose otherwise as the commissioning advises.",
            &train,
            "Train again",
        ),
        (Step::Train, _) | (_, None) => step("Train a model.", &train, "Train a model"),
        (Step::Commission, Some(model)) => html! {
            (step("Test the model on plans that it has not seen.", "", ""))
            (commission_button(visit, model.record.id)?)
        },
        (Step::StartShadow, Some(model)) => html! {
            (step("Let the model predict new plans, without clearing any.", "", ""))
            (shadow_button(visit, model, None))
        },
        (Step::GoLive, Some(model)) => step(
            &format!("Go live once {VALIDATION_PLANS} new plans have been sent and then measured."),
            &paths::check_on(model.record.id, CheckKind::EndToEnd, &history.machine),
            "See what going live still takes",
        ),
        (Step::LiftHolds, _) => {
            let advice = on_machine
                .map(|it| plain(&ways_back(it.id, &it.standing)))
                .unwrap_or_default();
            step(&advice, &model_page, "The model's page")
        }
        (Step::KeepChecking, _) => step(
            "Keep up its monthly checks.",
            &model_page,
            "The model's page",
        ),
    })
}
