//! From when on results count towards a check.

use crate::domain::time::{Place, Stamp};
use crate::qa::clearance::decisions::CheckKind;
use crate::qa::clearance::deviation::{Deviation, MONTHLY_POINTS};
use crate::qa::clearance::dossier::Dossier;
use crate::qa::clearance::holds::{Hold, WayBack};
use crate::qa::clearance::repeats::Repeat;
use crate::qa::clearance::standing::Standing;

pub(super) struct Period {
    /// A plan is evidence only if it was measured after each of these.
    pub evidence_after: Vec<Stamp>,
    /// Failures count from here on, whether or not their plan is evidence.
    pub failures_after: Place,
}

impl Period {
    pub fn of(dossier: &Dossier, standing: &Standing, kind: CheckKind) -> Self {
        Self {
            evidence_after: evidence_after(dossier, standing, kind),
            failures_after: failures_after(dossier, standing, kind),
        }
    }
}

fn evidence_after(dossier: &Dossier, standing: &Standing, kind: CheckKind) -> Vec<Stamp> {
    let starts = match kind {
        CheckKind::Monthly => vec![dossier.last_good_check()],
        CheckKind::EndToEnd => vec![
            first_suspension(standing),
            standing.other_models.doubted_since,
            last_fall_of_a_reference_plan(dossier, standing),
        ],
        CheckKind::Revalidation => vec![
            first_suspension(standing).or(dossier.last_validation()),
            last_fall_of_a_reference_plan(dossier, standing),
        ],
    };
    starts.into_iter().flatten().collect()
}

/// The latest of the starts that apply to this kind of check, or else the very beginning.
fn failures_after(dossier: &Dossier, standing: &Standing, kind: CheckKind) -> Place {
    let mut starts = vec![dossier.last_good_check(), dossier.last_event()];
    if kind.is_validation() {
        starts.push(first_suspension_for_a_fault(standing));
    }
    if kind == CheckKind::EndToEnd {
        starts.push(standing.other_models.doubted_since);
    }

    let places = starts.into_iter().flatten().map(|stamp| stamp.place);
    places.max().unwrap_or_default()
}

/// The holds that take a revalidation, oldest first.
fn suspensions(standing: &Standing) -> impl Iterator<Item = &Hold> {
    standing
        .holds
        .iter()
        .filter(|hold| hold.cause.way_back() == WayBack::Revalidate)
}

/// Evidence counts from the first suspension, so that a second one does not throw away the plans
/// that were measured in between.
fn first_suspension(standing: &Standing) -> Option<Stamp> {
    let hold = suspensions(standing).find(|hold| hold.is_dated())?;
    Some(hold.since)
}

/// An overdue check is left out. Nothing has looked at the misses since the last check, so they
/// must go on counting.
fn first_suspension_for_a_fault(standing: &Standing) -> Option<Stamp> {
    let hold = suspensions(standing).find(|hold| !hold.cause.is_overdue_check())?;
    Some(hold.since)
}

/// When a reference plan last measured too far below its earlier result. Plans that were measured
/// before then do not show how the machine is now, even if it was suspended already.
fn last_fall_of_a_reference_plan(dossier: &Dossier, standing: &Standing) -> Option<Stamp> {
    let validation = standing.validation.as_ref()?;
    let since = validation.last_check.place;
    let repeats = Repeat::all(dossier, &validation.reference_set, since, Place::END);
    let last_fall = repeats
        .iter()
        .rfind(|repeat| has_fallen(&repeat.comparison))?;
    Some(last_fall.attempt.entered)
}

fn has_fallen(comparison: &Deviation) -> bool {
    comparison.measured < comparison.expected && comparison.exceeds(MONTHLY_POINTS)
}
