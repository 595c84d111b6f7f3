//! `[logs]`: how far a delivery may deviate.

use serde::Deserialize;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Logs {}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenLogs {}

pub fn check(_written: WrittenLogs) -> Result<Logs, String> {
    Ok(Logs {})
}
