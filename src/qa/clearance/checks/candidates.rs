//! Which of a machine's measured plans may serve as a check's evidence.

use std::collections::BTreeSet;

use crate::domain::gamma::Criterion;
use crate::domain::time::Stamp;
use crate::qa::clearance::dossier::Dossier;
use crate::qa::clearance::observation::Observed;
use crate::qa::clearance::results;

/// A machine's newly measured plans: those that are evidence, and counts of those left out.
pub struct Candidates<'a> {
    /// In the order in which their first results came in.
    pub usable: Vec<&'a Observed>,
    pub(super) dated_too_early: usize,
    pub(super) incomplete: usize,
    pub(super) copies: usize,
}

impl<'a> Candidates<'a> {
    /// A plan is evidence if it was predicted since the machine's last event, and then measured
    /// in full after each of `after`. Copies of a plan count once.
    pub fn of(dossier: &'a Dossier, after: &[Stamp]) -> Self {
        let last_event = dossier.last_event();
        let criteria = evidence_criteria(dossier);
        let mut apertures_seen = BTreeSet::new();
        let mut candidates = Self {
            usable: Vec::new(),
            dated_too_early: 0,
            incomplete: 0,
            copies: 0,
        };

        for plan in &dossier.observed {
            if !is_new(plan, last_event, after) {
                continue;
            }
            if is_dated_too_early(plan, last_event) {
                candidates.dated_too_early += 1;
                continue;
            }
            if !plan.is_complete(dossier.card, &criteria) {
                candidates.incomplete += 1;
                continue;
            }
            let is_copy = match plan.frozen.apertures {
                Some(apertures) => !apertures_seen.insert(apertures),
                None => false,
            };
            if is_copy {
                candidates.copies += 1;
                continue;
            }
            candidates.usable.push(plan);
        }
        candidates
    }
}

/// Whether the plan was predicted since the last event, and measured after each of `after`.
pub(super) fn is_new(plan: &Observed, last_event: Option<Stamp>, after: &[Stamp]) -> bool {
    let is_predicted_since_event =
        last_event.is_none_or(|event| plan.frozen.stamp.place >= event.place);
    is_predicted_since_event && after.iter().all(|&stamp| plan.is_measured_after(stamp))
}

/// Whether the plan may have been measured before its prediction, or before the last event.
pub(super) fn is_dated_too_early(plan: &Observed, last_event: Option<Stamp>) -> bool {
    let is_dated_since_event =
        last_event.is_none_or(|event| results::is_dated_from(plan.measured_at, event.at));
    !plan.is_prospective || !is_dated_since_event
}

/// The criteria whose results are evidence: the deciding ones or, while there are none, all that
/// the model predicts.
pub fn evidence_criteria(dossier: &Dossier) -> Vec<Criterion> {
    let deciding = dossier.deciding();
    if deciding.is_empty() {
        let goals = dossier.card.goals();
        goals.iter().map(|goal| goal.criterion).collect()
    } else {
        deciding.to_vec()
    }
}

/// The last `count` plans, or all if there are fewer.
pub fn latest<'a, 'b>(plans: &'b [&'a Observed], count: usize) -> &'b [&'a Observed] {
    &plans[plans.len().saturating_sub(count)..]
}
