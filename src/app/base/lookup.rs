//! Finding a record by the start of its id, as people type it.

use serde::de::DeserializeOwned;

use super::error::{Noun, Refusal, Result};
use crate::domain::plan::PlanId;
use crate::learn::model::ModelId;
use crate::store::Records;
use crate::store::format::{Key, MODELS, ModelRecord, PLANS, PlanRecord, Table};

pub fn find_plan(records: &Records, start: &str) -> Result<PlanRecord> {
    by_prefix(records, PLANS, Noun::Plan, start)
}

/// For an id that another record names.
pub fn plan_record(records: &Records, id: PlanId) -> Result<PlanRecord> {
    match records.get(PLANS, id)? {
        Some(record) => Ok(record),
        None => Err(Refusal::UnknownId {
            noun: Noun::Plan,
            start: id.to_string(),
        }
        .into()),
    }
}

pub fn find_model(records: &Records, start: &str) -> Result<ModelRecord> {
    by_prefix(records, MODELS, Noun::Model, start)
}

/// The one record whose key starts so.
pub fn by_prefix<K: Key, T: DeserializeOwned>(
    records: &Records,
    table: Table<K, T>,
    noun: Noun,
    start: &str,
) -> Result<T> {
    let mut found = Vec::new();
    // A second one is enough to show that it is ambiguous.
    for entry in records
        .entries_starting_with(table, &start.to_lowercase())
        .take(2)
    {
        found.push(entry?.1);
    }
    only_one(found, noun, start)
}

pub fn only_one<T>(mut found: Vec<T>, noun: Noun, start: &str) -> Result<T> {
    let start = start.to_string();
    if start.is_empty() {
        return Err(Refusal::EmptyId(noun).into());
    }
    match found.len() {
        0 => Err(Refusal::UnknownId { noun, start }.into()),
        1 => Ok(found.remove(0)),
        _ => Err(Refusal::AmbiguousId { noun, start }.into()),
    }
}

/// What an id in a text stands for.
pub enum Named {
    Plan(Box<PlanRecord>),
    Model(ModelId),
}

pub fn named_by(records: &Records, start: &str) -> Option<Named> {
    if let Ok(plan) = find_plan(records, start) {
        return Some(Named::Plan(Box::new(plan)));
    }
    let model = find_model(records, start).ok()?;
    Some(Named::Model(model.id))
}
