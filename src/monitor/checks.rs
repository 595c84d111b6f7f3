//! The end-to-end test, the monthly check and revalidation.

use serde::{Deserialize, Serialize};

use super::{Attempt, Followed, Observed, RESIDUAL_CLIP};
use crate::{
    gamma::{Criterion, Subject},
    model::{ModelCard, Validation},
    plan::PlanId,
    stats,
};

pub const REFERENCE_PLANS: usize = 20;
pub const END_TO_END_POINTS: f64 = 3.0;
pub const MONTHLY_PLANS: usize = 3;
pub const MONTHLY_POINTS: f64 = 2.0;
/// In standard deviations; about 2.7 standard errors of the mean of 20 plans.
pub const LARGEST_SHIFT: f64 = 0.6;
/// Keeps a difference of exactly 2.0 or 3.0 points within its limit.
const ROUNDING: f64 = 1e-9;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deviation {
    pub plan: PlanId,
    pub subject: Subject,
    pub criterion: Criterion,
    pub expected: f64,
    pub measured: f64,
}

impl std::fmt::Display for Deviation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let beam = if self.subject == Subject::Plan { String::new() } else { format!(", {}", self.subject) };
        write!(
            f,
            "plan {}{beam} at {}: measured {}%, expected {:.2}%",
            self.plan.short(),
            self.criterion,
            self.measured,
            self.expected
        )
    }
}

/// The 20 latest plans, or how many there are.
pub fn latest<'a, 'b>(observed: &'b [&'a Observed]) -> Result<&'b [&'a Observed], usize> {
    observed.len().checked_sub(REFERENCE_PLANS).map(|older| &observed[older..]).ok_or(observed.len())
}

/// The predictions of deciding criteria that were more than 3 points off.
pub fn end_to_end_deviations(card: &ModelCard, deciding: &[Criterion], plans: &[&Observed]) -> Vec<Deviation> {
    let all = plans.iter().flat_map(|plan| {
        plan.pairs.iter().map(|pair| Deviation {
            plan: plan.frozen.plan,
            subject: pair.subject,
            criterion: card.targets[pair.target].goal.criterion,
            expected: pair.predicted,
            measured: pair.measured,
        })
    });
    all.filter(|one| {
        deciding.contains(&one.criterion) && (one.measured - one.expected).abs() > END_TO_END_POINTS + ROUNDING
    })
    .collect()
}

/// The mean residual, in standard deviations; positive when plans measure worse than predicted.
pub fn shift(card: &ModelCard, plans: &[&Observed]) -> f64 {
    stats::mean(&plans.iter().map(|plan| plan.residual(card).clamp(-RESIDUAL_CLIP, RESIDUAL_CLIP)).collect::<Vec<_>>())
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Monthly {
    pub remeasured: usize,
    pub new_plans: usize,
    pub deviations: Vec<Deviation>,
}

impl Monthly {
    /// Judges what has been measured since the last check.
    pub fn of(card: &ModelCard, validation: &Validation, followed: &[Followed], observed: &[&Observed]) -> Self {
        let since = validation.last_monthly;
        let counts = |attempt: &&Attempt| {
            card.scope.has_device(&attempt.measurement.device)
                && card.goals().iter().any(|goal| goal.criterion == attempt.measurement.criterion)
        };
        let mut monthly = Self {
            remeasured: 0,
            new_plans: observed.iter().filter(|plan| plan.is_after(since)).count(),
            deviations: Vec::new(),
        };
        for plan in followed.iter().filter(|plan| validation.reference_set.contains(&plan.frozen.plan)) {
            let (new, old): (Vec<&Attempt>, Vec<&Attempt>) =
                plan.attempts.iter().filter(counts).partition(|attempt| attempt.is_after(since));
            let compare = |again: &&Attempt| {
                let (last_time, now) =
                    (&old.iter().rfind(|before| before.repeats(again))?.measurement, &again.measurement);
                Some(Deviation {
                    plan: now.plan,
                    subject: now.subject,
                    criterion: now.criterion,
                    expected: last_time.gpr,
                    measured: now.gpr,
                })
            };
            let compared: Vec<Deviation> = new.iter().filter_map(compare).collect();
            monthly.remeasured += usize::from(!compared.is_empty());
            monthly.deviations.extend(
                compared.into_iter().filter(|one| (one.measured - one.expected).abs() > MONTHLY_POINTS + ROUNDING),
            );
        }
        monthly
    }

    pub fn is_complete(&self) -> bool {
        self.remeasured >= MONTHLY_PLANS && self.new_plans >= MONTHLY_PLANS
    }
}
