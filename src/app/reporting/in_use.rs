//! Which models speak on a plan, and in which role.

use crate::app::facts::{Outlook, StoredModel};
use crate::domain::clinic::Purpose;
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::qa::clearance::{Cause, Stage, Standing};
use crate::qa::verdict::{ModelInUse, Role};

/// The models that are live or in shadow for plans that name this machine.
pub fn models_in_use(
    outlook: &Outlook,
    name_in_plan: &MachineName,
    now: Moment,
) -> Vec<ModelInUse> {
    let mut models = Vec::new();
    for model in &outlook.models {
        let Some(machine) = machine_to_ask(outlook, model, name_in_plan) else {
            continue;
        };
        let standing = outlook.standing(&model.summary, machine, now);
        let Some(role) = role_of(model, &standing) else {
            continue;
        };
        let holds = if role == Role::Suspended {
            holds_for_a_report(&standing)
        } else {
            Vec::new()
        };
        models.push(ModelInUse {
            model: model.record.id,
            role,
            holds,
            added_systems: standing.added_systems,
            setup_traits: model.record.scope.setup_traits.clone(),
        });
    }
    models
}

/// The machine whose standing counts for this plan. None if the model is not for it.
fn machine_to_ask<'a>(
    outlook: &Outlook,
    model: &'a StoredModel,
    name_in_plan: &'a MachineName,
) -> Option<&'a MachineName> {
    let machine = outlook.clinic().machine_name(name_in_plan);
    if model.record.scope.machine(machine).is_some() {
        return Some(name_in_plan);
    }
    // The demo shows a prediction for a plan of any machine, and never clears it.
    if outlook.purpose == Purpose::Demo {
        return Some(&model.summary.machines.first()?.name);
    }
    None
}

/// A model that only the settings hold back keeps its live role here. The verdict compares the
/// settings with the model's terms by itself, so that it can be computed again from its basis.
fn role_of(model: &StoredModel, standing: &Standing) -> Option<Role> {
    match standing.stage {
        Stage::Trained | Stage::Retired => None,
        Stage::Shadow => Some(Role::Shadow),
        Stage::Live if standing.validation.is_none() || standing.is_suspended() => {
            Some(Role::Suspended)
        }
        Stage::Live => Some(Role::Live {
            deciding: model.summary.deciding().to_vec(),
        }),
    }
}

fn holds_for_a_report(standing: &Standing) -> Vec<String> {
    let mut holds = Vec::new();
    for hold in &standing.holds {
        if !matches!(hold.cause, Cause::Settings(_)) {
            holds.push(hold.cause.for_a_report());
        }
    }
    holds.dedup();
    holds
}
