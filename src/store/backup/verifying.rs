//! Finding out whether all that the records name is there.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;
use crate::store::error::{Result, StoreError};
use crate::store::format::{Key, NamedObject, Table, TableVisitor, visit_every_table};
use crate::store::objects::Objects;
use crate::store::records::Records;
use crate::store::writer::Store;

/// Each object that a record names, with what it is.
pub type NeededObjects = BTreeMap<Digest, String>;

/// What the records need, and whether they themselves are in order.
#[derive(Serialize, Deserialize)]
pub struct Inventory {
    pub objects: NeededObjects,
    pub damage_to_records: Option<String>,
}

/// Reads every record of every table. One that cannot be read counts as damage, and hides no other.
pub fn inventory(store: &Store) -> Result<Inventory> {
    let mut collector = ObjectCollector {
        records: store,
        inventory: Inventory {
            objects: NeededObjects::new(),
            damage_to_records: store.damage_to_records()?,
        },
    };
    visit_every_table(&mut collector)?;
    Ok(collector.inventory)
}

struct ObjectCollector<'a> {
    records: &'a Records,
    inventory: Inventory,
}

impl TableVisitor for ObjectCollector<'_> {
    type Error = StoreError;

    fn visit<K: Key, T: DeserializeOwned>(
        &mut self,
        table: Table<K, T>,
        objects_of: fn(&T) -> Vec<NamedObject>,
    ) -> Result<()> {
        for entry in self.records.entries(table) {
            match entry {
                Ok((_, record)) => {
                    for named in objects_of(&record) {
                        self.inventory.objects.insert(named.object, named.what);
                    }
                }
                Err(StoreError::Damaged(how)) => {
                    self.inventory.damage_to_records.get_or_insert(how);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// A line for each needed object that is missing or has changed. It needs no lock, since objects
/// never change.
pub fn damage(data_dir: &Path, needed: &NeededObjects) -> Vec<String> {
    let objects = Objects::of(data_dir);
    let mut lines = Vec::new();
    for (&object, what) in needed {
        match objects.get(object) {
            Ok(_) => {}
            Err(StoreError::Damaged(how)) => lines.push(format!("{what}: {how}")),
            Err(other) => lines.push(format!("{what}: {other}")),
        }
    }
    lines
}
