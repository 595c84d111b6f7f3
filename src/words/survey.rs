//! `psqa history`: what there is, what a model still needs, and the next step.

use serde::Serialize;
use serde_json::{Value, json};

use super::plural::count;
use super::{advice, inboxes};
use crate::app::alerts::advice::shell_word;
use crate::app::survey::{
    CriterionCount, MachineHistory, ModelOnMachine, Step, Survey, WaitingCause, WaitingGroup,
};
use crate::formats::report::article::Block;
use crate::qa::clearance::Stage;
use crate::qa::clearance::checks::VALIDATION_PLANS;

const FILES_NAMED: usize = 20;

/// Words in capitals are for the user to fill in.
#[derive(Serialize)]
pub struct NextStep {
    pub command: String,
    pub advice: String,
}

/// `history` is None while no machine is known.
pub fn next_step(step: Step, history: Option<&MachineHistory>) -> NextStep {
    let machine = history.map_or("NAME", |history| history.machine.as_str());
    let device = history.and_then(|history| history.device.as_ref());
    let model = history.and_then(|history| history.model.as_ref());
    let id = model.map(|model| model.id.short()).unwrap_or_default();
    let on_machine = format!("--machine {}", shell_word(machine));
    let device = shell_word(device.map_or("NAME", |device| device.as_str()));
    let train = format!("psqa train {on_machine} --device {device}");

    let (command, advice) = match step {
        Step::AddMachine if history.is_none() => (
            "psqa check".into(),
            "Add each linac to the settings under [[machines]], and check them.".into(),
        ),
        Step::AddMachine => (
            "psqa check".into(),
            format!(
                "Add {machine:?} to the settings under [[machines]], or to the aliases of one \
                 that is there, and check them."
            ),
        ),
        Step::AddCriterion => (
            "psqa check".into(),
            "Add the criterion that you measure with to the settings under [[criteria]], with its \
             normalisation and dose threshold, and check them."
                .into(),
        ),
        Step::ImportResults => (
            "psqa measurements import PATH".into(),
            "Import sheets or QA reports, or have the node watch their folder with [[inboxes]]. \
             Their plans may come later."
                .into(),
        ),
        Step::FetchPlans => (
            "psqa plans fetch --archive NAME --waiting".into(),
            "Fetch the plans that results wait for, or export them and run \
             `psqa plans import PATH`."
                .into(),
        ),
        Step::MendWaiting => (
            "psqa measurements waiting".into(),
            "Mend, assign or discard the results that wait.".into(),
        ),
        Step::Train => (train, "Train a model.".into()),
        Step::TrainAgain => (
            train,
            "Import more history, or choose other options as the commissioning report advises, \
             and train again."
                .into(),
        ),
        Step::Commission => (
            format!("psqa models commission {id} --by NAME"),
            "Test the model on plans that it has not seen.".into(),
        ),
        Step::StartShadow => (
            format!("psqa models activate {id} --shadow {on_machine} --by NAME"),
            "Let the model predict new plans, without clearing any.".into(),
        ),
        Step::GoLive => (
            format!("psqa models activate {id} {on_machine} --by NAME"),
            format!(
                "Go live once {VALIDATION_PLANS} new plans have been sent to the node and then \
                 measured. `psqa qa status` shows how many have."
            ),
        ),
        Step::LiftHolds => (
            format!("psqa models show {id}"),
            model
                .map(|model| advice::ways_back(model.id, &model.standing))
                .unwrap_or_default(),
        ),
        Step::KeepChecking => (
            "psqa qa status".into(),
            "The model clears plans. See which of its checks are due.".into(),
        ),
    };
    NextStep { command, advice }
}

pub fn needs(history: &MachineHistory) -> String {
    let needs = &history.needs;
    if needs.has_enough {
        let mut criteria = history.criteria.iter();
        let how = if criteria.any(|count| count.stricter_limit.is_some()) {
            ", with the stricter limit that training chooses"
        } else {
            ""
        };
        return format!("There is enough to commission a model on{how}.");
    }

    let mut text = String::from("To be commissioned, a model needs ");
    if let Some(plans) = needs.more_plans_to_commission {
        text += &format!(
            "at least {}, or ",
            count(plans, "more measured plan", "more measured plans")
        );
    }
    text += &format!("{} more that fail.", needs.more_failures_to_commission);
    if needs.more_plans_to_train > 0 {
        text += &format!(" Training alone takes {} more.", needs.more_plans_to_train);
    }
    text
}

pub fn model_state(model: &ModelOnMachine) -> &'static str {
    match (model.standing.stage, model.passed_commissioning) {
        (Stage::Trained, Some(true)) => "commissioned",
        (Stage::Trained, Some(false)) => "failed commissioning",
        _ => model.standing.word(),
    }
}

pub fn waiting_cause(cause: WaitingCause) -> &'static str {
    match cause {
        WaitingCause::NoPlan => "no plan of the patient is stored",
        WaitingCause::NoPlanFits => "no plan of the patient fits its label, date or beam",
        WaitingCause::NoPatientId => "it names no patient, so it has to be assigned",
        WaitingCause::SeveralPlans => "several plans fit",
        WaitingCause::WrongPlan => "it was voided as another plan's",
        WaitingCause::Unreadable => "it cannot be read, or lacks a value",
        WaitingCause::NotGamma => "it is no gamma result",
        WaitingCause::StruckOut => "it is struck out",
    }
}

pub fn json(survey: &Survey) -> serde_json::Result<Value> {
    let mut json = serde_json::to_value(survey)?;
    for (index, history) in survey.machines.iter().enumerate() {
        let json = &mut json["machines"][index];
        json["next_step"] = json!(next_step(history.step, Some(history)));
        if let Some(model) = &history.model {
            json["model"] = json!({ "id": model.id, "state": model_state(model) });
        }
    }
    for (index, group) in survey.waiting.iter().enumerate() {
        json["waiting"][index]["why"] = json!(waiting_cause(group.cause));
    }
    json["first_step"] = json!(survey.first_step.map(|step| next_step(step, None)));
    Ok(json)
}

pub fn blocks(survey: &Survey) -> Vec<Block> {
    let mut blocks: Vec<Block> = survey.machines.iter().flat_map(machine_blocks).collect();
    if let Some(step) = survey.first_step {
        let nothing = "No machine is in the settings or in a stored plan.";
        blocks.push(Block::Paragraph(nothing.into()));
        blocks.extend(step_blocks(step, None));
    }
    if survey.verification_plans + survey.unreadable_plans > 0 {
        blocks.push(Block::Paragraph(format!(
            "Not counted: {} verification plans, and {} plans without a readable beam or machine.",
            survey.verification_plans, survey.unreadable_plans
        )));
    }
    if !survey.waiting.is_empty() {
        blocks.push(Block::Heading("Results that wait".into()));
        blocks.push(waiting_table(survey));
    }
    blocks.extend(inbox_blocks(survey));
    blocks
}

fn machine_blocks(history: &MachineHistory) -> Vec<Block> {
    let mut blocks = vec![
        Block::Heading(heading(history)),
        Block::Paragraph(stock(history)),
    ];
    blocks.extend(criteria_table(history));

    if let Some(model) = &history.model {
        let (id, state) = (model.id.short(), model_state(model));
        blocks.push(Block::Paragraph(format!("Model {id}: {state}.")));
    }
    let is_commissioned = |model: &ModelOnMachine| model.passed_commissioning == Some(true);
    if !history.in_settings {
        let unknown = "This machine is not in the settings, so no model learns from its plans.";
        blocks.push(Block::Paragraph(unknown.into()));
    } else if !history.model.as_ref().is_some_and(is_commissioned) {
        blocks.push(Block::Paragraph(needs(history)));
    }
    blocks.extend(step_blocks(history.step, Some(history)));
    blocks
}

/// How many plans and results there are.
pub fn stock(history: &MachineHistory) -> String {
    let verb = if history.measured_plans == 1 {
        "is"
    } else {
        "are"
    };
    format!(
        "{}, of which {} {verb} measured, with {}.",
        count(history.plans, "plan", "plans"),
        history.measured_plans,
        count(history.results, "result", "results")
    )
}

/// None if nothing is measured.
pub fn criteria_table(history: &MachineHistory) -> Option<Block> {
    let header = ["Criterion", "Level", "Plans", "Failures", "Stricter limit"];
    let rows = history.criteria.iter().map(criterion_row);
    (!history.criteria.is_empty()).then(|| Block::table(header, rows))
}

pub fn waiting_table(survey: &Survey) -> Block {
    let header = ["Why", "Device", "Results", "May fail"];
    Block::table(header, survey.waiting.iter().map(waiting_row))
}

/// As in "TrueBeam1 on ArcCHECK".
pub fn heading(history: &MachineHistory) -> String {
    match &history.device {
        Some(device) => format!("{} on {device}", history.machine),
        None => history.machine.to_string(),
    }
}

fn step_blocks(step: Step, history: Option<&MachineHistory>) -> [Block; 2] {
    let NextStep { command, advice } = next_step(step, history);
    [
        Block::Paragraph(advice),
        Block::Paragraph(format!("Next: {command}")),
    ]
}

fn criterion_row(count: &CriterionCount) -> [String; 5] {
    let failures = match (count.failures, count.action_limit) {
        (Some(failures), Some(limit)) => format!("{failures} under {}%", limit.0),
        _ => "not in the settings".into(),
    };
    let stricter = match (count.under_stricter_limit, count.stricter_limit) {
        (Some(plans), Some(limit)) => format!("{plans} under {}%", limit.0),
        _ => String::new(),
    };
    [
        count.criterion.in_full(),
        count.level.to_string(),
        count.measured_plans.to_string(),
        failures,
        stricter,
    ]
}

fn waiting_row(group: &WaitingGroup) -> [String; 4] {
    [
        waiting_cause(group.cause).into(),
        group.device.to_string(),
        group.results.to_string(),
        group.possible_failures.to_string(),
    ]
}

fn inbox_blocks(survey: &Survey) -> Vec<Block> {
    let outages = survey.inboxes.iter().filter_map(inboxes::outage);
    let mut blocks: Vec<Block> = outages.map(Block::Paragraph).collect();
    let files = &survey.unusable_files;
    if files.is_empty() {
        return blocks;
    }

    let mut lines = Vec::new();
    for unusable in files.iter().take(FILES_NAMED) {
        let file = &unusable.file;
        lines.push(format!(
            "{}/{}: {}",
            unusable.inbox, file.path, file.problem
        ));
    }
    if files.len() > FILES_NAMED {
        let more = files.len() - FILES_NAMED;
        lines.push(format!("and {more} more, which --format json lists"));
    }
    blocks.push(Block::Heading("Files that cannot be imported".into()));
    blocks.push(Block::Bullets(lines));
    let advice = "An option such as --date-order goes into the inbox's settings, as date_order.";
    blocks.push(Block::Paragraph(advice.into()));
    blocks
}
