//! Tables, and how their keys are spelled. All tables share one sled tree: a record's full key is
//! its table's name, a slash, and its own key.

use std::marker::PhantomData;

use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::learn::model::ModelId;

/// Records of type `T`, found by keys of type `K`.
pub struct Table<K, T> {
    name: &'static str,
    types: PhantomData<fn() -> (K, T)>,
}

// Not derived, since that would ask the same of `K` and `T`.
impl<K, T> Clone for Table<K, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, T> Copy for Table<K, T> {}

impl<K: Key, T> Table<K, T> {
    pub(in crate::store) const fn new(name: &'static str) -> Self {
        Self {
            name,
            types: PhantomData,
        }
    }

    pub(in crate::store) fn full_key(self, key: &K) -> String {
        self.prefix(&key.spell())
    }

    /// What the full keys start with, of the keys that start with `start`.
    pub(in crate::store) fn prefix(self, start: &str) -> String {
        format!("{}/{start}", self.name)
    }

    pub(in crate::store) fn key_in(self, full_key: &[u8]) -> Option<K> {
        let after_name = full_key.strip_prefix(self.name.as_bytes())?;
        K::read(str::from_utf8(after_name.strip_prefix(b"/")?).ok()?)
    }
}

/// Records sort by their keys' spelling.
pub trait Key: Sized {
    fn spell(&self) -> String;
    fn read(text: &str) -> Option<Self>;
}

/// For a table of one record.
impl Key for () {
    fn spell(&self) -> String {
        String::new()
    }

    fn read(_: &str) -> Option<Self> {
        Some(())
    }
}

impl Key for String {
    fn spell(&self) -> String {
        self.clone()
    }

    fn read(text: &str) -> Option<Self> {
        Some(text.into())
    }
}

impl Key for Place {
    fn spell(&self) -> String {
        self.to_string()
    }

    fn read(text: &str) -> Option<Self> {
        Some(Self::of_key(text))
    }
}

impl Key for Digest {
    fn spell(&self) -> String {
        self.to_string()
    }

    fn read(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

/// Two parts with a slash between them. The second holds no slash.
impl<A: Key, B: Key> Key for (A, B) {
    fn spell(&self) -> String {
        format!("{}/{}", self.0.spell(), self.1.spell())
    }

    fn read(text: &str) -> Option<Self> {
        let (first, second) = text.rsplit_once('/')?;
        Some((A::read(first)?, B::read(second)?))
    }
}

/// Makes a key of each type that wraps one.
macro_rules! wrapped_keys {
    ($($wrapper:ty),*) => {$(
        impl Key for $wrapper {
            fn spell(&self) -> String {
                self.0.spell()
            }

            fn read(text: &str) -> Option<Self> {
                Key::read(text).map(Self)
            }
        }
    )*};
}
pub(super) use wrapped_keys;

wrapped_keys!(PlanId, ModelId, MeasurementId);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_of_two_parts_is_spelled_with_a_slash_and_read_back() {
        let table: Table<(String, Place), ()> = Table::new("t");
        let key = ("a/b".to_string(), Place(255));
        assert_eq!(table.full_key(&key), "t/a/b/00000000000000ff");
        assert_eq!(table.key_in(b"t/a/b/00000000000000ff"), Some(key));
    }
}
