//! The plans that a model cleared between a last good check and the end of the suspension that
//! followed.

use serde::{Deserialize, Serialize};

use crate::app::base::Result;
use crate::app::facts::{Outlook, state_of};
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::clearance::Summary;
use crate::qa::clearance::plan_state::PlanState;
use crate::store::Records;
use crate::store::format::{CLEARANCES, PLANS};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClearedPlan {
    pub id: PlanId,
    pub patient_id: String,
    pub plan_label: String,
    pub machine: MachineName,
    pub cleared_at: Moment,
    pub measured: bool,
    pub state: PlanState,
    /// The machine is still suspended for the cause that put it in doubt.
    pub is_suspension_open: bool,
}

/// Oldest first.
pub(super) fn doubted_clearances(
    records: &Records,
    outlook: &Outlook,
    summary: &Summary,
) -> Result<Vec<ClearedPlan>> {
    if summary
        .machines
        .iter()
        .all(|machine| machine.holds.is_empty())
    {
        return Ok(Vec::new());
    }
    let mut doubted = Vec::new();
    for entry in records.entries_under(CLEARANCES, &summary.model) {
        let ((_, plan), clearance) = entry?;
        if summary
            .doubt(&clearance.machine, clearance.stamp.place)
            .is_some()
        {
            doubted.push((plan, clearance));
        }
    }
    doubted.sort_by_key(|(_, clearance)| clearance.stamp.place);

    let mut plans = Vec::new();
    for (id, clearance) in doubted {
        let Some(plan) = records.get(PLANS, id)? else {
            continue;
        };
        let is_suspension_open = summary.machine(&clearance.machine).is_some_and(|machine| {
            machine
                .open_holds()
                .any(|hold| hold.casts_doubt_on(clearance.stamp.place))
        });
        plans.push(ClearedPlan {
            id,
            state: state_of(records, outlook, &plan)?,
            patient_id: plan.patient_id,
            plan_label: plan.plan_label,
            machine: clearance.machine,
            cleared_at: clearance.stamp.at,
            measured: plan.measured,
            is_suspension_open,
        });
    }
    Ok(plans)
}
