//! Reads FHIR's JSON, in which an empty list is left out.

use serde_json::Value;

/// The items of an array; none if the value is absent or something else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
