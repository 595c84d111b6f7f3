//! Training a model on the stored history, and storing it.

use super::progress::{Progress, compute};
use crate::app::base::{Blob, failed};
use crate::app::control::{Client, ControlError};
use crate::app::models::{AddModel, FetchHistory, Fetched};
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::gamma::{ActionLimit, Criterion, Tolerance};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::Machine;
use crate::learn::model::{FrozenMachine, Goal, Level, ModelCard, ModelId};
use crate::learn::train::limits::Tightening;
use crate::learn::train::site_table::Shared;
use crate::learn::train::{self, History, TrainError, TrainingChoice, TrainingRequest};
use crate::system::settings::known_machines;

/// A choice that the settings do not allow.
#[derive(Debug, thiserror::Error)]
pub enum ChoiceError {
    #[error("name the machine")]
    NoMachine,
    /// With the settings' own message.
    #[error("{0}")]
    UnknownMachine(String),
    #[error("the limit for {criterion} must not be below its action limit of {}", .action_limit.0)]
    LimitTooLow {
        criterion: Criterion,
        action_limit: ActionLimit,
    },
    #[error("{0} is not among the criteria that the settings give all of these machines")]
    UnknownCriterion(Tolerance),
    #[error("the settings give these machines no criterion in common, with one action limit")]
    NoCommonCriterion,
}

#[derive(Debug, thiserror::Error)]
pub enum TrainingError {
    #[error(transparent)]
    Choice(#[from] ChoiceError),
    /// With what the history holds.
    #[error("too little data. {0}")]
    NoResults(String),
    #[error("results of different QA devices are never pooled; choose one of {0:?}")]
    SeveralDevices(Vec<DeviceName>),
    #[error(transparent)]
    Training(#[from] TrainError),
    #[error(transparent)]
    Control(#[from] ControlError),
}

pub struct TrainedModel {
    pub id: ModelId,
    pub card: ModelCard,
    pub remarks: Vec<Remark>,
}

/// What a physicist should know about how the model came about.
#[derive(Debug)]
pub enum Remark {
    /// So many plans were measured in each way, and the choice named no level.
    LevelChosen {
        level: Level,
        measured_whole: usize,
        measured_by_beam: usize,
    },
    /// Too few plans failed, and the choice named no limit.
    StricterLimit(Tightening),
    /// As `learn::train` words it.
    OfTraining(String),
    LeftOut {
        plans: usize,
        reason: String,
    },
    /// It cannot be put in use in this data directory.
    Simulated,
}

/// `shared` holds other clinics' measurements to start from.
pub fn train(
    client: Client,
    clinic: &Clinic,
    choice: &TrainingChoice,
    shared: Option<&Shared>,
    by: &str,
    progress: &dyn Progress,
) -> Result<TrainedModel, TrainingError> {
    let names = machine_names(choice, clinic)?;
    // From here on the node's settings count, since the metrics were computed under those.
    let Fetched {
        history,
        clinic,
        purpose,
    } = compute(progress, || {
        client.call(FetchHistory {
            machines: names.clone(),
        })
    })?;
    let mut remarks = Vec::new();
    let mut order = order(choice, &names, &history, &clinic, &mut remarks)?;
    if choice.limits.is_empty() {
        let named_sensitivity =
            Some(choice.recipe.sensitivity).filter(|_| choice.has_named_sensitivity);
        for tightening in train::limits::tighten(&history, &mut order, named_sensitivity) {
            remarks.push(Remark::StricterLimit(tightening));
        }
    }

    progress.start(train::ticks(&order.recipe));
    let trained = compute(progress, || {
        train::train(&history, &order, shared, &|| progress.step())
    });
    progress.finish();
    let trained = trained?;
    progress.go_on().map_err(TrainError::from)?;

    remarks.extend(trained.notes.into_iter().map(Remark::OfTraining));
    for (reason, plans) in history.left_out {
        remarks.push(Remark::LeftOut { plans, reason });
    }
    if trained.model.card.simulated && purpose == Purpose::Clinic {
        remarks.push(Remark::Simulated);
    }

    let file = trained
        .model
        .to_bytes()
        .map_err(|error| ControlError::from(failed(error)))?;
    let id = client.call(AddModel {
        file: Blob(file),
        imported: false,
        by: by.into(),
    })?;
    Ok(TrainedModel {
        id,
        card: trained.model.card,
        remarks,
    })
}

fn machines_called<'a>(names: &[MachineName], clinic: &'a Clinic) -> Vec<&'a Machine> {
    let is_named = |machine: &&Machine| names.iter().any(|name| machine.answers_to(name));
    clinic.machines.iter().filter(is_named).collect()
}

/// Whether the settings allow the choice, whatever the history holds.
pub(super) fn check_choice(choice: &TrainingChoice, clinic: &Clinic) -> Result<(), ChoiceError> {
    let names = machine_names(choice, clinic)?;
    goals(choice, &machines_called(&names, clinic), clinic)?;
    Ok(())
}

fn machine_names(
    choice: &TrainingChoice,
    clinic: &Clinic,
) -> Result<Vec<MachineName>, ChoiceError> {
    if choice.machines.is_empty() {
        return match &clinic.machines[..] {
            [only] => Ok(vec![only.name.clone()]),
            _ => Err(ChoiceError::NoMachine),
        };
    }
    known_machines(&choice.machines, clinic).map_err(ChoiceError::UnknownMachine)?;
    Ok(choice.machines.clone())
}

/// Makes every choice that is still open.
fn order(
    choice: &TrainingChoice,
    names: &[MachineName],
    history: &History,
    clinic: &Clinic,
    remarks: &mut Vec<Remark>,
) -> Result<TrainingRequest, TrainingError> {
    let machines = machines_called(names, clinic);
    let device = device(choice, &machines, history)?;
    let goals = goals(choice, &machines, clinic)?;

    let plans_at = |level| {
        let rows = history.rows(&device, level, &goals, &[]);
        train::splits::count_plans(&rows.iter().collect::<Vec<_>>())
    };
    let measured_whole = plans_at(Level::Plan);
    let measured_by_beam = plans_at(Level::Beam);
    let commoner = Level::commoner(measured_whole, measured_by_beam);
    let level = choice.level.unwrap_or(commoner);
    if choice.level.is_none() && measured_whole > 0 && measured_by_beam > 0 {
        remarks.push(Remark::LevelChosen {
            level,
            measured_whole,
            measured_by_beam,
        });
    }

    let freeze = |machine: &&Machine| FrozenMachine {
        name: machine.name.clone(),
        profile: machine.profile,
    };
    Ok(TrainingRequest {
        recipe: choice.recipe,
        level,
        device,
        machines: machines.iter().map(freeze).collect(),
        goals,
    })
}

/// The named one, or else the machines' own, or else the only one that has results. It is
/// spelled as the results spell it.
fn device(
    choice: &TrainingChoice,
    machines: &[&Machine],
    history: &History,
) -> Result<DeviceName, TrainingError> {
    let mut measured_on = history.devices();
    let of_a_machine = machines
        .iter()
        .find_map(|machine| machine.qa_device.as_ref());
    if let Some(named) = choice.device.as_ref().or(of_a_machine) {
        let in_results = measured_on.iter().find(|device| *device == named);
        return Ok(in_results.unwrap_or(named).clone());
    }
    match measured_on.len() {
        0 => Err(TrainingError::NoResults(history.inventory())),
        1 => Ok(measured_on.remove(0)),
        _ => Err(TrainingError::SeveralDevices(measured_on)),
    }
}

/// One for each wanted criterion that all the machines have, with the same action limit.
fn goals(
    choice: &TrainingChoice,
    machines: &[&Machine],
    clinic: &Clinic,
) -> Result<Vec<Goal>, ChoiceError> {
    let Some(first) = machines.first() else {
        return Err(ChoiceError::NoCommonCriterion);
    };
    let mut goals = Vec::new();
    for listed in clinic.criteria_for(&first.name) {
        let criterion = listed.criterion;
        let action_limit = listed.action_limit;
        let limit = limit_for(choice, criterion.tolerance).unwrap_or(action_limit);
        if limit < action_limit {
            return Err(ChoiceError::LimitTooLow {
                criterion,
                action_limit,
            });
        }
        let is_shared = machines
            .iter()
            .all(|machine| clinic.action_limit(&machine.name, &criterion) == Some(action_limit));
        let is_wanted =
            choice.criteria.is_empty() || choice.criteria.contains(&criterion.tolerance);
        if is_shared && is_wanted {
            goals.push(Goal {
                criterion,
                action_limit,
                limit,
            });
        }
    }

    let with_a_limit = choice.limits.iter().map(|(tolerance, _)| tolerance);
    for &named in choice.criteria.iter().chain(with_a_limit) {
        if !goals.iter().any(|goal| goal.criterion.tolerance == named) {
            return Err(ChoiceError::UnknownCriterion(named));
        }
    }
    if goals.is_empty() {
        return Err(ChoiceError::NoCommonCriterion);
    }
    Ok(goals)
}

/// Of two for one criterion, the later counts.
fn limit_for(choice: &TrainingChoice, tolerance: Tolerance) -> Option<ActionLimit> {
    let (_, limit) = choice
        .limits
        .iter()
        .rfind(|(named, _)| *named == tolerance)?;
    Some(*limit)
}
