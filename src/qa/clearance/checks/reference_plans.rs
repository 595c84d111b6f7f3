//! The monthly check's reference plans: whether enough of them were measured again.
//!
//! Their rates are not judged here. A repeat that is too far off suspends the machine as soon as
//! it is entered, and that hold fails the check.

use super::findings::{Findings, Shortfall};
use super::limits::MONTHLY_PLANS;
use crate::domain::time::{Place, Stamp};
use crate::qa::clearance::dossier::Dossier;
use crate::qa::clearance::holds::WayBack;
use crate::qa::clearance::observation::Followed;
use crate::qa::clearance::repeats::Repeat;
use crate::qa::clearance::standing::Standing;
use crate::qa::clearance::validation::Validation;

pub(super) fn weigh(findings: &mut Findings, dossier: &Dossier, standing: &Standing) {
    let Some(validation) = &standing.validation else {
        findings.shortfalls.push(Shortfall::TooFewReferencePlans);
        return;
    };
    let repeats = repeats_since_last_check(dossier, validation);
    findings.repeats = repeats.iter().map(|repeat| repeat.comparison).collect();

    for plan in dossier.plans_among(&validation.reference_set) {
        let new_repeats = new_repeats_of(plan, &repeats, validation, standing);
        if is_repeated_in_full(plan, &new_repeats) {
            findings.remeasured += 1;
            let results = new_repeats.iter().map(|repeat| repeat.attempt.id);
            findings.rests_on.extend(results);
        }
    }

    if findings.remeasured < MONTHLY_PLANS {
        findings.shortfalls.push(Shortfall::TooFewReferencePlans);
    }
}

pub(super) fn repeats_since_last_check<'a>(
    dossier: &'a Dossier,
    validation: &Validation,
) -> Vec<Repeat<'a>> {
    let since = validation.last_check.place;
    Repeat::all(dossier, &validation.reference_set, since, Place::END)
}

pub(super) fn new_repeats_of<'a, 'b>(
    plan: &Followed,
    repeats: &'b [Repeat<'a>],
    validation: &Validation,
    standing: &Standing,
) -> Vec<&'b Repeat<'a>> {
    repeats
        .iter()
        .filter(|repeat| repeat.comparison.plan == plan.frozen.plan)
        .filter(|repeat| is_new(repeat, validation.last_check, standing))
        .collect()
}

/// Whether the repeat stands and was measured since the last check. While the clock is far behind
/// that check, dates cannot be compared, and the order of entry is enough.
fn is_new(repeat: &Repeat, last_check: Stamp, standing: &Standing) -> bool {
    repeat.attempt.void.is_none()
        && (is_clock_wrong(standing) || repeat.attempt.follows(last_check))
}

fn is_clock_wrong(standing: &Standing) -> bool {
    standing
        .holds
        .iter()
        .any(|hold| hold.cause.way_back() == WayBack::SetClock)
}

/// Whether all that the model predicted, the whole plan or each beam, has a repeat.
pub(super) fn is_repeated_in_full(plan: &Followed, repeats: &[&Repeat]) -> bool {
    plan.frozen.rates.iter().all(|&(subject, ..)| {
        repeats
            .iter()
            .any(|repeat| repeat.comparison.subject == subject)
    })
}
