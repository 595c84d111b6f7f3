//! Which plans are still to measure before a check is complete.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::candidates::{Candidates, evidence_criteria, is_dated_too_early, is_new};
use super::period::Period;
use super::reference_plans;
use crate::domain::plan::PlanId;
use crate::qa::clearance::decisions::CheckKind;
use crate::qa::clearance::dossier::Dossier;
use crate::qa::clearance::standing::Standing;

/// A plan whose measurement would become evidence.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ToMeasure {
    pub plan: PlanId,
    /// It has results, but not for every beam, or not on the model's device and criterion.
    pub is_partly_measured: bool,
}

/// The new plans that would count if they were measured now, newest first. Of plans with the same
/// apertures, only the newest is named, and none if one counts already.
pub fn new_plans_to_measure(
    dossier: &Dossier,
    standing: &Standing,
    kind: CheckKind,
) -> Vec<ToMeasure> {
    let after = Period::of(dossier, standing, kind).evidence_after;
    let last_event = dossier.last_event();
    let criteria = evidence_criteria(dossier);
    let counted = Candidates::of(dossier, &after).usable;
    let mut apertures_seen: BTreeSet<_> = counted
        .iter()
        .filter_map(|plan| plan.frozen.apertures)
        .collect();

    let mut to_measure = Vec::new();
    for plan in dossier.plans.iter().rev() {
        let frozen = &plan.frozen;
        let can_count = match plan.observe(dossier.card) {
            Some(observed) => {
                is_new(&observed, last_event, &after)
                    && !is_dated_too_early(&observed, last_event)
                    && !observed.is_complete(dossier.card, &criteria)
            }
            None => {
                let mut results = plan.attempts.iter().filter(|attempt| attempt.counts());
                last_event.is_none_or(|event| frozen.stamp.place >= event.place)
                    && !dossier.card.training.plans.contains(&frozen.plan)
                    && results.all(|result| {
                        result.follows(frozen.stamp)
                            && after.iter().all(|&stamp| result.follows(stamp))
                    })
            }
        };
        if can_count && frozen.apertures.is_none_or(|it| apertures_seen.insert(it)) {
            to_measure.push(ToMeasure {
                plan: frozen.plan,
                is_partly_measured: plan.is_measured(),
            });
        }
    }
    to_measure
}

/// The reference plans that have not been measured again in full since the last check.
pub fn reference_plans_to_measure(dossier: &Dossier, standing: &Standing) -> Vec<ToMeasure> {
    let Some(validation) = &standing.validation else {
        return Vec::new();
    };
    let repeats = reference_plans::repeats_since_last_check(dossier, validation);
    let mut to_measure = Vec::new();
    for plan in dossier.plans_among(&validation.reference_set) {
        let new_repeats = reference_plans::new_repeats_of(plan, &repeats, validation, standing);
        if !reference_plans::is_repeated_in_full(plan, &new_repeats) {
            to_measure.push(ToMeasure {
                plan: plan.frozen.plan,
                is_partly_measured: !new_repeats.is_empty(),
            });
        }
    }
    to_measure
}
