//! `history`.

use anyhow::Result;

use super::context::Context;
use super::exit::Exit;
use super::output::{self, Format, Listing, or_empty, say_blocks, say_json};
use crate::app::survey::{CriterionCount, MachineHistory, Survey, SurveyHistory};
use crate::words::survey as words;

const CSV_HEADER: [&str; 18] = [
    "machine",
    "device",
    "plans",
    "results",
    "waiting_on_device",
    "criterion",
    "level",
    "measured_plans",
    "action_limit",
    "failures",
    "stricter_limit",
    "under_stricter_limit",
    "more_plans_to_train",
    "more_plans_to_commission",
    "more_failures_to_commission",
    "model",
    "state",
    "next_step",
];

pub fn run(context: &Context, listing: Listing) -> Result<Exit> {
    let survey = context.call(SurveyHistory)?;
    match listing.format {
        Format::Json => say_json(&words::json(&survey)?)?,
        Format::Csv => output::write(&csv(&survey)?)?,
        Format::Table => say_blocks(&words::blocks(&survey))?,
    }
    Ok(Exit::Done)
}

/// A row for each machine, device and criterion.
fn csv(survey: &Survey) -> Result<Vec<u8>> {
    let mut rows = Vec::new();
    for history in &survey.machines {
        if history.criteria.is_empty() {
            rows.push(csv_row(survey, history, None));
        }
        for count in &history.criteria {
            rows.push(csv_row(survey, history, Some(count)));
        }
    }
    output::csv_with_header(&CSV_HEADER, rows)
}

fn csv_row(
    survey: &Survey,
    history: &MachineHistory,
    count: Option<&CriterionCount>,
) -> Vec<String> {
    let device = history.device.as_ref();
    let groups = survey.waiting.iter();
    let waiting: usize = groups
        .filter(|group| device.is_none_or(|device| *device == group.device))
        .map(|group| group.results)
        .sum();
    let model = history.model.as_ref();
    vec![
        history.machine.to_string(),
        or_empty(device),
        history.plans.to_string(),
        history.results.to_string(),
        waiting.to_string(),
        or_empty(count.map(|count| count.criterion.in_full())),
        or_empty(count.map(|count| count.level)),
        count.map_or(0, |count| count.measured_plans).to_string(),
        or_empty(count.and_then(|count| Some(count.action_limit?.0))),
        or_empty(count.and_then(|count| count.failures)),
        or_empty(count.and_then(|count| Some(count.stricter_limit?.0))),
        or_empty(count.and_then(|count| count.under_stricter_limit)),
        history.needs.more_plans_to_train.to_string(),
        or_empty(history.needs.more_plans_to_commission),
        history.needs.more_failures_to_commission.to_string(),
        or_empty(model.map(|model| model.id.short())),
        or_empty(model.map(words::model_state)),
        words::next_step(history.step, Some(history)).command,
    ]
}
