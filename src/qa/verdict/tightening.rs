//! Whether changed settings undo a low-risk verdict that was given under the earlier ones.

use super::assessment::Assessment;
use crate::domain::clinic::Clinic;
use crate::domain::plan::Plan;

/// Whether the new settings in `clinic` are tighter for this cleared plan. Looser ones, and those
/// that concern other plans, leave its verdict standing.
pub fn is_undone_by_settings(cleared: &Assessment, plan: &Plan, clinic: &Clinic) -> bool {
    a_rule_now_applies(cleared, plan, clinic)
        || an_action_limit_has_risen(cleared, clinic)
        || is_now_in_the_sample(cleared, clinic)
}

fn a_rule_now_applies(cleared: &Assessment, plan: &Plan, clinic: &Clinic) -> bool {
    let machine = &cleared.machine.clone().unwrap_or_default();
    let label = &cleared.identity.plan_label;
    for rule in &clinic.always_measure {
        for group in &plan.groups {
            if rule.applies(machine, label, group) {
                return true;
            }
        }
    }
    false
}

fn an_action_limit_has_risen(cleared: &Assessment, clinic: &Clinic) -> bool {
    let machine = &cleared.machine.clone().unwrap_or_default();
    for prediction in cleared.charted_predictions() {
        if let Some(limit_now) = clinic.action_limit(machine, &prediction.criterion)
            && limit_now > prediction.action_limit
        {
            return true;
        }
    }
    false
}

fn is_now_in_the_sample(cleared: &Assessment, clinic: &Clinic) -> bool {
    cleared.basis.draw < clinic.sample_share
}
