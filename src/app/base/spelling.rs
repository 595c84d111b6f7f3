//! Noticing a change that only respells a name.

use serde::Serialize;

/// Unlike `!=`, this tells two spellings of a machine's or a QA device's name apart.
pub fn differs_as_typed<T: Serialize>(old: &T, new: &T) -> bool {
    serde_json::to_value(old).ok() != serde_json::to_value(new).ok()
}
