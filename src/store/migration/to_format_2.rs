//! Format 2 added the index's ledger, [`MEASURED_KIN`] and [`ORDERS`].

use crate::domain::time::Place;
use crate::store::{
    AUDIT, AuditEntry, MEASURED_KIN, MEASUREMENTS, ORDERS, Order, PLANS, Result, Signature, Store,
    UNFOLLOWED,
};

pub fn migrate(store: &Store) -> Result<()> {
    store.index.accept_records()?;
    let mut change = store.change();
    for entry in store.entries(MEASUREMENTS, "") {
        if let Some(record) = store.get(PLANS, entry?.1.measurement.plan)? {
            record.kin().try_for_each(|kin| {
                change.put(MEASURED_KIN, format!("{kin}/{}", record.id), &record.id)
            })?;
        }
    }
    // From the audit log, because a sign-off overwrote the order in the plan's record.
    for entry in store.entries(AUDIT, "") {
        let (
            key,
            AuditEntry {
                at,
                by,
                action,
                subject,
                detail,
            },
        ) = entry?;
        if action == "ordered a measurement"
            && let Some(record) = store.get(PLANS, subject)?
        {
            let order = Order {
                signature: Signature {
                    by,
                    at,
                    why: detail,
                },
                place: Place::of_key(&key),
            };
            record
                .kin()
                .try_for_each(|kin| change.put(ORDERS, kin, &order))?;
            // An order did not yet reach the copies that were cleared before it.
            change.push(UNFOLLOWED, &record.id)?;
        }
    }
    change.commit()
}
