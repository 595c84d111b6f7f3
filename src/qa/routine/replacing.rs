//! When one model replaces another, and when an earlier one may be put back.

use crate::domain::names::MachineName;
use crate::domain::time::Stamp;
use crate::learn::model::Scope;
use crate::qa::clearance::{Cause, Circumstances, Hold, Stage, Standing, Summary};

/// Whether a model that goes live retires this live one: it does if both are for the same QA
/// device, and share a kind of beam and a planning system. Otherwise both stay, and both must clear.
pub fn replaces(new: &Scope, old: &Scope) -> bool {
    let mut shares_a_system = false;
    for system in &old.planning_systems {
        shares_a_system |= new
            .planning_systems
            .iter()
            .any(|other| other.name == system.name);
    }
    new.has_device(&old.device) && !old.beam_kinds.is_disjoint(&new.beam_kinds) && shares_a_system
}

/// A model that has been live on the machine may be put back without a new test, if nothing has
/// spoken against it since. It then takes over the monthly check of the models that it replaces.
///
/// Gives the machine's latest good check, or None if it takes a new test.
pub fn check_to_put_back_with(
    summary: &Summary,
    standing: &Standing,
    replaced: &[&Summary],
    circumstances: Circumstances,
) -> Option<Stamp> {
    let validation = standing.validation.as_ref()?;
    let mut latest = validation.clone();
    for other in replaced {
        if let Some(other) = other.standing(&standing.machine, circumstances).validation
            && other.last_check.place > latest.last_check.place
        {
            latest.last_check = other.last_check;
        }
    }

    let has_taken_over_a_check = latest.last_check != validation.last_check;
    let is_answered = |hold: &Hold| has_taken_over_a_check && hold.cause == Cause::MonthlyOverdue;
    let is_held = !standing.holds.iter().all(is_answered);
    let is_doubted = standing
        .other_models
        .doubted_since
        .is_some_and(|doubt| doubt.place > validation.stamp.place);
    let would_fail = summary
        .machine(&standing.machine)
        .is_some_and(|machine| machine.failing_since.is_some());
    let is_overdue = !latest.lapses(circumstances).is_empty();
    if is_held || is_doubted || would_fail || is_overdue {
        return None;
    }
    Some(latest.last_check)
}

/// A physicist's open suspension of a model that is in use on the machine. It may have been for a
/// doubt about the machine, which a new model does not answer.
pub fn suspension_by_hand<'a>(summary: &'a Summary, machine: &MachineName) -> Option<&'a Hold> {
    let machine = summary.machine(machine)?;
    if machine.stage == Stage::Retired || machine.validation.is_none() {
        return None;
    }
    machine
        .open_holds()
        .find(|hold| hold.cause == Cause::ByHand)
}
