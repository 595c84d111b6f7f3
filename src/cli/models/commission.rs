//! `models commission`. The evidence is gathered in this process, so it cannot stall a running
//! node.

use std::path::PathBuf;

use anyhow::Result;

use crate::app::control::{self, Client};
use crate::app::jobs::{self, Commissioned, CommissioningError};
use crate::app::models::ShowModel;
use crate::cli::exit::Exit;
use crate::cli::output::{remark, say_blocks};
use crate::cli::pages::write_commissioning_report;
use crate::cli::progress::{Afterwards, JobBar};
use crate::formats::report::commissioning;
use crate::system::platform;
use crate::system::settings::Settings;

pub fn run(settings: &Settings, id: &str, by: &str, report: Option<PathBuf>) -> Result<Exit> {
    platform::lower_priority();
    let Commissioned { evidence, card } = commission_and_write_report(settings, id, by, report)?;

    let mut blocks = commissioning::summary(&evidence, &card);
    if !evidence.scenarios.is_empty() {
        blocks.extend(commissioning::scenarios(&evidence, &card));
    }
    say_blocks(&blocks)?;
    if !evidence.has_passed() {
        remark("`psqa train` takes --sensitivity, --limit, --model and another --machine.");
    }
    Ok(Exit::failed_if(!evidence.has_passed()))
}

/// Unless a file is named, the report goes beside the settings.
pub fn commission_and_write_report(
    settings: &Settings,
    id: &str,
    by: &str,
    report: Option<PathBuf>,
) -> Result<Commissioned> {
    let bar = JobBar::new("Commissioning", Afterwards::Stays);
    let commissioned = match jobs::commission(Client::Command(settings), id, by, &bar) {
        Ok(commissioned) => commissioned,
        // Unwrapped, so that `exit::describe` finds a refusal and adds its advice.
        Err(CommissioningError::Control(error)) => return Err(error.into()),
        Err(error) => return Err(error.into()),
    };

    let model = commissioned.evidence.model;
    let usual_name = format!("commissioning-{}.html", model.short());
    let path = report.unwrap_or_else(|| settings.path.with_file_name(usual_name));
    let details = control::call(settings, ShowModel(model.to_string()))?;
    write_commissioning_report(settings, &details, &path)?;
    Ok(commissioned)
}
