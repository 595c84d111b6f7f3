//! Environment variables that take the place of the file's values.

use config::{Environment, Source};

const PREFIX: &str = "PSQA";
const SEPARATOR: &str = "__";

/// A value that is in force whatever the file says.
#[derive(Debug, Clone, PartialEq)]
pub struct Override {
    /// Such as `PSQA__QA__SAMPLE_SHARE`.
    pub variable: String,
    /// Within its section, such as `sample_share`.
    pub key: String,
    pub value: String,
}

pub(super) fn environment() -> Environment {
    Environment::with_prefix(PREFIX).separator(SEPARATOR)
}

/// Those within one table or list, such as `qa`.
pub fn overrides_in(section: &str) -> Vec<Override> {
    let mut overrides = Vec::new();
    for (path, value) in environment().collect().unwrap_or_default() {
        // The path is like `qa.sample_share` or `machines[0].profile`.
        if path.split(['.', '[']).next() == Some(section) {
            let variable = format!("{PREFIX}.{path}").replace('.', SEPARATOR);
            overrides.push(Override {
                variable: variable.to_uppercase(),
                key: path.rsplit('.').next().unwrap_or_default().into(),
                value: value.to_string(),
            });
        }
    }
    overrides
}
