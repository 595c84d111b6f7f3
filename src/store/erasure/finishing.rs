//! The part of an erasure that follows its commit.

use std::time::Duration;

use tracing::error;

use super::names::Names;
use super::{documents, texts};
use crate::store::error::{Result, StoreError};
use crate::store::format::erasure::{DueErasure, ERASURES_DUE};
use crate::store::sweep::Broom;
use crate::store::writer::Store;

/// What reception asks to be left free.
const SPARE_BYTES: u64 = 32 << 20;

/// Does nothing while a backup is reading the files, or another erasure is at work.
/// A failure is only logged, since a full disk must not keep the store from opening.
pub fn finish_if_due(store: &Store) {
    if store.entries(ERASURES_DUE).next().is_none() {
        return;
    }
    let finished = match Broom::take(store, Duration::ZERO) {
        Ok(Some(broom)) => finish(store, &broom),
        Ok(None) => Ok(()),
        Err(error) => Err(error),
    };
    if let Err(error) = finished {
        error!("cannot finish erasing a patient, and will try again: {error}");
    }
}

/// The copy of the index must not fill the disk under the node. It can come out larger than the
/// original.
pub fn check_room(store: &Store) -> Result<()> {
    let index_bytes = store.index.current().db.size_on_disk()?;
    if store.free_bytes()? < 2 * index_bytes + SPARE_BYTES {
        return Err(StoreError::Full);
    }
    Ok(())
}

/// The caller has no change and no scan open.
pub fn finish(store: &Store, broom: &Broom) -> Result<()> {
    let mut places = Vec::new();
    let mut all = DueErasure::default();
    for entry in store.entries(ERASURES_DUE) {
        let (place, due) = entry?;
        places.push(place);
        all.ids.extend(due.ids);
        all.names.extend(due.names);
        all.pdfs.extend(due.pdfs);
    }
    if places.is_empty() {
        return Ok(());
    }

    if all != DueErasure::default() {
        let names = Names::of(store, &all.ids, &all.names);
        // First, since it looks in the audit log for whether it has anything to do.
        documents::blank_all(store, &names)?;
        texts::blank_all(store, &names, &all.pdfs)?;
        let mut change = store.change();
        for place in &places {
            change.put(ERASURES_DUE, place, &DueErasure::default())?;
        }
        change.commit()?;
    }

    check_room(store)?;
    store.renew_index()?;
    broom.sweep(store, Duration::ZERO)?;

    let mut change = store.change();
    for place in places {
        change.remove(ERASURES_DUE, place);
    }
    change.commit()
}
