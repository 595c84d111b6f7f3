//! Finding a name that the settings use twice.

use std::collections::HashSet;

/// The first name that occurs twice, whatever its case.
pub fn repeated<T: ToString>(names: impl IntoIterator<Item = T>) -> Option<String> {
    let mut seen = HashSet::new();
    for name in names {
        let name = name.to_string();
        let is_new = seen.insert(name.to_lowercase());
        if !is_new {
            return Some(name);
        }
    }
    None
}
