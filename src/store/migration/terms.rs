//! Makes the indexes anew, for records that were stored under other rules for them.

use crate::store::error::{Result, StoreError};
use crate::store::format::indexes::{AUDIT_TERMS, JOURNAL, STOCK, TERMS_REVISION};
use crate::store::format::{ALERTS, AUDIT, CLEARANCES, MEASUREMENTS, PLANS, TERMS, Term};
use crate::store::{Change, Store};

/// So that memory does not grow with the store.
const RECORDS_PER_CHANGE: usize = 500;

/// It may run twice, since the revision is noted last.
pub fn bring_up_to_date(store: &Store) -> Result<()> {
    if store.get(TERMS_REVISION, ())? == Some(Term::REVISION) {
        return Ok(());
    }
    match index_anew(store) {
        // A new store must open on a full disk, to raise the alert. One with plans must not: a
        // plan's revisions and copies are found through the index.
        Err(StoreError::Full) if store.entries(PLANS).next().is_none() => Ok(()),
        outcome => outcome,
    }
}

fn index_anew(store: &Store) -> Result<()> {
    in_batches(store, store.entries(TERMS), |change, (key, _)| {
        change.remove(TERMS, key);
        Ok(())
    })?;
    in_batches(store, store.entries(AUDIT_TERMS), |change, (key, ())| {
        change.remove(AUDIT_TERMS, key);
        Ok(())
    })?;
    in_batches(store, store.entries(STOCK), |change, (key, _)| {
        change.remove(STOCK, key);
        Ok(())
    })?;

    in_batches(store, store.entries(PLANS), |change, (id, record)| {
        for key in record.index_keys() {
            change.put(TERMS, key, &id)?;
        }
        change.recount(None, Some(&record))
    })?;
    in_batches(store, store.entries(AUDIT), |change, (place, entry)| {
        for term in entry.terms() {
            change.put(AUDIT_TERMS, (term, place.to_string()), &())?;
        }
        Ok(())
    })?;
    in_batches(store, store.entries(ALERTS), |change, (_, alert)| {
        change.index_alert(&alert)
    })?;
    in_batches(store, store.entries(MEASUREMENTS), |change, (_, result)| {
        change.index_result(&result)
    })?;
    in_batches(
        store,
        store.entries(CLEARANCES),
        |change, ((model, plan), clearance)| {
            change.put(JOURNAL, (model, clearance.stamp.place), &plan)
        },
    )?;

    let mut change = store.change();
    change.put(TERMS_REVISION, (), &Term::REVISION)?;
    change.commit()
}

/// A damaged record is passed over: `verify` reports it, and must be able to open the store.
fn in_batches<T>(
    store: &Store,
    records: impl Iterator<Item = Result<T>>,
    write: impl Fn(&mut Change, T) -> Result<()>,
) -> Result<()> {
    let mut change = store.change();
    for (count, record) in (1..).zip(records) {
        match record {
            Ok(record) => write(&mut change, record)?,
            Err(StoreError::Damaged(_)) => {}
            Err(error) => return Err(error),
        }
        if count % RECORDS_PER_CHANGE == 0 {
            change.commit()?;
            change = store.change();
        }
    }
    if change.is_empty() {
        return Ok(());
    }
    change.commit()
}
