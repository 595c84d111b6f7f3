//! Whether changed settings undo an all-clear that was given under the earlier ones.

use super::Assessment;
use crate::domain::clinic::Clinic;
use crate::domain::plan::Plan;

/// Only tighter settings do: a rule that now applies, a higher action limit, or a sample that now takes the plan in.
pub fn is_reached_by(cleared: &Assessment, plan: &Plan, clinic: &Clinic) -> bool {
    let machine = cleared.machine.as_deref().unwrap_or_default();
    let label = &cleared.identity.plan_label;
    let has_new_rule = clinic.always_measure.iter().any(|rule| {
        plan.groups
            .iter()
            .any(|group| rule.applies(machine, label, group))
    });
    let has_higher_limit = cleared.charted_predictions().any(|prediction| {
        clinic.action_limit(machine, &prediction.criterion) > Some(prediction.action_limit)
    });
    has_new_rule || has_higher_limit || cleared.basis.draw < clinic.sample_share
}
