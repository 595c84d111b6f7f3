//! How tables are declared, so that backups and `verify` can go through all of them.

use serde::de::DeserializeOwned;

use super::keys::{Key, Table};
use crate::domain::digest::Digest;

/// A file in the objects' folder that a record names.
pub struct NamedObject {
    pub object: Digest,
    /// As in "an assessment of plan 3f2a...", for saying what is damaged.
    pub what: String,
}

/// Work that is done for each table, whatever its types.
pub trait TableVisitor {
    type Error;

    fn visit<K: Key, T: DeserializeOwned>(
        &mut self,
        table: Table<K, T>,
        objects_of: fn(&T) -> Vec<NamedObject>,
    ) -> Result<(), Self::Error>;
}

/// Declares each table as `NAME: key => record = "stored name"`. If its records name objects,
/// `naming` is followed by the function that lists them.
macro_rules! tables {
    ($($(#[$doc:meta])* $table:ident: $key:ty => $record:ty = $name:literal $(naming $objects:ident)?;)*) => {
        $($(#[$doc])* pub const $table: $crate::store::format::keys::Table<$key, $record> =
            $crate::store::format::keys::Table::new($name);)*

        pub(super) fn visit_tables<V: $crate::store::format::declaring::TableVisitor>(
            visitor: &mut V,
        ) -> Result<(), V::Error> {
            $(visitor.visit($table, tables!(@objects $($objects)?))?;)*
            Ok(())
        }
    };
    (@objects) => { |_| Vec::new() };
    (@objects $objects:ident) => { $objects };
}

pub(super) use tables;
