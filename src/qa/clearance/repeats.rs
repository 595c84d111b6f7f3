//! Reference plans that were measured again, and the earlier results to compare them with.

use super::deviation::Deviation;
use super::dossier::Dossier;
use super::observation::Followed;
use super::results::Attempt;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::learn::model::ModelCard;

/// A result of a reference plan, beside that of the time before.
pub(super) struct Repeat<'a> {
    pub attempt: &'a Attempt,
    pub comparison: Deviation,
}

impl<'a> Repeat<'a> {
    /// The repeats of these reference plans that were entered after `since` and before `until`,
    /// in the order of entry.
    pub fn all(
        dossier: &'a Dossier,
        reference_set: &[PlanId],
        since: Place,
        until: Place,
    ) -> Vec<Self> {
        let mut repeats = Vec::new();
        for plan in dossier.plans_among(reference_set) {
            for attempt in &plan.attempts {
                let is_in_period = attempt.entered.place > since && attempt.entered.place < until;
                if !is_in_period || !is_compared(attempt, dossier.card) {
                    continue;
                }
                let Some(last_time) = result_to_compare_with(attempt, plan, since) else {
                    continue;
                };
                let comparison = Deviation {
                    plan: plan.frozen.plan,
                    subject: attempt.measurement.subject,
                    criterion: attempt.measurement.criterion,
                    expected: last_time.measurement.gpr,
                    measured: attempt.measurement.gpr,
                };
                repeats.push(Self {
                    attempt,
                    comparison,
                });
            }
        }
        repeats.sort_by_key(|repeat| repeat.attempt.entered.place);
        repeats
    }
}

/// A result is compared if it is on the model's device and under one of the model's criteria.
/// A void one is not, unless it is a set-up error that is not excused.
fn is_compared(attempt: &Attempt, card: &ModelCard) -> bool {
    let is_on_card =
        attempt.limits.model.is_some() && card.scope.has_device(&attempt.measurement.device);
    is_on_card && (attempt.void.is_none() || attempt.is_unexcused)
}

/// The last like result up to `since` or, if there is none, the first one after it. Either way it
/// was entered before the repeat, and is not void.
fn result_to_compare_with<'a>(
    repeat: &Attempt,
    plan: &'a Followed,
    since: Place,
) -> Option<&'a Attempt> {
    let mut earlier = plan.attempts.iter().filter(|other| {
        other.void.is_none() && other.entered.place < repeat.entered.place && other.repeats(repeat)
    });
    let before_the_period = earlier.clone().rfind(|other| other.entered.place <= since);
    before_the_period.or(earlier.next())
}
