//! What `models list` and `models show` print.

use std::path::Path;

use anyhow::{Result, bail};

use crate::app::models::{ModelDetails, ModelView};
use crate::cli::output::{Format, Listing, say_blocks, say_json};
use crate::cli::pages::write_check_page;
use crate::domain::names::MachineName;
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::system::settings::Settings;
use crate::words;

const HEADER: [&str; 10] = [
    "id",
    "added",
    "state",
    "algorithm",
    "machines",
    "device",
    "level",
    "deciding_criteria",
    "simulated",
    "clears_on",
];

pub fn list(listing: Listing, models: &[ModelView]) -> Result<()> {
    if listing.format != Format::Json {
        return listing.print(models, HEADER, row);
    }
    let mut objects = Vec::new();
    for model in models {
        objects.push(words::json::model(model)?);
    }
    say_json(&objects)
}

fn row(model: &ModelView) -> [String; HEADER.len()] {
    let record = &model.record;
    let clears_on: Vec<&str> = model
        .machines
        .iter()
        .filter(|machine| machine.may_clear)
        .map(|machine| machine.standing.machine.as_str())
        .collect();
    [
        record.id.short(),
        to_the_minute(record.added_at),
        model.state.clone(),
        record.algorithm.clone(),
        MachineName::join(&record.scope.machine_names()),
        record.scope.device.to_string(),
        record.level.to_string(),
        model.deciding_criteria.join(", "),
        record.simulated.to_string(),
        clears_on.join(", "),
    ]
}

pub fn details(listing: Listing, details: &ModelDetails) -> Result<()> {
    match listing.format {
        Format::Csv => list(listing, std::slice::from_ref(&details.model)),
        Format::Json => say_json(&words::json::model_details(details)?),
        Format::Table => {
            let mut blocks = vec![overview(&details.model), words::machines(&details.model)];
            blocks.extend(words::card(&details.card));
            blocks.extend(words::checks(&details.checks));
            blocks.extend(words::to_review(&details.to_review));
            blocks.push(words::audit_table(&details.audit));
            say_blocks(&blocks)
        }
    }
}

fn overview(model: &ModelView) -> Block {
    let mut facts = vec![
        ("Model".to_string(), model.record.id.to_string()),
        ("State".into(), model.state.clone()),
        ("Deciding criteria".into(), listed(&model.deciding_criteria)),
        ("Versions added".into(), listed(&model.added_systems)),
    ];
    for machine in &model.machines {
        let mut plans = Vec::new();
        if let Some(validation) = &machine.standing.validation {
            plans.extend(validation.reference_set.iter().map(|plan| plan.short()));
        }
        let label = format!("Reference plans, {}", machine.standing.machine);
        facts.push((label, listed(plans)));
    }
    Block::Facts(facts)
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        "none".into()
    } else {
        items.join(", ")
    }
}

/// `number` counts from 1, as in the table of checks.
pub fn write_check(
    settings: &Settings,
    details: &ModelDetails,
    number: usize,
    path: &Path,
) -> Result<()> {
    let checks = details.checks.len();
    if !(1..=checks).contains(&number) {
        bail!("this model has {checks} checks, counted from 1");
    }
    let Some(page) = details.checks[number - 1].page else {
        bail!("check {number} was made by an earlier version of psqa, which left no page")
    };
    write_check_page(settings, page, path)
}
