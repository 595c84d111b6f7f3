//! The plans that a model cleared between a last good check and the end of the suspension that
//! followed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::app::base::Result;
use crate::app::facts::{Outlook, clearances_in_doubt, state_of};
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::clearance::Summary;
use crate::qa::clearance::plan_state::PlanState;
use crate::store::Records;
use crate::store::format::{CLEARANCES, Clearance, PLANS, TERMS, Term, View};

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

/// All that ever were in doubt, oldest first.
pub(super) fn doubted_clearances(
    records: &Records,
    outlook: &Outlook,
    summary: &Summary,
) -> Result<Vec<ClearedPlan>> {
    let doubted = clearances_in_doubt(records, summary, |_| true)?;
    cleared_plans(records, outlook, summary, doubted)
}

/// Those whose machine is still suspended, and those that still await their review. Oldest first.
pub(super) fn clearances_still_in_doubt(
    records: &Records,
    outlook: &Outlook,
    summary: &Summary,
) -> Result<Vec<ClearedPlan>> {
    let mut doubted = clearances_in_doubt(records, summary, |hold| hold.ended.is_none())?;
    for plan in records.all_under(TERMS, &Term::view(View::ToReview))? {
        if let Some(clearance) = records.get(CLEARANCES, (summary.model, plan))?
            && summary
                .doubt(&clearance.machine, clearance.stamp.place)
                .is_some()
        {
            doubted.insert(plan, clearance);
        }
    }
    cleared_plans(records, outlook, summary, doubted)
}

fn cleared_plans(
    records: &Records,
    outlook: &Outlook,
    summary: &Summary,
    doubted: BTreeMap<PlanId, Clearance>,
) -> Result<Vec<ClearedPlan>> {
    let mut doubted = Vec::from_iter(doubted);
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
