//! The steps from an empty installation to a live model, and which of them are done.

use super::request::Survey;
use crate::app::base::{App, Result};
use crate::app::facts::{Outlook, StoredModel};
use crate::qa::clearance::Stage;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetupStep {
    Sender,
    Machines,
    Destination,
    History,
    Training,
    Commissioning,
    Shadow,
    GoLive,
}

/// Each step in order, and whether it is done. One machine that has come so far is enough.
pub fn checklist(app: &App, survey: &Survey) -> Result<[(SetupStep, bool); 8]> {
    let outlook = Outlook::of(app)?;
    let settings = &outlook.settings;
    let has_passed = |model: &&StoredModel| !model.summary.deciding().is_empty();
    let commissioned: Vec<&StoredModel> = outlook.models.iter().filter(has_passed).collect();
    let mut machines = survey.machines.iter();
    let has_history = machines.any(|history| history.in_settings && history.needs.has_enough);
    let is_predicting = commissioned.iter().any(|it| it.summary.is_predicting());

    Ok([
        (SetupStep::Sender, !settings.senders.is_empty()),
        (SetupStep::Machines, !settings.clinic.machines.is_empty()),
        (SetupStep::Destination, !settings.destinations.is_empty()),
        (SetupStep::History, has_history || !commissioned.is_empty()),
        (SetupStep::Training, !outlook.models.is_empty()),
        (SetupStep::Commissioning, !commissioned.is_empty()),
        (SetupStep::Shadow, is_predicting),
        (SetupStep::GoLive, has_a_live_model(&outlook)),
    ])
}

/// Until a model is live; a suspension does not undo that. It reads no plan, so any page may ask.
pub fn is_setup_unfinished(app: &App) -> Result<bool> {
    Ok(!has_a_live_model(&Outlook::of(app)?))
}

fn has_a_live_model(outlook: &Outlook) -> bool {
    let mut models = outlook.models.iter();
    models.any(|model| model.summary.stage() == Stage::Live)
}
