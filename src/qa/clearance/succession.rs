//! What one model's facts mean for the other models of a machine.
//!
//! Results test the machine as much as the model. So a clinic must not get rid of bad results by
//! changing to a new model, or by going back to an earlier one.

use super::charts::Drift;
use super::decisions::{CheckKind, Stage};
use super::holds::{Cause, Hold};
use super::machine_summary::MachineSummary;
use super::timeline::{first_after, last_up_to};
use crate::domain::time::{Place, Stamp};
use crate::learn::model::ModelId;

/// Adds to one model's summary of a `machine` what `other_model` has seen there, which is `other`.
pub(super) fn heed(machine: &mut MachineSummary, other_model: ModelId, other: &MachineSummary) {
    machine.other_models.misses.extend(&other.misses);
    machine.other_models.doubted_since = latest_doubt(other, machine.other_models.doubted_since);

    for since in alarms_to_take_over(machine, other) {
        // Like a hold of this model's own, it lasts until this model's next validation. An alarm
        // is taken over only after a validation, so there always is a good check before it.
        machine.holds.push(Hold {
            last_good_check: last_up_to(&machine.checks, since.place),
            ended: first_after(&machine.validations, since.place),
            ..Hold::new(Cause::OtherModel(other_model), since)
        });
    }
}

/// When measurements last stopped the other model or made it certain to fail its next check, or
/// `so_far` if that is later.
fn latest_doubt(other: &MachineSummary, so_far: Option<Stamp>) -> Option<Stamp> {
    let stops = other
        .open_holds()
        .filter(|hold| hold.cause.is_measured())
        .map(|hold| hold.since);
    let doubts = stops.chain(other.failing_since).chain(so_far);
    doubts.max_by_key(|since| since.place)
}

/// When those of the other model's holds began that hold this model back too.
fn alarms_to_take_over(machine: &MachineSummary, other: &MachineSummary) -> Vec<Stamp> {
    let mut alarms = Vec::new();
    for hold in other.open_holds() {
        if is_about_the_machine(hold, other)
            && was_validated_before(machine, hold.since.place)
            && !has_hold_since(machine, hold.since.place)
        {
            alarms.push(hold.since);
        }
    }
    alarms
}

/// Whether a hold of the other model points at the machine, and not only at that model.
fn is_about_the_machine(hold: &Hold, other: &MachineSummary) -> bool {
    // After a repair, the other model's reference plans may well measure differently.
    if is_held_for_an_event(other, hold.since.place) {
        return false;
    }
    match hold.cause {
        // This compares two measurements, so no prediction can be at fault.
        Cause::ReferencePlanChanged(_) => true,
        // A retired model stops nothing itself, though the results of its plans still come in, so
        // its alarm passes on. A live model holds its own plans back. One in shadow goes on
        // predicting, and a drift may be its own fault.
        Cause::Drift(Drift::WorseThanPredicted | Drift::MissedFailures)
        | Cause::CheckFailed(CheckKind::Monthly) => other.stage == Stage::Retired,
        _ => false,
    }
}

/// Whether, at this place, the model had not been validated since an upgrade or repair.
fn is_held_for_an_event(machine: &MachineSummary, place: Place) -> bool {
    machine.holds.iter().any(|hold| {
        matches!(hold.cause, Cause::Event(_))
            && hold.since.place < place
            && hold.ended.is_none_or(|end| end > place)
    })
}

fn was_validated_before(machine: &MachineSummary, place: Place) -> bool {
    machine
        .validations
        .first()
        .is_some_and(|first| first.place < place)
}

/// Whether the fact at this place has raised a hold already.
fn has_hold_since(machine: &MachineSummary, place: Place) -> bool {
    machine.holds.iter().any(|hold| hold.since.place == place)
}
