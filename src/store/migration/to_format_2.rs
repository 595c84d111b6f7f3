//! Format 2 added the index's ledger, [`MEASURED_KIN`] and [`ORDERS`].

use crate::domain::plan::PlanId;
use crate::qa::clearance::Signature;
use crate::store::error::Result;
use crate::store::format::{
    AUDIT, CONSEQUENCES_DUE, MEASURED_KIN, MEASUREMENTS, ORDERS, Order, PLANS,
};
use crate::store::{Change, Store};

pub fn migrate(store: &Store) -> Result<()> {
    store.index.current().accept_records()?;
    let mut change = store.change();
    list_measured_kin(&mut change)?;
    recover_orders(&mut change)?;
    change.commit()
}

fn list_measured_kin(change: &mut Change) -> Result<()> {
    for entry in change.committed().entries(MEASUREMENTS) {
        let (_, result) = entry?;
        if let Some(plan) = change.get(PLANS, result.measurement.plan)? {
            for kin in plan.kin() {
                change.put(MEASURED_KIN, (kin, plan.id), &plan.id)?;
            }
        }
    }
    Ok(())
}

/// From the audit log, because in format 1 a sign-off overwrote the order in the plan's record.
fn recover_orders(change: &mut Change) -> Result<()> {
    for entry in change.committed().entries(AUDIT) {
        let (place, entry) = entry?;
        if entry.action == "ordered a measurement"
            && let Ok(id) = entry.subject.parse()
            && let Some(plan) = change.get(PLANS, PlanId(id))?
        {
            let signature = Signature {
                by: entry.by,
                at: entry.at,
                why: entry.detail,
            };
            let order = Order { signature, place };
            for kin in plan.kin() {
                change.put(ORDERS, kin, &order)?;
            }
            // In format 1 an order did not reach the copies that were cleared before it.
            change.push(CONSEQUENCES_DUE, &plan.id)?;
        }
    }
    Ok(())
}
