//! Format 3 keeps facts instead of a model's state, and orders them by their place in the store.

mod models;
mod places;
mod plans;

use crate::store::Store;
use crate::store::error::Result;
use places::Places;

pub fn migrate(store: &Store) -> Result<()> {
    let places = Places::of(store)?;
    plans::migrate(store, &places)?;
    models::migrate(store, &places)
}
