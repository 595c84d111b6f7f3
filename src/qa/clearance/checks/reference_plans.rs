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

pub(super) fn weigh(findings: &mut Findings, dossier: &Dossier, standing: &Standing) {
    let Some(validation) = &standing.validation else {
        findings.shortfalls.push(Shortfall::TooFewReferencePlans);
        return;
    };
    let last_check = validation.last_check;
    let repeats = Repeat::all(
        dossier,
        &validation.reference_set,
        last_check.place,
        Place::END,
    );
    findings.repeats = repeats.iter().map(|repeat| repeat.comparison).collect();

    for plan in dossier.plans_among(&validation.reference_set) {
        let new_repeats: Vec<&Repeat> = repeats
            .iter()
            .filter(|repeat| repeat.comparison.plan == plan.frozen.plan)
            .filter(|repeat| is_new(repeat, last_check, standing))
            .collect();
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
fn is_repeated_in_full(plan: &Followed, repeats: &[&Repeat]) -> bool {
    plan.frozen.rates.iter().all(|&(subject, ..)| {
        repeats
            .iter()
            .any(|repeat| repeat.comparison.subject == subject)
    })
}
